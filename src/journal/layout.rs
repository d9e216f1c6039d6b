//! Where a journal keeps its files.

use std::io;
use std::path::{Path, PathBuf};

use crate::files;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout(PathBuf);

impl Layout {
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self(dir.into())
    }

    /// Every journal under Pi's agent directory, by name.
    pub fn all(agent_dir: &Path) -> io::Result<Vec<Self>> {
        let mut found = Vec::new();
        for entry in files::if_present(agent_dir.join("subagents/journals").read_dir())?.into_iter().flatten() {
            found.extend(Some(entry?.path()).filter(|path| path.is_dir()).map(Self));
        }
        found.sort();
        Ok(found)
    }

    /// Where children's conversations are saved.
    pub fn sessions(agent_dir: &Path) -> PathBuf {
        agent_dir.join("subagents/sessions")
    }

    /// Where a new child saves its conversation.
    pub fn session_file(agent_dir: &Path, run: crate::events::RunId) -> PathBuf {
        Self::sessions(agent_dir).join(format!("{run}.jsonl"))
    }

    pub fn dir(&self) -> &Path {
        &self.0
    }

    /// Pi's agent directory, under which the journal lies.
    pub fn agent_dir(&self) -> Option<&Path> {
        self.0.ancestors().nth(3)
    }

    /// The session's id and creation time, joined by an underscore.
    pub fn key(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn session_id(&self) -> String {
        let key = self.key();
        key.rsplit_once('_').map_or(key.as_str(), |(id, _)| id).to_owned()
    }

    pub fn db(&self) -> PathBuf {
        self.0.join("db")
    }

    pub fn head(&self) -> PathBuf {
        self.0.join("head")
    }

    pub fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    pub fn bodies(&self) -> PathBuf {
        self.0.join("bodies")
    }

    pub fn receipts(&self) -> PathBuf {
        self.0.join("receipts")
    }

    /// What outlasts the journal's worktrees, and goes when the journal does.
    pub fn saved_work(&self) -> PathBuf {
        self.0.join("work")
    }

    /// This is a link to the live daemon's socket, since a socket's own path must be shorter than this one.
    pub fn socket_link(&self) -> PathBuf {
        self.0.join("socket")
    }

    pub fn summary(&self) -> PathBuf {
        self.0.join("summary.json")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("daemon.log")
    }

    /// Whether a daemon or a repair has the journal now.
    pub fn is_live(&self) -> bool {
        files::is_flocked(&self.lock())
    }

    /// The pid of the process that last took the journal.
    pub fn holder(&self) -> Option<u32> {
        std::fs::read_to_string(self.lock()).ok()?.trim().parse().ok()
    }

    /// Whether the journal has never had a store, as after a kill during its creation.
    pub fn is_blank(&self) -> bool {
        let traces = [self.current("db"), self.current("head"), self.bodies(), self.receipts(), self.summary()];
        !traces.iter().any(|path| path.exists())
    }

    /// Holds a complete new store and anchor until they are moved into place.
    pub(super) fn staging(&self) -> PathBuf {
        self.0.join("installing")
    }

    /// Returns the path of `db` or `head`, or of its replacement if an installation was interrupted.
    pub(super) fn current(&self, name: &str) -> PathBuf {
        Some(staged(&self.staging(), name)).filter(|path| path.exists()).unwrap_or_else(|| self.0.join(name))
    }

    /// Returns the first free name for a damaged store that is set aside.
    pub(super) fn next_damaged(&self) -> String {
        (1u32..).map(|number| format!("damaged-{number}")).find(|name| !self.0.join(name).exists()).unwrap_or_default()
    }
}

pub(super) fn staged(staging: &Path, name: &str) -> PathBuf {
    staging.join(format!("new-{name}"))
}
