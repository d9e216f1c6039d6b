//! The supervisor is one small process for each child. It outlives the daemon long enough to end the child's whole
//! process tree and to write the receipt.
//!
//! Its standard streams are the child's. It talks to the daemon over the lifeline, a socket on descriptor 3. When the
//! lifeline closes, for whatever reason, the supervisor stops the child.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::stat::{Mode, umask};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{self, Pid};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::signal::unix::{SignalKind, signal};

use super::exit::Exit;
use super::grace_period::{self, GracePeriod};
use super::identity;
use super::receipt::{self, Receipt};
use super::table;
use super::tracker::{self, Tracker};
use super::tree::{self, Sweep};
use crate::events::{Leftovers, ProcessId, Proof, RunId};
use crate::files;
use crate::text::json_lines::{self, Line, LineReader};

/// The hidden subcommand that runs `supervise`.
pub const SUBCOMMAND: &str = "supervise";
pub const LIFELINE_FD: RawFd = 3;
/// How long the child has to run its shutdown hooks after TERM. A login that is being refreshed adds to it.
const TERM_GRACE: Duration = Duration::from_secs(2);
const MAX_GO_BYTES: usize = 16 << 20;

/// The daemon's only message, which says what to run. It holds the environment, so it is never a file or an argument.
#[derive(Debug, Serialize, Deserialize)]
pub struct Go {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub umask: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum SupervisorMessage {
    Ready(ProcessId),
    Spawned(ProcessId),
    Exited(Exit),
    Done(Receipt),
}

pub fn supervise(receipts: &Path, run: RunId) -> io::Result<()> {
    // SAFETY: the daemon passes the lifeline on this descriptor, and nothing else here has opened one yet.
    let lifeline = unsafe { std::os::unix::net::UnixStream::from_raw_fd(LIFELINE_FD) };
    fcntl(&lifeline, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    lifeline.set_nonblocking(true)?;
    // In a session of its own, the supervisor survives a kill of the daemon's process group.
    unistd::setsid()?;
    let _liveness_lock = receipt::hold_liveness_lock(receipts, run)?;
    let _tree_lock = receipt::hold_tree_lock(receipts, run)?;
    receipt::revoke(receipts, run)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (from_daemon, mut daemon) = UnixStream::from_std(lifeline)?.into_split();
        let (proof, leftovers) = watch(LineReader::new(from_daemon, MAX_GO_BYTES), &mut daemon, receipts, run).await?;
        let receipt = Receipt { run, proof, leftovers };
        // If the disk is full, the daemon still gets the receipt over the lifeline.
        let written = receipt::write(receipts, &receipt);
        tell(&mut daemon, SupervisorMessage::Done(receipt)).await;
        written
    })
}

/// Runs the child until it exits or has to stop, and then ends whatever it left running.
async fn watch(
    mut from_daemon: LineReader<OwnedReadHalf>,
    daemon: &mut OwnedWriteHalf,
    receipts: &Path,
    run: RunId,
) -> io::Result<(Proof, Leftovers)> {
    let mut child_changed = signal(SignalKind::child())?;
    let (mut term, mut int) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    let mut next_line_or_stop = async || {
        tokio::select! {
            line = from_daemon.next() => line.ok().flatten(),
            _ = term.recv() => None,
            _ = int.recv() => None,
            _ = hangup.recv() => None,
        }
    };
    tell(daemon, SupervisorMessage::Ready(identity::own()?)).await;
    let nothing_ran = || Ok((Proof::Receipt, Leftovers::default()));
    let Some(Line::Text(go)) = next_line_or_stop().await else { return nothing_ran() };
    let mut child = match Child::start(go, receipts, run) {
        Ok(child) => child,
        Err(error) => {
            tell(daemon, SupervisorMessage::Exited(Exit::NotStarted(error.to_string()))).await;
            return nothing_ran();
        }
    };
    // From here on nothing returns early, since the tree must be ended whatever goes wrong.
    let pid = child.pid;
    if let Ok(id) = identity::of(pid.as_raw()) {
        tell(daemon, SupervisorMessage::Spawned(id)).await;
    }
    let mut wait = async || loop {
        if let Some(exit) = reap(pid).exit {
            return exit;
        }
        child_changed.recv().await;
    };
    let mut exit = tokio::select! {
        exit = wait() => Some(exit),
        _ = next_line_or_stop() => None,
        never = keep_scanning(child.tracker.as_mut()) => match never {},
    };
    if exit.is_none() {
        // The child's exit will orphan its children, so the tracker looks at them first.
        child.tracker.iter_mut().for_each(|tracker| drop(tracker.scan(None)));
        // We have not reaped the child, so its pid is still its own.
        kill(pid, Signal::SIGTERM).and(kill(pid, Signal::SIGCONT)).ok();
        let mut grace = GracePeriod::new(child.agent_dir.as_deref(), TERM_GRACE);
        while exit.is_none() && !grace.is_over() {
            exit = tokio::time::timeout(grace_period::POLL_INTERVAL, wait()).await.ok();
        }
    }
    if exit.is_none() {
        kill(pid, Signal::SIGKILL).ok();
        exit = tokio::time::timeout(TERM_GRACE, wait()).await.ok();
    }
    tell(daemon, SupervisorMessage::Exited(exit.unwrap_or(Exit::Unkillable))).await;
    Ok(match child.tracker {
        Some(tracker) => (Proof::Tracked, end_tracked(pid, tracker, (!table::HAS_SUBREAPER).then_some(run)).await),
        None => (Proof::Receipt, end_adopted(pid).await),
    })
}

struct Child {
    pid: Pid,
    agent_dir: Option<PathBuf>,
    /// This is `None` if the supervisor is a subreaper, which needs no tracker.
    tracker: Option<Tracker>,
}

impl Child {
    fn start(go: String, receipts: &Path, run: RunId) -> io::Result<Self> {
        let mut go: Go = serde_json::from_str(&go)?;
        let tracker = if table::HAS_SUBREAPER && !go.env.contains_key(tracker::TEST_VARIABLE) {
            table::become_subreaper().map(|()| None)?
        } else {
            let tracker = Tracker::start(receipts, run)?;
            go.env.insert(tracker::SPAWN_LOG_VARIABLE.into(), tracker.spawn_log.display().to_string());
            Some(tracker)
        };
        let agent_dir = go.env.get(grace_period::AGENT_DIR_VARIABLE).map(PathBuf::from);
        Ok(Self { pid: spawn(go)?, agent_dir, tracker })
    }
}

fn spawn(go: Go) -> io::Result<Pid> {
    let mut command = Command::new(&go.program);
    command.args(&go.args).current_dir(&go.cwd).env_clear().envs(&go.env).process_group(0);
    // What the child writes in the user's project gets the user's usual permissions, not our private ones.
    let private = umask(Mode::from_bits_truncate(go.umask as _));
    let spawned = command.spawn();
    umask(private);
    // The supervisor lets go of the streams, so that the daemon sees them close when the child's tree is gone.
    files::detach(|null| unistd::dup2_stdin(&null).and(unistd::dup2_stdout(&null)).and(unistd::dup2_stderr(&null)))
        .ok();
    Ok(Pid::from_raw(spawned.map_err(|error| name_cause(&go, error))?.id() as i32))
}

/// The system reports a missing program and a missing directory alike.
fn name_cause(go: &Go, error: io::Error) -> io::Error {
    let (program, cwd) = (go.program.display(), go.cwd.display());
    io::Error::other(match error.kind() {
        _ if !go.cwd.is_dir() => format!("its directory {cwd} is gone"),
        io::ErrorKind::NotFound => format!("{program} is gone; if it was upgraded or removed, restart Pi"),
        _ => format!("{program}: {error}"),
    })
}

async fn keep_scanning(tracker: Option<&mut Tracker>) -> std::convert::Infallible {
    let Some(tracker) = tracker else { return std::future::pending().await };
    loop {
        tokio::time::sleep(tracker::SCAN_INTERVAL).await;
        tracker.scan(None);
    }
}

struct Reaped {
    exit: Option<Exit>,
    is_childless: bool,
}

/// This is the only place that waits for a process.
fn reap(child: Pid) -> Reaped {
    let mut exit = None;
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, code)) if pid == child => exit = Some(Exit::Code(code)),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == child => {
                exit = Some(Exit::Signal(Some(signal.to_string())));
            }
            Ok(WaitStatus::StillAlive) => return Reaped { exit, is_childless: false },
            Err(nix::Error::ECHILD) => return Reaped { exit, is_childless: true },
            // nix cannot name a real-time signal, and then does not say which process it reaped.
            Err(_) if kill(child, None).is_err() => exit = Some(Exit::Signal(None)),
            Ok(_) | Err(_) => {}
        }
    }
}

/// A subreaper adopts every orphaned descendant, so once it has no child, nothing is left.
async fn end_adopted(child: Pid) -> Leftovers {
    let me = unistd::getpid().as_raw();
    let mut sweep = Sweep::begin();
    while !reap(child).is_childless {
        let left = tree::with_descendants(&table::all(), |entry| entry.parent == me);
        let pause = sweep.signal(&left);
        if sweep.is_past_grace() {
            // A process that keeps forking and exiting outruns any scan, but not a signal to its group.
            // An unreaped child of ours keeps that group's number from being reused.
            for entry in left.iter().filter(|entry| entry.parent == me && entry.group != me && entry.group > 1) {
                killpg(Pid::from_raw(entry.group), Signal::SIGKILL).ok();
            }
        }
        tokio::time::sleep(pause).await;
    }
    sweep.ended
}

async fn end_tracked(child: Pid, mut tracker: Tracker, marker: Option<RunId>) -> Leftovers {
    let mut sweep = Sweep::begin();
    loop {
        let (is_childless, left) = (reap(child).is_childless, tracker.scan(marker));
        if is_childless && left.is_empty() && tracker.is_finished() {
            return sweep.ended;
        }
        tokio::time::sleep(sweep.signal(&left)).await;
    }
}

/// A failure means that the daemon is dead, which changes nothing for the supervisor.
async fn tell(daemon: &mut OwnedWriteHalf, message: SupervisorMessage) {
    if let Ok(line) = json_lines::encode(&message) {
        daemon.write_all(&line).await.ok();
    }
}
