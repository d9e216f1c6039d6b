//! The supervisor: one small process per child, which outlives the daemon long enough to end the
//! child's whole tree and write the receipt.
//!
//! Its standard streams are the child's. The lifeline is a socket on descriptor 3: orders come in,
//! news goes out, and its closing, for whatever reason, means stop.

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
use tokio::net::unix::OwnedWriteHalf;
use tokio::signal::unix::{SignalKind, signal};

use super::grace_period::{self, GracePeriod};
use super::identity;
use super::receipt::{self, Receipt};
use super::table::{self, Entry};
use super::tree::{self, Sweep};
use crate::events::{Leftovers, ProcessId, Proof, RunId};
use crate::files;
use crate::text::json_lines::{self, Line, LineReader};

/// The hidden subcommand that runs `supervise`.
pub const SUBCOMMAND: &str = "supervise";
/// What `SupervisorMessage::Exited` says of a child that succeeded.
pub const SUCCESS: &str = "exited with code 0";
pub const LIFELINE_FD: RawFd = 3;
/// How long the child has to run its shutdown hooks after TERM. A login that is being refreshed adds to it.
const TERM_GRACE: Duration = Duration::from_secs(2);
const MAX_ORDER_BYTES: usize = 16 << 20;

/// The one order. It carries the environment, which is why it is never a file or an argument.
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
    /// Why the child is not running: how it ended, or why it could not start.
    Exited(String),
    Done(Leftovers),
}

pub fn supervise(receipts: &Path, run: RunId) -> io::Result<()> {
    // SAFETY: the daemon passes the lifeline on this descriptor, and nothing else here has opened one yet.
    let lifeline = unsafe { std::os::unix::net::UnixStream::from_raw_fd(LIFELINE_FD) };
    fcntl(&lifeline, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    lifeline.set_nonblocking(true)?;
    // A session of its own, so that a kill of the daemon's group leaves us to clean up.
    unistd::setsid()?;
    table::adopt_orphans()?;
    let _liveness_lock = receipt::hold_liveness_lock(receipts, run)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (orders, mut daemon) = UnixStream::from_std(lifeline)?.into_split();
        let leftovers = watch(LineReader::new(orders, MAX_ORDER_BYTES), &mut daemon, run).await?;
        // On a full disk the daemon can still take our word for it.
        let written = receipt::write(receipts, &Receipt { run, proof: Proof::Receipt, leftovers: leftovers.clone() });
        tell(&mut daemon, SupervisorMessage::Done(leftovers)).await;
        written
    })
}

async fn watch(
    mut orders: LineReader<tokio::net::unix::OwnedReadHalf>,
    daemon: &mut OwnedWriteHalf,
    run: RunId,
) -> io::Result<Leftovers> {
    let mut child_changed = signal(SignalKind::child())?;
    let (mut term, mut int) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    let mut next_order = async || {
        tokio::select! {
            line = orders.next() => line.ok().flatten(),
            _ = term.recv() => None,
            _ = int.recv() => None,
            _ = hangup.recv() => None,
        }
    };
    tell(daemon, SupervisorMessage::Ready(identity::own()?)).await;
    let Some(Line::Text(order)) = next_order().await else { return Ok(Leftovers::default()) };
    let start = |go: Go| Ok((go.env.get(grace_period::AGENT_DIR_VARIABLE).map(PathBuf::from), spawn(go)?));
    let (agent_dir, child) = match serde_json::from_str(&order).map_err(io::Error::from).and_then(start) {
        Ok(started) => started,
        Err(error) => {
            tell(daemon, SupervisorMessage::Exited(format!("could not be started: {error}"))).await;
            return Ok(Leftovers::default());
        }
    };
    drop(order);
    // From here nothing returns early: the tree must be ended whatever goes wrong.
    if let Ok(id) = identity::of(child.as_raw()) {
        tell(daemon, SupervisorMessage::Spawned(id)).await;
    }
    let mut exit = async || loop {
        if let Some(how) = reap(child).exit {
            return how;
        }
        child_changed.recv().await;
    };
    let mut how = tokio::select! {
        how = exit() => Some(how),
        _ = next_order() => None,
    };
    if how.is_none() {
        // We have not reaped it, so its pid is still its own.
        kill(child, Signal::SIGTERM).and(kill(child, Signal::SIGCONT)).ok();
        let mut grace = GracePeriod::new(agent_dir.as_deref(), TERM_GRACE);
        while how.is_none() && !grace.is_over() {
            how = tokio::time::timeout(grace_period::POLL_INTERVAL, exit()).await.ok();
        }
    }
    if how.is_none() {
        kill(child, Signal::SIGKILL).ok();
        how = tokio::time::timeout(TERM_GRACE, exit()).await.ok();
    }
    tell(daemon, SupervisorMessage::Exited(how.unwrap_or_else(|| "did not end when killed".into()))).await;
    Ok(sweep(child, run).await)
}

fn spawn(go: Go) -> io::Result<Pid> {
    let mut command = Command::new(&go.program);
    command.args(&go.args).current_dir(&go.cwd).env_clear().envs(&go.env).process_group(0);
    // What the child writes in the user's project gets the user's usual permissions, not our private ones.
    let private = umask(Mode::from_bits_truncate(go.umask as _));
    let spawned = command.spawn();
    umask(private);
    // The daemon must see these close when the child's tree is gone.
    files::detach(|null| unistd::dup2_stdin(&null).and(unistd::dup2_stdout(&null)).and(unistd::dup2_stderr(&null)))
        .ok();
    Ok(Pid::from_raw(spawned?.id() as i32))
}

struct Reaped {
    exit: Option<String>,
    is_childless: bool,
}

/// The only place that waits for a process.
fn reap(child: Pid) -> Reaped {
    let mut exit = None;
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, code)) if pid == child => exit = Some(format!("exited with code {code}")),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == child => exit = Some(format!("was killed by {signal}")),
            Ok(WaitStatus::StillAlive) => return Reaped { exit, is_childless: false },
            Err(nix::Error::ECHILD) => return Reaped { exit, is_childless: true },
            // nix cannot name a real-time signal, and then does not say whom it reaped.
            Err(_) if kill(child, None).is_err() => exit = Some("was killed by a signal".into()),
            Ok(_) | Err(_) => {}
        }
    }
}

/// As a subreaper, having no child means having no descendant.
async fn sweep(child: Pid, run: RunId) -> Leftovers {
    let me = unistd::getpid().as_raw();
    let strayed = |entry: &Entry| entry.group == child.as_raw() || table::marker(entry.pid) == Some(run);
    let mut sweep = Sweep::begin();
    loop {
        let is_childless = reap(child).is_childless;
        if is_childless && table::ADOPTS_ORPHANS {
            return sweep.ended;
        }
        let left = tree::with_descendants(&table::all(), |entry| {
            entry.parent == me || (!table::ADOPTS_ORPHANS && strayed(entry))
        });
        if is_childless && left.iter().all(|entry| entry.is_zombie) {
            return sweep.ended;
        }
        let pause = sweep.signal(&left);
        if sweep.is_past_grace() {
            // One that keeps forking and exiting outruns any scan, but not a signal to its group.
            // An unreaped child of ours keeps that group's number from being reused.
            for entry in left.iter().filter(|entry| entry.parent == me && entry.group != me && entry.group > 1) {
                killpg(Pid::from_raw(entry.group), Signal::SIGKILL).ok();
            }
        }
        tokio::time::sleep(pause).await;
    }
}

/// The daemon may be dead, which changes nothing for us.
async fn tell(daemon: &mut OwnedWriteHalf, message: SupervisorMessage) {
    if let Ok(line) = json_lines::encode(&message) {
        daemon.write_all(&line).await.ok();
    }
}
