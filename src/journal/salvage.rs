//! Picks the intact records out of a damaged store's raw bytes, without sled.

use std::collections::BTreeMap;

use super::{Damage, Error, Head, Layout, Record, anchor, record};
use crate::events::{Event, Seq, Timestamp};
use crate::files;

/// Returns every record that can still be read, in order. Their numbers show the gaps.
pub fn intact(layout: &Layout) -> Result<Vec<Record>, Error> {
    let file = layout.current("db").join("db");
    let bytes = if file.is_file() { files::if_present(std::fs::read(file))?.unwrap_or_default() } else { Vec::new() };
    pick(&bytes, anchor::read(layout)?)
}

pub(super) fn pick(bytes: &[u8], anchor: Option<Head>) -> Result<Vec<Record>, Error> {
    Ok(choose(find(bytes)?, anchor))
}

/// Returns the history for a new store: the intact events, with a marker for each gap and one for the rebuild.
pub fn rebuilt(layout: &Layout, damage: &Damage, now: Timestamp) -> Result<Vec<(Timestamp, Event)>, Error> {
    let mut events = Vec::new();
    let mut last = 0;
    for Record { seq, at, event, .. } in intact(layout)? {
        if seq > last + 1 {
            events.push((at, Event::RecordsLost { count: seq - last - 1 }));
        }
        events.push((at, event));
        last = seq;
    }
    if let Some(anchor) = anchor::read(layout)?.filter(|anchor| anchor.seq > last) {
        events.push((now, Event::RecordsLost { count: anchor.seq - last }));
    }
    events.push((now, Event::JournalRebuilt { damage: damage.to_string(), kept_in: layout.next_damaged() }));
    Ok(events)
}

/// sled rewrites pages, so a record can occur many times. Two *different* records share a number
/// when a write that was never acknowledged was dropped after a crash.
fn find(bytes: &[u8]) -> Result<BTreeMap<Seq, Vec<Record>>, Error> {
    let mut found = BTreeMap::<Seq, Vec<Record>>::new();
    for start in memchr::memmem::find_iter(bytes, &record::MAGIC) {
        let rest = &bytes[start..];
        let Some(frame) = record::length(rest).and_then(|length| rest.get(..length)) else { continue };
        if let Some(record) = record::decode(frame)? {
            let rivals = found.entry(record.seq).or_insert_with(|| Vec::with_capacity(1));
            if rivals.iter().all(|rival| rival.hash != record.hash) {
                rivals.push(record);
            }
        }
    }
    Ok(found)
}

fn choose(found: BTreeMap<Seq, Vec<Record>>, anchor: Option<Head>) -> Vec<Record> {
    let mut chosen: Vec<Record> = Vec::new();
    // The choice starts from the end, since each record names the one before it.
    for (seq, mut rivals) in found.into_iter().rev() {
        let named = match chosen.last() {
            _ if anchor.is_some_and(|anchor| anchor.seq == seq) => anchor.map(|anchor| anchor.hash),
            Some(next) if next.seq == seq + 1 => Some(next.previous),
            _ => None,
        };
        let position = rivals.iter().position(|rival| Some(rival.hash) == named).unwrap_or(rivals.len() - 1);
        chosen.push(rivals.swap_remove(position));
    }
    chosen.reverse();
    // A record past the anchor counts only if it continues the chain.
    let stray = |pair: &[Record]| anchor.is_some_and(|a| pair[1].seq > a.seq) && pair[1].previous != pair[0].hash;
    if let Some(last) = chosen.windows(2).position(stray) {
        chosen.truncate(last + 1);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(from: Head, counts: &[u64]) -> (Vec<u8>, Head) {
        let events: Vec<_> = counts.iter().map(|&count| (Timestamp(0), Event::RecordsLost { count })).collect();
        let (frames, head) = record::encode_all(from, &events).unwrap();
        (frames.into_iter().flat_map(|(_, frame)| frame).collect(), head)
    }

    #[test]
    fn a_write_that_was_dropped_after_a_crash_is_not_revived() {
        let (start, fork) = chain(Head::default(), &[1]);
        let (dropped, _) = chain(fork, &[20, 30, 40]);
        let (kept, anchor) = chain(fork, &[2, 3]);
        for bytes in [[&start[..], &dropped, &kept].concat(), [&kept[..], &start, &kept, &dropped].concat()] {
            let events: Vec<_> = pick(&bytes, Some(anchor)).unwrap().into_iter().map(|r| r.event).collect();
            assert_eq!(events, [1, 2, 3].map(|count| Event::RecordsLost { count }));
        }
    }
}
