//! Where a worktree and its side files lie.

use std::path::{Path, PathBuf};

use crate::events::RunId;

#[derive(Clone, Debug)]
pub struct Place {
    pub agent_dir: PathBuf,
    /// The run that first had the worktree.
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

    /// The place of another worktree, if `repository` is that worktree's `.git`.
    pub(super) fn owning(&self, repository: &Path) -> Option<Self> {
        let path = repository.parent()?;
        let name = RunId(path.file_name()?.to_str()?.parse().ok()?);
        (path.parent()? == Self::all(&self.agent_dir).canonicalize().ok()?).then(|| Self { name, ..self.clone() })
    }

    pub fn path(&self) -> PathBuf {
        Self::all(&self.agent_dir).join(self.name.to_string())
    }

    pub fn patch(&self) -> PathBuf {
        self.path().with_extension("patch")
    }

    /// The file that exists once the work is in the checkout.
    pub fn receipt(&self) -> PathBuf {
        self.state().join("integrated")
    }

    /// The file that exists once the work has been taken out of the checkout again.
    pub fn undo_receipt(&self) -> PathBuf {
        self.state().join("undone")
    }

    /// Whether anything of the worktree is on the disk.
    pub fn has_traces(&self) -> bool {
        self.state().exists() || self.path().exists()
    }

    pub(super) fn state(&self) -> PathBuf {
        self.path().with_extension("state")
    }

    /// The child's own repository.
    pub(super) fn git_dir(&self) -> PathBuf {
        self.path().join(".git")
    }

    /// The folder of everything that we store, which no snapshot may take.
    pub(super) fn ours(&self) -> PathBuf {
        self.agent_dir.join("subagents")
    }
}
