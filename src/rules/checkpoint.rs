//! A running child pauses at a checkpoint before it spends more, and is told whether and how to go on.

use super::{allowance, settlement};
use crate::events::*;
use crate::projections::{Child, Route, View};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Checkpoint {
    BeforeRequest,
    BeforeTools,
    /// Another model request is certain to follow, so telling the child something here costs no extra request.
    AfterTools,
    /// Pi has given up on the provider.
    ProviderFailed {
        is_transient: bool,
    },
    /// It has given up because a usage limit is reached.
    UsageLimit {
        resets_at: Option<Timestamp>,
    },
    SwitchFailed,
    BeforeSettling,
}

pub(super) fn pass(view: &View, child: &Child, checkpoint: Checkpoint, now: Timestamp) -> Vec<Event> {
    let own = |events: Vec<ChildEvent>| super::about(child.handle, events);
    let stop = |resource| own(settlement::end(child, Ending::Exhausted(resource)));
    if child.ended.is_some() || child.is_suspending() {
        return Vec::new();
    }
    match checkpoint {
        Checkpoint::BeforeRequest => allowance::forbids_request(view, child).map(stop).unwrap_or_default(),
        Checkpoint::BeforeTools => allowance::forbids_tools(view, child).map(stop).unwrap_or_default(),
        Checkpoint::AfterTools => match allowance::forbids_request(view, child) {
            Some(resource) => stop(resource),
            None => [own(confirm_handed(child)), own(guidance(view, child, now)), news_of_team(view, child)].concat(),
        },
        // The child has nothing left for a retry. It is left to fail, since the provider's error says more than the
        // limit would.
        Checkpoint::ProviderFailed { .. } | Checkpoint::UsageLimit { .. }
            if allowance::forbids_request(view, child).is_some() =>
        {
            Vec::new()
        }
        Checkpoint::ProviderFailed { is_transient } if is_transient && child.retries < child.launch.policy.retries => {
            own(vec![ChildEvent::Retried])
        }
        Checkpoint::ProviderFailed { .. } => own(switch(child, SwitchReason::Fallback).into_iter().collect()),
        Checkpoint::UsageLimit { resets_at } => match switch(child, SwitchReason::Fallback) {
            Some(fallback) => own(vec![fallback]),
            None => super::usage_limits::hit(view, child, resets_at, now),
        },
        Checkpoint::SwitchFailed => match child.switches.last() {
            Some(switch) if !switch.has_failed => own(vec![ChildEvent::ModelSwitchFailed]),
            _ => Vec::new(),
        },
        Checkpoint::BeforeSettling => news_of_team(view, child),
    }
}

fn guidance(view: &View, child: &Child, now: Timestamp) -> Vec<ChildEvent> {
    let interval = child.launch.policy.reminder_interval_ms;
    let is_time = interval.zip(child.told_time_at).is_some_and(|(ms, told_at)| now.since(told_at) >= ms);
    let budget =
        (view.budget_state.is_low() && !child.knows_budget_is_low).then_some(ChildEvent::Reminded(Reminder::Budget));
    let prewalk = switch(child, SwitchReason::Prewalk).filter(|_| !child.touched.is_empty());
    let limit = allowance::needs_warning(view, child).then_some(ChildEvent::Reminded(Reminder::Limit));
    [budget, limit, is_time.then_some(ChildEvent::Reminded(Reminder::Time)), prewalk].into_iter().flatten().collect()
}

fn switch(child: &Child, reason: SwitchReason) -> Option<ChildEvent> {
    child.next_switch(reason).map(|_| ChildEvent::ModelSwitched(reason))
}

/// Marks the messages that the `message` tool returned as delivered, since the turn's tool results are in the
/// conversation now.
fn confirm_handed(child: &Child) -> Vec<ChildEvent> {
    let handed =
        child.mailbox.steers.iter().filter(|steer| matches!(steer.route, Route::Handed(_)) && steer.is_unread());
    handed.map(|steer| ChildEvent::SteerAnswered { number: steer.number, receipt: SteerReceipt::Delivered }).collect()
}

fn news_of_team(view: &View, lead: &Child) -> Vec<Event> {
    let is_due = |child: &&Child| {
        view.is_unread(child) && view.inbox.announcements(child.handle).is_empty() && super::has_drained(view, child)
    };
    let due = view.handles.led_by(lead.handle).filter(is_due);
    due.map(|child| Event::Child(child.handle, ChildEvent::Announced(Announcement::Boundary))).collect()
}
