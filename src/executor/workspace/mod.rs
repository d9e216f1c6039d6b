//! Carries out workspace intents, using `crate::workspace` for the work on the files.

mod briefing;
mod job;
mod review;
mod runner;
mod settle;
mod supervised;

pub(super) use briefing::adapt_to_worktree;
pub use job::Job;
pub(super) use runner::WorkspaceRunner;
