use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;

use nix::sys::signal::Signal;
use rustix::process::{Pid, PidfdFlags, pidfd_open, pidfd_send_signal};

use super::{Entry, Place};
use crate::events::RunId;

pub fn place() -> io::Result<Place> {
    // Copies of one container image share a machine id, so the host name counts too.
    let machine_id = fs::read_to_string("/etc/machine-id").unwrap_or_default();
    Ok(Place {
        machine: format!("{} {}", machine_id.trim(), nix::unistd::gethostname()?.display()),
        boot: fs::read_to_string("/proc/sys/kernel/random/boot_id")?.trim().to_owned(),
        namespace: fs::read_link("/proc/self/ns/pid")?.display().to_string(),
    })
}

/// Makes every orphaned descendant a child of this process.
pub fn become_subreaper() -> io::Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

pub const HAS_SUBREAPER: bool = true;

pub fn all() -> Vec<Entry> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten();
    names.filter_map(|entry| get(entry.file_name().to_str()?.parse().ok()?)).collect()
}

pub fn get(pid: i32) -> Option<Entry> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name is the process's own choice, and may hold spaces and parentheses.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<_> = rest.split(' ').collect();
    Some(Entry {
        pid,
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        session: fields.get(3)?.parse().ok()?,
        started: fields.get(19)?.parse().ok()?,
        uid: fs::metadata(format!("/proc/{pid}")).ok()?.uid(),
        name: name.to_owned(),
        // A leader that has exited shows as a zombie while its other threads run on.
        is_zombie: matches!(fields[0], "Z" | "X") && fields.get(17) == Some(&"1"),
    })
}

pub fn marker(pid: i32) -> Option<RunId> {
    super::marker_among(fs::read(format!("/proc/{pid}/environ")).ok()?.split(|&byte| byte == 0))
}

/// Signals exactly that process. The descriptor pins it while its start time is compared, so a reused pid is never hit.
pub fn signal(entry: &Entry, signal: Signal) {
    let pinned = Pid::from_raw(entry.pid).map(|pid| pidfd_open(pid, PidfdFlags::empty()));
    if get(entry.pid).is_none_or(|now| now.started != entry.started) {
        return;
    }
    match (pinned, rustix::process::Signal::from_named_raw(signal as i32)) {
        (Some(Ok(pidfd)), Some(signal)) => drop(pidfd_send_signal(pidfd, signal)),
        // Old kernels and some sandboxes have no pidfd.
        _ => drop(nix::sys::signal::kill(nix::unistd::Pid::from_raw(entry.pid), signal)),
    }
}
