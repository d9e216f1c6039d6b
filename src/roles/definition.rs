//! What one file says of one role.

use std::sync::Arc;

use super::briefing::GivenBriefing;
use super::places::Origin;
use super::skills::SkillNames;
use crate::base::ApplyMode;
use crate::events::{CommandRules, Effort, Isolation};
use crate::settings::ModelName;
use crate::settings::source::{Owner, Place, Problem, Sourced, quoted};

pub const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    BuiltIn,
    /// Takes the place of a built-in role or an earlier agent file.
    AgentFile,
    /// Changes the values it gives. Under an alias, it makes that name a role of its own.
    Entry,
    /// As `Entry`, but an alias stands for its role.
    Profile,
    /// As `Profile`, but never makes a role.
    Preference,
}

/// `None` is left as it was.
pub type Given<T> = Option<Sourced<T>>;

pub fn take<T: Clone>(slot: &mut Sourced<T>, given: &Given<T>) {
    if let Some(given) = given {
        slot.clone_from(given);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub name: String,
    pub kind: Kind,
    pub place: Option<Place>,
    pub origin: Origin,
    /// Why the role cannot be used.
    pub flaw: Option<Problem>,
    /// What would make the role behave otherwise in its own product.
    pub differences: Vec<Problem>,
    /// Keys that change nothing in any product.
    pub unused: Vec<Problem>,
    pub aliases: Given<Vec<String>>,
    pub enabled: Given<bool>,
    pub advertise: Given<bool>,
    pub description: Given<String>,
    pub instructions: Given<Arc<str>>,
    pub model: Given<Option<ModelName>>,
    pub fallback_models: Given<Vec<ModelName>>,
    pub effort: Given<Option<Effort>>,
    pub prewalk: Given<Option<ModelName>>,
    pub tools: Given<Vec<String>>,
    pub disallowed_tools: Given<Vec<String>>,
    /// The rules for `bash` that came with `tools`, with `disallowed_tools` and under `permission`.
    pub listed_commands: Given<CommandRules>,
    pub denied_commands: Given<CommandRules>,
    pub permitted_commands: Given<CommandRules>,
    pub readonly: Given<bool>,
    pub workspace_only: Given<bool>,
    pub extension_tools: Given<bool>,
    pub isolation: Given<Isolation>,
    pub max_requests: Given<Option<u32>>,
    pub max_tool_calls: Given<Option<u32>>,
    pub max_cost_usd: Given<Option<f64>>,
    pub timeout_ms: Given<Option<u64>>,
    pub skills: Given<SkillNames>,
    pub spawn: Given<Vec<String>>,
    pub messaging: Given<bool>,
    pub gated: Given<bool>,
    pub briefing: GivenBriefing,
    pub apply: Given<Option<ApplyMode>>,
    pub check: Given<Option<String>>,
}

impl Definition {
    pub fn new(name: &str, kind: Kind, place: &Place) -> Self {
        let name = role_name(name);
        let is_allowed = |c: char| c.is_alphanumeric() || "-_.:/+@".contains(c) || (!c.is_ascii() && !c.is_control());
        let flaw = (name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(is_allowed)).then(|| {
            place.problem(format!("{} cannot name a role: use up to 64 letters, digits and hyphens", quoted(&name)))
        });
        Self { name, kind, place: Some(place.clone()), flaw, ..Self::default() }
    }

    pub fn is_projects(&self) -> bool {
        self.place.as_ref().is_some_and(|place| place.owner == Owner::Project)
    }
}

/// "Code Reviewer" and `code-reviewer` are one name.
pub fn role_name(written: &str) -> String {
    crate::text::printable(&written.split_whitespace().collect::<Vec<_>>().join("-")).to_lowercase()
}
