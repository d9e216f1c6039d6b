//! The jobs around a child's finished work: checking it, showing it, refreshing it after a conflict, and undoing it.

use std::io;

use super::Job;
use super::job::Commands;
use crate::base::Diff;
use crate::events::{CheckResult, Fate, KeptFor, Paths, WorkspaceEvent};
use crate::projections::{self, WorkRequest};
use crate::workspace::{Captured, CheckoutLock, Integration, Place, UndoRecord, Work, Worktree};

impl Job {
    pub(super) fn record(&self, place: &Place) -> UndoRecord {
        UndoRecord(self.saved_folder(place).join("undo"))
    }

    pub(super) fn capture(&self, worktree: &Worktree) -> io::Result<Captured> {
        worktree.capture(&self.written_files(&worktree.place.path()))
    }

    fn whole_work(&self, worktree: &Worktree) -> io::Result<Work> {
        match self.capture(worktree)? {
            Captured::Whole(work) | Captured::Remains(work) => Ok(work),
            Captured::Nothing => Err(io::Error::other("its worktree was deleted")),
        }
    }

    /// The worktree is not held while the command runs, so that its diff can be shown meanwhile.
    pub(super) fn check(&self, commands: &dyn Commands) -> WorkspaceEvent {
        let workspace = &self.child.workspace;
        let run = |check: &projections::Check| {
            let name = self.bodies.get_text(&check.name).map_err(|fault| format!("its name is {fault}"))?;
            commands.run_trusted(&name, Some(check.timeout_ms))
        };
        let outcome = workspace.check.as_ref().map_or(Ok(()), run).and_then(|()| {
            let look = |state| self.whole_work(&self.hold(state)?);
            workspace.work.as_ref().map(look).transpose().map_err(|error| error.to_string())
        });
        WorkspaceEvent::CheckFinished(match outcome {
            Ok(work) => CheckResult::Passed {
                files: work.as_ref().map_or_else(Paths::default, |work| self.paths(&work.files())),
                tree: work.map(|work| work.tree),
            },
            Err(how) => CheckResult::Failed(self.words(&how)),
        })
    }

    /// If this fails the child goes on in the worktree as it was, and the integration will say what is wrong.
    pub(super) fn refresh(&self, state: &projections::Work) -> WorkspaceEvent {
        let conflicts = self.hold(state).and_then(|worktree| worktree.refresh(&self.whole_work(&worktree)?));
        let conflicts = conflicts.inspect_err(|error| crate::log(format_args!("cannot refresh a worktree: {error}")));
        WorkspaceEvent::WorktreeRefreshed { conflicts: self.paths(&conflicts.unwrap_or_default()) }
    }

    /// Also concludes an undo that a crash cut short. The error is for a checkout that could not be restored.
    pub(super) fn undo(&self, state: &projections::Work) -> io::Result<WorkspaceEvent> {
        let (place, checkout) = self.locate(state)?;
        CheckoutLock::of(&checkout).recover()?;
        let record = self.record(&place);
        let tidy =
            || if place.has_traces() && !place.undo_receipt().exists() { self.hold(state)?.remove() } else { Ok(()) };
        let attempt = || {
            if state.request != Some(WorkRequest::Undo) {
                return Ok(KeptFor::Crash);
            }
            if !record.exists() {
                return Err(io::Error::other("there is no record of what it changed"));
            }
            tidy()?;
            let worktree = self.hold(state)?;
            worktree.prepare(&self.path(&state.worktree.cwd)?)?;
            Ok(match worktree.undo(&record, &self.target_cwd()?)? {
                Integration::Conflict(paths) => KeptFor::Conflict(self.paths(&paths)),
                _ => KeptFor::Undone,
            })
        };
        let obstacle = attempt().unwrap_or_else(|error| self.failure(&error));
        if !place.undo_receipt().exists() {
            CheckoutLock::of(&checkout).recover()?;
            // What stopped the undo may stop this too, and the user must still get an answer. The next undo tries again.
            tidy().unwrap_or_else(|error| crate::log(format_args!("cannot remove an undo's worktree: {error}")));
            return Ok(WorkspaceEvent::UndoFailed(obstacle));
        }
        let keep = |worktree: Worktree| {
            let work = self.whole_work(&worktree)?;
            Ok((self.paths(&work.files()), !work.files().is_empty() && worktree.keep(&work).is_ok()))
        };
        let (files, has_patch) = self.hold(state).and_then(keep).unwrap_or_default();
        Ok(WorkspaceEvent::WorkSettled(Fate::Kept { files, reason: KeptFor::Undone, has_patch }))
    }

    /// The child's changes as they are now, or as they were applied. It answers no intent, and changes nothing.
    /// `seen` names the changes that the caller already has. The result is `None` while those are current.
    pub fn diff(&self, seen: &mut Option<String>) -> io::Result<Option<Diff>> {
        let Some(state) = &self.child.workspace.work else { return Ok(Some(Diff::default())) };
        let (place, checkout) = self.locate(state)?;
        let mut is_news = |name: String| seen.replace(name.clone()) != Some(name);
        if matches!(state.fate, Some(Fate::Integrated { .. })) {
            let record = self.record(&place);
            if !record.exists() {
                return Err(io::Error::other("there is no record of what it changed"));
            }
            return is_news("applied".into()).then(|| record.diff()).transpose();
        }
        let worktree = if state.base.is_some() { Worktree::hold_if_present(&self.git, place, checkout)? } else { None };
        let Some(worktree) = worktree else { return Ok(is_news(String::new()).then(Diff::default)) };
        let work = self.whole_work(&worktree)?;
        is_news(format!("{} {}", work.base, work.tree)).then(|| worktree.diff(&work)).transpose()
    }
}
