//! One child's worktree: holding it, what it started from, and removing it. Each step can be repeated.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::git::Git;
use super::ignored::Stamp;
use super::place::Place;
use super::snapshot::Snapshot;
use super::store::Store;
use super::transaction::CheckoutLock;
use super::tree::remove_tree;
use crate::files;

/// A worktree, held against every other process.
pub struct Worktree {
    pub(super) git: Git,
    pub place: Place,
    pub(super) checkout: Checkout,
    lock: Arc<File>,
}

/// What a worktree started from, stored beside it as `start.json`. Paths are `OsString`s, since JSON holds a
/// `PathBuf` only if it is UTF-8.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Start {
    /// The commit that the checkout was at.
    pub head: String,
    /// The full name of the branch that it was on.
    pub branch: Option<String>,
    /// The tree of its index.
    pub staged: String,
    /// The tree of its files, with uncommitted and untracked ones.
    pub files: String,
    /// The tree that the child's work is measured against: `files`, with what the set-up command changed.
    pub base: String,
    /// Ignored files and folders that were copied in.
    pub copied: BTreeSet<OsString>,
    /// The ignored files that were there before the child was, apart from caches and dependencies.
    pub stamps: Vec<(OsString, Stamp)>,
    /// The files of an integration that was undone. They are part of the work even if git ignores them.
    pub delivered: BTreeSet<OsString>,
    /// The files in which the child was asked to resolve a conflict.
    pub conflicts: BTreeSet<OsString>,
    /// Files that hold one side of such a conflict, and that must go before the work is applied.
    pub spare_versions: BTreeSet<OsString>,
}

impl Worktree {
    pub fn hold(git: &Git, place: Place, checkout: Checkout) -> io::Result<Self> {
        files::create_private_dir(&place.state())?;
        let lock = Arc::new(File::create(place.state().join("lock"))?);
        lock.lock()?;
        Self::with_lock(git, place, checkout, lock)
    }

    /// Like `hold`, but leaves nothing behind if the worktree is removed first.
    pub fn hold_if_present(git: &Git, place: Place, checkout: Checkout) -> io::Result<Option<Self>> {
        let file = place.state().join("lock");
        let Some(lock) = files::if_present(File::open(&file))? else { return Ok(None) };
        lock.lock()?;
        file.exists().then(|| Self::with_lock(git, place, checkout, Arc::new(lock))).transpose()
    }

    fn with_lock(git: &Git, place: Place, checkout: Checkout, lock: Arc<File>) -> io::Result<Self> {
        let worktree = Self { git: git.holding(lock.clone()), place, checkout, lock };
        // A git that was killed leaves its index locked.
        remove_tree(&worktree.scratch(""))?;
        files::create_private_dir(&worktree.scratch(""))?;
        Ok(worktree)
    }

    pub(super) fn state(&self, name: &str) -> PathBuf {
        self.place.state().join(name)
    }

    pub(super) fn scratch(&self, name: &str) -> PathBuf {
        self.state("scratch").join(name)
    }

    /// Our copy of the index as it was checked out. The child can do what it likes to its own.
    pub(super) fn first_index(&self) -> PathBuf {
        self.state("index")
    }

    pub(super) fn start(&self) -> io::Result<Start> {
        self.upgrade()?;
        self.finish_refresh()?;
        Ok(serde_json::from_slice(&fs::read(self.state("start.json"))?)?)
    }

    pub(super) fn save_start(&self, start: &Start) -> io::Result<()> {
        files::write_durably(&self.state("start.json"), &serde_json::to_vec(start)?)
    }

    /// The ref that keeps the starting commit from the user's `git gc`, whatever becomes of their branch.
    pub(super) fn pin(&self) -> String {
        format!("refs/pi-subagents/{}", self.place.name)
    }

    pub(super) fn store(&self) -> Store {
        Store::of(&self.place)
    }

    /// Git for the user's repository itself.
    pub(super) fn users_git(&self) -> Git {
        self.git.at(&self.checkout.repository).with("GIT_DIR", &self.checkout.repository)
    }

    /// Git for the checkout's files, writing to the store.
    pub(super) fn in_checkout(&self) -> Git {
        self.store().aim(&self.git.at(&self.checkout.root), &self.checkout.repository)
    }

    /// Git for the worktree's files, writing to the store. It has the user's settings and not the child's, so that
    /// a file is filtered the same way on both sides.
    pub(super) fn in_worktree(&self) -> Git {
        let (path, repository) = (self.place.path(), &self.checkout.repository);
        let git_dir = self.checkout.own_git_dir(&self.git).unwrap_or_else(|_| repository.clone());
        self.store().aim(&self.git.at(&path), repository).with("GIT_DIR", git_dir).with("GIT_WORK_TREE", path)
    }

    /// Git for the child's own repository.
    pub(super) fn childs_git(&self) -> Git {
        let path = self.place.path();
        self.git.at(&path).with("GIT_DIR", self.place.git_dir()).with("GIT_WORK_TREE", path)
    }

    /// Whoever holds the checkout lock sees no half-applied change.
    pub(super) fn snapshot_checkout(&self, _checkout_lock: &CheckoutLock) -> io::Result<Snapshot> {
        self.snapshot_checkout_from(&self.checkout.index_at_rest(&self.git)?)
    }

    pub(super) fn snapshot_checkout_from(&self, seed: &std::path::Path) -> io::Result<Snapshot> {
        let (root, ours) = (&self.checkout.root, self.place.ours());
        let ours = ours.strip_prefix(root).ok();
        let is_ours = |path: &std::path::Path| ours.is_some_and(|ours| path.starts_with(ours));
        Snapshot::take(&self.in_checkout(), root, seed, &self.scratch("checkout"), is_ours)
    }

    pub fn remove(self) -> io::Result<()> {
        if self.checkout.repository.join("HEAD").exists() {
            // A plan that still cites our receipt would be rolled back once that is gone.
            CheckoutLock::of(&self.checkout).recover()?;
            remove_tree(&self.linked_git_dir())?;
            self.remove_pin()?;
        }
        remove_tree(&self.place.path())?;
        files::if_present(fs::remove_file(self.place.patch()))?;
        remove_tree(&self.place.state())
    }

    /// Git is asked only once the ref is packed: it would lock all the user's refs, and a kill would leave them so.
    fn remove_pin(&self) -> io::Result<()> {
        let (name, git) = (self.pin(), self.users_git());
        let loose = self.checkout.repository.join(&name);
        // No git of ours runs while we hold the worktree, so a lock on its ref is a killed one's.
        for file in [loose.with_extension("lock"), loose].iter().filter(|file| file.exists()) {
            files::if_present(fs::remove_file(file))?;
        }
        if !git.run(&["for-each-ref", &name])?.is_empty() {
            git.run(&["update-ref", "-d", &name])?;
        }
        Ok(())
    }
}

impl Drop for Worktree {
    /// Closing is not enough: something that a filter left running may have inherited the lock.
    fn drop(&mut self) {
        self.lock.unlock().ok();
    }
}
