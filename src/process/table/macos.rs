use std::io;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid, getsid};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Entry, Place};
use crate::events::RunId;

pub fn place() -> io::Result<Place> {
    let boot = std::process::Command::new("/usr/sbin/sysctl").args(["-n", "kern.bootsessionuuid"]).output()?;
    if !boot.status.success() {
        return Err(io::Error::other("sysctl does not report kern.bootsessionuuid"));
    }
    Ok(Place {
        machine: hardware_id()?,
        boot: String::from_utf8_lossy(&boot.stdout).trim().to_owned(),
        namespace: String::new(),
    })
}

/// A Mac changes its host name with the network that it joins, so the name does not identify it.
fn hardware_id() -> io::Result<String> {
    let (mut id, patience) = ([0u8; 16], nix::libc::timespec { tv_sec: 5, tv_nsec: 0 });
    // SAFETY: the call writes sixteen bytes to `id`, and only reads `patience`.
    nix::errno::Errno::result(unsafe { nix::libc::gethostuuid(id.as_mut_ptr(), &patience) })?;
    Ok(uuid::Uuid::from_bytes(id).to_string())
}

/// macOS has no subreaper, so the supervisor uses a `Tracker` instead.
pub fn become_subreaper() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub const HAS_SUBREAPER: bool = false;

fn snapshot(which: ProcessesToUpdate, detail: ProcessRefreshKind) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(which, true, detail);
    system
}

fn entries(which: ProcessesToUpdate) -> Vec<Entry> {
    let entry = |process: &Process| {
        let pid = process.pid().as_u32() as i32;
        Some(Entry {
            pid,
            parent: process.parent().map_or(0, |parent| parent.as_u32() as i32),
            group: getpgid(Some(Pid::from_raw(pid))).map_or(pid, Pid::as_raw),
            session: getsid(Some(Pid::from_raw(pid))).map_or(0, Pid::as_raw),
            started: process.start_time(),
            uid: **process.user_id()?,
            name: process.name().to_string_lossy().into_owned(),
            is_zombie: process.status() == ProcessStatus::Zombie,
        })
    };
    let system = snapshot(which, ProcessRefreshKind::nothing().with_user(UpdateKind::Always));
    system.processes().values().filter_map(entry).collect()
}

pub fn all() -> Vec<Entry> {
    entries(ProcessesToUpdate::All)
}

pub fn get(pid: i32) -> Option<Entry> {
    entries(ProcessesToUpdate::Some(&[sysinfo::Pid::from_u32(pid as u32)])).pop()
}

pub fn marker(pid: i32) -> Option<RunId> {
    let pid = sysinfo::Pid::from_u32(pid as u32);
    let detail = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let system = snapshot(ProcessesToUpdate::Some(&[pid]), detail);
    super::marker_among(system.process(pid)?.environ().iter().map(|entry| entry.as_encoded_bytes()))
}

pub fn signal(entry: &Entry, signal: Signal) {
    if get(entry.pid).is_some_and(|now| now.started == entry.started) {
        kill(Pid::from_raw(entry.pid), signal).ok();
    }
}
