//! The rules make every decision: they take the view, an input and the time, and return events. They are pure, like the
//! view.
//!
//! `deadlines` and `settlement` import each other, because a phase that begins arms a deadline, and a deadline that
//! passes ends the child.

mod admission;
mod advice;
mod allowance;
mod checkpoint;
mod clients;
pub mod continuation;
mod deadlines;
#[cfg(test)]
mod examples;
mod gate;
mod leads;
mod ledger;
mod lookup;
mod messaging;
mod naming;
mod notices;
mod owners;
mod recovery;
mod settlement;
#[cfg(test)]
mod simulation;
mod spare_demand;
mod spares;
mod steering;
mod team;
mod usage_limits;
mod waits;
pub mod workflow;
mod workspace;

pub use admission::{Admission, check_resumable};
pub use advice::{how_to_continue, how_to_steer};
pub use allowance::{Remaining, remaining};
pub use checkpoint::Checkpoint;
pub use clients::Arrival;
pub use deadlines::next_due;
pub use gate::{CERTIFICATE_LIFE_MS, GateStep};
pub use leads::{Delegation, LeadGrant, no_nesting};
pub use ledger::Ledger;
pub use lookup::find;
pub use messaging::{Talk, check_length, correspondents, recipient};
pub use naming::{agents, generation, path, task_name};
pub use notices::{Changed, Reader, Tell, WhenIdle};
pub use owners::Caller;
pub use settlement::Observation;
pub use spare_demand::{SpareDemand, SpareSettings};
pub use spares::{SpareInput, spares_for};
use team::has_drained;
pub use waits::{Interrupter, Join, JoinEnd, Moment, Until};
pub use workspace::{CHECK_RETRIES, Disposal, Placement, why_only_the_user_applies};

pub use crate::base::{ASK_FOR_REPAIR, Refusal};
use crate::events::*;
use crate::projections::{ProcessEvent, Subject, View};

#[derive(Clone, Debug)]
pub enum Input {
    /// A new daemon or a repair has opened the journal. `gone` are clients whose process has ended.
    Recover {
        process: ProcessId,
        gone: Vec<ClientId>,
    },
    Exit,
    /// The wall clock has moved this many milliseconds more than working time has.
    ClockJumped(i64),
    Connect(Box<Arrival>),
    Disconnect(ClientId),
    Launch(Box<Admission>),
    Steer {
        handle: Handle,
        request: RequestId,
        message: ChildMessage,
    },
    Talk(Talk),
    /// The user typed this for the session's model while that was busy.
    Post(ParentMessage),
    Checkpoint(Handle, Checkpoint),
    /// The caller gave up on a steer.
    WithdrawSteer(RequestId),
    Stop(Vec<Handle>, Cause),
    /// Stops a client's undetached children.
    StopOwned(ClientId, Cause),
    /// These collections and charges were seen in the parent's session file.
    Record(Ledger),
    /// This is all that the parent's session file shows. Only a Pi has such a file to report.
    Reconcile(Ledger),
    /// A lead has been handed these reports.
    Collect(Handle, Vec<RunId>),
    Announce(Vec<RunId>, Announcement),
    Dispose(Handle, Disposal, RequestId),
    /// The child is about to finish, so its check is due.
    Check(Handle),
    Gate(Handle, GateStep),
    Clear,
    LossReported,
    BodiesLost(Vec<Hash>),
    Observed(Handle, Observation),
    Spare(SpareInput),
    /// The user says that the usage limits no longer hold.
    LiftHolds,
    Workflow(workflow::WorkflowInput),
}

impl Input {
    /// Returns the input that reports what happened to a child's or a spare's processes.
    pub fn process(subject: Subject, event: ProcessEvent) -> Self {
        match subject {
            Subject::Child(handle) => Self::Observed(handle, Observation::Saw(event.into())),
            Subject::Spare(run) => Self::Spare(SpareInput::Saw(run, event.into())),
        }
    }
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
        Input::ClockJumped(by_ms) => vec![Event::ClockJumped { by_ms }],
        Input::Connect(arrival) => clients::connect(view, *arrival),
        Input::Disconnect(client) => clients::disconnect(view, client, now),
        Input::Launch(admission) => admission::admit(view, *admission)?,
        Input::Steer { handle, request, message } => steering::request(view, handle, request, message, now)?,
        Input::WithdrawSteer(request) => steering::withdraw(view, request),
        Input::Talk(talk) => messaging::talk(view, talk, now)?,
        Input::Post(letter) => messaging::route_input(view, letter)?,
        Input::Checkpoint(handle, checkpoint) => {
            view.handles.get(handle).map(|child| checkpoint::pass(view, child, checkpoint, now)).unwrap_or_default()
        }
        Input::Stop(handles, cause) => settlement::stop(handles.iter().filter_map(|it| view.handles.get(*it)), cause),
        Input::StopOwned(client, cause) => clients::stop_owned(view, client, cause, now),
        Input::Record(seen) => [ledger::record(view, &seen), workflow::differences(view, &seen, false)].concat(),
        Input::Reconcile(whole) => {
            [ledger::reconcile(view, &whole), workflow::differences(view, &whole, true)].concat()
        }
        Input::Collect(lead, runs) => team::collect(view, lead, &runs),
        Input::Announce(runs, how) => {
            [ledger::announce(view, &runs, how), workflow::announce(view, &runs, how)].concat()
        }
        Input::Check(handle) => workspace::check(find(view, None, &handle.to_string())?),
        Input::Dispose(handle, how, request) => {
            workspace::dispose(view, find(view, None, &handle.to_string())?, how, request)?
        }
        Input::Gate(handle, step) => gate::decide(find(view, None, &handle.to_string())?, step, now)?,
        Input::Clear => (view.clearable() > 0).then_some(Event::HandlesCleared).into_iter().collect(),
        Input::LossReported => view.losses.unreported().first().map(|_| Event::LossReported).into_iter().collect(),
        Input::BodiesLost(hashes) => hashes.into_iter().map(Event::BodyLost).collect(),
        Input::Workflow(input) => workflow::decide(view, input, now)?,
        Input::LiftHolds => usage_limits::release(view, Timestamp(i64::MAX)),
        Input::Spare(input) => spares::decide(view, input),
        Input::Observed(handle, observation) => match view.handles.get(handle) {
            Some(child) => about(handle, settlement::observe(view, child, observation, now)),
            None => Vec::new(),
        },
    })
}

/// Returns the events of the first rule that decides anything. The caller applies them and then asks again.
fn advance(view: &View, now: Timestamp) -> Vec<Event> {
    let rules: [&dyn Fn() -> Vec<Event>; _] = [
        &|| spares::adopt(view),
        &|| spares::end_ownerless(view),
        &|| deadlines::expire(view, now),
        &|| owners::end_ownerless(view),
        &|| messaging::end_waits(view, now),
        &|| workspace::advance(view),
        &|| workflow::advance(view),
        &|| usage_limits::release(view, now),
        &|| admission::fill_slots(view),
    ];
    rules.iter().map(|rule| rule()).find(|events| !events.is_empty()).unwrap_or_default()
}

fn about(handle: Handle, events: impl IntoIterator<Item = ChildEvent>) -> Vec<Event> {
    events.into_iter().map(|event| Event::Child(handle, event)).collect()
}
