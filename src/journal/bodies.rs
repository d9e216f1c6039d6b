//! A body is a text that is too long or too private for an event. It is kept in a file named by its hash.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Layout;
use crate::events::{Body, Hash, Keeping, Text};
use crate::files;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum BodyFault {
    #[error("missing")]
    Missing,
    #[error("altered")]
    Altered,
    #[error("not kept on disk (persist: false)")]
    NotKept,
}

#[derive(Clone)]
pub struct Bodies {
    dir: PathBuf,
    in_memory: Arc<Mutex<HashMap<Hash, Arc<str>>>>,
    /// The bodies that this process has made durable.
    synced: Arc<Mutex<HashSet<Hash>>>,
}

impl Bodies {
    /// The journal that these bodies belong to.
    pub fn layout(&self) -> Layout {
        Layout::new(files::parent(&self.dir))
    }

    pub fn new(layout: &Layout) -> Self {
        Self { dir: layout.bodies(), in_memory: Arc::default(), synced: Arc::default() }
    }

    /// Returns once the body is durable, so that no event can cite one that a crash would lose.
    pub fn put(&self, content: &str, keeping: Keeping) -> io::Result<Body> {
        self.put_all([(content, keeping)]).map(|[body]| body)
    }

    /// As `put` for each, with one sync of the folder for all.
    pub fn put_all<const N: usize>(&self, contents: [(&str, Keeping); N]) -> io::Result<[Body; N]> {
        let bodies =
            contents.map(|(text, keeping)| Body { hash: Hash::of(text.as_bytes()), bytes: text.len() as u64, keeping });
        let mut written = Vec::new();
        for (body, (content, keeping)) in bodies.iter().zip(contents) {
            match keeping {
                Keeping::InMemory => drop(self.memory().insert(body.hash, content.into())),
                // Launches often share their spec, which then costs no further sync.
                Keeping::OnDisk if self.synced().contains(&body.hash) && self.get(body).is_ok() => {}
                Keeping::OnDisk => {
                    let path = self.path(body.hash);
                    files::stage(&path, content.as_bytes())?.persist(path)?;
                    written.push(body.hash);
                }
            }
        }
        if !written.is_empty() {
            files::sync_dir(&self.dir)?;
            self.synced().extend(written);
        }
        Ok(bodies)
    }

    /// Stores a text that is never private, and so may always be written to disk. A short one stays inside its event.
    pub fn put_text(&self, content: &str) -> io::Result<Text> {
        if content.len() <= Text::MAX_INLINE_BYTES {
            return Ok(Text::Inline(content.to_owned()));
        }
        self.put(content, Keeping::OnDisk).map(Text::Spilled)
    }

    /// Returns the whole body, after checking it against its hash.
    pub fn get(&self, body: &Body) -> Result<Arc<str>, BodyFault> {
        if body.keeping == Keeping::InMemory {
            return self.memory().get(&body.hash).cloned().ok_or(BodyFault::NotKept);
        }
        let mut bytes = Vec::new();
        let read = File::open(self.path(body.hash))
            .and_then(|file| file.take(body.bytes.saturating_add(1)).read_to_end(&mut bytes));
        read.map_err(|_| BodyFault::Missing)?;
        let intact = Hash::of(&bytes) == body.hash;
        String::from_utf8(bytes).ok().filter(|_| intact).map(Arc::from).ok_or(BodyFault::Altered)
    }

    pub fn get_text(&self, text: &Text) -> Result<String, BodyFault> {
        match text {
            Text::Inline(content) => Ok(content.clone()),
            Text::Spilled(body) => self.get(body).map(|content| content.to_string()),
        }
    }

    pub fn path(&self, hash: Hash) -> PathBuf {
        self.dir.join(hash.to_string())
    }

    fn synced(&self) -> MutexGuard<'_, HashSet<Hash>> {
        self.synced.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn memory(&self) -> MutexGuard<'_, HashMap<Hash, Arc<str>>> {
        self.in_memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
