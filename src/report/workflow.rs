//! A workflow as programs and models see it. The shapes are public: fields may be added, never changed.

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use super::{Contents, Outcome, Usage, phrases};
use crate::events::{self, *};
use crate::projections::{Child, Step, View, Workflow, WorkflowState};
use crate::{rules, text};

const MAX_PROBLEMS: usize = 8;
const MAX_HELD_NAMED: usize = 100;
const MAX_PHASES: usize = 24;
const LOG_LINES: usize = 3;

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct WorkflowReport {
    pub id: String,
    pub handle: String,
    pub name: String,
    pub state: WorkflowStanding,
    /// What the script returned.
    #[ts(optional, type = "unknown")]
    pub result: Option<Value>,
    /// Holds the result as JSON, if that is too long to be given here.
    pub result_file: Option<String>,
    pub steps: StepCounts,
    pub phases: Vec<PhaseProgress>,
    /// The first few steps that failed, and errors that the script swallowed.
    pub problems: Vec<String>,
    /// The steps' children whose changes have not been applied.
    pub kept_work: Vec<String>,
    /// The script's latest lines.
    pub log: Vec<String>,
    pub usage: Usage,
    pub started_at: i64,
    pub resumed_from: Option<String>,
    /// Stands for this pause or end in the parent's session file.
    pub notice_id: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct WorkflowStanding {
    pub status: WorkflowStatus,
    pub outcome: Option<Outcome>,
    /// Why it is paused or waits, or did not complete.
    pub reason: Option<String>,
    /// When it paused or ended.
    pub finished_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum WorkflowStatus {
    Running,
    Paused,
    Terminal,
}

/// Of the script's `agent()` calls so far. `reused` are among the `completed`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, TS)]
pub struct StepCounts {
    pub total: usize,
    pub running: usize,
    pub completed: usize,
    pub failed: usize,
    pub reused: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct PhaseProgress {
    /// Empty for the steps that are in no phase.
    pub title: String,
    pub steps: StepCounts,
}

/// A report, less the texts that must be read away from the daemon's loop.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkflowFacts {
    report: WorkflowReport,
    state: WorkflowState,
    declared_phases: Text,
    failures: Vec<(String, Failure)>,
    /// How much `continue` would allow it.
    grants: (u32, Option<u64>),
}

#[derive(Clone, Debug, PartialEq)]
enum Failure {
    Child(Handle, Ending),
    Refused(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StepStatus {
    Waiting,
    Running,
    Completed,
    Reused,
    Failed,
}

pub fn step_status(view: &View, step: &Step) -> StepStatus {
    let is_running = |child: &Child| !child.is_terminal() && !child.is_queued();
    match step.result() {
        Some(StepResult::Reused { .. }) => StepStatus::Reused,
        Some(StepResult::Produced { .. } | StepResult::Loaded(_)) => StepStatus::Completed,
        Some(StepResult::ChildFailed(_) | StepResult::Refused(_)) => StepStatus::Failed,
        None if step.child().and_then(|it| view.handles.get(it)).is_some_and(is_running) => StepStatus::Running,
        None => StepStatus::Waiting,
    }
}

impl StepCounts {
    fn add(&mut self, view: &View, step: &Step) {
        let status = step_status(view, step);
        self.total += 1;
        self.running += usize::from(status == StepStatus::Running);
        self.completed += usize::from(matches!(status, StepStatus::Completed | StepStatus::Reused));
        self.failed += usize::from(status == StepStatus::Failed);
        self.reused += usize::from(status == StepStatus::Reused);
    }
}

/// What the script has logged, oldest first.
pub fn log(workflow: &Workflow) -> impl DoubleEndedIterator<Item = &String> {
    workflow.notes.iter().filter_map(|note| if let ScriptNote::Logged(line) = note { Some(line) } else { None })
}

/// `None` until the workflow has ended.
pub fn outcome(state: &WorkflowState) -> Option<Outcome> {
    match state {
        WorkflowState::Ended(WorkflowEnding::Returned(_)) => Some(Outcome::Completed),
        WorkflowState::Ended(WorkflowEnding::ScriptFailed(_)) => Some(Outcome::Failed),
        WorkflowState::Ended(WorkflowEnding::Stopped(_) | WorkflowEnding::Replaced(_)) => Some(Outcome::Cancelled),
        WorkflowState::Running | WorkflowState::Paused(_) => None,
    }
}

impl WorkflowFacts {
    pub fn of(view: &View, workflow: &Workflow) -> Self {
        let (mut steps, mut usage) = (StepCounts::default(), events::Usage::default());
        let (mut phases, mut failures, mut kept_work) = (Vec::<PhaseProgress>::new(), Vec::new(), Vec::new());
        for step in workflow.steps.values().filter(|step| step.call.kind == StepKind::Agent) {
            steps.add(view, step);
            let title = &step.call.phase;
            if phases.len() < MAX_PHASES && phases.iter().all(|phase| phase.title != *title) {
                phases.push(PhaseProgress { title: title.clone(), steps: StepCounts::default() });
            }
            phases.iter_mut().filter(|phase| phase.title == *title).for_each(|phase| phase.steps.add(view, step));
            let children = step.attempts.iter().filter_map(|handle| view.handles.get(*handle));
            children.flat_map(|it| view.handles.subtree(it)).for_each(|it| usage += view.spending.of(it.handle).usage);
            let child = step.child().and_then(|handle| view.handles.get(handle));
            let is_over = step.settlement.is_some() || workflow.has_ended();
            kept_work
                .extend(child.filter(|it| is_over && it.workspace.kept().is_some()).map(|it| it.handle.to_string()));
            let failure = match step.result().filter(|_| failures.len() < MAX_PROBLEMS) {
                Some(StepResult::ChildFailed(it)) => {
                    child.and_then(|c| Some(Failure::Child(*it, c.ended.clone()?.ending)))
                }
                Some(StepResult::Refused(why)) => Some(Failure::Refused(why.clone())),
                _ => None,
            };
            failures.extend(failure.map(|failure| (step.call.label.clone(), failure)));
        }
        let is_at_rest = rules::workflow::is_at_rest(view, workflow);
        let status = match workflow.state {
            WorkflowState::Paused(_) => WorkflowStatus::Paused,
            WorkflowState::Ended(_) if is_at_rest => WorkflowStatus::Terminal,
            WorkflowState::Ended(_) | WorkflowState::Running => WorkflowStatus::Running,
        };
        let thrown =
            workflow.notes.iter().filter_map(|it| if let ScriptNote::Threw(it) = it { Some(it) } else { None });
        let mut log: Vec<_> = log(workflow).rev().take(LOG_LINES).cloned().collect();
        log.reverse();
        let mut problems: Vec<_> = thrown.map(|error| format!("the script threw, at {error}")).collect();
        problems.dedup();
        problems.truncate(MAX_PROBLEMS);
        let report = WorkflowReport {
            id: workflow.run.to_string(),
            handle: workflow.id.to_string(),
            name: workflow.launch.name.clone(),
            state: WorkflowStanding {
                status,
                outcome: outcome(&workflow.state).filter(|_| is_at_rest),
                reason: workflow
                    .open_attempts()
                    .find_map(|(_, it)| view.held_until(view.handles.get(it)?))
                    .map(phrases::usage_wait),
                finished_at: (status != WorkflowStatus::Running).then_some(workflow.changed_at.0),
            },
            result: None,
            result_file: None,
            steps,
            phases,
            problems,
            kept_work,
            log,
            usage: usage.into(),
            started_at: workflow.started_at.0,
            resumed_from: workflow.launch.borrows_from.map(|earlier| earlier.to_string()),
            notice_id: is_at_rest.then(|| workflow.notice_id().to_string()),
        };
        let launch = &workflow.launch;
        let grants = (launch.max_agents, launch.token_budget);
        Self { report, state: workflow.state.clone(), declared_phases: launch.phases.clone(), failures, grants }
    }

    /// The report, with the result if that has at most `max_result` bytes.
    pub fn report(&self, contents: &dyn Contents, max_result: usize) -> WorkflowReport {
        let mut report = self.report.clone();
        report.state.reason = self.reason(contents).map(|reason| text::printable(&reason)).or(report.state.reason);
        let declared = contents.text(&self.declared_phases);
        let mut begun = std::mem::take(&mut report.phases);
        for title in declared.lines().take(MAX_PHASES) {
            let found = begun.iter().position(|phase| phase.title == title).map(|index| begun.remove(index));
            report
                .phases
                .push(found.unwrap_or_else(|| PhaseProgress { title: title.into(), steps: StepCounts::default() }));
        }
        report.phases.append(&mut begun);
        let failure = |(label, failure): &(String, Failure)| {
            let why = match failure {
                Failure::Child(handle, ending) => {
                    format!(
                        "{handle}: {}",
                        phrases::ending(ending, contents).unwrap_or("its changes did not arrive".into())
                    )
                }
                Failure::Refused(why) => contents.text(why),
            };
            text::one_line(&format!("{label:?} failed, {why}"), 400)
        };
        report.problems.splice(..0, self.failures.iter().map(failure));
        if let WorkflowState::Ended(WorkflowEnding::Returned(body)) = &self.state {
            let json = (body.bytes <= max_result as u64).then(|| contents.body(body).ok()).flatten();
            report.result = json.and_then(|json| serde_json::from_str(&json).ok());
            let run = RunId(uuid::Uuid::nil());
            report.result_file = report.result.is_none().then(|| contents.report_file(run, &[*body])).flatten();
        }
        report
    }

    fn reason(&self, contents: &dyn Contents) -> Option<String> {
        Some(match &self.state {
            WorkflowState::Running | WorkflowState::Ended(WorkflowEnding::Returned(_)) => return None,
            WorkflowState::Paused(Pause::AgentCap) => {
                format!(
                    "it has started its {} (maxWorkflowAgents); continuing allows as many again",
                    text::count(self.grants.0, "agent")
                )
            }
            WorkflowState::Paused(Pause::TokenBudget) => {
                let budget = text::count(self.grants.1.unwrap_or_default(), "output token");
                format!("it has spent its budget of {budget}; continuing allows as many again")
            }
            WorkflowState::Paused(why) => super::workflow_events::pause(why, contents),
            WorkflowState::Ended(how) => super::workflow_events::ending(how, contents),
        })
    }

    /// The report with the text that a model reads.
    pub fn render(&self, contents: &dyn Contents, max_result: usize, now: Timestamp) -> (WorkflowReport, String) {
        let report = self.report(contents, max_result);
        let WorkflowReport { handle, state, steps, .. } = &report;
        let mut lines = vec![headline(&report, now)];
        lines.extend(state.reason.iter().map(|reason| format!("Reason: {reason}")));
        if state.outcome.is_none() {
            let begun = report.phases.iter().filter(|phase| !phase.title.is_empty() && phase.steps.total > 0);
            let progress =
                begun.map(|it| format!("{} {}/{}", it.title, it.steps.completed + it.steps.failed, it.steps.total));
            lines.extend(Some(text::list(progress)).filter(|it| !it.is_empty()).map(|it| format!("Phases: {it}")));
            lines.extend(report.log.iter().map(|line| format!("Log: {line}")));
        }
        lines.extend(report.problems.iter().map(|problem| format!("- {problem}")));
        if !report.kept_work.is_empty() {
            let named = text::list(report.kept_work.iter().take(MAX_HELD_NAMED));
            let count = text::count(report.kept_work.len(), "step");
            lines.push(format!("The changes of {count} are not applied; use diff, apply or discard with id: {named}"));
        }
        match &self.state {
            WorkflowState::Paused(Pause::Approval) | WorkflowState::Running => {}
            WorkflowState::Paused(Pause::ByUser) => {
                lines.push(format!("If the user asks you to go on, use command \"continue\" with id \"{handle}\"."))
            }
            WorkflowState::Paused(_) => {
                lines.push(format!("Nothing is lost. To go on, use command \"continue\" with id \"{handle}\"."))
            }
            WorkflowState::Ended(WorkflowEnding::Replaced(_)) => {}
            WorkflowState::Ended(WorkflowEnding::Returned(_)) if steps.failed == 0 => {}
            WorkflowState::Ended(ending) => {
                let script =
                    if matches!(ending, WorkflowEnding::ScriptFailed(_)) { " and the corrected script" } else { "" };
                lines.push(format!(
                    "To run only what is missing, use command \"workflow\" with resume \"{handle}\"{script}."
                ));
            }
        }
        if let WorkflowState::Ended(WorkflowEnding::Returned(body)) = &self.state {
            lines.push(match (&report.result, &report.result_file) {
                (Some(Value::String(result)), _) => format!("Result:\n{result}"),
                (Some(result), _) => format!("Result: {result}"),
                (None, file) => {
                    let start = text::clip(&contents.text(&Text::Spilled(*body)), max_result);
                    let rest = file.as_ref().map(|file| format!("; all of it is in {file}")).unwrap_or_default();
                    format!("Result: {start}\n[The result has {} bytes{rest}]", body.bytes)
                }
            });
        }
        (report, lines.join("\n"))
    }
}

pub fn headline(report: &WorkflowReport, now: Timestamp) -> String {
    let WorkflowReport { handle, name, state, steps, usage, .. } = report;
    let elapsed = text::duration(state.finished_at.map_or(now, Timestamp).since(Timestamp(report.started_at)));
    let standing = match (state.outcome, state.status) {
        (Some(Outcome::Completed), _) => format!("completed in {elapsed}"),
        (Some(outcome), _) => format!("{outcome} after {elapsed}"),
        (None, WorkflowStatus::Paused) => format!("paused after {elapsed}"),
        (None, _) => format!("running for {elapsed}"),
    };
    let mut tags = vec![format!("{} of {} completed", steps.completed, text::count(steps.total, "step"))];
    tags.push(format!("{} failed", steps.failed));
    tags.extend((steps.running > 0).then(|| format!("{} running", steps.running)));
    tags.extend(report.resumed_from.iter().map(|earlier| format!("{} reused from {earlier}", steps.reused)));
    tags.extend((usage.cost.total > 0.0).then(|| phrases::dollars(usage.cost.total)));
    format!("{handle} ({name}) {standing}: {}", text::list(tags))
}

impl WorkflowReport {
    /// A script may expect some steps to fail, but one that got no result at all has not done its job.
    pub fn is_failure(&self) -> bool {
        let got_nothing = self.steps.completed == 0 && !self.problems.is_empty();
        self.state.outcome.is_some_and(|outcome| outcome != Outcome::Completed || got_nothing)
    }
}

/// The workflow's handle, and how it paused or ended.
pub fn verdict(workflow: &Workflow) -> String {
    let is_failed =
        |step: &&Step| step.call.kind == StepKind::Agent && step.result().is_some() && step.value().is_none();
    let failed = match workflow.steps.values().filter(is_failed).count() {
        0 => String::new(),
        count => format!(" ({} failed)", text::count(count, "step")),
    };
    format!("{} {}{failed}", workflow.id, outcome(&workflow.state).map_or("paused".into(), |it| it.to_string()))
}

pub fn approval_question(workflow: &Workflow) -> String {
    let agents = workflow.agents_started as usize + workflow.backlog.len().saturating_sub(workflow.reusable.len());
    let (id, name, most) = (workflow.id, &workflow.launch.name, workflow.agents_allowed);
    format!("{id} ({name}) has asked for {agents} agents so far, and may ask for more. It pauses again at {most}.")
}
