//! Fuzzes the journal with a store's damaged bytes, with the same bytes under valid hashes, and with senseless events.

use std::collections::BTreeSet;

use super::record::{self, MAGIC};
use super::{Chain, Head, Record, salvage};
use crate::events::{Event, Hash, Seq, Timestamp};
use crate::fuzz::Target;
use crate::inspect::present_every_way;

/// Each example is this many of the sample journal's records, from an admission on.
const WINDOW: usize = 30;

#[test]
fn journal() {
    let golden = include_str!("../../migrations/format-1/records.txt").lines();
    let frames: Vec<_> = golden.map(|line| unhex(line.rsplit(' ').next().unwrap())).collect();
    let originals: Vec<_> = frames.iter().map(|frame| record::decode(frame).unwrap().unwrap()).collect();
    let starts = (0..frames.len()).filter(|at| *at == 0 || originals[*at].event.kind() == "admitted");
    let windows = starts.map(|at| at..frames.len().min(at + WINDOW));
    let line = |record: &Record| serde_json::to_string(&(record.at, &record.event)).unwrap() + "\n";
    let as_json = |records: &[Record]| records.iter().map(line).collect::<String>().into_bytes();
    let examples = windows.flat_map(|window| [frames[window.clone()].concat(), as_json(&originals[window])]).collect();
    Target { examples, words: &[], quick_runs: 500 }.run(|input| {
        if input.starts_with(b"[") {
            return present_every_way(&stored(input));
        }
        let starts: Vec<_> = memchr::memmem::find_iter(input, &MAGIC).collect();
        let present = starts.iter().filter_map(|at| frames.iter().position(|frame| input[*at..].starts_with(frame)));
        let intact = present.collect::<BTreeSet<_>>().into_iter().map(|at| &originals[at]);
        let salvaged = salvage::pick(input, originals.last().map(Record::head)).unwrap();
        assert!(salvaged.iter().eq(intact), "salvage lost or invented a record");

        let mut chained = Vec::new();
        Chain::new(Head::default(), None).feed(&mut &*input, &mut chained).unwrap();
        assert!(originals.starts_with(&chained), "the chain let an altered history through");

        present_every_way(&resealed(input, &starts));
    });
}

/// Returns the records that decode once each frame's length and hash are corrected. A fold must cope with any of them.
fn resealed(input: &[u8], starts: &[usize]) -> Vec<Record> {
    let reseal = |bounds: &[usize]| {
        let mut frame = input[bounds[0]..bounds[1]].to_vec();
        let length = u16::try_from(frame.len()).ok()?;
        frame.get_mut(5..7)?.copy_from_slice(&length.to_be_bytes());
        frame.truncate(record::length(&frame)? - 32);
        frame.extend(Hash::of(&frame).0);
        record::decode(&frame).ok()?
    };
    numbered([starts, &[input.len()]].concat().windows(2).filter_map(reseal))
}

/// Returns the lines that are events and fit in a record, and checks that each reads back as it was written.
fn stored(input: &[u8]) -> Vec<Record> {
    let store = |timed: (Timestamp, Event)| {
        let (frames, _) = record::encode_all(Head::default(), std::slice::from_ref(&timed)).ok()?;
        let read = record::decode(&frames[0].1).expect("a record that was written cannot be read").unwrap();
        assert!((read.at, &read.event) == (timed.0, &timed.1), "a record changed on its way to the disk");
        Some(read)
    };
    numbered(input.split(|byte| *byte == b'\n').filter_map(parse).filter_map(store))
}

fn parse(line: &[u8]) -> Option<(Timestamp, Event)> {
    serde_json::from_slice(line).ok()
}

/// A reader passes records on in the order of their numbers.
fn numbered(records: impl Iterator<Item = Record>) -> Vec<Record> {
    records.zip(1 as Seq..).map(|(record, seq)| Record { seq, ..record }).collect()
}

fn unhex(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}
