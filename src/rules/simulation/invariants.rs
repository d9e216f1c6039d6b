//! What must hold. `Watch` keeps its own account of the events, so that the view is not its own judge.

use std::collections::{BTreeMap, BTreeSet};

use super::executor::Machine;
use super::parents::Entry;
use super::world::World;
use crate::events::*;
use crate::projections::{Child, intents};
use crate::rules;

/// A record's 4 KiB, less its frame.
const MAX_EVENT_BYTES: usize = 4000;
const MAX_LISTED: usize = 32;

#[derive(Clone, Default)]
pub struct Watch {
    /// Records were lost, so only the checks on handles and processes still apply.
    pub has_gaps: bool,
    limits: Limits,
    highest: Handle,
    requests: BTreeSet<RequestId>,
    queue: Vec<Handle>,
    slots: BTreeSet<Handle>,
    stories: BTreeMap<Handle, Story>,
}

#[derive(Clone, Default)]
struct Story {
    /// How long the present phase may take, and since when.
    clock: Option<(u64, Timestamp)>,
    startup_ms: u64,
    execution_ms: Option<u64>,
    tokens: u64,
    has_ended: bool,
    is_terminal: bool,
    is_proven: bool,
}

/// The event as it reads back from a record.
pub fn stored(event: &Event) -> Event {
    let bytes = bincode::serde::encode_to_vec(event, bincode::config::standard()).unwrap();
    assert!(bytes.len() <= MAX_EVENT_BYTES, "{} takes {} bytes", event.kind(), bytes.len());
    bincode::serde::decode_from_slice(&bytes, bincode::config::standard()).unwrap().0
}

impl Watch {
    pub fn see(&mut self, at: Timestamp, event: &Event, machine: &Machine) {
        match event {
            Event::LimitsSet(limits) => self.limits = limits.clone(),
            Event::ClientConnected { handle_floor, .. } => self.highest = self.highest.max(*handle_floor),
            Event::Child(handle, event) => {
                is_true(*handle, event, machine);
                if !self.has_gaps {
                    self.admission(*handle, event);
                    self.stories.get_mut(handle).expect("an event precedes its admission").see(*handle, at, event);
                }
            }
            _ => {}
        }
    }

    fn admission(&mut self, handle: Handle, event: &ChildEvent) {
        let Limits { max_running, max_queued, .. } = self.limits;
        match event {
            ChildEvent::Admitted { request, launch, .. } => {
                assert!(handle > self.highest, "{handle} is reused");
                assert!(self.requests.insert(*request), "one request launched twice");
                assert!(self.queue.len() + self.slots.len() < (max_running + max_queued) as usize, "no room");
                self.highest = handle;
                self.queue.push(handle);
                let (startup_ms, execution_ms) = (launch.startup_timeout_ms, launch.execution_timeout_ms);
                self.stories.insert(handle, Story { startup_ms, execution_ms, ..Story::default() });
            }
            ChildEvent::SteerRequested { request, .. } => {
                assert!(self.requests.insert(*request), "one request steered twice");
            }
            ChildEvent::LaunchStarted => {
                assert_eq!(self.queue.first(), Some(&handle), "it jumped the queue");
                assert!(self.slots.len() < max_running as usize, "{handle} started without a slot");
                self.slots.insert(self.queue.remove(0));
            }
            ChildEvent::ExecutionEnded(_) => self.queue.retain(|queued| *queued != handle),
            ChildEvent::CleanupConfirmed { .. } => drop(self.slots.remove(&handle)),
            _ => {}
        }
    }
}

/// What the journal claims about processes is what happened to them.
fn is_true(handle: Handle, event: &ChildEvent, machine: &Machine) {
    let Some(run) = machine.runs.get(&handle) else { return };
    match event {
        ChildEvent::CleanupConfirmed { proof, .. } => {
            assert!(!run.has_tree, "{handle} is confirmed gone ({proof:?}), and alive");
            assert!(*proof != Proof::NeverStarted || !run.was_spawned, "{handle} did start");
        }
        ChildEvent::SteerAnswered { number, receipt: SteerReceipt::Delivered } => {
            assert!(run.delivered.contains(number), "{handle} never saw steer {number}");
        }
        ChildEvent::SteerAnswered { number, receipt: SteerReceipt::Undelivered } => {
            assert!(!run.sent.contains(number), "{handle} may have seen steer {number}");
        }
        _ => {}
    }
}

impl Story {
    fn see(&mut self, handle: Handle, at: Timestamp, event: &ChildEvent) {
        use ChildEvent::*;
        let is_bookkeeping = matches!(
            event,
            CleanupConfirmed { .. }
                | LockReleased
                | Announced(_)
                | Collected
                | CollectionRevoked
                | Charged
                | ChargeRevoked
        );
        assert!(is_bookkeeping || !self.is_terminal, "the report of {handle} changed after its end: {event:?}");
        match event {
            LaunchStarted | TaskSubmitted | SteerRequested { .. } | ExecutionEnded(_) if self.has_ended => {
                panic!("{handle} had ended before {event:?}")
            }
            ProcessSpawned(_) if !self.has_ended => self.clock = Some((self.startup_ms, at)),
            TaskSubmitted => self.clock = self.execution_ms.map(|ms| (ms, at)),
            RequestFinished { usage, .. } | RequestCut { usage, .. } | UsageReported(usage) => {
                self.tokens += usage.input;
            }
            ExecutionEnded(ending) => {
                assert!(!matches!(ending, Ending::TimedOut(_)) || self.is_late(at), "{handle} timed out early");
                (self.has_ended, self.clock) = (true, None);
            }
            CleanupConfirmed { .. } | CleanupUnconfirmed(_) => {
                assert!(self.has_ended && !self.is_proven, "{handle} is cleaned up out of turn");
                (self.is_terminal, self.is_proven) = (true, matches!(event, CleanupConfirmed { .. }));
            }
            LockReleased => assert!(self.is_proven, "the lock of {handle} was released without proof"),
            Collected | Charged => assert!(self.is_terminal, "{handle} was handed over unfinished"),
            _ => {}
        }
    }

    fn is_late(&self, now: Timestamp) -> bool {
        self.clock.is_some_and(|(ms, since)| since.plus(ms) <= now)
    }
}

pub fn after_sync(world: &World) {
    let World { view, watch, now, .. } = world;
    assert!(rules::next_due(view).is_none_or(|due| due > *now), "the loop would spin");
    assert!(world.machine.runs.keys().all(|handle| *handle < view.handles.next()), "a handle would be reused");
    if watch.has_gaps {
        return;
    }
    assert!(watch.queue.is_empty() || watch.slots.len() >= watch.limits.max_running as usize, "a slot is idle");
    for child in view.handles.unfinished() {
        let (handle, story) = (child.handle, &watch.stories[&child.handle]);
        assert!(!story.is_terminal && !story.is_late(*now), "{handle} should have ended");
        assert!(story.has_ended || child.launch.detach || view.clients.contains(child.owner), "{handle} has no owner");
    }
    let listed: BTreeSet<_> = view.listed().map(|child| child.handle).collect();
    let pinned: BTreeSet<_> = view.unread().chain(view.handles.open()).map(|child| child.handle).collect();
    assert!(pinned.is_subset(&listed) && listed.len() <= pinned.len().max(MAX_LISTED), "{listed:?} are listed");
}

/// The journal has just been shown the whole session file.
pub fn journal_matches_session_file(world: &World) {
    let (view, ledger) = (&world.view, world.session_file.ledger());
    for Child { handle, run, .. } in view.handles.all().filter(|child| child.is_terminal() && !world.watch.has_gaps) {
        assert_eq!(view.inbox.is_collected(*handle), ledger.collected.contains(run), "collection of {handle}");
        let is_due = !view.spending.of(*handle).usage.is_zero() && !ledger.charged.contains(run);
        assert_eq!(view.spending.is_owed(*handle), is_due, "charge of {handle}");
    }
}

pub fn nothing_is_pending(world: &World) {
    let view = &world.view;
    assert!(*view == world.replay(), "the replayed view differs from the live one");
    assert_eq!(intents(view), BTreeSet::new());
    assert!(view.handles.all().all(Child::is_proven_gone));
    assert_eq!(view.unread().count() + view.locks.iter().count(), 0);
    assert!(world.machine.runs.values().all(|run| !run.has_tree && !run.has_supervisor));
}

pub fn at_rest(world: &World) {
    nothing_is_pending(world);
    let view = &world.view;
    assert_eq!(world.machine.locks, []);
    assert_eq!(view.uncharged().count(), 0);
    for (request, handle) in &world.acknowledged {
        assert_eq!(view.handles.launched_by(*request), Some(&[*handle][..]), "an acknowledged launch is lost");
    }
    for (handle, story) in &world.watch.stories {
        let child = view.handles.get(*handle).unwrap();
        assert!(story.is_proven);
        let is_open = |receipt| matches!(receipt, None | Some(SteerReceipt::Queued));
        assert!(
            !child.mailbox.steers.iter().any(|steer| is_open(steer.receipt)),
            "a steer of {handle} is left hanging"
        );
        let (mut collections, mut charges) = (0, Vec::new());
        for entry in &world.session_file.0 {
            match *entry {
                Entry::Collected(run) if run == child.run => collections += 1,
                Entry::Charged(run, tokens) if run == child.run => charges.push(tokens),
                _ => {}
            }
        }
        let spent = Vec::from_iter(Some(story.tokens).filter(|&tokens| tokens > 0));
        assert_eq!((collections, charges), (1, spent), "collections and charges of {handle}");
    }
}
