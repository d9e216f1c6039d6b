//! Work on the user's files: worktrees, integration, gated commits and the writer lease.

mod checkout;
mod evidence_command;
mod gate;
mod git;
mod integration;
mod job;
pub mod lease;
mod snapshot;
mod steward;
#[cfg(test)]
mod tests;
mod transaction;
mod worktree;

pub use checkout::Checkout;
pub use gate::{Change, Evidence};
pub use git::Git;
pub use job::Job;
pub(super) use steward::Steward;
pub use transaction::Desk;
pub use worktree::Place;
