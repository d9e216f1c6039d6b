//! Work on the user's files: worktrees, integration and gated commits. Everything here blocks.
#![allow(dead_code, reason = "not yet dispatched")]

mod checkout;
mod gate;
mod git;
mod integration;
mod snapshot;
#[cfg(test)]
mod tests;
mod transaction;
mod worktree;
