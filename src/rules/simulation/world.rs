//! Simulates the daemon's loop, with a list for a journal and a number for a clock.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use uuid::Uuid;

use super::executor::Machine;
use super::invariants;
use super::parents::{Parent, SessionFile};
use super::watch::Watch;
use crate::events::*;
use crate::projections::View;
use crate::rules::{self, Input, Refusal};

#[derive(Clone)]
pub struct World {
    pub rng: Rng,
    /// These random bits stay the same through one history, and make it unlike the others.
    pub temperament: u64,
    pub has_files: bool,
    pub now: Timestamp,
    pub journal: Vec<(Timestamp, Event)>,
    pub view: View,
    unsynced: Vec<(Timestamp, Event)>,
    pub machine: Machine,
    pub parents: Vec<Parent>,
    pub session_file: SessionFile,
    /// What the user's settings say now.
    pub limits: Limits,
    pub budget: Budget,
    /// Every launch, steer and post so far, any of which may be sent again.
    pub requests: Vec<Input>,
    /// The launches that have been answered.
    pub acknowledged: BTreeMap<RequestId, Vec<Handle>>,
    /// The messages that have been acknowledged.
    pub posted: BTreeSet<RequestId>,
    pub read_by_leads: BTreeSet<RunId>,
    pub watch: Watch,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut world = Self {
            temperament: rng.u64(..),
            rng,
            has_files: seed >= super::workspaces::FIRST_SEED,
            now: Timestamp(1_800_000_000_000),
            journal: Vec::new(),
            view: View::default(),
            unsynced: Vec::new(),
            machine: Machine::default(),
            parents: Vec::new(),
            session_file: SessionFile::default(),
            limits: Limits { max_running: 5, max_queued: 2, mailbox_capacity: 3, ..Limits::default() },
            budget: Budget::default(),
            posted: BTreeSet::new(),
            read_by_leads: BTreeSet::new(),
            requests: Vec::new(),
            acknowledged: BTreeMap::new(),
            watch: Watch::default(),
        };
        world.start_daemon();
        world
    }

    pub fn submit(&mut self, input: Input) -> Result<(), Refusal> {
        let before = self.view.seq;
        self.step(Some(input)).inspect_err(|refusal| assert_eq!(self.view.seq, before, "{refusal} changed the view"))
    }

    /// Submits an input that cannot be refused.
    pub fn tell(&mut self, input: Input) {
        self.submit(input).unwrap();
    }

    fn step(&mut self, input: Option<Input>) -> Result<(), Refusal> {
        let events = rules::step(&mut self.view, input, self.now)?;
        self.unsynced.extend(events.into_iter().map(|event| (self.now, event)));
        Ok(())
    }

    /// Makes the decided events durable, and returns whether there were any.
    pub fn sync(&mut self) -> bool {
        self.step(None).unwrap();
        super::spares::follow_demand(self);
        let batch = std::mem::take(&mut self.unsynced);
        let mut changed = rules::Changed::default();
        for (at, event) in &batch {
            changed.note(event);
            self.journal.push((*at, invariants::stored(event)));
            super::spares::see(&mut self.machine, event);
            self.watch.see(*at, event, &self.machine);
            if let Event::Child(_, ChildEvent::SteerRequested { request, .. })
            | Event::LetterPosted(ParentMessage { id: request, .. }) = event
            {
                assert!(self.posted.insert(*request), "one request sent two messages");
            }
        }
        self.update_inboxes(&changed);
        invariants::after_sync(self);
        super::spares::after_sync(self);
        !batch.is_empty()
    }

    pub fn act_and_answer(&mut self) {
        self.machine.catch_up(&self.view);
        for request in &self.requests {
            if let Input::Launch(admission) = request
                && let Some(handles) = self.view.handles.launched_by(admission.request)
            {
                let first = self.acknowledged.entry(admission.request).or_insert_with(|| handles.to_vec());
                assert_eq!(handles, *first, "a retried launch got other handles");
                assert_eq!(handles.len(), admission.tasks.len(), "a batch was admitted in part");
            }
        }
    }

    pub fn commit(&mut self) {
        self.sync();
        self.act_and_answer();
    }

    /// Picks a child with a request on its way to this daemon. The child may have been ended since it asked.
    pub fn some_speaker(&mut self) -> Option<Handle> {
        let is_late = self.one_in(12);
        let runs = self.machine.runs.iter().filter(|(_, run)| run.has_line && (is_late || run.is_at_work()));
        let handle = self.rng.choice(runs.map(|(handle, _)| *handle).rev().take(8).collect::<Vec<_>>())?;
        // A request comes down the same pipe as what the child did before.
        self.hear_out(handle);
        Some(handle)
    }

    pub fn hear_out(&mut self, handle: Handle) {
        while let Some(observation) = self.machine.runs.get_mut(&handle).unwrap().news.pop_front() {
            self.tell(Input::Observed(handle, observation));
        }
    }

    pub fn replay(&self) -> View {
        let mut view = View::default();
        self.journal.iter().for_each(|(at, event)| view.apply(*at, event));
        view
    }

    /// The old daemon, if any, dies with whatever it had not synced.
    pub fn start_daemon(&mut self) {
        self.unsynced.clear();
        self.machine.lose_daemon();
        self.parents.iter_mut().for_each(|parent| parent.is_connected = false);
        self.view = self.replay();
        let is_dead = |id: &ClientId| self.parents.iter().all(|parent| parent.client != *id);
        let gone = self.view.clients.iter().map(|client| client.id).filter(is_dead).collect();
        self.tell(Input::Recover { process: process(1), gone });
    }

    pub fn uuid(&mut self) -> Uuid {
        Uuid::from_u128(self.rng.u128(..))
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }
}

pub fn process(pid: i32) -> ProcessId {
    ProcessId { machine: "m".repeat(16), boot: "b".repeat(36), namespace: "n".repeat(20), pid, started: u64::MAX }
}

pub fn body(rng: &mut Rng) -> Body {
    Body { hash: Hash([rng.u8(..); 32]), bytes: rng.u64(1..1 << 24), keeping: Keeping::OnDisk }
}

/// Pads the text to the longest that an event holds inline.
pub fn longest_text(content: &str) -> Text {
    Text::Inline(content.to_owned() + &" ".repeat(Text::MAX_INLINE_BYTES - content.len()))
}
