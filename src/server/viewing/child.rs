//! The three views of one child.

use std::path::Path;
use std::sync::Arc;

use super::{Seen, peek};
use crate::clock;
use crate::engine::mail::Shared;
use crate::events::{Handle, Text};
use crate::executor::{Item, Transcript, off_thread};
use crate::journal::{self, Chain, Head, Record};
use crate::projections::{Child, View};
use crate::protocol::viewing::{JournalLine, ViewUpdate};
use crate::report::event_line::Entry;
use crate::report::{self, Contents, Facts};
use crate::rules::{self, Refusal};

/// How many earlier runs of a follow-up its thread shows.
const MAX_EARLIER_RUNS: usize = 20;
const RECORDS_AT_ONCE: u64 = 2048;

async fn find<T: Send + 'static>(
    shared: &Shared,
    name: &str,
    take: impl FnOnce(&View, &Child) -> T + Send + 'static,
) -> Result<T, Refusal> {
    let name = name.to_owned();
    peek(shared, move |view| rules::find(view, None, &name).map(|child| take(view, child))).await
}

pub struct Thread {
    name: String,
    shown: Option<Shown>,
}

struct Shown {
    /// The turns of the children that this one continues. They stand before its own.
    earlier: Vec<Item>,
    transcript: Transcript,
    revision: u64,
    cwd: String,
    /// It holds only the task, until the child starts or ends.
    is_stand_in: bool,
}

impl Thread {
    pub fn new(name: String) -> Self {
        Self { name, shown: None }
    }

    pub async fn look(&mut self, shared: &Shared) -> Seen {
        if self.shown.as_ref().is_none_or(|shown| shown.is_stand_in) {
            let (child, chain) =
                find(shared, &self.name, |view, child| (child.clone(), continued_by(view, child))).await?;
            let live = shared.display.transcript(child.handle).filter(|transcript| !transcript.is_empty());
            let (is_stand_in, contents) = (live.is_none() && !child.is_terminal(), shared.contents());
            if !is_stand_in || self.shown.is_none() {
                let load = move || {
                    let transcript = live.unwrap_or_else(|| recall(&child, &contents));
                    let (earlier, cwd) = (earlier_turns(&child, &chain, &contents), contents.text(&child.launch.cwd));
                    Shown { earlier, transcript, revision: 0, cwd, is_stand_in }
                };
                self.shown = Some(off_thread(load).await);
            }
        }
        let Some(shown) = &mut self.shown else { return Ok(None) };
        let changes = shown.transcript.since(shown.revision);
        let is_whole = std::mem::replace(&mut shown.revision, changes.revision) == 0;
        let offset = shown.earlier.len();
        let earlier = shown.earlier.iter().filter(|_| is_whole && changes.dropped == 0).cloned().enumerate();
        let own = changes.items.into_iter().map(|(at, item)| (offset + at, Arc::unwrap_or_clone(item)));
        let items: Vec<_> = earlier.chain(own).collect();
        let dropped = if changes.dropped > 0 { offset + changes.dropped } else { 0 };
        Ok((!items.is_empty()).then(|| (ViewUpdate::Thread { cwd: shown.cwd.clone(), dropped, items }, is_whole)))
    }
}

/// The children that `child` continues, latest first.
fn continued_by(view: &View, child: &Child) -> Vec<Child> {
    let before = |child: &Child| view.handles.get(child.launch.follows()?);
    std::iter::successors(before(child), |child| before(child)).take(MAX_EARLIER_RUNS).cloned().collect()
}

/// They pass through a transcript of their own, which drops the oldest once there is too much.
fn earlier_turns(child: &Child, chain: &[Child], contents: &dyn Contents) -> Vec<Item> {
    let items =
        |transcript: Transcript| transcript.since(0).items.into_iter().map(|(_, item)| Arc::unwrap_or_clone(item));
    let pairs: Vec<_> = chain.iter().zip([child].into_iter().chain(chain)).collect();
    let turns = pairs.into_iter().rev().flat_map(|(earlier, next)| {
        let note = Item::Note { text: format!("{} continues {} from here.", next.handle, earlier.handle) };
        items(recall(earlier, contents)).chain([note])
    });
    items(Transcript::of(turns)).collect()
}

/// From its session file, or failing that from the journal, which has its task and its words but no tool calls.
fn recall(child: &Child, contents: &dyn Contents) -> Transcript {
    let ended_at = child.cleanup.as_ref().filter(|_| child.was_given_task()).map(|cleanup| cleanup.at);
    let lack = match (ended_at, child.launch.conversation.file().map(|file| contents.text(file))) {
        (None, _) => None,
        (Some(_), None) => Some("Its conversation was not saved (persist: false).".to_owned()),
        (Some(end), Some(file)) => match Transcript::read(Path::new(&file), child.started_at..=end) {
            Ok(transcript) if !transcript.is_empty() => return transcript,
            Ok(_) => Some("Its session file holds nothing of this run.".to_owned()),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Some("Its session file is gone.".to_owned()),
            Err(error) => Some(format!("Its session file cannot be read: {error}.")),
        },
    };
    let read = |body| contents.text(&Text::Spilled(body));
    let said = child.messages.iter().filter(|_| ended_at.is_some()).map(|it| Item::answer(&read(it.said.body)));
    let note = lack.map(|lack| Item::Note { text: format!("{lack} This is what the journal has.") });
    Transcript::of([Item::user(&read(child.launch.prompt))].into_iter().chain(said).chain(note))
}

pub struct Details {
    name: String,
    sent: Option<Facts>,
}

impl Details {
    pub fn new(name: String) -> Self {
        Self { name, sent: None }
    }

    pub async fn look(&mut self, shared: &Shared) -> Seen {
        let facts = find(shared, &self.name, Facts::of).await?;
        if self.sent.replace(facts.clone()).as_ref() == Some(&facts) {
            return Ok(None);
        }
        let contents = shared.contents();
        let mut reports =
            off_thread(move || report::render(&[facts], &contents, usize::MAX, clock::now()).reports).await;
        Ok(reports.pop().map(|child| (ViewUpdate::Details { child: Box::new(child) }, true)))
    }
}

pub struct Journal {
    name: String,
    read_to: Head,
}

impl Journal {
    pub fn new(name: String) -> Self {
        Self { name, read_to: Head::default() }
    }

    pub async fn look(&mut self, shared: &Shared) -> Seen {
        let (handle, last) = find(shared, &self.name, |view, child| (child.handle, view.seq)).await?;
        let (from, shared) = (self.read_to, shared.clone());
        let read = off_thread(move || read_lines(&shared, handle, from, last)).await;
        let (lines, head) =
            read.map_err(|error| Refusal::failed(format!("cannot read the journal: {error}"), "run /subagents audit"))?;
        self.read_to = head;
        Ok((!lines.is_empty()).then_some((ViewUpdate::Journal { lines }, from.seq == 0)))
    }
}

fn read_lines(
    shared: &Shared,
    handle: Handle,
    from: Head,
    last: u64,
) -> Result<(Vec<JournalLine>, Head), journal::Error> {
    let (mut chain, mut lines, contents) = (Chain::new(from, None), Vec::new(), shared.contents());
    for first in (from.seq + 1..=last).step_by(RECORDS_AT_ONCE as usize) {
        let (mut frames, mut records) = (Vec::new(), Vec::<Record>::new());
        shared.store.export(first..=last.min(first + RECORDS_AT_ONCE - 1), &mut frames)?;
        chain.feed(&mut frames.as_slice(), &mut records)?;
        for record in records.iter().filter(|record| record.event.handle() == Some(handle)) {
            let Entry { seq, at, kind, text, tone, .. } = Entry::of(record, &contents);
            lines.push(JournalLine { seq, at, kind, text, tone });
        }
    }
    Ok((lines, chain.head()))
}
