//! Which launches are admitted, and when they start.

use ChildEvent::*;

use super::*;
use crate::rules::{Admission, find};

fn saved() -> Launch {
    Launch { conversation: Conversation::New { file: text("a.jsonl") }, ..task() }
}

fn resume(child: u64) -> Launch {
    let conversation = Conversation::Resumed { file: text("a.jsonl") };
    Launch { conversation, origin: Origin::Session(Some(Handle(child))), ..task() }
}

#[test]
fn a_launch_starts_at_once_if_a_slot_is_free_and_otherwise_waits() {
    check([], launch([task()]), &["sa-1 Admitted", "sa-1 LaunchStarted"]);
    check([working(1, task()), working(2, task())], launch([task()]), &["sa-3 Admitted"]);
}

#[test]
fn a_batch_is_refused_whole_if_the_queue_cannot_hold_all_of_it() {
    check([working(1, task()), working(2, task())], launch([task(), task()]), &["refused: Busy"]);
}

#[test]
fn a_repeated_request_launches_nothing() {
    check([working(1, task())], admit(Admission { request: launch_of(1), ..admission([task()]) }), &[]);
}

#[test]
fn a_slot_is_freed_by_proof_of_cleanup_and_by_nothing_less() {
    let full =
        || [working(1, task()), working(2, task()), queued(3, task()), then(1, [ExecutionEnded(Ending::Completed)])];
    check(full(), saw(1, cleaned_up()), &["sa-1 CleanupConfirmed(Receipt)", "sa-3 LaunchStarted"]);
    check(full(), saw(1, CleanupUnconfirmed(Doubt::Overdue)), &["sa-1 CleanupUnconfirmed(Overdue)"]);
}

#[test]
fn a_busy_provider_holds_up_only_its_own_children() {
    let limits = Limits { max_running_per_provider: Some(1), ..limits() };
    let batch = admission([task(), Launch { model: text("far/small"), ..task() }]);
    check(
        [vec![Event::LimitsSet(limits.clone())], working(1, task())],
        admit(Admission { limits, ..batch }),
        &["sa-2 Admitted", "sa-3 Admitted", "sa-3 LaunchStarted"],
    );
}

#[test]
fn a_leads_child_is_refused_rather_than_queued() {
    check([working(1, task())], launch([led_by(1)]), &["sa-2 Admitted", "sa-2 LaunchStarted"]);
    check([working(1, task()), working(2, task())], launch([led_by(1)]), &["refused: Busy"]);
}

#[test]
fn a_conversation_can_be_resumed_only_once_its_child_is_proven_gone() {
    let unconfirmed = then(1, [ExecutionEnded(Ending::Completed), CleanupUnconfirmed(Doubt::SupervisorLost)]);
    check([working(1, saved())], launch([resume(1)]), &["refused: Busy"]);
    check([working(1, saved()), unconfirmed], launch([resume(1)]), &["refused: Conflict"]);
    check([completed(1, saved())], launch([resume(1)]), &["sa-2 Admitted", "sa-2 LaunchStarted"]);
}

#[test]
fn a_duplicate_is_refused_on_request_unless_the_first_did_not_complete() {
    let again = || admit(Admission { rejects_duplicates: true, ..admission([task()]) });
    check([completed(1, task())], again(), &["refused: Conflict"]);
    check(
        [working(1, task()), ended(1, Ending::Stopped(Cause::Stop))],
        again(),
        &["sa-2 Admitted", "sa-2 LaunchStarted"],
    );
}

#[test]
fn a_task_name_belongs_to_one_agent() {
    let named = || Launch { name: Some("audit".into()), ..task() };
    check([completed(1, named())], launch([named()]), &["refused: Conflict"]);
}

#[test]
fn a_name_finds_the_latest_run_of_its_chain_and_a_lead_finds_only_its_own() {
    let found = |lead: Option<u64>, name: &'static str| {
        move |view: &mut View| find(view, lead.map(Handle), name).iter().map(|it| it.handle.to_string()).collect()
    };
    let resumed = || [completed(1, saved()), working(2, resume(1))];
    check(resumed(), found(None, "sa-1@latest"), &["sa-2"]);
    check(resumed(), found(None, "sa-1@1"), &[]);
    check([working(1, task()), working(2, led_by(1))], found(Some(1), "sa-2"), &["sa-2"]);
    check([working(1, task()), working(2, task())], found(Some(1), "sa-2"), &[]);
}

#[test]
fn the_task_is_sent_once_the_checks_have_passed_and_its_deadline_starts_then() {
    check(
        [starting(1, Launch { execution_timeout_ms: Some(500), ..task() })],
        saw(1, ProbePassed { effort: None }),
        &["sa-1 ProbePassed", "sa-1 TaskSubmitted", "sa-1 DeadlineArmed(Execution, 500 ms)"],
    );
}
