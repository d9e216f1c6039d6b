//! Runs one spare, from its supervisor's start until a child's driver takes it over.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use super::records::{self, Record};
use super::{Invocation, SpareSpec, config_digest};
use crate::events::{ProcessId, Retirement, SpareEvent};
use crate::executor::lifecycle::{COLD_START_TURN, Processes, Started};
use crate::executor::{Signal, off_thread};
use crate::process::supervisor::SupervisorMessage;
use crate::projections::ProcessEvent;
use crate::text::json_lines::Line;

/// None of a child's commands has this id, so a response that comes after the handover is ignored.
const READY_CHECK: &str = "spare";

enum Call {
    Spawn,
    HandOver(oneshot::Sender<(Started, ProcessId)>),
}

/// Dropping a spare closes its lifeline, which stops it.
pub struct SpareProcess {
    calls: mpsc::UnboundedSender<Call>,
    pub(super) spec: Arc<SpareSpec>,
}

impl SpareProcess {
    pub(in crate::executor) fn start(spec: Arc<SpareSpec>, processes: Processes) -> Self {
        let (calls, inbox) = mpsc::unbounded_channel();
        let spare = Self { calls, spec: spec.clone() };
        tokio::spawn(async move {
            if let Err(why) = run_spare(spec, &processes, inbox).await {
                report(&processes, SpareEvent::Retired(why)).await;
            }
        });
        spare
    }

    pub fn spawn(&self) {
        self.calls.send(Call::Spawn).ok();
    }

    /// Returns the running Pi and its identity, or `None` if it has just died.
    pub(super) async fn hand_over(self) -> Option<(Started, ProcessId)> {
        let (reply, handed) = oneshot::channel();
        self.calls.send(Call::HandOver(reply)).ok()?;
        handed.await.ok()
    }
}

/// Whether a Pi that is started so would run no command for a key and ask no registry for an update. Pi does both
/// before it loads our extension, which therefore cannot prevent them.
pub(super) fn starts_quietly(invocation: &Invocation) -> bool {
    let logins = config_digest::json(&invocation.agent_dir.join("auth.json"));
    let mut keys = logins.as_object().into_iter().flatten().filter_map(|(_, login)| login["key"].as_str());
    // A package on npm or in Git is named with a colon, and the parent has made every path absolute.
    let are_extensions_local =
        invocation.extensions.iter().all(|source| !source.contains(':') || source.starts_with('/'));
    are_extensions_local && !keys.any(|key| key.starts_with('!'))
}

async fn report(processes: &Processes, event: SpareEvent) {
    processes.context.signals.send(Signal::Spare(processes.run, event)).await.ok();
}

async fn run_spare(
    spec: Arc<SpareSpec>,
    processes: &Processes,
    mut calls: mpsc::UnboundedReceiver<Call>,
) -> Result<(), Retirement> {
    let supervisor = processes.supervise().await.map_err(|_| Retirement::Died)?;
    let Some(Call::Spawn) = calls.recv().await else { return Ok(()) };
    let go = spec.go(processes.run, processes.context.umask);
    let Some(mut started) = processes.spawn(supervisor, &go, calls.recv()).await else { return Ok(()) };
    let message = tokio::select! {
        _ = calls.recv() => return Ok(()),
        message = started.lifeline.next_message() => message,
    };
    let Some(SupervisorMessage::Spawned(process)) = message else { return Err(Retirement::Died) };
    processes.report(ProcessEvent::Spawned(process.clone())).await;
    started.commands.send(json!({ "id": READY_CHECK, "type": "get_state" }));
    let mut turn_over = std::pin::pin!(sleep(COLD_START_TURN));
    loop {
        let line = tokio::select! {
            biased;
            call = calls.recv() => {
                if let Some(Call::HandOver(reply)) = call {
                    reply.send((started, process)).ok();
                }
                return Ok(());
            }
            _ = started.lifeline.next_message() => return Err(Retirement::Died),
            () = &mut turn_over, if started.turn.is_some() => {
                started.turn = None;
                continue;
            }
            line = started.stdout.next() => line.ok().flatten().ok_or(Retirement::Died)?,
        };
        let unfit = match if let Line::Text(line) = line { records::parse(&line) } else { None } {
            Some(Record::Response { id, .. }) if id == READY_CHECK => {
                started.turn = None;
                // The digest was taken before this Pi started, and a file that Pi read meanwhile could later be removed
                // again.
                let spec = spec.clone();
                let is_current = off_thread(move || spec.is_current()).await;
                report(processes, if is_current { SpareEvent::Ready } else { SpareEvent::Retired(Retirement::Stale) })
                    .await;
                false
            }
            // Only a child can report these, so the spare is retired and the launch starts cold.
            Some(Record::Dialog { .. } | Record::UserMessage(_) | Record::Settled | Record::Aborted) => true,
            _ => false,
        };
        if unfit {
            report(processes, SpareEvent::Retired(Retirement::Restless)).await;
        }
        tokio::task::coop::consume_budget().await;
    }
}
