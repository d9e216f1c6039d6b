//! What must hold of the view, between steps and at rest.

use std::collections::BTreeSet;

use super::parents::Entry;
use super::world::World;
use crate::events::*;
use crate::projections::{Child, Route, Steer, intents};
use crate::rules;

/// A record holds 4 KiB, including its frame.
const MAX_EVENT_BYTES: usize = 4000;
const MAX_LISTED: usize = 32;

/// Returns the event as it reads back from a record.
pub fn stored(event: &Event) -> Event {
    let bytes = bincode::serde::encode_to_vec(event, bincode::config::standard()).unwrap();
    assert!(bytes.len() <= MAX_EVENT_BYTES, "{} takes {} bytes", event.kind(), bytes.len());
    bincode::serde::decode_from_slice(&bytes, bincode::config::standard()).unwrap().0
}

pub fn after_sync(world: &World) {
    let World { view, watch, now, .. } = world;
    assert!(rules::next_due(view).is_none_or(|due| due > *now), "the loop would spin");
    assert!(world.machine.runs.keys().all(|handle| *handle < view.handles.next()), "a handle would be reused");
    if watch.has_gaps {
        return;
    }
    watch.check_between_steps(*now);
    for child in view.handles.unfinished() {
        let (handle, story) = (child.handle, &watch.stories[&child.handle]);
        assert!(
            (!story.is_terminal || child.workspace.is_unsettled()) && !story.is_late(*now),
            "{handle} should have ended"
        );
        assert!(story.has_ended || child.launch.detach || view.clients.contains(child.client), "{handle} has no owner");
        let is_stranded =
            |it: &Steer| it.route == Route::Held && it.receipt.is_none() && it.message.delivery != Delivery::Inbox;
        assert!(!child.mailbox.steers.iter().any(is_stranded), "a message to {handle} is going nowhere");
    }
    let listed: BTreeSet<_> = view.listed().map(|child| child.handle).collect();
    let kept = view.handles.all().filter(|child| child.workspace.kept().is_some());
    let pinned: BTreeSet<_> = view.unread().chain(view.handles.open()).chain(kept).map(|child| child.handle).collect();
    assert!(pinned.is_subset(&listed) && listed.len() <= pinned.len().max(MAX_LISTED), "{listed:?} are listed");
}

/// Call this just after the journal has been reconciled with the whole session file.
pub fn journal_matches_session_file(world: &World) {
    let (view, ledger) = (&world.view, world.session_file.ledger());
    if world.watch.has_gaps {
        return;
    }
    for ParentMessage { id, .. } in view.letters.all() {
        assert_eq!(view.letters.is_unread(*id), !ledger.letters.contains(id), "whether a letter is unread");
    }
    for Child { handle, run, launch, .. } in view.handles.all().filter(|child| child.is_terminal()) {
        let is_collected = view.inbox.is_collected(*handle);
        match launch.lead() {
            None => assert_eq!(is_collected, ledger.collected.contains(run), "collection of {handle}"),
            Some(_) => assert!(!is_collected || world.read_by_leads.contains(run), "its lead never read {handle}"),
        }
        let is_due = !view.spending.of(*handle).usage.is_zero() && !ledger.charged.contains(run);
        assert_eq!(view.spending.is_owed(*handle), is_due, "charge of {handle}");
    }
}

pub fn nothing_is_pending(world: &World) {
    let view = &world.view;
    assert!(*view == world.replay(), "the replayed view differs from the live one");
    assert_eq!(intents(view), BTreeSet::new());
    assert!(view.handles.all().all(Child::is_proven_gone));
    assert_eq!(view.unread().count() + view.letters.unread().count() + view.locks.iter().count(), 0);
    assert!(world.machine.runs.values().all(|run| !run.has_tree && !run.has_supervisor));
}

pub fn at_rest(world: &World) {
    nothing_is_pending(world);
    let view = &world.view;
    assert_eq!(world.machine.locks, []);
    super::workspaces::at_rest(world);
    assert_eq!(view.uncharged().count(), 0);
    for (request, handles) in &world.acknowledged {
        assert_eq!(view.handles.launched_by(*request), Some(&handles[..]), "an acknowledged launch is lost");
    }
    for request in &world.posted {
        assert!(view.letters.contains(*request) || view.handles.steered_by(*request).is_some(), "a message is lost");
    }
    assert_eq!(world.watch.mail.unread, BTreeSet::new(), "messages are left without a final receipt");
    for id in &world.watch.mail.letters {
        let copies = world.session_file.0.iter().filter(|entry| **entry == Entry::ParentMessage(*id)).count();
        assert_eq!(copies, 1, "copies of a letter in the session");
    }
    for (handle, story) in &world.watch.stories {
        let child = view.handles.get(*handle).unwrap();
        assert!(story.is_proven);
        let (mut collections, mut charges) = (0, Vec::new());
        for entry in &world.session_file.0 {
            match *entry {
                Entry::Collected(run) if run == child.run => collections += 1,
                Entry::Charged(run, tokens) if run == child.run => charges.push(tokens),
                _ => {}
            }
        }
        let spent = Vec::from_iter(Some(story.tokens).filter(|&tokens| tokens > 0));
        assert_eq!(charges, spent, "charges of {handle}");
        assert!(collections == 1 || child.launch.lead().is_some(), "{handle} was collected {collections} times");
    }
}
