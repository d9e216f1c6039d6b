//! Steering, with receipts that never claim more than was seen.

use super::{Refusal, about};
use crate::events::*;
use crate::projections::{Child, Steer, View};
use crate::text;

const MAX_WAITING: usize = 64;

pub(super) fn request(
    view: &View,
    handle: Handle,
    request: RequestId,
    message: Body,
    now: Timestamp,
) -> Result<Vec<Event>, Refusal> {
    let Some(child) = view.handles.get(handle).filter(|_| view.handles.steered_by(request).is_none()) else {
        return Ok(Vec::new());
    };
    if let Some(ended) = &child.ended {
        return Err(Refusal::new(
            format!("cannot steer {handle}: it finished {} ago", text::duration(now.since(ended.at))),
            format!("wait for its report, or continue it with resume: \"{handle}\""),
        ));
    }
    if child.steers.iter().filter(|steer| is_waiting(steer)).count() >= MAX_WAITING {
        return Err(Refusal::new(
            format!("cannot steer {handle}: {MAX_WAITING} messages are already waiting for it"),
            "let it catch up, or stop it",
        ));
    }
    let number = child.steers.last().map_or(1, |last| last.number + 1);
    Ok(about(handle, [ChildEvent::SteerRequested { number, request, message }]))
}

/// Once sent, a message cannot be recalled.
pub(super) fn withdraw(view: &View, request: RequestId) -> Vec<Event> {
    let Some((handle, number)) = view.handles.steered_by(request) else { return Vec::new() };
    let unsent = view.handles.get(handle).into_iter().flat_map(unsent).filter(|steer| steer.number == number);
    about(handle, unsent.map(|steer| answer(steer, SteerReceipt::Undelivered)))
}

/// Whether `receipt` is news. Answers can cross: delivery may be seen before the acknowledgement.
pub(super) fn supersedes(child: &Child, number: u32, receipt: SteerReceipt) -> bool {
    let certainty = |receipt| match receipt {
        SteerReceipt::Unknown => 0,
        SteerReceipt::Queued => 1,
        SteerReceipt::Undelivered => 2,
        SteerReceipt::Handled | SteerReceipt::Delivered => 3,
    };
    child.steer(number).is_some_and(|steer| steer.receipt.map(certainty) < Some(certainty(receipt)))
}

/// When execution ends, what has not been sent never will be.
pub(super) fn drop_unsent(child: &Child) -> impl Iterator<Item = ChildEvent> {
    unsent(child).map(|steer| answer(steer, SteerReceipt::Undelivered))
}

/// When the child is gone, nobody saw what became of the rest.
pub(super) fn give_up(child: &Child) -> impl Iterator<Item = ChildEvent> {
    child.steers.iter().filter(|steer| is_waiting(steer)).map(|steer| answer(steer, SteerReceipt::Unknown))
}

fn unsent(child: &Child) -> impl Iterator<Item = &Steer> {
    let in_flight = child.steer_in_flight().map(|steer| steer.number);
    child
        .steers
        .iter()
        .filter(move |steer| steer.receipt.is_none() && Some(steer.number) != in_flight && !child.has_gaps)
}

fn is_waiting(steer: &Steer) -> bool {
    matches!(steer.receipt, None | Some(SteerReceipt::Queued))
}

fn answer(steer: &Steer, receipt: SteerReceipt) -> ChildEvent {
    ChildEvent::SteerAnswered { number: steer.number, receipt }
}
