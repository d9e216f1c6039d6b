//! A launch as its caller asks for it. The model's tool, each toolset and the Hub all end up here.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{EnumString, VariantNames};
use ts_rs::TS;

use crate::base::ApplyMode;
use crate::events::{Effort, Isolation, StepId, TaskLimits};

/// The longest prompt or message.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
pub const MAX_STARTUP_MS: u64 = 5 * 60_000;
pub const MAX_EXECUTION_MS: u64 = 120 * 60_000;
pub const MAX_WAIT_MS: u64 = 10 * 60_000;

/// A field that is `None` is left to the resumed child, the role or the settings, in that order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaunchRequest {
    pub task: Task,
    /// A few words by which the user will recognise the task.
    pub description: Option<String>,
    pub agent: Option<String>,
    pub tools: Option<Vec<String>>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub cwd: Option<String>,
    pub persist: Option<bool>,
    /// A name of an earlier child, or the path of a session file.
    pub resume: Option<String>,
    pub context: Option<ContextMode>,
    pub isolation: Option<Isolation>,
    pub apply: Option<ApplyMode>,
    /// The name of one of the user's trusted commands.
    pub check: Option<String>,
    pub result_schema: Option<ResultSchema>,
    pub limits: TaskLimits,
    pub trust_project: bool,
    pub wake: Option<bool>,
    pub detach: Option<bool>,
    pub startup_timeout_ms: Option<u64>,
    pub execution_timeout_ms: Option<u64>,
    /// What the caller will call the child, in a toolset that has names.
    pub name: Option<String>,
    /// The workflow step that the child works on. Its effort is clamped, and its model may be only a wish.
    pub step: Option<StepId>,
    /// The child that `resume` names never got its task, so this one starts as that one would have.
    pub restarts: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    Prompt(String),
    File(String),
}

impl Default for Task {
    fn default() -> Self {
        Self::Prompt(String::new())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ResultSchema {
    /// The caller wants plain text, although the resumed child had a schema.
    None,
    /// A JSON Schema, or its text. It has not been checked yet.
    Given(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ContextMode {
    Fresh,
    Session,
    Summary,
    Auto,
    Fork,
}

/// A toolset's own names for the fields of the `subagent` tool, so that a hint names what the caller can really send.
/// The name of the toolset's tool stands under `command`. A tool other than `subagent` lists every field that it has.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct FieldNames(#[ts(type = "Record<string, string>")] pub BTreeMap<String, String>);

impl FieldNames {
    pub fn has(&self, field: &str) -> bool {
        self.0.contains_key(field) || self.0.get("command").is_none_or(|tool| tool == "subagent")
    }

    pub fn of<'a>(&'a self, field: &'a str) -> &'a str {
        self.0.get(field).map_or(field, String::as_str)
    }
}
