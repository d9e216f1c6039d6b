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
