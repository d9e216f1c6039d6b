//! What each client is to pass on, to its model, its user and its totals.

use super::waiters::State;
use crate::events::{Announcement, Cause, ClientId, Ending, Letter, Party, Timestamp};
use crate::projections::{Child, View};
use crate::protocol;
use crate::protocol::{Charge, Inbox, Notice, Tell, WhenIdle};
use crate::report::{self, Contents, Outcome, guidance, phrases};

/// A client, and when it first said hello to this daemon.
#[derive(Clone, Copy)]
pub struct Reader {
    pub client: ClientId,
    pub since: Timestamp,
}

/// An inbox whose letters have yet to be read from disk.
#[derive(Clone, Default, PartialEq)]
pub struct Pending {
    inbox: Inbox,
    /// Each with whether it wakes.
    letters: Vec<(Letter, bool)>,
}

impl Pending {
    pub fn render(self, contents: &dyn Contents) -> Inbox {
        let open = |(letter, wakes): (Letter, bool)| protocol::Letter {
            id: letter.id.0,
            text: guidance::to_root(&letter, contents),
            wakes,
        };
        Inbox { letters: self.letters.into_iter().map(open).collect(), ..self.inbox }
    }
}

pub fn letters_for(view: &View, client: ClientId) -> impl Iterator<Item = &Letter> {
    view.letters.unread().filter(move |letter| view.clients.recipient(letter.to) == Some(client))
}

pub fn inbox(state: &State, reader: Reader, contents: &dyn Contents) -> Pending {
    let view = state.view;
    let is_ours = |child: &&Child| view.clients.recipient(child.owner) == Some(reader.client);
    let is_due = |child: &&Child| is_ours(child) && state.has_ended(child.handle);
    let charge = |child: &Child| {
        let id = contents.text(child.model());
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
    // A batch is announced together, so the last must be as ready as the first.
    let has_drained = |child: &&Child| {
        view.handles.launched_by(child.request).unwrap_or_default().iter().all(|member| state.has_ended(*member))
    };
    let finished = view.unread().filter(is_due).filter(has_drained);
    let inbox = Inbox {
        unread: finished.filter_map(|child| notice(state, reader, child)).collect(),
        charges: view.uncharged().filter(is_due).map(charge).collect(),
        letters: Vec::new(),
        still_running: inherited.filter(|child| child.ended.is_none()).map(|child| child.handle.to_string()).collect(),
        losses: view.losses.unreported().iter().map(phrases::rebuild).collect(),
    };
    let wakes = |letter: &Letter| match letter.from {
        Party::Child(sender) => view.handles.get(sender).is_some_and(|it| it.launch.wake && it.ended.is_none()),
        Party::User | Party::Root => letter.to == reader.client,
    };
    Pending { inbox, letters: letters_for(view, reader.client).map(|letter| (*letter, wakes(letter))).collect() }
}

fn notice(state: &State, reader: Reader, child: &Child) -> Option<Notice> {
    let (outcome, ended) = report::outcome(child).zip(child.ended.as_ref())?;
    let told = state.view.inbox.announcements(child.handle);
    let was_away = child.owner != reader.client && ended.at <= reader.since;
    let was_halted = matches!(ended.ending, Ending::Stopped(Cause::Abort | Cause::Shutdown));
    let tell = match (told.contains(&Announcement::Return), was_away) {
        (true, _) => Tell::Never,
        (false, true) => Tell::OnReturn,
        (false, false) if was_halted && !told.contains(&Announcement::Boundary) => Tell::WithPrompt,
        (false, false) => Tell::AtBoundary,
    };
    let was_stopped = outcome == Outcome::Cancelled && !matches!(ended.ending, Ending::Exhausted(_));
    let when_idle = match (told.is_empty(), child.launch.wake && !was_away && !was_stopped) {
        (false, _) => WhenIdle::Nothing,
        (true, true) => WhenIdle::Wake,
        (true, false) => WhenIdle::Notify,
    };
    Some(Notice {
        id: child.run.0,
        handle: child.handle.to_string(),
        outcome,
        line: phrases::verdict(child)?,
        title: child.launch.title.clone(),
        tell,
        when_idle,
    })
}
