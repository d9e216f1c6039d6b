//! Decides which launch gets a spare, and records how spares start and end. `spare_demand` decides how many there are.

use super::{Admission, admission};
use crate::events::*;
use crate::projections::{ProcessEvent, Spare, SpareState, Stage, View};

#[derive(Clone, Debug)]
pub enum SpareInput {
    /// The owner should have as many spares as there are `runs`. New spares take their ids from that list.
    Provide { owner: ClientId, runs: Vec<RunId>, max_running: u32 },
    /// All of the owner's spares are retired, except for the oldest `keep`.
    Cut { owner: ClientId, keep: usize, why: Retirement },
    /// The executor saw this fact. It is recorded only if it still matters.
    Saw(RunId, SpareEvent),
}

pub(super) fn decide(view: &View, input: SpareInput) -> Vec<Event> {
    match input {
        SpareInput::Provide { owner, runs, max_running } if view.clients.contains(owner) => {
            let missing = runs.len().saturating_sub(view.spares.waiting_for(owner).count());
            let request = |run| Event::Spare(run, SpareEvent::Requested { owner });
            runs.into_iter().take(missing.min(room_for_spares(view, max_running))).map(request).collect()
        }
        SpareInput::Provide { .. } => Vec::new(),
        SpareInput::Cut { owner, keep, why } => retire(view.spares.waiting_for(owner).skip(keep), why),
        SpareInput::Saw(run, fact) => view.spares.get(run).map(|spare| record(spare, fact)).unwrap_or_default(),
    }
}

/// Returns how many more spares could be used. A spare holds no slot, but without a free one it would only take memory.
pub(super) fn room_for_spares(view: &View, max_running: u32) -> usize {
    let waiting = view.spares.iter().filter(|spare| spare.is_waiting());
    (max_running as usize).saturating_sub(view.handles.open().count() + waiting.count())
}

/// Returns, for each task, the spare under whose run id it is to be admitted. `fits` says whether a spare could run the
/// task at that position. A task that may have to wait gets none, since its spare could be stale by the time it starts.
pub fn spares_for(view: &View, admission: &Admission, fits: impl Fn(usize) -> bool) -> Vec<Option<RunId>> {
    let mut running = view.spares.waiting_for(admission.client).filter(|spare| spare.process.is_some());
    let is_slow = |event: &_| matches!(event, WorkspaceEvent::LeaseRequired { .. } | WorkspaceEvent::SetupAssigned(_));
    let may_wait = |index: usize| admission.placements.get(index).is_some_and(|it| it.events.iter().any(is_slow));
    let offer = |(index, starts)| {
        (starts && !may_wait(index) && fits(index)).then(|| running.next()).flatten().map(|spare| spare.run)
    };
    admission::starts_at_once(view, admission).into_iter().enumerate().map(offer).collect()
}

/// Gives each spare to the child that was admitted under its run id. That child then has a supervisor on record.
pub(super) fn adopt(view: &View) -> Vec<Event> {
    let adoption = |spare: &Spare| {
        let child = view.handles.by_run(spare.run).filter(|it| it.stage == Stage::Launching && it.ended.is_none())?;
        let supervised = ChildEvent::SupervisorStarted(spare.supervisor.clone()?);
        Some([Event::Spare(spare.run, SpareEvent::Adopted(child.handle)), Event::Child(child.handle, supervised)])
    };
    view.spares.iter().filter(|spare| spare.is_waiting()).filter_map(adoption).flatten().collect()
}

pub(super) fn end_ownerless(view: &View) -> Vec<Event> {
    retire(view.spares.iter().filter(|spare| !view.clients.contains(spare.owner)), Retirement::OwnerLeft)
}

pub(super) fn retire<'a>(spares: impl IntoIterator<Item = &'a Spare>, why: Retirement) -> Vec<Event> {
    let end = |spare: &'a Spare| {
        let gone = spare.lifecycle().ran_nothing().then(|| ProcessEvent::never_started().into());
        let events = [SpareEvent::Retired(why)].into_iter().chain(gone);
        events.map(|event| Event::Spare(spare.run, event))
    };
    spares.into_iter().filter(|spare| spare.is_waiting()).flat_map(end).collect()
}

fn record(spare: &Spare, fact: SpareEvent) -> Vec<Event> {
    let matters = match fact {
        SpareEvent::Retired(why) => return retire([spare], why),
        SpareEvent::Supervised(_) => spare.is_waiting() && spare.supervisor.is_none(),
        SpareEvent::Spawned(_) => spare.process.is_none(),
        SpareEvent::Ready => spare.is_waiting() && !spare.is_ready,
        SpareEvent::CleanupConfirmed { .. } => !spare.is_waiting(),
        SpareEvent::CleanupUnconfirmed(_) => spare.state == SpareState::Retired,
        SpareEvent::Requested { .. } | SpareEvent::Adopted(_) => false,
    };
    matters.then_some(Event::Spare(spare.run, fact)).into_iter().collect()
}
