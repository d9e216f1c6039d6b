//! Reads a journal's history. Every record is checked against its predecessor, and the last one against the anchor.

use std::io::Read;

use super::{Damage, Error, Fold, Head, Layout, Record, anchor, copy, record, salvage};

pub struct History<F> {
    /// If there is damage, this is the fold of every record that is still intact.
    pub fold: F,
    pub head: Head,
    pub damage: Option<Damage>,
}

/// Reads a journal without changing it.
pub fn read<F: Fold>(layout: &Layout, start: impl Fn() -> F) -> Result<History<F>, Error> {
    let mut fold = start();
    if layout.is_blank() {
        return Ok(History { fold, head: Head::default(), damage: None });
    }
    let mut chain = Chain::new(Head::default(), anchor::read(layout)?);
    let db = layout.current("db");
    let damage = if db.join("db").is_file() {
        copy::feed(&db, &mut chain, &mut fold)?.or_else(|| chain.check_end())
    } else {
        Some(Damage::StoreMissing)
    };
    if damage.is_none() {
        return Ok(History { fold, head: chain.head, damage });
    }
    fold = start();
    let intact = salvage::intact(layout)?;
    let head = intact.last().map(Record::head).unwrap_or_default();
    intact.into_iter().for_each(|record| fold.push(record));
    Ok(History { fold, head, damage })
}

pub struct Chain {
    head: Head,
    anchor: Option<Head>,
}

impl Chain {
    pub fn new(head: Head, anchor: Option<Head>) -> Self {
        Self { head, anchor }
    }

    pub fn head(&self) -> Head {
        self.head
    }

    /// Folds a stream of frames until it ends or shows damage.
    pub fn feed(&mut self, frames: &mut impl Read, fold: &mut impl Fold) -> Result<Option<Damage>, Error> {
        let mut buffer = [0; record::MAX_FRAME_BYTES];
        while let Some(frame) = record::read_frame(frames, &mut buffer)? {
            let seq = self.head.seq + 1;
            let Some(record) = record::decode(frame)? else { return Ok(Some(Damage::RecordAltered { seq })) };
            if record.seq != seq || record.previous != self.head.hash {
                return Ok(Some(Damage::ChainBroken { seq }));
            }
            if self.anchor.is_some_and(|anchor| anchor.seq == seq && anchor.hash != record.hash) {
                return Ok(Some(Damage::AnchorMismatch { seq }));
            }
            self.head = record.head();
            fold.push(record);
        }
        Ok(None)
    }

    /// Records past the anchor are fine: the writer died between the sync and the anchor.
    pub fn check_end(&self) -> Option<Damage> {
        let Some(anchor) = self.anchor else { return Some(Damage::AnchorLost) };
        (self.head.seq < anchor.seq).then_some(Damage::TailLost { last: self.head.seq, anchored: anchor.seq })
    }
}
