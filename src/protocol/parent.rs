//! What a parent Pi asks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use uuid::Uuid;

use super::viewing::{DialogAnswer, Subject};
use super::{FieldNames, Host};
use crate::settings::Toolset;

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    /// A parent's first message, which a visitor does not send. Answered once children that were already ending have ended.
    Hello {
        protocol: u32,
        client: Uuid,
        session: Session,
        handle_floor: u32,
        /// Sent on reconnecting, for the launches that were queued when the last daemon died.
        #[serde(default)]
        #[ts(optional)]
        host: Option<Box<Host>>,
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
        /// The caller's session entries as JSON lines, once a reply has asked for them.
        #[serde(default)]
        #[ts(optional)]
        conversation: Option<String>,
        #[serde(default)]
        #[ts(optional)]
        field_names: Option<FieldNames>,
        #[serde(default)]
        #[ts(optional)]
        toolset: Option<ToolsetLaunch>,
    },
    /// Everything that the session file shows, so that the journal can take back what the file has lost.
    Reconcile {
        ledger: Ledger,
    },
    /// Answered with JSON text.
    Query {
        query: Query,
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
    /// The user's decision about a child's work. `env` is for git.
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
    Workflow {
        control: super::WorkflowControl,
    },
    LossReported,
    Clear,
    /// Stops this client's undetached children, and is answered when they are gone.
    StopOwned,
    /// Stops every child of the session, whoever launched it, and is answered when they are gone.
    StopAll,
    /// Answered as soon as the loop has a moment, ahead of this connection's other requests.
    Ping,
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

/// What a launch through one of the other toolsets has, besides the arguments of `run` or `spawn`.
#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolsetLaunch {
    /// The toolset that the caller has.
    pub toolset: Toolset,
    #[ts(optional)]
    pub task_name: Option<String>,
    /// If the child that `resume` names is still running, `prompt` is sent to it as a steer.
    #[ts(optional)]
    pub or_steer: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(tag = "of", rename_all = "camelCase")]
pub enum Query {
    Agents,
    Totals,
    /// The unfinished ones, as `TaskState`s.
    Tasks,
    /// One page, from a character.
    Report {
        name: String,
        offset: f64,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Disposal {
    Apply,
    /// Colliding lines are written between conflict markers.
    ApplyWithMarkers,
    Discard,
    /// Takes applied work back out of the checkout.
    Undo,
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

#[derive(Clone, Copy, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Announcement {
    Boundary,
    ToolResult,
    Wake,
    Return,
    Notification,
}
