//! What the daemon answers.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
use ts_rs::TS;
use uuid::Uuid;

use super::viewing::ViewUpdate;
use super::{Directions, InboxChanges};
use crate::base::{Refusal, RefusalCode};
use crate::report::workflow::WorkflowReport;
use crate::report::{ChildReport, Snapshot};
pub use crate::rules::Interrupter;

/// The one line that a starting daemon prints.
#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Startup {
    Socket(String),
    Error(String),
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Message {
    Reply {
        id: Uuid,
        reply: Reply,
    },
    /// Sent ahead of any reply from the same step.
    Inbox {
        changes: InboxChanges,
    },
    /// The daemon is about to exit, and has acknowledged nothing that is still unanswered.
    Fatal {
        message: String,
    },
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Reply {
    Welcome {
        version: &'static str,
        pid: u32,
    },
    Result {
        text: String,
        details: Details,
        is_error: bool,
    },
    Refused {
        code: RefusalCode,
        /// The field at fault, by its name in the `subagent` tool.
        field: Option<&'static str>,
        message: String,
    },
    /// Repeat the call with `dir` among the trusted, if the user agrees.
    ConfirmTrust {
        dir: String,
    },
    /// Repeat the call with the caller's conversation, which a task is to start from.
    SendConversation,
    /// What became of a client's children when it said that it was leaving.
    Departed {
        stopped: Vec<String>,
        working: Vec<String>,
    },
    Cleared {
        count: usize,
    },
    Snapshot {
        snapshot: Snapshot,
    },
    Update {
        update: ViewUpdate,
        /// It replaces all that the subscription has shown.
        is_whole: bool,
    },
    Text {
        text: String,
    },
    Proceed {
        directions: Directions,
    },
    /// The child that asked has been ended.
    Ended,
    Done,
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        Self::Refused { code: refusal.code, field: refusal.field, message: refusal.to_string() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS, Display, EnumString, VariantNames)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum Command {
    Run,
    Spawn,
    Wait,
    Status,
    Steer,
    Stop,
    Workflow,
    Continue,
    Help,
    Diff,
    Apply,
    Discard,
}

/// The tool result's `details`. Public: fields may be added, never changed.
#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Details {
    pub command: Command,
    pub results: Vec<ChildReport>,
    pub workflows: Option<Vec<WorkflowReport>>,
    pub wait_expired: Option<bool>,
    /// What ended the wait early.
    pub interrupted_by: Option<Interrupter>,
    /// How many more children were selected than fit.
    pub omitted_results: Option<usize>,
}

impl Details {
    pub fn empty(command: Command) -> Self {
        Self {
            command,
            results: Vec::new(),
            workflows: None,
            wait_expired: None,
            interrupted_by: None,
            omitted_results: None,
        }
    }
}
