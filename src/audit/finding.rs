//! Puts what a scan found into words. The JSON is public: fields may be added, never changed.

use std::path::Path;

use serde::Serialize;

use super::ended_run::{EndedRun, Processes};
use super::scan::JournalProblem;
use super::{Scan, unintegrated};
use crate::journal::{self, Layout};
use crate::process::receipt::CleanupStatus;
use crate::process::table::Entry;
use crate::text;

pub(super) const REPAIR: &str = "pi-sub-inspect audit --repair";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[strum(to_string = "orphaned lock")]
    OrphanedLock,
    #[strum(to_string = "surviving process")]
    SurvivingProcess,
    #[strum(to_string = "unconfirmed cleanup")]
    UnconfirmedCleanup,
    #[strum(to_string = "changes not applied")]
    UnintegratedWork,
    #[strum(to_string = "damaged journal")]
    DamagedJournal,
}

impl Kind {
    pub fn counted(self, count: usize) -> String {
        match self {
            Self::OrphanedLock => text::count(count, "orphaned lock"),
            Self::SurvivingProcess => format!("{count} surviving process{}", if count == 1 { "" } else { "es" }),
            Self::UnconfirmedCleanup => text::count(count, "unconfirmed cleanup"),
            Self::UnintegratedWork => format!("{} with changes not applied", text::count(count, "subagent")),
            Self::DamagedJournal => text::count(count, "damaged journal"),
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub kind: Kind,
    pub journal: Option<String>,
    pub handle: Option<String>,
    pub run_id: Option<String>,
    pub lock: Option<String>,
    pub pid: Option<i32>,
    pub worktree: Option<String>,
    /// The directory that unapplied work is meant for.
    pub project: Option<String>,
    pub evidence: String,
    pub remedy: String,
}

impl Finding {
    pub(super) fn new(kind: Kind, evidence: String, remedy: String) -> Self {
        Self {
            kind,
            journal: None,
            handle: None,
            run_id: None,
            lock: None,
            pid: None,
            worktree: None,
            project: None,
            evidence,
            remedy,
        }
    }

    fn about(self, ended_run: &EndedRun) -> Self {
        Self {
            journal: Some(ended_run.journal.dir().display().to_string()),
            handle: ended_run.handle.map(|handle| handle.to_string()),
            run_id: Some(ended_run.run.to_string()),
            ..self
        }
    }
}

impl Scan {
    pub fn findings(&self) -> Vec<Finding> {
        let processes = Processes::now();
        let mut findings: Vec<_> = self.problems.iter().map(|(layout, problem)| damaged(layout, problem)).collect();
        for ended_run in self.ended_runs.values() {
            let lock = self.locks.iter().find(|(_, run)| **run == Some(ended_run.run)).map(|(path, _)| path.as_path());
            findings.extend(unconfirmed(ended_run, lock));
            findings.extend(ended_run.survivors(&processes).iter().map(|entry| surviving(ended_run, entry)));
        }
        let holder = |run: &Option<_>| self.ended_runs.get(run.as_ref()?);
        findings.extend(self.locks.iter().map(|(path, run)| orphaned(path, holder(run))));
        findings.extend(self.unintegrated.iter().map(|work| work.finding()));
        findings.extend(self.stray_worktrees.values().map(|path| unintegrated::stray(path)));
        findings.sort_by(|a, b| a.journal.cmp(&b.journal));
        findings
    }
}

fn damaged(layout: &Layout, problem: &JournalProblem) -> Finding {
    let (evidence, remedy) = match problem {
        JournalProblem::Store(damage) => {
            (damage.to_string(), format!("`{REPAIR}` rebuilds it from what is intact, and keeps the original"))
        }
        JournalProblem::Bodies(bad) => {
            let more = bad.len().checked_sub(1).filter(|&more| more > 0).map(|more| format!(", and {more} more"));
            let evidence = format!("{}{}", text::list(bad.first()), more.unwrap_or_default());
            (evidence, format!("restore it from a backup; or, once the session is closed, `{REPAIR}` records the loss"))
        }
        JournalProblem::Unreadable(error @ journal::Error::NewerFormat) => {
            (error.to_string(), "none is needed here: this version leaves it untouched".into())
        }
        JournalProblem::Unreadable(error) => {
            (error.to_string(), "check the disk's free space and the folder's permissions".into())
        }
    };
    Finding {
        journal: Some(layout.dir().display().to_string()),
        ..Finding::new(Kind::DamagedJournal, evidence, remedy)
    }
}

fn unconfirmed(ended_run: &EndedRun, lock: Option<&Path>) -> Option<Finding> {
    let why = match ended_run.cleanup_status() {
        _ if ended_run.is_cleared => return None,
        CleanupStatus::Gone(_) => return None,
        _ if ended_run.is_foreign() => "it ran on another machine or in another container, and left no receipt",
        CleanupStatus::Supervised => "its supervisor has not finished",
        CleanupStatus::Unproven => "its supervisor died without a receipt",
    };
    let evidence = format!("nothing proves that the processes of {} have ended: {why}", ended_run.name());
    Some(Finding::new(Kind::UnconfirmedCleanup, evidence, remedy(ended_run, lock)).about(ended_run))
}

fn surviving(ended_run: &EndedRun, entry: &Entry) -> Finding {
    let name = text::one_line(&entry.name, 32);
    let evidence = format!("{name} (pid {}) belongs to {}, which is over", entry.pid, ended_run.name());
    let remedy = if entry.is_ours() {
        format!("`{REPAIR}` ends it")
    } else {
        "it is another user's, so end it as that user".into()
    };
    Finding { pid: Some(entry.pid), ..Finding::new(Kind::SurvivingProcess, evidence, remedy).about(ended_run) }
}

fn orphaned(path: &Path, holder: Option<&EndedRun>) -> Finding {
    let finding = match holder {
        None => {
            let remedy =
                format!("make sure that nothing uses the session, then run {}", forced(&path.to_string_lossy()));
            Finding::new(Kind::OrphanedLock, "the file is not a lock that this package can read".into(), remedy)
        }
        Some(holder) => {
            let proof = if holder.is_proven_gone() { "is proven gone" } else { "is over, but not proven gone" };
            let evidence = format!("its holder, {}, {proof}", holder.name());
            Finding::new(Kind::OrphanedLock, evidence, remedy(holder, Some(path))).about(holder)
        }
    };
    Finding { lock: Some(path.display().to_string()), ..finding }
}

fn remedy(ended_run: &EndedRun, lock: Option<&Path>) -> String {
    if ended_run.is_proven_gone() {
        format!("`{REPAIR}` releases it")
    } else if ended_run.is_foreign() {
        let target = lock.map_or_else(|| ended_run.run.to_string(), |path| path.display().to_string());
        format!("make sure that it has stopped there, then run {}", forced(&target))
    } else {
        format!("`{REPAIR}` ends what is left, and then releases its slot and lock")
    }
}

fn forced(target: &str) -> String {
    format!("`{REPAIR} --force {}`", text::shell_word(target))
}
