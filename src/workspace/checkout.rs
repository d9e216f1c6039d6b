//! The caller's checkout: where it is, and what state it is in.

use std::io;
use std::path::{Path, PathBuf};

use super::git::{self, Git};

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

    /// The git directory that holds this checkout's HEAD and index.
    pub(super) fn own_git_dir(&self, git: &Git) -> io::Result<PathBuf> {
        if self.root.join(".git") == self.repository {
            return Ok(self.repository.clone());
        }
        let own = git::path(git.at(&self.root).run(&["rev-parse", "--absolute-git-dir"])?.trim_ascii_end());
        if !own.canonicalize()?.starts_with(&self.repository) {
            let root = self.root.display();
            return Err(io::Error::other(format!("{root} is no longer a checkout of the same repository")));
        }
        Ok(own)
    }

    /// The commit that it is at, and the full name of the branch that it is on.
    pub(super) fn head(&self, git: &Git) -> io::Result<(String, Option<String>)> {
        let answer = git.at(&self.root).line(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"])?;
        let mut lines = answer.lines().map(str::to_owned);
        Ok((lines.next().unwrap_or_default(), lines.next().filter(|name| name.starts_with("refs/"))))
    }

    /// The path of the user's index, unless git is in the middle of something there.
    pub(super) fn index_at_rest(&self, git: &Git) -> io::Result<PathBuf> {
        let (own, root) = (self.own_git_dir(git)?, self.root.display());
        match OPERATIONS.iter().find(|(trace, _)| own.join(trace).exists()) {
            Some((_, operation)) => Err(io::Error::other(format!("a {operation} is in progress in {root}"))),
            None => Ok(own.join("index")),
        }
    }
}
