//! Finds a tree of processes, and ends it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::table::{self, Entry};
use crate::events::{Leftover, Leftovers};
use crate::text;

/// A process has this long between TERM and KILL.
const GRACE: Duration = Duration::from_millis(500);
const MAX_NAMED: usize = 16;

/// Returns the entries for which `is_root` holds and their descendants, but never the calling process.
pub fn with_descendants(table: &[Entry], is_root: impl Fn(&Entry) -> bool) -> Vec<Entry> {
    let mut by_parent = BTreeMap::<i32, Vec<&Entry>>::new();
    table.iter().for_each(|entry| by_parent.entry(entry.parent).or_default().push(entry));
    let mut seen = BTreeSet::from([nix::unistd::getpid().as_raw()]);
    let mut pending: Vec<_> = table.iter().filter(|entry| is_root(entry)).collect();
    let mut tree = Vec::new();
    while let Some(entry) = pending.pop() {
        if seen.insert(entry.pid) {
            pending.extend(by_parent.get(&entry.pid).into_iter().flatten());
            tree.push(entry.clone());
        }
    }
    tree
}

/// Ends a changing set of processes. Each gets TERM once, and then KILL until it is gone.
pub struct Sweep {
    began: Instant,
    asked: BTreeSet<(i32, u64)>,
    pub ended: Leftovers,
}

impl Sweep {
    pub fn begin() -> Self {
        Self { began: Instant::now(), asked: BTreeSet::new(), ended: Leftovers::default() }
    }

    pub fn is_past_grace(&self) -> bool {
        self.began.elapsed() >= GRACE
    }

    /// Signals what is there now, and says how long to pause before looking again.
    pub fn signal(&mut self, processes: &[Entry]) -> Duration {
        for entry in processes.iter().filter(|entry| !entry.is_zombie) {
            if self.asked.insert((entry.pid, entry.started)) {
                self.ended.count += 1;
                if self.ended.named.len() < MAX_NAMED {
                    self.ended.named.push(Leftover { pid: entry.pid, name: text::one_line(&entry.name, 32) });
                }
                table::signal(entry, Signal::SIGTERM);
                // A stopped process does not handle TERM until it is continued.
                table::signal(entry, Signal::SIGCONT);
            }
            if self.is_past_grace() {
                table::signal(entry, Signal::SIGKILL);
            }
        }
        // The pauses grow, so that an unkillable process costs little.
        (self.began.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_secs(1))
    }
}
