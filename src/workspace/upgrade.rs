//! Migrates a worktree that version 0.1 left: a linked worktree of the user's repository, whose first commit held
//! their uncommitted changes. Its files are not touched.

use std::fs;
use std::io;
use std::path::PathBuf;

use super::snapshot::copy_index;
use super::store::tree_of;
use super::tree::remove_tree;
use super::worktree::{Start, Worktree};
use crate::files;

/// The message of the commit that 0.1 made if the checkout was not clean.
const SNAPSHOT_MESSAGE: &str = "Uncommitted changes of the caller";

impl Worktree {
    /// Where 0.1 had the worktree's HEAD, index and submodules.
    pub(super) fn linked_git_dir(&self) -> PathBuf {
        self.checkout.repository.join("worktrees").join(self.place.name.to_string())
    }

    fn new_git_dir(&self) -> PathBuf {
        self.state("upgraded")
    }

    /// Whether a crash came between removing the old `.git` and moving the new one in.
    pub(super) fn is_being_upgraded(&self) -> bool {
        self.new_git_dir().exists()
    }

    pub(super) fn upgrade(&self) -> io::Result<()> {
        if !self.state("start.json").exists() {
            self.build_repository()?;
        }
        if self.is_being_upgraded() {
            files::if_present(fs::remove_file(self.place.git_dir()))?;
            fs::rename(self.new_git_dir(), self.place.git_dir())?;
            // Git would go on listing it as a worktree of the user's.
            files::if_present(fs::remove_file(self.linked_git_dir().join("gitdir")))?;
        }
        Ok(())
    }

    fn build_repository(&self) -> io::Result<()> {
        let (users, old, new) = (self.users_git(), self.linked_git_dir(), self.new_git_dir());
        let unknown =
            |_| io::Error::other(format!("the record of how {} started is gone", self.place.path().display()));
        let first = users.line(&["rev-parse", "--verify", &self.pin()]).map_err(unknown)?;
        let is_snapshot = users.line(&["cat-file", "commit", &first])?.ends_with(SNAPSHOT_MESSAGE);
        let head = if is_snapshot { users.line(&["rev-parse", &format!("{first}^")])? } else { first.clone() };
        let files = users.line(&["rev-parse", &tree_of(&first)])?;
        let start = Start { head, staged: files.clone(), base: files.clone(), files, ..Start::default() };
        self.store().create(&users, &self.place, &self.checkout.repository)?;
        remove_tree(&new)?;
        self.create_repository(&new, &start)?;
        copy_index(&self.first_index(), &new.join("index"))?;
        copy_index(&old.join("index"), &new.join("index"))?;
        // A child that committed stays on its commits.
        let last = files::if_present(fs::read_to_string(old.join("HEAD")))?;
        if let Some(last) = last.filter(|last| last.trim() != first) {
            fs::write(new.join("HEAD"), last)?;
        }
        self.save_start(&start)
    }
}
