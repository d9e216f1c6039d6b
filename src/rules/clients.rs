//! Decides what follows when a client connects to the session or leaves it.

use super::{owners, settlement, workflow};
use crate::events::*;
use crate::projections::{Child, View};

#[derive(Clone, Debug)]
pub struct Arrival {
    pub client: ClientId,
    pub process: Option<ProcessId>,
    pub session: Session,
    pub handle_floor: Handle,
    /// The children that were queued when the last daemon died, and that the client has made startable again.
    pub startable: Vec<Handle>,
}

pub(super) fn connect(view: &View, arrival: Arrival) -> Vec<Event> {
    let Arrival { client, process, session, handle_floor, startable } = arrival;
    let mut events = Vec::new();
    if view.session.as_ref() != Some(&session) {
        events.push(Event::SessionNamed(session));
    }
    // A new client from the same process means that Pi has opened the session afresh, so the earlier client will not
    // be back. A reload keeps its client.
    let replaced = view.clients.iter().filter(|known| {
        known.id != client && known.awaited_since.is_some() && known.process.is_some() && known.process == process
    });
    events.extend(replaced.map(|known| Event::ClientLeft { client: known.id }));
    events.push(Event::ClientConnected { client, process, handle_floor });
    events.extend(owners::requeue(view, client, &startable));
    events
}

pub(super) fn disconnect(view: &View, client: ClientId, now: Timestamp) -> Vec<Event> {
    let left = view.clients.contains(client).then_some(Event::ClientLeft { client });
    left.into_iter().chain(stop_owned(view, client, Cause::ParentLost, now)).collect()
}

pub(super) fn stop_owned(view: &View, client: ClientId, cause: Cause, now: Timestamp) -> Vec<Event> {
    // Escape is the user's word, so it holds for detached children too, also those of an earlier Pi.
    let is_stopped = |child: &&Child| match cause {
        Cause::Abort => owners::answers_to(view, child, client),
        _ => child.client == client && !child.launch.detach,
    };
    [workflow::interrupt(view, client, cause, now), settlement::stop(view.handles.open().filter(is_stopped), cause)]
        .concat()
}
