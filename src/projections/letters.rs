//! Messages to the session's own model, and which of them its session file shows.

use std::collections::{BTreeMap, BTreeSet};

use crate::events::{Letter, RequestId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Letters {
    posted: Vec<Letter>,
    positions: BTreeMap<RequestId, usize>,
    unread: BTreeSet<usize>,
}

impl Letters {
    pub fn all(&self) -> &[Letter] {
        &self.posted
    }

    /// Returns the unread messages, oldest first.
    pub fn unread(&self) -> impl Iterator<Item = &Letter> {
        self.unread.iter().filter_map(|position| self.posted.get(*position))
    }

    pub fn contains(&self, id: RequestId) -> bool {
        self.positions.contains_key(&id)
    }

    pub fn is_unread(&self, id: RequestId) -> bool {
        self.positions.get(&id).is_some_and(|position| self.unread.contains(position))
    }

    pub(super) fn post(&mut self, letter: Letter) {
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
