//! What children ask of the daemon, and the messages that go between them, the session and the user.

use super::actions::{arrive, request_once, some_child};
use super::world::{World, body, longest_text};
use crate::events::*;
use crate::projections::Child;
use crate::rules::{self, Checkpoint, Input, Observation, Talk};

/// Makes a message. Some are small, and some are too large to be returned together.
fn words(world: &mut World) -> Body {
    Body { bytes: world.rng.u64(1..30_000), ..body(&mut world.rng) }
}

pub fn steer(world: &mut World) {
    let Some(handle) = some_child(world) else { return };
    let lead = if world.rng.bool() { world.some_speaker() } else { None };
    let from = match lead.filter(|lead| rules::find(&world.view, Some(*lead), &handle.to_string()).is_ok()) {
        Some(lead) => Party::Child(lead),
        None => world.rng.choice([Party::Root, Party::User]).unwrap(),
    };
    let delivery = world.rng.choice([Delivery::Steer, Delivery::FollowUp, Delivery::Inbox]).unwrap();
    let (request, message) =
        (RequestId(world.uuid()), ChildMessage { body: words(world), from, delivery, asks: false });
    request_once(world, Input::Steer { handle, request, message });
}

pub fn talk(world: &mut World) {
    let Some(speaker) = world.some_speaker() else { return };
    let other = some_child(world).filter(|_| !world.one_in(4));
    let name = other.map_or("parent".to_owned(), |handle| handle.to_string());
    let Ok(to) = rules::recipient(&world.view, world.view.handles.get(speaker).unwrap(), &name) else { return };
    let message = (!world.one_in(6)).then(|| (to, words(world)));
    let wait_ms = (message.is_none() || world.rng.bool()).then(|| world.rng.u64(1..20_000));
    let request = RequestId(world.uuid());
    if world.submit(Input::Talk(Talk { speaker, request, message, wait_ms })).is_ok() && wait_ms.is_some() {
        world.machine.runs.get_mut(&speaker).unwrap().waits.push(request);
    }
}

pub fn post(world: &mut World) {
    let Some(to) = world.some_client() else { return };
    let letter = ParentMessage { id: RequestId(world.uuid()), to, from: Party::User, body: words(world), asks: false };
    request_once(world, Input::Post(letter));
}

pub fn collect(world: &mut World) {
    let Some(lead) = world.some_speaker() else { return };
    let runs = world.view.handles.all().rev().take(8).map(|child| child.run).collect();
    world.read_by_leads.extend(world.view.handles.led_by(lead).map(|child| child.run));
    world.tell(Input::Collect(lead, runs));
}

/// Checks that a child is stopped at a checkpoint exactly when the watch's own sums say so.
pub fn checkpoint(world: &mut World) {
    use Checkpoint::*;
    let Some(handle) = world.some_speaker() else { return };
    let failed = ProviderFailed { is_transient: world.rng.bool() };
    let at = [BeforeRequest, BeforeTools, AfterTools, AfterTools, failed, SwitchFailed, BeforeSettling];
    let at = world.rng.choice(at).unwrap();
    world.commit();
    if at == AfterTools && !world.machine.runs.get_mut(&handle).unwrap().end_turn() {
        return;
    }
    let has_ended = |world: &World| world.view.handles.get(handle).unwrap().ended.is_some();
    let must_end = match at {
        Checkpoint::UsageLimit { .. } => unreachable!("only the simulation of workflows has usage limits"),
        _ if has_ended(world) => true,
        BeforeRequest | AfterTools => world.watch.spending.forbids_request(handle, &world.watch.lineage),
        BeforeTools => world.watch.spending.forbids_tools(handle),
        ProviderFailed { .. } | SwitchFailed | BeforeSettling => false,
    };
    world.tell(Input::Checkpoint(handle, at));
    assert_eq!(has_ended(world), must_end, "whether {handle} has ended after {at:?}");
}

/// Everyone answers what they are asked, and a lead finishes only after its children. No time passes.
pub fn let_everyone_finish(world: &mut World) {
    // A launch that was queued through a crash waits for its own Pi.
    while world.parents.is_empty() || world.parents.iter().any(|parent| !parent.is_connected) {
        arrive(world);
    }
    // If that Pi died while the daemon was down, only a timer notices, and no time passes here.
    let waiting = world.view.handles.open().filter(|child| child.awaits_environment());
    for client in waiting.map(|child| child.client).collect::<Vec<_>>() {
        if world.parents.iter().all(|parent| parent.client != client) {
            world.tell(Input::Disconnect(client));
        }
    }
    for round in 0.. {
        world.commit();
        let unfinished: Vec<_> = world.view.handles.unfinished().cloned().collect();
        if unfinished.is_empty() {
            return;
        }
        let stuck = || Vec::from_iter(unfinished.iter().map(|it| (it.handle, it.stage, it.mailbox.wait)));
        assert!(round < 400, "a deadlock: {:#?}", stuck());
        world.machine.end_orphans(Proof::Repair);
        for child in &unfinished {
            answer(world, child);
        }
        for handle in world.machine.restless() {
            world.machine.do_job(handle, &mut world.rng);
            let is_leading = world.view.handles.led_by(handle).any(|child| !child.is_terminal());
            let run = world.machine.runs.get_mut(&handle).unwrap();
            if !run.is_at_work() {
                run.advance(&mut world.rng, world.now, false);
            } else if !is_leading && run.waits.is_empty() {
                run.news.push_back(Observation::Settled { error: Some(longest_text("503")) });
            }
            world.hear_out(handle);
        }
    }
}

fn answer(world: &mut World, asker: &Child) {
    let Some(wait) = asker.mailbox.wait else { return };
    let from = wait.awaited.unwrap_or(asker.launcher());
    let is_waiting = |handle| world.view.handles.get(handle).is_some_and(|it| it.mailbox.wait.is_some());
    if wait.awaited.is_some() && matches!(from, Party::Child(handle) if is_waiting(handle)) {
        return;
    }
    let (request, body) = (RequestId(world.uuid()), words(world));
    let message = ChildMessage { body, from, delivery: Delivery::Steer, asks: false };
    world.submit(Input::Steer { handle: asker.handle, request, message }).ok();
}
