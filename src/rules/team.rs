//! Children that were launched together, or by one another.

use super::settlement;
use crate::events::*;
use crate::projections::{Child, View};

/// Whether all of the child's batch has ended. Until then none of it is announced.
pub(super) fn has_drained(view: &View, child: &Child) -> bool {
    let batch = view.handles.launched_by(child.request).unwrap_or_default();
    batch.iter().all(|handle| view.handles.get(*handle).is_none_or(Child::is_terminal))
}

/// A descendant ends with its lead.
pub(super) fn end_leaderless(view: &View) -> Vec<Event> {
    let ending = |child: &Child| {
        let lead = view.handles.get(child.launch.team.lead?);
        Some(Ending::Stopped(match lead.map(|lead| lead.ended.as_ref().map(|ended| &ended.ending)) {
            Some(None) => return None,
            Some(Some(Ending::Stopped(cause))) => *cause,
            Some(Some(Ending::Broke(_))) | None => Cause::ParentLost,
            Some(Some(_)) => Cause::Shutdown,
        }))
    };
    let running = view.handles.open().filter(|child| child.ended.is_none());
    running.filter_map(|child| Some(settlement::end_all([child], &ending(child)?))).flatten().collect()
}

pub(super) fn collect(view: &View, lead: Handle, runs: &[RunId]) -> Vec<Event> {
    let handed = view.handles.led_by(lead).filter(|child| runs.contains(&child.run) && view.is_unread(child));
    handed.map(|child| Event::Child(child.handle, ChildEvent::Collected)).collect()
}
