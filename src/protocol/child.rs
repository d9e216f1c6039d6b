//! What a child's extension asks, through its RPC pipes.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use uuid::Uuid;

/// What a child's extension may ask. It names no sender: the pipe that it came through does.
#[derive(Debug, Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ChildRequest {
    /// A call of its `subagent` tool.
    Call {
        #[ts(type = "unknown")]
        args: serde_json::Value,
        #[serde(default)]
        #[ts(optional)]
        conversation: Option<String>,
    },
    /// A call of its `message` tool.
    Message {
        #[ts(type = "unknown")]
        args: serde_json::Value,
    },
    /// A call of one of its schema tools.
    Gate {
        tool: GateTool,
        #[ts(type = "unknown")]
        args: serde_json::Value,
    },
    SubmitResult {
        #[ts(type = "unknown")]
        value: serde_json::Value,
    },
    Cancel {
        call: Uuid,
    },
    /// Ends its waits, and stops nothing.
    Yield,
    /// It has been handed these reports.
    Collect {
        ids: Vec<Uuid>,
    },
    /// Answered when its own children have ended, or a message has come for it.
    Drain,
    /// It is about to finish. Answered when its check has run, with what it is to be told.
    Check,
    /// Its provider has refused it until this Unix time in milliseconds. This is a checkpoint too.
    UsageLimit {
        resets_at: Option<i64>,
    },
    Checkpoint {
        at: Checkpoint,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Checkpoint {
    BeforeRequest,
    BeforeTools,
    AfterTools,
    TransientFailure,
    LastingFailure,
    SwitchFailed,
    BeforeSettling,
}

#[derive(Clone, Copy, Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum GateTool {
    Hypothesize,
    Verify,
    Commit,
    Abort,
}

/// What a child is to do before it goes on.
#[derive(Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Directions {
    /// For its model.
    pub notes: Vec<String>,
    /// `provider/model-id`.
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub pause_ms: u64,
}
