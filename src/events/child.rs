//! What can happen to one child, roughly in the order it does.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantNames};

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum ChildEvent {
    /// `Admitted` as the first release wrote it. Read either through `ChildEvent::admission`.
    #[strum(serialize = "admitted")]
    AdmittedInFormat1 {
        run: RunId,
        request: RequestId,
        client: ClientId,
        launch: Box<format_1::PositionalLaunch>,
    },
    /// It has a slot. Asks for a supervisor.
    LaunchStarted,
    /// Asks for the session lock and then for Pi. A child without this event ran nothing.
    SupervisorStarted(ProcessId),
    LockAcquired,
    ProcessSpawned(ProcessId),
    DeadlineArmed {
        phase: Phase,
        expires_at: Timestamp,
    },
    /// The probe is waiting for these tools to register.
    ProbeWaiting {
        tools: Text,
    },
    /// Model, effort and tools are as ordered.
    ProbePassed {
        effort: Option<Effort>,
    },
    /// Asks for the task to be sent, at most once.
    TaskSubmitted,
    TaskAccepted,
    ActivityObserved {
        activity: Activity,
        seen_at: Timestamp,
    },
    RequestFinished {
        usage: Usage,
        text: Option<Said>,
        stop: StopReason,
        error: Option<Text>,
        tool_calls: u32,
    },
    /// The model request that was in flight when the child ended.
    RequestCut {
        usage: Usage,
        text: Option<Said>,
    },
    /// Spent by a tool or a compaction.
    UsageReported(Usage),
    Noted(Note),
    /// An `edit` or `write` of this path succeeded, for the first time.
    FileTouched(Text),
    /// A value that fits its result schema, as JSON. The latest counts.
    ResultSubmitted(Body),
    /// It was told to try again after Pi had given up on the provider.
    Retried,
    /// It was told to go on with the model that its launch names for this reason.
    ModelSwitched(SwitchReason),
    /// It could not, and stays on the one it had.
    ModelSwitchFailed,
    Reminded(Reminder),
    /// Asks for the message to be sent, at most once. `number` counts from 1.
    SteerRequested {
        number: u32,
        request: RequestId,
        message: ChildMessage,
    },
    SteerAnswered {
        number: u32,
        receipt: SteerReceipt,
    },
    /// It is blocked until a message comes: from `awaited`, if it has asked that party something.
    WaitStarted {
        request: RequestId,
        awaited: Option<Party>,
        expires_at: Timestamp,
    },
    /// It is given the messages held for it, up to this number, at most once.
    WaitEnded {
        handed_through: u32,
    },
    DeadlineExpired(Phase),
    /// Asks for the process tree to be ended.
    ExecutionEnded(Ending),
    StderrKept(Body),
    /// Asks for the session lock to be released.
    CleanupConfirmed {
        proof: Proof,
        leftovers: Leftovers,
    },
    CleanupUnconfirmed(Doubt),
    LockReleased,
    Announced(Announcement),
    /// The parent's session file shows the report.
    Collected,
    /// The parent's session file no longer does.
    CollectionRevoked,
    /// The parent's session file shows the usage.
    Charged,
    ChargeRevoked,
    Workspace(WorkspaceEvent),
    /// The children of a batch share one `request`. `client` is the Pi that is told of the child and pays for it.
    Admitted {
        run: RunId,
        request: RequestId,
        client: ClientId,
        #[serde(with = "launch::as_json")]
        launch: Box<Launch>,
    },
    /// It was queued when its daemon died, and its client has supplied the environment again.
    Requeued,
    /// Its provider's usage limit is reached. Unless it has ended, this asks for its process tree to be ended.
    UsageLimitHit {
        until: Timestamp,
    },
    /// Its processes are gone, and it is back in the queue. Its next Pi goes on in the same conversation.
    Suspended {
        proof: Proof,
        leftovers: Leftovers,
    },
}

/// What either kind of admission says.
pub struct AdmittedChild {
    pub run: RunId,
    pub request: RequestId,
    pub client: ClientId,
    pub launch: Launch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Startup,
    Execution,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    pub kind: ActivityKind,
    /// One of the tool calls that have started and not ended.
    pub tool: Option<String>,
    pub active_tools: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ActivityKind {
    #[default]
    Model,
    Thinking,
    Text,
    Tool,
    Retry,
    Compaction,
}

/// The visible text of one assistant message. `body` is its beginning if it passed the stored limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Said {
    pub body: Body,
    pub original_bytes: u64,
}

impl Said {
    pub const MAX_STORED_BYTES: usize = 16 << 20;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[strum(serialize_all = "camelCase")]
pub enum StopReason {
    Stop,
    Length,
    ToolUse,
    Error,
    Aborted,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SwitchReason {
    Fallback,
    Prewalk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reminder {
    Budget,
    Time,
    /// It is close to one of its own limits.
    Limit,
}

/// Something the reader of a report should know, which did not end the child.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Note {
    DialogCancelled {
        title: Text,
    },
    LineSkipped {
        bytes: u64,
    },
    /// It had finished, but was still running after the grace period.
    ExitForced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[strum(serialize_all = "snake_case")]
pub enum SteerReceipt {
    Queued,
    Handled,
    Delivered,
    Undelivered,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Completed,
    Incomplete(Shortfall),
    ProviderFailed(Text),
    StartupFailed(Text),
    /// The child died or broke the protocol after it was given the task.
    Broke(Text),
    Stopped(Cause),
    TimedOut(Phase),
    Exhausted(Resource),
    ResultMissing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resource {
    Requests,
    ToolCalls,
    Cost,
    /// The cost limit of a child above it.
    LeadsCost,
    BudgetTokens,
    BudgetCost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shortfall {
    TokenLimit,
    NoAnswer,
    /// One of the child's own extensions consumed the task or aborted the run.
    Intercepted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Stop,
    Abort,
    Shutdown,
    ParentLost,
    DaemonLost,
}

/// Why nothing of a child can still be running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Proof {
    NeverStarted,
    Receipt,
    Reboot,
    Repair,
    /// Every process that was seen has ended. The system has no subreaper, so one that was never seen may still run.
    Tracked,
}

/// Why there is no proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    SupervisorLost,
    /// The supervisor lives, but has not finished in time.
    Overdue,
}

/// Processes that outlived Pi and had to be ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leftovers {
    pub count: u32,
    /// The first few, by program name. A command line could hold a credential.
    pub named: Vec<Leftover>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leftover {
    pub pid: i32,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Announcement {
    /// To the model, between two of its turns.
    Boundary,
    /// To the model, on another tool's result.
    ToolResult,
    /// To the model, in a turn started for it.
    Wake,
    /// To the model, in the first turn after its session came back.
    Return,
    /// To the user.
    Notification,
}

impl ChildEvent {
    pub fn admission(&self) -> Option<AdmittedChild> {
        let (run, request, client, launch) = match self {
            Self::Admitted { run, request, client, launch } => (run, request, client, (**launch).clone()),
            Self::AdmittedInFormat1 { run, request, client, launch } => {
                (run, request, client, (**launch).clone().into())
            }
            _ => return None,
        };
        Some(AdmittedChild { run: *run, request: *request, client: *client, launch })
    }

    pub fn is_admission(&self) -> bool {
        matches!(self, Self::Admitted { .. } | Self::AdmittedInFormat1 { .. })
    }

    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::RequestFinished { usage, .. } | Self::RequestCut { usage, .. } | Self::UsageReported(usage) => {
                Some(*usage)
            }
            _ => None,
        }
    }

    pub(super) fn bodies(&self) -> Vec<Body> {
        match self {
            Self::Admitted { launch, .. } => launch.bodies(),
            Self::AdmittedInFormat1 { launch, .. } => launch.bodies(),
            Self::Workspace(event) => event.bodies(),
            Self::RequestFinished { text, error, .. } => {
                text.iter().map(|said| said.body).chain(cited(error)).collect()
            }
            Self::RequestCut { text, .. } => text.iter().map(|said| said.body).collect(),
            Self::SteerRequested { message: ChildMessage { body, .. }, .. }
            | Self::StderrKept(body)
            | Self::ResultSubmitted(body) => vec![*body],
            Self::ProbeWaiting { tools: text }
            | Self::Noted(Note::DialogCancelled { title: text })
            | Self::FileTouched(text)
            | Self::ExecutionEnded(Ending::ProviderFailed(text) | Ending::StartupFailed(text) | Ending::Broke(text)) => {
                cited([text])
            }
            Self::LaunchStarted
            | Self::Requeued
            | Self::UsageLimitHit { .. }
            | Self::Suspended { .. }
            | Self::SupervisorStarted(_)
            | Self::LockAcquired
            | Self::ProcessSpawned(_)
            | Self::DeadlineArmed { .. }
            | Self::ProbePassed { .. }
            | Self::TaskSubmitted
            | Self::TaskAccepted
            | Self::ActivityObserved { .. }
            | Self::UsageReported(_)
            | Self::Noted(_)
            | Self::SteerAnswered { .. }
            | Self::Retried
            | Self::ModelSwitched(_)
            | Self::ModelSwitchFailed
            | Self::Reminded(_)
            | Self::WaitStarted { .. }
            | Self::WaitEnded { .. }
            | Self::DeadlineExpired(_)
            | Self::ExecutionEnded(_)
            | Self::CleanupConfirmed { .. }
            | Self::CleanupUnconfirmed(_)
            | Self::LockReleased
            | Self::Announced(_)
            | Self::Collected
            | Self::CollectionRevoked
            | Self::Charged
            | Self::ChargeRevoked => Vec::new(),
        }
    }
}
