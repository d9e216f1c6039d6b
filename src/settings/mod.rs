//! The settings in `subagents.json`, and the reading of configuration files that `roles` shares. Knows nothing of
//! the journal or of roles.

pub mod chosen;
pub mod document;
pub mod forms;
mod loader;
mod model;
mod model_family;
pub mod source;
pub mod spelling;
mod toolset;
mod trust;
mod values;

pub use crate::events::Toolset;
pub use loader::{ProjectDirs, SETTINGS_FILE, load};
#[cfg(test)]
pub use model::ModelAliases;
pub use model::{ModelCatalog, ModelChoice, ModelName, ModelNames};
pub use source::{Problem, Sourced};
pub use toolset::{InputRouting, TaskDefaults};
pub use trust::{HOW_TO_TRUST, Project, Trust};
pub use values::Settings;

/// A broken settings file. Nothing launches until it is corrected, since it may hold restrictions.
pub type Error = Problem;
