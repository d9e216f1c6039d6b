//! One event in one line.

use serde::Serialize;
use ts_rs::TS;

use super::{Contents, phrases};
use crate::events::*;
use crate::journal::Record;
use crate::text;

const EXCERPT_BYTES: usize = 80;
/// A longer body is not read just for its first words.
const MAX_QUOTED_BYTES: u64 = 1 << 20;

/// An event as `log` and `show` give it. The JSON is public; `text` is for people, and may change.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Entry {
    pub seq: Seq,
    pub at: i64,
    pub kind: &'static str,
    pub hash: String,
    pub child: Option<String>,
    pub text: String,
    #[serde(skip)]
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Talk,
    Good,
    Warning,
    Bad,
}

impl Entry {
    pub fn of(Record { seq, at, hash, event, .. }: &Record, contents: &dyn Contents) -> Self {
        Self {
            seq: *seq,
            at: at.0,
            kind: event.kind(),
            hash: hash.to_string(),
            child: event.handle().map(|handle| handle.to_string()),
            text: text::one_line(&describe(*at, event, contents), 1000),
            tone: tone(event),
        }
    }
}

pub fn is_named(name: &str, handle: Handle, run: RunId) -> bool {
    name.parse() == Ok(handle) || name.trim().parse() == Ok(run.0)
}

fn tone(event: &Event) -> Tone {
    use ChildEvent::*;
    match event {
        Event::Child(_, event) if event.is_admission() => Tone::Strong,
        Event::Child(_, ExecutionEnded(Ending::Completed)) => Tone::Good,
        Event::Child(_, ExecutionEnded(Ending::Incomplete(_) | Ending::Stopped(_) | Ending::Exhausted(_))) => {
            Tone::Warning
        }
        Event::Child(_, Noted(_) | Retried | ModelSwitchFailed | Reminded(Reminder::Budget | Reminder::Limit)) => {
            Tone::Warning
        }
        Event::Child(_, Workspace(WorkspaceEvent::WorkSettled(Fate::Kept { .. }))) => Tone::Warning,
        Event::Child(_, SteerRequested { .. }) | Event::LetterPosted(_) => Tone::Talk,
        Event::Child(_, ExecutionEnded(_) | DeadlineExpired(_) | CleanupUnconfirmed(_)) => Tone::Bad,
        Event::RecordsLost { .. } | Event::JournalRebuilt { .. } | Event::BodyLost(_) => Tone::Bad,
        Event::Child(_, ActivityObserved { .. }) => Tone::Faint,
        Event::Spare(_, SpareEvent::CleanupUnconfirmed(_)) => Tone::Bad,
        Event::Spare(..) => Tone::Faint,
        Event::Workflow(_, WorkflowEvent::Started { .. }) => Tone::Strong,
        Event::Workflow(_, WorkflowEvent::Ended(WorkflowEnding::Returned(_))) => Tone::Good,
        Event::Workflow(_, WorkflowEvent::Ended(WorkflowEnding::ScriptFailed(_))) => Tone::Bad,
        Event::Workflow(_, WorkflowEvent::Ended(_) | WorkflowEvent::Paused(_)) => Tone::Warning,
        _ => Tone::Plain,
    }
}

fn describe(at: Timestamp, event: &Event, contents: &dyn Contents) -> String {
    match event {
        Event::Child(_, event) => describe_child(at, event, contents),
        Event::Spare(run, event) => format!("spare {}: {}", short(run), describe_spare(event)),
        Event::Workflow(id, event) => format!("{id}: {}", super::workflow_events::event(event, contents)),
        Event::SessionNamed(session) => {
            format!("{} in {}", contents.text(&session.id), contents.text(&session.project))
        }
        Event::DaemonStarted { process, version } => {
            format!("pid {} (version {version}) opened the journal", process.pid)
        }
        Event::DaemonStopped => "the journal was closed in order".into(),
        Event::ClientConnected { client, process, .. } => {
            format!(
                "parent {} connected{}",
                short(client),
                process.as_ref().map(|it| format!(", pid {}", it.pid)).unwrap_or_default()
            )
        }
        Event::ClientLeft { client } => format!("parent {} is gone", short(client)),
        Event::LimitsSet(limits) => format!("{} may run and {} may wait", limits.max_running, limits.max_queued),
        Event::BudgetSet(Budget { tokens, cost_usd }) => {
            let tokens = tokens.map(|tokens| text::count(tokens.limit, "weighted token"));
            let caps = text::list(tokens.into_iter().chain(cost_usd.map(phrases::dollars)));
            if caps.is_empty() { "no cap".into() } else { caps }
        }
        Event::LetterPosted(letter) => {
            let kind = if letter.asks { "question" } else { "message" };
            format!("{kind} from {} to parent: {}", phrases::party(letter.from), quote(&letter.body, contents))
        }
        Event::LetterRead(_) => "the parent's session holds the message".into(),
        Event::LetterUnread(_) => "the parent's session no longer holds the message".into(),
        Event::HandlesCleared => "the read handles left the list".into(),
        Event::RecordsLost { count } => format!("{} could not be read", text::count(*count, "record")),
        Event::JournalRebuilt { damage, kept_in } => format!("{damage}; the original is in {kept_in}"),
        Event::ClockJumped { by_ms } => {
            let how = if *by_ms < 0 { "was set back by" } else { "was set forward, or the machine slept, for" };
            format!("the clock {how} {}", text::duration(by_ms.unsigned_abs()))
        }
        Event::ProviderHeld { provider, until } => {
            format!("nothing starts on {provider} until {}", text::moment(*until))
        }
        Event::ProviderReleased { provider } => format!("subagents may start on {provider} again"),
        Event::LossReported => "the user was told of the damage".into(),
        Event::BodyLost(hash) => format!("{hash} is missing or altered"),
    }
}

fn quote(body: &Body, contents: &dyn Contents) -> String {
    match (body.bytes <= MAX_QUOTED_BYTES).then(|| contents.body(body)) {
        Some(Ok(content)) => format!("\"{}\"", text::one_line(&content, EXCERPT_BYTES)),
        Some(Err(fault)) => format!("[{fault}]"),
        None => format!("[{} bytes]", body.bytes),
    }
}

fn describe_child(at: Timestamp, event: &ChildEvent, contents: &dyn Contents) -> String {
    use ChildEvent::*;
    let quote = |body: &Body| quote(body, contents);
    let said = |said: &Option<Said>| said.map(|said| format!(": {}", quote(&said.body))).unwrap_or_default();
    match event {
        Admitted { .. } | AdmittedInFormat1 { .. } => {
            let launch = event.admission().map(|admitted| admitted.launch).unwrap_or_default();
            let role = launch.role.as_ref().map(|role| format!("{role} ")).unwrap_or_default();
            let lead = match launch.owner {
                Owner::Client => String::new(),
                Owner::Lead(lead) => format!(" for {lead}"),
                Owner::Workflow(StepId { workflow, number }) => format!(" for step {number} of {workflow}"),
            };
            format!("{role}on {}{lead}: {}", contents.text(&launch.model), quote(&launch.prompt))
        }
        Workspace(event) => crate::report::workspace::event(event, contents),
        LaunchStarted => "it got a slot".into(),
        SupervisorStarted(process) => format!("its supervisor is pid {}", process.pid),
        LockAcquired => "its session file is locked".into(),
        ProcessSpawned(process) => format!("its Pi is pid {}", process.pid),
        DeadlineArmed { phase, expires_at } => format!("{} for {phase}", text::duration(expires_at.since(at))),
        ProbeWaiting { tools } => format!("waiting for the tools {}", contents.text(tools)),
        ProbePassed { .. } => "model, effort and tools are as ordered".into(),
        TaskSubmitted => "the task is being sent".into(),
        TaskAccepted => "Pi has the task".into(),
        ActivityObserved { activity, .. } => phrases::activity(activity.kind.into(), activity.tool.as_deref()),
        RequestFinished { usage, error: Some(error), .. } => {
            format!("error, {}: {}", spent(usage), contents.text(error))
        }
        RequestFinished { usage, text, stop, .. } => {
            format!("{}, {}{}", describe_stop(*stop), spent(usage), said(text))
        }
        RequestCut { usage, text } => format!("unfinished, {}{}", spent(usage), said(text)),
        UsageReported(usage) => format!("a tool or compaction spent {}", spent(usage)),
        Noted(note) => phrases::note(note, contents),
        SteerRequested { number, message, .. } => {
            let kind = match message.delivery {
                _ if message.asks => "question ",
                Delivery::Steer => "",
                Delivery::FollowUp => "follow-up ",
                Delivery::Inbox => "inbox message ",
            };
            format!("#{number} {kind}from {}: {}", phrases::party(message.from), quote(&message.body))
        }
        FileTouched(path) => contents.text(path),
        ResultSubmitted(body) => quote(body),
        Retried => "it tries its provider again".into(),
        ModelSwitched(reason) => format!("it changes model {}", phrases::switch_reason(*reason)),
        ModelSwitchFailed => "it stays on its model".into(),
        Reminded(Reminder::Budget) => "the budget is nearly used up".into(),
        UsageLimitHit { until } => format!("its provider's usage limit lasts until {}", text::moment(*until)),
        Suspended { proof, .. } => format!("it waits without a Pi: {}", describe_proof(*proof)),
        Requeued => "its parent is back, so it stays in the queue".into(),
        Reminded(Reminder::Limit) => "it is near one of its limits".into(),
        Reminded(Reminder::Time) => "it is told how long it has run".into(),
        WaitStarted { awaited: Some(party), .. } => format!("for an answer from {}", phrases::party(*party)),
        WaitStarted { awaited: None, .. } => "for any message".into(),
        WaitEnded { handed_through: 0 } => "with no message".into(),
        WaitEnded { handed_through } => format!("with the messages up to #{handed_through}"),
        SteerAnswered { number, receipt } => format!("#{number} {receipt}"),
        DeadlineExpired(phase) => format!("its time for {phase} ran out"),
        ExecutionEnded(ending) => phrases::ending(ending, contents).unwrap_or_else(|| "it completed".into()),
        StderrKept(body) => quote(body),
        CleanupConfirmed { proof, leftovers } if leftovers.count > 0 => {
            format!("{}; ended {}", describe_proof(*proof), text::list(phrases::leftovers(leftovers)))
        }
        CleanupConfirmed { proof, .. } => describe_proof(*proof).into(),
        CleanupUnconfirmed(doubt) => phrases::doubt(*doubt).into(),
        LockReleased => "its session file is free".into(),
        Announced(how) => describe_announcement(*how).into(),
        Collected => "whoever launched it has the report".into(),
        CollectionRevoked => "the parent's session no longer holds the report".into(),
        Charged => "the parent's session holds the usage".into(),
        ChargeRevoked => "the parent's session no longer holds the usage".into(),
    }
}

fn describe_spare(event: &SpareEvent) -> String {
    match event {
        SpareEvent::Requested { owner } => format!("for parent {}", short(owner)),
        SpareEvent::Supervised(supervisor) => format!("its supervisor is pid {}", supervisor.pid),
        SpareEvent::Spawned(process) => format!("Pi is pid {}", process.pid),
        SpareEvent::Ready => "Pi has started, and waits for a task".into(),
        SpareEvent::Adopted(handle) => format!("it is now {handle}, which starts warm"),
        SpareEvent::Retired(why) => match why {
            Retirement::Surplus => "no launch is expected for it",
            Retirement::Stale => "Pi's instructions, configuration or environment changed after it started",
            Retirement::Died => "it died, or could not start",
            Retirement::Restless => "one of its extensions opened a dialog or began a run",
            Retirement::OwnerLeft => "its parent is gone",
            Retirement::DaemonLost => "its daemon died",
        }
        .into(),
        SpareEvent::CleanupConfirmed { proof, .. } => describe_proof(*proof).into(),
        SpareEvent::CleanupUnconfirmed(doubt) => phrases::doubt(*doubt).into(),
    }
}

fn describe_stop(stop: StopReason) -> &'static str {
    match stop {
        StopReason::Stop => "answered",
        StopReason::Length => "hit the token limit",
        StopReason::ToolUse => "called tools",
        StopReason::Error => "error",
        StopReason::Aborted => "aborted",
        StopReason::Other => "ended",
    }
}

pub fn describe_proof(proof: Proof) -> &'static str {
    match proof {
        Proof::NeverStarted => "nothing was ever started",
        Proof::Receipt => "by its supervisor's receipt",
        Proof::Reboot => "the machine has restarted since",
        Proof::Repair => "by a repair",
        Proof::Tracked => "every process that was seen has ended",
    }
}

pub fn describe_announcement(how: Announcement) -> &'static str {
    match how {
        Announcement::Boundary => "to the model, between two turns",
        Announcement::ToolResult => "to the model, on another tool's result",
        Announcement::Wake => "to the model, in a turn started for it",
        Announcement::Return => "to the model, when its session came back",
        Announcement::Notification => "to the user",
    }
}

pub fn spent(usage: &Usage) -> String {
    format!("{}, {}", text::count(usage.total_tokens, "token"), phrases::dollars(usage.cost.total))
}

fn short(id: &impl ToString) -> String {
    text::prefix(&id.to_string(), 8).to_owned()
}
