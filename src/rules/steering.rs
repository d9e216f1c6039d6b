//! Decides on steering messages. A message's status never claims more than was seen.

use super::{Refusal, about, advice};
use crate::events::*;
use crate::projections::{Child, Steer, View};
use crate::text;

pub(super) fn request(
    view: &View,
    handle: Handle,
    request: RequestId,
    message: ChildMessage,
    now: Timestamp,
) -> Result<Vec<Event>, Refusal> {
    let Some(child) = view.handles.get(handle).filter(|_| view.handles.steered_by(request).is_none()) else {
        return Ok(Vec::new());
    };
    let is_peer = matches!(message.from, Party::Child(_)) && message.from != child.launcher();
    let verb = if is_peer { "write to" } else { "steer" };
    if let Some(ended) = &child.ended {
        let fact = format!("cannot {verb} {handle}: it finished {} ago", text::duration(now.since(ended.at)));
        let hint = match message.from {
            Party::User => format!("/subagents show {handle} has its report"),
            _ if is_peer => "go on without it".to_owned(),
            _ => advice::hint_for_ended(view, child),
        };
        return Err(Refusal::conflict(fact, hint));
    }
    if message.delivery == Delivery::Inbox && !child.launch.messaging {
        let fact = format!("{handle} has no inbox, since its role has no messaging");
        return Err(Refusal::conflict(fact, "use mode steer or followUp"));
    }
    let capacity = view.limits.mailbox_capacity;
    // A child that is waiting cannot read its mailbox, so a message that ends the wait is always accepted.
    let ends_wait = child.mailbox.wait.is_some_and(|wait| wait.is_ended_by(&message));
    if !ends_wait && child.mailbox.steers.iter().filter(|steer| steer.is_unread()).count() >= capacity as usize {
        let fact =
            format!("cannot {verb} {handle}: its mailbox is full, {capacity} messages are already waiting for it");
        return Err(Refusal::busy(fact, if is_peer { "let it catch up" } else { "let it catch up, or stop it" }));
    }
    Ok(about(handle, [ChildEvent::SteerRequested { number: child.mailbox.latest() + 1, request, message }]))
}

/// Withdraws a message that has not been sent yet. One that has been sent cannot be recalled.
pub(super) fn withdraw(view: &View, request: RequestId) -> Vec<Event> {
    let Some((handle, number)) = view.handles.steered_by(request) else { return Vec::new() };
    let unsent = view.handles.get(handle).into_iter().flat_map(unsent).filter(|steer| steer.number == number);
    about(handle, unsent.map(|steer| answer(steer, SteerReceipt::Undelivered)))
}

/// Whether `receipt` says more than is already known. Answers can cross, so delivery may be seen before the
/// acknowledgement.
pub(super) fn supersedes(child: &Child, number: u32, receipt: SteerReceipt) -> bool {
    let certainty = |receipt| match receipt {
        SteerReceipt::Unknown => 0,
        SteerReceipt::Queued => 1,
        SteerReceipt::Undelivered => 2,
        SteerReceipt::Handled | SteerReceipt::Delivered => 3,
    };
    child.mailbox.get(number).is_some_and(|steer| steer.receipt.map(certainty) < Some(certainty(receipt)))
}

/// Marks the unsent messages as undelivered, for when execution ends.
pub(super) fn drop_unsent(child: &Child) -> impl Iterator<Item = ChildEvent> {
    unsent(child).map(|steer| answer(steer, SteerReceipt::Undelivered))
}

/// Marks the unread messages as unknown, for when the child is gone and nobody saw what became of them.
pub(super) fn give_up(child: &Child) -> impl Iterator<Item = ChildEvent> {
    child.mailbox.steers.iter().filter(|steer| steer.is_unread()).map(|steer| answer(steer, SteerReceipt::Unknown))
}

fn unsent(child: &Child) -> impl Iterator<Item = &Steer> {
    let in_flight = child.steer_in_flight().map(|steer| steer.number);
    child
        .mailbox
        .steers
        .iter()
        .filter(move |steer| steer.receipt.is_none() && Some(steer.number) != in_flight && !child.has_gaps)
}

fn answer(steer: &Steer, receipt: SteerReceipt) -> ChildEvent {
    ChildEvent::SteerAnswered { number: steer.number, receipt }
}
