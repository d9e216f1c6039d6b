//! What happens to a child, and to the queue, when a provider says that its usage limit is reached.

use super::*;
use crate::rules::Checkpoint;

const HOUR_MS: u64 = 3_600_000;

/// This task may wait for two hours in all.
fn patient() -> Launch {
    Launch { max_usage_wait_ms: 2 * HOUR_MS, ..task() }
}

fn limited_for(ms: u64) -> Input {
    Input::Checkpoint(Handle(1), Checkpoint::UsageLimit { resets_at: Some(START.plus(ms)) })
}

fn held_for_an_hour() -> Vec<Event> {
    vec![Event::ProviderHeld { provider: "near".into(), until: START.plus(HOUR_MS) }]
}

#[test]
fn a_limit_holds_the_provider_until_it_resets() {
    check([working(1, patient())], limited_for(HOUR_MS), &["ProviderHeld(near, 3600000 ms)", "sa-1 UsageLimitHit"]);
}

#[test]
fn a_limited_child_waits_only_once_its_processes_are_gone() {
    let hit = || then(1, [ChildEvent::UsageLimitHit { until: START.plus(HOUR_MS) }]);
    check([working(1, patient()), held_for_an_hour(), hit()], saw(1, cleaned_up()), &["sa-1 Suspended"]);
    check(
        [working(1, patient()), held_for_an_hour(), hit()],
        saw(1, ChildEvent::CleanupUnconfirmed(Doubt::SupervisorLost)),
        &["sa-1 ExecutionEnded(ProviderFailed)", "sa-1 CleanupUnconfirmed(SupervisorLost)"],
    );
}

#[test]
fn a_hold_keeps_that_providers_children_queued_and_no_others() {
    let elsewhere = Launch { model: text("far/small"), ..task() };
    check([held_for_an_hour(), queued(1, task()), queued(2, elsewhere)], After(1), &["sa-2 LaunchStarted"]);
    check([held_for_an_hour(), queued(1, task())], After(HOUR_MS), &["ProviderReleased", "sa-1 LaunchStarted"]);
}

#[test]
fn a_reset_that_is_too_far_off_ends_the_child_and_those_queued_behind_it() {
    check(
        [working(1, patient()), queued(2, patient())],
        limited_for(3 * HOUR_MS),
        &[
            "sa-1 ExecutionEnded(ProviderFailed)",
            "sa-1 UsageLimitHit",
            "sa-2 ExecutionEnded(ProviderFailed)",
            "sa-2 CleanupConfirmed(NeverStarted)",
            "sa-2 UsageLimitHit",
        ],
    );
}
