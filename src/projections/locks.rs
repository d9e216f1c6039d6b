//! Tracks the session locks that this journal's children may hold.

use std::collections::BTreeMap;

use super::Child;
use crate::events::{ChildEvent, Handle, Text};

/// A lock counts from the event that asks for it, since a crash can hide that it was taken.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Locks(BTreeMap<Handle, Text>);

impl Locks {
    /// Returns each holder with its session file.
    pub fn iter(&self) -> impl Iterator<Item = (Handle, &Text)> {
        self.0.iter().map(|(handle, file)| (*handle, file))
    }

    pub fn is_held_by(&self, handle: Handle) -> bool {
        self.0.contains_key(&handle)
    }

    pub(super) fn claim(&mut self, child: &Child) {
        self.0.extend(child.launch.conversation.file().map(|file| (child.handle, file.clone())));
    }

    pub(super) fn apply(&mut self, child: &Child, event: &ChildEvent) {
        match event {
            ChildEvent::SupervisorStarted(_) | ChildEvent::LockAcquired => self.claim(child),
            ChildEvent::LockReleased => drop(self.0.remove(&child.handle)),
            _ => {}
        }
    }
}
