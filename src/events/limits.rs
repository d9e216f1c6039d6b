//! The settings that hold for all of a session's children together.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub max_running: u32,
    pub max_queued: u32,
    pub max_running_per_provider: Option<u32>,
    pub mailbox_capacity: u32,
    pub max_message_chars: u32,
    /// Children in all, where one that continues another is not counted again.
    pub max_agents: Option<u32>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_running: 8,
            max_queued: 32,
            max_running_per_provider: None,
            mailbox_capacity: 64,
            max_message_chars: 8000,
            max_agents: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub tokens: Option<TokenBudget>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TokenBudget {
    pub limit: u64,
    pub sampling_weight: f64,
    pub prefill_weight: f64,
    /// Children are reminded once this little is left.
    pub reminder_at: u64,
}
