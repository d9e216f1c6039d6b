//! The settings in `subagents.json`, and the reading of configuration files that `roles` shares. Knows nothing of
//! the journal or of roles.

pub mod chosen;
pub mod document;
pub mod forms;
mod model;
pub mod source;
pub mod spelling;
mod toolset;
mod trust;
mod values;

pub use crate::events::Toolset;
pub use model::{ModelChoice, ModelName};
pub use source::{Problem, Sourced};
pub use toolset::{InputRouting, TaskDefaults};
pub use trust::{HOW_TO_TRUST, Project, Trust};
pub use values::Settings;

/// A broken settings file. Nothing launches until it is corrected, since it may hold restrictions.
pub type Error = Problem;
