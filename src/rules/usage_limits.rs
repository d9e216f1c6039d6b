//! Decides what happens when a provider says that a usage limit is reached. The child gives up its Pi and goes back to
//! the queue, which starts nothing on that provider until the limit resets.

use super::{about, settlement};
use crate::events::*;
use crate::projections::{Child, View, provider};
use crate::text;

/// The wait if the provider names no time, and the longest that backing off adds.
const UNKNOWN_RESET_MS: u64 = 15 * 60_000;
/// Doubled for each of a child's waits, so that a provider which keeps saying "now" is not asked all the time.
const LEAST_WAIT_MS: u64 = 1000;

pub(super) fn hit(view: &View, child: &Child, resets_at: Option<Timestamp>, now: Timestamp) -> Vec<Event> {
    if child.launch.max_usage_wait_ms == 0 {
        return Vec::new();
    }
    let least = (LEAST_WAIT_MS << child.usage_waits.suspensions.min(16)).min(UNKNOWN_RESET_MS);
    let until = resets_at.unwrap_or(now.plus(UNKNOWN_RESET_MS)).max(now.plus(least));
    let name = provider(child.model());
    if child.usage_waits.total_ms.saturating_add(until.since(now)) > child.launch.max_usage_wait_ms {
        return give_up(view, child, until);
    }
    let is_longer = view.provider_holds.of(child.model()).is_none_or(|held| held < until);
    let held = is_longer.then(|| Event::ProviderHeld { provider: name.into(), until });
    // A conversation that is not saved ends with its Pi, so only a child that has done nothing yet can start over.
    let can_wait = child.launch.conversation.file().is_some() || view.spending.of(child.handle).tool_calls == 0;
    let unanswered = child.steer_in_flight().map(|steer| unknown(steer.number));
    let own = unanswered.into_iter().chain([ChildEvent::UsageLimitHit { until }]).filter(|_| can_wait);
    held.into_iter().chain(about(child.handle, own)).collect()
}

fn unknown(number: u32) -> ChildEvent {
    ChildEvent::SteerAnswered { number, receipt: SteerReceipt::Unknown }
}

/// The reset is too far off. The children that would run into the same limit end too, and their workflows pause, so
/// that one `continue` carries on all of it.
fn give_up(view: &View, child: &Child, until: Timestamp) -> Vec<Event> {
    let name = provider(child.model());
    let why = Text::Inline(format!(
        "the usage limit of {} lasts until {}, which is past usageLimitWaitHours; use command \"continue\" after that",
        text::one_line(name, 60),
        text::moment(until)
    ));
    let queued = view.handles.open().filter(|other| other.is_queued() && provider(other.model()) == name);
    let ended: Vec<_> = [child].into_iter().chain(queued).collect();
    let has_step = |id| ended.iter().any(|child| child.launch.step().is_some_and(|step| step.workflow == id));
    let workflows = view.workflows.open().filter(|workflow| workflow.is_active() && has_step(workflow.id));
    let paused = workflows.map(|it| Event::Workflow(it.id, WorkflowEvent::Paused(Pause::Blocked(why.clone()))));
    let end = |child: &&Child| {
        let ending = settlement::end(child, Ending::ProviderFailed(why.clone()));
        about(child.handle, ending.into_iter().chain([ChildEvent::UsageLimitHit { until }]))
    };
    paused.chain(ended.iter().flat_map(end)).collect()
}

/// What the cleanup of a child that is being suspended comes to.
pub(super) fn cleaned_up(child: &Child, fact: ChildEvent) -> Vec<ChildEvent> {
    // Whatever was in Pi's own queue has gone with it.
    let queued = child.mailbox.steers.iter().filter(|steer| steer.receipt == Some(SteerReceipt::Queued));
    let lost = queued.map(|steer| unknown(steer.number));
    match fact {
        ChildEvent::CleanupConfirmed { proof, leftovers } => {
            lost.chain([ChildEvent::Suspended { proof, leftovers }]).collect()
        }
        doubt => {
            let why =
                Text::Inline("it reached a usage limit, and cannot wait since its Pi may still be running".into());
            settlement::end(child, Ending::ProviderFailed(why)).into_iter().chain(lost).chain([doubt]).collect()
        }
    }
}

/// Lifts the holds that last no longer than `now`.
pub(super) fn release(view: &View, now: Timestamp) -> Vec<Event> {
    let over = view.provider_holds.iter().filter(|(_, until)| *until <= now);
    over.map(|(provider, _)| Event::ProviderReleased { provider: provider.into() }).collect()
}
