//! Where a child may work, and how much.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Isolation {
    #[default]
    Shared,
    Worktree,
    /// A worktree where one is possible.
    Auto,
}

/// What one task may use. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskLimits {
    pub requests: Option<u32>,
    pub tool_calls: Option<u32>,
    pub cost_usd: Option<f64>,
}

/// Pi's own, then those of common research extensions.
pub const READ_ONLY_TOOLS: [&str; 9] =
    ["read", "grep", "find", "ls", "web_search", "web_fetch", "web_research", "resolve-library-id", "query-docs"];

pub fn is_read_only(tool: &str) -> bool {
    READ_ONLY_TOOLS.contains(&tool)
}
