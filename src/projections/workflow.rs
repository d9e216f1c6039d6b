//! Every workflow of the session, with its steps.

use std::collections::{BTreeMap, BTreeSet};

use crate::events::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Workflow {
    pub id: WorkflowId,
    pub run: RunId,
    pub request: RequestId,
    /// The Pi that it runs for now.
    pub client: ClientId,
    pub launch: WorkflowLaunch,
    pub started_at: Timestamp,
    pub state: WorkflowState,
    /// When it entered that state.
    pub changed_at: Timestamp,
    /// How often it has been continued. What a replay from before that says is ignored.
    pub epoch: u32,
    pub steps: BTreeMap<u32, Step>,
    /// The steps' numbers, in the order in which the script gets their results.
    pub settled: Vec<u32>,
    /// The unsettled `agent()` calls that have had no child yet.
    pub backlog: BTreeSet<u32>,
    /// The unsettled steps that have had one.
    pub attempted: BTreeSet<u32>,
    /// The unsettled `workflow()` calls.
    pub loading: BTreeSet<u32>,
    /// The steps in the backlog whose result the resumed workflow has, each with its number there. The key is that
    /// result's place in the order of delivery. No more is reused once a child has been started.
    pub reusable: BTreeMap<usize, (u32, u32)>,
    pub notes: Vec<ScriptNote>,
    /// The steps that have had a child.
    pub agents_started: u32,
    pub agents_allowed: u32,
    pub output_tokens: u64,
    pub tokens_allowed: Option<u64>,
    pub is_approved: bool,
    /// What the parent has heard of its latest pause, or of its end.
    pub announcements: Vec<Announcement>,
    pub is_collected: bool,
    /// Records were lost before it ended, so a missing event proves nothing.
    pub has_gaps: bool,
    pauses: u32,
    /// The steps with each key, in the order of their calls.
    by_key: BTreeMap<Hash, Vec<u32>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WorkflowState {
    Running,
    Paused(Pause),
    Ended(WorkflowEnding),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub call: StepCall,
    /// Each child after the first continues the one before it.
    pub attempts: Vec<Handle>,
    pub settlement: Option<Settlement>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settlement {
    pub result: StepResult,
    pub output_tokens: u64,
    /// Its place in the order of delivery.
    pub position: usize,
}

impl Step {
    pub fn result(&self) -> Option<&StepResult> {
        self.settlement.as_ref().map(|settlement| &settlement.result)
    }

    /// The value that the script got, and the child that made it.
    pub fn value(&self) -> Option<(Handle, &StepValue)> {
        match self.result()? {
            StepResult::Produced { by, value } | StepResult::Reused { by, value } => Some((*by, value)),
            StepResult::ChildFailed(_) | StepResult::Refused(_) | StepResult::Loaded(_) => None,
        }
    }

    /// Its latest child, or the one whose result it reused.
    pub fn child(&self) -> Option<Handle> {
        self.attempts.last().copied().or_else(|| Some(self.value()?.0))
    }
}

impl Workflow {
    fn new(
        id: WorkflowId,
        run: RunId,
        request: RequestId,
        client: ClientId,
        launch: &WorkflowLaunch,
        at: Timestamp,
    ) -> Self {
        Self {
            id,
            run,
            request,
            client,
            launch: launch.clone(),
            started_at: at,
            state: WorkflowState::Running,
            changed_at: at,
            epoch: 0,
            steps: BTreeMap::new(),
            settled: Vec::new(),
            backlog: BTreeSet::new(),
            attempted: BTreeSet::new(),
            loading: BTreeSet::new(),
            reusable: BTreeMap::new(),
            notes: Vec::new(),
            agents_started: 0,
            agents_allowed: launch.max_agents,
            output_tokens: 0,
            tokens_allowed: launch.token_budget,
            is_approved: !launch.needs_approval,
            announcements: Vec::new(),
            is_collected: false,
            has_gaps: false,
            pauses: 0,
            by_key: BTreeMap::new(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.state == WorkflowState::Running
    }

    /// Whether it is running, or will be as soon as the user has answered.
    pub fn is_active(&self) -> bool {
        matches!(self.state, WorkflowState::Running | WorkflowState::Paused(Pause::Approval))
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, WorkflowState::Ended(_))
    }

    /// The latest child of each unsettled step that has had one.
    pub fn open_attempts(&self) -> impl Iterator<Item = (&Step, Handle)> {
        let steps = self.attempted.iter().filter_map(|number| self.steps.get(number));
        steps.filter_map(|step| Some((step, *step.attempts.last()?)))
    }

    /// The id under which the parent's session file shows that it has heard. Each pause has its own.
    pub fn notice_id(&self) -> RunId {
        let pauses = if self.has_ended() { 0 } else { u128::from(self.pauses) + 1 };
        RunId(uuid::Uuid::from_u128(self.run.0.as_u128() ^ pauses))
    }

    fn enter(&mut self, state: WorkflowState, at: Timestamp) {
        (self.state, self.changed_at, self.is_collected) = (state, at, false);
        self.announcements.clear();
    }

    fn issue(&mut self, call: &StepCall, reusable: Option<(usize, u32)>) {
        let number = call.number;
        if self.steps.contains_key(&number) {
            return;
        }
        self.steps.insert(number, Step { call: call.clone(), attempts: Vec::new(), settlement: None });
        self.by_key.entry(call.key).or_default().push(number);
        match call.kind {
            StepKind::Agent => self.backlog.insert(number),
            StepKind::Script => self.loading.insert(number),
        };
        self.reusable.extend(reusable.map(|(position, earlier)| (position, (number, earlier))));
    }

    fn settle(&mut self, number: u32, result: &StepResult, output_tokens: u64) {
        let Some(step) = self.steps.get_mut(&number).filter(|step| step.settlement.is_none()) else { return };
        step.settlement = Some(Settlement { result: result.clone(), output_tokens, position: self.settled.len() });
        self.settled.push(number);
        self.output_tokens = self.output_tokens.saturating_add(output_tokens);
        for open in [&mut self.backlog, &mut self.attempted, &mut self.loading] {
            open.remove(&number);
        }
        let reused = self.reusable.iter().find(|(_, (own, _))| *own == number).map(|(position, _)| *position);
        reused.and_then(|position| self.reusable.remove(&position));
    }

    fn carry_on(&mut self, client: ClientId, is_approved: bool, at: Timestamp) {
        match self.state {
            WorkflowState::Paused(Pause::AgentCap) => {
                self.agents_allowed = self.agents_started.saturating_add(self.launch.max_agents);
            }
            WorkflowState::Paused(Pause::TokenBudget) => {
                self.tokens_allowed = self.launch.token_budget.map(|more| self.output_tokens.saturating_add(more));
            }
            _ => {}
        }
        (self.client, self.epoch) = (client, self.epoch.wrapping_add(1));
        self.is_approved |= is_approved;
        self.enter(WorkflowState::Running, at);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workflows {
    all: BTreeMap<WorkflowId, Workflow>,
    /// Those that have not ended. Kept apart so that a step costs nothing for the rest.
    open: BTreeSet<WorkflowId>,
    highest: WorkflowId,
}

impl Workflows {
    pub fn get(&self, id: WorkflowId) -> Option<&Workflow> {
        self.all.get(&id)
    }

    pub fn step(&self, StepId { workflow, number }: StepId) -> Option<&Step> {
        self.get(workflow)?.steps.get(&number)
    }

    /// Oldest first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Workflow> + ExactSizeIterator {
        self.all.values()
    }

    pub fn open(&self) -> impl Iterator<Item = &Workflow> {
        self.open.iter().filter_map(|id| self.get(*id))
    }

    pub fn started_by(&self, request: RequestId) -> Option<&Workflow> {
        self.all().rfind(|workflow| workflow.request == request)
    }

    pub fn next(&self) -> WorkflowId {
        WorkflowId(self.highest.0.saturating_add(1))
    }

    pub(super) fn allow_for_loss(&mut self) {
        for id in &self.open {
            self.all.entry(*id).and_modify(|workflow| workflow.has_gaps = true);
        }
    }

    pub(super) fn add_attempt(&mut self, StepId { workflow, number }: StepId, child: Handle) {
        self.highest = self.highest.max(workflow);
        let Some(workflow) = self.all.get_mut(&workflow) else { return };
        let Some(step) = workflow.steps.get_mut(&number) else { return };
        step.attempts.push(child);
        if workflow.backlog.remove(&number) {
            workflow.attempted.insert(number);
            workflow.agents_started += 1;
        }
        // Whatever the script asks for from here on may depend on what this child does to the files.
        workflow.reusable.clear();
    }

    /// The step of the resumed workflow that made the same call, as often, and got a value: its position and number.
    fn reusable(&self, id: WorkflowId, call: &StepCall) -> Option<(usize, u32)> {
        let workflow = self.get(id).filter(|workflow| workflow.agents_started == 0)?;
        let earlier = self.get(workflow.launch.borrows_from?)?;
        let occurrence = workflow.by_key.get(&call.key).map_or(0, Vec::len);
        let step = earlier.steps.get(earlier.by_key.get(&call.key)?.get(occurrence)?)?;
        step.value().and(step.settlement.as_ref()).map(|settlement| (settlement.position, step.call.number))
    }

    pub(super) fn apply(&mut self, id: WorkflowId, at: Timestamp, event: &WorkflowEvent) {
        self.highest = self.highest.max(id);
        if let WorkflowEvent::Started { run, request, client, launch } = event
            && !self.all.contains_key(&id)
        {
            self.all.insert(id, Workflow::new(id, *run, *request, *client, launch, at));
            self.open.insert(id);
        }
        let reusable = if let WorkflowEvent::StepIssued(call) = event { self.reusable(id, call) } else { None };
        let Some(workflow) = self.all.get_mut(&id) else { return };
        match event {
            WorkflowEvent::Started { .. } => {}
            WorkflowEvent::StepIssued(call) => workflow.issue(call, reusable),
            WorkflowEvent::StepSettled { number, result, output_tokens } => {
                workflow.settle(*number, result, *output_tokens);
            }
            WorkflowEvent::Noted(note) => workflow.notes.push(note.clone()),
            WorkflowEvent::Paused(_) | WorkflowEvent::Continued { .. } if workflow.has_ended() => {}
            WorkflowEvent::Paused(pause) => {
                workflow.pauses = workflow.pauses.wrapping_add(1);
                workflow.enter(WorkflowState::Paused(pause.clone()), at);
            }
            WorkflowEvent::Continued { client, is_approved } => workflow.carry_on(*client, *is_approved, at),
            WorkflowEvent::Ended(ending) => {
                workflow.enter(WorkflowState::Ended(ending.clone()), at);
                self.open.remove(&id);
            }
            WorkflowEvent::Announced(how) if workflow.announcements.contains(how) => {}
            WorkflowEvent::Announced(how) => workflow.announcements.push(*how),
            WorkflowEvent::Collected => workflow.is_collected = true,
            WorkflowEvent::CollectionRevoked => workflow.is_collected = false,
        }
    }
}
