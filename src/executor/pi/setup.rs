//! What the child's half of the extension is told, once, by the probe.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use crate::events::Briefing;

/// A lead with more roles than this gets the tool that searches them, as in `extension/tools/description.ts`.
const MAX_LISTED_ROLES: usize = 24;

#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ChildSetup {
    #[serde(flatten)]
    pub briefing: Briefing,
    /// No effort was asked for, so the model gets what it would have started with.
    pub default_thinking: bool,
    #[ts(type = "Record<string, unknown> | null")]
    pub result_schema: Option<Value>,
    pub messaging: bool,
    /// Whether it must ask before it runs tools.
    pub counts_tools: bool,
    /// Whether it has the schema tools.
    pub gated: bool,
    /// This is set for a spare that moves into a worktree. It holds the variables that differ there, and `None` for
    /// each that must go.
    pub moved_env: Option<BTreeMap<String, Option<String>>>,
}

impl ChildSetup {
    /// The allowlist, and the tools that the extension adds for this setup.
    pub fn all_tools(&self) -> Vec<String> {
        let own = [
            ("submit_result", self.result_schema.is_some()),
            ("subagent", !self.briefing.spawn.is_empty()),
            ("find_roles", self.briefing.spawn.len() > MAX_LISTED_ROLES),
            ("message", self.messaging),
            ("schema_hypothesize", self.gated),
            ("schema_verify", self.gated),
            ("schema_commit", self.gated),
            ("schema_abort", self.gated),
        ];
        let own =
            own.into_iter().filter(|(name, is_due)| *is_due && !self.briefing.tools.iter().any(|tool| tool == name));
        self.briefing.tools.iter().cloned().chain(own.map(|(name, _)| name.to_owned())).collect()
    }
}
