//! What the parent hears of a workflow: each pause that needs somebody, and its end. It hears nothing of the steps.

use super::{about, has_unfinished_children};
use crate::events::*;
use crate::projections::{View, Workflow, WorkflowState};
use crate::rules::{Caller, Ledger, Reader, Tell, WhenIdle};

/// `status` shows this many of the latest workflows, besides those that are open or unread.
const LISTED: usize = 3;

/// Whether nothing more will happen to the workflow until somebody acts.
pub fn is_at_rest(view: &View, workflow: &Workflow) -> bool {
    !workflow.is_active() && !has_unfinished_children(view, workflow)
}

pub fn is_unread(view: &View, workflow: &Workflow) -> bool {
    let goes_on = matches!(
        workflow.state,
        WorkflowState::Paused(Pause::Crashed(_)) | WorkflowState::Ended(WorkflowEnding::Replaced(_))
    );
    !workflow.is_collected && !goes_on && is_at_rest(view, workflow)
}

/// When to tell the reader's model during a run, and what to do if the parent is idle.
pub fn notice(view: &View, workflow: &Workflow, reader: Reader) -> Option<(Tell, WhenIdle)> {
    if !is_unread(view, workflow) || view.clients.recipient(workflow.client) != Some(reader.client) {
        return None;
    }
    let was_away = (workflow.client != reader.client && workflow.changed_at <= reader.since)
        || workflow.state == WorkflowState::Paused(Pause::Stale);
    // Somebody chose to stop it, and a new turn could undo that.
    let was_chosen = matches!(
        workflow.state,
        WorkflowState::Paused(Pause::ByUser | Pause::Quit) | WorkflowState::Ended(WorkflowEnding::Stopped(_))
    );
    let tell = match () {
        () if workflow.announcements.contains(&Announcement::Return) => Tell::Never,
        () if was_away => Tell::OnReturn,
        () => Tell::AtBoundary,
    };
    let when_idle = match () {
        () if !workflow.announcements.is_empty() => WhenIdle::Nothing,
        () if workflow.launch.wake && !was_away && !was_chosen => WhenIdle::Wake,
        () => WhenIdle::Notify,
    };
    Some((tell, when_idle))
}

/// Follows the session file. Only a ledger that `is_whole` can take a collection back.
pub fn differences(view: &View, ledger: &Ledger, is_whole: bool) -> Vec<Event> {
    let difference = |workflow: &Workflow| match ledger.collected.contains(&workflow.notice_id()) {
        true if !workflow.is_collected && is_at_rest(view, workflow) => Some(WorkflowEvent::Collected),
        false if workflow.is_collected && is_whole => Some(WorkflowEvent::CollectionRevoked),
        _ => None,
    };
    view.workflows.all().flat_map(|workflow| about(workflow.id, difference(workflow))).collect()
}

pub fn announce(view: &View, ids: &[RunId], how: Announcement) -> Vec<Event> {
    let is_news =
        |it: &&Workflow| ids.contains(&it.notice_id()) && is_unread(view, it) && !it.announcements.contains(&how);
    view.workflows.all().filter(is_news).flat_map(|it| about(it.id, [WorkflowEvent::Announced(how)])).collect()
}

/// The running and unread workflows that a `wait` without handles is for.
pub fn uncollected(view: &View, caller: Caller) -> Vec<WorkflowId> {
    let Caller::Session(client) = caller else { return Vec::new() };
    let own = view.workflows.all().filter(|workflow| view.clients.recipient(workflow.client) == Some(client));
    own.filter(|it| !is_at_rest(view, it) || is_unread(view, it)).map(|workflow| workflow.id).collect()
}

pub fn listed(view: &View) -> impl Iterator<Item = &Workflow> {
    let older = view.workflows.all().len().saturating_sub(LISTED);
    let is_listed = move |(index, it): &(usize, &Workflow)| *index >= older || !it.has_ended() || is_unread(view, it);
    view.workflows.all().enumerate().filter(is_listed).map(|(_, workflow)| workflow)
}

/// The workflows whose size this client is to ask its user about.
pub fn approvals(view: &View, client: ClientId) -> impl Iterator<Item = &Workflow> {
    let waiting = view.workflows.open().filter(|workflow| workflow.state == WorkflowState::Paused(Pause::Approval));
    waiting.filter(move |workflow| view.clients.recipient(workflow.client) == Some(client))
}
