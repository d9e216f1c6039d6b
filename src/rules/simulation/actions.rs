//! Lists what can happen next in a simulated history, and how often.

use super::launches::{self, launch};
use super::world::World;
use super::{spares, teamwork};
use crate::events::*;
use crate::rules::{self, Input};

type Action = fn(&mut World);

const ACTIONS: &[(u32, Action)] = &[
    (170, run_a_child),
    (16, launch),
    (16, launches::delegate),
    (14, teamwork::steer),
    (24, teamwork::talk),
    (1, teamwork::post),
    (24, teamwork::checkpoint),
    (4, teamwork::collect),
    (8, retry),
    (2, withdraw),
    (3, stop),
    (6, pass_time),
    (12, arrive),
    (2, leave),
    (6, take_inbox),
    (4, record),
    (2, tidy),
    (2, launches::change_settings),
    (2, kill_supervisor),
    (2, repair),
    (2, crash),
    (1, exit_if_idle),
    (24, spares::any),
];

pub fn any(world: &mut World) {
    if world.has_files && world.one_in(6) {
        return super::workspaces::act(world);
    }
    // Each history leaves out some of the actions that end children, so that some trees grow deep and stay busy.
    let is_spared = |weight: u32, index: usize| weight <= 3 && world.temperament >> index & 1 == 1;
    let allowed = ACTIONS.iter().enumerate().filter(|(index, (weight, _))| !is_spared(*weight, *index));
    let allowed: Vec<_> = allowed.map(|(_, action)| action).collect();
    let mut lot = world.rng.u32(..allowed.iter().map(|(weight, _)| weight).sum::<u32>());
    let (_, action) =
        allowed.iter().find(|(weight, _)| lot.checked_sub(*weight).map(|rest| lot = rest).is_none()).unwrap();
    action(world);
}

fn run_a_child(world: &mut World) {
    let Some(handle) = world.rng.choice(world.machine.restless()) else { return launch(world) };
    if world.has_files && world.rng.bool() && world.machine.do_job(handle, &mut world.rng) {
        return;
    }
    let run = world.machine.runs.get_mut(&handle).unwrap();
    if run.news.is_empty() || world.rng.u8(..5) == 0 {
        run.advance(&mut world.rng, world.now, world.temperament >> 63 == 1);
    }
    if let Some(observation) = run.news.pop_front() {
        world.tell(Input::Observed(handle, observation));
    }
}

/// Picks a child, usually one that is still at work.
pub fn some_child(world: &mut World) -> Option<Handle> {
    let is_any = world.one_in(6);
    let children = world.view.handles.all().filter(|child| is_any || !child.is_terminal());
    world.rng.choice(children.map(|child| child.handle).collect::<Vec<_>>())
}

/// Sends a request that may later be sent again, and returns whether it was accepted.
pub fn request_once(world: &mut World, input: Input) -> bool {
    let is_accepted = world.submit(input.clone()).is_ok();
    world.requests.extend(is_accepted.then_some(input));
    is_accepted
}

fn recent_request(world: &mut World) -> Option<Input> {
    world.rng.choice(world.requests.iter().rev().take(6)).cloned()
}

fn retry(world: &mut World) {
    let Some(mut input) = recent_request(world) else { return };
    let was_answered = match &input {
        Input::Launch(admission) => world.acknowledged.contains_key(&admission.request),
        Input::Steer { request, .. } | Input::Post(ParentMessage { id: request, .. }) => world.posted.contains(request),
        _ => false,
    };
    if let Input::Launch(admission) = &mut input {
        // The daemon resolves a retried launch again, which gives it new run ids.
        admission.tasks.iter_mut().for_each(|(run, _)| *run = RunId(world.uuid()));
    }
    let result = world.submit(input);
    assert!(result.is_ok() || !was_answered, "a request was refused after it was acknowledged: {result:?}");
}

fn withdraw(world: &mut World) {
    if let Some(Input::Steer { request, .. }) = recent_request(world) {
        world.tell(Input::WithdrawSteer(request));
    }
}

fn stop(world: &mut World) {
    let cause = world.rng.choice([Cause::Stop, Cause::Abort]).unwrap();
    some_child(world).into_iter().for_each(|handle| world.tell(Input::Stop(vec![handle], cause)));
}

fn pass_time(world: &mut World) {
    world.now = match (world.rng.u8(..8), rules::next_due(&world.view)) {
        (0, Some(due)) => due,
        (1, Some(due)) => Timestamp(due.0 - 1),
        (2, _) => Timestamp(world.now.0 - 500),
        _ => world.now.plus(world.rng.u64(..2000)),
    };
}

pub fn arrive(world: &mut World) {
    if world.parents.is_empty() || (world.parents.len() < 2 && world.one_in(6)) {
        world.start_parent();
    }
    if let Some(index) = world.parents.iter().position(|parent| !parent.is_connected) {
        world.connect(index);
    }
}

fn leave(world: &mut World) {
    let Some(index) = world.rng.choice(0..world.parents.len()) else { return };
    if world.rng.bool() {
        world.tell(Input::StopOwned(world.parents[index].client, Cause::Shutdown));
    }
    world.kill_parent(index);
}

fn take_inbox(world: &mut World) {
    let Some(client) = world.some_client() else { return };
    let unread = world.view.unread().map(|child| child.run).collect();
    world.tell(Input::Announce(unread, Announcement::Boundary));
    world.take_inbox(client);
}

fn record(world: &mut World) {
    if world.some_client().is_some() {
        world.record();
    }
}

fn tidy(world: &mut World) {
    if world.one_in(8) {
        world.tell(Input::Clear);
    }
}

fn kill_supervisor(world: &mut World) {
    if let Some(handle) = world.rng.choice(world.machine.restless()) {
        world.machine.runs.entry(handle).and_modify(|run| run.kill_supervisor());
    }
}

fn repair(world: &mut World) {
    world.machine.end_orphans(Proof::Repair);
}

fn exit_if_idle(world: &mut World) {
    if world.view.handles.unfinished().next().is_none() {
        world.tell(Input::Exit);
        world.commit();
        world.start_daemon();
    }
}

/// Kills the daemon, either alone, or with every other process, or by a power cut.
pub fn crash(world: &mut World) {
    let severity = world.rng.u8(..5);
    if severity >= 2 {
        world.parents.clear();
        world.machine.runs.values_mut().for_each(|run| run.kill_supervisor());
        world.machine.spares.kill_supervisors();
    }
    if severity >= 3 {
        world.machine.end_orphans(Proof::Reboot);
        // Pi never syncs its session file.
        let kept = world.session_file.0.len().saturating_sub(world.rng.usize(..16));
        world.session_file.0.truncate(kept);
    }
    world.start_daemon();
    if world.one_in(3) {
        // The next daemon dies too, during its recovery.
        if world.rng.bool() {
            world.sync();
        }
        world.start_daemon();
    }
}

pub fn crash_and_lose_records(world: &mut World) {
    let from = world.journal.len().saturating_sub(world.rng.usize(1..30));
    let to = world.journal.len().min(from + world.rng.usize(1..12));
    world.journal.splice(from..to, [(world.now, Event::RecordsLost { count: (to - from) as u64 })]);
    world.watch.has_gaps = true;
    world.acknowledged.clear();
    world.posted.clear();
    world.requests.clear();
    world.start_daemon();
}

/// One Pi returns, stops everything, repairs what needs it and reads every report.
pub fn wind_down(world: &mut World) {
    while !world.parents.is_empty() {
        world.kill_parent(0);
    }
    arrive(world);
    for handle in world.view.handles.unfinished().map(|child| child.handle).collect::<Vec<_>>() {
        world.tell(Input::Stop(vec![handle], Cause::Stop));
    }
    world.commit();
    for round in 0.. {
        assert!(round < 1000, "the children never come to rest");
        if world.machine.restless().is_empty() {
            repair(world);
        }
        if world.machine.restless().is_empty() {
            break;
        }
        while !world.machine.restless().is_empty() {
            run_a_child(world);
            // A supervisor that came too late is cut only once its child's workspace is settled.
            if world.has_files && world.one_in(30) {
                world.commit();
            }
        }
        world.commit();
    }
    spares::wind_down(world);
    // A Pi that died between two daemons keeps its notices until its time to reconnect is up.
    world.now = rules::next_due(&world.view).unwrap_or(world.now);
    take_inbox(world);
    record(world);
    world.commit();
}
