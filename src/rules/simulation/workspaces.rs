//! Histories in which children change files: in worktrees, under the lease and through gates.

use std::collections::BTreeSet;

use strum::VariantNames;

use super::disk::Change;
use super::world::{World, body, longest_text};
use super::{STEPS, actions, explore, invariants, teamwork};
use crate::events::WorkspaceEvent::*;
use crate::events::*;
use crate::projections::{Child, Standing};
use crate::rules::{Disposal, GateStep, Input, Placement};

/// Histories with a lower seed leave files alone.
pub const FIRST_SEED: u64 = 1000;

pub fn placement(world: &mut World, run: RunId, lead: Option<&Child>) -> Placement {
    if !world.has_files {
        return Placement::default();
    }
    let with_worktree = world.view.handles.all().filter(|child| child.workspace.work.is_some());
    let earlier = world.rng.choice(with_worktree.map(|child| child.handle).collect::<Vec<_>>());
    let kept = some_kept(world);
    let text = longest_text;
    let (path, cwd, checkout, repository) = (text("/tree"), text("/tree"), text("/project"), text("/project/.git"));
    // A lead that has the lease lends it.
    let lender = lead.filter(|lead| lead.workspace.lease.is_some()).map(|lead| lead.run.to_string());
    let lease = LeaseRequired { checkout: checkout.clone(), file: text(&lender.unwrap_or_default()) };
    let (heir_of, mut events) = match world.rng.u8(..12) {
        kind @ 0..5 => {
            let options = [SharingAllowed, SetupAssigned(text("[]"))].into_iter().take(usize::from(kind));
            let worktree = WorktreeAssigned(Worktree { name: run, path, cwd, checkout, repository });
            (None, [worktree].into_iter().chain(options).collect())
        }
        5 => (earlier, Vec::new()),
        6 | 7 => (kept, Vec::new()),
        // Only a writer has writers below it.
        8 | 9 if lead.is_none_or(|lead| lead.workspace.lease.is_some()) => (None, vec![lease]),
        _ => (None, vec![WorktreeDeclined(text("no repository"))]),
    };
    let required_by = if world.rng.bool() { RequiredBy::User } else { RequiredBy::Caller };
    events.extend(world.one_in(5).then_some(ReviewRequired(required_by)));
    events.extend(world.one_in(5).then(|| CheckAssigned { name: text("test"), required_by, timeout_ms: 1000 }));
    events.extend(world.rng.bool().then(|| GateAssigned(text("/desk"))));
    Placement { heir_of, events }
}

fn some_kept(world: &mut World) -> Option<Handle> {
    let kept = world.view.handles.all().filter(|child| child.workspace.kept().is_some());
    world.rng.choice(kept.map(|child| child.handle).collect::<Vec<_>>())
}

pub fn act(world: &mut World) {
    match world.rng.u8(..16) {
        0 | 1 => dispose(world),
        2 => undo(world),
        3 => drop(world.some_speaker().map(|handle| world.submit(Input::Check(handle)))),
        _ => call_gate(world),
    }
}

fn undo(world: &mut World) {
    let spent = world.view.handles.all().filter(|child| child.workspace.work.as_ref().is_some_and(|it| it.is_spent()));
    if let Some(handle) = world.rng.choice(spent.map(|child| child.handle).collect::<Vec<_>>()) {
        let request = RequestId(uuid::Uuid::from_u128(world.rng.u128(..)));
        let is_accepted = world.submit(Input::Dispose(handle, Disposal::Undo, request)).is_ok();
        if is_accepted && world.one_in(3) {
            world.sync();
            actions::crash(world);
        }
    }
}

fn dispose(world: &mut World) {
    let handle = if world.one_in(4) { actions::some_child(world) } else { some_kept(world) };
    let (Some(handle), with_markers) = (handle, world.rng.bool()) else { return };
    let disposal = if world.one_in(3) {
        Disposal::Discard
    } else if world.one_in(3) {
        Disposal::ApplyForModel
    } else {
        Disposal::Apply { with_markers }
    };
    let request = RequestId(uuid::Uuid::from_u128(world.rng.u128(..)));
    if world.submit(Input::Dispose(handle, disposal, request)).is_ok() {
        assert!(world.submit(Input::Dispose(handle, disposal, request)).is_ok(), "a retry for {handle} was refused");
        let work = world.view.handles.get(handle).unwrap().workspace.work.as_ref().unwrap();
        assert!(
            disposal != Disposal::ApplyForModel || work.review != Some(RequiredBy::User),
            "a model applied {handle}"
        );
        let name = work.worktree.name;
        world.machine.disk.disposed.insert(name);
        world.machine.disk.worktrees.entry(name).or_default().is_discarded |= disposal == Disposal::Discard;
    }
}

/// Mostly the step that is due, with the right token.
fn call_gate(world: &mut World) {
    let Some(handle) = world.some_speaker() else { return };
    let latest = world.view.handles.get(handle).and_then(|child| child.workspace.hypotheses.last().cloned());
    let (number, is_forged) = (latest.as_ref().map_or(1, |it| it.number), world.one_in(8));
    let (token, change) = (Hash([number as u8; 32]), body(&mut world.rng));
    let commit = GateStep::Commit { number, token: if is_forged { Hash::default() } else { token }, change };
    let standing = latest.map(|it| it.standing);
    let is_certified = matches!(standing, Some(Standing::Certified { .. }));
    let step = match (world.rng.u8(..12), standing) {
        (0, _) => GateStep::Abort { number },
        (1, _) | (_, Some(Standing::Certified { .. })) => commit,
        (_, Some(Standing::Open | Standing::Refuted(_))) => GateStep::Verify { number, token },
        _ => GateStep::Hypothesize(change),
    };
    let is_commit = matches!(step, GateStep::Commit { .. });
    let is_accepted = world.submit(Input::Gate(handle, step)).is_ok();
    assert!(!(is_commit && is_accepted) || (is_certified && !is_forged), "{handle} committed without a certificate");
}

/// Nothing is half applied, every report is true, and each worktree that is left belongs to exactly one child.
pub fn at_rest(world: &World) {
    let (disk, children) = (&world.machine.disk, || world.view.handles.all());
    assert_eq!(disk.leases, []);
    for (name, tree) in &disk.worktrees {
        let works = children().filter_map(|child| child.workspace.work.as_ref());
        let works: Vec<_> = works.filter(|work| work.worktree.name == *name).collect();
        let integrated = works.iter().filter(|work| matches!(work.fate, Some(Fate::Integrated { .. }))).count();
        assert_eq!(tree.change, [Change::None, Change::Whole][integrated], "the work in {name}");
        assert_eq!(works.iter().filter(|work| work.is_kept()).count(), usize::from(tree.exists), "keepers of {name}");
    }
    for ((handle, number), change) in &disk.commits {
        let standing = &world.view.handles.get(*handle).unwrap().workspace.hypothesis(*number).unwrap().standing;
        let is_committed = matches!(standing, Standing::Settled(CommitOutcome::Committed(_)));
        assert_eq!(*change, if is_committed { Change::Whole } else { Change::None }, "commit {number} of {handle}");
    }
}

#[test]
fn a_crash_at_any_step_leaves_no_change_half_applied_and_no_work_lost() {
    explore(FIRST_SEED..FIRST_SEED + 5, 2 * STEPS, |world| {
        let mut world = world.clone();
        actions::crash(&mut world);
        actions::wind_down(&mut world);
        invariants::at_rest(&world);
    });
}

#[test]
fn long_histories_reach_every_event_and_never_deadlock() {
    let mut visits = 0;
    let worlds = explore(FIRST_SEED + 112..FIRST_SEED + 124, 8 * STEPS, |world| {
        visits += 1;
        if visits % 100 == 0 {
            teamwork::let_everyone_finish(&mut world.clone());
        }
    });
    let reached: BTreeSet<_> = worlds.iter().flat_map(|world| &world.journal).map(|(_, event)| event.kind()).collect();
    let missed: Vec<_> = WorkspaceEvent::VARIANTS.iter().filter(|kind| !reached.contains(*kind)).collect();
    assert!(missed.is_empty() || std::env::var_os("SEEDS").is_some(), "{missed:?} never happened");
}
