//! Workflows and usage limits under kills. The script is a pipeline whose calls depend on the order of their results,
//! so a replay that took another course would pause the workflow.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use uuid::Uuid;

use super::world::process;
use crate::events::*;
use crate::projections::{Child, Intent, ProcessIntent, View, WorkflowState, intents};
use crate::rules::workflow::{self, NextAction, ScriptInput, ScriptTurn, WorkflowInput};
use crate::rules::{self, Admission, Arrival, Checkpoint, Input, Ledger, Observation, Placement};

const ITEMS: u32 = 6;
const STAGES: u32 = 2;
const ID: WorkflowId = WorkflowId(1);

/// Whether this file reaches the event, rather than the other simulations.
pub fn covers(kind: &str) -> bool {
    kind.starts_with("workflow_") || kind.starts_with("provider_") || ["usage_limit_hit", "suspended"].contains(&kind)
}

/// A task is an item and a stage, and its result is a number that names both.
fn result_of(task: u32) -> Body {
    Body { bytes: task.into(), ..Body::default() }
}

/// The state of the script's process, which a kill loses.
#[derive(Default)]
struct Script {
    epoch: u32,
    /// The task of each call so far.
    tasks: Vec<u32>,
    results: BTreeMap<u32, u64>,
}

impl Script {
    fn call(&mut self, task: u32) -> StepCall {
        self.tasks.push(task);
        let (number, key) = (self.tasks.len() as u32, Hash::of(&task.to_le_bytes()));
        StepCall { number, kind: StepKind::Agent, key, label: String::new(), phase: String::new() }
    }

    fn deliver(&mut self, number: u32, value: Option<&StepValue>, turn: &mut ScriptTurn) {
        let task = self.tasks[number as usize - 1];
        let got = if let Some(StepValue::Report(parts)) = value { parts[parts.len() - 1].bytes } else { u64::MAX };
        assert!(self.results.insert(task, got).is_none(), "a result was delivered twice");
        turn.calls.extend((task + ITEMS < STAGES * ITEMS).then(|| self.call(task + ITEMS)));
        if self.results.len() as u32 == STAGES * ITEMS {
            let hash = Hash::of(format!("{:?}", self.results).as_bytes());
            turn.ending = Some(WorkflowEnding::Returned(Body { hash, ..Body::default() }));
        }
    }
}

struct World {
    rng: Rng,
    now: Timestamp,
    journal: Vec<(Timestamp, Event)>,
    /// Nothing beyond this many events has had an effect, so a crash may lose the rest.
    synced: usize,
    view: View,
    client: ClientId,
    script: Option<Script>,
    /// The provider refuses every request until then.
    limited_until: Timestamp,
    /// What the children did, by task: how often one began it from nothing, and how often one finished it.
    begun: BTreeMap<u32, u32>,
    finished: BTreeMap<u32, u32>,
    kills: u32,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut world = Self {
            rng: Rng::with_seed(seed),
            now: Timestamp(1_800_000_000_000),
            journal: Vec::new(),
            synced: 0,
            view: View::default(),
            client: ClientId(Uuid::nil()),
            script: None,
            limited_until: Timestamp(0),
            begun: BTreeMap::new(),
            finished: BTreeMap::new(),
            kills: 0,
        };
        world.connect();
        let launch = Box::new(WorkflowLaunch { max_agents: 7, ..WorkflowLaunch::default() });
        let (run, request, client) = (RunId(world.uuid()), RequestId(world.uuid()), world.client);
        world.tell(Input::Workflow(WorkflowInput::Start { run, request, client, launch }));
        world.synced = world.journal.len();
        world
    }

    fn uuid(&mut self) -> Uuid {
        Uuid::from_u128(self.rng.u128(..))
    }

    fn step(&mut self, input: Option<Input>) {
        for event in rules::step(&mut self.view, input, self.now).unwrap() {
            if let Event::Child(handle, ChildEvent::LaunchStarted) = event {
                let held = self.view.provider_holds.of(self.view.handles.get(handle).unwrap().model());
                assert_eq!(held, None, "{handle} was started into a usage limit");
            }
            self.journal.push((self.now, event));
        }
    }

    fn tell(&mut self, input: Input) {
        self.step(Some(input));
    }

    fn saw(&mut self, handle: Handle, fact: ChildEvent) {
        self.tell(Input::Observed(handle, Observation::Saw(fact)));
    }

    fn connect(&mut self) {
        self.client = ClientId(self.uuid());
        let session = Session { id: Text::default(), project: Text::default(), file: None };
        let arrival =
            Arrival { client: self.client, process: None, session, handle_floor: Handle(0), startable: Vec::new() };
        self.tell(Input::Connect(Box::new(arrival)));
        self.tell(Input::Workflow(WorkflowInput::Reopened { client: self.client, can_ask: false }));
    }

    fn kill_something(&mut self) {
        self.kills += 1;
        match self.rng.u8(..4) {
            0 => self.script = None,
            1 => {
                self.tell(Input::Disconnect(self.client));
                self.connect();
            }
            2 => {
                self.tell(Input::StopOwned(self.client, Cause::Shutdown));
            }
            _ => {
                self.journal.truncate(self.synced);
                (self.view, self.script) = (View::default(), None);
                self.journal.iter().for_each(|(at, event)| self.view.apply(*at, event));
                let gone = self.view.clients.iter().map(|client| client.id).collect();
                self.tell(Input::Recover { process: process(1), gone });
                self.connect();
            }
        }
    }

    /// Does what the daemon's runner does next, or what the user does about a pause.
    fn run_script(&mut self) {
        let found = self.view.workflows.get(ID).unwrap();
        match &found.state {
            WorkflowState::Running => {}
            WorkflowState::Ended(_) => return,
            WorkflowState::Paused(why) => {
                assert!(!format!("{why:?}").contains("different call"), "a replay took another course");
                if matches!(why, Pause::Blocked(_)) {
                    if self.view.handles.unfinished().next().is_some() {
                        return;
                    }
                    self.now = self.now.max(self.limited_until);
                }
                let (ids, client) = (vec![ID], self.client);
                return self.tell(Input::Workflow(WorkflowInput::Continue { ids, client, is_approved: false }));
            }
        }
        let (epoch, mut turn) = (found.epoch, ScriptTurn::default());
        let Some(script) = self.script.as_mut().filter(|script| script.epoch == epoch) else {
            let script = self.script.insert(Script { epoch, ..Script::default() });
            turn.calls = (0..ITEMS).map(|item| script.call(item)).collect();
            turn.notes.push((0, ScriptNote::PhaseBegan("first".into())));
            return self.tell(Input::Workflow(WorkflowInput::Script(ID, epoch, ScriptInput::Turn(turn))));
        };
        let (number, earlier) = match workflow::next_action(&self.view, found, script.results.len()) {
            NextAction::Deliver(steps) => {
                steps.iter().for_each(|step| script.deliver(step.call.number, step.value().map(|it| it.1), &mut turn));
                return self.tell(Input::Workflow(WorkflowInput::Script(ID, epoch, ScriptInput::Turn(turn))));
            }
            NextAction::Begin(number) => (number, None),
            NextAction::Continue(number, child) => (number, Some(child)),
            NextAction::Wait => return,
            other => panic!("{other:?} is not in this story"),
        };
        let task = script.tasks[number as usize - 1];
        let launch = Launch {
            owner: Owner::Workflow(StepId { workflow: ID, number }),
            prompt: result_of(task),
            model: Text::Inline("provider/model".into()),
            conversation: Conversation::New { file: Text::Inline(task.to_string()) },
            origin: earlier.map_or(Origin::Fresh, |earlier| Origin::Session(Some(earlier))),
            startup_timeout_ms: u64::MAX,
            // Less than any wait for a usage limit, and more than all the rest of a story.
            execution_timeout_ms: Some(50_000),
            max_usage_wait_ms: 10_000_000,
            ..Launch::default()
        };
        let admission = Admission {
            request: RequestId(self.uuid()),
            client: self.client,
            tasks: vec![(RunId(self.uuid()), launch)],
            placements: vec![Placement::default()],
            limits: Limits { max_running: 3, max_queued: 0, ..Limits::default() },
            budget: Budget::default(),
            rejects_duplicates: true,
        };
        self.tell(Input::Launch(Box::new(admission)));
    }

    /// Carries out one intent, or lets one child make a request.
    fn run_children(&mut self, has_limits: bool) {
        self.synced = self.journal.len();
        let owed: BTreeMap<_, _> = intents(&self.view).into_iter().collect();
        let busy = self.view.handles.open().filter(|child| !child.is_queued()).map(|child| child.handle);
        let Some(handle) = self.rng.choice(busy.chain(owed.keys().copied()).collect::<Vec<_>>()) else {
            self.now = self.now.max(rules::next_due(&self.view).unwrap_or(self.now));
            return self.step(None);
        };
        let child = self.view.handles.get(handle).unwrap().clone();
        let gone = ChildEvent::CleanupConfirmed { proof: Proof::Receipt, leftovers: Leftovers::default() };
        match owed.get(&handle) {
            Some(Intent::Process(ProcessIntent::Supervise)) => {
                self.saw(handle, ChildEvent::SupervisorStarted(process(2)))
            }
            Some(Intent::Process(ProcessIntent::Spawn)) => self.saw(handle, ChildEvent::ProcessSpawned(process(3))),
            Some(Intent::Process(_)) => {
                self.tell(Input::Observed(handle, Observation::Failed(Text::default())));
                self.saw(handle, gone);
            }
            Some(Intent::Submit) => {
                let has_history = child.usage_waits.suspensions > 0 || child.launch.follows().is_some();
                *self.begun.entry(child.launch.prompt.bytes as u32).or_default() += u32::from(!has_history);
                self.saw(handle, ChildEvent::TaskAccepted);
            }
            Some(_) => self.saw(handle, ChildEvent::LockReleased),
            None if child.activity.is_none() => self.saw(handle, ChildEvent::ProbePassed { effort: None }),
            None => self.work(&child, has_limits),
        }
        self.synced = self.journal.len();
    }

    fn work(&mut self, child: &Child, has_limits: bool) {
        let (handle, body) = (child.handle, child.launch.prompt);
        if child.stop_reason == Some(StopReason::Stop) {
            return self.tell(Input::Observed(handle, Observation::Settled { error: None }));
        }
        if has_limits && self.now >= self.limited_until && self.rng.u8(..12) == 0 {
            // One limit in five lasts longer than a child may wait.
            self.limited_until = self.now.plus(if self.rng.u8(..5) == 0 { 50_000_000 } else { 100_000 });
        }
        if self.now < self.limited_until {
            return self
                .tell(Input::Checkpoint(handle, Checkpoint::UsageLimit { resets_at: Some(self.limited_until) }));
        }
        *self.finished.entry(body.bytes as u32).or_default() += 1;
        let (usage, text) = (Usage { output: 1, ..Usage::default() }, Some(Said { body, original_bytes: 1 }));
        self.saw(
            handle,
            ChildEvent::RequestFinished { usage, text, stop: StopReason::Stop, error: None, tool_calls: 0 },
        );
    }

    fn finish(mut self, is_troubled: bool) -> (WorkflowState, Self) {
        for _ in 0..100_000 {
            let found = self.view.workflows.get(ID).unwrap();
            if found.has_ended() {
                let (state, id) = (found.state.clone(), found.notice_id());
                assert_eq!(found.output_tokens, u64::from(STAGES * ITEMS), "the spend is not exact");
                self.tell(Input::Announce(vec![id], Announcement::Wake));
                self.tell(Input::Record(Ledger { collected: [id].into(), ..Ledger::default() }));
                self.tell(Input::Reconcile(Ledger::default()));
                return (state, self);
            }
            self.now = self.now.plus(1);
            match self.rng.u8(..60) {
                0 if is_troubled => self.kill_something(),
                1..20 => self.run_script(),
                _ => self.run_children(is_troubled),
            }
        }
        panic!("the workflow never ended");
    }
}

#[test]
fn a_thousand_kills_repeat_no_step_and_change_no_result() {
    let (expected, _) = World::new(0).finish(false);
    assert!(matches!(expected, WorkflowState::Ended(WorkflowEnding::Returned(_))));
    let (mut kills, mut reached) = (0, BTreeSet::new());
    for seed in 1.. {
        let (state, world) = World::new(seed).finish(true);
        assert_eq!(state, expected, "seed {seed}");
        assert!(world.begun.values().all(|times| *times <= 1), "seed {seed}: a task was begun twice");
        assert_eq!(Vec::from_iter(world.finished.into_values()), [1; (STAGES * ITEMS) as usize], "seed {seed}");
        reached.extend(world.journal.iter().map(|(_, event)| event.kind()));
        kills += world.kills;
        if kills >= 1000 {
            break;
        }
    }
    assert_eq!(Vec::from_iter(Event::kinds().filter(|kind| covers(kind) && !reached.contains(kind))), [""; 0]);
}
