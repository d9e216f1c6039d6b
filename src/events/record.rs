//! An event with its place in a journal.

use super::{Event, Hash, Seq, Timestamp};

/// Identifies the last record of a chain. It is all zeros for an empty chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub seq: Seq,
    pub hash: Hash,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub seq: Seq,
    pub at: Timestamp,
    pub previous: Hash,
    pub hash: Hash,
    pub event: Event,
}

impl Record {
    pub fn head(&self) -> Head {
        Head { seq: self.seq, hash: self.hash }
    }
}

/// Whatever is built from a journal's records.
pub trait Fold {
    fn push(&mut self, record: Record);
}

impl Fold for Vec<Record> {
    fn push(&mut self, record: Record) {
        Vec::push(self, record);
    }
}
