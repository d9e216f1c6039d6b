//! Workflow scripts: where they are saved, and the process that runs one. Nothing here knows of the journal.

pub mod engine;
pub mod library;
mod limits;
mod messages;
mod process;

pub use messages::*;
pub use process::{ScriptFault, ScriptProcess};

/// Raised when a change to the globals could make a stored script replay differently.
pub const DIALECT: u32 = 1;
/// What `command: "help"` returns, before the list of saved workflows.
pub const GUIDE: &str = include_str!("guide.md");
