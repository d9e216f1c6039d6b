//! Simulates worktrees, the checkout and leases. It does every job that it is given, and fails the test on a harmful
//! one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;

use super::executor::Machine;
use super::world::longest_text;
use crate::events::WorkspaceEvent::*;
use crate::events::*;
use crate::projections::{Child, View, WorkRequest, WorkspaceIntent};
use crate::rules::Observation;

#[derive(Clone, Default)]
pub struct Disk {
    pub worktrees: BTreeMap<RunId, Tree>,
    pub commits: BTreeMap<(Handle, u32), Change>,
    /// Lease files, with their holders.
    pub leases: Vec<(Text, Handle)>,
    /// The worktrees whose work the user has asked to apply or discard.
    pub disposed: BTreeSet<RunId>,
    /// Each child's jobs are done in order, and are lost if the daemon dies.
    pub jobs: BTreeMap<Handle, VecDeque<(WorkspaceIntent, Child)>>,
    tried: BTreeSet<(Handle, WorkspaceIntent)>,
}

#[derive(Clone, Default)]
pub struct Tree {
    pub exists: bool,
    pub has_work: bool,
    pub change: Change,
    pub is_discarded: bool,
    /// How much of the change has been taken back. Once all has, the undo counts as having happened.
    undoing: Change,
}

/// How much of a change is in the user's files.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Change {
    #[default]
    None,
    Half,
    Whole,
}

fn paths() -> Paths {
    Paths { count: u32::MAX, named: longest_text("a.txt") }
}

impl Machine {
    pub fn queue_job(&mut self, view: &View, child: &Child, intent: WorkspaceIntent) {
        let handle = child.handle;
        if matches!(
            intent,
            WorkspaceIntent::PrepareWorktree
                | WorkspaceIntent::Integrate(_)
                | WorkspaceIntent::Commit(_)
                | WorkspaceIntent::Undo(_)
                | WorkspaceIntent::Check(_)
        ) {
            assert!(self.disk.tried.insert((handle, intent)), "{intent:?} twice for {handle}");
        }
        if matches!(
            intent,
            WorkspaceIntent::Integrate(_) | WorkspaceIntent::KeepWork(_) | WorkspaceIntent::RemoveWorktree
        ) {
            // A spare that was never handed over to its child has not entered the worktree.
            let is_writing = |it: &&Child| self.runs.get(&it.handle).is_some_and(|run| run.has_tree && run.was_spawned);
            assert!(!view.handles.subtree(child).iter().any(is_writing), "{intent:?} with a writer of {handle} alive");
        }
        self.disk.jobs.entry(handle).or_default().push_back((intent, child.clone()));
    }

    /// Call this when the child's Pi is about to start.
    pub fn enter_workspace(&mut self, child: &Child) {
        let handle = child.handle;
        if let Some(work) = &child.workspace.work {
            let tree = self.disk.worktrees.get_mut(&work.worktree.name).filter(|tree| tree.exists);
            let tree = tree.unwrap_or_else(|| panic!("{handle} was started without its worktree"));
            assert_eq!(tree.change, Change::None, "{handle} went on with work that is in the checkout");
            tree.has_work |= !handle.0.is_multiple_of(5);
        }
        if let Some(lease) = child.workspace.lease.as_ref().filter(|_| self.runs[&handle].has_supervisor) {
            assert!(self.disk.leases.contains(&(lease.file.clone(), handle)), "{handle} was started without its lease");
        }
    }

    /// Takes the child's next job one step further, and returns false if it has none.
    pub fn do_job(&mut self, handle: Handle, rng: &mut Rng) -> bool {
        let Some((intent, child)) = self.disk.jobs.get_mut(&handle).and_then(VecDeque::pop_front) else {
            return false;
        };
        let answer = match intent {
            // Another session holds the lease.
            WorkspaceIntent::AcquireLease if rng.u8(..4) == 0 => Some(Ok(LeaseAwaited)),
            WorkspaceIntent::AcquireLease => Some(self.acquire_lease(&child)),
            WorkspaceIntent::ReleaseLease => {
                assert!(!self.runs[&handle].has_tree, "the lease of {handle} was released with a writer alive");
                self.disk.leases.retain(|(_, holder)| *holder != handle);
                Some(Ok(LeaseReleased))
            }
            WorkspaceIntent::RefreshWorktree => Some(Ok(WorktreeRefreshed { conflicts: paths() })),
            WorkspaceIntent::Check(_) if rng.bool() => Some(Ok(CheckFinished(CheckResult::Failed(longest_text("no"))))),
            WorkspaceIntent::Check(_) => {
                Some(Ok(CheckFinished(CheckResult::Passed { files: paths(), tree: Some("t".repeat(64)) })))
            }
            WorkspaceIntent::Verify(_) if rng.u8(..4) == 0 => Some(Ok(Refuted(longest_text("no such file")))),
            WorkspaceIntent::Verify(_) => Some(Ok(Certified { fingerprint: Hash::default() })),
            WorkspaceIntent::Commit(number) | WorkspaceIntent::UndoCommit(number) => {
                let change = self.disk.commits.entry((handle, number)).or_default();
                let is_whole = change.step(matches!(intent, WorkspaceIntent::Commit(_)), rng);
                let undone = CommitOutcome::RolledBack(longest_text("no"));
                is_whole.map(|it| Ok(CommitSettled(if it { CommitOutcome::Committed(paths()) } else { undone })))
            }
            _ => self.disk.tend_worktree(intent, &child, rng),
        };
        let news = &mut self.runs.get_mut(&handle).unwrap().news;
        let first = match &answer {
            Some(Ok(WorktreePrepared { .. })) => Some(WorktreeLacks(longest_text("too large"))),
            Some(Ok(WorkSettled(Fate::Integrated { .. }))) => Some(ExtrasSaved(Extras {
                files: paths(),
                folder: longest_text("/work"),
                branches: paths(),
                commits: paths(),
            })),
            _ => None,
        };
        news.extend(first.map(|event| Observation::Saw(ChildEvent::Workspace(event))));

        if matches!(answer, None | Some(Ok(LeaseAwaited))) {
            self.disk.jobs.entry(handle).or_default().push_front((intent, child));
        }
        news.extend(
            answer.map(|it| it.map_or_else(Observation::Failed, |it| Observation::Saw(ChildEvent::Workspace(it)))),
        );
        true
    }

    fn acquire_lease(&mut self, child: &Child) -> Result<WorkspaceEvent, Text> {
        let file = &child.workspace.lease.as_ref().unwrap().file;
        let holder = self.disk.leases.iter().find(|(held, _)| held == file).map(|(_, holder)| &self.runs[holder]);
        match holder.filter(|holder| holder.receipt.is_none()) {
            Some(holder) if holder.has_supervisor && !self.runs[&child.handle].is_cut => Ok(LeaseAwaited),
            Some(_) => Err(longest_text("the lease is held")),
            None => {
                self.disk.leases.retain(|(held, _)| held != file);
                self.disk.leases.push((file.clone(), child.handle));
                Ok(LeaseAcquired)
            }
        }
    }
}

impl Disk {
    fn tend_worktree(
        &mut self,
        intent: WorkspaceIntent,
        child: &Child,
        rng: &mut Rng,
    ) -> Option<Result<WorkspaceEvent, Text>> {
        let (handle, work) = (child.handle, child.workspace.work.as_ref().unwrap());
        let tree = self.worktrees.entry(work.worktree.name).or_default();
        if intent == WorkspaceIntent::PrepareWorktree {
            tree.exists = !work.may_share || rng.u8(..10) > 0;
            if !tree.exists {
                return Some(Ok(WorktreeDeclined(longest_text("a filter failed"))));
            }
            let prepared = WorktreePrepared { base: "b".repeat(64), omitted: paths() };
            return Some(if rng.u8(..10) == 0 { Err(longest_text("the disk is full")) } else { Ok(prepared) });
        }
        if intent == WorkspaceIntent::RemoveWorktree {
            assert!(
                !tree.has_work || tree.change == Change::Whole || tree.is_discarded,
                "the work of {handle} is lost"
            );
            tree.exists = false;
            return Some(Ok(WorktreeRemoved));
        }
        if let WorkspaceIntent::Undo(_) | WorkspaceIntent::ConcludeUndo(_) = intent {
            let is_first_try = matches!(intent, WorkspaceIntent::Undo(_));
            if is_first_try && tree.undoing != Change::Half {
                assert!(tree.change == Change::Whole && !tree.exists, "nothing of {handle} was there to undo");
                tree.undoing = Change::None;
            } else if tree.change == Change::Whole && tree.undoing == Change::Whole {
                // That was an earlier undo, and this one had not begun.
                tree.undoing = Change::None;
            }
            tree.exists = tree.undoing.step(is_first_try, rng)?;
            if !tree.exists {
                return Some(Ok(UndoFailed(KeptFor::Conflict(paths()))));
            }
            tree.change = Change::None;
            return Some(Ok(WorkSettled(Fate::Kept { files: paths(), reason: KeptFor::Undone, has_patch: true })));
        }
        let may_apply = matches!(intent, WorkspaceIntent::Integrate(_));
        let has_completed = child.ended.as_ref().is_some_and(|ended| ended.ending == Ending::Completed);
        let is_cleared = work.review.is_none() && child.workspace.check.as_ref().is_none_or(|it| it.has_passed());
        let is_wanted =
            (has_completed && is_cleared && child.orphaned_at.is_none()) || self.disposed.contains(&work.worktree.name);
        assert!(!may_apply || is_wanted, "nobody asked for the work of {handle}");
        let reason = if let Some(WorkRequest::Keep(reason)) = &work.request {
            reason.clone()
        } else {
            KeptFor::Conflict(paths())
        };
        if tree.change == Change::None && rng.u8(..20) == 0 {
            // Someone has deleted it.
            tree.has_work = false;
            return Some(Ok(WorkSettled(Fate::Lost)));
        }
        Some(Ok(WorkSettled(match tree.has_work {
            false => Fate::Unchanged,
            true if tree.change.step(may_apply, rng)? => Fate::Integrated { files: paths(), marked: paths() },
            true => Fate::Kept { files: paths(), reason, has_patch: true },
        })))
    }
}

impl Change {
    /// Takes the change one step further. Once it has finished, this returns whether it was applied.
    fn step(&mut self, may_apply: bool, rng: &mut Rng) -> Option<bool> {
        assert!(!may_apply || *self != Self::Whole, "a change was applied twice");
        *self = match (*self, may_apply && rng.u8(..5) > 0) {
            (Self::None, true) => Self::Half,
            (Self::Half, true) | (Self::Whole, _) => Self::Whole,
            (Self::None | Self::Half, false) => Self::None,
        };
        (*self != Self::Half).then_some(*self == Self::Whole)
    }
}
