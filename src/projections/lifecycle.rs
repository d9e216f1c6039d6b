//! The life of a supervised Pi, which is the same for a child and for a spare:
//!
//! ```text
//! Supervise → Supervised → Spawn → Spawned → Terminate → CleanupConfirmed
//!                                                     ↘ CleanupUnconfirmed → AwaitProof → CleanupConfirmed
//! ```
//!
//! Intents and the events that answer them alternate. The executor and a repair both work from this description.

use crate::events::{ChildEvent, Doubt, Handle, Leftovers, ProcessId, Proof, RunId, SpareEvent};

/// Says whose processes these are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Child(Handle),
    Spare(RunId),
}

#[derive(Clone, Copy, Debug)]
pub struct Lifecycle<'a> {
    pub subject: Subject,
    pub run: RunId,
    pub phase: ProcessPhase,
    pub supervisor: Option<&'a ProcessId>,
    pub process: Option<&'a ProcessId>,
    /// Whether records were lost during this life, in which case a missing event proves nothing.
    pub has_gaps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessPhase {
    /// The processes should be running.
    Wanted,
    /// The processes have to end, and their cleanup has not been reported yet.
    Ending,
    Unconfirmed,
    Gone,
}

/// `Supervise` and `Spawn` are carried out at most once, since recovery ends every run that has begun. The others are
/// repeated until they are answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ProcessIntent {
    Supervise,
    Spawn,
    Terminate,
    AwaitProof,
}

/// An answer to a `ProcessIntent`. It is stored as an event of its subject.
#[derive(Clone, Debug, PartialEq)]
pub enum ProcessEvent {
    Supervised(ProcessId),
    Spawned(ProcessId),
    CleanupConfirmed { proof: Proof, leftovers: Leftovers },
    CleanupUnconfirmed(Doubt),
}

impl Lifecycle<'_> {
    pub fn intent(&self) -> Option<ProcessIntent> {
        match (self.phase, self.supervisor, self.process) {
            (ProcessPhase::Wanted, None, _) => Some(ProcessIntent::Supervise),
            (ProcessPhase::Wanted, Some(_), None) => Some(ProcessIntent::Spawn),
            (ProcessPhase::Ending, ..) => Some(ProcessIntent::Terminate),
            (ProcessPhase::Unconfirmed, ..) => Some(ProcessIntent::AwaitProof),
            (ProcessPhase::Wanted, Some(_), Some(_)) | (ProcessPhase::Gone, ..) => None,
        }
    }

    /// Pi is started only after its supervisor is on record, so a run without one needs no cleanup.
    pub fn ran_nothing(&self) -> bool {
        self.supervisor.is_none() && !self.has_gaps
    }
}

impl ProcessEvent {
    pub fn never_started() -> Self {
        Self::CleanupConfirmed { proof: Proof::NeverStarted, leftovers: Leftovers::default() }
    }
}

impl From<ProcessEvent> for ChildEvent {
    fn from(event: ProcessEvent) -> Self {
        match event {
            ProcessEvent::Supervised(id) => Self::SupervisorStarted(id),
            ProcessEvent::Spawned(id) => Self::ProcessSpawned(id),
            ProcessEvent::CleanupConfirmed { proof, leftovers } => Self::CleanupConfirmed { proof, leftovers },
            ProcessEvent::CleanupUnconfirmed(doubt) => Self::CleanupUnconfirmed(doubt),
        }
    }
}

impl From<ProcessEvent> for SpareEvent {
    fn from(event: ProcessEvent) -> Self {
        match event {
            ProcessEvent::Supervised(id) => Self::Supervised(id),
            ProcessEvent::Spawned(id) => Self::Spawned(id),
            ProcessEvent::CleanupConfirmed { proof, leftovers } => Self::CleanupConfirmed { proof, leftovers },
            ProcessEvent::CleanupUnconfirmed(doubt) => Self::CleanupUnconfirmed(doubt),
        }
    }
}
