//! Requests that have been decided, and are waiting for something durable to answer with.

use super::answers::{Answer, Remark, Reports, Talked};
use super::mail::ConnectionId;
use super::workspace;
use crate::events::{Cause, Handle, Party, RequestId, Timestamp, WorkflowId};
use crate::executor::Executor;
use crate::projections::{Child, Route, View};
use crate::protocol::{Command, Reply};
use crate::report::Facts;
use crate::report::workflow::WorkflowFacts;
use crate::rules::{self, Caller, Input, Join, JoinEnd, Moment};

pub enum Goal {
    Reply(Reply),
    /// Reply once these children have ended.
    Quiet(Vec<Handle>, Reply),
    /// Reply once these children have ended, or could start only after a repair, or a message has come.
    Drained(Vec<Handle>),
    Show(Command, Vec<Handle>),
    Listing,
    /// Shows these workflows, and the children that the request has launched.
    Workflows {
        command: Command,
        workflows: Vec<WorkflowId>,
        remarks: Vec<String>,
    },
    Join(Command, Join),
    AbandonedWait(Vec<Handle>),
    Steered {
        is_abandoned: bool,
    },
    Talked {
        speaker: Handle,
        to: Option<Party>,
        waits: bool,
    },
    Workspace(workspace::Goal),
    Snapshot,
}

struct Waiter {
    connection: ConnectionId,
    caller: Option<Caller>,
    request: RequestId,
    goal: Goal,
    /// The fields of the call that had no effect.
    ignored: Vec<String>,
}

#[derive(Default)]
pub struct Waiters(Vec<Waiter>);

impl Waiters {
    pub fn add(
        &mut self,
        connection: ConnectionId,
        caller: Option<Caller>,
        request: RequestId,
        goal: Goal,
        ignored: Vec<String>,
    ) {
        self.0.push(Waiter { connection, caller, request, goal, ignored });
    }

    pub fn yield_to_input(&mut self, connection: ConnectionId) {
        for waiter in self.0.iter_mut().filter(|waiter| waiter.connection == connection) {
            if let Goal::Join(_, join) = &mut waiter.goal {
                join.has_input = true;
            }
        }
    }

    pub fn shift_deadlines(&mut self, by_ms: i64) {
        for waiter in &mut self.0 {
            if let Goal::Join(_, Join { expires: Some(at), .. }) = &mut waiter.goal {
                *at = at.shifted(by_ms);
            }
        }
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.0.retain(|waiter| waiter.connection != connection);
    }

    /// The caller aborted `request`. Returns what that means for its child, if anything.
    pub fn cancel(&mut self, connection: ConnectionId, request: RequestId) -> Option<Input> {
        let goal = &mut self.0.iter_mut().find(|it| it.connection == connection && it.request == request)?.goal;
        match goal {
            Goal::Join(Command::Run, Join { handles, expires, .. }) => {
                // The cleanup is joined, however long the join budget was.
                *expires = None;
                Some(Input::Stop(handles.clone(), Cause::Abort))
            }
            Goal::Join(Command::Wait, Join { handles, .. }) => {
                *goal = Goal::AbandonedWait(std::mem::take(handles));
                None
            }
            Goal::Steered { is_abandoned } => {
                *is_abandoned = true;
                Some(Input::WithdrawSteer(request))
            }
            _ => None,
        }
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.0
            .iter()
            .filter_map(|waiter| if let Goal::Join(_, join) = &waiter.goal { join.expires } else { None })
            .min()
    }

    /// Removes and answers those whose goal is met.
    pub fn take_ready(&mut self, state: &State) -> Vec<(ConnectionId, RequestId, Answer)> {
        let ready = self.0.extract_if(.., |waiter| state.meets(waiter));
        ready.map(|waiter| (waiter.connection, waiter.request, state.answer(waiter))).collect()
    }
}

/// The daemon between two steps, when all of the view is durable.
pub struct State<'a> {
    pub view: &'a View,
    pub executor: &'a Executor,
    pub now: Timestamp,
}

impl State<'_> {
    pub fn moment(&self) -> Moment<'_> {
        Moment { view: self.view, stuck: self.executor.stuck(), now: self.now }
    }

    fn meets(&self, waiter: &Waiter) -> bool {
        match &waiter.goal {
            Goal::Quiet(handles, _) => handles.iter().all(|handle| self.moment().has_ended(*handle)),
            Goal::Drained(handles) => self.moment().is_drained(handles, waiter.caller),
            Goal::Join(_, join) => self.moment().end_of(join, waiter.caller).is_some(),
            Goal::Workspace(goal) => goal.is_met(self),
            Goal::Talked { speaker, .. } => self
                .view
                .handles
                .get(*speaker)
                .and_then(|child| child.mailbox.wait)
                .is_none_or(|wait| wait.request != waiter.request),
            // A queued child may not start for a long time, so its caller is not kept waiting.
            Goal::Steered { is_abandoned: false } => self.steered(waiter.request).is_none_or(|(child, number)| {
                child.is_queued()
                    || child
                        .mailbox
                        .get(number)
                        .is_none_or(|steer| steer.receipt.is_some() || steer.route == Route::Held)
            }),
            _ => true,
        }
    }

    fn steered(&self, request: RequestId) -> Option<(&Child, u32)> {
        let (handle, number) = self.view.handles.steered_by(request)?;
        Some((self.view.handles.get(handle)?, number))
    }

    fn answer(&self, Waiter { caller, request, goal, ignored, .. }: Waiter) -> Answer {
        let (workflows, remarks) = match &goal {
            Goal::Workflows { workflows, remarks, .. } => (workflows.clone(), remarks.clone()),
            Goal::Join(_, join) => (join.workflows.clone(), Vec::new()),
            Goal::Listing if caller.and_then(Caller::lead).is_none() => {
                (rules::workflow::listed(self.view).map(|workflow| workflow.id).collect(), Vec::new())
            }
            _ => Default::default(),
        };
        let reports = |command, handles: &[Handle], remark| {
            let workflows = workflows.iter().filter_map(|id| self.view.workflows.get(*id));
            let children = handles.iter().filter_map(|handle| self.view.handles.get(*handle));
            Answer::Reports(Reports {
                command,
                children: children.map(|child| self.facts(child)).collect(),
                workflows: workflows.map(|workflow| WorkflowFacts::of(self.view, workflow)).collect(),
                remarks: remarks.clone(),
                remark,
                ignored: ignored.clone(),
            })
        };
        match goal {
            Goal::Reply(reply) | Goal::Quiet(_, reply) => Answer::Ready(reply),
            Goal::Drained(_) => Answer::Ready(Reply::Done),
            Goal::Show(command, handles) => reports(command, &handles, Remark::None),
            Goal::Workflows { command, .. } => {
                reports(command, self.view.handles.launched_by(request).unwrap_or_default(), Remark::None)
            }
            Goal::Listing => {
                let listed = match caller.and_then(Caller::lead).and_then(|lead| self.view.handles.get(lead)) {
                    Some(lead) => self.view.handles.subtree(lead).split_off(1),
                    None => self.view.listed().collect(),
                };
                reports(Command::Status, &Vec::from_iter(listed.iter().map(|child| child.handle)), Remark::Listing)
            }
            Goal::Join(command, join) => {
                let remark = match self.moment().end_of(&join, caller) {
                    None | Some(JoinEnd::Joined) => Remark::None,
                    Some(JoinEnd::Expired) => Remark::Expired,
                    Some(JoinEnd::Interrupted(by)) => Remark::Interrupted(by),
                    Some(JoinEnd::Cycle(asker)) => Remark::Awaited(asker),
                };
                reports(command, &join.handles, remark)
            }
            Goal::Talked { speaker, to, waits } => {
                match self.view.handles.get(speaker).filter(|child| child.ended.is_none()) {
                    Some(child) => Answer::Talked(Talked::of(self.view, child, request, to, waits)),
                    None => Answer::Ready(Reply::Ended),
                }
            }
            // Only the unfinished, since a report that is returned counts as collected.
            Goal::AbandonedWait(mut handles) => {
                handles.retain(|handle| self.view.handles.get(*handle).is_some_and(|child| !child.is_terminal()));
                reports(Command::Wait, &handles, Remark::Abandoned)
            }
            Goal::Steered { .. } => match self.steered(request) {
                Some((child, number)) => reports(Command::Steer, &[child.handle], Remark::Steered(number)),
                None => Answer::Ready(Reply::Done),
            },
            Goal::Workspace(goal) => Answer::Workspace(goal.answer(self)),
            Goal::Snapshot => Answer::Snapshot(Box::new(self.view.clone())),
        }
    }

    fn facts(&self, child: &Child) -> Facts {
        let mut facts = Facts::of(self.view, child);
        if child.ended.is_none() && child.activity.is_some() {
            facts.child.last_activity_at = child.last_activity_at.max(self.executor.last_seen(child.handle));
        }
        facts
    }
}
