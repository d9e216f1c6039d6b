//! Merges a child's work with the checkout as it is now, and applies the result.

use std::io;
use std::path::{Path, PathBuf};

use super::capture::Work;
use super::merge::Merge;
use super::snapshot::Snapshot;
use super::staging::StagedFiles;
use super::taken_back::taken_back;
use super::transaction::{CheckoutLock, Transaction};
use super::undo::UndoRecord;
use super::worktree::Worktree;

/// How often to merge again because someone saved one of the files just then.
const ATTEMPTS: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Integration {
    /// `marked` now hold conflict markers.
    Applied {
        marked: Vec<PathBuf>,
    },
    Conflict(Vec<PathBuf>),
    /// The checkout is now on this branch or commit, which lacks the commit that the child started from.
    CheckoutMoved(String),
}

pub struct IntegrationOptions<'a> {
    /// Written at the moment the change becomes final.
    pub receipt: &'a Path,
    /// Colliding lines are written between conflict markers instead of stopping everything.
    pub with_markers: bool,
    /// The work is applied even if the checkout has moved.
    pub anywhere: bool,
    /// The caller's directory, which stays even if it becomes empty.
    pub cwd: &'a Path,
    pub record: &'a UndoRecord,
}

impl Worktree {
    /// Unless this returns `Applied`, the checkout is as it was.
    pub fn integrate(&self, work: &Work, options: &IntegrationOptions) -> io::Result<Integration> {
        self.change_checkout(work.files(), |checkout_lock, snapshot, current| {
            if let Some(elsewhere) = self.moved_to(current)?.filter(|_| !options.anywhere) {
                return Ok(Some(Integration::CheckoutMoved(elsewhere)));
            }
            let merge = self.merge(&work.base, current, &work.tree)?;
            if !merge.conflicts.is_empty() && !options.with_markers {
                return Ok(Some(Integration::Conflict(merge.conflicts)));
            }
            let transaction = checkout_lock.begin(&self.checkout.root, options.receipt, self.git.umask)?;
            self.write_merge(transaction, snapshot, current, merge, options.cwd, |staged| options.record.save(staged))
        })
    }

    /// Calls `attempt` with a snapshot of the checkout and its tree, and again whenever it returns `None`.
    /// `files` are in the snapshot even if git ignores them.
    pub(super) fn change_checkout(
        &self,
        files: Vec<PathBuf>,
        attempt: impl Fn(&CheckoutLock, &Snapshot, &str) -> io::Result<Option<Integration>>,
    ) -> io::Result<Integration> {
        let checkout_lock = CheckoutLock::of(&self.checkout).take()?;
        for _ in 0..ATTEMPTS {
            let snapshot = self.snapshot_checkout(&checkout_lock)?;
            snapshot.include(files.clone())?;
            if let Some(integration) = attempt(&checkout_lock, &snapshot, &snapshot.tree()?)? {
                return Ok(integration);
            }
        }
        Err(io::Error::other("the same files kept changing in the checkout"))
    }

    /// Turns the checkout from the tree `current` into the merged one. `None` if someone saved a file meanwhile.
    /// `on_staged` sees the new files before any is moved into place.
    pub(super) fn write_merge(
        &self,
        mut transaction: Transaction,
        snapshot: &Snapshot,
        current: &str,
        merge: Merge,
        cwd: &Path,
        on_staged: impl Fn(&StagedFiles) -> io::Result<()>,
    ) -> io::Result<Option<Integration>> {
        let changes = snapshot.git.tree_changes(current, &merge.tree)?;
        if let Some(change) = changes.iter().find(|change| change.touches_submodule()) {
            return Ok(Some(Integration::Conflict(vec![change.path.clone()])));
        }
        let git = self.in_checkout().with_index(&self.scratch("staging"));
        let staged = StagedFiles::write(&git, &transaction, &self.checkout.root, changes, [current, &merge.tree])?;
        let unmarked: Vec<_> = merge.conflicts.iter().filter(|path| !merge.relabel(&staged.new.join(path))).collect();
        if !unmarked.is_empty() {
            return Ok(Some(Integration::Conflict(unmarked.into_iter().cloned().collect())));
        }
        on_staged(&staged)?;
        staged.add_to(&mut transaction)?;
        // The before-images are taken. If they are what was merged, no edit can be overwritten unseen.
        snapshot.include(staged.changes.iter().map(|change| change.path.clone()))?;
        if snapshot.tree()? != current {
            return Ok(None);
        }
        transaction.apply()?;
        transaction.commit(cwd)?;
        Ok(Some(Integration::Applied { marked: merge.conflicts }))
    }

    /// Names where the checkout is, if that lacks the starting commit. A commit that was only amended or rebased on
    /// the same branch is not lacking. `current` is the tree of the checkout's files.
    pub(super) fn moved_to(&self, current: &str) -> io::Result<Option<String>> {
        let (start, git) = (self.start()?, self.in_checkout());
        let (head, branch) = self.checkout.head(&self.git)?;
        let has_start = head == start.head
            || match git.line(&["merge-base", &start.head, &head]) {
                Ok(shared) if shared == start.head => true,
                Ok(shared) if branch.is_some() && branch == start.branch => {
                    taken_back(&git, [&shared, &start.head, current], |_| false)?.is_empty()
                }
                _ => false,
            };
        let name = branch.as_deref().map_or(crate::text::prefix(&head, 12), |it| it.trim_start_matches("refs/heads/"));
        Ok((!has_start).then(|| name.to_owned()))
    }
}
