//! Carries out the `ProcessIntent`s of children and spares alike: it starts a supervisor and then Pi, and reports what
//! became of their cleanup.

use std::sync::Arc;
use std::time::Duration;

use tokio::process::ChildStdout;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, timeout};

use super::lifeline::{Lifeline, Streams};
use super::streams::{CommandWriter, Stderr};
use super::{ExecutorContext, Signal, off_thread};
use crate::events::{ProcessId, RunId};
use crate::process::grace_period::GracePeriod;
use crate::process::receipt::{self, CleanupStatus};
use crate::process::supervisor::{Go, SupervisorMessage};
use crate::projections::{ProcessEvent, Subject};
use crate::text::json_lines::LineReader;

const MAX_LINE_BYTES: usize = 128 << 20;
/// A supervisor has this long to start, and a child to acknowledge a steer.
pub const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// A start that takes longer than this is waiting rather than computing, so it gives up its turn to the next.
pub const COLD_START_TURN: Duration = Duration::from_secs(2);
/// A pipe has this long to close once its writers are gone.
pub const DRAIN_LIMIT: Duration = Duration::from_secs(1);
/// A supervisor has this long to clean up, after which the cleanup is reported as unconfirmed.
pub const CLEANUP_LIMIT: Duration = Duration::from_secs(10);

/// Starts the processes of one run, and reports on them to the daemon's loop.
#[derive(Clone)]
pub struct Processes {
    pub(super) context: Arc<ExecutorContext>,
    pub subject: Subject,
    pub run: RunId,
}

/// A supervisor that is waiting for its `go`.
pub struct Supervisor {
    pub id: ProcessId,
    lifeline: Lifeline,
    streams: Streams,
}

/// A supervisor that has been sent its `go`.
pub struct Started {
    pub lifeline: Lifeline,
    pub commands: CommandWriter,
    pub stdout: LineReader<ChildStdout>,
    /// Holds back the next cold start until this Pi has finished starting.
    pub turn: Option<OwnedSemaphorePermit>,
    pub stderr: Stderr,
    pub supervisor: ProcessId,
}

impl Processes {
    pub async fn report(&self, event: ProcessEvent) {
        self.context.signals.send(Signal::Process(self.subject, event)).await.ok();
    }

    /// The error says why the supervisor could not start.
    pub async fn supervise(&self) -> Result<Supervisor, String> {
        let started = Lifeline::start(&self.context.layout.receipts(), self.run);
        let (mut lifeline, streams) = started.map_err(|error| error.to_string())?;
        let Ok(Some(SupervisorMessage::Ready(id))) = timeout(ANSWER_LIMIT, lifeline.next_message()).await else {
            let said = Stderr::new(streams.stderr).finish(DRAIN_LIMIT).await;
            return Err(if said.is_empty() { "it died or did not answer".into() } else { said.trim().to_owned() });
        };
        self.report(ProcessEvent::Supervised(id.clone())).await;
        Ok(Supervisor { id, lifeline, streams })
    }

    /// Waits for a turn, and then has the supervisor start Pi. If `cancelled` resolves first, nothing is started.
    pub async fn spawn(&self, mut supervisor: Supervisor, go: &Go, cancelled: impl Future) -> Option<Started> {
        let turn = tokio::select! {
            biased;
            _ = cancelled => None,
            turn = self.context.cold_starts.clone().acquire_owned() => turn.ok(),
        };
        if turn.is_none() {
            self.abandon(supervisor).await;
            return None;
        }
        supervisor.lifeline.go(go).await;
        let Supervisor { id, lifeline, streams } = supervisor;
        let (commands, stderr) = (CommandWriter::new(streams.stdin), Stderr::new(streams.stderr));
        let stdout = LineReader::new(streams.stdout, MAX_LINE_BYTES);
        Some(Started { lifeline, commands, stdout, turn, stderr, supervisor: id })
    }

    /// Ends a supervisor that was never sent a `go`, which is proof enough that nothing ran.
    pub async fn abandon(&self, Supervisor { mut lifeline, .. }: Supervisor) {
        lifeline.cut();
        // The wait only keeps the supervisor from outlasting the report of its end.
        timeout(DRAIN_LIMIT, async { while lifeline.next_message().await.is_some() {} }).await.ok();
        self.report(ProcessEvent::never_started()).await;
    }

    /// Reports the cleanup of a run whose lifeline is closed. A supervisor that is still alive is already cleaning up.
    pub async fn confirm_cleanup(self, supervisor: Option<ProcessId>) {
        let mut grace = GracePeriod::new(self.context.layout.agent_dir(), CLEANUP_LIMIT);
        loop {
            match self.cleanup_status(&supervisor).await {
                CleanupStatus::Supervised if !grace.is_over() => sleep(Duration::from_millis(5)).await,
                status => return self.report(cleanup_event(status)).await,
            }
        }
    }

    /// Waits for a late receipt, from the supervisor or from a repair.
    pub async fn await_proof(self, supervisor: Option<ProcessId>) {
        loop {
            if let status @ CleanupStatus::Gone(_) = self.cleanup_status(&supervisor).await {
                return self.report(cleanup_event(status)).await;
            }
            sleep(Duration::from_millis(250)).await;
        }
    }

    async fn cleanup_status(&self, supervisor: &Option<ProcessId>) -> CleanupStatus {
        let (receipts, run, supervisor) = (self.context.layout.receipts(), self.run, supervisor.clone());
        off_thread(move || receipt::cleanup_status(&receipts, run, supervisor.as_ref())).await
    }
}

/// Returns what to record about a run whose supervisor has had its time to clean up.
pub fn cleanup_event(status: CleanupStatus) -> ProcessEvent {
    match status.into_proof() {
        Ok(receipt) => ProcessEvent::CleanupConfirmed { proof: receipt.proof, leftovers: receipt.leftovers },
        Err(doubt) => ProcessEvent::CleanupUnconfirmed(doubt),
    }
}
