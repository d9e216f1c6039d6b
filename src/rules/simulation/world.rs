//! The daemon's loop, with a list for a journal and a number for a clock.

use std::collections::BTreeMap;

use fastrand::Rng;
use uuid::Uuid;

use super::executor::Machine;
use super::invariants::{self, Watch};
use super::parents::{Parent, SessionFile};
use crate::events::*;
use crate::projections::View;
use crate::rules::{self, Input, Refusal};

#[derive(Clone)]
pub struct World {
    pub rng: Rng,
    pub now: Timestamp,
    pub journal: Vec<(Timestamp, Event)>,
    pub view: View,
    unsynced: Vec<(Timestamp, Event)>,
    pub machine: Machine,
    pub parents: Vec<Parent>,
    pub session_file: SessionFile,
    /// What the user's settings say now.
    pub limits: Limits,
    /// Every launch and steer so far, any of which may be sent again.
    pub requests: Vec<Input>,
    /// The launches that have been answered.
    pub acknowledged: BTreeMap<RequestId, Handle>,
    pub watch: Watch,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut world = Self {
            rng: Rng::with_seed(seed),
            now: Timestamp(1_800_000_000_000),
            journal: Vec::new(),
            view: View::default(),
            unsynced: Vec::new(),
            machine: Machine::default(),
            parents: Vec::new(),
            session_file: SessionFile::default(),
            limits: Limits { max_running: 3, max_queued: 2, ..Limits::default() },
            requests: Vec::new(),
            acknowledged: BTreeMap::new(),
            watch: Watch::default(),
        };
        world.start_daemon();
        world
    }

    pub fn submit(&mut self, input: Input) -> Result<(), Refusal> {
        self.step(Some(input))
    }

    /// For the inputs that cannot be refused.
    pub fn tell(&mut self, input: Input) {
        self.submit(input).unwrap();
    }

    fn step(&mut self, input: Option<Input>) -> Result<(), Refusal> {
        let events = rules::step(&mut self.view, input, self.now)?;
        self.unsynced.extend(events.into_iter().map(|event| (self.now, event)));
        Ok(())
    }

    /// Whether there was anything to write.
    pub fn sync(&mut self) -> bool {
        self.step(None).unwrap();
        let batch = std::mem::take(&mut self.unsynced);
        for (at, event) in &batch {
            self.journal.push((*at, invariants::stored(event)));
            self.watch.see(*at, event, &self.machine);
        }
        invariants::after_sync(self);
        !batch.is_empty()
    }

    pub fn act_and_answer(&mut self) {
        self.machine.catch_up(&self.view);
        for request in &self.requests {
            if let Input::Launch(admission) = request
                && let Some(&[handle, ..]) = self.view.handles.launched_by(admission.request)
            {
                let first = *self.acknowledged.entry(admission.request).or_insert(handle);
                assert_eq!(handle, first, "a retried launch got another handle");
            }
        }
    }

    pub fn commit(&mut self) {
        self.sync();
        self.act_and_answer();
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

/// As large as a text can make an event.
pub fn longest_text(content: &str) -> Text {
    Text::Inline(content.to_owned() + &" ".repeat(Text::MAX_INLINE_BYTES - content.len()))
}
