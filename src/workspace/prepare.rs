//! Makes a worktree that looks as the checkout does: the same commit, and the same changes, staged or not.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::git::{self, Git};
use super::snapshot::{self, Marks};
use super::transaction::CheckoutLock;
use super::worktree::{Start, Worktree};

pub struct Prepared {
    /// The commit that it starts from.
    pub head: String,
    /// Submodules and nested repositories, whose files the worktree lacks.
    pub omitted: Vec<PathBuf>,
    /// What else it lacks, a sentence each, for both the child and its parent.
    pub lacks: Vec<String>,
}

impl Worktree {
    /// `cwd` is where in the worktree the child will start.
    pub fn prepare(&self, cwd: &Path) -> io::Result<Prepared> {
        let (root, path) = (&self.checkout.root, self.place.path());
        let users = self.git.at(root);
        self.store().create(&users, &self.place, &self.checkout.repository)?;
        self.git.create_dir(&path)?;
        let checkout_lock = CheckoutLock::of(&self.checkout).take()?;
        let (seed, staged_index) = (self.scratch("seed"), self.scratch("staged"));
        snapshot::copy_index(&self.checkout.index_at_rest(&self.git)?, &seed)?;
        snapshot::copy_index(&seed, &staged_index)?;
        let (head, branch) = self.checkout.head(&self.git)?;
        let staged = self.in_checkout().with_index(&staged_index).line(&["write-tree"])?;
        let mut start = Start { head, branch, staged: staged.clone(), ..Start::default() };
        let git = self.in_worktree();
        // Writing the files takes longest, so everything that does not need them happens meanwhile.
        let (snapshot, wanted) = std::thread::scope(|scope| {
            let writing =
                scope.spawn(|| git.with_index(&self.first_index()).run(&["read-tree", "--reset", "-u", &staged]));
            let snapshot = self.snapshot_checkout_from(&seed)?;
            start.files = snapshot.tree()?;
            drop(checkout_lock);
            self.users_git().run(&["update-ref", &self.pin(), &start.head])?;
            self.store().secure(&snapshot.git, &[&start.files, &staged], &start.head)?;
            self.create_repository(&self.place.git_dir(), &start)?;
            let wanted = self.wanted_copies(&snapshot.git, cwd.strip_prefix(&path).unwrap_or(Path::new("")))?;
            writing.join().map_err(|_| io::Error::other("checking out the files failed"))??;
            io::Result::Ok((snapshot, wanted))
        })?;
        self.write_changes(&git.with_index(&self.scratch("checkout")), &staged, &start.files)?;
        File::open(self.first_index())?.sync_all()?;
        snapshot::copy_index(&self.first_index(), &self.place.git_dir().join("index"))?;
        self.restore_marks(&seed, &snapshot.marks, &start)?;
        // Git records no empty directory.
        self.git.create_dir(cwd)?;
        let lacks = self.provide(wanted, &mut start)?;
        start.base = start.files.clone();
        self.save_start(&start)?;
        Ok(Prepared { head: start.head, omitted: [snapshot.submodules, snapshot.nested].concat(), lacks })
    }

    /// Turns the worktree's files from the tree `from` into the tree `to`, which is in the index of `git`.
    pub(super) fn write_changes(&self, git: &Git, from: &str, to: &str) -> io::Result<()> {
        let (path, mut written) = (self.place.path(), Vec::new());
        for change in git.tree_changes(from, to)?.into_iter().filter(|change| !change.touches_submodule()) {
            if change.new.is_some() {
                written.push(change.path);
            } else if super::transaction::inspect(&path, &change.path)?.is_some() {
                fs::remove_file(path.join(&change.path))?;
                let folders = change.path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
                folders.map(|folder| path.join(folder)).try_for_each(fs::remove_dir).ok();
            }
        }
        git.for_paths(&["checkout-index", "--force", "--ignore-skip-worktree-bits"], &written)
    }

    /// Gives the child's index what a tree cannot hold. Without the marks that hide a file's edits, the child's
    /// `git commit -a` would commit the user's local configuration.
    fn restore_marks(&self, seed: &Path, marks: &Marks, start: &Start) -> io::Result<()> {
        let git = self.childs_git();
        let added = self
            .in_checkout()
            .with_index(seed)
            .changes("diff-index", &["--cached", "--ita-visible-in-index", &start.staged])?;
        let is_present = |path: &&PathBuf| self.place.path().join(path).symlink_metadata().is_ok();
        let intended: Vec<_> = added.iter().map(|change| &change.path).filter(is_present).collect();
        if !intended.is_empty() {
            let add = ["--literal-pathspecs", "add", "-N", "-f", "--pathspec-from-file=-", "--pathspec-file-nul"];
            git.feed(&add, &git::path_list(&intended))?;
        }
        git.for_paths(&["update-index", "--assume-unchanged"], &marks.assumed)?;
        git.for_paths(&["update-index", "--skip-worktree"], &marks.skipped)
    }

    /// Takes the worktree as it is now for the child's starting point, so that what the set-up command wrote is not
    /// mistaken for the child's work.
    pub fn accept_setup(&self) -> io::Result<()> {
        let (mut start, git) = (self.start()?, self.in_worktree());
        let snapshot = self.snapshot_worktree(&git, &start)?;
        start.base = snapshot.tree()?;
        start.stamps = self.stamp(self.unversioned(&snapshot)?)?;
        self.save_start(&start)
    }
}
