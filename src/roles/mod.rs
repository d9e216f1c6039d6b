//! Roles, read afresh for each launch. Each file gives definitions, and a role is the fold of those with its name.
//!
//! `definition` and `briefing` import each other, because `briefing` reads one group of the keys of a definition.

mod agent_file;
mod briefing;
mod built_in;
mod ceiling;
mod config;
mod definition;
mod edit;
mod entries;
mod folder;
mod front_matter;
#[cfg(test)]
mod fuzz;
mod keys;
mod library;
mod loader;
mod overview;
mod packages;
mod parsed_files;
mod places;
mod resolve;
mod role;
#[cfg(test)]
mod schema;
mod session;
pub mod shell;
mod skills;
#[cfg(test)]
mod tests;
mod tools;

pub use briefing::Memory;
pub use config::Config;
pub use edit::{Choice, set_role};
pub use library::Roles;
pub use loader::{load, load_with};
pub use overview::Overview;
pub use places::UserDirs;
pub use role::Role;
pub use session::SessionFacts;
pub use skills::Skills;
pub use tools::{READ_ONLY_TOOLS, tool_name};
