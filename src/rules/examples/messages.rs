//! Steering, and the messages that children send and wait for.

use ChildEvent::*;
use SteerReceipt::{Delivered, Queued};

use super::*;
use crate::rules::Talk;
use crate::testing::steering;

fn steer(child: u64) -> Input {
    Input::Steer { handle: Handle(child), request: REQUEST, message: steering(body()) }
}

fn steered(child: u64, request: RequestId) -> Vec<Event> {
    then(child, [SteerRequested { number: 1, request, message: steering(body()) }])
}

fn talker() -> Launch {
    Launch { messaging: true, ..task() }
}

fn writes(child: u64, to: Party, wait_ms: Option<u64>) -> Input {
    Input::Talk(Talk { speaker: Handle(child), request: REQUEST, message: Some((to, body())), wait_ms })
}

fn waiting(child: u64, awaited: Party) -> Vec<Event> {
    then(child, [WaitStarted { request: launch_of(0), awaited: Some(awaited), expires_at: START.plus(500) }])
}

#[test]
fn a_steer_is_accepted_once_and_only_for_a_child_that_can_still_read_it() {
    check([working(1, task())], steer(1), &["sa-1 SteerRequested"]);
    check([working(1, task()), steered(1, REQUEST)], steer(1), &[]);
    check([completed(1, task())], steer(1), &["refused: Conflict"]);
}

#[test]
fn a_full_mailbox_refuses_more() {
    check([working(1, task()), steered(1, launch_of(0))], steer(1), &["refused: Busy"]);
}

#[test]
fn a_steer_can_be_withdrawn_until_it_is_sent() {
    let withdraw = || Input::WithdrawSteer(REQUEST);
    check([starting(1, task()), steered(1, REQUEST)], withdraw(), &["sa-1 SteerAnswered(1, Undelivered)"]);
    check([working(1, task()), steered(1, REQUEST)], withdraw(), &[]);
}

#[test]
fn a_steers_status_only_becomes_more_certain() {
    let answer = |receipt| SteerAnswered { number: 1, receipt };
    let known = |receipt| [working(1, task()), steered(1, REQUEST), then(1, [answer(receipt)])];
    check(known(Queued), saw(1, answer(Delivered)), &["sa-1 SteerAnswered(1, Delivered)"]);
    check(known(Delivered), saw(1, answer(Queued)), &[]);
}

#[test]
fn a_steer_that_nobody_saw_arrive_is_unknown_and_is_not_sent_again() {
    check(
        [working(1, task()), steered(1, REQUEST), then(1, [ExecutionEnded(Ending::Stopped(Cause::DaemonLost))])],
        saw(1, cleaned_up()),
        &["sa-1 SteerAnswered(1, Unknown)", "sa-1 CleanupConfirmed(Receipt)"],
    );
}

#[test]
fn only_a_child_whose_role_has_messaging_may_write() {
    check([working(1, talker())], writes(1, Party::Root, None), &["LetterPosted"]);
    check([working(1, task())], writes(1, Party::Root, None), &["refused: Denied"]);
}

#[test]
fn a_wait_ends_with_the_answer_with_the_other_childs_end_or_with_its_timeout() {
    let asked = || [working(1, talker()), working(2, talker()), waiting(1, Party::Child(Handle(2)))];
    let empty_handed = "sa-1 WaitEnded { handed_through: 0 }";
    let answer = writes(2, Party::Child(Handle(1)), None);
    check(asked(), answer, &["sa-1 SteerRequested", "sa-1 WaitEnded { handed_through: 1 }"]);
    check(asked(), stop(2), &["sa-2 ExecutionEnded(Stopped(Stop))", empty_handed]);
    check(asked(), After(500), &[empty_handed]);
}

#[test]
fn two_children_may_not_wait_for_each_other() {
    check(
        [working(1, talker()), working(2, talker()), waiting(1, Party::Child(Handle(2)))],
        writes(2, Party::Child(Handle(1)), Some(500)),
        &["refused: Conflict"],
    );
}
