//! When a wait for children ends, who is told of a report, and when it counts as collected.

use std::collections::BTreeSet;

use ChildEvent::*;

use super::*;
use crate::rules::{Caller, Join, Ledger, Moment, Reader, Until};

/// Asks whether the parent's wait for `sa-1` and `sa-2`, which times out after 500 ms, is over at `now_ms`.
fn wait_is_over(until: Until, now_ms: u64) -> impl Question {
    move |view: &mut View| {
        let moment = Moment { view, stuck: &BTreeSet::new(), now: START.plus(now_ms) };
        let join = Join::new(vec![Handle(1), Handle(2)], until, Some(START.plus(500)));
        moment.end_of(&join, Some(Caller::Session(PARENT))).iter().map(|end| format!("{end:?}")).collect()
    }
}

/// Asks when `client` should tell its model of each child's end, and what it should do if its model is idle.
fn notices_for(client: ClientId) -> impl Question {
    move |view: &mut View| {
        let (moment, reader) = (Moment { view, stuck: &BTreeSet::new(), now: START }, Reader { client, since: START });
        let notices = view.handles.all().filter_map(|child| Some((child.handle, reader.due(&moment, child).notice?)));
        notices.map(|(handle, (tell, when_idle))| format!("{handle} {tell:?}, if idle {when_idle:?}")).collect()
    }
}

fn waking() -> Launch {
    Launch { wake: true, ..task() }
}

fn shows(child: u64) -> Ledger {
    Ledger { collected: [run(child)].into(), charged: [run(child)].into(), ..Ledger::default() }
}

#[test]
fn a_wait_ends_when_any_or_all_have_ended_or_at_its_timeout() {
    let one_done = || [completed(1, task()), working(2, task())];
    check(one_done(), wait_is_over(Until::Any, 0), &["Joined"]);
    check(one_done(), wait_is_over(Until::All, 0), &[]);
    check(one_done(), wait_is_over(Until::All, 500), &["Expired"]);
}

#[test]
fn a_child_counts_as_ended_only_once_its_lock_is_released() {
    let saved = Launch { conversation: Conversation::New { file: text("a.jsonl") }, ..task() };
    let gone = || {
        [working(1, saved.clone()), working(2, task()), then(1, [ExecutionEnded(Ending::Completed), cleaned_up()])]
            .concat()
    };
    check([gone()], wait_is_over(Until::Any, 0), &[]);
    check([gone(), then(1, [LockReleased])], wait_is_over(Until::Any, 0), &["Joined"]);
}

#[test]
fn a_message_for_the_parent_interrupts_its_wait() {
    let message = ParentMessage { id: REQUEST, to: PARENT, from: Party::Child(Handle(1)), body: body(), asks: false };
    let history = [working(1, task()), working(2, task()), vec![Event::LetterPosted(message)]];
    check(history, wait_is_over(Until::All, 0), &["Interrupted(Message)"]);
}

#[test]
fn a_report_wakes_an_idle_parent_once_unless_somebody_stopped_the_child() {
    let (told, aborted) = (then(1, [Announced(Announcement::Wake)]), ended(1, Ending::Stopped(Cause::Abort)));
    check([completed(1, waking())], notices_for(PARENT), &["sa-1 AtBoundary, if idle Wake"]);
    check([completed(1, task())], notices_for(PARENT), &["sa-1 AtBoundary, if idle Notify"]);
    check([completed(1, waking()), told], notices_for(PARENT), &["sa-1 AtBoundary, if idle Nothing"]);
    check([working(1, waking()), aborted], notices_for(PARENT), &["sa-1 WithPrompt, if idle Notify"]);
}

#[test]
fn another_pi_is_told_only_once_the_one_that_launched_the_child_has_left() {
    let shared = || [completed(1, waking()), connected(OTHER_PI)].concat();
    check([shared()], notices_for(OTHER_PI), &[]);
    let left = vec![Event::ClientLeft { client: PARENT }];
    check([shared(), left], notices_for(OTHER_PI), &["sa-1 OnReturn, if idle Notify"]);
}

#[test]
fn a_batch_is_announced_when_its_last_child_has_ended() {
    let second = Admitted { run: run(2), request: launch_of(1), client: PARENT, launch: Box::new(task()) };
    let batch = || [completed(1, task()), then(2, [second.clone()])].concat();
    check([batch()], notices_for(PARENT), &[]);
    let both = ["sa-1 AtBoundary, if idle Notify", "sa-2 AtBoundary, if idle Notify"];
    check([batch(), ended(2, Ending::Completed)], notices_for(PARENT), &both);
}

#[test]
fn a_report_is_collected_and_charged_when_the_session_file_shows_it() {
    check([completed(1, task())], Input::Record(shows(1)), &["sa-1 Collected", "sa-1 Charged"]);
    check([working(1, task())], Input::Record(shows(1)), &[]);
}

#[test]
fn what_the_session_file_has_lost_is_delivered_and_charged_again() {
    let collected = || [completed(1, task()), then(1, [Collected, Charged])];
    check(collected(), Input::Record(Ledger::default()), &[]);
    check(collected(), Input::Reconcile(Ledger::default()), &["sa-1 CollectionRevoked", "sa-1 ChargeRevoked"]);
}

#[test]
fn a_descendants_report_is_collected_by_its_lead_and_paid_for_by_the_session() {
    let team = || [working(1, task()), completed(2, led_by(1))];
    check(team(), Input::Record(shows(2)), &["sa-2 Charged"]);
    check(team(), Input::Collect(Handle(1), vec![run(2)]), &["sa-2 Collected"]);
}
