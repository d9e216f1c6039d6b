//! How many spares there are, and which launch gets one.

use super::*;
use crate::rules::spare_demand::{KEEP_SPARE_MS, REFILL_DELAY_MS};
use crate::rules::{SpareDemand, SpareInput, SpareSettings, spares_for, step};

fn spare() -> Vec<Event> {
    let life =
        [SpareEvent::Requested { owner: PARENT }, SpareEvent::Supervised(process()), SpareEvent::Spawned(process())];
    life.map(|event| Event::Spare(run(50), event)).into()
}

/// Returns the decisions that follow when `tell` is told to a client's `SpareDemand`, and then at each of `times_ms`.
fn demand(tell: impl FnOnce(&mut SpareDemand) -> Option<SpareInput>, times_ms: &[u64]) -> impl Question {
    move |view: &mut View| {
        let mut demand = SpareDemand::default();
        demand.configure(PARENT, Some(SpareSettings { max_running: 2, has_changed: false }));
        let apply = |view: &mut View, input| decision(step(view, Some(Input::Spare(input)), START));
        let mut lines = tell(&mut demand).map(|input| apply(view, input)).unwrap_or_default();
        for ms in times_ms {
            for input in demand.advance(view, START.plus(*ms), new_run) {
                lines.extend(apply(view, input).iter().map(|line| format!("{ms} ms: {line}")));
            }
        }
        lines
    }
}

fn new_run() -> RunId {
    RunId(uuid::Uuid::new_v4())
}

fn launched(demand: &mut SpareDemand) -> Option<SpareInput> {
    demand.launched(PARENT, 1, START);
    None
}

#[test]
fn each_launch_that_the_model_is_writing_gets_a_spare_as_far_as_slots_are_free() {
    let three = || demand(|it| it.expect(PARENT, 3, new_run), &[]);
    check([], three(), &["spare Requested", "spare Requested"]);
    check([working(1, task())], three(), &["spare Requested"]);
    check([working(1, task()), spare()], three(), &[]);
}

#[test]
fn after_a_launch_one_spare_is_started_once_no_child_is_starting() {
    let soon = || demand(launched, &[0, REFILL_DELAY_MS, 2 * REFILL_DELAY_MS]);
    check([working(1, task())], soon(), &["100 ms: spare Requested"]);
    check([starting(1, task())], soon(), &[]);
}

#[test]
fn the_kept_spare_is_retired_after_five_minutes() {
    check([spare()], demand(launched, &[KEEP_SPARE_MS - 1, KEEP_SPARE_MS]), &["300000 ms: spare Retired(Surplus)"]);
}

#[test]
fn a_spare_is_retired_when_its_configuration_changes_its_owner_leaves_or_its_daemon_dies() {
    let changed =
        |it: &mut SpareDemand| it.configure(PARENT, Some(SpareSettings { max_running: 2, has_changed: true }));
    check([spare()], demand(changed, &[]), &["spare Retired(Stale)"]);
    check([spare()], Input::Disconnect(PARENT), &["ClientLeft", "spare Retired(OwnerLeft)"]);
    check([spare()], new_daemon(), &["DaemonStarted", "spare Retired(DaemonLost)"]);
}

#[test]
fn a_launch_takes_over_a_spare_unless_it_has_to_wait() {
    let offered = |view: &mut View| {
        let mut admission = admission([task()]);
        admission.tasks[0].0 = spares_for(view, &admission, |_| true)[0].unwrap_or(run(100));
        admit(admission).put(view)
    };
    check([spare()], offered, &["sa-1 Admitted", "sa-1 LaunchStarted", "spare Adopted", "sa-1 SupervisorStarted"]);
    check([spare(), working(1, task()), working(2, task())], offered, &["sa-3 Admitted"]);
}
