//! Work on the user's files: worktrees, integration, gated commits and the writer lease.
//!
//! A worktree's life runs through `prepare`, `capture`, `integration` and `Worktree::remove`. The child has a
//! `repository` of its own, and our snapshots lie in a private `store`, so the user's `.git` is almost only read.
//!
//! `worktree`, `capture` and `ignored` import each other, because a worktree records the state of its ignored files at
//! the start, and a capture compares with that.

mod capture;
mod checkout;
mod commits;
mod conflicts;
mod diff;
pub mod environment;
mod fitness;
pub mod gate;
mod git;
mod ignored;
mod integration;
pub mod lease;
mod merge;
mod place;
mod prepare;
mod provide;
mod repository;
mod snapshot;
mod staging;
mod store;
mod taken_back;
#[cfg(test)]
mod tests;
mod transaction;
mod tree;
mod undo;
mod upgrade;
mod worktree;

pub use capture::{Captured, Work};
pub use checkout::Checkout;
pub use conflicts::CHILDS_VERSION_SUFFIX;
pub use git::Git;
pub use integration::{Integration, IntegrationOptions};
pub use place::Place;
pub use transaction::{CheckoutLock, LockFolder};
pub use tree::remove_tree;
pub use undo::UndoRecord;
pub use worktree::Worktree;
