//! The view is all of a session's state, as a pure fold over its events. It uses no clock, file, body or task.
//!
//! Every fold accepts every event. A salvaged journal has gaps, so any event may arrive without its cause.

mod answers;
mod budget;
mod child;
mod clients;
mod handles;
mod inbox;
mod intents;
mod lifecycle;
mod listing;
mod locks;
mod losses;
mod mailbox;
mod parent_messages;
mod spares;
mod usage;
mod usage_limits;
mod workflow;
mod workspace;

pub use budget::{BudgetState, reaches};
pub use child::*;
pub use clients::Clients;
pub use handles::Handles;
pub use inbox::Inbox;
pub use intents::{Intent, intents};
pub use lifecycle::{Lifecycle, ProcessEvent, ProcessIntent, ProcessPhase, Subject};
use listing::Listing;
pub use locks::Locks;
pub use losses::{Losses, Rebuild};
pub use mailbox::{Mailbox, Route, Steer, Wait};
pub use parent_messages::ParentMessages;
pub use spares::{Spare, SpareState, Spares};
pub use usage::{Spend, Spending};
pub use usage_limits::{ProviderHolds, UsageWaits, provider};
pub use workflow::{Step, Workflow, WorkflowState, Workflows};
pub use workspace::*;

use crate::events::{Event, Fold, Handle, Limits, Owner, Record, Seq, Session, Timestamp};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub seq: Seq,
    pub at: Timestamp,
    pub session: Option<Session>,
    pub limits: Limits,
    pub clients: Clients,
    pub handles: Handles,
    pub inbox: Inbox,
    pub locks: Locks,
    pub spending: Spending,
    pub budget_state: BudgetState,
    pub letters: ParentMessages,
    pub losses: Losses,
    pub spares: Spares,
    pub workflows: Workflows,
    pub provider_holds: ProviderHolds,
    listing: Listing,
    pending_workspaces: PendingWorkspaces,
    /// This is like `at`, but a rebuild does not move it, since a rebuild happens between one daemon and the next.
    last_served_at: Timestamp,
}

impl View {
    pub fn apply(&mut self, at: Timestamp, event: &Event) {
        self.seq += 1;
        self.at = at;
        let served_until = self.last_served_at;
        if !matches!(event, Event::RecordsLost { .. } | Event::JournalRebuilt { .. }) {
            self.last_served_at = at;
        }
        match event {
            Event::Child(handle, event) => {
                self.budget_state.apply(event);
                let Some(child) = self.handles.apply(*handle, at, event) else { return };
                if let Some(step) = child.launch.step().filter(|_| event.is_admission()) {
                    self.workflows.add_attempt(step, *handle);
                }
                self.inbox.apply(*handle, event);
                self.locks.apply(child, event);
                self.spending.apply(*handle, event);
                self.listing.update(child, &self.inbox);
                self.pending_workspaces.update(child);
            }
            Event::Spare(run, event) => self.spares.apply(*run, event),
            Event::Workflow(id, event) => self.workflows.apply(*id, at, event),
            Event::SessionNamed(session) => self.session = Some(session.clone()),
            Event::DaemonStarted { .. } => {
                self.clients.expect_back(at);
                self.handles.orphan_unfinished(served_until);
            }
            Event::DaemonStopped => {}
            Event::ClientConnected { client, process, handle_floor } => {
                self.clients.connect(*client, process.clone());
                self.handles.reserve_through(*handle_floor);
            }
            Event::ClientLeft { client } => self.clients.leave(*client),
            Event::LimitsSet(limits) => self.limits = limits.clone(),
            Event::BudgetSet(budget) => self.budget_state = self.budget_state.under(*budget),
            Event::LetterPosted(letter) => self.letters.post(*letter),
            Event::LetterRead(id) => self.letters.mark(*id, true),
            Event::LetterUnread(id) => self.letters.mark(*id, false),
            Event::HandlesCleared => self.listing.clear_read(),
            Event::RecordsLost { count } => {
                self.losses.add_records(*count);
                self.handles.allow_for_loss(*count);
                self.spares.allow_for_loss();
                self.workflows.allow_for_loss();
                self.handles.unfinished().for_each(|child| self.locks.claim(child));
            }
            Event::JournalRebuilt { damage, kept_in } => self.losses.add_rebuild(at, damage, kept_in),
            Event::ProviderHeld { provider, until } => drop(self.provider_holds.0.insert(provider.clone(), *until)),
            Event::ProviderReleased { provider } => drop(self.provider_holds.0.remove(provider)),
            Event::LossReported => self.losses.mark_reported(),
            Event::ClockJumped { by_ms } => {
                self.handles.shift_deadlines(*by_ms);
                self.clients.shift_deadlines(*by_ms);
            }
            Event::BodyLost(hash) => drop(self.losses.bodies.insert(*hash)),
        }
    }

    /// When the usage limit that the child is waiting for resets.
    pub fn held_until(&self, child: &Child) -> Option<Timestamp> {
        self.provider_holds.of(child.model()).filter(|_| child.is_queued() || child.is_suspending())
    }

    /// When a daemon last wrote to the journal.
    pub fn served_until(&self) -> Timestamp {
        self.last_served_at
    }

    /// The children that `status` shows, oldest first.
    pub fn listed(&self) -> impl Iterator<Item = &Child> {
        self.children(self.listing.listed())
    }

    /// Counts the listed children that `clear` would drop.
    pub fn clearable(&self) -> usize {
        self.listing.read_count()
    }

    /// Returns the reports that the session has yet to collect. A descendant's report is for its lead instead.
    pub fn unread(&self) -> impl Iterator<Item = &Child> {
        self.children(self.inbox.uncollected())
            .filter(|child| child.is_terminal() && child.launch.owner == Owner::Client)
    }

    pub fn is_unread(&self, child: &Child) -> bool {
        let has_reader = child.launch.step().is_none() && self.handles.leads_of(child).all(|lead| lead.ended.is_none());
        child.is_terminal() && has_reader && !self.inbox.is_collected(child.handle)
    }

    /// Children whose usage is final and not yet in the parent's totals.
    pub fn uncharged(&self) -> impl Iterator<Item = &Child> {
        self.children(self.spending.uncharged()).filter(|child| child.is_terminal())
    }

    /// Returns the children that have workspace jobs to do.
    pub fn pending_workspaces(&self) -> impl Iterator<Item = &Child> {
        self.children(self.pending_workspaces.handles())
    }

    fn children(&self, handles: impl Iterator<Item = Handle>) -> impl Iterator<Item = &Child> {
        handles.filter_map(|handle| self.handles.get(handle))
    }
}

impl Fold for View {
    fn push(&mut self, record: Record) {
        self.apply(record.at, &record.event);
        self.seq = record.seq;
    }
}
