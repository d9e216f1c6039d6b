//! Merges a child's work with the checkout as it is now, and applies the result.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::capture::Work;
use super::git::{Change, Git, Kind};
use super::taken_back::taken_back;
use super::transaction::{CheckoutLock, inspect};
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
}

impl Worktree {
    /// Unless this returns `Applied`, the checkout is as it was.
    pub fn integrate(&self, work: &Work, options: &IntegrationOptions) -> io::Result<Integration> {
        let checkout_lock = CheckoutLock::of(&self.checkout).take()?;
        for _ in 0..ATTEMPTS {
            if let Some(integration) = self.try_to_integrate(&checkout_lock, work, options)? {
                return Ok(integration);
            }
        }
        Err(io::Error::other("the same files kept changing in the checkout"))
    }

    fn try_to_integrate(
        &self,
        checkout_lock: &CheckoutLock,
        work: &Work,
        options: &IntegrationOptions,
    ) -> io::Result<Option<Integration>> {
        let root = &self.checkout.root;
        let snapshot = self.snapshot_checkout(checkout_lock)?;
        // The checkout may have an ignored file where the child has put one.
        snapshot.include(work.files())?;
        let current = snapshot.tree()?;
        if let Some(elsewhere) = self.moved_to(&current)?.filter(|_| !options.anywhere) {
            return Ok(Some(Integration::CheckoutMoved(elsewhere)));
        }
        let merge = self.merge(&work.base, &current, &work.tree)?;
        if !merge.conflicts.is_empty() && !options.with_markers {
            return Ok(Some(Integration::Conflict(merge.conflicts)));
        }
        let changes = snapshot.git.tree_changes(&current, &merge.tree)?;
        if let Some(change) = changes.iter().find(|change| change.touches_submodule()) {
            return Ok(Some(Integration::Conflict(vec![change.path.clone()])));
        }
        let mut transaction = checkout_lock.begin(root, options.receipt, self.git.umask)?;
        let (old, new) = (transaction.scratch("old"), transaction.scratch("new"));
        let paths = |keep: fn(&Change) -> bool| changes.iter().filter(move |it| keep(it)).map(|it| &it.path).collect();
        export(&snapshot.git, &old, paths(|change| change.old.is_some() && change.new.is_some()))?;
        let merged = self.in_checkout().with_index(&self.scratch("merged"));
        merged.run(&["read-tree", &merge.tree])?;
        export(&merged, &new, paths(|change| change.new.is_some()))?;
        let unmarked: Vec<_> = merge.conflicts.iter().filter(|path| !merge.relabel(&new.join(path))).collect();
        if !unmarked.is_empty() {
            return Ok(Some(Integration::Conflict(unmarked.into_iter().cloned().collect())));
        }
        for change in &changes {
            if change.new.is_some() {
                keep_local_form(root, &old, &new, change)?;
            }
            transaction.add(&change.path, change.new.map(|_| new.join(&change.path)).as_deref())?;
        }
        // The before-images are taken. If they are what was merged, no edit can be overwritten unseen.
        snapshot.include(changes.iter().map(|change| change.path.clone()))?;
        if snapshot.tree()? != current {
            return Ok(None);
        }
        transaction.apply()?;
        transaction.commit(options.cwd)?;
        Ok(Some(Integration::Applied { marked: merge.conflicts }))
    }

    /// Names where the checkout is, if that lacks the starting commit. A commit that was only amended or rebased on
    /// the same branch is not lacking. `current` is the tree of the checkout's files.
    fn moved_to(&self, current: &str) -> io::Result<Option<String>> {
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

/// Writes files of an index under `dir` as a checkout would, filters and all.
fn export(git: &Git, dir: &Path, paths: Vec<&PathBuf>) -> io::Result<()> {
    let prefix = format!("--prefix={}/", dir.display());
    git.for_paths(&["checkout-index", "--ignore-skip-worktree-bits", &prefix], &paths)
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
