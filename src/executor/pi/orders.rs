//! What the child's half of the extension is told, once, by the probe.

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Orders {
    /// The allowlist.
    pub tools: Vec<String>,
    /// No effort was asked for, so the model gets what it would have started with.
    pub default_thinking: bool,
    /// Paragraphs for the system prompt.
    pub instructions: Vec<String>,
    /// The only skills to show, by path.
    pub skills: Option<Vec<String>>,
    #[ts(type = "Record<string, unknown> | null")]
    pub result_schema: Option<Value>,
    pub spawn: Vec<Spawnable>,
    pub messaging: bool,
    /// Whether it must ask before it runs tools.
    pub counts_tools: bool,
    /// Whether it has the schema tools.
    pub gated: bool,
    pub fence: Option<Fence>,
}

/// Its `edit` and `write` stay out of `checkout`, of which `worktree` is its copy.
#[derive(Clone, Debug, Serialize, TS)]
pub struct Fence {
    pub checkout: String,
    pub worktree: String,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct Spawnable {
    pub name: String,
    pub description: String,
}

impl Orders {
    /// The allowlist, and the tools that the extension adds for these orders.
    pub fn all_tools(&self) -> Vec<String> {
        let own = [
            ("submit_result", self.result_schema.is_some()),
            ("subagent", !self.spawn.is_empty()),
            ("message", self.messaging),
            ("schema_hypothesize", self.gated),
            ("schema_verify", self.gated),
            ("schema_commit", self.gated),
            ("schema_abort", self.gated),
        ];
        let own = own.into_iter().filter(|(name, is_due)| *is_due && !self.tools.iter().any(|tool| tool == name));
        self.tools.iter().cloned().chain(own.map(|(name, _)| name.to_owned())).collect()
    }
}
