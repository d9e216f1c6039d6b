//! Prepares a child's session file. The file is locked and private, and begins with a copy if it continues another
//! conversation.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use crate::files;
use crate::process::lock;
use crate::rules::Refusal;

#[derive(Clone)]
pub enum Seed {
    /// Session entries as JSON lines, without a header.
    Entries(Arc<str>),
}

fn unwritable(file: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::failed(format!("cannot write {}: {error}", file.display()), "check the disk")
}

pub fn lock(file: &Path, holder: &lock::Holder) -> Result<(), Refusal> {
    files::create_private_dir(files::parent(file)).map_err(unwritable(file))?;
    lock::acquire(&lock::path_for(file), holder)
}

/// Locks and creates the session file. Pi works in the directory that a session's header names, so a copy is given
/// `cwd`.
pub fn take(file: &Path, holder: &lock::Holder, seed: Option<&Seed>, cwd: &Path) -> Result<(), Refusal> {
    lock(file, holder)?;
    let unwritable = &unwritable(file);
    // Pi accepts an empty file. If there were none, it would create one that others can read.
    let mut session = File::options().create(true).append(true).mode(0o600).open(file).map_err(unwritable)?;
    seed.map_or(Ok(()), |seed| write_seed(&mut session, seed, holder, cwd)).map_err(unwritable)
}

fn write_seed(session: &mut File, seed: &Seed, holder: &lock::Holder, cwd: &Path) -> io::Result<()> {
    let timestamp = chrono::Utc::now().format("%FT%T%.3fZ").to_string();
    let (id, cwd) = (holder.run_id.to_string(), cwd.display().to_string());
    writeln!(session, "{}", json!({ "type": "session", "version": 3, "id": id, "timestamp": timestamp, "cwd": cwd }))?;
    match seed {
        Seed::Entries(entries) => session.write_all(entries.as_bytes()),
    }
}
