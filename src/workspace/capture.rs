//! Reads a child's work out of its worktree. Committed or not, the work is how the files differ from the start.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::git::{self, Change, Git, Kind};
use super::ignored::Stamp;
use super::provide;
use super::snapshot::Snapshot;
use super::tree;
use super::worktree::{Start, Worktree};
use crate::files;

/// What a child changed.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// The trees that the work leads from and to.
    pub base: String,
    pub tree: String,
    pub(super) changes: Vec<Change>,
    /// Submodules and nested repositories with changes, which no tree of ours can hold.
    pub beyond_reach: Vec<PathBuf>,
    /// Files that the child made or changed and that are not part of the work, because git ignores them.
    pub ignored: Vec<PathBuf>,
}

impl Work {
    pub fn files(&self) -> Vec<PathBuf> {
        self.changes.iter().map(|change| change.path.clone()).collect()
    }
}

#[derive(Debug)]
pub enum Captured {
    Whole(Work),
    /// The worktree was deleted, and only this is left. No file counts as deleted in it.
    Remains(Work),
    /// The worktree was deleted, with whatever was in it.
    Nothing,
}

impl Worktree {
    /// `written` are files that the child wrote with its tools, relative to the worktree. They count even if ignored.
    pub fn capture(&self, written: &[PathBuf]) -> io::Result<Captured> {
        let is_whole = self.place.git_dir().exists() || self.is_being_upgraded();
        if !is_whole {
            if let Some(work) = self.last_kept()? {
                return Ok(Captured::Whole(work));
            }
            if tree::entries(&self.place.path()).next().is_none() || !self.first_index().exists() {
                return Ok(Captured::Nothing);
            }
        }
        let (start, git, path) = (self.start()?, self.in_worktree(), self.place.path());
        let snapshot = self.snapshot_worktree(&git, &start)?;
        // An ignored file also counts if the child added it on purpose. A child can break its own index, though.
        let staged = self.childs_git().changes("diff-index", &["--cached", "--ignore-submodules=none", &start.staged]);
        let (links, staged): (Vec<_>, Vec<_>) = staged.into_iter().flatten().partition(Change::touches_submodule);
        let added = staged.into_iter().filter(|change| change.old.is_none()).map(|change| change.path);
        let (private, wanted): (Vec<_>, Vec<_>) = added
            .chain(written.iter().cloned())
            .chain(start.delivered.iter().map(PathBuf::from))
            .partition(|file| self.is_private_copy(&start, file));
        let base = self.base_with_originals(&git, &start, &wanted)?;
        snapshot.include(wanted)?;
        let mut tree = snapshot.tree()?;
        let mut changes = git.tree_changes(&base, &tree)?;
        if self.undo_false_deletions(&snapshot, &changes, is_whole)? {
            tree = snapshot.tree()?;
            changes = git.tree_changes(&base, &tree)?;
        }
        let mut beyond_reach: BTreeSet<_> =
            links.into_iter().map(|it| it.path).chain(snapshot.nested.clone()).collect();
        if !snapshot.submodules.is_empty() && is_whole {
            let moved = snapshot.git.changes("diff-files", &["--ignore-submodules=none"])?;
            let moved = moved.into_iter().chain(changes.clone()).filter(|change| change.old == Some(Kind::Submodule));
            beyond_reach.extend(moved.map(|change| change.path));
            beyond_reach.extend(snapshot.submodules.iter().filter(|name| holds_strays(&path.join(name))).cloned());
        }
        let edited_dependencies =
            private.into_iter().filter(|file| written.contains(file) && provide::is_dependency(file));
        let ignored =
            self.changed_since(&start, self.unversioned(&snapshot)?.into_iter().chain(edited_dependencies))?;
        let work = Work { base, tree, changes, beyond_reach: beyond_reach.into_iter().collect(), ignored };
        Ok(match is_whole {
            true => Captured::Whole(work),
            false if work.changes.is_empty() && work.ignored.is_empty() => Captured::Nothing,
            false => Captured::Remains(work),
        })
    }

    /// What was copied in stays out of the snapshot, even if the child has changed the ignore rules.
    pub(super) fn snapshot_worktree(&self, git: &Git, start: &Start) -> io::Result<Snapshot> {
        let (path, excludes) = (self.place.path(), self.place.git_dir().join("info/exclude"));
        let is_left_out = |file: &Path| {
            // The pattern `node_modules/` does not match a link that the child made in place of the folder.
            is_copied(start, file) || (provide::is_dependency(file) && path.join(file).is_symlink())
        };
        let git = git.also_excluding(Some(excludes).filter(|file| file.is_file()));
        Snapshot::take(&git, &path, &self.first_index(), &self.scratch("work"), is_left_out)
    }

    /// Whether `file` is the child's copy of a `.env` file or of a dependency. Changes to those are never delivered.
    fn is_private_copy(&self, start: &Start, file: &Path) -> bool {
        let is_link = || self.place.path().join(file).is_symlink();
        match is_copied(start, file) {
            true => provide::is_env_file(file) || provide::is_dependency(file),
            false => provide::is_dependency(file) && is_link(),
        }
    }

    /// Adds to the base the ignored files among `edited` that were copied in, so that edits to them can be merged.
    /// One that the user has changed since is left out, and so conflicts.
    fn base_with_originals(&self, git: &Git, start: &Start, edited: &[PathBuf]) -> io::Result<String> {
        let stamps: BTreeMap<_, _> = start.stamps.iter().map(|(file, stamp)| (Path::new(file), *stamp)).collect();
        let is_original = |file: &&PathBuf| {
            let users = self.checkout.root.join(file).symlink_metadata();
            users.is_ok_and(|metadata| stamps.get(file.as_path()) == Some(&Stamp::of(&metadata)))
        };
        let originals: Vec<_> = edited.iter().filter(is_original).collect();
        if originals.is_empty() {
            return Ok(start.base.clone());
        }
        let index = self.scratch("base");
        git.with_index(&index).run(&["read-tree", &start.base])?;
        self.in_checkout().with_index(&index).for_paths(&["update-index", "--add", "--replace"], &originals)?;
        git.with_index(&index).line(&["write-tree"])
    }

    /// Puts back the files that only look deleted: those that the child made git ignore, those that its sparse checkout
    /// hides, and all of them if the worktree itself was deleted. Returns whether there were any.
    fn undo_false_deletions(&self, snapshot: &Snapshot, changes: &[Change], is_whole: bool) -> io::Result<bool> {
        let deleted = changes.iter().filter(|change| change.new.is_none());
        let (present, mut absent): (Vec<_>, Vec<_>) = deleted.partition(|change| snapshot.is_file(&change.path));
        if is_whole {
            let is_sparse = !absent.is_empty() && self.place.git_dir().join("info/sparse-checkout").exists();
            let listing = if is_sparse { self.childs_git().run(&["ls-files", "-z", "-t"])? } else { Vec::new() };
            let hidden: BTreeSet<_> =
                git::fields(&listing).filter_map(|it| it.strip_prefix(b"S ")).map(git::path).collect();
            absent.retain(|change| hidden.contains(&change.path));
        }
        snapshot.include(present.iter().map(|change| change.path.clone()))?;
        snapshot.git.set_entries(absent.iter().map(|change| (&change.path, change.old, &change.old_id)))?;
        Ok(present.len() + absent.len() > 0)
    }

    /// Writes the work as a patch, and notes its trees, so that it can be applied even if the worktree is deleted.
    pub fn keep(&self, work: &Work) -> io::Result<()> {
        let draft = self.scratch("patch");
        let diff =
            ["diff-tree", "-p", "--binary", "--no-ext-diff", "--no-textconv", &work.base, &work.tree, "--output"];
        self.objects_only(&work.tree)?.run(&[&diff.map(OsStr::new)[..], &[draft.as_os_str()]].concat())?;
        files::sync_dir(&draft)?;
        fs::rename(draft, self.place.patch())?;
        files::write_durably(&self.state("kept"), format!("{} {}", work.base, work.tree).as_bytes())
    }

    fn last_kept(&self) -> io::Result<Option<Work>> {
        let noted = files::if_present(fs::read_to_string(self.state("kept")))?.unwrap_or_default();
        let Some((base, tree)) = noted.split_once(' ') else { return Ok(None) };
        let changes = self.objects_only(tree)?.tree_changes(base, tree)?;
        Ok(Some(Work { base: base.into(), tree: tree.into(), changes, ..Work::default() }))
    }
}

fn is_copied(start: &Start, file: &Path) -> bool {
    file.ancestors().any(|part| start.copied.contains(part.as_os_str()))
}

/// Whether there are files in the folder of a submodule that is not checked out. Git says nothing of them.
fn holds_strays(dir: &Path) -> bool {
    !dir.join(".git").exists() && tree::entries(dir).next().is_some()
}
