//! What each Pi is to pass on: which reports and messages go to its model and when, and which usage it is charged.

use std::collections::BTreeSet;

use serde::Serialize;
use ts_rs::TS;

use super::Moment;
use super::owners::answers_to;
use crate::events::{Announcement, Cause, ClientId, Ending, Event, Handle, Owner, ParentMessage, Party, Timestamp};
use crate::projections::{Child, View};

/// When the model is told, during a run, that a child has ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Tell {
    AtBoundary,
    OnReturn,
    /// The user stopped it, and the model is told with the next prompt.
    WithPrompt,
    Never,
}

/// What is done about a notice while the parent is idle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum WhenIdle {
    Wake,
    Notify,
    Nothing,
}

/// A client, and when it first said hello to this daemon.
#[derive(Clone, Copy, Debug)]
pub struct Reader {
    pub client: ClientId,
    pub since: Timestamp,
}

/// What a reader has to do about one child.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Due {
    /// When to tell the model of its end during a run, and what to do if the parent is idle.
    pub notice: Option<(Tell, WhenIdle)>,
    pub charge: bool,
}

impl Reader {
    pub fn due(self, moment: &Moment, child: &Child) -> Due {
        let view = moment.view;
        if !answers_to(view, child, self.client) || !moment.has_ended(child.handle) {
            return Due::default();
        }
        // A batch is announced together, so the last must be as ready as the first.
        let batch = view.handles.launched_by(child.request).unwrap_or_default();
        let is_unread = child.launch.owner == Owner::Client && !view.inbox.is_collected(child.handle);
        let is_ready = is_unread && batch.iter().all(|member| moment.has_ended(*member));
        Due { notice: self.notice(view, child).filter(|_| is_ready), charge: view.spending.is_owed(child.handle) }
    }

    fn notice(self, view: &View, child: &Child) -> Option<(Tell, WhenIdle)> {
        let (ended, told) = (child.ended.as_ref()?, view.inbox.announcements(child.handle));
        let was_away = child.client != self.client && ended.at <= self.since;
        let was_halted = matches!(ended.ending, Ending::Stopped(Cause::Abort | Cause::Shutdown));
        let tell = match (told.contains(&Announcement::Return), was_away) {
            (true, _) => Tell::Never,
            (false, true) => Tell::OnReturn,
            (false, false) if was_halted && !told.contains(&Announcement::Boundary) => Tell::WithPrompt,
            (false, false) => Tell::AtBoundary,
        };
        // Somebody chose to stop it, and a new turn could undo that.
        let was_stopped = matches!(ended.ending, Ending::Stopped(cause) if cause != Cause::DaemonLost);
        let (is_untold, may_wake) = (told.is_empty(), child.launch.wake && !was_away && !was_stopped);
        let when_idle = match (is_untold, may_wake) {
            (false, _) => WhenIdle::Nothing,
            (true, true) => WhenIdle::Wake,
            (true, false) => WhenIdle::Notify,
        };
        Some((tell, when_idle))
    }

    /// The unread messages for the reader's model, each with whether it starts a turn in an idle parent.
    pub fn messages(self, view: &View) -> impl Iterator<Item = (ParentMessage, bool)> {
        let wakes = move |message: &ParentMessage| match message.from {
            Party::Child(sender) => view.handles.get(sender).is_some_and(|it| it.launch.wake && it.ended.is_none()),
            Party::User | Party::Root => message.to == self.client,
        };
        messages_for(view, self.client).map(move |message| (*message, wakes(message)))
    }

    /// The detached children of an earlier Pi that still work for this one.
    pub fn inherited(self, view: &View) -> impl Iterator<Item = &Child> {
        let running = view.handles.unfinished().filter(|child| child.ended.is_none() && child.launch.step().is_none());
        running.filter(move |child| child.client != self.client && answers_to(view, child, self.client))
    }
}

pub(super) fn messages_for(view: &View, client: ClientId) -> impl Iterator<Item = &ParentMessage> {
    view.letters.unread().filter(move |message| view.clients.recipient(message.to) == Some(client))
}

/// The children whose `Due` may have changed, so that a step costs nothing for the other unread reports.
#[derive(Clone, Debug, Default)]
pub struct Changed {
    children: BTreeSet<Handle>,
    /// A client came or went, so any child may answer to another one now.
    has_other_clients: bool,
}

impl Changed {
    pub fn note(&mut self, event: &Event) {
        self.children.extend(event.handle());
        self.has_other_clients |= matches!(event, Event::ClientConnected { .. } | Event::ClientLeft { .. });
    }

    pub fn note_child(&mut self, handle: Handle) {
        self.children.insert(handle);
    }

    pub fn affected<'a>(&self, view: &'a View) -> Vec<&'a Child> {
        if self.has_other_clients {
            return view.handles.all().collect();
        }
        // A lead has ended only once its descendants have, and a batch only once all its members have.
        let changed = self.children.iter().filter_map(|handle| view.handles.get(*handle));
        let with_leads = changed.flat_map(|child| [child].into_iter().chain(view.handles.leads_of(child)));
        let batches = with_leads.flat_map(|child| view.handles.launched_by(child.request).unwrap_or_default());
        batches.collect::<BTreeSet<_>>().into_iter().filter_map(|handle| view.handles.get(*handle)).collect()
    }
}
