//! Puts what the rules decided at a child's checkpoint into directions for its extension.

use crate::events::{ChildEvent, Event, Handle, Reminder, SwitchReason, Timestamp};
use crate::projections::View;
use crate::protocol::{Directions, Reply};
use crate::report::{Contents, guidance, phrases};

const FIRST_PAUSE_MS: u64 = 250;
const MAX_PAUSE_MS: u64 = 30_000;

pub fn reply(view: &View, handle: Handle, decided: &[Event], contents: &dyn Contents, now: Timestamp) -> Reply {
    let Some(child) = view.handles.get(handle).filter(|child| child.ended.is_none()) else { return Reply::Ended };
    let (mut directions, mut finished) = (Directions::default(), Vec::new());
    for event in decided {
        let Event::Child(about, event) = event else { continue };
        match event {
            ChildEvent::Reminded(Reminder::Budget) => directions.notes.push(guidance::BUDGET_REMINDER.into()),
            ChildEvent::Reminded(Reminder::Time) => directions.notes.push(guidance::time_reminder(child, now)),
            ChildEvent::Reminded(Reminder::Limit) => {
                directions.notes.push(guidance::limit_warning(crate::rules::remaining(view, child)));
            }
            ChildEvent::Retried => {
                directions.notes.push(guidance::CARRY_ON.into());
                directions.pause_ms = (FIRST_PAUSE_MS << child.retries.saturating_sub(1).min(16)).min(MAX_PAUSE_MS);
            }
            ChildEvent::ModelSwitched(reason) => {
                directions.notes.extend((*reason == SwitchReason::Fallback).then(|| guidance::CARRY_ON.into()));
                directions.model = Some(contents.text(child.model()));
                directions.thinking = child.switched_to().and_then(|it| it.effort).map(|effort| effort.to_string());
            }
            ChildEvent::Announced(_) => finished.extend(view.handles.get(*about).and_then(phrases::verdict)),
            _ => {}
        }
    }
    directions.notes.extend((!finished.is_empty()).then(|| guidance::finished(&finished)));
    Reply::Proceed { directions }
}
