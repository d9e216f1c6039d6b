//! One child's processes, from its supervisor's start until Pi is on its way, warm or cold.

use std::time::Duration;

use tokio::process::ChildStdout;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::timeout;

use super::progress::Pulse;
use super::run::drive;
use super::streams::{Commands, Stderr};
use super::{Plan, Standby, session};
use crate::events::{Body, ChildEvent, Leftovers, Missive, Party, ProcessId, Proof, RunId, Timestamp};
use crate::executor::lifeline::{Lifeline, Streams};
use crate::executor::{Observer, Site, cleanup, off_thread};
use crate::process::lock;
use crate::process::supervisor::News;
use crate::text::json_lines::LineReader;

const MAX_LINE_BYTES: usize = 128 << 20;
/// How long a supervisor has to start, or a child to acknowledge a steer.
pub(super) const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// A start that takes longer is waiting rather than computing, and must not hold up the next.
pub(super) const COLD_START_TURN: Duration = Duration::from_secs(2);
/// For the pipes to close once their writers are gone.
pub(super) const DRAIN_LIMIT: Duration = Duration::from_secs(1);

pub enum Order {
    Spawn,
    Submit {
        prompt: Body,
        recap: Option<Body>,
    },
    Steer {
        number: u32,
        message: Missive,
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
    orders: mpsc::UnboundedSender<Order>,
    pulse: Pulse,
}

impl Driver {
    pub fn start(plan: Plan, spare: Option<Standby>, observer: Observer) -> Self {
        let (orders, inbox) = mpsc::unbounded_channel();
        let pulse = Pulse::default();
        match spare {
            Some(spare) => tokio::spawn(take_over(plan, spare, observer, inbox, pulse.clone())),
            None => tokio::spawn(start_cold(plan, observer, inbox, pulse.clone())),
        };
        Self { orders, pulse }
    }

    pub fn order(&self, order: Order) {
        self.orders.send(order).ok();
    }

    pub fn last_seen(&self) -> Option<Timestamp> {
        self.pulse.last()
    }
}

pub(super) type Orders = mpsc::UnboundedReceiver<Order>;

/// A supervisor that has been sent its `go`.
pub(super) struct Started {
    pub lifeline: Lifeline,
    pub commands: Commands,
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
        let (commands, stderr) = (Commands::new(streams.stdin), Stderr::new(streams.stderr));
        Self { lifeline, commands, stdout: LineReader::new(streams.stdout, MAX_LINE_BYTES), turn, stderr, supervisor }
    }
}

/// The spare's supervisor is already on record as the child's.
async fn take_over(plan: Plan, spare: Standby, observer: Observer, mut orders: Orders, pulse: Pulse) {
    match spare.hand_over().await {
        Some((started, process)) if lock_session(&plan, &observer, &started.supervisor, &mut orders, true).await => {
            observer.saw(ChildEvent::ProcessSpawned(process.clone())).await;
            return drive(plan, started, Some(process), observer, orders, pulse).await;
        }
        Some(_) => {}
        None => observer.failed("Pi died as it was given the task".into()).await,
    }
    // The supervisor's pulse says as much as its identity would.
    cleanup::confirm(observer, None).await;
}

async fn start_cold(plan: Plan, observer: Observer, mut orders: Orders, pulse: Pulse) {
    let (mut lifeline, streams, supervisor) = match start_supervisor(&observer.site, observer.run).await {
        Ok(started) => started,
        Err(reason) => return observer.failed(format!("its supervisor could not start: {reason}")).await,
    };
    observer.saw(ChildEvent::SupervisorStarted(supervisor.clone())).await;
    let Some(turn) = clear_to_spawn(&plan, &observer, &supervisor, &mut orders).await else {
        lifeline.cut();
        // No `go` was sent, which is proof enough. Waiting only keeps the supervisor from outlasting its child.
        timeout(DRAIN_LIMIT, async { while lifeline.news().await.is_some() {} }).await.ok();
        let (proof, leftovers) = (Proof::NeverStarted, Leftovers::default());
        return observer.saw(ChildEvent::CleanupConfirmed { proof, leftovers }).await;
    };
    lifeline.go(&plan.go(observer.run, observer.site.umask)).await;
    drive(plan, Started::new(lifeline, streams, supervisor, Some(turn)), None, observer, orders, pulse).await;
}

pub(super) async fn start_supervisor(site: &Site, run: RunId) -> Result<(Lifeline, Streams, ProcessId), String> {
    let (mut lifeline, streams) = Lifeline::start(&site.layout.receipts(), run).map_err(|error| error.to_string())?;
    match timeout(ANSWER_LIMIT, lifeline.news()).await {
        Ok(Some(News::Ready(supervisor))) => Ok((lifeline, streams, supervisor)),
        _ => {
            let said = Stderr::new(streams.stderr).finish(DRAIN_LIMIT).await;
            Err(if said.is_empty() { "it died or did not answer".into() } else { said.trim().to_owned() })
        }
    }
}

/// Waits for the order, the session lock and a turn. `None` if the child must not start.
async fn clear_to_spawn(
    plan: &Plan,
    observer: &Observer,
    supervisor: &ProcessId,
    orders: &mut Orders,
) -> Option<OwnedSemaphorePermit> {
    if !lock_session(plan, observer, supervisor, orders, false).await {
        return None;
    }
    tokio::select! {
        biased;
        _ = orders.recv() => None,
        turn = observer.site.cold_starts.clone().acquire_owned() => turn.ok(),
    }
}

/// Waits for the order to start, and takes the lock. False if the child has ended instead.
async fn lock_session(
    plan: &Plan,
    observer: &Observer,
    supervisor: &ProcessId,
    orders: &mut Orders,
    is_warm: bool,
) -> bool {
    let Some(Order::Spawn) = orders.recv().await else { return false };
    if let Some(file) = plan.session_file.clone() {
        let holder = lock::Holder {
            journal: observer.site.layout.dir().to_owned(),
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
