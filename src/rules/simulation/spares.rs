//! Simulates the real state of spares' processes and what can happen to them, and checks what must hold.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::executor::{Machine, Run};
use super::world::{World, process};
use crate::events::*;
use crate::projections::{ProcessIntent, Stage, View};
use crate::rules::spare_demand::KEEP_SPARE_MS;
use crate::rules::{self, Admission, Input, SpareDemand, SpareInput, SpareSettings};

#[derive(Clone, Default)]
pub struct Spares {
    all: BTreeMap<RunId, Spare>,
    dispatched: BTreeSet<(RunId, ProcessIntent)>,
    pub demand: SpareDemand,
    needs: BTreeMap<ClientId, Need>,
}

/// What a client has done that justifies spares, kept apart from `SpareDemand` so that it can be checked.
#[derive(Clone, Default)]
struct Need {
    expected: usize,
    last_launch: Option<Timestamp>,
    /// Each expected launch and each launch that was made allows one spare to be started.
    allowed_starts: usize,
}

#[derive(Clone, Default)]
struct Spare {
    has_supervisor: bool,
    has_tree: bool,
    was_supervised: bool,
    was_spawned: bool,
    is_cut: bool,
    is_retired: bool,
    receipt: Option<Proof>,
    /// The child that has adopted the spare's processes.
    child: Option<Handle>,
    /// The cleanup that the daemon waits to hear of.
    awaited: Option<ProcessIntent>,
    news: VecDeque<SpareEvent>,
}

impl Spares {
    pub fn catch_up(&mut self, view: &View) {
        let owed = view.spares.iter().filter_map(|spare| Some((spare.run, spare.lifecycle().intent()?))).collect();
        let earlier = std::mem::replace(&mut self.dispatched, owed);
        for &(run, intent) in self.dispatched.difference(&earlier) {
            let spare = self.all.entry(run).or_default();
            let once = |done: &mut bool| assert!(!std::mem::replace(done, true), "{intent:?} twice for {run}");
            match intent {
                ProcessIntent::Supervise => {
                    once(&mut spare.was_supervised);
                    spare.has_supervisor = true;
                    spare.news.push_back(SpareEvent::Supervised(process(4)));
                }
                ProcessIntent::Spawn => {
                    once(&mut spare.was_spawned);
                    spare.has_tree = spare.has_supervisor;
                    spare.news.extend(
                        [SpareEvent::Spawned(process(5)), SpareEvent::Ready].into_iter().filter(|_| spare.has_tree),
                    );
                }
                ProcessIntent::Terminate | ProcessIntent::AwaitProof => spare.awaited = Some(intent),
            }
        }
        for (run, spare) in &mut self.all {
            spare.is_cut |= !view.spares.get(*run).is_some_and(|it| it.is_waiting());
        }
    }

    pub fn lose_daemon(&mut self) {
        self.dispatched.clear();
        (self.demand, self.needs) = Default::default();
        self.all
            .values_mut()
            .for_each(|spare| (spare.is_cut, spare.awaited, spare.news) = (true, None, VecDeque::new()));
    }

    pub fn kill_supervisors(&mut self) {
        self.all.values_mut().for_each(|spare| spare.has_supervisor = false);
    }

    pub fn end_orphans(&mut self, proof: Proof) {
        for spare in self.all.values_mut().filter(|spare| !spare.has_supervisor) {
            spare.has_tree = false;
            spare.receipt.get_or_insert(proof);
        }
    }

    fn restless(&self) -> Vec<RunId> {
        let can_move = |it: &Spare| !it.news.is_empty() || it.awaited.is_some() || it.has_supervisor && it.is_cut;
        self.all.iter().filter(|(_, spare)| can_move(spare)).map(|(run, _)| *run).collect()
    }
}

/// Checks a synced event against the simulated processes. An adoption moves the processes to the child.
pub fn see(machine: &mut Machine, event: &Event) {
    let Event::Spare(run, event) = event else { return };
    let spare = machine.spares.all.entry(*run).or_default();
    match event {
        SpareEvent::Requested { owner } => {
            let allowed = &mut machine.spares.needs.entry(*owner).or_default().allowed_starts;
            *allowed = allowed.checked_sub(1).expect("a spare was started that no launch called for");
        }
        SpareEvent::Retired(_) => spare.is_retired = true,
        SpareEvent::Adopted(handle) => {
            assert!(spare.was_spawned && !spare.is_retired && spare.child.is_none(), "{handle} got an unfit spare");
            let mut taken = Run::default();
            (taken.was_supervised, taken.has_supervisor, taken.has_tree) = (true, true, spare.has_tree);
            if !spare.has_supervisor {
                taken.kill_supervisor();
            }
            assert!(machine.runs.insert(*handle, taken).is_none(), "{handle} has processes of its own");
            (spare.child, spare.has_supervisor, spare.has_tree) = (Some(*handle), false, false);
        }
        SpareEvent::CleanupConfirmed { proof, .. } => {
            assert!(!spare.has_tree, "the spare {run} is confirmed gone ({proof:?}), and alive");
            assert!(*proof != Proof::NeverStarted || !spare.was_spawned, "the spare {run} did start");
        }
        _ => {}
    }
}

/// Does what the daemon does for spares at the end of each step.
pub fn follow_demand(world: &mut World) {
    let World { machine, view, rng, now, .. } = world;
    let inputs = machine.spares.demand.advance(view, *now, || RunId(uuid::Uuid::from_u128(rng.u128(..))));
    submit(world, inputs);
}

fn submit(world: &mut World, inputs: impl IntoIterator<Item = SpareInput>) {
    let waiting = |world: &World| world.view.spares.iter().filter(|spare| spare.is_waiting()).count();
    for input in inputs {
        let before = waiting(world);
        let slots = if let SpareInput::Provide { max_running, .. } = input { max_running as usize } else { 0 };
        world.tell(Input::Spare(input));
        let running = world.view.handles.unfinished().filter(|it| it.stage > Stage::Queued && it.ended.is_none());
        assert!(waiting(world) <= before.max(slots.saturating_sub(running.count())), "too many spares");
    }
}

fn configure(world: &mut World, owner: ClientId) {
    let settings = SpareSettings { max_running: world.limits.max_running, has_changed: world.one_in(16) };
    let settings = (!world.one_in(24)).then_some(settings);
    let stale = world.machine.spares.demand.configure(owner, settings);
    submit(world, stale);
    let may_keep = settings.is_some_and(|settings| !settings.has_changed);
    assert!(may_keep || world.view.spares.waiting_for(owner).next().is_none(), "a stale spare was kept");
}

pub fn after_sync(World { view, machine, now, .. }: &World) {
    for (owner, need) in &machine.spares.needs {
        let is_recent = need.last_launch.is_some_and(|at| *now < at.plus(KEEP_SPARE_MS));
        let needed = need.expected.max(is_recent.into());
        assert!(view.spares.waiting_for(*owner).count() <= needed, "a spare is kept that nobody expects to use");
    }
    for spare in view.spares.iter().filter(|spare| spare.is_waiting()) {
        assert!(view.clients.contains(spare.owner), "the spare {} has no owner", spare.run);
        assert!(view.handles.by_run(spare.run).is_none(), "the spare {} was promised and not adopted", spare.run);
    }
}

pub fn offer(world: &mut World, admission: &mut Admission) {
    if admission.tasks.iter().all(|(_, launch)| launch.lead().is_none()) {
        let (owner, count) = (admission.client, admission.tasks.len());
        configure(world, owner);
        world.machine.spares.demand.launched(owner, count, world.now);
        let need = world.machine.spares.needs.entry(owner).or_default();
        (need.expected, need.last_launch) = (need.expected.saturating_sub(count), Some(world.now));
        need.allowed_starts += 1;
    }
    let fits = |index: usize| {
        let launch = &admission.tasks[index].1;
        launch.lead().is_none() && matches!(launch.conversation, Conversation::New { .. })
    };
    let spares = rules::spares_for(&world.view, admission, fits);
    for ((run, _), spare) in admission.tasks.iter_mut().zip(spares) {
        *run = spare.unwrap_or(*run);
    }
}

pub fn any(world: &mut World) {
    let Some(owner) = world.some_client() else { return };
    match world.rng.u8(..24) {
        0..5 => {
            configure(world, owner);
            let World { machine: Machine { spares, .. }, rng, .. } = world;
            let (count, need) = (rng.usize(..4), spares.needs.entry(owner).or_default());
            (need.expected, need.allowed_starts) = (count, need.allowed_starts + count);
            let provide = spares.demand.expect(owner, count, || RunId(uuid::Uuid::from_u128(rng.u128(..))));
            submit(world, provide);
        }
        5 => world.now = world.machine.spares.demand.next_due().unwrap_or(world.now).max(world.now),
        6 => {
            let supervised = world.machine.spares.all.values_mut().filter(|spare| spare.has_supervisor);
            if let Some(spare) = world.rng.choice(supervised.collect::<Vec<_>>()) {
                spare.has_supervisor = false;
                spare.news.extend((!spare.is_cut).then_some(SpareEvent::Retired(Retirement::Died)));
            }
        }
        _ => advance(world),
    }
}

/// Makes one thing happen to each spare for which something can.
fn advance(world: &mut World) {
    for run in world.machine.spares.restless() {
        let Machine { spares, runs, .. } = &mut world.machine;
        let spare = spares.all.get_mut(&run).unwrap();
        if spare.is_cut && spare.has_supervisor && world.rng.u8(..8) > 0 {
            (spare.has_supervisor, spare.has_tree, spare.receipt) = (false, false, Some(Proof::Receipt));
        }
        // If the record of the adoption was lost, the daemon is really asking about the child's processes.
        let receipt = spare.receipt.filter(|_| spare.child.is_none_or(|handle| !runs[&handle].has_tree));
        match (spare.awaited, receipt) {
            (Some(_), Some(proof)) => {
                spare.awaited = None;
                spare.news.push_back(SpareEvent::CleanupConfirmed { proof, leftovers: Leftovers::default() });
            }
            (Some(ProcessIntent::Terminate), None) => {
                spare.awaited = None;
                spare.news.push_back(SpareEvent::CleanupUnconfirmed(Doubt::SupervisorLost));
            }
            _ => {}
        }
        if let Some(fact) = spare.news.pop_front() {
            world.tell(Input::Spare(SpareInput::Saw(run, fact)));
        }
    }
}

/// Call this once the spares' owners have left and the children are at rest.
pub fn wind_down(world: &mut World) {
    for round in 0.. {
        assert!(round < 1000, "the spares never come to rest");
        world.machine.spares.end_orphans(Proof::Repair);
        if world.machine.spares.restless().is_empty() {
            break;
        }
        advance(world);
        world.commit();
    }
    assert!(world.view.spares.is_empty(), "{:?} are left", world.view.spares);
    assert!(world.machine.spares.all.values().all(|spare| !spare.has_tree && !spare.has_supervisor));
}
