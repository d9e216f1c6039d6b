//! When a caller's wait for children is over. Waits are not journaled: a client that reconnects sends its own again.

use std::collections::BTreeSet;

use serde::Serialize;
use ts_rs::TS;

use super::{Caller, messaging, notices, workflow};
use crate::events::{Handle, Party, Timestamp, WorkflowId};
use crate::projections::{Child, View, WorkspaceIntent};

/// What ends a wait early.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Interrupter {
    Input,
    Message,
}

/// The daemon between two steps, when all of the view is durable.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub view: &'a View,
    /// The children whose lock or lease could not be released. Nobody is kept waiting while that is retried.
    pub stuck: &'a BTreeSet<Handle>,
    pub now: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Until {
    Any,
    All,
}

/// A wait for children to end.
#[derive(Clone, Debug)]
pub struct Join {
    pub handles: Vec<Handle>,
    pub workflows: Vec<WorkflowId>,
    pub until: Until,
    /// `None` waits for a cleanup, which nothing interrupts.
    pub expires: Option<Timestamp>,
    /// The user has typed something since the wait began.
    pub has_input: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JoinEnd {
    Joined,
    Expired,
    Interrupted(Interrupter),
    /// This child cannot end until the caller has answered its question.
    Cycle(Handle),
}

impl Join {
    pub fn new(handles: Vec<Handle>, until: Until, expires: Option<Timestamp>) -> Self {
        Self { handles, workflows: Vec::new(), until, expires, has_input: false }
    }
}

impl Moment<'_> {
    /// Whether the child and all its descendants are terminal, and it could be resumed at once.
    pub fn has_ended(&self, handle: Handle) -> bool {
        self.view.handles.get(handle).is_none_or(|child| child.is_terminal() && !self.is_releasing(child))
            && self.view.handles.led_by(handle).all(|child| self.has_ended(child.handle))
    }

    /// Whether the child's lock or lease is about to be released, or its work is being listed or put in order.
    fn is_releasing(&self, child: &Child) -> bool {
        let can_release = !self.stuck.contains(&child.handle);
        (can_release && child.is_proven_gone() && self.view.locks.is_held_by(child.handle))
            || child.workspace_intents().any(|intent| match intent {
                WorkspaceIntent::ReleaseLease => can_release,
                other => matches!(other, WorkspaceIntent::KeepWork(_) | WorkspaceIntent::ConcludeUndo(_)),
            })
    }

    /// Why the join is over, if it is.
    pub fn end_of(&self, join: &Join, caller: Option<Caller>) -> Option<JoinEnd> {
        match join.expires {
            _ if self.is_joined(join) => Some(JoinEnd::Joined),
            None => None,
            Some(_) if join.has_input => Some(JoinEnd::Interrupted(Interrupter::Input)),
            Some(_) if self.has_message(caller) => Some(JoinEnd::Interrupted(Interrupter::Message)),
            Some(expires) => self.cycle(join, caller).or((expires <= self.now).then_some(JoinEnd::Expired)),
        }
    }

    /// Whether a caller that is about to exit may go on: its children have ended, or could start only after a repair,
    /// or a message has come for it.
    pub fn is_drained(&self, handles: &[Handle], caller: Option<Caller>) -> bool {
        let is_stalled = self.view.handles.unfinished().all(|it| it.is_queued() && self.view.held_until(it).is_none());
        let is_queued = |handle| self.view.handles.get(handle).is_some_and(Child::is_queued);
        let has_workflow = |client| {
            let mut attached = self.view.workflows.all().filter(|it| it.client == client && !it.launch.detach);
            attached.any(|it| !workflow::is_at_rest(self.view, it))
        };
        let is_done = handles.iter().all(|&it| self.has_ended(it) || (is_stalled && is_queued(it)));
        self.has_message(caller)
            || (is_done && !matches!(caller, Some(Caller::Session(client)) if has_workflow(client)))
    }

    fn is_joined(&self, join: &Join) -> bool {
        let workflows = join.workflows.iter().filter_map(|id| self.view.workflows.get(*id));
        let workflows = workflows.map(|it| workflow::is_at_rest(self.view, it));
        let mut ended = join.handles.iter().map(|handle| self.has_ended(*handle)).chain(workflows).peekable();
        if join.until == Until::Any && ended.peek().is_some() { ended.any(|it| it) } else { ended.all(|it| it) }
    }

    /// Whether a message will reach the caller's model as soon as its call returns.
    fn has_message(&self, caller: Option<Caller>) -> bool {
        caller.is_some_and(|caller| match caller {
            Caller::Session(client) => notices::messages_for(self.view, client).next().is_some(),
            Caller::Child(handle) => {
                self.view.handles.get(handle).is_some_and(|child| child.mailbox.has_queued_steer())
            }
        })
    }

    fn cycle(&self, join: &Join, caller: Option<Caller>) -> Option<JoinEnd> {
        let joiner = caller?.lead().map_or(Party::Root, Party::Child);
        let askers: Vec<_> =
            join.handles.iter().filter_map(|it| messaging::owed_an_answer(self.view, *it, joiner)).collect();
        let is_stuck = join.until == Until::All || askers.len() == join.handles.len();
        askers.first().filter(|_| is_stuck).map(|asker| JoinEnd::Cycle(*asker))
    }
}
