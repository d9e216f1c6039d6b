//! Messages to the session's own model, and which of them its session file shows.

use std::collections::{BTreeMap, BTreeSet};

use crate::events::{ParentMessage, RequestId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParentMessages {
    posted: Vec<ParentMessage>,
    positions: BTreeMap<RequestId, usize>,
    unread: BTreeSet<usize>,
}

impl ParentMessages {
    pub fn all(&self) -> &[ParentMessage] {
        &self.posted
    }

    /// Returns the unread messages, oldest first.
    pub fn unread(&self) -> impl Iterator<Item = &ParentMessage> {
        self.unread.iter().filter_map(|position| self.posted.get(*position))
    }

    pub fn contains(&self, id: RequestId) -> bool {
        self.positions.contains_key(&id)
    }

    pub fn is_unread(&self, id: RequestId) -> bool {
        self.positions.get(&id).is_some_and(|position| self.unread.contains(position))
    }

    pub(super) fn post(&mut self, letter: ParentMessage) {
        self.positions.insert(letter.id, self.posted.len());
        self.unread.insert(self.posted.len());
        self.posted.push(letter);
    }

    pub(super) fn mark(&mut self, id: RequestId, is_read: bool) {
        match self.positions.get(&id) {
            Some(position) if is_read => drop(self.unread.remove(position)),
            Some(position) => drop(self.unread.insert(*position)),
            None => {}
        }
    }
}
