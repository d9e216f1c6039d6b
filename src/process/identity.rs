//! Tells one process from every other, across pid reuse, reboots, containers and machines.

use std::io;
use std::sync::OnceLock;

use super::table::{self, Entry, Place};
use crate::events::{Hash, ProcessId};

#[derive(Debug, PartialEq)]
pub enum Liveness {
    Alive(Entry),
    Dead,
    /// This machine has restarted since, so nothing from then is running.
    EarlierBoot,
    /// The process is on another machine or in another PID namespace, so we can neither see it nor signal it.
    Foreign,
}

fn here() -> io::Result<&'static Place> {
    static HERE: OnceLock<Place> = OnceLock::new();
    if let Some(place) = HERE.get() {
        return Ok(place);
    }
    let mut place = table::place()?;
    // A machine id is meant to stay private, so only a hash of it is kept.
    place.machine = Hash::of(place.machine.as_bytes()).to_string()[..16].to_owned();
    Ok(HERE.get_or_init(|| place))
}

pub fn of(pid: i32) -> io::Result<ProcessId> {
    let Place { machine, boot, namespace } = here()?;
    let started = table::get(pid).ok_or_else(|| io::Error::other(format!("process {pid} cannot be found")))?.started;
    Ok(ProcessId { machine: machine.clone(), boot: boot.clone(), namespace: namespace.clone(), pid, started })
}

pub fn own() -> io::Result<ProcessId> {
    of(nix::unistd::getpid().as_raw())
}

/// Whether the process ran on this kernel since it last started, in whichever container.
pub fn is_of_this_boot(id: &ProcessId) -> bool {
    here().is_ok_and(|here| here.boot == id.boot)
}

pub fn locate(id: &ProcessId) -> Liveness {
    match here() {
        Ok(here) if here.boot == id.boot && here.namespace == id.namespace => table::get(id.pid)
            .filter(|entry| entry.started == id.started && !entry.is_zombie)
            .map_or(Liveness::Dead, Liveness::Alive),
        Ok(here) if here.boot != id.boot && here.machine == id.machine => Liveness::EarlierBoot,
        _ => Liveness::Foreign,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pid_alone_identifies_nothing() {
        let me = own().unwrap();
        let other = || "other".to_owned();
        assert!(matches!(locate(&me), Liveness::Alive(entry) if entry.pid == me.pid));
        assert_eq!(locate(&ProcessId { started: me.started - 1, ..me.clone() }), Liveness::Dead);
        assert_eq!(locate(&ProcessId { boot: other(), ..me.clone() }), Liveness::EarlierBoot);
        assert_eq!(locate(&ProcessId { namespace: other(), ..me.clone() }), Liveness::Foreign);
        assert_eq!(locate(&ProcessId { boot: other(), machine: other(), ..me }), Liveness::Foreign);
    }
}
