//! Looks over every journal and lock file, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::ended_run::{EndedRun, Processes};
use super::unintegrated::{self, Unintegrated};
use super::{BadBody, Examined, Summary};
use crate::events::RunId;
use crate::files;
use crate::journal::{self, Bodies, Damage, History, Layout};
use crate::process::lock::{self, Holder, State};
use crate::process::receipt::CleanupStatus;
use crate::projections::SpareState;
use crate::workspace::lease;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// A quick scan skips journals whose daemon exited cleanly, and reads no bodies.
    Quick,
    Full,
}

/// Reads a journal, live or closed. The caller supplies it, since this layer may not use the daemon's socket.
pub type Read<'a> = &'a dyn Fn(&Layout) -> Result<History<Examined>, journal::Error>;

pub(super) enum JournalProblem {
    Store(Damage),
    Bodies(Vec<BadBody>),
    /// The journal could not be read at all, so it may or may not be damaged.
    Unreadable(journal::Error),
}

#[derive(Default)]
pub struct Scan {
    pub journal_count: usize,
    pub(super) problems: Vec<(Layout, JournalProblem)>,
    pub(super) ended_runs: BTreeMap<RunId, EndedRun>,
    /// Each lock file maps to the run that holds it, or to `None` if we did not write that file.
    pub(super) locks: BTreeMap<PathBuf, Option<RunId>>,
    pub(super) unintegrated: Vec<Unintegrated>,
    pub(super) stray_worktrees: BTreeMap<RunId, PathBuf>,
    /// Closed journals that a crash left with children to settle.
    pub(super) unsettled: BTreeSet<Layout>,
    /// Runs that a live daemon is still responsible for.
    attended: BTreeSet<RunId>,
}

impl Scan {
    pub fn take(agent_dir: &Path, depth: Depth, extra_locks: &[PathBuf], read: Read) -> io::Result<Self> {
        // Worktrees are listed before the journals are read, since a worktree is recorded before it is created.
        let stray_worktrees = unintegrated::worktrees(agent_dir).into_iter().collect();
        let journals = Layout::all(agent_dir)?;
        let mut scan = Self { journal_count: journals.len(), stray_worktrees, ..Self::default() };
        let mut locks = BTreeSet::from_iter(extra_locks.iter().cloned());
        let processes = Processes::now();
        for layout in journals {
            if depth == Depth::Quick && Summary::load(&layout).is_some_and(|it| it.is_settled && it.unintegrated == 0) {
                continue;
            }
            match read(&layout) {
                Ok(history) => locks.extend(scan.add_journal(layout, history, depth, &processes)),
                Err(error) => scan.problems.push((layout, JournalProblem::Unreadable(error))),
            }
        }
        scan.stray_worktrees.retain(|_, path| path.exists());
        for folder in [Layout::sessions(agent_dir), lease::folder(agent_dir)] {
            for entry in files::if_present(folder.read_dir())?.into_iter().flatten() {
                locks.extend(Some(entry?.path()).filter(|path| path.to_string_lossy().ends_with(lock::SUFFIX)));
            }
        }
        for path in locks {
            match lock::read(&path) {
                Ok(State::Free) => {}
                Ok(State::Held(holder)) => scan.add_lock(path, holder),
                Ok(State::Garbage) | Err(_) => drop(scan.locks.insert(path, None)),
            }
        }
        Ok(scan)
    }

    /// Returns the lock files that the journal may hold, which can lie anywhere.
    fn add_journal(
        &mut self,
        layout: Layout,
        History { fold, damage, .. }: History<Examined>,
        depth: Depth,
        processes: &Processes,
    ) -> Vec<PathBuf> {
        // This is checked after reading. If no daemon has the journal now, every child in what we read has lost its
        // daemon.
        let is_live = layout.is_live();
        let (view, bodies) = (&fold.view, Bodies::new(&layout));
        for child in view.handles.all() {
            let has_lease = child.workspace.lease.as_ref().is_some_and(|lease| lease.may_be_held);
            let is_releasing = child.is_proven_gone() && (has_lease || view.locks.is_held_by(child.handle));
            if let Some(work) = &child.workspace.work {
                self.stray_worktrees.remove(&work.worktree.name);
            }
            if is_live && (!child.is_terminal() || is_releasing) {
                self.attended.insert(child.run);
            } else if !child.is_proven_gone() || is_releasing || processes.has_marked(child.run) {
                self.ended_runs.insert(child.run, EndedRun::of(&layout, child.lifecycle()));
            }
        }
        self.unintegrated.extend(Unintegrated::all(&layout, view, is_live));
        for spare in view.spares.iter().filter(|spare| !is_live || spare.state == SpareState::Unconfirmed) {
            self.ended_runs.entry(spare.run).or_insert_with(|| EndedRun::of(&layout, spare.lifecycle()));
        }
        if !is_live && !Summary::is_settled(view) {
            self.unsettled.insert(layout.clone());
        }
        let bad_bodies = if depth == Depth::Full { fold.bad_bodies(&bodies) } else { Vec::new() };
        let problems = damage
            .map(JournalProblem::Store)
            .into_iter()
            .chain((!bad_bodies.is_empty()).then_some(JournalProblem::Bodies(bad_bodies)));
        self.problems.extend(problems.map(|problem| (layout.clone(), problem)));
        let sessions = view.locks.iter().filter_map(|(_, file)| bodies.get_text(file).ok());
        sessions.map(|file| lock::path_for(Path::new(&file))).collect()
    }

    fn add_lock(&mut self, path: PathBuf, holder: Holder) {
        let (run, journal) = (holder.run_id, Layout::new(&holder.journal));
        if !self.ended_runs.contains_key(&run) {
            // The run's journal may be in another agent directory, or may have admitted the run since we read it.
            if self.attended.contains(&run)
                || (holder.cleanup_status() == CleanupStatus::Supervised && journal.is_live())
            {
                return;
            }
            let supervisor = Some(holder.supervisor);
            let ended_run = EndedRun { run, journal, handle: None, supervisor, process: None, is_cleared: false };
            self.ended_runs.insert(run, ended_run);
        }
        self.locks.insert(path, Some(run));
    }
}
