//! A workflow as its caller asks for it, and what a parent Pi asks about workflows for its user.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use uuid::Uuid;

use super::Host;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkflowRequest {
    /// `None` takes the script of the workflow that is resumed.
    pub source: Option<ScriptSource>,
    /// JSON.
    pub args: Option<String>,
    pub resume: Option<String>,
    pub token_budget: Option<u64>,
    pub wake: Option<bool>,
    pub detach: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ScriptSource {
    Text(String),
    Path(String),
    Name(String),
}

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(tag = "action", rename_all = "camelCase")]
pub enum WorkflowControl {
    /// The session has started, so the workflows that a crash cut short can go on.
    Reopen {
        host: Box<Host>,
    },
    /// As the tool's `continue`, with the user's consent to a large run.
    Continue {
        ids: Vec<String>,
        host: Box<Host>,
    },
    Pause {
        id: String,
    },
}

/// A workflow waits for the user to agree to its size.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Approval {
    pub id: Uuid,
    pub handle: String,
    pub question: String,
}

#[derive(Debug, Serialize, TS)]
pub struct SavedWorkflow {
    pub name: String,
    pub description: String,
}
