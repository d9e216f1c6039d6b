//! The sample journal's events: every kind, and every variant inside them.
//!
//! Nothing here is random or read from a clock. Once format 1 is released, only append.

use uuid::Uuid;

use crate::events::ChildEvent::*;
use crate::events::*;

const PARENT: ClientId = ClientId(Uuid::from_u128(0xc1));

/// Collects events, and hands the texts that they cite to `keep`.
pub struct History<K> {
    pub events: Vec<Event>,
    keep: K,
    child: Handle,
}

impl<K: FnMut(&str) -> Body> History<K> {
    pub fn new(keep: K) -> Self {
        let session = Session { id: text("sample"), project: text("/project"), file: Some(text("/parent.jsonl")) };
        let events = vec![
            Event::DaemonStarted { process: process(10), version: "0.1.0".into() },
            Event::SessionNamed(session),
            Event::ClientConnected { client: PARENT, process: Some(process(9)), handle_floor: Handle(0) },
            Event::LimitsSet(Limits { max_running: 4, max_queued: 16 }),
        ];
        Self { events, keep, child: Handle(0) }
    }

    pub fn sample(mut self) -> Vec<Event> {
        self.ordinary_child(1);
        self.events.push(Event::HandlesCleared);
        self.eventful_child();
        self.every_ending();
        self.damage_and_repair();
        self.work_in_progress();
        self.events
    }

    /// From admission to collection, with this many tool calls.
    pub fn ordinary_child(&mut self, tool_calls: usize) {
        self.admit(|_| {});
        self.start();
        for _ in 0..tool_calls {
            self.answer(StopReason::ToolUse, "Let me look.");
            self.add([activity(ActivityKind::Tool, Some("read")), activity(ActivityKind::Model, None)]);
        }
        self.answer(StopReason::Stop, "It is in src/config.rs.");
        self.end(Ending::Completed);
        self.add([Announced(Announcement::Boundary), Collected, Charged]);
    }

    fn eventful_child(&mut self) {
        let (tools, stderr) = ((self.keep)("read\nbash"), (self.keep)("warning: naïve 漢字"));
        self.admit(|launch| {
            launch.tools = Text::Spilled(tools);
            launch.conversation = Conversation::Resumed { file: text("/sessions/sa-1.jsonl"), from: Some(Handle(1)) };
            (launch.trust_project, launch.detach, launch.execution_timeout_ms) = (true, true, Some(60_000));
        });
        self.start();
        self.add([DeadlineArmed { phase: Phase::Execution, expires_at: Timestamp(1_767_225_700_000) }]);
        let kinds = [ActivityKind::Thinking, ActivityKind::Text, ActivityKind::Retry, ActivityKind::Compaction];
        self.add(kinds.map(|kind| activity(kind, None)));
        self.add([UsageReported(usage())]);
        use SteerReceipt::*;
        for (number, receipt) in (1..).zip([Queued, Handled, Delivered, Undelivered, Unknown]) {
            let (request, message) = (RequestId(Uuid::from_u128(number.into())), (self.keep)("Check the tests too."));
            self.add([SteerRequested { number, request, message }, SteerAnswered { number, receipt }]);
        }
        let dialog = Note::DialogCancelled { title: text("Allow?") };
        self.add([dialog, Note::LineSkipped { bytes: 1 << 28 }, Note::ExitForced].map(Noted));
        self.add([RequestFinished { usage: usage(), text: None, stop: StopReason::Error, error: Some(text("429")) }]);
        for stop in [StopReason::Length, StopReason::Aborted, StopReason::Other] {
            self.answer(stop, "So far,");
        }
        let cut = RequestCut { usage: usage(), text: Some(self.said("and then")) };
        self.add([DeadlineExpired(Phase::Execution), ExecutionEnded(Ending::TimedOut(Phase::Execution)), cut]);
        let leftovers = Leftovers { count: 2, named: vec![Leftover { pid: 300, name: "sleep".into() }] };
        self.add([StderrKept(stderr), CleanupUnconfirmed(Doubt::Overdue)]);
        self.add([CleanupConfirmed { proof: Proof::Repair, leftovers }, LockReleased]);
        use Announcement::*;
        self.add([ToolResult, Wake, Return, Notification].map(Announced));
        self.add([Collected, Charged, CollectionRevoked, ChargeRevoked]);
    }

    fn every_ending(&mut self) {
        let shortfalls = [Shortfall::TokenLimit, Shortfall::NoAnswer, Shortfall::Intercepted].map(Ending::Incomplete);
        let faults = [
            Ending::ProviderFailed(text("401")),
            Ending::StartupFailed(text("no model")),
            Ending::Broke(text("exit 1")),
        ];
        let stops = [Cause::Stop, Cause::Abort, Cause::Shutdown, Cause::ParentLost].map(Ending::Stopped);
        use Effort::*;
        let efforts = [Off, Minimal, Low, Medium, High, Xhigh, Max].into_iter().cycle();
        for (ending, effort) in shortfalls.into_iter().chain(faults).chain(stops).zip(efforts) {
            self.admit(|launch| launch.effort = Some(effort));
            self.add([ExecutionEnded(ending), confirmed(Proof::NeverStarted)]);
        }
    }

    fn damage_and_repair(&mut self) {
        self.admit(|_| {});
        self.start();
        self.events.extend([
            Event::RecordsLost { count: 2 },
            Event::JournalRebuilt { damage: "record 7 does not match its hash".into(), kept_in: "damaged-1".into() },
            Event::DaemonStarted { process: process(11), version: "0.1.0".into() },
            Event::ClientLeft { client: PARENT },
            Event::BodyLost(Hash::of(b"gone")),
        ]);
        self.add([ExecutionEnded(Ending::Stopped(Cause::DaemonLost)), CleanupUnconfirmed(Doubt::SupervisorLost)]);
        self.add([confirmed(Proof::Reboot), LockReleased]);
        self.events.extend([
            Event::DaemonStopped,
            Event::DaemonStarted { process: process(12), version: "0.1.0".into() },
            Event::ClientConnected { client: PARENT, process: None, handle_floor: Handle(20) },
            Event::LossReported,
        ]);
        self.child = Handle(20);
    }

    /// Leaves a lock and an intent in the view.
    fn work_in_progress(&mut self) {
        self.admit(|launch| launch.wake = true);
        self.start();
        self.admit(|launch| {
            launch.prompt = Body { hash: Hash::of(b"private"), bytes: 7, keeping: Keeping::InMemory };
            (launch.title, launch.conversation) = (String::new(), Conversation::Unsaved);
        });
        self.add([LaunchStarted]);
    }

    fn admit(&mut self, adjust: impl FnOnce(&mut Launch)) {
        self.child.0 += 1;
        let mut launch = Launch {
            prompt: (self.keep)("Find where the configuration is parsed."),
            title: "Find where the configuration is parsed.".into(),
            cwd: text("/project"),
            tools: text("read\ngrep"),
            extensions: text("/extensions/provider.ts"),
            model: text("scripted/plain"),
            effort: None,
            conversation: Conversation::New { file: text(&format!("/sessions/{}.jsonl", self.child)) },
            trust_project: false,
            wake: false,
            detach: false,
            startup_timeout_ms: 30_000,
            execution_timeout_ms: None,
        };
        adjust(&mut launch);
        let id = |kind| Uuid::from_u64_pair(kind, self.child.0);
        self.add([Admitted { run: RunId(id(1)), request: RequestId(id(2)), owner: PARENT, launch: Box::new(launch) }]);
    }

    fn start(&mut self) {
        self.add([
            LaunchStarted,
            SupervisorStarted(process(100)),
            LockAcquired,
            ProcessSpawned(process(200)),
            DeadlineArmed { phase: Phase::Startup, expires_at: Timestamp(1_767_225_630_000) },
            ProbeWaiting { tools: text("grep") },
            ProbePassed { effort: Some(Effort::Low) },
            TaskSubmitted,
            TaskAccepted,
        ]);
    }

    fn answer(&mut self, stop: StopReason, words: &str) {
        let text = Some(self.said(words));
        self.add([RequestFinished { usage: usage(), text, stop, error: None }]);
    }

    fn end(&mut self, ending: Ending) {
        self.add([ExecutionEnded(ending), confirmed(Proof::Receipt), LockReleased]);
    }

    fn said(&mut self, words: &str) -> Said {
        Said { body: (self.keep)(words), original_bytes: words.len() as u64 }
    }

    /// To the child that was admitted last.
    fn add(&mut self, events: impl IntoIterator<Item = ChildEvent>) {
        self.events.extend(events.into_iter().map(|event| Event::Child(self.child, event)));
    }
}

/// When the event at this position happened: ten a second, from the start of 2026.
pub fn time_of(position: usize) -> Timestamp {
    Timestamp(1_767_225_600_000).plus(100 * position as u64)
}

fn text(content: &str) -> Text {
    Text::Inline(content.into())
}

fn process(pid: i32) -> ProcessId {
    ProcessId { machine: "sample".into(), boot: "first".into(), namespace: "pid:[1]".into(), pid, started: 5000 }
}

fn activity(kind: ActivityKind, tool: Option<&str>) -> ChildEvent {
    let activity = Activity { kind, tool: tool.map(Into::into), active_tools: tool.is_some().into() };
    ActivityObserved { activity, seen_at: time_of(30) }
}

fn confirmed(proof: Proof) -> ChildEvent {
    CleanupConfirmed { proof, leftovers: Leftovers::default() }
}

/// No two figures are alike, so that swapped fields show.
fn usage() -> Usage {
    Usage {
        input: 1000,
        output: 200,
        cache_read: 30,
        cache_write: 4,
        cache_write_1h: Some(3),
        reasoning: Some(50),
        image_output: Some(6),
        total_tokens: 1234,
        cost: Cost { input: 0.5, output: 0.25, cache_read: 0.125, cache_write: 0.0625, total: 0.9375, billed: true },
    }
}
