//! Folds a journal into the view, and also collects the bodies that its events cite.

use std::collections::BTreeMap;

use crate::events::{Body, Hash, Keeping, Seq};
use crate::journal::{Bodies, BodyFault, Fold, Record};
use crate::projections::View;

#[derive(Default)]
pub struct Examined {
    pub view: View,
    /// Each body on disk, with the first record that cites it.
    pub cited: BTreeMap<Hash, (Seq, Body)>,
}

#[derive(Clone, Debug)]
pub struct BadBody {
    pub seq: Seq,
    pub hash: Hash,
    pub fault: BodyFault,
}

impl Fold for Examined {
    fn push(&mut self, record: Record) {
        for body in record.event.bodies().into_iter().filter(|body| body.keeping == Keeping::OnDisk) {
            self.cited.entry(body.hash).or_insert((record.seq, body));
        }
        self.view.push(record);
    }
}

impl Examined {
    /// Returns the bodies that are missing or altered and not yet recorded as lost, earliest first.
    pub fn bad_bodies(&self, bodies: &Bodies) -> Vec<BadBody> {
        let unrecorded = self.cited.values().filter(|(_, body)| !self.view.losses.bodies.contains(&body.hash));
        let check =
            |&(seq, body): &(Seq, Body)| Some(BadBody { seq, hash: body.hash, fault: bodies.get(&body).err()? });
        let mut bad: Vec<_> = unrecorded.filter_map(check).collect();
        bad.sort_by_key(|body| body.seq);
        bad
    }
}

impl std::fmt::Display for BadBody {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the body {} of record {} is {}", self.hash, self.seq, self.fault)
    }
}
