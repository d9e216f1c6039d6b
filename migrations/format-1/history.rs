//! The sample journal's events: every kind, and every variant inside them.
//!
//! Nothing here is random or read from a clock. Once format 1 is released, only append.

#[path = "workflows.rs"]
mod workflows;
#[path = "workspaces.rs"]
mod workspaces;

use uuid::Uuid;

use crate::events::ChildEvent::*;
use crate::events::format_1::{PositionalBriefing, PositionalLaunch, Team};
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
            Event::LimitsSet(Limits {
                max_agents: Some(64),
                max_running: 4,
                max_queued: 16,
                max_running_per_provider: Some(3),
                mailbox_capacity: 64,
                max_message_chars: 8000,
            }),
        ];
        Self { events, keep, child: Handle(0) }
    }

    pub fn sample(mut self) -> Vec<Event> {
        self.ordinary_child(1);
        self.events.push(Event::HandlesCleared);
        self.eventful_child();
        self.every_ending();
        self.team();
        self.batch_that_talks();
        self.worktrees();
        self.gated_writer();
        self.spares();
        self.damage_and_repair();
        self.work_in_progress();
        // The first release wrote the events up to here.
        self.spare_without_subreaper();
        self.launch_with_spec();
        self.private_worktrees();
        self.workflows();
        self.reviewed_work();
        self.events.push(Event::ClockJumped { by_ms: -3_600_000 });
        self.usage_limit();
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
            launch.conversation = Conversation::Resumed { file: text("/sessions/sa-1.jsonl") };
            launch.origin = Origin::Session(Some(Handle(1)));
            (launch.trust_project, launch.detach, launch.execution_timeout_ms) = (true, true, Some(60_000));
        });
        self.start();
        self.add([DeadlineArmed { phase: Phase::Execution, expires_at: Timestamp(1_767_225_700_000) }]);
        let kinds = [ActivityKind::Thinking, ActivityKind::Text, ActivityKind::Retry, ActivityKind::Compaction];
        self.add(kinds.map(|kind| activity(kind, None)));
        self.add([UsageReported(usage())]);
        use SteerReceipt::*;
        for (number, receipt) in (1..).zip([Queued, Handled, Delivered, Undelivered, Unknown]) {
            let (request, message) =
                (RequestId(Uuid::from_u128(number.into())), self.child_message(Party::Root, Delivery::Steer));
            self.add([SteerRequested { number, request, message }, SteerAnswered { number, receipt }]);
        }
        let dialog = Note::DialogCancelled { title: text("Allow?") };
        self.add([dialog, Note::LineSkipped { bytes: 1 << 28 }, Note::ExitForced].map(Noted));
        self.add([RequestFinished {
            usage: usage(),
            text: None,
            stop: StopReason::Error,
            error: Some(text("429")),
            tool_calls: 0,
        }]);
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

    fn team(&mut self) {
        let tokens = TokenBudget { limit: 900_000, sampling_weight: 1.5, prefill_weight: 0.5, reminder_at: 90_000 };
        self.events.push(Event::BudgetSet(Budget { tokens: Some(tokens), cost_usd: Some(100.0) }));
        let [instructions, recap, schema, result] = ["Lead.", "So far.", "{}", "{\"found\":true}"].map(&mut self.keep);
        let model = |id| Some(ModelChoice { id: text(id), effort: Some(Effort::High) });
        self.admit(|launch| {
            (launch.role, launch.name, launch.origin) =
                (Some("lead".into()), Some("config".into()), Origin::Summary(Handle(1)));
            launch.toolset = Toolset::Codex;
            launch.briefing = PositionalBriefing {
                instructions: Some(instructions),
                recap: Some(recap),
                skills: Some(text("/skills/review")),
                result_schema: Some(schema),
                remarks: Some(text("it started from a summary")),
            };
            launch.limits = TaskLimits { requests: Some(20), tool_calls: Some(40), cost_usd: Some(9.5) };
            launch.policy = Policy {
                retries: 2,
                fallback: model("scripted/other"),
                prewalk: model("scripted/cheap"),
                reminder_interval_ms: Some(60_000),
            };
            launch.team = Team { lead: None, depth: 1, spawn: Some(text("scout")), messaging: true };
        });
        let (lead, request) = (self.child, RequestId(Uuid::from_u128(0xa1)));
        self.start();
        self.answer(StopReason::ToolUse, "I will edit it.");
        self.add([FileTouched(text("src/config.rs")), ModelSwitched(SwitchReason::Prewalk), Retried]);
        self.answer(StopReason::ToolUse, "I will ask.");
        self.add([
            ModelSwitched(SwitchReason::Fallback),
            ModelSwitchFailed,
            Reminded(Reminder::Budget),
            Reminded(Reminder::Time),
        ]);
        let letter = ParentMessage {
            id: request,
            to: PARENT,
            from: Party::Child(lead),
            body: (self.keep)("Which file?"),
            asks: true,
        };
        self.events.extend([Event::LetterPosted(letter), Event::LetterRead(request), Event::LetterUnread(request)]);
        self.add([WaitStarted { request, awaited: Some(Party::Root), expires_at: time_of(900) }]);
        for (number, delivery) in (1..).zip([Delivery::Inbox, Delivery::FollowUp]) {
            let (request, message) =
                (RequestId(Uuid::from_u64_pair(3, number.into())), self.child_message(Party::User, delivery));
            self.add([SteerRequested { number, request, message }]);
        }
        self.add([WaitEnded { handed_through: 1 }, ResultSubmitted(result)]);
        self.add([1, 2].map(|number| SteerAnswered { number, receipt: SteerReceipt::Delivered }));
        use Resource::*;
        let spent = [Requests, ToolCalls, Cost, LeadsCost, BudgetTokens, BudgetCost].map(Ending::Exhausted);
        for ending in spent.into_iter().chain([Ending::ResultMissing]) {
            self.admit(|launch| {
                (launch.role, launch.origin) = (Some("scout".into()), Origin::Fork);
                launch.conversation = Conversation::Copied { file: text("/sessions/fork.jsonl") };
                launch.team = Team { lead: Some(lead), depth: 2, spawn: None, messaging: false };
            });
            self.add([ExecutionEnded(ending), confirmed(Proof::NeverStarted)]);
        }
        let latest = std::mem::replace(&mut self.child, lead);
        self.end(Ending::Completed);
        self.child = latest;
    }

    /// The second asks the first, which answers and uses up the budget.
    fn batch_that_talks(&mut self) {
        let tokens = TokenBudget { limit: 5000, sampling_weight: 1.0, prefill_weight: 1.0, reminder_at: 500 };
        self.events.push(Event::BudgetSet(Budget { tokens: Some(tokens), cost_usd: Some(0.5) }));
        let id = |number| RequestId(Uuid::from_u64_pair(4, number));
        let kinds = [(Isolation::Auto, Toolset::Roles), (Isolation::Worktree, Toolset::Delegate)];
        let [first, second] = kinds.map(|(isolation, toolset)| {
            self.admit(|launch| {
                (launch.role, launch.origin) = (Some("scout".into()), Origin::Session(None));
                (launch.isolation, launch.toolset, launch.team.messaging) = (isolation, toolset, true);
            });
            if let Some(Event::Child(_, AdmittedInFormat1 { request, .. })) = self.events.last_mut() {
                *request = id(0);
            }
            self.start();
            self.child
        });
        let question = ChildMessage { asks: true, ..self.child_message(Party::Child(second), Delivery::Steer) };
        self.events.push(Event::Child(first, SteerRequested { number: 1, request: id(1), message: question }));
        self.add([WaitStarted { request: id(1), awaited: Some(Party::Child(first)), expires_at: time_of(900) }]);
        self.events.push(Event::Child(first, SteerAnswered { number: 1, receipt: SteerReceipt::Delivered }));
        let message = self.child_message(Party::Child(first), Delivery::Steer);
        self.add([SteerRequested { number: 1, request: id(2), message }, WaitEnded { handed_through: 1 }]);
        self.add([SteerAnswered { number: 1, receipt: SteerReceipt::Delivered }]);
        self.child = first;
        self.answer(StopReason::Stop, "They pass.");
        self.end(Ending::Completed);
        self.child = second;
        self.end(Ending::Exhausted(Resource::BudgetCost));
    }

    fn child_message(&mut self, from: Party, delivery: Delivery) -> ChildMessage {
        ChildMessage { body: (self.keep)("Check the tests too."), from, delivery, asks: false }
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
            Event::ClientConnected { client: PARENT, process: None, handle_floor: Handle(40) },
            Event::LossReported,
        ]);
        self.child = Handle(40);
    }

    /// Leaves a lock and an intent in the view.
    fn spare_without_subreaper(&mut self) {
        let gone = SpareEvent::CleanupConfirmed { proof: Proof::Tracked, leftovers: Leftovers::default() };
        let started = [SpareEvent::Requested { owner: PARENT }, SpareEvent::Supervised(process(11))];
        let life = started.into_iter().chain([SpareEvent::Retired(Retirement::Surplus), gone]);
        self.events.extend(life.map(|event| Event::Spare(RunId(Uuid::from_u128(0x5b00)), event)));
    }

    /// One ends for each reason, and one becomes a child.
    fn spares(&mut self) {
        use Retirement::*;
        let born = || {
            let (supervised, spawned) = (SpareEvent::Supervised(process(11)), SpareEvent::Spawned(process(12)));
            [SpareEvent::Requested { owner: PARENT }, supervised, spawned, SpareEvent::Ready]
        };
        for (number, why) in (0x5a00..).zip([Surplus, Stale, Died, Restless, OwnerLeft, DaemonLost]) {
            let doubt = (why == Died).then_some(SpareEvent::CleanupUnconfirmed(Doubt::SupervisorLost));
            let proof = if why == Died { Proof::Repair } else { Proof::Receipt };
            let gone = SpareEvent::CleanupConfirmed { proof, leftovers: Leftovers::default() };
            let life = born().into_iter().chain([SpareEvent::Retired(why)]).chain(doubt).chain([gone]);
            self.events.extend(life.map(|event| Event::Spare(RunId(Uuid::from_u128(number)), event)));
        }
        let at = self.events.len();
        self.ordinary_child(0);
        let Event::Child(handle, AdmittedInFormat1 { run, .. }) = self.events[at] else { unreachable!("it begins so") };
        // Between `LaunchStarted` and `SupervisorStarted`.
        self.events.insert(at + 2, Event::Spare(run, SpareEvent::Adopted(handle)));
        self.events.splice(at..at, born().map(|event| Event::Spare(run, event)));
    }

    fn work_in_progress(&mut self) {
        self.admit(|launch| launch.wake = true);
        self.start();
        self.admit(|launch| {
            launch.prompt = Body { hash: Hash::of(b"private"), bytes: 7, keeping: Keeping::InMemory };
            (launch.title, launch.conversation) = (String::new(), Conversation::Unsaved);
        });
        self.add([LaunchStarted]);
    }

    /// A launch that waits out a crash in the queue, and then nears its limit.
    fn launch_with_spec(&mut self) {
        self.child.0 += 1;
        let spec = (self.keep)(r#"{"version":1,"dir":"/project","trust":"approve","briefing":{"tools":["read"]}}"#);
        let launch = Box::new(Launch {
            spec: StoredSpec::Body(spec),
            conversation: Conversation::New { file: text("/sessions/queued.jsonl") },
            ..plain_launch((self.keep)("Find where the configuration is parsed."))
        });
        let id = |kind| Uuid::from_u64_pair(kind, self.child.0);
        self.add([Admitted { run: RunId(id(1)), request: RequestId(id(2)), client: PARENT, launch }, Requeued]);
        self.start();
        self.add([Reminded(Reminder::Limit)]);
        self.answer(StopReason::Stop, "It is in src/config.rs.");
        self.end(Ending::Completed);
    }

    fn admit(&mut self, adjust: impl FnOnce(&mut PositionalLaunch)) {
        self.child.0 += 1;
        let mut launch = positional_launch((self.keep)("Find where the configuration is parsed."));
        launch.conversation = Conversation::New { file: text(&format!("/sessions/{}.jsonl", self.child)) };
        adjust(&mut launch);
        let id = |kind| Uuid::from_u64_pair(kind, self.child.0);
        self.add([AdmittedInFormat1 {
            run: RunId(id(1)),
            request: RequestId(id(2)),
            client: PARENT,
            launch: Box::new(launch),
        }]);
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
        self.add([RequestFinished {
            usage: usage(),
            text,
            stop,
            error: None,
            tool_calls: (stop == StopReason::ToolUse).into(),
        }]);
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

pub fn plain_launch(prompt: Body) -> Launch {
    positional_launch(prompt).into()
}

fn positional_launch(prompt: Body) -> PositionalLaunch {
    PositionalLaunch {
        prompt,
        title: "Find where the configuration is parsed.".into(),
        cwd: text("/project"),
        tools: text("read\ngrep"),
        extensions: text("/extensions/provider.ts"),
        model: text("scripted/plain"),
        effort: None,
        conversation: Conversation::Unsaved,
        origin: Origin::Fresh,
        role: None,
        name: None,
        toolset: Toolset::Native,
        briefing: PositionalBriefing::default(),
        limits: TaskLimits::default(),
        policy: Policy::default(),
        team: Team { lead: None, depth: 1, spawn: None, messaging: false },
        isolation: Isolation::Shared,
        gated: false,
        fingerprint: prompt.hash,
        inline_bytes: 50 * 1024,
        trust_project: false,
        wake: false,
        detach: false,
        startup_timeout_ms: 30_000,
        execution_timeout_ms: None,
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
