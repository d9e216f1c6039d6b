//! Work on the user's files: worktrees, integration, gated commits and the writer lease.

mod checkout;
mod gate;
mod git;
mod integration;
mod job;
pub mod lease;
mod runner;
mod snapshot;
mod supervised;
#[cfg(test)]
mod tests;
mod transaction;
mod worktree;

pub use checkout::Checkout;
pub use gate::{Change, Evidence};
pub use git::Git;
pub use job::Job;
pub(super) use runner::WorkspaceRunner;
pub use transaction::CheckoutLock;
pub use worktree::Place;
