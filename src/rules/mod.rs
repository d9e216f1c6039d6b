//! Decisions: from the view, an input and the time, to events. Pure, like the view.

mod admission;
mod clients;
mod deadlines;
mod ledger;
mod lookup;
mod recovery;
mod refusal;
mod settlement;
#[cfg(test)]
mod simulation;
mod steering;

pub use admission::{Admission, check_resumable};
pub use clients::Arrival;
pub use deadlines::next_due;
pub use ledger::Ledger;
pub use lookup::find;
pub use refusal::{REPAIR_COMMAND, Refusal};
pub use settlement::Observation;

use crate::events::*;
use crate::projections::View;

#[derive(Clone, Debug)]
pub enum Input {
    /// A new daemon or a repair has opened the journal. `gone` are clients whose process has ended.
    Recover {
        process: ProcessId,
        gone: Vec<ClientId>,
    },
    Exit,
    Connect(Box<Arrival>),
    Disconnect(ClientId),
    Launch(Box<Admission>),
    Steer {
        handle: Handle,
        request: RequestId,
        message: Body,
    },
    /// The caller gave up on a steer.
    WithdrawSteer(RequestId),
    Stop(Handle, Cause),
    /// Stops a client's undetached children.
    StopOwned(ClientId, Cause),
    /// These were seen in the parent's session file.
    Record(Ledger),
    Announce(Vec<RunId>, Announcement),
    Clear,
    LossReported,
    BodiesLost(Vec<Hash>),
    Observed(Handle, Observation),
}

/// Decides on `input`, and on all that then follows from the view and the time, applying the events
/// as it goes. The caller must make them durable before anything else sees the view.
pub fn step(view: &mut View, input: Option<Input>, now: Timestamp) -> Result<Vec<Event>, Refusal> {
    let mut decided = input.map_or(Ok(Vec::new()), |input| decide(view, input, now))?;
    let mut events = Vec::new();
    loop {
        decided.iter().for_each(|event| view.apply(now, event));
        events.append(&mut decided);
        decided = advance(view, now);
        if decided.is_empty() {
            return Ok(events);
        }
    }
}

fn decide(view: &View, input: Input, now: Timestamp) -> Result<Vec<Event>, Refusal> {
    Ok(match input {
        Input::Recover { process, gone } => recovery::recover(view, process, &gone),
        Input::Exit => vec![Event::DaemonStopped],
        Input::Connect(arrival) => clients::connect(view, *arrival),
        Input::Disconnect(client) => clients::disconnect(view, client),
        Input::Launch(admission) => admission::admit(view, *admission)?,
        Input::Steer { handle, request, message } => steering::request(view, handle, request, message, now)?,
        Input::WithdrawSteer(request) => steering::withdraw(view, request),
        Input::Stop(handle, cause) => settlement::stop(view.handles.get(handle), cause),
        Input::StopOwned(client, cause) => clients::stop_owned(view, client, cause),
        Input::Record(seen) => ledger::record(view, &seen),
        Input::Announce(runs, how) => ledger::announce(view, &runs, how),
        Input::Clear => (view.clearable() > 0).then_some(Event::HandlesCleared).into_iter().collect(),
        Input::LossReported => view.losses.unreported().first().map(|_| Event::LossReported).into_iter().collect(),
        Input::BodiesLost(hashes) => hashes.into_iter().map(Event::BodyLost).collect(),
        Input::Observed(handle, observation) => match view.handles.get(handle) {
            Some(child) => about(handle, settlement::observe(view, child, observation, now)),
            None => Vec::new(),
        },
    })
}

fn advance(view: &View, now: Timestamp) -> Vec<Event> {
    let expired = deadlines::expire(view, now);
    if expired.is_empty() { admission::fill_slots(view) } else { expired }
}

fn about(handle: Handle, events: impl IntoIterator<Item = ChildEvent>) -> Vec<Event> {
    events.into_iter().map(|event| Event::Child(handle, event)).collect()
}
