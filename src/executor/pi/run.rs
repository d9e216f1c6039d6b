//! Drives one child from Pi's start until its cleanup is reported.

use std::path::Path;
use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::process::ChildStdout;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until, timeout};

use super::Plan;
use super::driver::{DriverCommand, DriverInbox};
use super::progress::LastSeen;
use super::rpc_client::RpcClient;
use crate::events::{ChildEvent, Note, ProcessId, SteerReceipt};
use crate::executor::lifecycle::{ANSWER_LIMIT, CLEANUP_LIMIT, COLD_START_TURN, DRAIN_LIMIT, Started, cleanup_event};
use crate::executor::lifeline::Lifeline;
use crate::executor::streams::Stderr;
use crate::executor::{Observer, off_thread};
use crate::process::exit::Exit;
use crate::process::grace_period::{self, GracePeriod};
use crate::process::identity::{self, Liveness};
use crate::process::receipt::{CleanupStatus, Receipt};
use crate::process::supervisor::SupervisorMessage;
use crate::process::table;
use crate::projections::ProcessEvent;
use crate::text::json_lines::{Line, LineReader};

/// Pi crashes with this, amid its own minified source, if one of its files stays locked.
const LOCK_HELD: &str = "Lock file is already being held";
/// How long a finished child has to exit by itself.
const EXIT_GRACE: Duration = Duration::from_secs(5);

pub(super) async fn drive(
    plan: Plan,
    Started { lifeline, commands, stdout, turn, stderr, supervisor }: Started,
    process: Option<ProcessId>,
    observer: Observer,
    mut inbox: DriverInbox,
    last_seen: LastSeen,
) {
    let mut run = Run {
        rpc: RpcClient::begin(&plan, commands, observer.clone(), last_seen),
        observer,
        lifeline,
        stdout: Some(stdout),
        turn,
        process,
        exit: None,
        timers: Vec::new(),
        cleanup: None,
    };
    drop(plan);
    run.set(Timer::TurnOver, COLD_START_TURN);
    run.set(Timer::NeverSpawned, ANSWER_LIMIT);
    let end = run.follow(&mut inbox).await;
    run.finish(end, stderr, supervisor).await;
}

#[derive(Clone, Copy, PartialEq)]
enum Timer {
    TurnOver,
    NeverSpawned,
    SteerUnanswered(u32),
    GraceOver,
    CheckCleanup,
}

/// Says how the supervisor's messages came to an end.
enum SupervisorEnd {
    Done(Receipt),
    Lost,
    Overdue,
}

struct Run {
    observer: Observer,
    lifeline: Lifeline,
    rpc: RpcClient,
    stdout: Option<LineReader<ChildStdout>>,
    turn: Option<OwnedSemaphorePermit>,
    process: Option<ProcessId>,
    exit: Option<Exit>,
    timers: Vec<(Instant, Timer)>,
    /// How long the supervisor may still take, once it has been told to stop.
    cleanup: Option<GracePeriod>,
}

impl Run {
    fn set(&mut self, timer: Timer, after: Duration) {
        self.timers.push((Instant::now() + after, timer));
        self.timers.sort_by_key(|&(due, _)| std::cmp::Reverse(due));
    }

    async fn follow(&mut self, inbox: &mut DriverInbox) -> SupervisorEnd {
        loop {
            let (stdout, next) = (self.stdout.as_mut(), self.timers.last().map(|&(due, _)| due));
            tokio::select! {
                // The branches are polled in this order, so that a flood on stdout delays nothing else.
                biased;
                Some(command) = inbox.recv() => self.handle_command(command).await,
                message = self.lifeline.next_message() => match message {
                    Some(SupervisorMessage::Spawned(process)) => {
                        self.process = Some(process.clone());
                        self.observer.processes().report(ProcessEvent::Spawned(process)).await;
                    }
                    Some(SupervisorMessage::Exited(how)) => {
                        self.exit = Some(how);
                        self.stop();
                    }
                    Some(SupervisorMessage::Done(receipt)) => return SupervisorEnd::Done(receipt),
                    Some(SupervisorMessage::Ready(_)) | None => return SupervisorEnd::Lost,
                },
                () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => match self.timers.pop() {
                    Some((_, Timer::CheckCleanup)) if self.cleanup.as_mut().is_some_and(GracePeriod::is_over) => return SupervisorEnd::Overdue,
                    Some((_, timer)) => self.on_timer(timer).await,
                    None => {}
                },
                Some(closed) = self.rpc.dialogs.next_closed() => self.rpc.close_dialog(closed).await,
                Some(line) = async { Some(stdout?.next().await) }, if self.process.is_some() => self.read(line).await,
            }
        }
    }

    async fn handle_command(&mut self, command: DriverCommand) {
        match command {
            DriverCommand::Spawn => {}
            DriverCommand::Submit { prompt, recap } => self.rpc.submit(prompt, recap).await,
            DriverCommand::Answer(answer) => self.rpc.answer(&answer),
            DriverCommand::Steer { number, message, launcher } => {
                self.rpc.steer(number, message, launcher).await;
                self.set(Timer::SteerUnanswered(number), ANSWER_LIMIT);
            }
            DriverCommand::Dismiss => self.dismiss(),
            DriverCommand::Stop => {
                self.stop();
                self.rpc.record_last_activity().await;
            }
        }
    }

    async fn on_timer(&mut self, timer: Timer) {
        match timer {
            Timer::TurnOver => self.turn = None,
            Timer::NeverSpawned if self.process.is_none() => {
                self.observer.failed("its supervisor did not start it".into()).await;
            }
            // The rules ignore this if the child has answered in the meantime.
            Timer::SteerUnanswered(number) => self.rpc.receipts([(number, SteerReceipt::Unknown)]).await,
            Timer::GraceOver if !self.lifeline.is_cut() => {
                self.stop();
                self.rpc.note(Note::ExitForced).await;
            }
            Timer::CheckCleanup => self.set(Timer::CheckCleanup, grace_period::POLL_INTERVAL),
            Timer::NeverSpawned | Timer::GraceOver => {}
        }
    }

    async fn read(&mut self, line: std::io::Result<Option<Line>>) {
        let Ok(Some(line)) = line else {
            self.stdout = None;
            return self.dismiss();
        };
        self.rpc.on_line(line, !self.stdout.as_ref().is_some_and(LineReader::has_line)).await;
        if !self.rpc.is_starting() {
            self.turn = None;
        }
        // Buffered lines are always ready, so without this a flood would never yield the thread.
        tokio::task::coop::consume_budget().await;
    }

    fn dismiss(&mut self) {
        self.rpc.close_stdin();
        self.set(Timer::GraceOver, EXIT_GRACE);
    }

    fn stop(&mut self) {
        self.turn = None;
        self.lifeline.cut();
        if self.cleanup.is_none() {
            self.cleanup = Some(GracePeriod::new(self.observer.context.layout.agent_dir(), CLEANUP_LIMIT));
            self.set(Timer::CheckCleanup, grace_period::POLL_INTERVAL);
        }
    }

    fn blame_lock(&self) -> String {
        let dir = self.observer.context.layout.agent_dir().unwrap_or(Path::new("."));
        let locks = ["trust", "settings", "auth"].map(|name| dir.join(format!("{name}.json.lock")));
        let lock = locks.iter().find(|lock| lock.exists()).unwrap_or(&locks[0]).display();
        format!(
            "Pi could not start, since {lock} is held, most likely by a Pi that was killed; remove it, or try again in ten seconds"
        )
    }

    async fn finish(mut self, end: SupervisorEnd, stderr: Stderr, supervisor: ProcessId) {
        self.stop();
        self.rpc.close_stdin();
        if !matches!(end, SupervisorEnd::Done(_)) {
            // Pi exits at once on a second TERM, and the supervisor may have sent the first.
            let layout = self.observer.context.layout.clone();
            off_thread(move || grace_period::wait_for_refresh(layout.agent_dir())).await;
            // The supervisor is gone or stuck, so nothing else will stop this Pi.
            // This stops the spending, but proves nothing about the rest of the tree.
            if let Some(Liveness::Alive(pi)) = self.process.as_ref().map(identity::locate) {
                table::signal(&pi, Signal::SIGTERM);
            }
        }
        // The exit can overtake the last records, and they may say that the task was done.
        let limit = Instant::now() + CLEANUP_LIMIT;
        while let Some(stdout) = self.stdout.as_mut().filter(|_| Instant::now() < limit) {
            let Ok(line) = timeout(DRAIN_LIMIT, stdout.next()).await else { break };
            self.read(line).await;
        }
        let stderr = stderr.finish(DRAIN_LIMIT).await;
        let reason = match (&self.exit, &end) {
            _ if self.rpc.is_starting() && stderr.contains(LOCK_HELD) => self.blame_lock(),
            (Some(how), _) if self.process.is_none() => format!("Pi {how}"),
            (Some(how), _) => format!("Pi {how} before finishing"),
            (None, _) => "its supervisor died".to_owned(),
        };
        // The rules ignore this if the child has already ended, as it usually has.
        self.observer.failed(reason).await;
        self.rpc.conclude().await;
        if !stderr.is_empty() {
            self.observer.saw(ChildEvent::StderrKept(self.observer.body(stderr).await)).await;
        }
        let processes = self.observer.processes();
        match end {
            SupervisorEnd::Done(receipt) => processes.report(cleanup_event(CleanupStatus::Gone(receipt))).await,
            SupervisorEnd::Overdue => processes.report(cleanup_event(CleanupStatus::Supervised)).await,
            SupervisorEnd::Lost => processes.confirm_cleanup(Some(supervisor)).await,
        }
    }
}
