//! Turns each request into an input for the rules, and a goal to answer at.

use std::sync::Arc;

use super::mail::ConnectionId;
use super::main_loop::Engine;
use super::spares::SparePolicy;
use super::waiters::Goal;
use super::{directions, workspace};
use crate::base::Refusal;
use crate::events::*;
use crate::executor::Plan;
use crate::launch::Resolved;
use crate::projections::View;
use crate::protocol::{Command, Host, Reply};
use crate::rules::workflow::{self, WorkflowInput};
use crate::rules::{self, Admission, Arrival, Caller, Checkpoint, Input, Join, Ledger, Observation, Talk, Until};

/// A batch that is ready to be admitted, with a plan for each task.
pub struct Prepared {
    pub resolved: Resolved,
    pub plans: Vec<Plan>,
    pub spares: Option<SparePolicy>,
}

/// A request with its slow part done.
pub enum Action {
    Reply(Reply),
    /// `plans` are those of `arrival.startable`.
    Hello {
        arrival: Box<Arrival>,
        plans: Vec<Plan>,
        host: Option<Arc<Host>>,
    },
    Reconcile(Ledger),
    Launch {
        prepared: Box<Prepared>,
        join_ms: Option<u64>,
    },
    Rejoin {
        join_ms: Option<u64>,
    },
    ExpectLaunches(Option<SparePolicy>, usize),
    ExpectNone,
    Wait {
        names: Vec<String>,
        all: bool,
        timeout_ms: u64,
    },
    Status(Option<String>),
    Stop(String),
    Steer {
        handle: Handle,
        message: ChildMessage,
    },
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
    Workflow(super::workflow::Action),
    LossReported,
    Clear,
    StopOwned,
    StopAll,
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
        let done = |engine: &mut Self, input| engine.submit(input, now).map(|_| Goal::Reply(Reply::Done));
        match action {
            Action::Reply(reply) => Ok(Goal::Reply(reply)),
            Action::Snapshot => Ok(Goal::Snapshot),
            Action::Reconcile(ledger) => done(self, Input::Reconcile(ledger)),
            Action::Hello { arrival, plans, host } => {
                if let Some(host) = &host {
                    self.hold_plans(&arrival.startable, plans, host);
                }
                self.greet(from, arrival.client, now);
                let client = arrival.client;
                self.submit(Input::Connect(arrival), now)?;
                host.map_or(Ok(()), |host| self.reopen_workflows(client, &host, now))?;
                let ending = self
                    .view
                    .handles
                    .unfinished()
                    .chain(self.view.pending_workspaces())
                    .filter(|child| child.ended.is_some());
                let welcome = Reply::Welcome { version: env!("CARGO_PKG_VERSION"), pid: std::process::id() };
                Ok(Goal::Quiet(ending.map(|child| child.handle).collect(), welcome))
            }
            Action::Launch { prepared, join_ms } => {
                // A retry can overtake its original while that is resolved. Only the admitted plan may run.
                if self.view.handles.launched_by(id).is_none() {
                    self.admit(id, caller?.client(&self.view)?, *prepared, now)?;
                }
                Ok(launched(&self.view, id, join_ms, now))
            }
            Action::ExpectLaunches(policy, count) => {
                self.expect_launches(caller?.client(&self.view)?, policy, count, now);
                Ok(Goal::Reply(Reply::Done))
            }
            Action::ExpectNone => {
                self.set_expected(caller?.client(&self.view)?, 0, now);
                Ok(Goal::Reply(Reply::Done))
            }
            Action::Rejoin { join_ms } => Ok(launched(&self.view, id, join_ms, now)),
            Action::Wait { names, all, timeout_ms } => {
                let (workflows, handles) = select(&self.view, &names, caller)?;
                let until = if all { Until::All } else { Until::Any };
                Ok(Goal::Join(
                    Command::Wait,
                    Join { workflows, ..Join::new(handles, until, Some(now.plus(timeout_ms))) },
                ))
            }
            Action::Status(None) => Ok(Goal::Listing),
            Action::Status(Some(name)) => Ok(match select(&self.view, &[name], caller)? {
                (workflows, _) if !workflows.is_empty() => {
                    Goal::Workflows { command: Command::Status, workflows, remarks: Vec::new() }
                }
                (_, handles) => Goal::Show(Command::Status, handles),
            }),
            Action::Stop(name) => {
                let (workflows, handles) = select(&self.view, &[name], caller)?;
                for id in &workflows {
                    self.submit(Input::Workflow(WorkflowInput::Stop(*id)), now)?;
                }
                self.submit(Input::Stop(handles.clone(), Cause::Stop), now)?;
                Ok(Goal::Join(Command::Stop, Join { workflows, ..Join::new(handles, Until::All, None) }))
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
                let to = caller?.client(&self.view)?;
                done(self, Input::Post(ParentMessage { id, to, from: Party::User, body, asks: false }))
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
            Action::Cancel(call) => {
                self.cancel(from, call, now);
                Ok(Goal::Reply(Reply::Done))
            }
            Action::Record(seen) => done(self, Input::Record(seen)),
            Action::Announce(runs, how) => done(self, Input::Announce(runs, how)),
            Action::Workspace(action) => self.act_on_workspace(action, now).map(Goal::Workspace),
            Action::Workflow(action) => self.act_on_workflow(caller?, id, action, now),
            Action::LossReported => done(self, Input::LossReported),
            Action::Clear => {
                let count = self.view.clearable();
                self.submit(Input::Clear, now).map(|_| Goal::Reply(Reply::Cleared { count }))
            }
            Action::StopOwned => self.depart(caller?, now),
            Action::StopAll => self.stop_all(now),
            Action::Halt => done(self, Input::StopOwned(caller?.client(&self.view)?, Cause::Abort)),
            Action::Drain => Ok(Goal::Drained(caller?.attached(&self.view))),
        }
    }

    pub(super) fn cancel(&mut self, from: ConnectionId, call: RequestId, now: Timestamp) {
        if let Some(input) = self.waiters.cancel(from, call) {
            self.submit(input, now).ok();
        }
    }

    pub(super) fn admit(
        &mut self,
        request: RequestId,
        client: ClientId,
        prepared: Prepared,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let Prepared { resolved: Resolved { tasks, limits, budget, rejects_duplicates, host, .. }, mut plans, spares } =
            prepared;
        let (tasks, placements) = tasks.into_iter().map(|task| ((task.run, task.launch), task.placement)).unzip();
        let mut admission = Admission { request, client, tasks, placements, limits, budget, rejects_duplicates };
        self.offer_spares(&mut admission, &mut plans, spares, now)?;
        self.submit(Input::Launch(Box::new(admission)), now)?;
        let handles = self.view.handles.launched_by(request).unwrap_or_default().to_vec();
        self.hold_plans(&handles, plans, &host);
        Ok(())
    }

    fn hold_plans(&mut self, handles: &[Handle], plans: Vec<Plan>, host: &Arc<Host>) {
        for (&handle, plan) in handles.iter().zip(plans) {
            if !plan.setup.briefing.spawn.is_empty() {
                self.hosts.insert(handle, host.clone());
            }
            self.executor.hold_plan(handle, plan);
        }
    }
}

fn launched(view: &View, request: RequestId, join_ms: Option<u64>, now: Timestamp) -> Goal {
    let handles = view.handles.launched_by(request).unwrap_or_default().to_vec();
    match join_ms.map(|ms| now.plus(ms)) {
        None => Goal::Show(Command::Spawn, handles),
        expires => Goal::Join(Command::Run, Join::new(handles, Until::All, expires)),
    }
}

/// Without names: the caller's running and unread workflows and children. Only the session has workflows.
/// A visitor is no `caller`, and must give names.
fn select(
    view: &View,
    names: &[String],
    caller: Result<Caller, Refusal>,
) -> Result<(Vec<WorkflowId>, Vec<Handle>), Refusal> {
    if names.is_empty() {
        return caller.map(|caller| (workflow::uncollected(view, caller), caller.uncollected(view)));
    }
    let lead = caller.ok().and_then(Caller::lead);
    let (mut workflows, mut handles, mut seen) = (Vec::new(), Vec::new(), std::collections::BTreeSet::new());
    for name in names {
        match lead.map_or_else(|| workflow::find(view, name), |_| Ok(None))? {
            Some(found) => workflows.extend((!workflows.contains(&found.id)).then_some(found.id)),
            None => handles.extend(Some(rules::find(view, lead, name)?.handle).filter(|it| seen.insert(*it))),
        }
    }
    Ok((workflows, handles))
}
