//! Settings and roles, read afresh for each launch. Knows nothing of the journal.

mod chosen;
mod document;
mod edit;
mod forms;
#[cfg(test)]
mod fuzz;
mod loader;
mod model;
mod overview;
mod roles;
#[cfg(test)]
mod schema;
mod source;
mod spelling;
#[cfg(test)]
mod tests;
mod toolset;
mod trust;
mod values;

pub use edit::{Choice, set_role};
pub use loader::{Config, load, load_with};
pub use model::{ModelChoice, ModelName};
pub use overview::Overview;
pub use roles::{READ_ONLY_TOOLS, Role, Skills, tool_name};
pub use source::{Problem, Sourced};
pub use toolset::{InputRouting, Toolset};
pub use trust::{HOW_TO_TRUST, Project, Trust};
pub use values::Settings;

/// A broken settings file. Nothing launches until it is corrected, since it may hold restrictions.
pub type Error = Problem;
