//! Follows a child's descendants on a system without a subreaper, such as macOS.
//!
//! There, an orphan's parent becomes process 1, and the environment of the system's own programs cannot be read. The
//! tracker therefore remembers each descendant that it sees, and each session that one of them is in. Pi starts every
//! shell command in a new session, and a shell that runs `cmd &` exits too soon to be seen, so the child's extension
//! also writes the pid of everything that Pi starts to a log.
//!
//! A process that starts a session of its own and is orphaned between two scans can still escape.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::table::{self, Entry};
use super::tree;
use crate::events::RunId;
use crate::files;

/// Tells the child's extension where the spawn log is.
pub const SPAWN_LOG_VARIABLE: &str = "PI_SUBAGENT_SPAWN_LOG";
/// Tests set this in a child's environment to run the tracker on Linux, without the subreaper and the run marker.
pub const TEST_VARIABLE: &str = "PI_SUBAGENT_TEST_TRACKER";
/// Pids are not reused this quickly, so a session that was seen empty is forgotten before its id can name another.
pub const SCAN_INTERVAL: Duration = Duration::from_secs(1);

/// A pid and a start time, which together identify a process until the machine restarts.
pub type Seen = BTreeSet<(i32, u64)>;

pub struct Tracker {
    pub spawn_log: PathBuf,
    unread_spawns: File,
    seen: Seen,
    seen_file: PathBuf,
    /// Each session maps to whether the latest scan found it empty. A scan is not atomic, so one such scan proves nothing.
    sessions: BTreeMap<i32, bool>,
}

impl Tracker {
    pub fn start(receipts: &Path, run: RunId) -> io::Result<Self> {
        let (spawn_log, seen_file) = (spawn_log_path(receipts, run), seen_path(receipts, run));
        fs::write(&spawn_log, "")?;
        fs::write(&seen_file, "[]")?;
        let unread_spawns = File::open(&spawn_log)?;
        Ok(Self { spawn_log, unread_spawns, seen: Seen::new(), seen_file, sessions: BTreeMap::new() })
    }

    /// Returns the descendants that are running now. `marker` also finds those whose environment names that run.
    pub fn scan(&mut self, marker: Option<RunId>) -> Vec<Entry> {
        let mut spawned = String::new();
        self.unread_spawns.read_to_string(&mut spawned).ok();
        self.sessions.extend(spawned.lines().filter_map(|line| line.parse().ok()).map(|pid| (pid, false)));
        // The supervisor leads a session, so its pid is also the id of the session that the child starts in.
        let me = nix::unistd::getpid().as_raw();
        let mut found = tree::with_descendants(&table::all(), |entry| {
            entry.parent == me
                || entry.session == me
                || self.seen.contains(&(entry.pid, entry.started))
                || self.sessions.contains_key(&entry.session)
                || (marker.is_some() && table::marker(entry.pid) == marker)
        });
        found.retain(|entry| !entry.is_zombie);
        self.sessions.retain(|_, was_empty| !std::mem::replace(was_empty, true));
        self.sessions.extend(found.iter().map(|entry| (entry.session, false)));
        // A session id that could not be read must not match every other process of which that is true.
        self.sessions.retain(|session, _| *session > 1);
        self.remember(found.iter().map(|entry| (entry.pid, entry.started)).collect());
        found
    }

    /// Whether two scans in a row have found every known session empty.
    pub fn is_finished(&self) -> bool {
        self.sessions.is_empty()
    }

    /// A repair reads the file if the supervisor is killed. It needs no sync, since a restart ends every process.
    fn remember(&mut self, seen: Seen) {
        if seen != self.seen {
            let staged = self.seen_file.with_extension("seen-next");
            let json = serde_json::to_vec(&seen).unwrap_or_default();
            fs::write(&staged, json).and_then(|()| fs::rename(staged, &self.seen_file)).ok();
            self.seen = seen;
        }
    }
}

/// Returns what a run's supervisor last saw, or `None` if it had no tracker or has finished.
pub fn last_seen(receipts: &Path, run: RunId) -> Option<Seen> {
    serde_json::from_slice(&fs::read(seen_path(receipts, run)).ok()?).ok()
}

pub(super) fn remove_files(receipts: &Path, run: RunId) -> io::Result<()> {
    let paths = [spawn_log_path(receipts, run), seen_path(receipts, run)];
    paths.into_iter().try_for_each(|path| files::if_present(fs::remove_file(path)).map(drop))
}

fn spawn_log_path(receipts: &Path, run: RunId) -> PathBuf {
    receipts.join(format!("{run}.spawned"))
}

fn seen_path(receipts: &Path, run: RunId) -> PathBuf {
    receipts.join(format!("{run}.seen"))
}
