//! What a viewer asks for, and is shown.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;
use uuid::Uuid;

use crate::base::Diff;
use crate::report::event_line::Tone;
use crate::report::{CheckStatus, ChildReport, WorkspaceStatus};

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Subject {
    Roster,
    Tasks,
    Thread { handle: String },
    Details { handle: String },
    Journal { handle: String },
    Diff { handle: String },
}

/// What has changed since the subscription's last reply.
#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ViewUpdate {
    Roster {
        rows: Vec<Row>,
        /// All that are open.
        dialogs: Vec<Dialog>,
    },
    Tasks {
        tasks: Vec<TaskState>,
    },
    Thread {
        cwd: String,
        /// How many items have gone from the start.
        dropped: usize,
        /// By position.
        items: Vec<(usize, Item)>,
    },
    Details {
        child: Box<ChildReport>,
    },
    Journal {
        lines: Vec<JournalLine>,
    },
    Diff {
        diff: Diff,
        /// A sentence that says what state the changes are in.
        caption: String,
    },
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Row {
    pub id: Uuid,
    pub handle: String,
    /// The request that launched it.
    pub request: Uuid,
    pub parent: Option<String>,
    pub resumed_from: Option<String>,
    pub agent: Option<String>,
    pub name: Option<String>,
    /// The call's description of the task, if it gave one.
    pub description: Option<String>,
    /// The start of its prompt, as one line.
    pub task: String,
    pub model: String,
    pub thinking: Option<String>,
    pub standing: RowStatus,
    /// Its activity; once it has ended, the reason or the start of its report.
    pub doing: String,
    pub started_at: i64,
    pub finished_at: Option<i64>,
    pub last_seen_at: Option<i64>,
    pub tokens: u64,
    pub cost: f64,
    pub unread: bool,
    pub listed: bool,
    pub can_resume: bool,
    pub has_inbox: bool,
    /// Its worktree holds changes that were not applied.
    pub has_kept_work: bool,
    /// What became of the work in its worktree, if it has one.
    pub work: Option<WorkspaceStatus>,
    pub check: Option<CheckStatus>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum RowStatus {
    #[default]
    Queued,
    Starting,
    Running,
    /// Its work is over, and its processes are being cleaned up.
    Ending,
    Completed,
    Incomplete,
    Failed,
    Cancelled,
    TimedOut,
    /// Only a workflow can be.
    Paused,
}

#[derive(Debug, Serialize, TS)]
pub struct JournalLine {
    pub seq: u64,
    pub at: i64,
    pub kind: &'static str,
    pub text: String,
    pub tone: Tone,
}

/// One entry of a child's conversation.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Item {
    User {
        text: String,
    },
    Assistant {
        thinking: String,
        text: String,
        error: Option<String>,
    },
    Tool {
        #[serde(skip)]
        #[ts(skip)]
        id: String,
        name: String,
        #[ts(type = "unknown")]
        args: Value,
        output: String,
        diff: Option<String>,
        state: ToolState,
    },
    Note {
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ToolState {
    Running,
    Done,
    Failed,
}

/// A question that one of a child's extensions asks the user.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Dialog {
    pub id: Uuid,
    pub handle: String,
    pub kind: DialogKind,
    pub title: String,
    pub message: String,
    pub options: Vec<String>,
    /// An input's placeholder, or what an editor starts with.
    pub text: String,
    pub expires_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum DialogKind {
    Confirm,
    Select,
    Input,
    Editor,
}

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum DialogAnswer {
    Confirmed { yes: bool },
    Chosen { index: usize },
    Text { text: String },
    Cancelled,
}

/// A child or a workflow of the session itself, as other extensions see it. Public: fields may be added, never changed.
#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct TaskState {
    pub id: Uuid,
    pub handle: String,
    pub is_workflow: bool,
    pub status: TaskStatus,
    pub title: String,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub started_at: i64,
    pub finished_at: Option<i64>,
    pub usage: Option<crate::report::Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Queued,
    Running,
    Paused,
    Terminal,
}
