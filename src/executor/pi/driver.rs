//! One child's processes, from its supervisor's start until Pi is on its way, warm or cold.

use std::time::Duration;

use tokio::process::ChildStdout;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::timeout;

use super::progress::LastSeen;
use super::run::drive;
use super::streams::{CommandWriter, Stderr};
use super::{Plan, SpareProcess, session};
use crate::events::{Body, ChildEvent, ChildMessage, Leftovers, Party, ProcessId, Proof, RunId, Timestamp};
use crate::executor::lifeline::{Lifeline, Streams};
use crate::executor::{ExecutorContext, Observer, cleanup, off_thread};
use crate::process::lock;
use crate::process::supervisor::SupervisorMessage;
use crate::text::json_lines::LineReader;

const MAX_LINE_BYTES: usize = 128 << 20;
/// How long a supervisor has to start, or a child to acknowledge a steer.
pub(super) const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// A start that takes longer is waiting rather than computing, and must not hold up the next.
pub(super) const COLD_START_TURN: Duration = Duration::from_secs(2);
/// For the pipes to close once their writers are gone.
pub(super) const DRAIN_LIMIT: Duration = Duration::from_secs(1);

pub enum DriverCommand {
    Spawn,
    Submit {
        prompt: Body,
        recap: Option<Body>,
    },
    Steer {
        number: u32,
        message: ChildMessage,
        launcher: Party,
    },
    /// The daemon's answer to something that the child's extension asked.
    Answer(String),
    /// It has finished: let it shut down in order.
    Dismiss,
    Stop,
}

#[derive(Clone)]
pub struct Driver {
    commands: mpsc::UnboundedSender<DriverCommand>,
    last_seen: LastSeen,
}

impl Driver {
    pub fn start(plan: Plan, spare: Option<SpareProcess>, observer: Observer) -> Self {
        let (commands, inbox) = mpsc::unbounded_channel();
        let last_seen = LastSeen::default();
        match spare {
            Some(spare) => tokio::spawn(take_over(plan, spare, observer, inbox, last_seen.clone())),
            None => tokio::spawn(start_cold(plan, observer, inbox, last_seen.clone())),
        };
        Self { commands, last_seen }
    }

    pub fn send(&self, command: DriverCommand) {
        self.commands.send(command).ok();
    }

    pub fn last_seen(&self) -> Option<Timestamp> {
        self.last_seen.last()
    }
}

pub(super) type DriverInbox = mpsc::UnboundedReceiver<DriverCommand>;

/// A supervisor that has been sent its `go`.
pub(super) struct Started {
    pub lifeline: Lifeline,
    pub commands: CommandWriter,
    pub stdout: LineReader<ChildStdout>,
    pub turn: Option<OwnedSemaphorePermit>,
    pub stderr: Stderr,
    pub supervisor: ProcessId,
}

impl Started {
    pub fn new(
        lifeline: Lifeline,
        streams: Streams,
        supervisor: ProcessId,
        turn: Option<OwnedSemaphorePermit>,
    ) -> Self {
        let (commands, stderr) = (CommandWriter::new(streams.stdin), Stderr::new(streams.stderr));
        Self { lifeline, commands, stdout: LineReader::new(streams.stdout, MAX_LINE_BYTES), turn, stderr, supervisor }
    }
}

/// The spare's supervisor is already on record as the child's.
async fn take_over(plan: Plan, spare: SpareProcess, observer: Observer, mut inbox: DriverInbox, last_seen: LastSeen) {
    match spare.hand_over().await {
        Some((started, process)) if lock_session(&plan, &observer, &started.supervisor, &mut inbox, true).await => {
            observer.saw(ChildEvent::ProcessSpawned(process.clone())).await;
            return drive(plan, started, Some(process), observer, inbox, last_seen).await;
        }
        Some(_) => {}
        None => observer.failed("Pi died as it was given the task".into()).await,
    }
    // The supervisor's pulse says as much as its identity would.
    cleanup::confirm(observer, None).await;
}

async fn start_cold(plan: Plan, observer: Observer, mut inbox: DriverInbox, last_seen: LastSeen) {
    let (mut lifeline, streams, supervisor) = match start_supervisor(&observer.context, observer.run).await {
        Ok(started) => started,
        Err(reason) => return observer.failed(format!("its supervisor could not start: {reason}")).await,
    };
    observer.saw(ChildEvent::SupervisorStarted(supervisor.clone())).await;
    let Some(turn) = clear_to_spawn(&plan, &observer, &supervisor, &mut inbox).await else {
        lifeline.cut();
        // No `go` was sent, which is proof enough. Waiting only keeps the supervisor from outlasting its child.
        timeout(DRAIN_LIMIT, async { while lifeline.next_message().await.is_some() {} }).await.ok();
        let (proof, leftovers) = (Proof::NeverStarted, Leftovers::default());
        return observer.saw(ChildEvent::CleanupConfirmed { proof, leftovers }).await;
    };
    lifeline.go(&plan.go(observer.run, observer.context.umask)).await;
    drive(plan, Started::new(lifeline, streams, supervisor, Some(turn)), None, observer, inbox, last_seen).await;
}

pub(super) async fn start_supervisor(
    context: &ExecutorContext,
    run: RunId,
) -> Result<(Lifeline, Streams, ProcessId), String> {
    let (mut lifeline, streams) =
        Lifeline::start(&context.layout.receipts(), run).map_err(|error| error.to_string())?;
    match timeout(ANSWER_LIMIT, lifeline.next_message()).await {
        Ok(Some(SupervisorMessage::Ready(supervisor))) => Ok((lifeline, streams, supervisor)),
        _ => {
            let said = Stderr::new(streams.stderr).finish(DRAIN_LIMIT).await;
            Err(if said.is_empty() { "it died or did not answer".into() } else { said.trim().to_owned() })
        }
    }
}

/// Waits for the command, the session lock and a turn. `None` if the child must not start.
async fn clear_to_spawn(
    plan: &Plan,
    observer: &Observer,
    supervisor: &ProcessId,
    inbox: &mut DriverInbox,
) -> Option<OwnedSemaphorePermit> {
    if !lock_session(plan, observer, supervisor, inbox, false).await {
        return None;
    }
    tokio::select! {
        biased;
        _ = inbox.recv() => None,
        turn = observer.context.cold_starts.clone().acquire_owned() => turn.ok(),
    }
}

/// Waits for the order to start, and takes the lock. False if the child has ended instead.
async fn lock_session(
    plan: &Plan,
    observer: &Observer,
    supervisor: &ProcessId,
    inbox: &mut DriverInbox,
    is_warm: bool,
) -> bool {
    let Some(DriverCommand::Spawn) = inbox.recv().await else { return false };
    if let Some(file) = plan.session_file.clone() {
        let holder = lock::Holder {
            journal: observer.context.layout.dir().to_owned(),
            run_id: observer.run,
            parent_pid: plan.parent_pid,
            supervisor: supervisor.clone(),
        };
        let (seed, cwd) = (plan.seed.clone(), plan.invocation.cwd.clone());
        // A Pi that is already running insists on creating the file itself.
        let take = move || {
            if is_warm { session::lock(&file, &holder) } else { session::take(&file, &holder, seed.as_ref(), &cwd) }
        };
        if let Err(refusal) = off_thread(take).await {
            observer.failed(refusal.to_string()).await;
            return false;
        }
        observer.saw(ChildEvent::LockAcquired).await;
    }
    true
}
