//! A receipt is a file that proves, without any daemon, that none of a run's processes is left.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::identity::{self, Liveness};
use crate::events::{Doubt, Leftovers, ProcessId, Proof, RunId};
use crate::files;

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

/// Takes the `flock` that shows, in any PID namespace, that a run's supervisor is alive.
pub fn hold_liveness_lock(dir: &Path, run: RunId) -> io::Result<File> {
    let file = File::create(liveness_lock_path(dir, run))?;
    file.lock()?;
    Ok(file)
}

pub fn write(dir: &Path, receipt: &Receipt) -> io::Result<()> {
    files::write_durably(&receipt_path(dir, receipt.run), &serde_json::to_vec(receipt)?)?;
    super::tracker::remove_files(dir, receipt.run)?;
    files::if_present(std::fs::remove_file(liveness_lock_path(dir, receipt.run))).map(drop)
}

/// Whether a supervisor of the run ever started here.
pub fn has_trace(dir: &Path, run: RunId) -> bool {
    liveness_lock_path(dir, run).exists() || receipt_path(dir, run).exists()
}

pub fn cleanup_status(dir: &Path, run: RunId, supervisor: Option<&ProcessId>) -> CleanupStatus {
    // The supervisor is checked before the receipt, since it writes its receipt and only then exits.
    let is_locked = files::is_flocked(&liveness_lock_path(dir, run));
    let liveness = supervisor.map(identity::locate);
    let written = std::fs::read(receipt_path(dir, run)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    match (written.filter(|receipt: &Receipt| receipt.run == run), liveness) {
        (Some(receipt), _) => CleanupStatus::Gone(receipt),
        (None, Some(Liveness::Alive(_))) => CleanupStatus::Supervised,
        _ if is_locked => CleanupStatus::Supervised,
        (None, Some(Liveness::EarlierBoot)) => {
            CleanupStatus::Gone(Receipt { run, proof: Proof::Reboot, leftovers: Leftovers::default() })
        }
        (None, _) => CleanupStatus::Unproven,
    }
}
