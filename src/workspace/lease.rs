//! The writer lease: a lock file like a session's, named after the checkout that it is for.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::base::{ASK_FOR_REPAIR, Refusal};
use crate::events::{Hash, RunId};
use crate::process::lock::{self, Holder, State};
use crate::process::receipt::CleanupStatus;
use crate::{files, text};

pub fn folder(agent_dir: &Path) -> PathBuf {
    agent_dir.join("subagents/leases")
}

/// A lead that has the checkout to itself lends it to its own children, who then take turns `under` it.
pub fn file(agent_dir: &Path, checkout: &Path, under: Option<RunId>) -> PathBuf {
    let scope = under.map(|lead| lead.to_string()).unwrap_or_default();
    let name = Hash::of(&[checkout.as_os_str().as_bytes(), b"\0", scope.as_bytes()].concat());
    lock::path_for(&folder(agent_dir).join(name.to_string()))
}

/// Who is writing under this lease now. The error is for one that waiting will not free.
fn writer(file: &Path) -> Result<Option<RunId>, Refusal> {
    let shown = file.display().to_string();
    match lock::read(file) {
        Ok(State::Free) => Ok(None),
        Ok(State::Held(holder)) => match holder.cleanup_status() {
            CleanupStatus::Gone(_) => Ok(None),
            CleanupStatus::Supervised => Ok(Some(holder.run_id)),
            CleanupStatus::Unproven => Err(Refusal::conflict(
                format!("the writer lease is held by a subagent whose cleanup is unconfirmed ({})", holder.run_id),
                ASK_FOR_REPAIR,
            )),
        },
        Ok(State::Garbage) | Err(_) => Err(Refusal::failed(
            format!("the writer lease {shown} cannot be read"),
            format!("if no subagent is writing, run `rm {}`", text::shell_word(&shown)),
        )),
    }
}

/// False while another child has it.
pub fn try_acquire(file: &Path, holder: &Holder) -> Result<bool, Refusal> {
    let unwritable =
        |error: io::Error| Refusal::failed(format!("cannot take the writer lease: {error}"), "check the disk");
    files::create_private_dir(files::parent(file)).map_err(unwritable)?;
    match lock::acquire(file, holder) {
        Ok(()) => Ok(true),
        Err(_) if writer(file)?.is_some() => Ok(false),
        // Its holder has left just now, or the disk is at fault.
        Err(_) => {
            lock::acquire(file, holder).map(|()| true).or_else(|refusal| writer(file)?.map(|_| false).ok_or(refusal))
        }
    }
}

/// Whether a parent, or the lead `under`, may change the file at the absolute `path`.
pub fn check_write(agent_dir: &Path, path: &Path, under: Option<RunId>) -> Result<(), Refusal> {
    let real = path.ancestors().find_map(|existing| existing.canonicalize().ok()).unwrap_or_default();
    for checkout in real.ancestors() {
        if let Some(run) = writer(&file(agent_dir, checkout, under))? {
            return Err(Refusal::busy(
                format!("a subagent ({run}) holds the writer lease of {}", checkout.display()),
                "wait for it or stop it, then make the change",
            ));
        }
    }
    Ok(())
}
