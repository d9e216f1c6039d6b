//! Holds the files beside this one to `history.rs`. `UPDATE_GENERATED=1 cargo test sample_journal` rewrites them.

#[path = "history.rs"]
mod history;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

pub use history::plain_launch;
use history::{History, time_of};

use crate::events::{Event, Keeping, Seq};
use crate::journal::{self, Bodies, Chain, Guard, Head, Journal, Layout};
use crate::projections::View;
use crate::report::Snapshot;
use crate::report::stored::Stored;
use crate::testing::assert_generated;

const DIR: &str = "migrations/format-1";
const STORED_AS_JSON: [&str; 2] = ["Lead", "Format1"];
/// How many of the records the first release wrote. `view.json` is its view of them.
const RELEASED: Seq = 421;

fn write_journal(layout: &Layout) -> (Journal, Vec<Event>) {
    let (mut journal, _) = Journal::open(Guard::try_take(layout).unwrap().unwrap(), View::default, time_of(0)).unwrap();
    let bodies = Bodies::new(layout);
    let events = History::new(|text: &str| bodies.put(text, Keeping::OnDisk).unwrap()).sample();
    let timed: Vec<_> = events.iter().enumerate().map(|(at, event)| (time_of(at), event.clone())).collect();
    journal.append(&timed).unwrap();
    (journal, events)
}

#[test]
fn it_holds_every_kind_of_event() {
    let dir = tempfile::tempdir().unwrap();
    let held: BTreeSet<_> = write_journal(&Layout::new(dir.path())).1.iter().map(Event::kind).collect();
    let missing: Vec<_> = Event::kinds().filter(|kind| !held.contains(kind)).collect();
    assert!(missing.is_empty(), "add {missing:?} to {DIR}/history.rs");
}

/// Golden bytes show that a variant has moved only if they hold it.
#[test]
fn it_holds_every_variant_inside_them() {
    let dir = tempfile::tempdir().unwrap();
    let printed = format!("{:?}", write_journal(&Layout::new(dir.path())).1);
    let held: BTreeSet<_> = printed.split(|c: char| !c.is_alphanumeric()).collect();
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/events").read_dir().unwrap();
    // What is stored as JSON goes by its name, and cannot move.
    let sources = sources.map(|file| file.unwrap().path()).filter(|path| !path.ends_with("spec.rs"));
    let source: String = sources.map(|path| fs::read_to_string(path).unwrap()).collect();
    let enums = source.split("\npub enum ").skip(1).filter_map(|rest| rest.split("\n}").next());
    let names = enums.flat_map(str::lines).filter_map(|line| line.strip_prefix("    ")?.split([' ', '(', ',']).next());
    let variants: Vec<_> = names.filter(|name| name.starts_with(char::is_uppercase)).collect();
    assert!(variants.len() > Event::kinds().count(), "src/events is no longer understood");
    let missing: Vec<_> =
        variants.into_iter().filter(|name| !held.contains(name) && !STORED_AS_JSON.contains(name)).collect();
    assert!(missing.is_empty(), "add {missing:?} to {DIR}/history.rs");
}

#[test]
fn its_bytes_and_its_view_are_as_frozen() {
    let dir = tempfile::tempdir().unwrap();
    let layout = Layout::new(dir.path());
    let (journal, events) = write_journal(&layout);
    let (mut golden, mut chain, mut view) = (String::new(), Chain::new(Head::default(), None), View::default());
    for (seq, event) in (1 as Seq..).zip(&events) {
        let mut frame = Vec::new();
        journal.reader().export(seq..=seq, &mut frame).unwrap();
        let hex: String = frame.iter().map(|byte| format!("{byte:02x}")).collect();
        golden += &format!("{seq} {} {hex}\n", event.kind());
        assert_eq!(chain.feed(&mut frame.as_slice(), &mut view).unwrap(), None);
    }
    assert_generated(&format!("{DIR}/records.txt"), golden.as_bytes());
    let mut released = View::default();
    events.iter().take(RELEASED as usize).enumerate().for_each(|(at, event)| released.apply(time_of(at), event));
    let snapshot = Snapshot::of(&released, &Stored { bodies: Bodies::new(&layout), may_write: false });
    assert_eq!(serde_json::to_string_pretty(&snapshot).unwrap() + "\n", include_str!("view.json"));

    // sled's own bytes differ from run to run, so the store is rewritten only when its records have changed.
    let frozen = Layout::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(DIR).join("journal"));
    if journal::read_anchor(&frozen).unwrap() != Some(journal.head()) && std::env::var_os("UPDATE_GENERATED").is_some()
    {
        fs::remove_dir_all(frozen.dir()).ok();
        write_journal(&frozen);
        fs::remove_file(frozen.lock()).unwrap();
    }
    assert_generated(&format!("{DIR}/journal/head"), &fs::read(layout.head()).unwrap());
}
