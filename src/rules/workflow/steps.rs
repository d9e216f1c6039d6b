//! Decides on a workflow's steps: which are recorded, which get a child next, and what each gives the script.

use super::about;
use crate::events::*;
use crate::projections::{Child, Parting, Step, View, Workflow};
use crate::rules::{ASK_FOR_REPAIR, settlement};

/// A workflow has this many children waiting for a slot, so that a free slot is filled at once. The rest of its
/// steps wait in its backlog, where they hold up no other launch.
const QUEUED_AHEAD: usize = 2;
/// Results are handed over this many at a time, which bounds the memory that a replay takes.
const RESULTS_AT_ONCE: usize = 32;
/// How often a step's Pi may die or fail to start before the step counts as failed.
const MAX_BREAKDOWNS: usize = 3;
/// An event must stay under 4 KiB, so a longer report keeps its last messages.
const MAX_REPORT_PARTS: usize = 48;

/// What a script has done since it was last heard from.
#[derive(Clone, Debug, Default)]
pub struct ScriptTurn {
    pub calls: Vec<StepCall>,
    /// Each with its position among all of the script's notes.
    pub notes: Vec<(usize, ScriptNote)>,
    pub ending: Option<WorkflowEnding>,
}

/// A replay repeats the calls and notes that are on record, so only what is new is recorded.
pub(super) fn record(workflow: &Workflow, turn: ScriptTurn) -> Vec<WorkflowEvent> {
    let ScriptTurn { calls, notes, ending } = turn;
    let (known, new): (Vec<_>, Vec<_>) = calls.into_iter().partition(|call| workflow.steps.contains_key(&call.number));
    let differs = |call: &&StepCall| workflow.steps.get(&call.number).is_some_and(|step| step.call.key != call.key);
    if let Some(StepCall { number, .. }) = known.iter().find(differs) {
        let why = divergence(workflow.id, *number);
        return vec![WorkflowEvent::Paused(Pause::Blocked(Text::Inline(why)))];
    }
    let notes = notes.into_iter().filter(|(position, _)| *position >= workflow.notes.len());
    let events =
        notes.map(|(_, note)| WorkflowEvent::Noted(note)).chain(new.into_iter().map(WorkflowEvent::StepIssued));
    events.chain(ending.map(WorkflowEvent::Ended)).collect()
}

/// The next result to take from the resumed workflow. They go one at a time and in their original order, so that a
/// script whose prompts depend on that order asks for the same again.
fn next_reuse(view: &View, workflow: &Workflow) -> Option<NextAction> {
    let earlier = workflow.launch.borrows_from?;
    workflow.reusable.values().find_map(|&(number, source)| {
        let (by, value) = view.workflows.step(StepId { workflow: earlier, number: source })?.value()?;
        let work = view.handles.get(by).and_then(|child| child.workspace.work.as_ref());
        let result = StepResult::Reused { by, value: value.clone() };
        let still_holds =
            work.is_none_or(|work| work.parting != Some(Parting::Discarded) && work.reason() != Some(&KeptFor::Undone));
        still_holds.then_some(NextAction::Reuse(number, result))
    })
}

/// Settles the steps whose child has ended for good.
pub(super) fn settle(view: &View, workflow: &Workflow) -> Vec<Event> {
    let decide = |(step, handle): (&Step, Handle)| {
        let child = view.handles.get(handle).filter(|child| child.is_terminal())?;
        let result = match verdict(view, step, child)? {
            Verdict::Interrupted => return None,
            Verdict::Unapplied if workflow.is_running() => {
                let request = crate::rules::workspace::on_completion(child);
                return Some(vec![Event::Child(handle, ChildEvent::Workspace(request))]);
            }
            Verdict::Unapplied => return None,
            // The end of the workflow stopped it, which is no failure of the step.
            Verdict::Failed if workflow.has_ended() => return None,
            Verdict::Failed => StepResult::ChildFailed(handle),
            Verdict::Succeeded => StepResult::Produced { by: handle, value: value(child) },
        };
        let children =
            step.attempts.iter().filter_map(|it| view.handles.get(*it)).flat_map(|it| view.handles.subtree(it));
        let output_tokens = children.map(|it| view.spending.of(it.handle).usage.output).fold(0, u64::saturating_add);
        Some(about(workflow.id, [WorkflowEvent::StepSettled { number: step.call.number, result, output_tokens }]))
    };
    workflow.open_attempts().filter_map(decide).flatten().collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Succeeded,
    Failed,
    /// The step stays open, and another child goes on in this one's conversation.
    Interrupted,
    /// The child finished, and a crash kept its work from being applied.
    Unapplied,
}

/// `None` while something is still being done about the child.
fn verdict(view: &View, step: &Step, child: &Child) -> Option<Verdict> {
    let work = child.workspace.work.as_ref();
    if !view.handles.subtree(child).iter().all(|it| it.is_terminal()) || work.is_some_and(|it| it.request.is_some()) {
        return None;
    }
    let cut_short = match &child.ended.as_ref()?.ending {
        Ending::Completed => return Some(verdict_on_work(child)),
        Ending::Stopped(Cause::Stop) => return Some(Verdict::Failed),
        Ending::Stopped(_) | Ending::Exhausted(Resource::BudgetTokens | Resource::BudgetCost) => Verdict::Interrupted,
        _ if child.was_ended_by_usage_limit() => Verdict::Interrupted,
        _ if has_broken_down(child) => {
            let breakdowns =
                step.attempts.iter().filter_map(|it| view.handles.get(*it)).filter(|it| has_broken_down(it));
            if breakdowns.count() < MAX_BREAKDOWNS { Verdict::Interrupted } else { Verdict::Failed }
        }
        _ => return Some(Verdict::Failed),
    };
    // A child that was cut off between its last answer and its exit has finished its step.
    let has_nothing_left =
        work.is_none() && !child.workspace.lacks_its_check() && view.handles.led_by(child.handle).next().is_none();
    Some(if has_nothing_left && has_answered(child) { Verdict::Succeeded } else { cut_short })
}

fn has_answered(child: &Child) -> bool {
    let is_last_word = child.result.is_some() || child.messages.last().is_some_and(|message| message.is_answer());
    is_last_word && settlement::judge(child, None) == Ending::Completed
}

fn has_broken_down(child: &Child) -> bool {
    let ending = child.ended.as_ref().map(|ended| &ended.ending);
    matches!(ending, Some(Ending::Broke(_) | Ending::StartupFailed(_) | Ending::TimedOut(Phase::Startup)))
}

/// A completed child has succeeded only if it passed its check, and its work has arrived or is held for review as asked.
fn verdict_on_work(child: &Child) -> Verdict {
    if child.workspace.lacks_its_check() {
        return Verdict::Failed;
    }
    let Some(work) = &child.workspace.work else { return Verdict::Succeeded };
    match &work.fate {
        Some(Fate::Integrated { .. } | Fate::Unchanged | Fate::Kept { reason: KeptFor::Review, .. }) => {
            Verdict::Succeeded
        }
        Some(Fate::Kept { reason: KeptFor::Crash, .. }) if work.is_kept() => Verdict::Unapplied,
        Some(Fate::Kept { reason: KeptFor::Doubt, .. }) => Verdict::Interrupted,
        _ => Verdict::Failed,
    }
}

fn value(child: &Child) -> StepValue {
    let report = || {
        let parts = child.answers();
        StepValue::Report(parts[parts.len().saturating_sub(MAX_REPORT_PARTS)..].iter().map(|said| said.body).collect())
    };
    child.result.map_or_else(report, StepValue::Json)
}

/// Whether the step may be given a child that continues `follows`, or a first one.
pub fn is_launchable(view: &View, id: StepId, follows: Option<Handle>) -> bool {
    let Some(step) = view.workflows.step(id).filter(|step| step.settlement.is_none()) else { return false };
    let is_next = step.attempts.last().is_none_or(|last| Some(*last) == follows);
    is_next && view.workflows.get(id.workflow).is_some_and(Workflow::is_running)
}

/// What a running workflow's script needs now.
#[derive(Clone, Debug, PartialEq)]
pub enum NextAction {
    /// These steps' results, in this order.
    Deliver(Vec<Step>),
    Load(u32),
    Reuse(u32, StepResult),
    /// The step's first child.
    Begin(u32),
    /// The step's child was interrupted.
    Continue(u32, Handle),
    /// Nothing else is left to do, and this child may still be running.
    AwaitRepair(Handle),
    Wait,
}

/// `delivered` is how many results the script has had. No child is started until it has had them all, and all that
/// can be reused, so a step that waits for a changed one is never given an old result.
pub fn next_action(view: &View, workflow: &Workflow, delivered: usize) -> NextAction {
    let waiting = workflow.settled.iter().skip(delivered).take(RESULTS_AT_ONCE);
    let results: Vec<_> = waiting.filter_map(|number| workflow.steps.get(number).cloned()).collect();
    ((!results.is_empty()).then_some(NextAction::Deliver(results)))
        .or_else(|| workflow.loading.first().map(|number| NextAction::Load(*number)))
        .or_else(|| next_reuse(view, workflow))
        .or_else(|| next_launch(view, workflow))
        .unwrap_or(NextAction::Wait)
}

/// Interrupted steps go first, and then the backlog in the order of the script's calls.
fn next_launch(view: &View, workflow: &Workflow) -> Option<NextAction> {
    let attempts = || workflow.open_attempts().filter_map(|(step, handle)| Some((step, view.handles.get(handle)?)));
    let unfinished = attempts().filter(|(_, child)| !child.is_terminal()).count();
    if unfinished >= view.limits.max_running as usize + QUEUED_AHEAD {
        return None;
    }
    let is_interrupted = |(step, child): &(&Step, &Child)| {
        child.is_terminal() && verdict(view, step, child) == Some(Verdict::Interrupted)
    };
    let is_gone = |child: &Child| view.handles.subtree(child).iter().all(|it| it.is_proven_gone());
    let is_released = |child: &Child| {
        is_gone(child) && !view.locks.is_held_by(child.handle) && child.workspace_intents().next().is_none()
    };
    let ready = attempts().filter(is_interrupted).find(|(_, child)| is_released(child));
    let stuck = || attempts().filter(is_interrupted).find(|(_, child)| unfinished == 0 && !is_gone(child));
    (ready.map(|(step, child)| NextAction::Continue(step.call.number, child.handle)))
        .or_else(|| workflow.backlog.first().map(|number| NextAction::Begin(*number)))
        .or_else(|| stuck().map(|(_, child)| NextAction::AwaitRepair(child.handle)))
}

pub fn needs_repair(child: Handle) -> String {
    format!("{child} may still be running, since its cleanup is unconfirmed\nhint: {ASK_FOR_REPAIR}")
}

pub fn divergence(id: WorkflowId, number: u32) -> String {
    format!(
        "its script made a different call as step {number} when it was replayed\nhint: stop it, and use command \
         \"workflow\" with resume \"{id}\", which reuses the results that still hold"
    )
}
