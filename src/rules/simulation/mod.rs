//! The rules and the view in a made-up world: seeded histories, with a crash tried at every step.
//!
//! To repeat a failure, or to search further: `SEEDS=17..18 cargo test simulation`.

mod actions;
mod disk;
mod executor;
mod invariants;
mod launches;
mod parents;
mod spares;
mod teamwork;
mod watch;
mod workflows;
mod workspaces;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;

use strum::VariantNames;
use world::World;

use crate::events::{Ending, Event, Resource, WorkspaceEvent};

const STEPS: usize = 200;

struct PrintOnFailure(u64);

impl Drop for PrintOnFailure {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("failed with SEEDS={}..{}", self.0, self.0 + 1);
        }
    }
}

/// Runs one history for each seed, and shows `visit` every state in which a crash could find it.
fn explore(default_seeds: Range<u64>, steps: usize, mut visit: impl FnMut(&World)) -> Vec<World> {
    let chosen = std::env::var("SEEDS").ok().map(|seeds| {
        let (from, to) = seeds.split_once("..").expect("SEEDS looks like 0..100");
        from.parse().unwrap()..to.parse().unwrap()
    });
    let run = |seed| {
        let _seed = PrintOnFailure(seed);
        let mut world = World::new(seed);
        for _ in 0..steps {
            actions::any(&mut world);
            visit(&world);
            // One time in four, the next input shares this one's sync.
            if world.rng.u8(..4) > 0 {
                if world.sync() {
                    visit(&world);
                }
                world.act_and_answer();
            }
        }
        actions::wind_down(&mut world);
        invariants::at_rest(&world);
        world
    };
    chosen.unwrap_or(default_seeds).map(run).collect()
}

#[test]
fn a_crash_at_any_step_loses_nothing_and_repeats_nothing() {
    explore(0..12, STEPS, |world| {
        let mut world = world.clone();
        actions::crash(&mut world);
        actions::wind_down(&mut world);
        invariants::at_rest(&world);
    });
}

#[test]
fn children_that_wait_for_each_other_all_finish_without_a_stop_or_a_timeout() {
    let mut visits = 0;
    explore(300..324, 3 * STEPS, |world| {
        visits += 1;
        if visits % 8 == 0 {
            teamwork::let_everyone_finish(&mut world.clone());
        }
    });
}

#[test]
fn lost_records_never_repeat_work_or_free_a_lock_in_use() {
    explore(100..106, STEPS, |world| {
        let mut world = world.clone();
        actions::crash_and_lose_records(&mut world);
        actions::wind_down(&mut world);
        invariants::nothing_is_pending(&world);
    });
}

#[test]
fn long_histories_keep_every_invariant_and_reach_every_event() {
    let worlds = explore(200..224, 8 * STEPS, |_| {});
    let reached: BTreeSet<_> = worlds.iter().flat_map(|world| &world.journal).map(|(_, event)| event.kind()).collect();
    let missed: Vec<_> = Event::kinds()
        .filter(|kind| !reached.contains(kind) && !workflows::covers(kind) && !WorkspaceEvent::VARIANTS.contains(kind))
        .collect();
    let children = || worlds.iter().flat_map(|world| world.view.handles.all());
    let endings: Vec<_> = children().filter_map(|child| Some(&child.ended.as_ref()?.ending)).collect();
    // A few chosen seeds need not reach everything.
    if worlds.len() >= 24 {
        use Resource::*;
        for resource in [Requests, ToolCalls, Cost, LeadsCost, BudgetTokens, BudgetCost] {
            assert!(endings.contains(&&Ending::Exhausted(resource)), "nobody ran out of {resource:?}");
        }
        assert!(children().any(|child| child.launch.depth >= 3), "no tree grew three deep");
        // The first four take damage, and the simulated clock never jumps.
        assert_eq!(missed, ["records_lost", "journal_rebuilt", "loss_reported", "body_lost", "clock_jumped"]);
    }
}
