//! Decides how many spares each client should have, and when to start them.
//!
//! The demand is not journaled. A daemon's spares die with it, so a new daemon starts from none.

use std::collections::BTreeMap;

use super::spares::{SpareInput, room_for_spares};
use crate::events::{ClientId, Retirement, RunId, Timestamp};
use crate::projections::{Stage, View};

/// After a launch, one spare is kept this long for the next.
pub const KEEP_SPARE_MS: u64 = 5 * 60 * 1000;
/// This pause lets children that have just got their tasks ask their models before a starting spare competes with them.
pub const REFILL_DELAY_MS: u64 = 100;

/// Says how a spare for a client would be started now.
#[derive(Clone, Copy, Debug)]
pub struct SpareSettings {
    pub max_running: u32,
    /// Whether it would differ from the spares that the client already has.
    pub has_changed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct SpareDemand(BTreeMap<ClientId, Demand>);

#[derive(Clone, Debug, Default)]
struct Demand {
    max_running: u32,
    /// Counts the launches that the client's model is writing, or has written and not yet made.
    expected: usize,
    keep_until: Option<Timestamp>,
    refill: Refill,
}

/// The kept spare is requested once for each launch, so that one which cannot start is not tried again and again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Refill {
    #[default]
    Done,
    Owed,
    Due(Timestamp),
}

impl SpareDemand {
    /// Takes the client's present settings, or `None` if it should have no spares. Spares that no longer fit are retired.
    pub fn configure(&mut self, owner: ClientId, settings: Option<SpareSettings>) -> Option<SpareInput> {
        match settings {
            Some(settings) => self.0.entry(owner).or_default().max_running = settings.max_running,
            None => drop(self.0.remove(&owner)),
        }
        let is_stale = settings.is_none_or(|settings| settings.has_changed);
        is_stale.then_some(SpareInput::Cut { owner, keep: 0, why: Retirement::Stale })
    }

    /// The client's model is writing `count` launches, so it should have that many spares.
    pub fn expect(&mut self, owner: ClientId, count: usize, new_run: impl FnMut() -> RunId) -> Option<SpareInput> {
        let demand = self.0.get_mut(&owner)?;
        demand.expected = count;
        Some(demand.provide(owner, count, new_run))
    }

    /// The client has made `count` launches of its own. A lead's launches do not count, since no spare can serve them.
    pub fn launched(&mut self, owner: ClientId, count: usize, now: Timestamp) {
        if let Some(demand) = self.0.get_mut(&owner) {
            demand.expected = demand.expected.saturating_sub(count);
            (demand.keep_until, demand.refill) = (Some(now.plus(KEEP_SPARE_MS)), Refill::Owed);
        }
    }

    /// Call this after every step. It retires the spares that nobody expects to use, and requests the kept one.
    pub fn advance(&mut self, view: &View, now: Timestamp, mut new_run: impl FnMut() -> RunId) -> Vec<SpareInput> {
        self.0.retain(|owner, _| view.clients.contains(*owner));
        let decide = |(&owner, demand): (&ClientId, &mut Demand)| {
            demand.keep_until.take_if(|until| *until <= now);
            let is_due = demand.take_refill(view, now);
            let keep = demand.expected.max(demand.keep_until.is_some().into());
            if view.spares.waiting_for(owner).count() > keep {
                return Some(SpareInput::Cut { owner, keep, why: Retirement::Surplus });
            }
            is_due.then(|| demand.provide(owner, 1, &mut new_run))
        };
        self.0.iter_mut().filter_map(decide).collect()
    }

    /// Returns when `advance` next has something to decide, if nothing else happens first.
    pub fn next_due(&self) -> Option<Timestamp> {
        let refill = |demand: &Demand| if let Refill::Due(at) = demand.refill { Some(at) } else { None };
        self.0.values().flat_map(|demand| [demand.keep_until, refill(demand)]).flatten().min()
    }
}

impl Demand {
    fn provide(&self, owner: ClientId, count: usize, new_run: impl FnMut() -> RunId) -> SpareInput {
        let runs = std::iter::repeat_with(new_run).take(count.min(self.max_running as usize)).collect();
        SpareInput::Provide { owner, runs, max_running: self.max_running }
    }

    /// Returns whether to request the kept spare now. That waits until no child is starting and a slot is free.
    fn take_refill(&mut self, view: &View, now: Timestamp) -> bool {
        let is_starting = view.handles.unfinished().any(|it| it.ended.is_none() && it.stage < Stage::Working);
        let is_crowded = is_starting || room_for_spares(view, self.max_running) == 0;
        let (next, is_due) = match self.refill {
            _ if self.keep_until.is_none() => (Refill::Done, false),
            Refill::Done => (Refill::Done, false),
            _ if is_crowded => (Refill::Owed, false),
            Refill::Owed => (Refill::Due(now.plus(REFILL_DELAY_MS)), false),
            Refill::Due(at) if at <= now => (Refill::Done, true),
            Refill::Due(at) => (Refill::Due(at), false),
        };
        self.refill = next;
        is_due
    }
}
