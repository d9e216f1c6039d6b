//! Writes the difference between two trees as files, ready for a transaction to move into place.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::git::{Change, Git, Kind};
use super::transaction::{Transaction, inspect};

pub(super) struct StagedFiles<'a> {
    /// The folder that is to be changed.
    pub root: &'a Path,
    /// The folder that holds the new files.
    pub new: PathBuf,
    pub changes: Vec<Change>,
}

impl<'a> StagedFiles<'a> {
    /// `changes` lead from the first of `trees` to the second. `git` has an index that may be overwritten.
    pub fn write(
        git: &Git,
        transaction: &Transaction,
        root: &'a Path,
        changes: Vec<Change>,
        [from, to]: [&str; 2],
    ) -> io::Result<Self> {
        let (old, new) = (transaction.scratch("old"), transaction.scratch("new"));
        let written = || changes.iter().filter(|change| change.new.is_some());
        export(git, from, &old, written().filter(|change| change.old.is_some()).map(|it| &it.path).collect())?;
        export(git, to, &new, written().map(|change| &change.path).collect())?;
        written().try_for_each(|change| keep_local_form(root, &old, &new, change))?;
        Ok(Self { root, new, changes })
    }

    pub fn add_to(&self, transaction: &mut Transaction) -> io::Result<()> {
        let add =
            |change: &Change| transaction.add(&change.path, change.new.map(|_| self.new.join(&change.path)).as_deref());
        self.changes.iter().try_for_each(add)
    }
}

/// Writes files of `tree` under `dir` as a checkout would, filters and all.
pub(super) fn export(git: &Git, tree: &str, dir: &Path, paths: Vec<&PathBuf>) -> io::Result<()> {
    if !paths.is_empty() {
        git.run(&["read-tree", tree])?;
    }
    git.for_paths(&["checkout-index", "--ignore-skip-worktree-bits", &format!("--prefix={}/", dir.display())], &paths)
}

/// Carries over what git does not record of the user's file: its permissions, and its line endings
/// where git would have written others.
fn keep_local_form(root: &Path, old: &Path, new: &Path, change: &Change) -> io::Result<()> {
    let is_file = |kind| matches!(kind, Some(Kind::File | Kind::Executable));
    let Some(found) =
        inspect(root, &change.path)?.filter(|it| it.is_file() && is_file(change.old) && is_file(change.new))
    else {
        return Ok(());
    };
    let (local, old, new) = (root.join(&change.path), old.join(&change.path), new.join(&change.path));
    if found.len() != old.metadata()?.len() {
        let (local, old) = (fs::read(local)?, fs::read(old)?);
        if let Some(ending) = [&b"\n"[..], b"\r\n"].into_iter().find(|ending| with_ending(&old, ending) == local) {
            fs::write(&new, with_ending(&fs::read(&new)?, ending))?;
        }
    }
    let mode = found.permissions().mode() & 0o777;
    let mode = match change.new {
        kind if kind == change.old => mode,
        Some(Kind::Executable) => mode | (mode & 0o444) >> 2,
        _ => mode & !0o111,
    };
    fs::set_permissions(new, PermissionsExt::from_mode(mode))
}

fn with_ending(text: &[u8], ending: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
            Some(bare) => converted.extend([bare, ending].into_iter().flatten()),
            None => converted.extend(line),
        }
    }
    converted
}
