//! Work on the user's files: worktrees, integration, gated commits and the writer lease.

mod checkout;
pub mod gate;
mod git;
mod integration;
pub mod lease;
mod snapshot;
#[cfg(test)]
mod tests;
mod transaction;
mod worktree;

pub use checkout::Checkout;
pub use git::Git;
pub use integration::{Integration, Order};
pub use transaction::{CheckoutLock, LockFolder};
pub use worktree::{Place, Work, Worktree};
