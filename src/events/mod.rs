//! The stored vocabulary.
//!
//! bincode writes positions, not names. A released shape is therefore frozen: add a variant at the
//! end of its enum, and never add, remove or reorder a field. `migrations/` pins the bytes.
//! `Launch` and `LaunchSpec` are stored as JSON, and can gain fields.

mod child;
mod content;
pub mod format_1;
mod grant;
mod ids;
mod launch;
mod limits;
mod messages;
mod record;
mod spare;
mod spec;
mod usage;
mod workflow;
mod workspace;

pub use child::*;
pub use content::*;
pub use grant::*;
pub use ids::*;
pub use launch::*;
pub use limits::*;
pub use messages::*;
pub use record::*;
use serde::{Deserialize, Serialize};
pub use spare::*;
pub use spec::*;
use strum::{IntoStaticStr, VariantNames};
pub use usage::*;
pub use workflow::*;
pub use workspace::*;

pub use crate::clock::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    Child(Handle, ChildEvent),
    Spare(RunId, SpareEvent),
    /// Which Pi session the journal belongs to.
    SessionNamed(Session),
    DaemonStarted {
        process: ProcessId,
        version: String,
    },
    DaemonStopped,
    /// Handles up to `handle_floor` occur in the client's conversation, so they are never given out.
    ClientConnected {
        client: ClientId,
        process: Option<ProcessId>,
        handle_floor: Handle,
    },
    ClientLeft {
        client: ClientId,
    },
    LimitsSet(Limits),
    /// A cap that differs from the one before starts again from zero.
    BudgetSet(Budget),
    LetterPosted(ParentMessage),
    /// The parent's session file shows the letter.
    LetterRead(RequestId),
    /// It no longer does.
    LetterUnread(RequestId),
    HandlesCleared,
    /// Stands where a damaged store had `count` records that could not be read.
    RecordsLost {
        count: u64,
    },
    /// The store was rebuilt from its intact records; the original is in the folder `kept_in`.
    JournalRebuilt {
        damage: String,
        kept_in: String,
    },
    /// The user has been told of every loss so far.
    LossReported,
    /// A repair found this body missing or altered.
    BodyLost(Hash),
    Workflow(WorkflowId, WorkflowEvent),
    /// The wall clock was set, or the machine slept. Deadlines count working time, so they move by as much.
    ClockJumped {
        by_ms: i64,
    },
    /// No queued child is started on this provider until its usage limit resets.
    ProviderHeld {
        provider: String,
        until: Timestamp,
    },
    ProviderReleased {
        provider: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: Text,
    pub project: Text,
    pub file: Option<Text>,
}

impl Event {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Child(_, ChildEvent::Workspace(event)) => event.into(),
            Self::Child(_, event) => event.into(),
            Self::Spare(_, event) => event.into(),
            Self::Workflow(_, event) => event.into(),
            other => other.into(),
        }
    }

    /// Every name that `kind` can return.
    pub fn kinds() -> impl Iterator<Item = &'static str> {
        let all = [
            Self::VARIANTS,
            ChildEvent::VARIANTS,
            WorkspaceEvent::VARIANTS,
            SpareEvent::VARIANTS,
            WorkflowEvent::VARIANTS,
        ];
        all.into_iter().flatten().copied().filter(|name| !["child", "workspace", "spare", "workflow"].contains(name))
    }

    pub fn handle(&self) -> Option<Handle> {
        match self {
            Self::Child(handle, _) | Self::LetterPosted(ParentMessage { from: Party::Child(handle), .. }) => {
                Some(*handle)
            }
            Self::Spare(_, SpareEvent::Adopted(handle)) => Some(*handle),
            _ => None,
        }
    }

    /// The bodies this event cites.
    pub fn bodies(&self) -> Vec<Body> {
        match self {
            Self::Child(_, event) => event.bodies(),
            Self::Workflow(_, event) => event.bodies(),
            Self::SessionNamed(Session { id, project, file }) => cited([id, project].into_iter().chain(file)),
            Self::LetterPosted(letter) => vec![letter.body],
            Self::Spare(..)
            | Self::DaemonStarted { .. }
            | Self::BudgetSet(_)
            | Self::LetterRead(_)
            | Self::LetterUnread(_)
            | Self::DaemonStopped
            | Self::ClientConnected { .. }
            | Self::ClientLeft { .. }
            | Self::LimitsSet(_)
            | Self::HandlesCleared
            | Self::RecordsLost { .. }
            | Self::JournalRebuilt { .. }
            | Self::LossReported
            | Self::ClockJumped { .. }
            | Self::ProviderHeld { .. }
            | Self::ProviderReleased { .. }
            | Self::BodyLost(_) => Vec::new(),
        }
    }
}
