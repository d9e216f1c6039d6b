//! A report is collected, and usage is charged, when Pi's session file shows it. These rules make the journal follow
//! that file.

use std::collections::BTreeSet;

use super::about;
use crate::events::*;
use crate::projections::{Child, View};

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub collected: BTreeSet<RunId>,
    pub charged: BTreeSet<RunId>,
    pub letters: BTreeSet<RequestId>,
}

/// `seen` is only a part of the session file, so it can add collections and charges but never revoke them.
pub(super) fn record(view: &View, seen: &Ledger) -> Vec<Event> {
    let mut named: Vec<_> = seen.collected.union(&seen.charged).filter_map(|run| view.handles.by_run(*run)).collect();
    // Each collection can push a handle out of the listing, and the oldest handle must go first.
    named.sort_by_key(|child| child.handle);
    let adds = |event: &ChildEvent| matches!(event, ChildEvent::Collected | ChildEvent::Charged);
    let reports = named.into_iter().flat_map(|child| about(child.handle, differences(view, child, seen).filter(adds)));
    reports
        .chain(seen.letters.iter().filter(|id| view.letters.is_unread(**id)).map(|id| Event::LetterRead(*id)))
        .collect()
}

/// `ledger` is the whole session file. Pi does not sync that file, so it can have lost entries that the journal has.
pub(super) fn reconcile(view: &View, ledger: &Ledger) -> Vec<Event> {
    let correction = |&ParentMessage { id, .. }| match (ledger.letters.contains(&id), view.letters.is_unread(id)) {
        (true, true) => Some(Event::LetterRead(id)),
        (false, false) => Some(Event::LetterUnread(id)),
        _ => None,
    };
    let reports = view.handles.all().flat_map(|child| about(child.handle, differences(view, child, ledger)));
    reports.chain(view.letters.all().iter().filter_map(correction)).collect()
}

fn differences(view: &View, child: &Child, ledger: &Ledger) -> impl Iterator<Item = ChildEvent> + use<> {
    let collection = match (ledger.collected.contains(&child.run), view.inbox.is_collected(child.handle)) {
        // The report is for the child's lead or workflow, whoever else has looked at it.
        _ if child.launch.owner != Owner::Client => None,
        (true, false) => Some(ChildEvent::Collected),
        (false, true) => Some(ChildEvent::CollectionRevoked),
        _ => None,
    };
    let charge = match (ledger.charged.contains(&child.run), view.spending.is_owed(child.handle)) {
        (true, true) => Some(ChildEvent::Charged),
        (false, false) if !view.spending.of(child.handle).usage.is_zero() => Some(ChildEvent::ChargeRevoked),
        _ => None,
    };
    let is_final = child.is_terminal();
    collection.into_iter().chain(charge).filter(move |_| is_final)
}

pub(super) fn announce(view: &View, runs: &[RunId], how: Announcement) -> Vec<Event> {
    let children = runs.iter().filter_map(|run| view.handles.by_run(*run));
    children
        .filter(|child| {
            !view.inbox.is_collected(child.handle) && !view.inbox.announcements(child.handle).contains(&how)
        })
        .map(|child| Event::Child(child.handle, ChildEvent::Announced(how)))
        .collect()
}
