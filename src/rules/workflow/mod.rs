//! Decides on workflows: when one starts, pauses, goes on and ends. `steps.rs` decides on their steps.

mod news;
mod steps;

pub(super) use news::{announce, differences};
pub use news::{approvals, is_at_rest, is_unread, listed, notice, uncollected};
pub use steps::{NextAction, ScriptTurn, divergence, is_launchable, needs_repair, next_action};

use super::{Refusal, settlement};
use crate::events::*;
use crate::projections::{View, Workflow, WorkflowState};
use crate::text;

/// In a terminal, the user is asked once before a workflow passes this many agents.
pub const AGENTS_WITHOUT_ASKING: usize = 25;
/// A workflow that crashed longer ago than this waits to be continued, since the project may have moved on.
const MAX_GAP_MS: u64 = 24 * 60 * 60 * 1000;

#[derive(Clone, Debug)]
pub enum WorkflowInput {
    Start {
        run: RunId,
        request: RequestId,
        client: ClientId,
        launch: Box<WorkflowLaunch>,
    },
    /// What the replay of this epoch found. It counts only while that epoch is running.
    Script(WorkflowId, u32, ScriptInput),
    Pause(WorkflowId),
    /// `is_approved` if the user asks for it, or cannot be asked.
    Continue {
        ids: Vec<WorkflowId>,
        client: ClientId,
        is_approved: bool,
    },
    /// The session is open again, so what a crash cut short can go on.
    Reopened {
        client: ClientId,
        can_ask: bool,
    },
    Stop(WorkflowId),
}

#[derive(Clone, Debug)]
pub enum ScriptInput {
    Turn(ScriptTurn),
    /// A step that no child answers: a result that is reused, a script that was loaded, or a launch that is no longer possible.
    Settle(u32, StepResult),
    Blocked(Text),
    Failed(Text),
}

fn about(id: WorkflowId, events: impl IntoIterator<Item = WorkflowEvent>) -> Vec<Event> {
    events.into_iter().map(|event| Event::Workflow(id, event)).collect()
}

fn pause<'a>(workflows: impl IntoIterator<Item = &'a Workflow>, why: &Pause) -> Vec<Event> {
    workflows.into_iter().map(|workflow| Event::Workflow(workflow.id, WorkflowEvent::Paused(why.clone()))).collect()
}

/// The workflow with this handle or id. `Ok(None)` if the name is not a workflow's.
pub fn find<'a>(view: &'a View, name: &str) -> Result<Option<&'a Workflow>, Refusal> {
    let Ok(id) = name.parse::<WorkflowId>() else {
        let has_id = |id| view.workflows.all().rfind(|workflow| [workflow.run, workflow.notice_id()].contains(&id));
        return Ok(name.trim().parse().ok().map(RunId).and_then(has_id));
    };
    view.workflows.get(id).map(Some).ok_or_else(|| {
        let latest = view.workflows.all().skip(view.workflows.all().len().saturating_sub(12));
        let hint = match text::list(latest.map(|workflow| workflow.id)) {
            none if none.is_empty() => "this session has started no workflow yet".to_owned(),
            handles => format!("this session's latest are {handles}"),
        };
        Refusal::not_found(format!("unknown workflow {id}"), hint)
    })
}

/// Whether the replay of `epoch` is the one that counts.
pub fn current(view: &View, id: WorkflowId, epoch: u32) -> Option<&Workflow> {
    view.workflows.get(id).filter(|workflow| workflow.is_running() && workflow.epoch == epoch)
}

/// Whether a child of one of its steps is still queued, running or being cleaned up.
pub fn has_unfinished_children(view: &View, workflow: &Workflow) -> bool {
    workflow.open_attempts().any(|(_, handle)| view.handles.get(handle).is_some_and(|child| !child.is_terminal()))
}

pub(super) fn decide(view: &View, input: WorkflowInput, now: Timestamp) -> Result<Vec<Event>, Refusal> {
    let open = |id| view.workflows.get(id).filter(|workflow| !workflow.has_ended());
    Ok(match input {
        WorkflowInput::Start { request, .. } if view.workflows.started_by(request).is_some() => Vec::new(),
        WorkflowInput::Start { run, request, client, launch } => {
            let (id, earlier) = (view.workflows.next(), launch.borrows_from.and_then(|id| view.workflows.get(id)));
            check_start(view, client, earlier)?;
            let replaced = earlier.filter(|earlier| !earlier.has_ended());
            let replaced =
                replaced.map(|it| Event::Workflow(it.id, WorkflowEvent::Ended(WorkflowEnding::Replaced(id))));
            replaced.into_iter().chain(about(id, [WorkflowEvent::Started { run, request, client, launch }])).collect()
        }
        WorkflowInput::Script(id, epoch, input) => match (current(view, id, epoch), input) {
            (None, _) => Vec::new(),
            (Some(workflow), ScriptInput::Turn(turn)) => about(id, steps::record(workflow, turn)),
            (Some(workflow), ScriptInput::Settle(number, result)) => {
                let is_open = workflow.steps.get(&number).is_some_and(|step| step.settlement.is_none());
                about(id, is_open.then_some(WorkflowEvent::StepSettled { number, result, output_tokens: 0 }))
            }
            (Some(workflow), ScriptInput::Blocked(why)) => pause([workflow], &Pause::Blocked(why)),
            (Some(_), ScriptInput::Failed(why)) => about(id, [WorkflowEvent::Ended(WorkflowEnding::ScriptFailed(why))]),
        },
        WorkflowInput::Pause(id) => pause(open(id).filter(|workflow| workflow.is_active()), &Pause::ByUser),
        WorkflowInput::Continue { ids, client, is_approved } => {
            let paused = ids.into_iter().filter_map(open).filter(|workflow| !workflow.is_running());
            paused.flat_map(|it| about(it.id, [WorkflowEvent::Continued { client, is_approved }])).collect()
        }
        WorkflowInput::Reopened { client, can_ask } => {
            let reopen = |workflow: &Workflow| match workflow.state {
                WorkflowState::Paused(Pause::Crashed(at)) if now.since(at) > MAX_GAP_MS => {
                    pause([workflow], &Pause::Stale)
                }
                WorkflowState::Paused(Pause::Crashed(_)) => {
                    about(workflow.id, [WorkflowEvent::Continued { client, is_approved: !can_ask }])
                }
                _ => Vec::new(),
            };
            view.workflows.open().filter(|_| view.clients.contains(client)).flat_map(reopen).collect()
        }
        WorkflowInput::Stop(id) => {
            about(id, open(id).map(|_| WorkflowEvent::Ended(WorkflowEnding::Stopped(Cause::Stop))))
        }
    })
}

fn check_start(view: &View, client: ClientId, earlier: Option<&Workflow>) -> Result<(), Refusal> {
    if !view.clients.contains(client) {
        return Err(Refusal::conflict("the parent session has closed", "start it again from a live session"));
    }
    match earlier.filter(|earlier| earlier.is_running() || has_unfinished_children(view, earlier)) {
        Some(Workflow { id, .. }) => Err(Refusal::busy(
            format!("cannot resume {id}: it is still running"),
            format!("wait for {id}, or stop it first"),
        )
        .about_field("resume")),
        None => Ok(()),
    }
}

/// The scripts ended with the old daemon.
pub(super) fn recover(view: &View) -> Vec<Event> {
    pause(view.workflows.open().filter(|workflow| workflow.is_active()), &Pause::Crashed(view.served_until()))
}

/// Pauses the workflows that end with their client, whose children are stopped for the same cause.
pub(super) fn interrupt(view: &View, client: ClientId, cause: Cause, now: Timestamp) -> Vec<Event> {
    let is_interrupted = |workflow: &&Workflow| match cause {
        Cause::Abort => view.clients.recipient(workflow.client) == Some(client),
        _ => workflow.client == client && !workflow.launch.detach,
    };
    let why = match cause {
        Cause::ParentLost | Cause::DaemonLost => Pause::Crashed(now),
        Cause::Shutdown => Pause::Quit,
        Cause::Abort | Cause::Stop => Pause::ByUser,
    };
    pause(view.workflows.open().filter(|workflow| workflow.is_active()).filter(is_interrupted), &why)
}

/// Why a step's child must be stopped, if its workflow has ended.
pub(super) fn ends_child(view: &View, step: StepId) -> Option<Cause> {
    view.workflows.get(step.workflow).is_none_or(Workflow::has_ended).then_some(Cause::Stop)
}

pub(super) fn advance(view: &View) -> Vec<Event> {
    let next = |workflow: &Workflow| {
        let settled = steps::settle(view, workflow);
        if workflow.has_ended() {
            settled
        } else if workflow.has_gaps {
            let why = Text::Inline("the journal lost records while it ran, so it cannot be replayed".into());
            about(workflow.id, [WorkflowEvent::Ended(WorkflowEnding::ScriptFailed(why))])
        } else if settled.is_empty() {
            limit_reached(workflow).map_or_else(|| hold_queued(view, workflow), |why| pause([workflow], &why))
        } else {
            settled
        }
    };
    // A step that finished just as its workflow ended is settled too, so that a later run can reuse its result.
    view.workflows.all().filter(|it| !it.has_ended() || !it.attempted.is_empty()).flat_map(next).collect()
}

/// A paused workflow starts nothing, so its queued children give their places back. Their steps stay open.
fn hold_queued(view: &View, workflow: &Workflow) -> Vec<Event> {
    let is_held = matches!(workflow.state, WorkflowState::Paused(Pause::ByUser | Pause::TokenBudget));
    let children = workflow.open_attempts().filter(|_| is_held).filter_map(|(_, handle)| view.handles.get(handle));
    settlement::stop(children.filter(|child| child.is_queued()), Cause::Shutdown)
}

fn limit_reached(workflow: &Workflow) -> Option<Pause> {
    let to_start = workflow.backlog.len().saturating_sub(workflow.reusable.len());
    if !workflow.is_running() || to_start == 0 {
        None
    } else if !workflow.is_approved && workflow.agents_started as usize + to_start > AGENTS_WITHOUT_ASKING {
        Some(Pause::Approval)
    } else if workflow.agents_started >= workflow.agents_allowed {
        Some(Pause::AgentCap)
    } else {
        workflow.tokens_allowed.filter(|allowed| workflow.output_tokens >= *allowed).map(|_| Pause::TokenBudget)
    }
}
