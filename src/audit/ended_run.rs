//! A run that is over, and may have left something behind.

use std::collections::BTreeMap;

use crate::events::{Handle, ProcessId, RunId};
use crate::journal::Layout;
use crate::process::identity::{self, Liveness};
use crate::process::receipt::{self, CleanupStatus};
use crate::process::table::{self, Entry};
use crate::process::{tracker, tree};
use crate::projections::{Lifecycle, ProcessPhase, Subject};

#[derive(Clone, Debug)]
pub struct EndedRun {
    pub run: RunId,
    pub journal: Layout,
    /// This is `None` for a spare, or if only a lock file names the run.
    pub handle: Option<Handle>,
    pub supervisor: Option<ProcessId>,
    pub process: Option<ProcessId>,
    /// Whether the journal already shows that none of the run's processes can be alive.
    pub is_cleared: bool,
}

/// The process table at one moment.
pub struct Processes {
    all: Vec<Entry>,
    marked: BTreeMap<RunId, Vec<i32>>,
}

impl Processes {
    pub fn now() -> Self {
        let all = table::all();
        let mut marked = BTreeMap::<_, Vec<_>>::new();
        for entry in &all {
            if let Some(run) = table::marker(entry.pid) {
                marked.entry(run).or_default().push(entry.pid);
            }
        }
        Self { all, marked }
    }

    pub fn has_marked(&self, run: RunId) -> bool {
        self.marked.contains_key(&run)
    }
}

impl EndedRun {
    pub fn of(journal: &Layout, lifecycle: Lifecycle) -> Self {
        Self {
            run: lifecycle.run,
            journal: journal.clone(),
            handle: if let Subject::Child(handle) = lifecycle.subject { Some(handle) } else { None },
            supervisor: lifecycle.supervisor.cloned(),
            process: lifecycle.process.cloned(),
            is_cleared: lifecycle.phase == ProcessPhase::Gone || lifecycle.ran_nothing(),
        }
    }

    pub fn name(&self) -> String {
        self.handle.map_or_else(|| format!("run {}", self.run), |handle| handle.to_string())
    }

    pub fn cleanup_status(&self) -> CleanupStatus {
        receipt::cleanup_status(&self.journal.receipts(), self.run, self.supervisor.as_ref())
    }

    /// Returns the descendants that a tracking supervisor last saw. After a restart their pids mean nothing.
    pub fn last_seen(&self) -> Option<tracker::Seen> {
        let is_this_boot = |id| matches!(identity::locate(id), Liveness::Alive(_) | Liveness::Dead);
        tracker::last_seen(&self.journal.receipts(), self.run)
            .filter(|_| self.supervisor.as_ref().is_some_and(is_this_boot))
    }

    pub fn is_proven_gone(&self) -> bool {
        self.is_cleared || matches!(self.cleanup_status(), CleanupStatus::Gone(_))
    }

    /// Whether the run was on another machine or in another container, and left no proof that can be checked from here.
    pub fn is_foreign(&self) -> bool {
        self.supervisor.as_ref().is_some_and(|id| identity::locate(id) == Liveness::Foreign) && !self.is_proven_gone()
    }

    /// Returns the live processes that provably belong to the run: the recorded ones, those with its marker, and their
    /// descendants.
    pub fn survivors(&self, processes: &Processes) -> Vec<Entry> {
        self.survivors_with(processes, &[])
    }

    /// Like `survivors`, but the `known` processes from an earlier search also count for as long as they live.
    pub fn survivors_with(&self, processes: &Processes, known: &[Entry]) -> Vec<Entry> {
        let alive = |id| if let Liveness::Alive(entry) = identity::locate(id) { Some(entry.pid) } else { None };
        // A supervisor that has written its receipt is about to exit, so it does not count.
        let recorded = [&self.supervisor, &self.process].into_iter().flatten().filter(|_| !self.is_proven_gone());
        let marked = processes.marked.get(&self.run).into_iter().flatten().copied();
        let roots: Vec<_> = recorded.filter_map(alive).chain(marked).collect();
        let mut seen = self.last_seen().unwrap_or_default();
        seen.extend(known.iter().map(|entry| (entry.pid, entry.started)));
        let is_known = |entry: &Entry| seen.contains(&(entry.pid, entry.started));
        let mut found = tree::with_descendants(&processes.all, |entry| roots.contains(&entry.pid) || is_known(entry));
        found.retain(|entry| !entry.is_zombie);
        found.sort_by_key(|entry| entry.pid);
        found
    }
}
