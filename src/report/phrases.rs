//! The words for stored facts, shared by reports and by `pi-sub-inspect`.

use super::{Activity, Contents};
use crate::events::{Cause, Doubt, Ending, Leftovers, Note, Party, Phase, Resource, Shortfall, SwitchReason};
use crate::projections::{Child, Rebuild, Switch};
use crate::text;

/// Why a child did not complete; `None` if it did.
pub fn ending(ending: &Ending, contents: &dyn Contents) -> Option<String> {
    let fixed = match ending {
        Ending::Completed => return None,
        Ending::ProviderFailed(reason) | Ending::StartupFailed(reason) | Ending::Broke(reason) => {
            return Some(contents.text(reason));
        }
        Ending::Incomplete(Shortfall::TokenLimit) => "its answer was cut at the model's token limit",
        Ending::Incomplete(Shortfall::NoAnswer) => "it finished without an answer",
        Ending::Incomplete(Shortfall::Intercepted) => "one of its extensions took over the task or aborted it",
        Ending::Stopped(Cause::Stop) => "it was stopped",
        Ending::Stopped(Cause::Abort) => "the user aborted the call or turn that it ran in",
        Ending::Stopped(Cause::Shutdown) => "its parent quit, reloaded or left the conversation",
        Ending::Stopped(Cause::ParentLost) => "its parent died",
        Ending::Stopped(Cause::DaemonLost) => "the subagent daemon died",
        Ending::Exhausted(Resource::Requests) => "it reached its limit of requests",
        Ending::Exhausted(Resource::ToolCalls) => "its next tool calls would have passed its limit of toolCalls",
        Ending::Exhausted(Resource::Cost) => "it reached its limit of costUsd",
        Ending::Exhausted(Resource::LeadsCost) => "a subagent above it reached its limit of costUsd",
        Ending::Exhausted(Resource::BudgetTokens) => "the session's token budget (budgetLimit) is used up",
        Ending::Exhausted(Resource::BudgetCost) => "the session's dollar budget (maxCostUsd) is used up",
        Ending::ResultMissing => "it finished without a valid submit_result",
        Ending::TimedOut(Phase::Startup) => "it was not ready by its startup deadline",
        Ending::TimedOut(Phase::Execution) => "it passed its execution deadline",
    };
    Some(fixed.to_owned())
}

/// A terminal child's handle, and how it ended.
pub fn verdict(child: &Child) -> Option<String> {
    let cause = super::cause(&child.ended.as_ref()?.ending).map(|cause| format!(" ({cause})"));
    let kept = super::workspace::flag(child);
    Some(format!("{} {}{}{kept}", child.handle, super::outcome(child)?, cause.unwrap_or_default()))
}

/// For a child or workflow that is waiting.
pub fn usage_wait(until: crate::events::Timestamp) -> String {
    format!("waiting for a usage limit to reset at {}", text::moment(until))
}

pub fn doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::SupervisorLost => "its supervisor died without a receipt",
        Doubt::Overdue => "its supervisor has not finished",
    }
}

pub fn party(party: Party) -> String {
    match party {
        Party::Root => "parent".into(),
        Party::User => "user".into(),
        Party::Child(handle) => handle.to_string(),
    }
}

/// What happened while the child ran that the reader of its report should know.
pub fn remarks(child: &Child, contents: &dyn Contents) -> Vec<String> {
    let retried = (child.retries > 0)
        .then(|| format!("it was retried {} after provider failures", text::count(child.retries, "time")));
    let switch = |switch @ &Switch { reason, has_failed, .. }| {
        let model = contents.text(&child.model_of(switch)?.id);
        let (verb, why) = (if has_failed { "could not switch" } else { "switched" }, switch_reason(reason));
        Some(format!("it {verb} to {model} {why}"))
    };
    let (switches, notes) = (child.switches.iter().filter_map(switch), child.notes.iter().map(|it| note(it, contents)));
    let waited = (child.usage_waits.suspensions > 0).then(|| "it has had to wait for a usage limit".to_owned());
    retried.into_iter().chain(waited).chain(switches).chain(notes).collect()
}

pub fn switch_reason(reason: SwitchReason) -> &'static str {
    match reason {
        SwitchReason::Fallback => "as a fallback, after its provider failed",
        SwitchReason::Prewalk => "after its first edit (prewalk)",
    }
}

pub fn note(note: &Note, contents: &dyn Contents) -> String {
    match note {
        Note::DialogCancelled { title } => {
            format!("its dialog {:?} was cancelled, since nobody answered it", contents.text(title))
        }
        Note::LineSkipped { bytes } => format!("an event of {bytes} bytes was too long, and was skipped"),
        Note::ExitForced => "it did not exit when done, and was ended".to_owned(),
    }
}

pub fn leftovers(leftovers: &Leftovers) -> Vec<String> {
    let named = leftovers.named.iter().map(|process| format!("{} (pid {})", process.name, process.pid));
    let unnamed = (leftovers.count as usize).saturating_sub(leftovers.named.len());
    named.chain((unnamed > 0).then(|| format!("{unnamed} more"))).collect()
}

pub fn activity(activity: Activity, tool: Option<&str>) -> String {
    match (activity, tool) {
        (Activity::Tool, Some(tool)) => format!("in tool {}", text::one_line(tool, 80)),
        (Activity::Tool, None) => "in a tool".into(),
        (Activity::Model, _) => "waiting for the model".into(),
        (Activity::Thinking, _) => "thinking".into(),
        (Activity::Text, _) => "writing text".into(),
        (Activity::Retry, _) => "waiting to retry".into(),
        (Activity::Compaction, _) => "in compaction".into(),
    }
}

pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.1 { format!("${cost:.4}") } else { format!("${cost:.2}") }
}

pub fn rebuild(rebuild: &Rebuild) -> String {
    let Rebuild { damage, kept_in, lost_records, .. } = rebuild;
    let lost = match lost_records {
        0 => "no record is known to be lost".to_owned(),
        count => format!("{} lost", text::count(*count, "record")),
    };
    format!("the journal was damaged ({damage}) and has been rebuilt: {lost}; what was left of it is in {kept_in}")
}
