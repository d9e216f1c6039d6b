//! What each client is to pass on, to its model, its user and its totals.

use super::waiters::State;
use super::wire::{Charge, Inbox, Notice, Tell, WhenIdle};
use crate::events::{Announcement, ClientId, Ending, Timestamp};
use crate::projections::Child;
use crate::report::{self, Cause, Contents, Outcome, phrases};

/// A client, and when it first said hello to this daemon.
#[derive(Clone, Copy)]
pub struct Reader {
    pub client: ClientId,
    pub since: Timestamp,
}

pub fn inbox(state: &State, reader: Reader, contents: &dyn Contents) -> Inbox {
    let view = state.view;
    let is_ours = |child: &&Child| view.clients.recipient(child) == Some(reader.client);
    let is_due = |child: &&Child| is_ours(child) && state.has_ended(child.handle);
    let charge = |child: &Child| {
        let id = contents.text(&child.launch.model);
        let (provider, model) = id.split_once('/').unwrap_or_default();
        let usage = view.spending.of(child.handle).usage.into();
        Charge {
            id: child.run.0,
            handle: child.handle.to_string(),
            provider: provider.into(),
            model: model.into(),
            usage,
        }
    };
    let inherited = view.handles.unfinished().filter(is_ours).filter(|child| child.owner != reader.client);
    Inbox {
        unread: view.unread().filter(is_due).filter_map(|child| notice(state, reader, child)).collect(),
        charges: view.uncharged().filter(is_due).map(charge).collect(),
        still_running: inherited.filter(|child| child.ended.is_none()).map(|child| child.handle.to_string()).collect(),
        losses: view.losses.unreported().iter().map(phrases::rebuild).collect(),
    }
}

fn notice(state: &State, reader: Reader, child: &Child) -> Option<Notice> {
    let (outcome, ended) = report::outcome(child).zip(child.ended.as_ref())?;
    let told = state.view.inbox.announcements(child.handle);
    let was_away = child.owner != reader.client && ended.at <= reader.since;
    let tell = match (told.contains(&Announcement::Return), was_away) {
        (true, _) => Tell::Never,
        (false, true) => Tell::OnReturn,
        (false, false) => Tell::AtBoundary,
    };
    let when_idle = match (told.is_empty(), child.launch.wake && !was_away && outcome != Outcome::Cancelled) {
        (false, _) => WhenIdle::Nothing,
        (true, true) => WhenIdle::Wake,
        (true, false) => WhenIdle::Notify,
    };
    let cause =
        if let Ending::Stopped(cause) = ended.ending { format!(" ({})", Cause::from(cause)) } else { String::new() };
    Some(Notice {
        id: child.run.0,
        handle: child.handle.to_string(),
        outcome,
        line: format!("{} {outcome}{cause}", child.handle),
        title: child.launch.title.clone(),
        tell,
        when_idle,
    })
}
