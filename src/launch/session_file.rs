//! Whether a saved conversation may be continued.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::events::Conversation;
use crate::journal::Bodies;
use crate::process::lock;
use crate::projections::Child;
use crate::rules::Refusal;
use crate::text;

const MAX_HEADER_BYTES: u64 = 64 * 1024;
const START_AFRESH: &str = "use context summary with a handle, or start a new subagent";

pub fn of(child: &Child, bodies: &Bodies) -> Result<PathBuf, Refusal> {
    let unsaved = |why: String| Refusal::conflict(format!("cannot resume {}: {why}", child.handle), START_AFRESH);
    let file = child.launch.conversation.file().ok_or_else(|| unsaved("it ran with persist: false".into()))?;
    // Pi writes a header at startup, so the file alone would pass for a conversation.
    let is_new = matches!(child.launch.conversation, Conversation::New { .. });
    if is_new && !child.was_given_task() && !child.has_gaps {
        return Err(unsaved("it ended before it got its task, so no conversation was saved".into()));
    }
    Ok(bodies.get_text(file).map_err(|fault| unsaved(format!("the record of its paths is {fault}")))?.into())
}

pub fn is_saved(file: &Path) -> bool {
    header_cwd(file).is_ok()
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum FirstLine {
    Session { cwd: PathBuf },
}

/// Returns the file's real path, which is the one its lock goes by. Without `cwd` it may be from any directory.
pub fn check(file: &Path, cwd: Option<&Path>, parent_session: Option<&str>) -> Result<PathBuf, Refusal> {
    let shown = text::clip(&file.display().to_string(), 1000);
    let cannot =
        |why: &dyn std::fmt::Display, hint: &str| Refusal::conflict(format!("cannot resume {shown}: {why}"), hint);
    let unreadable = |error| cannot(&error, &format!("give a handle or a subagent's session file; or {START_AFRESH}"));
    let file = file.canonicalize().map_err(unreadable)?;
    if parent_session.is_some_and(|parent| Path::new(parent).canonicalize().is_ok_and(|parent| parent == file)) {
        return Err(cannot(&"it is this session's own file", START_AFRESH));
    }
    lock::check(&lock::path_for(&file))?;
    // Pi silently obeys the directory in a session's header, whatever it is started in.
    let original = header_cwd(&file).map_err(unreadable)?;
    if let Some(cwd) = cwd.filter(|cwd| !original.canonicalize().is_ok_and(|original| original == *cwd)) {
        let fact = format!("it belongs to the workspace {}, not {}", original.display(), cwd.display());
        let hint = match original.is_dir() {
            true => format!("set cwd to its original workspace, {}", original.display()),
            false => super::paths::hint_to_restore(&original),
        };
        return Err(cannot(&fact, &hint));
    }
    Ok(file)
}

/// The conversation in `file`, without its header or a last line that a crash tore.
pub fn entries(file: &Path) -> Result<String, Refusal> {
    let cannot = |error| Refusal::failed(format!("cannot resume {}: {error}", file.display()), START_AFRESH);
    let saved = std::fs::read(file).map_err(cannot)?;
    let entries = saved.split_inclusive(|byte| *byte == b'\n').skip(1).filter(|line| line.ends_with(b"\n"));
    Ok(entries.map(String::from_utf8_lossy).collect())
}

pub fn header_cwd(file: &Path) -> io::Result<PathBuf> {
    if !file.is_file() || file.to_str().is_none() {
        return Err(io::Error::other("it is not a Pi session file"));
    }
    let mut line = Vec::new();
    BufReader::new(File::open(file)?.take(MAX_HEADER_BYTES)).read_until(b'\n', &mut line)?;
    match serde_json::from_slice(&line) {
        Ok(FirstLine::Session { cwd }) => Ok(cwd),
        Err(_) if line.is_empty() => Err(io::Error::other("no conversation was saved in it")),
        Err(_) => Err(io::Error::other("it is not a Pi session file")),
    }
}
