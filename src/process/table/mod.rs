//! The system's process table.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;

use crate::events::RunId;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    /// This is 0 if it cannot be read.
    pub session: i32,
    pub started: u64,
    pub uid: u32,
    pub name: String,
    pub is_zombie: bool,
}

impl Entry {
    pub fn is_ours(&self) -> bool {
        self.uid == nix::unistd::geteuid().as_raw()
    }
}

/// Identifies the machine, boot and PID namespace within which a pid has its meaning.
pub struct Place {
    pub machine: String,
    pub boot: String,
    pub namespace: String,
}

fn marker_among<'a>(mut variables: impl Iterator<Item = &'a [u8]>) -> Option<RunId> {
    let value = variables.find_map(|entry| entry.strip_prefix(super::RUN_MARKER.as_bytes())?.strip_prefix(b"="))?;
    uuid::Uuid::try_parse_ascii(value).ok().map(RunId)
}
