//! What can happen to a spare: a Pi that is started ahead of its task.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use super::{ClientId, Doubt, Handle, Leftovers, ProcessId, Proof};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case", prefix = "spare_")]
pub enum SpareEvent {
    /// Asks for a supervisor.
    Requested {
        owner: ClientId,
    },
    /// Asks for Pi. A spare without this event ran nothing.
    Supervised(ProcessId),
    Spawned(ProcessId),
    Ready,
    /// Its run id and its processes are this child's from here on.
    Adopted(Handle),
    /// Asks for the process tree to be ended.
    Retired(Retirement),
    CleanupConfirmed {
        proof: Proof,
        leftovers: Leftovers,
    },
    CleanupUnconfirmed(Doubt),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Retirement {
    /// No launch is expected for it.
    Surplus,
    /// A Pi started now would not be the same.
    Stale,
    Died,
    /// One of its extensions asked the user something, or began a run.
    Restless,
    OwnerLeft,
    DaemonLost,
}
