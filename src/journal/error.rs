//! The two ways a journal fails: it cannot be used just now, or what it holds is wrong.

use std::io;

use super::FORMAT;
use crate::events::Seq;

/// The journal cannot be used now. Nothing is known to be wrong with its history, so that is left as it is.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("the store cannot be used: {0}")]
    Store(String),
    #[error("{0}")]
    Unreadable(String),
    #[error("it is in a newer format than this version reads (format {FORMAT}); upgrade pi-subagents-journal")]
    NewerFormat,
    #[error("a {0} event does not fit in a record")]
    Oversized(&'static str),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Damage {
    #[error("the store is missing")]
    StoreMissing,
    #[error("the store is unreadable after record {after}: {reason}")]
    StoreUnreadable { after: Seq, reason: String },
    #[error("record {seq} does not match its hash")]
    RecordAltered { seq: Seq },
    #[error("the chain breaks at record {seq}")]
    ChainBroken { seq: Seq },
    #[error("the store is truncated: it ends at record {last}, but {anchored} were acknowledged")]
    TailLost { last: Seq, anchored: Seq },
    #[error("the head anchor is missing or altered, so a lost tail would not show")]
    AnchorLost,
    #[error("record {seq} is not the one the head anchor names")]
    AnchorMismatch { seq: Seq },
}

impl Damage {
    pub fn first_bad_record(&self) -> Option<Seq> {
        match *self {
            Self::StoreMissing => Some(1),
            Self::StoreUnreadable { after: last, .. } | Self::TailLost { last, .. } => Some(last + 1),
            Self::RecordAltered { seq } | Self::ChainBroken { seq } | Self::AnchorMismatch { seq } => Some(seq),
            Self::AnchorLost => None,
        }
    }
}
