//! Supervises processes, and proves that they are gone. All that it knows of Pi is how to see a login being refreshed.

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

/// This variable holds a child's run id. Descendants inherit it, so they can be found by it after they are orphaned.
pub const RUN_MARKER: &str = "PI_SUBAGENT_RUN_ID";
