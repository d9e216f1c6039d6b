//! Decides what happens when a deadline passes.

use super::{about, messaging, settlement};
use crate::events::*;
use crate::projections::{Child, Deadline, View};

/// A live Pi has this long to reconnect to a new daemon before its notices go to another Pi.
const RECONNECT_GRACE_MS: u64 = 5000;

pub(super) fn arm(phase: Phase, timeout_ms: u64, now: Timestamp) -> ChildEvent {
    ChildEvent::DeadlineArmed { phase, expires_at: now.plus(timeout_ms) }
}

pub(super) fn expire(view: &View, now: Timestamp) -> Vec<Event> {
    let absent = awaited_clients(view).filter(|(_, due)| *due <= now).map(|(client, _)| Event::ClientLeft { client });
    let late = armed(view).filter(|(_, deadline)| deadline.expires_at <= now).flat_map(|(child, deadline)| {
        let ended = settlement::end(child, Ending::TimedOut(deadline.phase));
        about(child.handle, [ChildEvent::DeadlineExpired(deadline.phase)].into_iter().chain(ended))
    });
    absent.chain(late).collect()
}

/// Returns when the rules next have something to decide, if no input comes first.
pub fn next_due(view: &View) -> Option<Timestamp> {
    let waits = messaging::waits(view).map(|(_, wait)| wait.expires_at);
    let resets = view.provider_holds.iter().map(|(_, until)| until);
    let clients = awaited_clients(view).map(|(_, due)| due);
    armed(view).map(|(_, deadline)| deadline.expires_at).chain(clients).chain(waits).chain(resets).min()
}

fn armed(view: &View) -> impl Iterator<Item = (&Child, Deadline)> {
    view.handles.open().filter(|child| child.ended.is_none()).filter_map(|child| Some((child, child.deadline?)))
}

fn awaited_clients(view: &View) -> impl Iterator<Item = (ClientId, Timestamp)> {
    view.clients.iter().filter_map(|client| Some((client.id, client.awaited_since?.plus(RECONNECT_GRACE_MS))))
}
