//! The spares that are neither adopted nor proven gone, and what the executor owes each.

use crate::events::{ClientId, ProcessId, RunId, SpareEvent};

#[derive(Clone, Debug, PartialEq)]
pub struct Spare {
    pub run: RunId,
    pub owner: ClientId,
    pub supervisor: Option<ProcessId>,
    pub process: Option<ProcessId>,
    pub is_ready: bool,
    pub state: SpareState,
    /// Records were lost while it was there, so a missing event proves nothing.
    pub has_gaps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SpareState {
    Waiting,
    Retired,
    Unconfirmed,
}

/// The first two happen at most once, since recovery retires every spare. The others are repeated until answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SpareIntent {
    Supervise,
    Spawn,
    Terminate,
    AwaitProof,
}

impl Spare {
    pub fn is_waiting(&self) -> bool {
        self.state == SpareState::Waiting
    }

    /// Pi is started only after its supervisor is on record.
    pub fn ran_nothing(&self) -> bool {
        self.supervisor.is_none() && !self.has_gaps
    }

    pub fn intent(&self) -> Option<SpareIntent> {
        match (self.state, &self.supervisor, &self.process) {
            (SpareState::Waiting, None, _) => Some(SpareIntent::Supervise),
            (SpareState::Waiting, Some(_), None) => Some(SpareIntent::Spawn),
            (SpareState::Waiting, Some(_), Some(_)) => None,
            (SpareState::Retired, ..) => Some(SpareIntent::Terminate),
            (SpareState::Unconfirmed, ..) => Some(SpareIntent::AwaitProof),
        }
    }
}

/// The spares, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spares(Vec<Spare>);

impl Spares {
    pub fn iter(&self) -> impl Iterator<Item = &Spare> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, run: RunId) -> Option<&Spare> {
        self.iter().find(|spare| spare.run == run)
    }

    pub fn waiting_for(&self, owner: ClientId) -> impl Iterator<Item = &Spare> {
        self.iter().filter(move |spare| spare.is_waiting() && spare.owner == owner)
    }

    pub(super) fn allow_for_loss(&mut self) {
        self.0.iter_mut().for_each(|spare| spare.has_gaps = true);
    }

    pub(super) fn apply(&mut self, run: RunId, event: &SpareEvent) {
        match (event, self.0.iter_mut().find(|spare| spare.run == run)) {
            (&SpareEvent::Requested { owner }, _) => self.0.push(Spare {
                run,
                owner,
                supervisor: None,
                process: None,
                is_ready: false,
                state: SpareState::Waiting,
                has_gaps: false,
            }),
            (_, None) => {}
            (SpareEvent::Supervised(id), Some(spare)) => spare.supervisor = Some(id.clone()),
            (SpareEvent::Spawned(id), Some(spare)) => spare.process = Some(id.clone()),
            (SpareEvent::Ready, Some(spare)) => spare.is_ready = true,
            (SpareEvent::Retired(_), Some(spare)) => spare.state = SpareState::Retired,
            (SpareEvent::CleanupUnconfirmed(_), Some(spare)) => spare.state = SpareState::Unconfirmed,
            (SpareEvent::Adopted(_) | SpareEvent::CleanupConfirmed { .. }, _) => self.0.retain(|it| it.run != run),
        }
    }
}
