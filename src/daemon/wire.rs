//! What crosses the socket, one JSON object a line. `extension/wire.ts` is generated from this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use uuid::Uuid;

use super::viewing::wire::{Sight, Subject};
use crate::executor::DialogAnswer;
use crate::report::{ChildReport, Outcome, Snapshot, Usage};
use crate::settings::Toolset;

/// Raised when an older peer could misread a message. A daemon can outlive an upgrade.
pub const PROTOCOL: u32 = 1;

/// The one line that a starting daemon prints.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Startup {
    Socket(String),
    Error(String),
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct Envelope {
    /// Minted by the client and kept across retries.
    pub id: Uuid,
    pub request: Request,
}

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    /// A parent's first message. Answered once children that were already ending have ended.
    Hello {
        protocol: u32,
        client: Uuid,
        session: Session,
        handle_floor: u32,
        ledger: Ledger,
        /// It can show the user a child's dialogs.
        #[serde(default)]
        #[ts(optional)]
        has_terminal: Option<bool>,
    },
    /// A call of the `subagent` tool. `host` comes with launches.
    Call {
        #[ts(type = "unknown")]
        args: serde_json::Value,
        host: Option<Box<Host>>,
        /// The caller's session entries as JSON lines, for a fork.
        #[serde(default)]
        #[ts(optional)]
        conversation: Option<String>,
    },
    /// A launch in another toolset's form. `args` are already those of `run` or `spawn`.
    Spelled(Box<Spelled>),
    /// Answered with JSON text.
    Survey {
        survey: Survey,
    },
    /// A message from the user to a child. `mode` is as for `steer`.
    Tell {
        name: String,
        message: String,
        #[serde(default)]
        #[ts(optional)]
        mode: Option<String>,
    },
    /// A message from the user to the session's model. Refused unless children are running.
    Post {
        message: String,
    },
    /// The user has typed something, so this connection's waits end.
    Yield,
    /// The caller aborted that call, which is still answered.
    Cancel {
        call: Uuid,
    },
    Record {
        seen: Ledger,
    },
    Announce {
        ids: Vec<Uuid>,
        how: Announcement,
    },
    /// Applies or discards the work kept in a child's worktree. `env` is for git.
    Dispose {
        name: String,
        how: Disposal,
        #[ts(type = "Record<string, string>")]
        env: BTreeMap<String, String>,
    },
    /// The model is writing this many launches, for which spares can be started.
    ExpectLaunches {
        count: usize,
        host: Box<Host>,
    },
    /// The turn is over, so those that have not come never will.
    ExpectNone,
    LossReported,
    Clear,
    /// Stops this client's undetached children, and is answered when they are gone.
    StopOwned,
    /// The user pressed Escape: stops all of this client's children.
    Halt,
    /// Answered when this client's undetached children have ended by themselves, or one has written.
    Drain,
    Snapshot,
    /// Answered when the subject has changed since this subscription's last reply.
    Look {
        subscription: Uuid,
        subject: Subject,
    },
    /// The user's answer to a child's dialog.
    Answer {
        dialog: Uuid,
        answer: DialogAnswer,
    },
    /// Turns the connection into a stream of the journal's frames.
    Export {
        follow: bool,
    },
}

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Spelled {
    /// The toolset that the caller has.
    pub toolset: Toolset,
    #[ts(type = "unknown")]
    pub args: serde_json::Value,
    pub host: Host,
    #[ts(optional)]
    pub conversation: Option<String>,
    #[ts(optional)]
    pub task_name: Option<String>,
    /// If the child that `resume` names is still running, `prompt` is sent to it as a steer.
    #[ts(optional)]
    pub or_steer: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(tag = "of", rename_all = "camelCase")]
pub enum Survey {
    Agents,
    Totals,
    /// One page, from a character.
    Report {
        name: String,
        offset: f64,
    },
}

#[derive(Debug, Deserialize, TS)]
pub struct ChildEnvelope {
    pub id: Uuid,
    pub request: ChildRequest,
}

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
    /// It has been handed these reports.
    Collect {
        ids: Vec<Uuid>,
    },
    /// Answered when its own children have ended, or a message has come for it.
    Drain,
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

#[derive(Clone, Copy, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Disposal {
    Apply,
    /// Colliding lines are written between conflict markers.
    ApplyWithMarkers,
    Discard,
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

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct Session {
    pub id: String,
    pub cwd: String,
    pub file: Option<String>,
}

/// The reports, usage and letters that the parent's session file shows.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct Ledger {
    pub collected: Vec<Uuid>,
    pub charged: Vec<Uuid>,
    #[serde(default)]
    #[ts(optional)]
    pub letters: Option<Vec<Uuid>>,
}

/// The parent Pi as it is at the moment of a launch.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Host {
    pub cwd: String,
    #[ts(type = "Record<string, string>")]
    pub env: BTreeMap<String, String>,
    pub node: String,
    pub cli: String,
    pub probe_extension: String,
    pub extensions: Vec<String>,
    pub session_file: Option<String>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub models: Vec<Model>,
    /// The models that the session is confined to, if it is.
    #[serde(default)]
    #[ts(optional)]
    pub scoped_models: Option<Vec<String>>,
    pub active_tools: Vec<String>,
    pub callable_tools: Vec<String>,
    pub all_tools: Vec<String>,
    /// The directories that the user has agreed to trust; `None` where the user cannot be asked.
    pub trusted_dirs: Option<Vec<String>>,
    /// The project whose settings and roles count.
    #[serde(default)]
    #[ts(optional)]
    pub trusted_project: Option<String>,
    /// The toolset whose defaults hold, if the call was not spelled as in the configured one.
    #[serde(default)]
    #[ts(optional)]
    pub spelling: Option<Toolset>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Model {
    /// `provider/model-id`.
    pub id: String,
    pub efforts: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Announcement {
    Boundary,
    ToolResult,
    Wake,
    Return,
    Notification,
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Message {
    Reply {
        id: Uuid,
        reply: Reply,
    },
    /// Sent whenever it changes, and ahead of any reply from the same step.
    Inbox {
        inbox: Inbox,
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
        message: String,
    },
    /// Repeat the call with `dir` among the trusted, if the user agrees.
    ConfirmTrust {
        dir: String,
    },
    Cleared {
        count: usize,
    },
    Snapshot {
        snapshot: Snapshot,
    },
    Sight {
        sight: Sight,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Command {
    Run,
    Spawn,
    Wait,
    Status,
    Stop,
    Steer,
}

/// The tool result's `details`. Public: fields may be added, never changed.
#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Details {
    pub command: Command,
    pub results: Vec<ChildReport>,
    pub wait_expired: Option<bool>,
    /// What ended the wait early.
    pub interrupted_by: Option<Interrupter>,
    /// How many more children were selected than fit.
    pub omitted_results: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Interrupter {
    Input,
    Message,
}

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

#[cfg(test)]
mod tests {
    use ts_rs::Config;

    use super::*;
    use crate::daemon::viewing::wire as viewing;
    use crate::{executor, report};

    #[test]
    fn the_typescript_types_are_current() {
        let config = Config::new().with_large_int("number");
        macro_rules! declare {
            ($($name:ty),*) => { [$(format!("export {}\n", <$name>::decl(&config))),*].join("\n") };
        }
        let declarations = declare!(
            Startup,
            Envelope,
            Request,
            Spelled,
            Survey,
            ChildEnvelope,
            ChildRequest,
            Checkpoint,
            Directions,
            crate::executor::Orders,
            crate::executor::Spawnable,
            Interrupter,
            Toolset,
            Letter,
            report::Context,
            Session,
            Ledger,
            Host,
            Model,
            Announcement,
            Message,
            Reply,
            Command,
            Details,
            Inbox,
            Notice,
            Tell,
            WhenIdle,
            Charge,
            ChildReport,
            report::State,
            report::Status,
            Outcome,
            report::Cause,
            report::ErrorKind,
            report::Phase,
            report::Activity,
            report::Truncation,
            report::Steering,
            report::SteerStatus,
            report::Deadline,
            report::Interruption,
            report::Cleanup,
            report::CleanupStatus,
            report::Proof,
            report::OmittedField,
            report::Workspace,
            report::WorkspaceStatus,
            Disposal,
            GateTool,
            crate::executor::Fence,
            report::ChildUsage,
            Usage,
            report::Cost,
            Subject,
            Sight,
            viewing::Row,
            viewing::Standing,
            viewing::JournalLine,
            report::describe::Tone,
            executor::Item,
            executor::ToolState,
            executor::Dialog,
            executor::DialogKind,
            DialogAnswer,
            Snapshot,
            report::HeldLock,
            report::PendingIntent
        );
        let header = "// Generated from src/daemon/wire.rs. To refresh it: UPDATE_GENERATED=1 cargo test";
        let expected = format!("{header}\n\nexport const PROTOCOL = {PROTOCOL};\n\n{declarations}");
        crate::testing::assert_generated("extension/wire.ts", expected.as_bytes());
    }
}
