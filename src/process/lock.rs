//! A session lock keeps two children from writing one conversation. It works across journals, so it is a file that
//! names the journal in which its holder's receipt will appear.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::receipt::{self, CleanupStatus};
use crate::base::{ASK_FOR_REPAIR, Refusal};
use crate::events::{ProcessId, RunId};
use crate::files;
use crate::journal::Layout;

pub const SUFFIX: &str = ".subagent-lock";
const MAX_BYTES: u64 = 64 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    pub journal: PathBuf,
    pub run_id: RunId,
    pub parent_pid: Option<i32>,
    pub supervisor: ProcessId,
}

impl Holder {
    pub fn cleanup_status(&self) -> CleanupStatus {
        receipt::cleanup_status(&Layout::new(&self.journal).receipts(), self.run_id, Some(&self.supervisor))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Free,
    Held(Holder),
    /// Something is there, but it is not a lock of ours.
    Garbage,
}

pub fn path_for(session_file: &Path) -> PathBuf {
    let mut path = session_file.as_os_str().to_owned();
    path.push(SUFFIX);
    path.into()
}

pub fn read(path: &Path) -> io::Result<State> {
    match files::if_present(path.symlink_metadata())? {
        None => Ok(State::Free),
        Some(metadata) if !metadata.is_file() => Ok(State::Garbage),
        Some(_) => files::if_present(File::open(path))?.map_or(Ok(State::Free), |file| parse(&file)),
    }
}

fn parse(file: &File) -> io::Result<State> {
    let mut json = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut json)?;
    Ok(serde_json::from_slice(&json).map_or(State::Garbage, State::Held))
}

/// Succeeds if the lock is free or its holder is proven gone. In the second case it returns that holder.
pub fn check(path: &Path) -> Result<Option<RunId>, Refusal> {
    let shown = path.display();
    match read(path).map_err(|error| unusable(path, &error))? {
        State::Free => Ok(None),
        State::Garbage => Err(Refusal::conflict(
            format!("the session is locked by {shown}, which is not a lock this package wrote"),
            format!(
                "make sure that nothing is using the session, then run `rm {}`",
                crate::text::shell_word(&shown.to_string())
            ),
        )),
        State::Held(holder) => match holder.cleanup_status() {
            CleanupStatus::Gone(_) => Ok(Some(holder.run_id)),
            CleanupStatus::Supervised => Err(Refusal::busy(
                format!("the session is locked by a running subagent ({}): {shown}", holder.run_id),
                "wait for that one to finish, or stop it from the Pi that started it",
            )),
            CleanupStatus::Unproven => Err(Refusal::conflict(
                format!(
                    "the session is locked by a subagent whose cleanup is unconfirmed ({}): {shown}",
                    holder.run_id
                ),
                ASK_FOR_REPAIR,
            )),
        },
    }
}

pub fn acquire(path: &Path, holder: &Holder) -> Result<(), Refusal> {
    loop {
        // A run that waited for a usage limit still holds its lock, under its earlier supervisor.
        let is_own = matches!(read(path), Ok(State::Held(held)) if held.run_id == holder.run_id);
        let earlier = if is_own { Some(holder.run_id) } else { check(path)? };
        let create = || {
            earlier.map(|run| release(path, run)).transpose()?;
            Ok::<_, io::Error>(files::stage(path, &serde_json::to_vec(holder)?)?.persist_noclobber(path)?)
        };
        match create() {
            Ok(_) => return Ok(()),
            // Another process took the lock first. The next check says which one.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(unusable(path, &error)),
        }
    }
}

/// Removes the lock if `run` still holds it. The caller has proof that the run is gone.
pub fn release(path: &Path, run: RunId) -> io::Result<()> {
    remove_if(path, |state| matches!(state, State::Held(holder) if holder.run_id == run))
}

/// Compares and removes under a `flock`, so that nobody removes a lock that has just changed hands.
pub fn remove_if(path: &Path, is_expected: impl Fn(&State) -> bool) -> io::Result<()> {
    if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        let state = read(path)?;
        return if state == State::Garbage && is_expected(&state) { fs::remove_file(path) } else { Ok(()) };
    }
    let Some(file) = files::if_present(File::options().read(true).write(true).open(path))? else { return Ok(()) };
    file.lock()?;
    let inode = file.metadata()?.ino();
    let is_current = files::if_present(path.metadata())?.is_some_and(|metadata| metadata.ino() == inode);
    if is_current && is_expected(&parse(&file)?) { fs::remove_file(path) } else { Ok(()) }
}

fn unusable(path: &Path, error: &io::Error) -> Refusal {
    Refusal::failed(
        format!("cannot lock the session at {}: {error}", path.display()),
        "check that its folder is writable and has free space",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::{Leftovers, Proof};
    use crate::process::identity;

    #[test]
    fn of_many_takers_of_a_proven_lock_exactly_one_wins() {
        let dir = tempfile::tempdir().unwrap();
        let (path, receipts) = (dir.path().join("lock"), dir.path().join("receipts"));
        files::create_private_dir(&receipts).unwrap();
        let holder = || Holder {
            journal: dir.path().into(),
            run_id: RunId(uuid::Uuid::new_v4()),
            parent_pid: None,
            supervisor: identity::own().unwrap(),
        };
        let mut current = holder();
        acquire(&path, &current).unwrap();
        for _ in 0..20 {
            assert!(acquire(&path, &holder()).unwrap_err().fact.contains("running subagent"));
            let proof =
                receipt::Receipt { run: current.run_id, proof: Proof::Receipt, leftovers: Leftovers::default() };
            receipt::write(&receipts, &proof).unwrap();
            let winners: Vec<_> = std::thread::scope(|scope| {
                let take = || Some(holder()).filter(|taker| acquire(&path, taker).is_ok());
                let takers: Vec<_> = (0..6).map(|_| scope.spawn(take)).collect();
                takers.into_iter().filter_map(|taker| taker.join().unwrap()).collect()
            });
            assert_eq!(winners.len(), 1);
            release(&path, current.run_id).unwrap();
            current = winners[0].clone();
            assert_eq!(read(&path).unwrap(), State::Held(current.clone()), "a late release must not free it");
        }
    }
}
