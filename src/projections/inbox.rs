//! Tracks the reports that the parent has not collected, and who has been told of them.

use std::collections::BTreeMap;

use crate::events::{Announcement, ChildEvent, Handle};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inbox(BTreeMap<Handle, Vec<Announcement>>);

impl Inbox {
    pub fn uncollected(&self) -> impl Iterator<Item = Handle> {
        self.0.keys().copied()
    }

    pub fn is_collected(&self, handle: Handle) -> bool {
        !self.0.contains_key(&handle)
    }

    /// Returns each way in which an uncollected report has been announced.
    pub fn announcements(&self, handle: Handle) -> &[Announcement] {
        self.0.get(&handle).map_or(&[], Vec::as_slice)
    }

    pub(super) fn apply(&mut self, handle: Handle, event: &ChildEvent) {
        match event {
            ChildEvent::Admitted { .. } | ChildEvent::AdmittedInFormat1 { .. } | ChildEvent::CollectionRevoked => {
                drop(self.0.insert(handle, Vec::new()))
            }
            ChildEvent::Collected => drop(self.0.remove(&handle)),
            ChildEvent::Announced(how) => {
                if let Some(ways) = self.0.get_mut(&handle).filter(|ways| !ways.contains(how)) {
                    ways.push(*how);
                }
            }
            _ => {}
        }
    }
}
