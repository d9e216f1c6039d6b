//! A receipt is a file that proves, without any daemon, that none of a run's processes is left.

use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};

use nix::fcntl::{FcntlArg, fcntl};
use serde::{Deserialize, Serialize};

use super::identity::{self, Liveness};
use crate::events::{Doubt, Leftovers, ProcessId, Proof, RunId};
use crate::files;

/// Node keeps low descriptors from the programs that it starts, and passes this one on.
const TREE_LOCK_FD: RawFd = 40;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub run: RunId,
    pub proof: Proof,
    pub leftovers: Leftovers,
}

#[derive(Debug, PartialEq)]
pub enum CleanupStatus {
    Gone(Receipt),
    /// The run's supervisor is alive, and will write a receipt.
    Supervised,
    /// There is no receipt and no supervisor. Waiting proves nothing, since a killed supervisor leaves its tree
    /// running.
    Unproven,
}

impl CleanupStatus {
    /// Call this once the supervisor has had enough time, since a live supervisor counts as overdue.
    pub fn into_proof(self) -> Result<Receipt, Doubt> {
        match self {
            Self::Gone(receipt) => Ok(receipt),
            Self::Supervised => Err(Doubt::Overdue),
            Self::Unproven => Err(Doubt::SupervisorLost),
        }
    }
}

fn receipt_path(dir: &Path, run: RunId) -> PathBuf {
    dir.join(format!("{run}.json"))
}

fn liveness_lock_path(dir: &Path, run: RunId) -> PathBuf {
    dir.join(format!("{run}.live"))
}

fn tree_lock_path(dir: &Path, run: RunId) -> PathBuf {
    dir.join(format!("{run}.tree"))
}

/// The name that the liveness lock gets if there is no room for a receipt.
fn stand_in_path(dir: &Path, run: RunId, proof: Proof) -> PathBuf {
    dir.join(format!("{run}.{}", if proof == Proof::Tracked { "tracked" } else { "gone" }))
}

/// Takes a `flock` that the child inherits, and its descendants too unless they close it. Once it is free, they have
/// ended, and that can be seen from any container on this machine.
pub fn hold_tree_lock(dir: &Path, run: RunId) -> io::Result<OwnedFd> {
    let file = File::create(tree_lock_path(dir, run))?;
    file.lock()?;
    let inherited = fcntl(&file, FcntlArg::F_DUPFD(TREE_LOCK_FD))?;
    // SAFETY: the descriptor has just been made, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(inherited) })
}

/// Takes the `flock` that shows, in any PID namespace, that a run's supervisor is alive.
pub fn hold_liveness_lock(dir: &Path, run: RunId) -> io::Result<File> {
    let file = File::create(liveness_lock_path(dir, run))?;
    file.lock()?;
    Ok(file)
}

pub fn write(dir: &Path, receipt: &Receipt) -> io::Result<()> {
    let run = receipt.run;
    // A rename needs no free space, so the proof outlasts a full disk, if without its list of leftovers.
    files::write_durably(&receipt_path(dir, run), &serde_json::to_vec(receipt)?).or_else(|error| {
        std::fs::rename(liveness_lock_path(dir, run), stand_in_path(dir, run, receipt.proof)).map_err(|_| error)
    })?;
    super::tracker::remove_files(dir, run)?;
    files::if_present(std::fs::remove_file(tree_lock_path(dir, run)))?;
    files::if_present(std::fs::remove_file(liveness_lock_path(dir, receipt.run))).map(drop)
}

/// A run that waited for a usage limit has a receipt from its earlier supervisor, which says nothing of the next.
pub fn revoke(dir: &Path, run: RunId) -> io::Result<()> {
    let paths =
        [receipt_path(dir, run), stand_in_path(dir, run, Proof::Receipt), stand_in_path(dir, run, Proof::Tracked)];
    paths.iter().try_for_each(|path| files::if_present(std::fs::remove_file(path)).map(drop))
}

/// Whether a supervisor of the run ever started here.
pub fn has_trace(dir: &Path, run: RunId) -> bool {
    liveness_lock_path(dir, run).exists() || receipt_path(dir, run).exists() || stand_in(dir, run).is_some()
}

fn stand_in(dir: &Path, run: RunId) -> Option<Receipt> {
    let proof = [Proof::Receipt, Proof::Tracked].into_iter().find(|proof| stand_in_path(dir, run, *proof).exists())?;
    Some(Receipt { run, proof, leftovers: Leftovers::default() })
}

/// A lock says nothing of another machine, even on a shared disk.
fn has_tree_let_go(dir: &Path, run: RunId, supervisor: &ProcessId) -> bool {
    identity::is_of_this_boot(supervisor)
        && File::open(tree_lock_path(dir, run)).is_ok_and(|it| it.try_lock_shared().is_ok())
}

pub fn cleanup_status(dir: &Path, run: RunId, supervisor: Option<&ProcessId>) -> CleanupStatus {
    // The supervisor is checked before the receipt, since it writes its receipt and only then exits.
    let is_locked = files::is_flocked(&liveness_lock_path(dir, run));
    let liveness = supervisor.map(identity::locate);
    let written = std::fs::read(receipt_path(dir, run)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    match (written.filter(|receipt: &Receipt| receipt.run == run).or_else(|| stand_in(dir, run)), liveness) {
        (Some(receipt), _) => CleanupStatus::Gone(receipt),
        (None, Some(Liveness::Alive(_))) => CleanupStatus::Supervised,
        _ if is_locked => CleanupStatus::Supervised,
        (None, Some(Liveness::EarlierBoot)) => {
            CleanupStatus::Gone(Receipt { run, proof: Proof::Reboot, leftovers: Leftovers::default() })
        }
        (None, Some(Liveness::Foreign)) if supervisor.is_some_and(|id| has_tree_let_go(dir, run, id)) => {
            CleanupStatus::Gone(Receipt { run, proof: Proof::Tracked, leftovers: Leftovers::default() })
        }
        (None, _) => CleanupStatus::Unproven,
    }
}
