//! Turns each request into an input for the rules, and a goal to answer at.

use super::main_loop::Engine;
use super::waiters::{Caller, Goal, Join, Until};
use super::{directions, workspace};
use crate::events::*;
use crate::launch::{Resolved, Warmth};
use crate::projections::{Child, View};
use crate::protocol::{Command, Reply};
use crate::rules::{self, Admission, Arrival, Checkpoint, Input, Ledger, Observation, Refusal, Talk};
use crate::server::connection::ConnectionId;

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
    Rejoin { join_ms: Option<u64> },
    ExpectLaunches(Option<Warmth>, usize),
    ExpectNone,
    Wait { names: Vec<String>, all: bool, timeout_ms: u64 },
    Status(Option<String>),
    Stop(String),
    Steer { handle: Handle, message: Missive },
    Talk(Talk),
    Post(Body),
    Yield,
    Checkpoint(Handle, Checkpoint),
    SubmitResult(Handle, Body),
    Collect(Handle, Vec<RunId>),
    Cancel(RequestId),
    Record(Ledger),
    Announce(Vec<RunId>, Announcement),
    Workspace(workspace::Action),
    LossReported,
    Clear,
    StopOwned,
    Halt,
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
        let caller = self.caller_on(from).ok_or_else(|| Refusal::invalid("the client has not said hello", "reload Pi"));
        let lead = caller.as_ref().ok().and_then(|caller| caller.lead());
        let done = |engine: &mut Self, input| engine.submit(input, now).map(|_| Goal::Reply(Reply::Done));
        match action {
            Action::Reply(reply) => Ok(Goal::Reply(reply)),
            Action::Snapshot => Ok(Goal::Snapshot),
            Action::Hello(arrival) => {
                self.greet(from, arrival.client, now);
                self.submit(Input::Connect(arrival), now)?;
                let ending = self
                    .view
                    .handles
                    .unfinished()
                    .chain(self.view.pending_workspaces())
                    .filter(|child| child.ended.is_some());
                let welcome = Reply::Welcome { version: env!("CARGO_PKG_VERSION"), pid: std::process::id() };
                Ok(Goal::Quiet(ending.map(|child| child.handle).collect(), welcome))
            }
            Action::Launch { resolved, join_ms } => {
                // A retry can overtake its original while that is resolved. Only the admitted plan may run.
                if self.view.handles.launched_by(id).is_none() {
                    self.admit(id, self.owner(caller?)?, *resolved, now)?;
                }
                Ok(launched(&self.view, id, join_ms, now))
            }
            Action::ExpectLaunches(warmth, count) => {
                self.expect_launches(self.owner(caller?)?, warmth, count, now);
                Ok(Goal::Reply(Reply::Done))
            }
            Action::ExpectNone => {
                self.set_expected(self.owner(caller?)?, 0);
                Ok(Goal::Reply(Reply::Done))
            }
            Action::Rejoin { join_ms } => Ok(launched(&self.view, id, join_ms, now)),
            Action::Wait { names, all, timeout_ms } => {
                let handles = select(&self.view, &names, caller?)?;
                let until = if all { Until::All } else { Until::Any };
                Ok(Goal::Join(Join::new(Command::Wait, handles, until, Some(now.plus(timeout_ms)))))
            }
            Action::Status(None) => Ok(Goal::Listing),
            Action::Status(Some(name)) => {
                Ok(Goal::Show(Command::Status, vec![rules::find(&self.view, lead, &name)?.handle]))
            }
            Action::Stop(name) => {
                let handle = rules::find(&self.view, lead, &name)?.handle;
                self.submit(Input::Stop(vec![handle], Cause::Stop), now)?;
                Ok(Goal::Join(Join::new(Command::Stop, vec![handle], Until::All, None)))
            }
            Action::Steer { handle, message } => {
                self.submit(Input::Steer { handle, request: id, message }, now)?;
                Ok(Goal::Steered { is_abandoned: false })
            }
            Action::Talk(talk) => {
                let goal = Goal::Talked {
                    speaker: talk.speaker,
                    to: talk.message.map(|(to, _)| to),
                    waits: talk.wait_ms.is_some(),
                };
                self.submit(Input::Talk(talk), now).map(|_| goal)
            }
            Action::Post(body) => {
                let to = self.owner(caller?)?;
                done(self, Input::Post(Letter { id, to, from: Party::User, body, asks: false }))
            }
            Action::Yield => {
                self.waiters.yield_to_input(from);
                Ok(Goal::Reply(Reply::Done))
            }
            Action::Checkpoint(handle, checkpoint) => {
                let decided = self.submit(Input::Checkpoint(handle, checkpoint), now)?;
                Ok(Goal::Reply(directions::reply(&self.view, handle, &decided, &self.shared.contents(), now)))
            }
            Action::SubmitResult(handle, body) => {
                done(self, Input::Observed(handle, Observation::Saw(ChildEvent::ResultSubmitted(body))))
            }
            Action::Collect(lead, runs) => done(self, Input::Collect(lead, runs)),
            Action::Cancel(call) => match self.waiters.cancel(from, call) {
                Some(input) => done(self, input),
                None => Ok(Goal::Reply(Reply::Done)),
            },
            Action::Record(seen) => done(self, Input::Record(seen)),
            Action::Announce(runs, how) => done(self, Input::Announce(runs, how)),
            Action::Workspace(action) => self.act_on_workspace(action, now).map(Goal::Workspace),
            Action::LossReported => done(self, Input::LossReported),
            Action::Clear => {
                let count = self.view.clearable();
                self.submit(Input::Clear, now).map(|_| Goal::Reply(Reply::Cleared { count }))
            }
            Action::StopOwned => {
                let caller = caller?;
                let owned = attached(&self.view, caller);
                self.submit(Input::StopOwned(self.owner(caller)?, Cause::Shutdown), now)?;
                Ok(Goal::Quiet(owned, Reply::Done))
            }
            Action::Halt => done(self, Input::StopOwned(self.owner(caller?)?, Cause::Abort)),
            Action::Drain => Ok(Goal::Drained(attached(&self.view, caller?))),
        }
    }

    /// A lead's children belong to the Pi that the lead belongs to.
    fn owner(&self, caller: Caller) -> Result<ClientId, Refusal> {
        match caller {
            Caller::Session(client) => Ok(client),
            Caller::Child(lead) => Ok(rules::find(&self.view, None, &lead.to_string())?.owner),
        }
    }

    fn admit(
        &mut self,
        request: RequestId,
        owner: ClientId,
        resolved: Resolved,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let Resolved { tasks, placements, limits, budget, rejects_duplicates, warmth, host } = resolved;
        let (tasks, mut plans): (_, Vec<_>) =
            tasks.into_iter().map(|(run, launch, plan)| ((run, launch), plan)).unzip();
        let mut admission = Admission { request, owner, tasks, placements, limits, budget, rejects_duplicates };
        self.offer_spares(&mut admission, &mut plans, warmth, now)?;
        self.submit(Input::Launch(Box::new(admission)), now)?;
        for (&handle, plan) in self.view.handles.launched_by(request).unwrap_or_default().iter().zip(plans) {
            if !plan.orders.spawn.is_empty() {
                self.hosts.insert(handle, host.clone());
            }
            self.executor.hold_plan(handle, plan);
        }
        Ok(())
    }
}

fn launched(view: &View, request: RequestId, join_ms: Option<u64>, now: Timestamp) -> Goal {
    let handles = view.handles.launched_by(request).unwrap_or_default().to_vec();
    match join_ms.map(|ms| now.plus(ms)) {
        None => Goal::Show(Command::Spawn, handles),
        expires => Goal::Join(Join::new(Command::Run, handles, Until::All, expires)),
    }
}

/// Without names: the caller's running and unread children.
fn select(view: &View, names: &[String], caller: Caller) -> Result<Vec<Handle>, Refusal> {
    let mut handles = Vec::new();
    for name in names {
        let handle = rules::find(view, caller.lead(), name)?.handle;
        if !handles.contains(&handle) {
            handles.push(handle);
        }
    }
    match caller {
        _ if !names.is_empty() => {}
        Caller::Session(client) => {
            let is_ours = |child: &&Child| {
                view.clients.recipient(child.owner) == Some(client) && child.launch.team.lead.is_none()
            };
            handles.extend(view.unread().chain(view.handles.unfinished()).filter(is_ours).map(|child| child.handle));
            handles.sort_unstable();
        }
        Caller::Child(lead) => {
            let open = view.handles.led_by(lead).filter(|child| !child.is_terminal() || view.is_unread(child));
            handles.extend(open.map(|child| child.handle));
        }
    }
    Ok(handles)
}

/// The unfinished children that end with the caller.
fn attached(view: &View, caller: Caller) -> Vec<Handle> {
    let owned = view.handles.unfinished().filter(|child| match caller {
        Caller::Session(client) => child.owner == client && !child.launch.detach,
        Caller::Child(lead) => child.launch.team.lead == Some(lead),
    });
    owned.map(|child| child.handle).collect()
}
