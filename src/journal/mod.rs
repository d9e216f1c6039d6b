//! The journal is the durable, hash-chained record of one session. This module does not know what events mean.
//!
//! sled can panic on damage, and opening a store changes it. History is therefore always read from
//! a copy, in a subprocess, and the original is opened only once that copy has proved whole.

mod anchor;
mod bodies;
mod chain;
pub mod copy;
mod error;
#[cfg(test)]
mod fuzz;
mod install;
mod layout;
mod record;
mod salvage;
mod store;

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;

use anchor::Anchor;
pub use anchor::read as read_anchor;
pub use bodies::{Bodies, BodyFault};
pub use chain::{Chain, History, read};
pub use error::{Damage, Error};
pub use layout::Layout;
pub use record::FORMAT;
pub use store::Reader;
use store::Store;

use crate::events::{Event, Timestamp};
pub use crate::events::{Fold, Head, Record};
use crate::files;

/// Holds the journal's `flock`, without which nobody may write, serve, repair or remove it.
pub struct Guard {
    layout: Layout,
    _file: File,
}

impl Guard {
    /// Returns `None` while another process holds the lock.
    pub fn try_take(layout: &Layout) -> Result<Option<Self>, Error> {
        files::create_private_dir(layout.dir())?;
        let file = File::options().create(true).append(true).mode(0o600).open(layout.lock())?;
        match file.try_lock() {
            Ok(()) => {
                // The pid is only for messages, so a full disk need not stop anything here.
                std::fs::write(layout.lock(), std::process::id().to_string()).ok();
                Ok(Some(Self { layout: layout.clone(), _file: file }))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

pub struct Journal {
    store: Store,
    anchor: Anchor,
    head: Head,
    // Fields are dropped in order, so the lock outlives the store.
    _guard: Guard,
}

impl Journal {
    /// Opens the journal for writing and folds its history. Creates one that does not exist, and
    /// rebuilds one that is damaged.
    pub fn open<F: Fold>(guard: Guard, start: impl Fn() -> F, now: Timestamp) -> Result<(Self, F), Error> {
        let layout = &guard.layout;
        let mut history = read(layout, &start)?;
        install::finish(layout)?;
        if let Some(damage) = &history.damage {
            install::begin(layout, salvage::rebuilt(layout, damage, now)?)?;
            install::finish(layout)?;
            history = read(layout, &start)?;
        } else if layout.is_blank() {
            install::begin(layout, Vec::new())?;
            install::finish(layout)?;
        }
        if let Some(damage) = history.damage {
            return Err(Error::Store(format!("the rebuilt store is damaged too: {damage}")));
        }
        files::create_private_dir(&layout.bodies())?;
        files::create_private_dir(&layout.receipts())?;
        files::sync_dir(layout.dir())?;
        let store = Store::open(&layout.db())?;
        if store.last_seq()? != history.head.seq {
            return Err(Error::Store("it differs from the copy just verified".into()));
        }
        let anchor = Anchor::open(&layout.head())?;
        Ok((Self { store, anchor, head: history.head, _guard: guard }, history.fold))
    }

    /// Appends all of `events` or none, and returns once they would survive a power cut.
    /// After an error the journal must be dropped.
    pub fn append(&mut self, events: &[(Timestamp, Event)]) -> Result<(), Error> {
        let (frames, head) = record::encode_all(self.head, events)?;
        self.store.append(frames)?;
        // The anchor is written after the sync, since an anchor ahead of the store would look like lost records.
        self.anchor.write(head)?;
        self.head = head;
        Ok(())
    }

    pub fn head(&self) -> Head {
        self.head
    }

    pub fn reader(&self) -> Reader {
        self.store.reader()
    }
}
