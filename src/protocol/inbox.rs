//! What the daemon tells a parent unasked.

use serde::Serialize;
use ts_rs::TS;
use uuid::Uuid;

use crate::report::{Outcome, Usage};
pub use crate::rules::{Tell, WhenIdle};

/// How the inbox, which is what one client has yet to pass on, has changed. It is empty when a connection opens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct InboxChanges {
    pub unread: Changes<Notice>,
    pub charges: Changes<Charge>,
    pub letters: Changes<ParentMessage>,
    /// All the detached children that were running when this client arrived, and still are.
    pub still_running: Vec<String>,
    /// All damage to the journal that the user has not been told of.
    pub losses: Vec<String>,
    /// All the workflows that wait for the user to agree to their size.
    pub approvals: Vec<super::Approval>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Changes<T> {
    /// Items that are new, or replace the one with their id.
    pub put: Vec<T>,
    pub removed: Vec<Uuid>,
}

impl<T> Default for Changes<T> {
    fn default() -> Self {
        Self { put: Vec::new(), removed: Vec::new() }
    }
}

impl<T> Changes<T> {
    pub fn is_empty(&self) -> bool {
        self.put.is_empty() && self.removed.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    pub id: Uuid,
    pub handle: String,
    pub outcome: Outcome,
    /// The handle and how it ended, for the model.
    pub line: String,
    pub title: String,
    /// When the model is to be told during a run.
    pub tell: Tell,
    /// What to do if the parent is idle.
    pub when_idle: WhenIdle,
    /// Whether the model is given the report itself, rather than told how to collect it.
    pub carries_report: bool,
}

/// A message for the session's model.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct ParentMessage {
    pub id: Uuid,
    /// With a frame that names the sender.
    pub text: String,
    /// Whether it starts a turn in an idle parent.
    pub wakes: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Charge {
    pub id: Uuid,
    pub handle: String,
    pub provider: String,
    pub model: String,
    pub usage: Usage,
}
