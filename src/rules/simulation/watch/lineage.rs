//! Who launched whom, and who is still running.

use std::collections::{BTreeMap, BTreeSet};

use crate::events::*;

#[derive(Clone, Default)]
pub struct Lineage {
    leads: BTreeMap<Handle, Handle>,
    running: BTreeSet<Handle>,
}

impl Lineage {
    pub fn see(&mut self, handle: Handle, event: &ChildEvent) {
        match event {
            ChildEvent::Admitted { launch, .. } => {
                assert!(launch.lead().is_none_or(|lead| self.is_running(lead)), "the lead of {handle} had ended");
                assert!(launch.depth <= super::super::launches::MAX_DEPTH, "{handle} is nested too deeply");
                self.leads.extend(launch.lead().map(|lead| (handle, lead)));
                self.running.insert(handle);
            }
            ChildEvent::ExecutionEnded(_) => drop(self.running.remove(&handle)),
            _ => {}
        }
    }

    pub fn check(&self) {
        for handle in &self.running {
            assert!(self.ancestors(*handle).all(|lead| self.is_running(lead)), "{handle} outlives an ancestor");
        }
    }

    pub fn is_running(&self, handle: Handle) -> bool {
        self.running.contains(&handle)
    }

    pub fn lead(&self, handle: Handle) -> Option<Handle> {
        self.leads.get(&handle).copied()
    }

    pub fn ancestors(&self, handle: Handle) -> impl Iterator<Item = Handle> {
        std::iter::successors(self.lead(handle), |lead| self.lead(*lead))
    }
}
