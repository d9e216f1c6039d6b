//! Cleanup of children that no driver is watching, and the release of their locks.

use std::path::Path;
use std::time::Duration;

use tokio::time::sleep;

use super::{ExecutorContext, Observer, Signal, off_thread};
use crate::events::{ChildEvent, ProcessId, RunId, Text};
use crate::process::grace_period::GracePeriod;
use crate::process::lock;
use crate::process::receipt::{self, CleanupStatus, Receipt};

/// How long a supervisor may take over a cleanup before its child is reported without one.
pub const PATIENCE: Duration = Duration::from_secs(10);

async fn look(context: &ExecutorContext, run: RunId, supervisor: &Option<ProcessId>) -> CleanupStatus {
    let (receipts, supervisor) = (context.layout.receipts(), supervisor.clone());
    off_thread(move || receipt::cleanup_status(&receipts, run, supervisor.as_ref())).await
}

fn confirmed(Receipt { proof, leftovers, .. }: Receipt) -> ChildEvent {
    ChildEvent::CleanupConfirmed { proof, leftovers }
}

/// The lifeline is closed, so a supervisor that still lives is already cleaning up.
pub(super) async fn outcome(context: &ExecutorContext, run: RunId, supervisor: Option<ProcessId>) -> CleanupStatus {
    let mut grace = GracePeriod::new(context.layout.agent_dir(), PATIENCE);
    loop {
        match look(context, run, &supervisor).await {
            CleanupStatus::Supervised if !grace.is_over() => sleep(Duration::from_millis(5)).await,
            cleanup_status => return cleanup_status,
        }
    }
}

/// A late receipt counts, and a repair leaves one.
pub(super) async fn proof(context: &ExecutorContext, run: RunId, supervisor: Option<ProcessId>) -> Receipt {
    loop {
        if let CleanupStatus::Gone(receipt) = look(context, run, &supervisor).await {
            return receipt;
        }
        sleep(Duration::from_millis(250)).await;
    }
}

pub async fn confirm(observer: Observer, supervisor: Option<ProcessId>) {
    let cleanup_status = outcome(&observer.context, observer.run, supervisor).await;
    observer.saw(cleanup_status.into_proof().map_or_else(ChildEvent::CleanupUnconfirmed, confirmed)).await;
}

pub async fn await_proof(observer: Observer, supervisor: Option<ProcessId>) {
    observer.saw(confirmed(proof(&observer.context, observer.run, supervisor).await)).await;
}

pub async fn release_lock(observer: Observer, session_file: Option<Text>) {
    // If the body that holds the path is lost, the lock cannot be found. The receipt still lets anyone take it over.
    if let Some(Ok(file)) = session_file.map(|file| observer.context.bodies.get_text(&file)) {
        let (path, run) = (lock::path_for(Path::new(&file)), observer.run);
        let attempt = || {
            let path = path.clone();
            off_thread(move || lock::release(&path, run))
        };
        if let Err(error) = attempt().await {
            crate::log(format_args!("cannot release {}: {error}", path.display()));
            observer.signal(Signal::ReleaseFailed(observer.handle)).await;
            while attempt().await.is_err() {
                sleep(Duration::from_secs(5)).await;
            }
        }
    }
    observer.saw(ChildEvent::LockReleased).await;
}
