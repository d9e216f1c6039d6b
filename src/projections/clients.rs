//! The Pis that have the session open. A shell or another session's Pi only visits, and is never among them.

use crate::events::{ClientId, ProcessId, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct Client {
    pub id: ClientId,
    pub process: Option<ProcessId>,
    /// This is set while the client has yet to reconnect to a new daemon, and says when that daemon started.
    pub awaited_since: Option<Timestamp>,
}

/// The clients, in order of arrival.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clients(Vec<Client>);

impl Clients {
    pub fn iter(&self) -> impl Iterator<Item = &Client> {
        self.0.iter()
    }

    pub fn contains(&self, id: ClientId) -> bool {
        self.iter().any(|client| client.id == id)
    }

    /// Returns who gets the notices, usage and messages that are meant for `owner`. If it has left, the oldest client
    /// does.
    pub fn recipient(&self, owner: ClientId) -> Option<ClientId> {
        if self.contains(owner) { Some(owner) } else { self.0.first().map(|client| client.id) }
    }

    pub(super) fn connect(&mut self, id: ClientId, process: Option<ProcessId>) {
        match self.0.iter_mut().find(|client| client.id == id) {
            Some(known) => known.awaited_since = None,
            None => self.0.push(Client { id, process, awaited_since: None }),
        }
    }

    pub(super) fn leave(&mut self, id: ClientId) {
        self.0.retain(|client| client.id != id);
    }

    pub(super) fn shift_deadlines(&mut self, by_ms: i64) {
        self.0.iter_mut().flat_map(|client| &mut client.awaited_since).for_each(|at| *at = at.shifted(by_ms));
    }

    pub(super) fn expect_back(&mut self, at: Timestamp) {
        self.0.iter_mut().for_each(|client| client.awaited_since = Some(at));
    }
}
