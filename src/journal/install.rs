//! Puts a new store in place so that a kill at any step leaves the old one or the new one.

use std::fs::{self, File};

use super::layout::staged;
use super::{Error, Head, Layout, Store, anchor, record};
use crate::events::{Event, Timestamp};
use crate::files;

/// Builds a store that holds `events`. The final rename is the point at which it counts.
pub fn begin(layout: &Layout, events: Vec<(Timestamp, Event)>) -> Result<(), Error> {
    let building = layout.dir().join("building");
    files::if_present(fs::remove_dir_all(&building))?;
    let db = staged(&building, "db");
    let store = Store::open(&db)?;
    let mut head = Head::default();
    for batch in events.chunks(256) {
        let frames;
        (frames, head) = record::encode_all(head, batch)?;
        store.append(frames)?;
    }
    drop(store);
    for entry in db.read_dir()? {
        File::open(entry?.path())?.sync_all()?;
    }
    files::sync_dir(&db)?;
    files::write_durably(&staged(&building, "head"), anchor::line(head).as_bytes())?;
    fs::rename(building, layout.staging())?;
    files::sync_dir(layout.dir())?;
    Ok(files::sync_dir(files::parent(layout.dir()))?)
}

/// Swaps a staged store in, and keeps whatever it replaces. It is safe to repeat this after a kill.
pub fn finish(layout: &Layout) -> Result<(), Error> {
    let staging = layout.staging();
    if !staging.exists() {
        return Ok(());
    }
    for name in ["db", "head"] {
        if staged(&staging, name).exists() {
            files::if_present(fs::rename(layout.dir().join(name), staging.join(name)))?;
            fs::rename(staged(&staging, name), layout.dir().join(name))?;
        }
    }
    if staging.read_dir()?.next().is_none() {
        fs::remove_dir(staging)?;
    } else {
        fs::rename(staging, layout.dir().join(layout.next_damaged()))?;
    }
    Ok(files::sync_dir(layout.dir())?)
}
