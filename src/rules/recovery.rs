//! Decides what follows when a daemon takes over the journal of one that is gone.

use super::{owners, settlement, spares, workflow, workspace};
use crate::events::*;
use crate::projections::View;

/// Every lifeline closed with the old daemon, so every child that had started has ended. Saying so first is what
/// keeps a launch, a task or a steer from being sent twice.
pub(super) fn recover(view: &View, process: ProcessId, gone: &[ClientId]) -> Vec<Event> {
    let started = Event::DaemonStarted { process, version: env!("CARGO_PKG_VERSION").into() };
    let left = gone.iter().map(|&client| Event::ClientLeft { client });
    let ended = settlement::stop(
        view.handles.open().filter(|child| !owners::outlasts_daemon(view, child, gone)),
        Cause::DaemonLost,
    );
    let retired = spares::retire(view.spares.iter(), Retirement::DaemonLost);
    [started]
        .into_iter()
        .chain(left)
        .chain(workflow::recover(view))
        .chain(ended)
        .chain(retired)
        .chain(workspace::recover(view))
        .collect()
}
