//! Cleanup of children that no driver is watching, and the release of their locks.

use std::path::Path;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Observer, Signal, off_thread};
use crate::events::{ChildEvent, Doubt, ProcessId, Text};
use crate::process::lock;
use crate::process::receipt::{self, Receipt, Standing};

/// How long a supervisor may take over a cleanup before its child is reported without one.
pub const PATIENCE: Duration = Duration::from_secs(10);

async fn look(observer: &Observer, supervisor: &Option<ProcessId>) -> Standing {
    let (receipts, run, supervisor) = (observer.site.layout.receipts(), observer.run, supervisor.clone());
    off_thread(move || receipt::standing(&receipts, run, supervisor.as_ref())).await
}

fn confirmed(Receipt { proof, leftovers, .. }: Receipt) -> ChildEvent {
    ChildEvent::CleanupConfirmed { proof, leftovers }
}

/// The lifeline is closed, so a supervisor that still lives is already cleaning up.
pub async fn confirm(observer: Observer, supervisor: Option<ProcessId>) {
    let overdue = Instant::now() + PATIENCE;
    let answer = loop {
        match look(&observer, &supervisor).await {
            Standing::Gone(receipt) => break confirmed(receipt),
            Standing::Unproven => break ChildEvent::CleanupUnconfirmed(Doubt::SupervisorLost),
            Standing::Supervised if Instant::now() >= overdue => break ChildEvent::CleanupUnconfirmed(Doubt::Overdue),
            Standing::Supervised => sleep(Duration::from_millis(5)).await,
        }
    };
    observer.saw(answer).await;
}

/// A late receipt counts, and a repair leaves one.
pub async fn await_proof(observer: Observer, supervisor: Option<ProcessId>) {
    loop {
        if let Standing::Gone(receipt) = look(&observer, &supervisor).await {
            return observer.saw(confirmed(receipt)).await;
        }
        sleep(Duration::from_millis(250)).await;
    }
}

pub async fn release_lock(observer: Observer, session_file: Option<Text>) {
    // If the path itself is lost the lock cannot be found. Its proof still lets anyone take it over.
    if let Some(Ok(file)) = session_file.map(|file| observer.site.bodies.get_text(&file)) {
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
