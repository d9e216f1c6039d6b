//! Merges a child's work with the checkout as it is now, and applies the result.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::git::{self, Change, Git, Kind};
use super::transaction::{CheckoutLock, inspect};
use super::worktree::{Work, Worktree};
use crate::files;

/// How often to merge again because someone saved one of the files just then.
const ATTEMPTS: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Integration {
    /// `marked` now hold conflict markers.
    Applied {
        marked: Vec<PathBuf>,
    },
    Conflict(Vec<PathBuf>),
}

pub struct Order<'a> {
    /// Written at the moment the change becomes final.
    pub receipt: &'a Path,
    /// Colliding lines are written between conflict markers instead of stopping everything.
    pub with_markers: bool,
    /// The caller's directory, which stays even if it becomes empty.
    pub cwd: &'a Path,
}

struct Merge {
    tree: String,
    conflicts: Vec<PathBuf>,
    /// The commits of the checkout and of the child, which git uses to label conflict markers.
    sides: [String; 2],
}

impl Worktree {
    /// Unless this returns `Applied`, the checkout is as it was.
    pub fn integrate(&self, work: &Work, order: &Order) -> io::Result<Integration> {
        let checkout_lock = CheckoutLock::of(&self.checkout).take()?;
        for _ in 0..ATTEMPTS {
            if let Some(integration) = self.try_to_integrate(&checkout_lock, work, order)? {
                return Ok(integration);
            }
        }
        Err(io::Error::other("the same files kept changing in the checkout"))
    }

    fn try_to_integrate(
        &self,
        checkout_lock: &CheckoutLock,
        work: &Work,
        order: &Order,
    ) -> io::Result<Option<Integration>> {
        let root = &self.checkout.root;
        let snapshot = self.snapshot_checkout(checkout_lock)?;
        // The checkout may have an ignored file where the child has put one.
        snapshot.include(work.files())?;
        let current = snapshot.tree()?;
        let merge = self.merge(work, &current)?;
        if !merge.conflicts.is_empty() && !order.with_markers {
            return Ok(Some(Integration::Conflict(merge.conflicts)));
        }
        let changes = snapshot.git.changes("diff-tree", &["-r", "--ignore-submodules=none", &current, &merge.tree])?;
        if let Some(change) = changes.iter().find(|change| change.touches_submodule()) {
            return Ok(Some(Integration::Conflict(vec![change.path.clone()])));
        }
        let mut transaction = checkout_lock.begin(root, order.receipt, self.git.umask)?;
        let (old, new) = (transaction.scratch("old"), transaction.scratch("new"));
        let paths = |keep: fn(&Change) -> bool| changes.iter().filter(move |it| keep(it)).map(|it| &it.path).collect();
        export(&snapshot.git, &old, paths(|change| change.old.is_some() && change.new.is_some()))?;
        let merged = self.git.at(root).with_index(&self.scratch("merged"));
        merged.run(&["read-tree", &merge.tree])?;
        export(&merged, &new, paths(|change| change.new.is_some()))?;
        let unmarked: Vec<_> = merge.conflicts.iter().filter(|path| !relabel(&new.join(path), &merge)).collect();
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
        transaction.commit(order.cwd)?;
        Ok(Some(Integration::Applied { marked: merge.conflicts }))
    }

    fn merge(&self, work: &Work, current: &str) -> io::Result<Merge> {
        // With no attributes in sight, no merge driver can run, or drop one side in silence.
        let nowhere = self.scratch("nowhere");
        files::create_private_dir(&nowhere)?;
        let git = self.git.at(&nowhere).with("GIT_DIR", &self.checkout.repository).with("GIT_WORK_TREE", &nowhere);
        let git = git.with_index(&self.scratch("none"));
        let sides = [git.commit(current, &work.base, "Checkout")?, git.commit(&work.tree, &work.base, "Subagent")?];
        let args = ["-c", "core.attributesFile=/dev/null", "merge-tree", "--write-tree", "-z", "--no-messages"];
        let output = git.attempt(&[&args[..], &[&sides[0], &sides[1]]].concat(), &[])?;
        let mut fields = git::fields(&output.stdout);
        let tree = fields.next().map(|id| String::from_utf8_lossy(id).into_owned());
        let conflicts: BTreeSet<_> = fields.filter_map(git::entry).map(|(_, path)| unlabelled(path, &sides)).collect();
        match (tree, output.status.code(), conflicts.is_empty()) {
            (Some(tree), Some(0), true) | (Some(tree), Some(1), false) => {
                Ok(Merge { tree, conflicts: conflicts.into_iter().collect(), sides })
            }
            _ => Err(git::failure(&output)),
        }
    }
}

/// Git moves a file that collides with a folder to `name~side`.
fn unlabelled(path: PathBuf, sides: &[String; 2]) -> PathBuf {
    let plain = sides.iter().find_map(|side| path.to_str()?.strip_suffix(side)?.strip_suffix('~'));
    plain.map_or_else(|| path.clone(), PathBuf::from)
}

/// Writes files of an index under `dir` as a checkout would, filters and all.
fn export(git: &Git, dir: &Path, paths: Vec<&PathBuf>) -> io::Result<()> {
    let prefix = format!("--prefix={}/", dir.display());
    git.for_paths(&["checkout-index", "--ignore-skip-worktree-bits", &prefix], &paths)
}

/// Gives the markers readable names. False if there are none: the conflict is not one of lines.
fn relabel(file: &Path, Merge { sides: [checkout, child], .. }: &Merge) -> bool {
    let text = fs::read_to_string(file).ok().filter(|text| !file.is_symlink() && text.contains(child));
    text.is_some_and(|text| fs::write(file, text.replace(checkout, "checkout").replace(child, "subagent")).is_ok())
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
