//! Files that git ignores: listing them, telling which of them the child made, and setting those aside.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::capture::Work;
use super::git::{self, Git};
use super::snapshot::Snapshot;
use super::worktree::{Start, Worktree};
use super::{provide, tree};

/// What tools make again by themselves. So is any folder with a `CACHEDIR.TAG`, such as Cargo's `target`.
const CACHES: [&str; 20] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".cache",
    ".parcel-cache",
    ".turbo",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".vite",
    ".gradle",
    ".terraform",
    ".pnpm-store",
    ".eslintcache",
    ".stylelintcache",
    ".DS_Store",
];
const CACHE_EXTENSIONS: [&str; 3] = ["pyc", "tsbuildinfo", "egg-info"];

/// Enough of a file's metadata to tell that it was written to. A copy has the stamp of its original.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp(u64, i64, i64);

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        if metadata.is_symlink() {
            Self(metadata.len(), 0, 0)
        } else {
            Self(metadata.len(), metadata.mtime(), metadata.mtime_nsec())
        }
    }
}

/// The ignored files and folders, sorted. A folder that holds nothing else is listed too, before its content.
pub(super) fn list(git: &Git) -> io::Result<BTreeSet<PathBuf>> {
    let listing = git.untracked(&["--ignored", "--directory"])?;
    Ok(git::fields(&listing).map(|name| git::path(name.strip_suffix(b"/").unwrap_or(name))).collect())
}

fn is_made_by_tools(root: &Path, path: &Path, is_dir: bool) -> bool {
    let name = path.file_name().unwrap_or_default();
    CACHES.iter().any(|cache| name == *cache)
        || path.extension().is_some_and(|it| CACHE_EXTENSIONS.iter().any(|cache| it == *cache))
        || provide::is_dependency(path)
        || (is_dir && ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|sign| root.join(path).join(sign).exists()))
}

impl Worktree {
    /// The worktree's files that `snapshot` lacks, apart from caches and dependencies.
    pub(super) fn unversioned(&self, snapshot: &Snapshot) -> io::Result<Vec<PathBuf>> {
        let mut tops = list(&snapshot.git)?;
        tops.extend(snapshot.left_out_and_absent_from_index()?);
        self.files_under(&tops)
    }

    /// The files at or below `tops`, apart from caches and dependencies.
    pub(super) fn files_under(&self, tops: &BTreeSet<PathBuf>) -> io::Result<Vec<PathBuf>> {
        let (root, mut found) = (self.place.path(), Vec::new());
        for top in tops.iter().filter(|top| !top.ancestors().skip(1).any(|folder| tops.contains(folder))) {
            tree::walk(&root, top, &mut |path, metadata| {
                let counts = !is_made_by_tools(&root, path, metadata.is_dir());
                if counts && (metadata.is_file() || metadata.is_symlink()) {
                    found.push(path.to_owned());
                }
                Ok(counts)
            })?;
        }
        Ok(found)
    }

    pub(super) fn stamp(&self, files: Vec<PathBuf>) -> io::Result<Vec<(OsString, Stamp)>> {
        let root = self.place.path();
        let stamp = |file: PathBuf| Ok((Stamp::of(&root.join(&file).symlink_metadata()?), file));
        files.into_iter().map(|file| stamp(file).map(|(stamp, file)| (file.into(), stamp))).collect()
    }

    /// Those of `files` that were not there at the start, or have been written to since.
    pub(super) fn changed_since(
        &self,
        start: &Start,
        files: impl Iterator<Item = PathBuf>,
    ) -> io::Result<Vec<PathBuf>> {
        let stamps: BTreeMap<_, _> = start.stamps.iter().map(|(file, stamp)| (Path::new(file), *stamp)).collect();
        let root = self.place.path();
        let is_changed = |file: &PathBuf| {
            root.join(file).symlink_metadata().is_ok_and(|now| stamps.get(file.as_path()) != Some(&Stamp::of(&now)))
        };
        Ok(files.filter(is_changed).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// Puts the work's ignored files and the child's stashes under `folder`, where they outlast the worktree.
    /// Returns their names there. A folder of several files has one name.
    pub fn set_aside(&self, work: &Work, folder: &Path) -> io::Result<Vec<PathBuf>> {
        for file in &work.ignored {
            // An earlier attempt may have left an older version.
            std::fs::remove_file(folder.join(file)).ok();
            tree::link_file(&self.place.path().join(file), &folder.join(file))?;
        }
        Ok([summarize(&work.ignored), self.save_stashes(folder)?].concat())
    }
}

/// Names a folder in place of its files where there are many, so that a build's output hides no other name.
fn summarize(files: &[PathBuf]) -> Vec<PathBuf> {
    const MOST_FROM_ONE_FOLDER: usize = 4;
    let mut by_top: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files {
        by_top.entry(file.iter().next()).or_default().push(file.clone());
    }
    let name = |files: Vec<PathBuf>| {
        let holds_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
        match files.get(MOST_FROM_ONE_FOLDER).and_then(|file| file.ancestors().find(holds_all)) {
            Some(folder) => vec![folder.join("")],
            None => files,
        }
    };
    by_top.into_values().flat_map(name).collect()
}
