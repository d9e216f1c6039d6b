//! One child's processes, from its supervisor's start to the confirmation of its cleanup.

use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::process::ChildStdout;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::{Instant, sleep_until, timeout};

use super::dialogue::Dialogue;
use super::progress::Pulse;
use super::streams::{Commands, Stderr};
use super::{Plan, Standby, session};
use crate::events::{
    Body, ChildEvent, Doubt, Leftovers, Missive, Note, Party, ProcessId, Proof, RunId, SteerReceipt, Timestamp,
};
use crate::executor::lifeline::{Lifeline, Streams};
use crate::executor::{Observer, Site, cleanup, off_thread};
use crate::process::identity::{self, Whereabouts};
use crate::process::supervisor::News;
use crate::process::{lock, table};
use crate::text::json_lines::{Line, LineReader};

const MAX_LINE_BYTES: usize = 128 << 20;
/// How long a finished child has to exit by itself.
const EXIT_GRACE: Duration = Duration::from_secs(5);
/// How long a supervisor has to start, or a child to acknowledge a steer.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// A start that takes longer is waiting rather than computing, and must not hold up the next.
pub(super) const COLD_START_TURN: Duration = Duration::from_secs(2);
/// For the pipes to close once their writers are gone.
const DRAIN_LIMIT: Duration = Duration::from_secs(1);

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

type Orders = mpsc::UnboundedReceiver<Order>;

/// A supervisor that has been sent its `go`.
pub(super) struct Started {
    pub lifeline: Lifeline,
    pub commands: Commands,
    pub stdout: LineReader<ChildStdout>,
    pub turn: Option<OwnedSemaphorePermit>,
    stderr: Stderr,
    supervisor: ProcessId,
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

async fn drive(
    plan: Plan,
    Started { lifeline, commands, stdout, turn, stderr, supervisor }: Started,
    process: Option<ProcessId>,
    observer: Observer,
    mut orders: Orders,
    pulse: Pulse,
) {
    let mut run = Run {
        dialogue: Dialogue::begin(&plan, commands, observer.clone(), pulse),
        observer,
        lifeline,
        stdout: Some(stdout),
        turn,
        process,
        exit: None,
        timers: Vec::new(),
    };
    drop(plan);
    run.set(Timer::TurnOver, COLD_START_TURN);
    run.set(Timer::NeverSpawned, ANSWER_LIMIT);
    let parting = run.follow(&mut orders).await;
    run.finish(parting, stderr, supervisor).await;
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

#[derive(Clone, Copy, PartialEq)]
enum Timer {
    TurnOver,
    NeverSpawned,
    SteerUnanswered(u32),
    GraceOver,
    CleanupOverdue,
}

/// How the supervisor's news ended.
enum Parting {
    Done(Leftovers),
    Lost,
    Overdue,
}

struct Run {
    observer: Observer,
    lifeline: Lifeline,
    dialogue: Dialogue,
    stdout: Option<LineReader<ChildStdout>>,
    turn: Option<OwnedSemaphorePermit>,
    process: Option<ProcessId>,
    exit: Option<String>,
    timers: Vec<(Instant, Timer)>,
}

impl Run {
    fn set(&mut self, timer: Timer, after: Duration) {
        self.timers.push((Instant::now() + after, timer));
        self.timers.sort_by_key(|&(due, _)| std::cmp::Reverse(due));
    }

    async fn follow(&mut self, orders: &mut Orders) -> Parting {
        loop {
            let (stdout, next) = (self.stdout.as_mut(), self.timers.last().map(|&(due, _)| due));
            tokio::select! {
                // In this order, so that a flood on stdout delays nothing else.
                biased;
                Some(order) = orders.recv() => self.obey(order).await,
                news = self.lifeline.news() => match news {
                    Some(News::Spawned(process)) => {
                        self.process = Some(process.clone());
                        self.observer.saw(ChildEvent::ProcessSpawned(process)).await;
                    }
                    Some(News::Exited(how)) => {
                        self.exit = Some(how);
                        self.stop();
                    }
                    Some(News::Done(leftovers)) => return Parting::Done(leftovers),
                    Some(News::Ready(_)) | None => return Parting::Lost,
                },
                () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => match self.timers.pop() {
                    Some((_, Timer::CleanupOverdue)) => return Parting::Overdue,
                    Some((_, timer)) => self.ring(timer).await,
                    None => {}
                },
                Some(closed) = self.dialogue.dialogs.next_closed() => self.dialogue.close_dialog(closed).await,
                Some(line) = async { Some(stdout?.next().await) }, if self.process.is_some() => self.read(line).await,
            }
        }
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Spawn => {}
            Order::Submit { prompt, recap } => self.dialogue.submit(prompt, recap).await,
            Order::Answer(answer) => self.dialogue.answer(&answer),
            Order::Steer { number, message, launcher } => {
                self.dialogue.steer(number, message, launcher).await;
                self.set(Timer::SteerUnanswered(number), ANSWER_LIMIT);
            }
            Order::Dismiss => self.dismiss(),
            Order::Stop => {
                self.stop();
                self.dialogue.record_last_activity().await;
            }
        }
    }

    async fn ring(&mut self, timer: Timer) {
        match timer {
            Timer::TurnOver => self.turn = None,
            Timer::NeverSpawned if self.process.is_none() => {
                self.observer.failed("its supervisor did not start it".into()).await;
            }
            // The rules drop this if a better receipt has come.
            Timer::SteerUnanswered(number) => self.dialogue.receipts([(number, SteerReceipt::Unknown)]).await,
            Timer::GraceOver if !self.lifeline.is_cut() => {
                self.stop();
                self.dialogue.note(Note::ExitForced).await;
            }
            Timer::NeverSpawned | Timer::GraceOver | Timer::CleanupOverdue => {}
        }
    }

    async fn read(&mut self, line: std::io::Result<Option<Line>>) {
        let Ok(Some(line)) = line else {
            self.stdout = None;
            return self.dismiss();
        };
        self.dialogue.on_line(line, !self.stdout.as_ref().is_some_and(LineReader::has_line)).await;
        if !self.dialogue.is_starting() {
            self.turn = None;
        }
        // Buffered lines are always ready, so without this a flood would keep the thread.
        tokio::task::coop::consume_budget().await;
    }

    fn dismiss(&mut self) {
        self.dialogue.hang_up();
        self.set(Timer::GraceOver, EXIT_GRACE);
    }

    fn stop(&mut self) {
        self.turn = None;
        self.lifeline.cut();
        self.set(Timer::CleanupOverdue, cleanup::PATIENCE);
    }

    async fn finish(mut self, parting: Parting, stderr: Stderr, supervisor: ProcessId) {
        self.stop();
        self.dialogue.hang_up();
        if !matches!(parting, Parting::Done(_)) {
            // Nobody else will. This stops the spending, but proves nothing about the rest of the tree.
            if let Some(Whereabouts::Alive(pi)) = self.process.as_ref().map(identity::locate) {
                table::signal(&pi, Signal::SIGTERM);
            }
        }
        // The exit can overtake the last records, and they may say that the task was done.
        let limit = Instant::now() + cleanup::PATIENCE;
        while let Some(stdout) = self.stdout.as_mut().filter(|_| Instant::now() < limit) {
            let Ok(line) = timeout(DRAIN_LIMIT, stdout.next()).await else { break };
            self.read(line).await;
        }
        let reason = match (&self.exit, &parting) {
            (Some(how), _) if self.process.is_none() => format!("Pi {how}"),
            (Some(how), _) => format!("Pi {how} before finishing"),
            (None, _) => "its supervisor died".to_owned(),
        };
        // Without effect if the child has already ended, as it usually has.
        self.observer.failed(reason).await;
        self.dialogue.conclude().await;
        let stderr = stderr.finish(DRAIN_LIMIT).await;
        if !stderr.is_empty() {
            self.observer.saw(ChildEvent::StderrKept(self.observer.body(stderr).await)).await;
        }
        match parting {
            Parting::Done(leftovers) => {
                self.observer.saw(ChildEvent::CleanupConfirmed { proof: Proof::Receipt, leftovers }).await;
            }
            Parting::Overdue => self.observer.saw(ChildEvent::CleanupUnconfirmed(Doubt::Overdue)).await,
            Parting::Lost => cleanup::confirm(self.observer, Some(supervisor)).await,
        }
    }
}
