//! Processes and the proof that they are gone. Of Pi it knows only how to see a login being refreshed.

pub mod exit;
#[cfg(test)]
mod fuzz;
pub mod grace_period;
pub mod identity;
pub mod lock;
pub mod receipt;
pub mod supervisor;
pub mod table;
pub mod tracker;
pub mod tree;

/// Holds a child's run id. Descendants inherit it, so it finds them after their ancestry is lost.
pub const RUN_MARKER: &str = "PI_SUBAGENT_RUN_ID";
