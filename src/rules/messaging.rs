//! Decides who may write to whom, and when a child's wait for a message ends.

use super::{Refusal, about, steering};
use crate::events::*;
use crate::projections::{Child, Steer, View, Wait};
use crate::text;

/// One wait returns at most this much text. A longer message is returned alone.
const MAX_HANDED_BYTES: u64 = 40 * 1024;

/// A call of a child's `message` tool: it writes, waits, or does both.
#[derive(Clone, Debug)]
pub struct Talk {
    pub speaker: Handle,
    pub request: RequestId,
    pub message: Option<(Party, Body)>,
    pub wait_ms: Option<u64>,
}

/// Returns the children that `child` may write to besides its launcher: its running siblings and its own children.
pub fn correspondents<'a>(view: &'a View, child: &'a Child) -> impl Iterator<Item = &'a Child> {
    view.handles.open().filter(move |other| other.ended.is_none() && is_related(child, other))
}

fn is_related(child: &Child, other: &Child) -> bool {
    let is_sibling = other.launcher() == child.launcher() && other.handle != child.handle;
    is_sibling || other.launcher() == Party::Child(child.handle)
}

/// `name` is `parent`, a handle or an id.
pub fn recipient(view: &View, speaker: &Child, name: &str) -> Result<Party, Refusal> {
    check_may_talk(speaker)?;
    match super::find(view, None, name) {
        _ if name.trim().eq_ignore_ascii_case("parent") => Ok(speaker.launcher()),
        Ok(other) if Party::Child(other.handle) == speaker.launcher() || is_related(speaker, other) => {
            Ok(Party::Child(other.handle))
        }
        _ => {
            let others = correspondents(view, speaker).take(32).map(|other| other.handle.to_string());
            Err(Refusal::denied(
                format!("you cannot write to {:?}", text::one_line(name, 80)),
                format!("choose from {}", text::list(["parent".to_owned()].into_iter().chain(others))),
            ))
        }
    }
}

fn check_may_talk(speaker: &Child) -> Result<(), Refusal> {
    if speaker.launch.messaging && speaker.ended.is_none() {
        return Ok(());
    }
    Err(Refusal::denied("your role may not send or wait for messages", "say it in your report"))
}

pub fn check_length(view: &View, characters: usize) -> Result<(), Refusal> {
    let most = view.limits.max_message_chars;
    if characters <= most as usize {
        return Ok(());
    }
    Err(Refusal::invalid(
        format!("the message has {characters} characters; the limit is {most} (maxMessageChars)"),
        "shorten it, or put the material in a file and name the file",
    ))
}

pub(super) fn talk(view: &View, talk: Talk, now: Timestamp) -> Result<Vec<Event>, Refusal> {
    let Talk { speaker, request, message, wait_ms } = talk;
    let Some(child) = view.handles.get(speaker) else { return Ok(Vec::new()) };
    check_may_talk(child)?;
    let (from, asks, awaited) = (Party::Child(speaker), wait_ms.is_some(), message.map(|(to, _)| to));
    if asks {
        check_may_wait(view, child, awaited)?;
    }
    let sent = match message {
        Some((Party::Child(to), body)) => {
            steering::request(view, to, request, ChildMessage { body, from, delivery: Delivery::Steer, asks }, now)?
        }
        Some((_, body)) => post(view, ParentMessage { id: request, to: child.client, from, body, asks })?,
        None => Vec::new(),
    };
    let wait = wait_ms.map(|ms| ChildEvent::WaitStarted { request, awaited, expires_at: now.plus(ms) });
    Ok([sent, about(speaker, wait)].concat())
}

fn check_may_wait(view: &View, child: &Child, awaited: Option<Party>) -> Result<(), Refusal> {
    if child.mailbox.wait.is_some() {
        return Err(Refusal::busy("you are already waiting for a message", "make one call that waits at a time"));
    }
    let other = if let Some(Party::Child(handle)) = awaited { view.handles.get(handle) } else { None };
    match other.and_then(|other| blocked_on(view, other, Party::Child(child.handle))).map(|waiter| waiter.handle) {
        Some(waiter) => Err(Refusal::conflict(
            format!("waiting would close a cycle: {waiter} is waiting for your answer"),
            format!("nothing was sent; first answer {waiter}, without wait"),
        )),
        None => Ok(()),
    }
}

pub(super) fn route_input(view: &View, letter: ParentMessage) -> Result<Vec<Event>, Refusal> {
    if !view.letters.contains(letter.id) && view.handles.unfinished().next().is_none() {
        return Err(Refusal::conflict("no subagent is running", "send it as ordinary input"));
    }
    post(view, letter)
}

fn post(view: &View, letter: ParentMessage) -> Result<Vec<Event>, Refusal> {
    if view.letters.contains(letter.id) {
        return Ok(Vec::new());
    }
    let capacity = view.limits.mailbox_capacity;
    if view.letters.unread().count() >= capacity as usize {
        let fact = format!("the parent's mailbox is full: {capacity} messages are unread");
        return Err(Refusal::busy(fact, "let it catch up, or say it in your report"));
    }
    Ok(vec![Event::LetterPosted(letter)])
}

/// Follows the chain of waits from `child`. If it ends at `party`, this returns the child that is waiting for that
/// party's answer.
fn blocked_on<'a>(view: &'a View, child: &'a Child, party: Party) -> Option<&'a Child> {
    let next = |child: &&Child| match child.mailbox.wait?.awaited? {
        Party::Child(handle) => view.handles.get(handle),
        Party::Root | Party::User => None,
    };
    let mut line = std::iter::successors(Some(child), next).take(view.handles.open().count());
    line.find(|child| child.mailbox.wait.is_some_and(|wait| wait.awaited == Some(party)))
}

/// Returns the child whose question `joiner` has read, and must answer before `handle` can end.
pub fn owed_an_answer(view: &View, handle: Handle, joiner: Party) -> Option<Handle> {
    let asker = blocked_on(view, view.handles.get(handle)?, joiner)?;
    let question = asker.mailbox.wait?.request;
    let message = view.handles.steered_by(question).and_then(|(to, number)| view.handles.get(to)?.mailbox.get(number));
    let is_on_its_way = view.letters.is_unread(question) || message.is_some_and(Steer::is_unread);
    (!is_on_its_way).then_some(asker.handle)
}

pub(super) fn waits(view: &View) -> impl Iterator<Item = (&Child, Wait)> {
    view.handles.open().filter_map(|child| Some((child, child.mailbox.wait?)))
}

pub(super) fn end_waits(view: &View, now: Timestamp) -> Vec<Event> {
    let over = waits(view).filter(|(child, wait)| is_over(view, child, *wait, now));
    let end = |child: &Child| {
        let mut bytes = 0;
        let fits = |(index, steer): &(usize, &Steer)| {
            bytes += steer.message.body.bytes;
            *index == 0 || bytes <= MAX_HANDED_BYTES
        };
        let handed_through = child.mailbox.held().enumerate().take_while(fits).last().map_or(0, |(_, it)| it.number);
        Event::Child(child.handle, ChildEvent::WaitEnded { handed_through })
    };
    over.map(|(child, _)| end(child)).collect()
}

fn is_over(view: &View, child: &Child, wait: Wait, now: Timestamp) -> bool {
    // A message that was held from before the question cannot be its answer.
    let ends_it = |it: &Steer| wait.awaited.is_none() || (it.number > wait.after && wait.is_ended_by(&it.message));
    let is_gone = |handle| view.handles.get(handle).is_none_or(|other| other.ended.is_some());
    wait.expires_at <= now
        || child.mailbox.held().any(ends_it)
        || child.mailbox.has_queued_steer()
        || matches!(wait.awaited, Some(Party::Child(handle)) if is_gone(handle))
}
