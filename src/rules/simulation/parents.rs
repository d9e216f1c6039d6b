//! Simulates the session's Pis, and the session file in which they collect reports and charge usage.

use std::collections::{BTreeMap, BTreeSet};

use super::invariants;
use super::world::{World, longest_text, process};
use crate::events::*;
use crate::projections::Child;
use crate::rules::notices::Due;
use crate::rules::{Arrival, Changed, Input, Ledger, Moment, Reader};

#[derive(Clone)]
pub struct Parent {
    pub client: ClientId,
    pub is_connected: bool,
    pid: i32,
    /// What it has been sent about each child, by changes alone.
    pub inbox: BTreeMap<Handle, Due>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    Collected(RunId),
    Charged(RunId, u64),
    ParentMessage(RequestId),
}

#[derive(Clone, Default)]
pub struct SessionFile(pub Vec<Entry>);

impl SessionFile {
    pub fn ledger(&self) -> Ledger {
        let mut ledger = Ledger::default();
        for entry in &self.0 {
            match entry {
                Entry::Collected(run) => ledger.collected.insert(*run),
                Entry::Charged(run, _) => ledger.charged.insert(*run),
                Entry::ParentMessage(id) => ledger.letters.insert(*id),
            };
        }
        ledger
    }
}

impl World {
    pub fn some_client(&mut self) -> Option<ClientId> {
        let connected: Vec<_> = self.parents.iter().filter(|parent| parent.is_connected).collect();
        self.rng.choice(connected).map(|parent| parent.client)
    }

    pub fn start_parent(&mut self) {
        let parent = Parent {
            client: ClientId(self.uuid()),
            is_connected: false,
            pid: self.rng.i32(10..),
            inbox: BTreeMap::new(),
        };
        self.parents.push(parent);
    }

    pub fn connect(&mut self, index: usize) {
        self.parents[index].is_connected = true;
        let Parent { client, pid, .. } = self.parents[index];
        let session = Session { id: longest_text("id"), project: longest_text("/"), file: Some(longest_text("f")) };
        // A fork's conversation mentions handles that this journal never gave out.
        let handle_floor = Handle(if self.one_in(4) { self.view.handles.next().0 + self.rng.u64(..3) } else { 0 });
        // Now and then a stored launch cannot be read again.
        let queued: Vec<_> = self.view.handles.open().map(|child| child.handle).collect();
        let startable = queued.into_iter().filter(|_| !self.one_in(8)).collect();
        let arrival = Arrival { client, process: Some(process(pid)), session, handle_floor, startable };
        self.tell(Input::Connect(Box::new(arrival)));
        self.tell(Input::Reconcile(self.session_file.ledger()));
        invariants::journal_matches_session_file(self);
    }

    pub fn kill_parent(&mut self, index: usize) {
        let parent = self.parents.remove(index);
        if parent.is_connected {
            self.tell(Input::Disconnect(parent.client));
        }
    }

    /// Writes down what the daemon offers `client`. Telling the daemon is a later step, which a crash can prevent.
    pub fn take_inbox(&mut self, client: ClientId) {
        self.commit();
        let (view, seen) = (&self.view, self.session_file.ledger());
        let is_ours = |child: &&Child| view.clients.recipient(child.client) == Some(client);
        let reports = view.unread().filter(is_ours).filter(|child| !seen.collected.contains(&child.run));
        let charges = view.uncharged().filter(is_ours).filter(|child| !seen.charged.contains(&child.run));
        let charge = |child: &Child| Entry::Charged(child.run, view.spending.of(child.handle).usage.input);
        let letters = view.letters.unread().filter(|letter| view.clients.recipient(letter.to) == Some(client));
        let letters = letters.filter(|letter| !seen.letters.contains(&letter.id)).map(|it| Entry::ParentMessage(it.id));
        // The session may also wait for a descendant, or stop one, by name.
        let named = view.handles.all().rev().take(4).filter(|it| it.launch.lead().is_some() && it.is_terminal());
        let reports =
            reports.chain(named.filter(|child| !seen.collected.contains(&child.run) && child.handle.0 % 2 == 0));
        self.session_file.0.extend(charges.map(charge).chain(reports.map(|child| Entry::Collected(child.run))));
        self.session_file.0.extend(letters);
    }

    /// Sends each Pi what `changed` says has changed, and checks that this is all that has.
    pub fn update_inboxes(&mut self, changed: &Changed) {
        let moment = Moment { view: &self.view, stuck: &BTreeSet::new(), now: self.now };
        for Parent { client, inbox, .. } in self.parents.iter_mut().filter(|parent| parent.is_connected) {
            let reader = Reader { client: *client, since: Timestamp::default() };
            let due = |child: &Child| (child.handle, reader.due(&moment, child));
            inbox.extend(changed.affected(moment.view).into_iter().map(due));
            // A look at every child at every step would make a long history quadratic.
            for (handle, due) in moment.view.handles.all().rev().take(24).map(due) {
                assert_eq!(inbox.get(&handle), Some(&due), "a change to the notice of {handle} was not sent");
            }
        }
    }

    pub fn record(&mut self) {
        self.tell(Input::Record(self.session_file.ledger()));
        invariants::journal_matches_session_file(self);
    }
}
