//! The words for a workflow's stored events.

use super::Contents;
use crate::events::*;
use crate::rules;

pub(super) fn pause(why: &Pause, contents: &dyn Contents) -> String {
    match why {
        Pause::Crashed(_) => "Pi or the subagent daemon died; it goes on when the session is reopened".into(),
        Pause::Stale => "a crash cut it short more than a day ago".into(),
        Pause::Quit => "Pi quit, or left the conversation".into(),
        Pause::ByUser => "the user paused it".into(),
        Pause::Approval => {
            format!("the user is asked whether it may pass {} agents", rules::workflow::AGENTS_WITHOUT_ASKING)
        }
        Pause::AgentCap => "it has started as many agents as it may".into(),
        Pause::TokenBudget => "it has spent its budget".into(),
        Pause::Blocked(why) => contents.text(why),
    }
}

pub(super) fn ending(how: &WorkflowEnding, contents: &dyn Contents) -> String {
    match how {
        WorkflowEnding::Returned(result) => format!("it returned {} bytes", result.bytes),
        WorkflowEnding::ScriptFailed(why) => contents.text(why),
        WorkflowEnding::Stopped(_) => "it was stopped".into(),
        WorkflowEnding::Replaced(by) => format!("{by} took its place"),
    }
}

/// One event in one line.
pub fn event(event: &WorkflowEvent, contents: &dyn Contents) -> String {
    match event {
        WorkflowEvent::Started { launch, .. } => {
            let resumes = launch.borrows_from.map(|earlier| format!(", resuming {earlier}")).unwrap_or_default();
            format!("{}{resumes}", launch.name)
        }
        WorkflowEvent::StepIssued(StepCall { number, label, phase, .. }) => {
            format!("step {number}{}: {label}", if phase.is_empty() { String::new() } else { format!(" in {phase}") })
        }
        WorkflowEvent::StepSettled { number, result, .. } => match result {
            StepResult::Produced { by, .. } => format!("step {number} has the result of {by}"),
            StepResult::Reused { by, .. } => format!("step {number} reuses the result of {by}"),
            StepResult::ChildFailed(child) => format!("step {number} failed with {child}"),
            StepResult::Refused(why) => format!("step {number} failed: {}", contents.text(why)),
            StepResult::Loaded(_) => format!("step {number} loaded its script"),
        },
        WorkflowEvent::Noted(ScriptNote::PhaseBegan(title)) => format!("phase {title}"),
        WorkflowEvent::Noted(ScriptNote::Logged(line)) => line.clone(),
        WorkflowEvent::Noted(ScriptNote::Threw(error)) => format!("the script threw, at {error}"),
        WorkflowEvent::Paused(why) => pause(why, contents),
        WorkflowEvent::Continued { .. } => "its script is replayed, and goes on".into(),
        WorkflowEvent::Ended(how) => ending(how, contents),
        WorkflowEvent::Announced(how) => format!("the parent was told ({how:?})").to_lowercase(),
        WorkflowEvent::Collected => "the parent's session holds its report".into(),
        WorkflowEvent::CollectionRevoked => "the parent's session no longer holds its report".into(),
    }
}
