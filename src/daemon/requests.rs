//! Turns each request into an input for the rules, and a goal to answer at.

use super::connection::ConnectionId;
use super::engine::Engine;
use super::launch::Resolved;
use super::waiters::{Goal, Join, Until};
use super::wire::{Command, Reply};
use crate::events::{Announcement, Body, Cause, ClientId, Handle, RequestId, RunId, Timestamp};
use crate::projections::{Child, View};
use crate::rules::{self, Admission, Arrival, Input, Ledger, Refusal};

pub enum Mail {
    Request {
        from: ConnectionId,
        id: RequestId,
        action: Action,
    },
    Peek(Box<dyn FnOnce(&View) + Send>),
    Closed(ConnectionId),
    /// Whoever started the daemon has connected, or never will.
    StarterLeft,
}

/// A request with its slow part done.
pub enum Action {
    Reply(Reply),
    Hello(Box<Arrival>),
    Launch { resolved: Box<Resolved>, join_ms: Option<u64> },
    Rejoin { handle: Handle, join_ms: Option<u64> },
    Wait { names: Vec<String>, all: bool, timeout_ms: u64 },
    Status(Option<String>),
    Stop(String),
    Steer { handle: Handle, message: Body },
    Cancel(RequestId),
    Record(Ledger),
    Announce(Vec<RunId>, Announcement),
    LossReported,
    Clear,
    StopOwned,
    Drain,
    Snapshot,
}

impl Engine {
    pub(super) fn act(
        &mut self,
        from: ConnectionId,
        id: RequestId,
        action: Action,
        now: Timestamp,
    ) -> Result<Goal, Refusal> {
        let client = self.client_on(from).ok_or_else(|| Refusal::new("the client has not said hello", "reload Pi"));
        let done = |engine: &mut Self, input| engine.submit(input, now).map(|()| Goal::Reply(Reply::Done));
        match action {
            Action::Reply(reply) => Ok(Goal::Reply(reply)),
            Action::Snapshot => Ok(Goal::Snapshot),
            Action::Hello(arrival) => {
                self.greet(from, arrival.client, now);
                self.submit(Input::Connect(arrival), now)?;
                let ending = self.view.handles.unfinished().filter(|child| child.ended.is_some());
                let welcome = Reply::Welcome { version: env!("CARGO_PKG_VERSION"), pid: std::process::id() };
                Ok(Goal::Quiet(ending.map(|child| child.handle).collect(), welcome))
            }
            Action::Launch { resolved, join_ms } => {
                let Resolved { run, launch, plan, limits } = *resolved;
                // A retry can overtake its original while that is resolved. Only the admitted plan may run.
                if let Some(handle) = self.view.handles.launched_by(id) {
                    return Ok(launched(handle, join_ms, now));
                }
                let handle = self.view.handles.next();
                let admission = Admission { run, request: id, owner: client?, launch, limits };
                self.submit(Input::Launch(Box::new(admission)), now)?;
                self.executor.hold_plan(handle, plan);
                Ok(launched(handle, join_ms, now))
            }
            Action::Rejoin { handle, join_ms } => Ok(launched(handle, join_ms, now)),
            Action::Wait { names, all, timeout_ms } => {
                let handles = select(&self.view, &names, client?)?;
                let until = if all { Until::All } else { Until::Any };
                Ok(Goal::Join(Join { command: Command::Wait, handles, until, expires: Some(now.plus(timeout_ms)) }))
            }
            Action::Status(None) => Ok(Goal::Listing),
            Action::Status(Some(name)) => Ok(Goal::Show(Command::Status, rules::find(&self.view, &name)?.handle)),
            Action::Stop(name) => {
                let handle = rules::find(&self.view, &name)?.handle;
                self.submit(Input::Stop(handle, Cause::Stop), now)?;
                Ok(Goal::Join(Join { command: Command::Stop, handles: vec![handle], until: Until::All, expires: None }))
            }
            Action::Steer { handle, message } => {
                self.submit(Input::Steer { handle, request: id, message }, now)?;
                Ok(Goal::Steered { is_abandoned: false })
            }
            Action::Cancel(call) => match self.waiters.cancel(from, call) {
                Some(input) => done(self, input),
                None => Ok(Goal::Reply(Reply::Done)),
            },
            Action::Record(seen) => done(self, Input::Record(seen)),
            Action::Announce(runs, how) => done(self, Input::Announce(runs, how)),
            Action::LossReported => done(self, Input::LossReported),
            Action::Clear => {
                let count = self.view.clearable();
                self.submit(Input::Clear, now).map(|()| Goal::Reply(Reply::Cleared { count }))
            }
            Action::StopOwned => {
                let client = client?;
                let owned = attached(&self.view, client);
                self.submit(Input::StopOwned(client, Cause::Shutdown), now).map(|()| Goal::Quiet(owned, Reply::Done))
            }
            Action::Drain => Ok(Goal::Drained(attached(&self.view, client?))),
        }
    }
}

fn launched(handle: Handle, join_ms: Option<u64>, now: Timestamp) -> Goal {
    match join_ms.map(|ms| now.plus(ms)) {
        None => Goal::Show(Command::Spawn, handle),
        expires => Goal::Join(Join { command: Command::Run, handles: vec![handle], until: Until::All, expires }),
    }
}

/// Without names: the client's running and unread children.
fn select(view: &View, names: &[String], client: ClientId) -> Result<Vec<Handle>, Refusal> {
    let mut handles = Vec::new();
    for name in names {
        let handle = rules::find(view, name)?.handle;
        if !handles.contains(&handle) {
            handles.push(handle);
        }
    }
    if names.is_empty() {
        let is_ours = |child: &&Child| view.clients.recipient(child) == Some(client);
        handles.extend(view.unread().chain(view.handles.unfinished()).filter(is_ours).map(|child| child.handle));
        handles.sort_unstable();
    }
    Ok(handles)
}

fn attached(view: &View, client: ClientId) -> Vec<Handle> {
    let owned = view.handles.unfinished().filter(|child| child.owner == client && !child.launch.detach);
    owned.map(|child| child.handle).collect()
}
