//! What can happen to a workflow: a script that launches children as its steps.
//!
//! The script's own state is never stored. Running it again, with each step's result delivered in the order of these
//! events, brings it back to where it was.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use super::{Announcement, Body, Cause, ClientId, Handle, Hash, RequestId, RunId, Text, Timestamp, cited};

/// A workflow's short name within one session, written `wf-N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WorkflowId(pub u64);

impl fmt::Display for WorkflowId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "wf-{}", self.0)
    }
}

impl FromStr for WorkflowId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        text.strip_prefix("wf-").and_then(|number| number.parse().ok()).map(Self).ok_or("a workflow looks like wf-3")
    }
}

/// One step of one workflow. `number` counts the script's calls from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepId {
    pub workflow: WorkflowId,
    pub number: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case", prefix = "workflow_")]
pub enum WorkflowEvent {
    /// Asks for the script to be run.
    Started {
        run: RunId,
        request: RequestId,
        client: ClientId,
        #[serde(with = "super::launch::as_json")]
        launch: Box<WorkflowLaunch>,
    },
    /// The script has made a call, which asks for a child or for another script.
    StepIssued(StepCall),
    /// The script is given these in the order in which they were recorded.
    StepSettled {
        number: u32,
        result: StepResult,
        /// What the step adds to `budget.spent()`.
        output_tokens: u64,
    },
    Noted(ScriptNote),
    Paused(Pause),
    /// Asks for the script to be replayed and run on, for this client.
    Continued {
        client: ClientId,
        /// Whether the user need not be asked about its size, or no longer.
        is_approved: bool,
    },
    Ended(WorkflowEnding),
    /// This and the next two are about its latest pause, or its end.
    Announced(Announcement),
    Collected,
    CollectionRevoked,
}

/// What a workflow was started with. Like a `Launch` it is stored as JSON, so it can gain a field with a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkflowLaunch {
    pub name: String,
    pub script: Body,
    /// The script's `args`, as JSON.
    pub args: Option<Body>,
    /// The titles that its `meta` lists, one a line.
    pub phases: Text,
    /// The version of the globals that the script ran with.
    pub dialect: u32,
    /// The parent's conversation, if a step forks it.
    pub conversation: Option<Body>,
    /// The parent's model and effort at the start, which stay the steps' defaults.
    pub model: Option<Text>,
    pub thinking: Option<String>,
    /// The earlier workflow whose results it may reuse.
    pub borrows_from: Option<WorkflowId>,
    /// It pauses each time it has started this many more agents.
    pub max_agents: u32,
    /// It pauses each time it has spent this many more output tokens.
    pub token_budget: Option<u64>,
    /// The user must agree before it grows large.
    pub needs_approval: bool,
    pub wake: bool,
    pub detach: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepCall {
    pub number: u32,
    pub kind: StepKind,
    /// The hash of the prompt and of every option but `label` and `phase`.
    pub key: Hash,
    pub label: String,
    pub phase: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepKind {
    Agent,
    /// A call of `workflow()`, whose result is the other script's text.
    Script,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StepResult {
    Produced {
        by: Handle,
        value: StepValue,
    },
    /// It was taken from the workflow that this one resumes.
    Reused {
        by: Handle,
        value: StepValue,
    },
    /// The script gets `null`. The child's own ending says why.
    ChildFailed(Handle),
    /// `agent()` gives `null`, and `workflow()` throws.
    Refused(Text),
    Loaded(Body),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StepValue {
    /// The messages that make up the child's report.
    Report(Vec<Body>),
    Json(Body),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ScriptNote {
    PhaseBegan(String),
    Logged(String),
    /// An error that `parallel` or `pipeline` turned into `null`, or that nothing awaited.
    Threw(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pause {
    /// Its parent or its daemon died, at about this time. It goes on by itself when the session is reopened.
    Crashed(Timestamp),
    /// The crash was too long ago for that.
    Stale,
    /// Its parent quit, or left the conversation.
    Quit,
    ByUser,
    /// The user is being asked whether it may grow large.
    Approval,
    AgentCap,
    TokenBudget,
    /// It cannot go on until somebody has done what this says.
    Blocked(Text),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WorkflowEnding {
    /// What the script returned, as JSON.
    Returned(Body),
    ScriptFailed(Text),
    Stopped(Cause),
    /// It was paused, and this workflow resumed it.
    Replaced(WorkflowId),
}

impl WorkflowEvent {
    pub(super) fn bodies(&self) -> Vec<Body> {
        match self {
            Self::Started { launch, .. } => {
                let own = [Some(launch.script), launch.args, launch.conversation].into_iter().flatten();
                own.chain(cited(launch.model.iter().chain([&launch.phases]))).collect()
            }
            Self::StepSettled { result, .. } => match result {
                StepResult::Produced { value, .. } | StepResult::Reused { value, .. } => match value {
                    StepValue::Report(parts) => parts.clone(),
                    StepValue::Json(body) => vec![*body],
                },
                StepResult::Loaded(script) => vec![*script],
                StepResult::Refused(why) => cited([why]),
                StepResult::ChildFailed(_) => Vec::new(),
            },
            Self::Paused(Pause::Blocked(text)) | Self::Ended(WorkflowEnding::ScriptFailed(text)) => cited([text]),
            Self::Ended(WorkflowEnding::Returned(result)) => vec![*result],
            Self::StepIssued(_)
            | Self::Noted(_)
            | Self::Paused(_)
            | Self::Continued { .. }
            | Self::Ended(_)
            | Self::Announced(_)
            | Self::Collected
            | Self::CollectionRevoked => Vec::new(),
        }
    }
}
