//! Children that were launched together, or by one another.

use crate::events::*;
use crate::projections::{Child, View};

/// Whether all of the child's batch has ended. Until then none of it is announced.
pub(super) fn has_drained(view: &View, child: &Child) -> bool {
    let batch = view.handles.launched_by(child.request).unwrap_or_default();
    batch.iter().all(|handle| view.handles.get(*handle).is_none_or(Child::is_terminal))
}

pub(super) fn collect(view: &View, lead: Handle, runs: &[RunId]) -> Vec<Event> {
    let handed = view.handles.led_by(lead).filter(|child| runs.contains(&child.run) && view.is_unread(child));
    handed.map(|child| Event::Child(child.handle, ChildEvent::Collected)).collect()
}
