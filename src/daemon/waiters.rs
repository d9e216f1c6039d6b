//! Requests that have been decided, and are waiting for something durable to answer with.

use super::answers::{Answer, Remark, Reports};
use super::connection::ConnectionId;
use super::wire::{Command, Reply};
use crate::events::{Cause, Handle, RequestId, Timestamp};
use crate::executor::Executor;
use crate::projections::{Child, View};
use crate::report::Facts;
use crate::rules::Input;

pub enum Goal {
    Reply(Reply),
    /// Reply once these children have ended.
    Quiet(Vec<Handle>, Reply),
    /// Reply once these children have ended, or could start only after a repair.
    Drained(Vec<Handle>),
    Show(Command, Handle),
    Listing,
    Join(Join),
    AbandonedWait(Vec<Handle>),
    Steered {
        is_abandoned: bool,
    },
    Snapshot,
}

pub struct Join {
    pub command: Command,
    pub handles: Vec<Handle>,
    pub until: Until,
    pub expires: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Any,
    All,
}

struct Waiter {
    connection: ConnectionId,
    request: RequestId,
    goal: Goal,
}

#[derive(Default)]
pub struct Waiters(Vec<Waiter>);

impl Waiters {
    pub fn add(&mut self, connection: ConnectionId, request: RequestId, goal: Goal) {
        self.0.push(Waiter { connection, request, goal });
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.0.retain(|waiter| waiter.connection != connection);
    }

    /// The caller aborted `request`. Returns what that means for its child, if anything.
    pub fn cancel(&mut self, connection: ConnectionId, request: RequestId) -> Option<Input> {
        let goal = &mut self.0.iter_mut().find(|it| it.connection == connection && it.request == request)?.goal;
        match goal {
            Goal::Join(Join { command: Command::Run, handles, expires, .. }) => {
                // The cleanup is joined, however long the join budget was.
                *expires = None;
                Some(Input::Stop(*handles.first()?, Cause::Abort))
            }
            Goal::Join(Join { command: Command::Wait, handles, .. }) => {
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
        self.0.iter().filter_map(|waiter| if let Goal::Join(join) = &waiter.goal { join.expires } else { None }).min()
    }

    /// Removes and answers those whose goal is met.
    pub fn take_ready(&mut self, state: &State) -> Vec<(ConnectionId, RequestId, Answer)> {
        let ready = self.0.extract_if(.., |waiter| state.meets(waiter));
        ready.map(|waiter| (waiter.connection, waiter.request, state.answer(waiter.request, waiter.goal))).collect()
    }
}

/// The daemon between two steps, when all of the view is durable.
pub struct State<'a> {
    pub view: &'a View,
    pub executor: &'a Executor,
    pub now: Timestamp,
}

impl State<'_> {
    /// Terminal, and with its session free to be resumed.
    pub fn has_ended(&self, handle: Handle) -> bool {
        self.view.handles.get(handle).is_none_or(Child::is_terminal) && !self.executor.is_releasing(handle)
    }

    fn is_joined(&self, join: &Join) -> bool {
        let mut ended = join.handles.iter().map(|handle| self.has_ended(*handle));
        if join.until == Until::Any && !join.handles.is_empty() { ended.any(|it| it) } else { ended.all(|it| it) }
    }

    fn meets(&self, waiter: &Waiter) -> bool {
        match &waiter.goal {
            Goal::Quiet(handles, _) => handles.iter().all(|handle| self.has_ended(*handle)),
            Goal::Drained(handles) => {
                let is_stalled = self.view.handles.unfinished().all(Child::is_queued);
                let is_queued = |handle| self.view.handles.get(handle).is_some_and(Child::is_queued);
                handles.iter().all(|&handle| self.has_ended(handle) || (is_stalled && is_queued(handle)))
            }
            Goal::Join(join) => self.is_joined(join) || join.expires.is_some_and(|expires| expires <= self.now),
            // A queued child may not start for a long time, so its caller is not kept waiting.
            Goal::Steered { is_abandoned: false } => self.steered(waiter.request).is_none_or(|(child, number)| {
                child.is_queued() || child.steer(number).is_none_or(|steer| steer.receipt.is_some())
            }),
            _ => true,
        }
    }

    fn steered(&self, request: RequestId) -> Option<(&Child, u32)> {
        let (handle, number) = self.view.handles.steered_by(request)?;
        Some((self.view.handles.get(handle)?, number))
    }

    fn answer(&self, request: RequestId, goal: Goal) -> Answer {
        let reports = |command, handles: &[Handle], remark| {
            let children = handles.iter().filter_map(|handle| self.view.handles.get(*handle));
            Answer::Reports(Reports { command, children: children.map(|child| self.facts(child)).collect(), remark })
        };
        match goal {
            Goal::Reply(reply) | Goal::Quiet(_, reply) => Answer::Ready(reply),
            Goal::Drained(_) => Answer::Ready(Reply::Done),
            Goal::Show(command, handle) => reports(command, &[handle], Remark::None),
            Goal::Listing => {
                let listed: Vec<_> = self.view.listed().map(|child| child.handle).collect();
                reports(Command::Status, &listed, Remark::Listing)
            }
            Goal::Join(join) => {
                reports(join.command, &join.handles, if self.is_joined(&join) { Remark::None } else { Remark::Expired })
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
