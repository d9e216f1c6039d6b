//! Cleanup of children that no driver is watching, and the release of their locks.

use std::path::Path;
use std::time::Duration;

use tokio::time::sleep;

use super::{Observer, Signal, Site, off_thread};
use crate::events::{ChildEvent, ProcessId, RunId, Text};
use crate::process::lock;
use crate::process::login::Patience;
use crate::process::receipt::{self, Receipt, Standing};

/// How long a supervisor may take over a cleanup before its child is reported without one.
pub const PATIENCE: Duration = Duration::from_secs(10);

async fn look(site: &Site, run: RunId, supervisor: &Option<ProcessId>) -> Standing {
    let (receipts, supervisor) = (site.layout.receipts(), supervisor.clone());
    off_thread(move || receipt::standing(&receipts, run, supervisor.as_ref())).await
}

fn confirmed(Receipt { proof, leftovers, .. }: Receipt) -> ChildEvent {
    ChildEvent::CleanupConfirmed { proof, leftovers }
}

/// The lifeline is closed, so a supervisor that still lives is already cleaning up.
pub(super) async fn outcome(site: &Site, run: RunId, supervisor: Option<ProcessId>) -> Standing {
    let mut patience = Patience::new(site.layout.agent_dir(), PATIENCE);
    loop {
        match look(site, run, &supervisor).await {
            Standing::Supervised if !patience.is_over() => sleep(Duration::from_millis(5)).await,
            standing => return standing,
        }
    }
}

/// A late receipt counts, and a repair leaves one.
pub(super) async fn proof(site: &Site, run: RunId, supervisor: Option<ProcessId>) -> Receipt {
    loop {
        if let Standing::Gone(receipt) = look(site, run, &supervisor).await {
            return receipt;
        }
        sleep(Duration::from_millis(250)).await;
    }
}

pub async fn confirm(observer: Observer, supervisor: Option<ProcessId>) {
    let standing = outcome(&observer.site, observer.run, supervisor).await;
    observer.saw(standing.into_proof().map_or_else(ChildEvent::CleanupUnconfirmed, confirmed)).await;
}

pub async fn await_proof(observer: Observer, supervisor: Option<ProcessId>) {
    observer.saw(confirmed(proof(&observer.site, observer.run, supervisor).await)).await;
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
