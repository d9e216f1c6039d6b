//! A directory's files as a git tree, made through a private index so that the real one is only read.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::git::{self, Git, Kind};
use super::transaction::inspect;
use crate::files;

pub(super) struct Snapshot {
    /// Aimed at the directory and the private index.
    pub git: Git,
    root: PathBuf,
    pub submodules: Vec<PathBuf>,
    /// Untracked repositories, whose files git does not see.
    pub nested: Vec<PathBuf>,
}

/// Git tells "changed within the same instant" by an index's own time, so a copy must keep it.
pub(super) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let Some(mut source) = files::if_present(File::open(from))? else { return Ok(()) };
    let mut copy = File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

impl Snapshot {
    /// Starts from `seed`, so only files that differ from it are read. Nothing under `ours` is taken.
    pub fn take(git: &Git, root: &Path, seed: &Path, index: &Path, ours: &Path) -> io::Result<Self> {
        files::if_present(fs::remove_file(index))?;
        copy_index(seed, index)?;
        let git = git.at(root).with_index(index);
        let mut snapshot = Self { git, root: root.into(), submodules: Vec::new(), nested: Vec::new() };
        snapshot.read_entries()?;
        let changes = snapshot.git.changes("diff-files", &["--ignore-submodules=all"])?;
        let (gone, changed): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| change.new.is_none());
        let gone: Vec<_> = gone.into_iter().map(|change| change.path).collect();
        snapshot.git.for_paths(&["update-index", "--force-remove"], &gone)?;
        let mut present: Vec<_> = changed.into_iter().map(|change| change.path).collect();
        let ours = ours.strip_prefix(root).ok();
        for name in git::fields(&snapshot.git.run(&["ls-files", "-z", "--others", "--exclude-standard"])?) {
            match name.strip_suffix(b"/") {
                _ if ours.is_some_and(|ours| git::path(name).starts_with(ours)) => {}
                Some(repository) => snapshot.nested.push(git::path(repository)),
                None => present.push(git::path(name)),
            }
        }
        snapshot.include(present)?;
        Ok(snapshot)
    }

    /// Notes submodules, and drops the marks that hide a file's edits from git.
    fn read_entries(&mut self) -> io::Result<()> {
        let (mut assumed, mut skipped) = (Vec::new(), Vec::new());
        let listing = self.git.run(&["ls-files", "-z", "--stage", "-v"])?;
        for (mut words, path) in git::fields(&listing).filter_map(git::entry) {
            let (tag, mode) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
            if words.nth(1) != Some(b"0") {
                let file = self.root.join(path);
                return Err(io::Error::other(format!("{} has an unresolved merge conflict", file.display())));
            }
            if matches!(tag, b"h" | b"s") {
                assumed.push(path.clone());
            }
            // One that is absent lies outside a sparse checkout, and has not been deleted.
            if matches!(tag, b"S" | b"s") && self.root.join(&path).symlink_metadata().is_ok() {
                skipped.push(path.clone());
            }
            if Kind::of(mode) == Some(Kind::Submodule) {
                self.submodules.push(path);
            }
        }
        self.git.for_paths(&["update-index", "--no-assume-unchanged"], &assumed)?;
        self.git.for_paths(&["update-index", "--no-skip-worktree"], &skipped)
    }

    /// Takes those of `paths` that are files now, ignored or not.
    pub fn include(&self, paths: impl IntoIterator<Item = PathBuf>) -> io::Result<()> {
        let is_file = |path: &PathBuf| inspect(&self.root, path).is_ok_and(|found| found.is_some());
        let present: Vec<_> = paths.into_iter().filter(is_file).collect();
        self.git.for_paths(&["update-index", "--add", "--remove", "--replace"], &present)
    }

    pub fn tree(&self) -> io::Result<String> {
        self.git.line(&["write-tree"])
    }
}
