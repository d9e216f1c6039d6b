//! The spares that are neither adopted nor proven gone, and what the executor owes each.

use super::{Lifecycle, ProcessPhase, Subject};
use crate::events::{ClientId, ProcessId, RunId, SpareEvent};

#[derive(Clone, Debug, PartialEq)]
pub struct Spare {
    pub run: RunId,
    pub owner: ClientId,
    pub supervisor: Option<ProcessId>,
    pub process: Option<ProcessId>,
    pub is_ready: bool,
    pub state: SpareState,
    /// Whether records were lost during its life, in which case a missing event proves nothing.
    pub has_gaps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SpareState {
    Waiting,
    Retired,
    Unconfirmed,
}

impl Spare {
    pub fn is_waiting(&self) -> bool {
        self.state == SpareState::Waiting
    }

    pub fn lifecycle(&self) -> Lifecycle<'_> {
        Lifecycle {
            subject: Subject::Spare(self.run),
            run: self.run,
            phase: match self.state {
                SpareState::Waiting => ProcessPhase::Wanted,
                SpareState::Retired => ProcessPhase::Ending,
                SpareState::Unconfirmed => ProcessPhase::Unconfirmed,
            },
            supervisor: self.supervisor.as_ref(),
            process: self.process.as_ref(),
            has_gaps: self.has_gaps,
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
