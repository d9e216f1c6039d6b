//! The caller's checkout: where it is, and whether a worktree can start from it.

use std::io;
use std::path::{Path, PathBuf};

use super::git::{self, Git};

/// `merge-tree --write-tree` came with this one.
const OLDEST_GIT: (u32, u32) = (2, 38);
const OPERATIONS: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Checkout {
    pub root: PathBuf,
    /// The git directory that all of the repository's worktrees share.
    pub repository: PathBuf,
}

impl Checkout {
    pub fn find(git: &Git, cwd: &Path) -> io::Result<Self> {
        let ask = |what| {
            let output = git.at(cwd).attempt(&["rev-parse", "--path-format=absolute", what], &[])?;
            if output.stderr.starts_with(b"fatal: not a git repository") {
                return Err(io::Error::other(format!("{} is not in a Git repository", cwd.display())));
            }
            let name = output.stdout.strip_suffix(b"\n").filter(|_| output.status.success());
            git::path(name.ok_or_else(|| git::failure(&output))?).canonicalize()
        };
        Ok(Self { root: ask("--show-toplevel")?, repository: ask("--git-common-dir")? })
    }

    /// The error says why a child of `cwd` cannot have a worktree.
    pub fn fit_for_worktree(git: &Git, cwd: &Path) -> io::Result<Self> {
        check_version(&git.line(&["version"])?)?;
        let checkout = Self::find(git, cwd)?;
        let (root, here) = (checkout.root.display(), git.at(cwd));
        let succeeds = |args: &[&str]| here.attempt(args, &[]).map(|output| output.status.success());
        let obstacle = if !cwd.starts_with(&checkout.root) || checkout.repository.to_str().is_none() {
            format!("the repository at {root} has a layout that is not supported")
        } else if !succeeds(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"])? {
            format!("the repository at {root} has no commit yet")
        } else if cwd != checkout.root && succeeds(&["check-ignore", "--quiet", "."])? {
            format!("the repository at {root} ignores {}", cwd.display())
        } else {
            return checkout.index_at_rest(git).map(|_| checkout.clone());
        };
        Err(io::Error::other(obstacle))
    }

    /// The path of the user's index, unless git is in the middle of something there.
    pub(super) fn index_at_rest(&self, git: &Git) -> io::Result<PathBuf> {
        let own = git::path(git.at(&self.root).run(&["rev-parse", "--absolute-git-dir"])?.trim_ascii_end());
        let root = self.root.display();
        if !own.canonicalize()?.starts_with(&self.repository) {
            return Err(io::Error::other(format!("{root} is no longer a checkout of the same repository")));
        }
        match OPERATIONS.iter().find(|(trace, _)| own.join(trace).exists()) {
            Some((_, operation)) => Err(io::Error::other(format!("a {operation} is in progress in {root}"))),
            None => Ok(own.join("index")),
        }
    }
}

fn check_version(banner: &str) -> io::Result<()> {
    let mut numbers = banner.split([' ', '.']).filter_map(|word| word.parse().ok());
    if numbers.next().zip(numbers.next()) >= Some(OLDEST_GIT) {
        return Ok(());
    }
    let (major, minor) = OLDEST_GIT;
    Err(io::Error::other(format!("worktrees need git {major}.{minor} or later, and this is {banner}")))
}
