//! Brings a worktree whose work conflicts up to the checkout's present files, so that a child can resolve that.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::PathBuf;

use super::capture::Work;
use super::git;
use super::staging::StagedFiles;
use super::transaction::{CheckoutLock, LockFolder};
use super::worktree::Worktree;
use crate::files;

/// Where markers cannot show a conflict, the child's version is put beside the file, with this added to its name.
pub const CHILDS_VERSION_SUFFIX: &str = ".subagent";
const MARKERS: &str = "^(<{7,} checkout|>{7,} subagent)";

impl Worktree {
    /// Returns the files that the child has to resolve. If `work` merges cleanly, the worktree stays as it is.
    pub fn refresh(&self, work: &Work) -> io::Result<Vec<PathBuf>> {
        let mut unresolved = BTreeSet::from_iter(self.unresolved(work)?);
        let snapshot = self.snapshot_checkout(&CheckoutLock::of(&self.checkout).take()?)?;
        snapshot.include(work.files())?;
        let current = snapshot.tree()?;
        let merge = self.merge(&work.base, &current, &work.tree)?;
        if merge.conflicts.is_empty() || self.moved_to(&current)?.is_some() {
            return Ok(unresolved.into_iter().collect());
        }
        let (mut start, path) = (self.start()?, self.place.path());
        self.store().secure(&snapshot.git, &[&current], &start.head)?;
        let mut changes = snapshot.git.tree_changes(&work.tree, &merge.tree)?;
        changes.retain(|change| !change.touches_submodule());
        let lock = self.refresh_lock().take()?;
        let mut transaction = lock.begin(&path, &self.state("refreshed"), self.git.umask)?;
        let git = self.in_worktree().with_index(&self.scratch("staging"));
        let staged = StagedFiles::write(&git, &transaction, &path, changes, [&work.tree, &merge.tree])?;
        for change in &staged.changes {
            let is_marked = merge.relabel(&staged.new.join(&change.path));
            let name = change.path.to_string_lossy();
            if merge.sides.iter().any(|side| name.ends_with(side)) {
                // Git has moved a file out of the way of a folder.
                start.spare_versions.insert(change.path.clone().into());
            } else if !is_marked
                && change.old.is_some()
                && change.new.is_some()
                && merge.conflicts.contains(&change.path)
            {
                let (copy, mut spare) = (transaction.scratch("version"), change.path.clone().into_os_string());
                spare.push(CHILDS_VERSION_SUFFIX);
                super::transaction::copy_image(&path.join(&change.path), &copy)?;
                transaction.add(spare.as_ref(), Some(&copy))?;
                start.spare_versions.insert(spare);
            }
        }
        staged.add_to(&mut transaction)?;
        // What the set-up command wrote is in the merge too, and must still not count as the child's.
        let base = if start.base == start.files {
            current.clone()
        } else {
            self.merge(&start.files, &current, &start.base)?.tree
        };
        (start.files, start.base) = (current, base);
        start.conflicts.extend(merge.conflicts.iter().map(|file| file.clone().into_os_string()));
        files::write_durably(&self.state("start.next.json"), &serde_json::to_vec(&start)?)?;
        transaction.apply()?;
        transaction.commit(&path)?;
        drop(lock);
        // The new start is saved once more, since its time tells which files the child has replaced since.
        self.save_start(&self.start()?)?;
        unresolved.extend(merge.conflicts);
        Ok(unresolved.into_iter().collect())
    }

    fn refresh_lock(&self) -> LockFolder {
        LockFolder(self.state("refresh"))
    }

    /// The worktree's files and its start change together or not at all, whenever a crash comes.
    pub(super) fn finish_refresh(&self) -> io::Result<()> {
        self.refresh_lock().recover()?;
        if self.state("refreshed").exists() {
            files::if_present(fs::rename(self.state("start.next.json"), self.state("start.json")))?;
            files::sync_dir(&self.place.state())?;
            fs::remove_file(self.state("refreshed"))?;
        }
        Ok(())
    }

    /// The files of `work` in which `refresh` left something for the child to resolve, and which still hold that.
    pub fn unresolved(&self, work: &Work) -> io::Result<Vec<PathBuf>> {
        let start = self.start()?;
        if start.conflicts.is_empty() {
            return Ok(Vec::new());
        }
        let git = self.objects_only(&work.tree)?;
        let has_markers =
            |id: &str| git.attempt(&["grep", "-q", "-E", MARKERS, id], &[]).is_ok_and(|it| it.status.success());
        let is_unresolved = |change: &&git::Change| {
            let has_new_markers =
                || has_markers(&change.new_id) && !(change.old.is_some() && has_markers(&change.old_id));
            change.new.is_some() && (start.spare_versions.contains(change.path.as_os_str()) || has_new_markers())
        };
        Ok(work.changes.iter().filter(is_unresolved).map(|change| change.path.clone()).collect())
    }
}
