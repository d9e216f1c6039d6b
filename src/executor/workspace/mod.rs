//! Carries out workspace intents, using `crate::workspace` for the work on the files.

mod job;
mod runner;
mod supervised;

pub use job::Job;
pub(super) use runner::WorkspaceRunner;
