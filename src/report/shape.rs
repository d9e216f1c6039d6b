//! A child as programs see it. These shapes are public: fields may be added, never changed.

use serde::Serialize;
use strum::Display;
use ts_rs::TS;

use crate::events;
use crate::projections::Spend;

/// A wire enum that mirrors a stored one, so that each can change without the other.
macro_rules! mirror {
    ($name:ident from $stored:ident { $($variant:ident),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, TS, Display)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($variant),* }

        impl From<events::$stored> for $name {
            fn from(stored: events::$stored) -> Self {
                match stored { $(events::$stored::$variant => Self::$variant),* }
            }
        }
    };
}

mirror!(Phase from Phase { Startup, Execution });
mirror!(Activity from ActivityKind { Model, Thinking, Text, Tool, Retry, Compaction });
mirror!(SteerStatus from SteerReceipt { Queued, Handled, Delivered, Undelivered, Unknown });
mirror!(Proof from Proof { NeverStarted, Receipt, Reboot, Repair, Tracked });

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ChildReport {
    pub id: String,
    pub handle: String,
    /// Its task name, with the `codex` toolset.
    pub name: Option<String>,
    /// Its position in a chain of resumes, with the `delegate` toolset.
    pub generation: Option<usize>,
    #[serde(skip)]
    #[ts(skip)]
    pub how_to_continue: Option<String>,
    /// It had no tool that could change files.
    #[serde(skip)]
    #[ts(skip)]
    pub is_read_only: bool,
    /// How much of its output the journal holds.
    #[serde(skip)]
    #[ts(skip)]
    pub stored_bytes: u64,
    /// Whether its caller has the `subagent` tool's own commands.
    #[serde(skip)]
    #[ts(skip)]
    pub has_native_tool: bool,
    pub agent: Option<String>,
    /// The subagent that launched it, if the session did not.
    pub parent: Option<String>,
    /// The call's few words on the task.
    pub description: Option<String>,
    pub prompt: Option<String>,
    pub cwd: Option<String>,
    pub tools: Option<Vec<String>>,
    pub model: String,
    pub thinking: Option<String>,
    pub started_at: i64,
    pub state: State,
    pub output: String,
    pub output_truncation: Truncation,
    pub report_file: Option<String>,
    #[ts(optional, type = "unknown")]
    pub result: Option<serde_json::Value>,
    /// Holds the result, if that is too long to be given here.
    pub result_file: Option<String>,
    pub error_message: Option<String>,
    pub error_kind: Option<ErrorKind>,
    pub timeout_phase: Option<Phase>,
    pub stderr: String,
    pub usage: ChildUsage,
    pub unread: bool,
    pub steering: Vec<Steering>,
    pub session_file: Option<String>,
    pub resumed_from: Option<String>,
    pub context: Option<Context>,
    pub retries: Option<u32>,
    /// The model it began on, if `model` is another.
    pub initial_model: Option<String>,
    pub detached: Option<bool>,
    pub deadline: Option<Deadline>,
    /// It is waiting for its provider's usage limit, which resets at this time.
    pub waiting_until: Option<i64>,
    pub last_activity_at: Option<i64>,
    pub activity: Option<Activity>,
    pub current_tool: Option<String>,
    pub interruption: Option<Interruption>,
    pub cleanup: Option<Cleanup>,
    pub cleanup_ms: Option<u64>,
    pub workspace: Option<super::Workspace>,
    pub check: Option<super::CheckReport>,
    pub notes: Option<Vec<String>>,
    pub omitted_fields: Option<Vec<OmittedField>>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct State {
    pub status: Status,
    pub outcome: Option<Outcome>,
    pub cause: Option<Cause>,
    pub stop_reason: Option<String>,
    pub finished_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Terminal,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Stop,
    Abort,
    #[strum(to_string = "its parent left")]
    Shutdown,
    #[strum(to_string = "its parent died")]
    ParentLost,
    #[strum(to_string = "the daemon died")]
    DaemonLost,
    Limit,
    Budget,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Context {
    Session,
    Summary,
    Fork,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Completed,
    Incomplete,
    Failed,
    Cancelled,
    #[strum(to_string = "timed out")]
    TimedOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ErrorKind {
    Startup,
    Provider,
    Protocol,
    Deadline,
    Cancelled,
    Cleanup,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Truncation {
    pub truncated: bool,
    pub original_bytes: u64,
    pub retained_bytes: u64,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[ts(optional_fields)]
pub struct Steering {
    pub number: u32,
    /// `user`, `parent` or a handle, unless it is from whoever launched the child.
    pub from: Option<String>,
    /// Its first words.
    pub message: String,
    pub status: SteerStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Deadline {
    pub phase: Phase,
    pub started_at: i64,
    pub expires_at: i64,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Interruption {
    pub activity: Activity,
    pub active_tool_count: u32,
    pub current_tool: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Cleanup {
    pub status: CleanupStatus,
    pub task_outcome: Outcome,
    pub proof: Option<Proof>,
    /// Processes that outlived Pi and were ended, as `name (pid N)`.
    pub leftovers: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CleanupStatus {
    Confirmed,
    /// Every process that was seen has ended, on a system that cannot show them all.
    Tracked,
    Unconfirmed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum OmittedField {
    Prompt,
    Tools,
    Cwd,
    Steering,
    Notes,
    SessionFile,
    /// Of its workspace.
    Files,
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
pub struct ChildUsage {
    #[serde(flatten)]
    pub tokens: Usage,
    pub turns: u64,
}

/// Pi's own shape.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    #[serde(rename = "cacheWrite1h")]
    pub cache_write_1h: Option<u64>,
    pub reasoning: Option<u64>,
    pub image_output: Option<u64>,
    pub total_tokens: u64,
    pub cost: Cost,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
    pub total_from_provider: Option<bool>,
}

impl From<events::Usage> for Usage {
    fn from(usage: events::Usage) -> Self {
        let events::Cost { input, output, cache_read, cache_write, total, billed } = usage.cost;
        Self {
            input: usage.input,
            output: usage.output,
            cache_read: usage.cache_read,
            cache_write: usage.cache_write,
            cache_write_1h: usage.cache_write_1h,
            reasoning: usage.reasoning,
            image_output: usage.image_output,
            total_tokens: usage.total_tokens,
            cost: Cost { input, output, cache_read, cache_write, total, total_from_provider: billed.then_some(true) },
        }
    }
}

impl From<Spend> for ChildUsage {
    fn from(spend: Spend) -> Self {
        Self { tokens: spend.usage.into(), turns: spend.turns }
    }
}
