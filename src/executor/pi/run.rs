//! One child's processes, from Pi's start to the confirmation of their cleanup.

use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::process::ChildStdout;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until, timeout};

use super::Plan;
use super::dialogue::Dialogue;
use super::driver::{ANSWER_LIMIT, COLD_START_TURN, DRAIN_LIMIT, Order, Orders, Started};
use super::progress::Pulse;
use super::streams::Stderr;
use crate::events::{ChildEvent, Doubt, Leftovers, Note, ProcessId, Proof, SteerReceipt};
use crate::executor::lifeline::Lifeline;
use crate::executor::{Observer, cleanup, off_thread};
use crate::process::identity::{self, Whereabouts};
use crate::process::login::{self, Patience};
use crate::process::supervisor::News;
use crate::process::table;
use crate::text::json_lines::{Line, LineReader};

/// How long a finished child has to exit by itself.
const EXIT_GRACE: Duration = Duration::from_secs(5);

pub(super) async fn drive(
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
        cleanup: None,
    };
    drop(plan);
    run.set(Timer::TurnOver, COLD_START_TURN);
    run.set(Timer::NeverSpawned, ANSWER_LIMIT);
    let parting = run.follow(&mut orders).await;
    run.finish(parting, stderr, supervisor).await;
}

#[derive(Clone, Copy, PartialEq)]
enum Timer {
    TurnOver,
    NeverSpawned,
    SteerUnanswered(u32),
    GraceOver,
    CheckCleanup,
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
    /// How long the supervisor may still take, once it has been told to stop.
    cleanup: Option<Patience>,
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
                    Some((_, Timer::CheckCleanup)) if self.cleanup.as_mut().is_some_and(Patience::is_over) => return Parting::Overdue,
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
            Timer::CheckCleanup => self.set(Timer::CheckCleanup, login::POLL_INTERVAL),
            Timer::NeverSpawned | Timer::GraceOver => {}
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
        if self.cleanup.is_none() {
            self.cleanup = Some(Patience::new(self.observer.site.layout.agent_dir(), cleanup::PATIENCE));
            self.set(Timer::CheckCleanup, login::POLL_INTERVAL);
        }
    }

    async fn finish(mut self, parting: Parting, stderr: Stderr, supervisor: ProcessId) {
        self.stop();
        self.dialogue.hang_up();
        if !matches!(parting, Parting::Done(_)) {
            // Pi exits at once on a second TERM, and the supervisor may have sent the first.
            let layout = self.observer.site.layout.clone();
            off_thread(move || login::wait_for_refresh(layout.agent_dir())).await;
            // The supervisor is gone or stuck, so nothing else will stop this Pi.
            // This stops the spending, but proves nothing about the rest of the tree.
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
