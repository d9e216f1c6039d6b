//! Gated changes: checking evidence, and committing declared operations while it still holds.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::transaction::{CheckoutLock, inspect, other_spelling};
use crate::events::Hash;
use crate::text;

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Evidence {
    FileSha256 { path: String, sha256: String },
    FileContains { path: String, text: String },
    TrustedCommand { name: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Operation {
    Write { path: String, content: String },
    Edit { path: String, old_text: String, new_text: String },
    Delete { path: String },
}

/// What a child asks to commit.
#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    pub operations: Vec<Operation>,
    pub postconditions: Option<Vec<Evidence>>,
}

impl Operation {
    pub fn path(&self) -> &str {
        let (Self::Write { path, .. } | Self::Edit { path, .. } | Self::Delete { path }) = self;
        path
    }
}

/// Why a commit did not happen. The files are as they were.
#[derive(Debug, PartialEq)]
pub enum Setback {
    /// The evidence is no longer what was certified.
    Void(String),
    RolledBack(String),
}

pub struct Gate<'a> {
    /// The child's directory, as a real path. Nothing outside it is read or written.
    pub root: &'a Path,
    pub umask: u32,
    /// Runs the trusted command of that name. The error says how it failed.
    pub run: &'a dyn Fn(&str) -> Result<(), String>,
}

pub struct Commit<'a> {
    pub evidence: &'a [Evidence],
    /// What `verify` gave for that evidence.
    pub fingerprint: Hash,
    pub operations: &'a [Operation],
    pub postconditions: &'a [Evidence],
    pub receipt: &'a Path,
}

impl Gate<'_> {
    /// A fingerprint of every file that the evidence rests on, or what was not confirmed.
    pub fn verify(&self, evidence: &[Evidence]) -> Result<Hash, String> {
        let (mut fingerprint, mut failures) = (blake3::Hasher::new(), Vec::new());
        for item in evidence {
            match self.confirm(item) {
                Ok(seen) => drop(fingerprint.update(&seen.0)),
                Err(failure) => failures.push(failure),
            }
        }
        if failures.is_empty() { Ok(Hash(fingerprint.finalize().into())) } else { Err(failures.join("\n")) }
    }

    fn confirm(&self, evidence: &Evidence) -> Result<Hash, String> {
        let read = |name: &str| {
            let content = self.read(&self.resolve(name)?).map_err(|error| problem(name, error))?;
            content.ok_or_else(|| problem(name, "there is no such file"))
        };
        match evidence {
            Evidence::FileSha256 { path, sha256 } => {
                let content = read(path)?;
                let actual: String = Sha256::digest(&content).iter().map(|byte| format!("{byte:02x}")).collect();
                let is_same = actual.eq_ignore_ascii_case(sha256.trim());
                is_same.then(|| Hash::of(&content)).ok_or_else(|| problem(path, format!("its SHA-256 is {actual}")))
            }
            Evidence::FileContains { path, text } => {
                let content = read(path)?;
                let is_found = memchr::memmem::find(&content, as_saved_in(&content, text).as_bytes()).is_some();
                let absent = || problem(path, format!("it does not contain {:?}", text::clip(text, 80)));
                is_found.then(|| Hash::of(&content)).ok_or_else(absent)
            }
            Evidence::TrustedCommand { name } => {
                (self.run)(name).map(|()| Hash::default()).map_err(|failure| problem(name, failure))
            }
        }
    }

    /// Returns the files it changed.
    pub fn commit(&self, checkout_lock: &CheckoutLock, commit: &Commit) -> Result<Vec<PathBuf>, Setback> {
        if self.verify(commit.evidence).map_err(Setback::Void)? != commit.fingerprint {
            return Err(Setback::Void("a file that the evidence rests on has changed".into()));
        }
        let outcome = self.work_out(commit.operations).map_err(Setback::RolledBack)?;
        let apply = || {
            let mut transaction = checkout_lock.begin(self.root, commit.receipt, self.umask)?;
            let draft = transaction.scratch("draft");
            for (path, content) in &outcome {
                if let Some(content) = content {
                    let kept = inspect(self.root, path)?.map(|found| found.permissions());
                    fs::write(&draft, content)?;
                    fs::set_permissions(&draft, kept.unwrap_or(PermissionsExt::from_mode(0o666 & !self.umask)))?;
                }
                transaction.add(path, content.as_ref().map(|_| draft.as_path()))?;
            }
            // The before-images are taken. If they are what was edited, no save can be overwritten unseen.
            if self.work_out(commit.operations).as_ref() != Ok(&outcome) {
                return Err(io::Error::other("someone else changed one of the files just then"));
            }
            transaction.apply()?;
            self.verify(commit.postconditions).map_err(|why| io::Error::other(format!("postcondition {why}")))?;
            transaction.commit(self.root)
        };
        apply().map_err(|error| Setback::RolledBack(error.to_string()))?;
        Ok(outcome.into_keys().collect())
    }

    /// What each path holds after all operations. A later one sees the earlier ones.
    fn work_out(&self, operations: &[Operation]) -> Result<BTreeMap<PathBuf, Option<Vec<u8>>>, String> {
        let mut outcome = BTreeMap::new();
        for operation in operations {
            let name = operation.path();
            let path = self.resolve(name)?;
            let current = outcome.remove(&path).map_or_else(|| self.read(&path), Ok);
            let content = match (operation, current.map_err(|error| problem(name, error))?) {
                (Operation::Write { content, .. }, _) => Some(content.clone().into_bytes()),
                (_, None) => return Err(problem(name, "there is no such file")),
                (Operation::Delete { .. }, Some(_)) => None,
                (Operation::Edit { old_text, new_text, .. }, Some(content)) => {
                    Some(replace_once(&content, old_text, new_text).map_err(|why| problem(name, why))?)
                }
            };
            outcome.insert(path, content);
        }
        Ok(outcome)
    }

    /// `name` relative to the root, if it stays inside without passing through a link.
    pub fn resolve(&self, name: &str) -> Result<PathBuf, String> {
        let mut full = PathBuf::new();
        for component in self.root.join(name).components() {
            match component {
                Component::ParentDir => drop(full.pop()),
                other => full.push(other),
            }
        }
        let outside = || problem(name, format!("it is not a file inside {}", self.root.display()));
        let path = full.strip_prefix(self.root).ok().filter(|_| !full.is_dir()).ok_or_else(outside)?;
        if path.ancestors().any(|part| self.root.join(part).is_symlink()) {
            return Err(problem(name, "it is or passes through a symbolic link; name the real file"));
        }
        let spelling = |part: PathBuf| other_spelling(&part, &part.symlink_metadata().ok()?);
        if let Some(real) = path.ancestors().take(path.iter().count()).find_map(|part| spelling(self.root.join(part))) {
            return Err(problem(name, format!("it is spelled {} on the disk", real.display())));
        }
        if path.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            return Err(problem(name, "it is one of git's own files"));
        }
        Ok(path.into())
    }

    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let Some(found) = inspect(self.root, path)? else { return Ok(None) };
        if found.len() > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let mut content = Vec::new();
        File::open(self.root.join(path))?.take(MAX_FILE_BYTES).read_to_end(&mut content)?;
        Ok(Some(content))
    }
}

fn problem(name: &str, why: impl std::fmt::Display) -> String {
    format!("{}: {why}", text::one_line(name, 200))
}

/// Models write LF whatever the file has.
fn as_saved_in(content: &[u8], text: &str) -> String {
    let first_line = content.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
    if first_line.ends_with(b"\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
}

fn replace_once(content: &[u8], old: &str, new: &str) -> Result<Vec<u8>, &'static str> {
    let (old, new) = (as_saved_in(content, old), as_saved_in(content, new));
    match (memchr::memmem::find(content, old.as_bytes()), memchr::memmem::rfind(content, old.as_bytes())) {
        (Some(at), Some(last)) if at == last => {
            Ok([&content[..at], new.as_bytes(), &content[at + old.len()..]].concat())
        }
        (Some(_), _) => Err("oldText occurs more than once; give more of it"),
        (None, _) => Err("oldText does not occur in it"),
    }
}
