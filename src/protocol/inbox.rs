//! What the daemon tells a parent unasked.

use serde::Serialize;
use ts_rs::TS;
use uuid::Uuid;

use crate::report::{Outcome, Usage};

/// What one client has yet to pass on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Inbox {
    pub unread: Vec<Notice>,
    pub charges: Vec<Charge>,
    pub letters: Vec<Letter>,
    /// Detached children that were running when this client arrived, and still are.
    pub still_running: Vec<String>,
    /// Damage to the journal that the user has not been told of.
    pub losses: Vec<String>,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Tell {
    AtBoundary,
    OnReturn,
    /// The user stopped it, and the next prompt carries the receipt.
    WithPrompt,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum WhenIdle {
    Wake,
    Notify,
    Nothing,
}

/// A message for the session's model.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Letter {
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
