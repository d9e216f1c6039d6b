//! How a child ends: by itself, by a stop, by a deadline, or with its owner or its daemon.

use ChildEvent::*;

use super::*;
use crate::rules::{Arrival, Observation};

fn settles(child: u64) -> Input {
    Input::Observed(Handle(child), Observation::Settled { error: None })
}

fn detached() -> Launch {
    Launch { detach: true, ..task() }
}

#[test]
fn the_last_reply_decides_the_outcome() {
    let after = |first, last| [working(1, task()), replied(1, first), replied(1, last)];
    use StopReason::*;
    check(after(Error, Stop), settles(1), &["sa-1 ExecutionEnded(Completed)"]);
    check(after(Stop, Error), settles(1), &["sa-1 ExecutionEnded(ProviderFailed)"]);
    check(after(ToolUse, Length), settles(1), &["sa-1 ExecutionEnded(Incomplete(TokenLimit))"]);
    check(after(ToolUse, ToolUse), settles(1), &["sa-1 ExecutionEnded(Incomplete(NoAnswer))"]);
}

#[test]
fn a_child_with_a_result_schema_completes_only_with_a_result() {
    let answered =
        || [working(1, Launch { result_schema: Some(body()), ..task() }), replied(1, StopReason::Stop)].concat();
    check([answered()], settles(1), &["sa-1 ExecutionEnded(ResultMissing)"]);
    check([answered(), then(1, [ResultSubmitted(body())])], settles(1), &["sa-1 ExecutionEnded(Completed)"]);
}

#[test]
fn a_failure_says_whether_the_task_had_been_sent() {
    let dies = || Input::Observed(Handle(1), Observation::Failed(text("Pi exited with code 1")));
    check([starting(1, task())], dies(), &["sa-1 ExecutionEnded(StartupFailed)"]);
    check([working(1, task())], dies(), &["sa-1 ExecutionEnded(Broke)"]);
}

#[test]
fn a_child_ends_once_by_the_first_cause() {
    check([working(1, task())], stop(1), &["sa-1 ExecutionEnded(Stopped(Stop))"]);
    check([working(1, task()), then(1, [ExecutionEnded(Ending::Completed)])], stop(1), &[]);
}

#[test]
fn a_child_that_never_had_a_supervisor_needs_no_cleanup_unless_records_were_lost() {
    let stopped = "sa-1 ExecutionEnded(Stopped(Stop))";
    check([queued(1, task())], stop(1), &[stopped, "sa-1 CleanupConfirmed(NeverStarted)"]);
    check([queued(1, task()), vec![Event::RecordsLost { count: 1 }]], stop(1), &[stopped]);
}

#[test]
fn a_deadline_ends_the_child_when_it_passes() {
    let armed =
        || [working(1, task()), then(1, [DeadlineArmed { phase: Phase::Execution, expires_at: START.plus(500) }])];
    check(armed(), After(499), &[]);
    check(armed(), After(500), &["sa-1 DeadlineExpired", "sa-1 ExecutionEnded(TimedOut(Execution))"]);
}

#[test]
fn a_descendant_ends_with_its_lead() {
    check(
        [working(1, task()), working(2, led_by(1))],
        stop(1),
        &["sa-1 ExecutionEnded(Stopped(Stop))", "sa-2 ExecutionEnded(Stopped(Stop))"],
    );
}

#[test]
fn a_detached_child_outlives_its_parent_but_not_the_users_escape() {
    let both = || [working(1, task()), working(2, detached())];
    check(both(), Input::Disconnect(PARENT), &["ClientLeft", "sa-1 ExecutionEnded(Stopped(ParentLost))"]);
    check([working(1, detached())], Input::StopOwned(PARENT, Cause::Abort), &["sa-1 ExecutionEnded(Stopped(Abort))"]);
}

#[test]
fn a_new_daemon_ends_every_child_that_had_started_and_keeps_the_queue() {
    check(
        [working(1, detached()), queued(2, task())],
        new_daemon(),
        &["DaemonStarted", "sa-1 ExecutionEnded(Stopped(DaemonLost))"],
    );
}

#[test]
fn a_child_that_was_queued_in_a_crash_starts_if_its_parent_is_back_in_time() {
    let crashed = || [queued(1, task()), vec![Event::DaemonStarted { process: process(), version: String::new() }]];
    let session = Session { id: text("s"), project: text("/"), file: None };
    let back = Arrival { client: PARENT, process: None, session, handle_floor: Handle(0), startable: vec![Handle(1)] };
    check(
        crashed(),
        Input::Connect(Box::new(back)),
        &["SessionNamed", "ClientConnected", "sa-1 Requeued", "sa-1 LaunchStarted"],
    );
    check(
        crashed(),
        After(5000),
        &["ClientLeft", "sa-1 ExecutionEnded(Stopped(DaemonLost))", "sa-1 CleanupConfirmed(NeverStarted)"],
    );
}
