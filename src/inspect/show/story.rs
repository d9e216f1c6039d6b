//! The records that explain one child.

use crate::events::{ChildEvent, Event, Handle, Party};
use crate::inspect::messages::concerns;
use crate::journal::{Fold, Record};
use crate::projections::View;
use crate::report::event_line;

/// Collects the child's own records, its messages, the start and end of the children that it launched, and what
/// happened to its parent and daemon meanwhile.
#[derive(Default)]
pub struct Story<'a> {
    name: &'a str,
    handle: Option<Handle>,
    pub view: View,
    pub records: Vec<Record>,
    /// Whether the child's parent has left, and no other has connected since.
    is_alone: bool,
}

impl<'a> Story<'a> {
    pub fn of(name: &'a str) -> Self {
        Self { name, ..Self::default() }
    }
}

impl Fold for Story<'_> {
    fn push(&mut self, record: Record) {
        self.view.push(record.clone());
        if let Event::Child(handle, ChildEvent::Admitted { run, .. } | ChildEvent::AdmittedInFormat1 { run, .. }) =
            &record.event
            && event_line::is_named(self.name, *handle, *run)
        {
            self.handle = Some(*handle);
        }
        let Some(child) = self.handle.and_then(|handle| self.view.handles.get(handle)) else { return };
        let is_part = match &record.event {
            _ if concerns(&record, child.handle) => true,
            Event::Child(
                other,
                ChildEvent::Admitted { .. } | ChildEvent::AdmittedInFormat1 { .. } | ChildEvent::ExecutionEnded(_),
            ) => self.view.handles.get(*other).is_some_and(|other| other.launcher() == Party::Child(child.handle)),
            Event::ClientLeft { client } if *client == child.client && !child.is_terminal() => {
                self.is_alone = true;
                true
            }
            Event::ClientConnected { .. } => std::mem::take(&mut self.is_alone),
            Event::DaemonStarted { .. } | Event::RecordsLost { .. } | Event::BudgetSet(_) => !child.is_terminal(),
            _ => false,
        };
        self.records.extend(is_part.then_some(record));
    }
}
