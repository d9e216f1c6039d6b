//! A Pi arriving at the session, and leaving it.

use super::{Ledger, ledger, settlement};
use crate::events::*;
use crate::projections::{Child, View};

#[derive(Clone, Debug)]
pub struct Arrival {
    pub client: ClientId,
    pub process: Option<ProcessId>,
    pub session: Session,
    pub handle_floor: Handle,
    /// Everything the session file shows.
    pub ledger: Ledger,
}

pub(super) fn connect(view: &View, arrival: Arrival) -> Vec<Event> {
    let Arrival { client, process, session, handle_floor, ledger } = arrival;
    let mut events = Vec::new();
    if view.session.as_ref() != Some(&session) {
        events.push(Event::SessionNamed(session));
    }
    // That Pi has reloaded the extension, so its earlier self will not be back.
    let replaced = view.clients.iter().filter(|known| {
        known.id != client && known.awaited_since.is_some() && known.process.is_some() && known.process == process
    });
    events.extend(replaced.map(|known| Event::ClientLeft { client: known.id }));
    events.push(Event::ClientConnected { client, process, handle_floor });
    events.extend(ledger::reconcile(view, &ledger));
    events
}

pub(super) fn disconnect(view: &View, client: ClientId) -> Vec<Event> {
    let left = view.clients.contains(client).then_some(Event::ClientLeft { client });
    left.into_iter().chain(stop_owned(view, client, Cause::ParentLost)).collect()
}

pub(super) fn stop_owned(view: &View, client: ClientId, cause: Cause) -> Vec<Event> {
    // Escape is the user's word, and holds for detached children too.
    let is_exempt = |child: &Child| child.launch.detach && cause != Cause::Abort;
    settlement::stop(view.handles.open().filter(|child| child.owner == client && !is_exempt(child)), cause)
}
