//! What damage has cost this journal.

use std::collections::BTreeSet;

use crate::events::{Hash, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct Rebuild {
    pub at: Timestamp,
    pub damage: String,
    pub kept_in: String,
    pub lost_records: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Losses {
    pub rebuilds: Vec<Rebuild>,
    pub bodies: BTreeSet<Hash>,
    /// Counts the records lost since the last rebuild. Gaps are recorded before the rebuild that found them.
    unattributed: u64,
    reported: usize,
}

impl Losses {
    pub fn unreported(&self) -> &[Rebuild] {
        &self.rebuilds[self.reported..]
    }

    pub(super) fn add_records(&mut self, count: u64) {
        self.unattributed = self.unattributed.saturating_add(count);
    }

    pub(super) fn add_rebuild(&mut self, at: Timestamp, damage: &str, kept_in: &str) {
        let lost_records = std::mem::take(&mut self.unattributed);
        self.rebuilds.push(Rebuild { at, damage: damage.into(), kept_in: kept_in.into(), lost_records });
    }

    pub(super) fn mark_reported(&mut self) {
        self.reported = self.rebuilds.len();
    }
}
