//! Roles, read afresh for each launch. Each file gives definitions, and a role is the fold of those with its name.

mod agent_file;
mod built_in;
mod ceiling;
mod definition;
mod edit;
mod entries;
#[cfg(test)]
mod fuzz;
mod keys;
mod library;
mod loader;
mod overview;
mod resolve;
mod role;
#[cfg(test)]
mod schema;
mod skills;
#[cfg(test)]
mod tests;
mod tools;

pub use edit::{Choice, set_role};
pub use library::Roles;
pub use loader::{Config, load, load_with};
pub use overview::Overview;
pub use role::Role;
pub use skills::Skills;
pub use tools::{READ_ONLY_TOOLS, tool_name};
