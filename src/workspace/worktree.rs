//! One child's worktree: making it, reading the work in it, and removing it. Each can be repeated.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkout::Checkout;
use super::git::{Change, Git, Kind};
use super::snapshot::{self, Snapshot};
use super::transaction::CheckoutLock;
use crate::events::RunId;
use crate::files;

/// Where a worktree and its side files lie. `name` is the run that first had it.
#[derive(Clone, Debug)]
pub struct Place {
    pub agent_dir: PathBuf,
    pub name: RunId,
}

impl Place {
    /// The inverse of `path`.
    pub fn at(path: &Path, name: RunId) -> Self {
        Self { agent_dir: path.ancestors().nth(3).unwrap_or(path).into(), name }
    }

    /// The folder that holds every worktree.
    pub fn all(agent_dir: &Path) -> PathBuf {
        agent_dir.join("subagents/worktrees")
    }

    pub fn path(&self) -> PathBuf {
        Self::all(&self.agent_dir).join(self.name.to_string())
    }

    pub fn patch(&self) -> PathBuf {
        self.path().with_extension("patch")
    }

    /// Exists once the work is in the checkout.
    pub fn receipt(&self) -> PathBuf {
        self.state().join("integrated")
    }

    pub(super) fn state(&self) -> PathBuf {
        self.path().with_extension("state")
    }

    pub(super) fn ours(&self) -> PathBuf {
        self.agent_dir.join("subagents")
    }
}

/// A worktree, held against every other process.
pub struct Worktree {
    pub(super) git: Git,
    pub place: Place,
    pub(super) checkout: Checkout,
    lock: Arc<File>,
}

pub struct Prepared {
    pub base: String,
    /// Submodules and nested repositories, whose files the worktree lacks.
    pub omitted: Vec<PathBuf>,
}

/// What a child changed.
pub struct Work {
    pub(super) base: String,
    pub(super) tree: String,
    pub(super) changes: Vec<Change>,
    /// Submodules and nested repositories with changes, which no tree of ours can hold.
    pub beyond_reach: Vec<PathBuf>,
}

impl Work {
    pub fn files(&self) -> Vec<PathBuf> {
        self.changes.iter().map(|change| change.path.clone()).collect()
    }
}

impl Worktree {
    pub fn hold(git: &Git, place: Place, checkout: Checkout) -> io::Result<Self> {
        files::create_private_dir(&place.state())?;
        let lock = Arc::new(File::create(place.state().join("lock"))?);
        lock.lock()?;
        let worktree = Self { git: git.holding(lock.clone()), place, checkout, lock };
        // A git that was killed leaves its index locked.
        remove_tree(&worktree.scratch(""))?;
        files::create_private_dir(&worktree.scratch(""))?;
        Ok(worktree)
    }

    pub(super) fn scratch(&self, name: &str) -> PathBuf {
        self.place.state().join("scratch").join(name)
    }

    /// The index as it was checked out. The child can do what it likes to its own.
    fn first_index(&self) -> PathBuf {
        self.place.state().join("index")
    }

    fn git_dir(&self) -> PathBuf {
        self.checkout.repository.join("worktrees").join(self.place.name.to_string())
    }

    /// Keeps the snapshot from `git gc`, wherever the child moves its HEAD.
    pub fn base_ref(&self) -> String {
        format!("refs/pi-subagents/{}", self.place.name)
    }

    fn inside(&self) -> Git {
        let path = self.place.path();
        self.git.at(&path).with("GIT_DIR", self.git_dir()).with("GIT_WORK_TREE", &path)
    }

    /// Whoever holds the checkout lock sees no half-applied change.
    pub(super) fn snapshot_checkout(&self, _checkout_lock: &CheckoutLock) -> io::Result<Snapshot> {
        let seed = self.checkout.index_at_rest(&self.git)?;
        Snapshot::take(&self.git, &self.checkout.root, &seed, &self.scratch("checkout"), &self.place.ours())
    }

    /// `cwd` is where in the worktree the child will start.
    pub fn prepare(&self, cwd: &Path) -> io::Result<Prepared> {
        let git = self.git.at(&self.checkout.root);
        let checkout_lock = CheckoutLock::of(&self.checkout).take()?;
        let snapshot = self.snapshot_checkout(&checkout_lock)?;
        let (tree, head) = (snapshot.tree()?, git.line(&["rev-parse", "HEAD"])?);
        let is_clean = tree == git.line(&["rev-parse", &format!("{head}^{{tree}}")])?;
        let base = if is_clean { head } else { git.commit(&tree, &head, "Uncommitted changes of the caller")? };
        git.run(&["update-ref", &self.base_ref(), &base])?;
        // Two of these at once can trip over each other's half-written files, so the checkout lock is still held.
        let add = ["worktree", "add", "--no-checkout", "--detach", "--lock", "--reason", "holds a subagent's work"];
        git.run(&[&add.map(OsStr::new)[..], &[self.place.path().as_os_str(), OsStr::new(&base)]].concat())?;
        drop(checkout_lock);
        self.inside().run(&["read-tree", "--reset", "-u", &base])?;
        snapshot::copy_index(&self.git_dir().join("index"), &self.first_index())?;
        File::open(self.first_index())?.sync_all()?;
        // Git records no empty directory.
        fs::create_dir_all(cwd)?;
        // Pi reads a project's extensions and settings from `.pi`, which Git may ignore.
        let inside = cwd.strip_prefix(self.place.path()).unwrap_or(Path::new(""));
        copy_missing(&self.checkout.root.join(inside).join(".pi"), &cwd.join(".pi"), &self.place.ours())?;
        Ok(Prepared { base, omitted: [snapshot.submodules, snapshot.nested].concat() })
    }

    /// Committed or not, the work is how the files differ from `base`.
    pub fn capture(&self, base: &str) -> io::Result<Work> {
        let (git, path) = (self.inside(), self.place.path());
        // A worktree that was wiped must not pass for the wish to delete every file.
        if !path.join(".git").is_file() || !self.first_index().is_file() {
            return Err(io::Error::other(format!("{} is no longer a Git worktree", path.display())));
        }
        let snapshot = Snapshot::take(&git, &path, &self.first_index(), &self.scratch("work"), &self.place.ours())?;
        let staged = git.changes("diff-index", &["--cached", "--ignore-submodules=none", base])?;
        let (links, staged): (Vec<_>, Vec<_>) = staged.into_iter().partition(Change::touches_submodule);
        // An ignored file counts if the child added it on purpose.
        snapshot.include(staged.into_iter().filter(|change| change.old.is_none()).map(|change| change.path))?;
        let tree = snapshot.tree()?;
        let changes = git.changes("diff-tree", &["-r", "--ignore-submodules=none", base, &tree])?;
        let mut beyond_reach: Vec<_> = links.into_iter().map(|change| change.path).chain(snapshot.nested).collect();
        if !snapshot.submodules.is_empty() {
            let moved = snapshot.git.changes("diff-files", &["--ignore-submodules=none"])?;
            let moved = moved.into_iter().chain(changes.clone()).filter(|change| change.old == Some(Kind::Submodule));
            beyond_reach.extend(moved.map(|change| change.path));
            beyond_reach.extend(snapshot.submodules.into_iter().filter(|name| holds_strays(&path.join(name))));
        }
        beyond_reach.sort();
        beyond_reach.dedup();
        Ok(Work { base: base.into(), tree, changes, beyond_reach })
    }

    /// Whether the worktree's HEAD is still at or above the commit that it started from.
    pub fn builds_on(&self, work: &Work) -> io::Result<bool> {
        Ok(self.inside().attempt(&["merge-base", "--is-ancestor", &work.base, "HEAD"], &[])?.status.success())
    }

    pub fn write_patch(&self, work: &Work) -> io::Result<()> {
        let draft = self.scratch("patch");
        let diff =
            ["diff-tree", "-p", "--binary", "--no-ext-diff", "--no-textconv", &work.base, &work.tree, "--output"];
        self.inside().run(&[&diff.map(OsStr::new)[..], &[draft.as_os_str()]].concat())?;
        files::sync_dir(&draft)?;
        fs::rename(draft, self.place.patch())
    }

    /// By hand, since `git worktree remove` refuses one that is half made or half gone.
    pub fn remove(self) -> io::Result<()> {
        if self.checkout.repository.join("HEAD").exists() {
            let _checkout_lock = CheckoutLock::of(&self.checkout).take()?;
            remove_tree(&self.git_dir())?;
            self.remove_base_ref()?;
        }
        remove_tree(&self.place.path())?;
        files::if_present(fs::remove_file(self.place.patch()))?;
        remove_tree(&self.place.state())
    }

    /// Git is asked only once the ref is packed: it would lock all the user's refs, and a kill would leave them so.
    fn remove_base_ref(&self) -> io::Result<()> {
        let (name, git) = (self.base_ref(), self.git.with("GIT_DIR", &self.checkout.repository));
        let loose = self.checkout.repository.join(&name);
        // No git of ours runs while we hold the worktree, so a lock on its ref is a killed one's.
        for file in [loose.with_extension("lock"), loose] {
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

/// Copies what `from` has and `to` lacks, apart from the folder `ours`.
fn copy_missing(from: &Path, to: &Path, ours: &Path) -> io::Result<()> {
    if from.is_dir() && from != ours && !to.is_symlink() {
        fs::create_dir_all(to)?;
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            copy_missing(&from.join(&name), &to.join(&name), ours)?;
        }
    } else if from.is_file() && to.symlink_metadata().is_err() {
        fs::copy(from, to)?;
    }
    Ok(())
}

/// Files in the folder of a submodule that is not checked out. Git says nothing of them.
fn holds_strays(dir: &Path) -> bool {
    !dir.join(".git").exists() && dir.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

/// Some build tools leave read-only folders.
fn remove_tree(path: &Path) -> io::Result<()> {
    fn open_up(dir: &Path) {
        fs::set_permissions(dir, std::os::unix::fs::PermissionsExt::from_mode(0o700)).ok();
        let entries = dir.read_dir().into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).for_each(|it| open_up(&it.path()));
    }
    let remove = || files::if_present(fs::remove_dir_all(path)).map(drop);
    remove().or_else(|_| {
        open_up(path);
        remove()
    })
}
