//! Decides which handles `status` lists. A child that drops out of the list can still be addressed by its handle.

use std::collections::BTreeSet;

use super::{Child, Inbox};
use crate::events::Handle;

const MAX_LISTED: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// Children that never drop out, because they are unfinished or unread, lack proof of cleanup, or have kept work.
    pinned: BTreeSet<Handle>,
    read: BTreeSet<Handle>,
}

impl Listing {
    pub fn listed(&self) -> impl Iterator<Item = Handle> {
        self.pinned.union(&self.read).copied()
    }

    pub fn read_count(&self) -> usize {
        self.read.len()
    }

    pub fn update(&mut self, child: &Child, inbox: &Inbox) {
        // A workflow's own report accounts for its steps.
        if child.launch.step().is_some() {
            return;
        }
        let is_read = inbox.is_collected(child.handle) || child.launch.lead().is_some();
        if !(child.is_proven_gone() && is_read && child.workspace.kept().is_none()) {
            self.read.remove(&child.handle);
            self.pinned.insert(child.handle);
        } else if self.pinned.remove(&child.handle) {
            self.read.insert(child.handle);
        }
        while self.pinned.len() + self.read.len() > MAX_LISTED && self.read.pop_first().is_some() {}
    }

    pub fn clear_read(&mut self) {
        self.read.clear();
    }
}
