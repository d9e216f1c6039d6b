//! Decides which of the executor's observations are recorded, and how a child ends. A child ends once, by the first
//! cause.

use super::{about, allowance, deadlines, steering, workspace};
use crate::events::*;
use crate::projections::{Child, ProcessEvent, Stage, View};

const MAX_TOUCHED: usize = 200;

#[derive(Clone, Debug)]
pub enum Observation {
    /// The executor saw this fact. It is recorded only if it still matters.
    Saw(ChildEvent),
    /// Pi has finished its run. `error` is what its last request failed with.
    Settled {
        error: Option<Text>,
    },
    /// An extension in the child took the task away from the model.
    Intercepted,
    Failed(Text),
}

pub(super) fn observe(view: &View, child: &Child, observation: Observation, now: Timestamp) -> Vec<ChildEvent> {
    match observation {
        Observation::Saw(fact @ (ChildEvent::CleanupConfirmed { .. } | ChildEvent::CleanupUnconfirmed(_)))
            if child.is_suspending() =>
        {
            super::usage_limits::cleaned_up(child, fact)
        }
        Observation::Saw(fact) => record(view, child, fact, now),
        // The end of its Pi is not the end of a child that waits for a usage limit.
        _ if child.is_suspending() => Vec::new(),
        Observation::Settled { error } => end(child, judge(child, error)),
        Observation::Intercepted => end(child, Ending::Incomplete(Shortfall::Intercepted)),
        Observation::Failed(reason) if child.stage < Stage::Submitted => end(child, Ending::StartupFailed(reason)),
        Observation::Failed(reason) => end(child, Ending::Broke(reason)),
    }
}

/// In a worktree this list also decides which ignored files are delivered. Any beyond it are set aside and named.
fn most_touched(child: &Child) -> usize {
    if child.workspace.work.is_some() { 10 * MAX_TOUCHED } else { MAX_TOUCHED }
}

pub(super) fn stop<'a>(children: impl IntoIterator<Item = &'a Child>, cause: Cause) -> Vec<Event> {
    end_all(children, &Ending::Stopped(cause))
}

pub(super) fn end_all<'a>(children: impl IntoIterator<Item = &'a Child>, ending: &Ending) -> Vec<Event> {
    children.into_iter().flat_map(|child| about(child.handle, end(child, ending.clone()))).collect()
}

pub(super) fn end(child: &Child, ending: Ending) -> Vec<ChildEvent> {
    if child.ended.is_some() {
        return Vec::new();
    }
    let mut events: Vec<_> = steering::drop_unsent(child).collect();
    events.push(ChildEvent::ExecutionEnded(ending));
    if child.lifecycle().ran_nothing() && child.cleanup.is_none() {
        events.push(ProcessEvent::never_started().into());
    }
    events
}

/// Decides the outcome by the last request alone. Pi retries errors, and an earlier answer does not make up for a later
/// failure.
pub(super) fn judge(child: &Child, error: Option<Text>) -> Ending {
    match child.stop_reason {
        Some(StopReason::Error) => {
            Ending::ProviderFailed(error.unwrap_or_else(|| Text::Inline("the provider gave no reason".into())))
        }
        Some(StopReason::Length) => Ending::Incomplete(Shortfall::TokenLimit),
        Some(StopReason::Aborted) => Ending::Incomplete(Shortfall::Intercepted),
        _ if child.result.is_some() => Ending::Completed,
        _ if child.launch.result_schema.is_some() => Ending::ResultMissing,
        Some(StopReason::Stop) if child.messages.iter().any(|message| message.is_answer()) => Ending::Completed,
        Some(StopReason::Stop | StopReason::ToolUse | StopReason::Other) | None => {
            Ending::Incomplete(Shortfall::NoAnswer)
        }
    }
}

fn record(view: &View, child: &Child, fact: ChildEvent, now: Timestamp) -> Vec<ChildEvent> {
    let is_at = |stage| child.stage == stage && child.ended.is_none();
    // A terminal child's report and usage may already have been handed over, so they never change.
    let is_open = !child.is_over();
    let lacks_proof = child.cleanup.as_ref().is_some_and(|cleanup| cleanup.proof.is_none());
    match &fact {
        ChildEvent::SupervisorStarted(_) if is_at(Stage::Launching) => vec![fact],
        ChildEvent::ProcessSpawned(_) if is_at(Stage::Supervised) => {
            vec![fact, deadlines::arm(Phase::Startup, child.launch.startup_timeout_ms, now)]
        }
        ChildEvent::ProbePassed { .. } if is_at(Stage::Starting) => {
            // Other children may have used up the budget while this one was starting.
            if let Some(resource) = allowance::forbids_request(view, child) {
                return end(child, Ending::Exhausted(resource));
            }
            let deadline = child
                .usage_waits
                .time_left_ms
                .or(child.launch.execution_timeout_ms)
                .map(|ms| deadlines::arm(Phase::Execution, ms, now));
            [fact, ChildEvent::TaskSubmitted].into_iter().chain(deadline).collect()
        }
        ChildEvent::TaskAccepted if is_at(Stage::Submitted) => vec![fact],
        ChildEvent::ProbeWaiting { .. } if is_at(Stage::Starting) => vec![fact],
        // Pi appends queued messages even for a request that a limit refused, but the model never reads them.
        ChildEvent::SteerAnswered { receipt: SteerReceipt::Delivered, .. }
            if child.ended.as_ref().is_some_and(|ended| matches!(ended.ending, Ending::Exhausted(_))) =>
        {
            Vec::new()
        }
        ChildEvent::SteerAnswered { number, receipt } if is_open && steering::supersedes(child, *number, *receipt) => {
            vec![fact]
        }
        ChildEvent::ActivityObserved { .. } if is_open && child.stage >= Stage::Submitted => vec![fact],
        ChildEvent::FileTouched(path)
            if is_open && child.touched.len() < most_touched(child) && !child.touched.contains(path) =>
        {
            vec![fact]
        }
        ChildEvent::ResultSubmitted(_) if child.ended.is_none() => vec![fact],
        ChildEvent::LockAcquired
        | ChildEvent::ProcessSpawned(_)
        | ChildEvent::RequestFinished { .. }
        | ChildEvent::RequestCut { .. }
        | ChildEvent::UsageReported(_)
        | ChildEvent::Noted(_)
        | ChildEvent::StderrKept(_)
            if is_open =>
        {
            vec![fact]
        }
        ChildEvent::CleanupConfirmed { .. } | ChildEvent::CleanupUnconfirmed(_) if is_open && child.ended.is_some() => {
            steering::give_up(child).chain([fact]).collect()
        }
        ChildEvent::CleanupConfirmed { .. } if !is_open && lacks_proof => vec![fact],
        ChildEvent::Workspace(event) if workspace::matters(child, event) => vec![fact],
        ChildEvent::LockReleased if child.is_proven_gone() && view.locks.is_held_by(child.handle) => vec![fact],
        _ => Vec::new(),
    }
}
