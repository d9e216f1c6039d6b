//! This is the only file that uses sled.

use std::fs::{self, File};
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use super::Error;
use super::record::Frames;
use crate::events::Seq;
use crate::files;

const CACHE_BYTES: u64 = 1 << 20;
/// A dying daemon's locks are released one by one, so sled's lock can outlast ours for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

impl From<sled::Error> for Error {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(error) => Self::Io(error),
            other => Self::Store(other.to_string()),
        }
    }
}

pub struct Store {
    db: sled::Db,
    data_file: File,
}

/// Whether this is a snapshot that a kill left half-written. sled would read it and call the store corrupt.
pub fn is_unfinished_snapshot(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "generating")
}

impl Store {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        files::create_private_dir(dir)?;
        for entry in dir.read_dir()? {
            let path = entry?.path();
            if is_unfinished_snapshot(&path) {
                fs::remove_file(path)?;
            }
        }
        let config = sled::Config::new().path(dir).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let started = Instant::now();
        let db = loop {
            match config.open() {
                Err(sled::Error::Io(error)) if is_contention(&error) && started.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                opened => break opened?,
            }
        };
        Ok(Self { db, data_file: File::open(dir.join("db"))? })
    }

    pub fn append(&self, frames: Frames) -> Result<(), Error> {
        let mut batch = sled::Batch::default();
        for (seq, frame) in frames {
            batch.insert(&seq.to_be_bytes(), frame);
        }
        self.db.apply_batch(batch)?;
        self.db.flush()?;
        // On Linux sled's flush commits no metadata and leaves the drive's cache alone. Elsewhere it is a full sync.
        if cfg!(target_os = "linux") {
            self.data_file.sync_data()?;
        }
        Ok(())
    }

    pub fn last_seq(&self) -> Result<Seq, Error> {
        Ok(self.db.last()?.and_then(|(key, _)| key.first_chunk().copied()).map_or(0, Seq::from_be_bytes))
    }

    pub fn reader(&self) -> Reader {
        Reader(self.db.clone())
    }
}

fn is_contention(error: &io::Error) -> bool {
    error.to_string().contains("could not acquire lock")
}

#[derive(Clone)]
pub struct Reader(sled::Db);

impl Reader {
    /// Writes the stored frames back to back.
    pub fn export(&self, range: RangeInclusive<Seq>, out: &mut impl io::Write) -> Result<(), Error> {
        for entry in self.0.range(range.start().to_be_bytes()..=range.end().to_be_bytes()) {
            out.write_all(&entry?.1)?;
        }
        Ok(())
    }
}
