//! A directory's files as a git tree, made through a private index so that the real one is only read.

use std::collections::BTreeMap;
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
    pub marks: Marks,
    /// Untracked files that git does not ignore and that were not taken all the same.
    left_out: Vec<PathBuf>,
}

/// The files whose edits the seed index hides from git.
#[derive(Default)]
pub(super) struct Marks {
    pub assumed: Vec<PathBuf>,
    pub skipped: Vec<PathBuf>,
}

/// Git tells "changed within the same instant" by an index's own time, so a copy must keep it.
pub(super) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let Some(mut source) = files::if_present(File::open(from))? else { return Ok(()) };
    let mut copy = File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

impl Snapshot {
    /// Starts from `seed`, so only files that differ from it are read. No untracked file that `is_left_out` is taken.
    pub fn take(
        git: &Git,
        root: &Path,
        seed: &Path,
        index: &Path,
        is_left_out: impl Fn(&Path) -> bool,
    ) -> io::Result<Self> {
        files::if_present(fs::remove_file(index))?;
        copy_index(seed, index)?;
        let (git, none) = (git.at(root).with_index(index), Vec::new);
        let mut snapshot = Self {
            git,
            root: root.into(),
            submodules: none(),
            nested: none(),
            marks: Marks::default(),
            left_out: none(),
        };
        let tracked = snapshot.read_entries()?;
        let changes = snapshot.git.changes("diff-files", &["--ignore-submodules=all"])?;
        let (gone, changed): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| change.new.is_none());
        let mut gone: Vec<_> = gone.into_iter().map(|change| change.path).collect();
        let mut present: Vec<_> = changed.into_iter().map(|change| change.path).collect();
        for (old, new) in snapshot.case_renames(&tracked)? {
            gone.extend(Some(old).filter(|old| !snapshot.is_file(old)));
            present.push(new);
        }
        snapshot.git.for_paths(&["update-index", "--force-remove"], &gone)?;
        for name in git::fields(&snapshot.git.untracked(&[])?) {
            match name.strip_suffix(b"/") {
                _ if is_left_out(&git::path(name)) => snapshot.left_out.push(git::path(name)),
                Some(repository) => snapshot.nested.push(git::path(repository)),
                None => present.push(git::path(name)),
            }
        }
        snapshot.include(present)?;
        Ok(snapshot)
    }

    /// Pairs of a tracked name and a file whose name differs from it only in letter case. Git does not show such a
    /// rename where the file system ignores case.
    fn case_renames(&self, tracked: &[PathBuf]) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        if self.git.line(&["config", "--type=bool", "--default=false", "core.ignoreCase"])? != "true" {
            return Ok(Vec::new());
        }
        let folded = |path: &Path| path.to_string_lossy().to_lowercase();
        let tracked: BTreeMap<_, _> = tracked.iter().map(|path| (folded(path), path)).collect();
        let listing = self.git.configured("core.ignoreCase=false").untracked(&[])?;
        let pair = |new: PathBuf| Some((tracked.get(&folded(&new))?.to_path_buf(), new));
        Ok(git::fields(&listing).map(git::path).filter_map(pair).collect())
    }

    /// Notes submodules, and drops the marks that hide a file's edits from git. Returns every tracked name.
    fn read_entries(&mut self) -> io::Result<Vec<PathBuf>> {
        let (Marks { assumed, skipped }, mut tracked) = (&mut self.marks, Vec::new());
        let mut marked = Vec::new();
        let listing = self.git.run(&["ls-files", "-z", "--stage", "-v"])?;
        for (mut words, path) in git::fields(&listing).filter_map(git::entry) {
            let (tag, mode) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
            let id = String::from_utf8_lossy(words.next().unwrap_or_default());
            if words.next() != Some(b"0") {
                let file = self.root.join(path);
                return Err(io::Error::other(format!("{} has an unresolved merge conflict", file.display())));
            }
            let is_assumed = matches!(tag, b"h" | b"s");
            let is_skipped = matches!(tag, b"S" | b"s");
            // One that is skipped and absent lies outside a sparse checkout, and has not been deleted.
            if (is_assumed && !is_skipped) || (is_skipped && self.root.join(&path).symlink_metadata().is_ok()) {
                assumed.extend(is_assumed.then(|| path.clone()));
                skipped.extend(is_skipped.then(|| path.clone()));
                marked.push((path.clone(), Kind::of(mode), id.into_owned()));
            }
            if Kind::of(mode) == Some(Kind::Submodule) {
                self.submodules.push(path.clone());
            }
            tracked.push(path);
        }
        // Setting them anew also drops their file times, which git has not kept current.
        self.git.set_entries(marked.iter().map(|(path, kind, id)| (path, *kind, id)))?;
        Ok(tracked)
    }

    pub fn is_file(&self, path: &Path) -> bool {
        inspect(&self.root, path).is_ok_and(|found| found.is_some())
    }

    /// Takes those of `paths` that are files now, ignored or not.
    pub fn include(&self, paths: impl IntoIterator<Item = PathBuf>) -> io::Result<()> {
        let is_in_repository =
            |path: &PathBuf| self.submodules.iter().chain(&self.nested).any(|it| path.starts_with(it));
        let present: Vec<_> = paths.into_iter().filter(|path| self.is_file(path) && !is_in_repository(path)).collect();
        let git = self.git.configured("core.ignoreCase=false");
        git.for_paths(&["update-index", "--add", "--remove", "--replace"], &present)
    }

    /// The files that were left out, unless `include` has taken them since.
    pub fn left_out_and_absent_from_index(&self) -> io::Result<Vec<PathBuf>> {
        if self.left_out.is_empty() {
            return Ok(Vec::new());
        }
        let left_out: std::collections::BTreeSet<_> = self.left_out.iter().collect();
        Ok(git::fields(&self.git.untracked(&[])?).map(git::path).filter(|path| left_out.contains(path)).collect())
    }

    pub fn tree(&self) -> io::Result<String> {
        self.git.line(&["write-tree"])
    }
}
