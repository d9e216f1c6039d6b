//! A role as resolved, with the source of each value.

use super::skills::Skills;
use super::tools::Tools;
use crate::events::{Effort, Isolation, TaskLimits};
use crate::settings::source::{Place, Problem, Sourced};
use crate::settings::{ModelChoice, ModelName, Settings, TaskDefaults};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Role {
    pub name: String,
    pub advertise: Sourced<bool>,
    pub description: Sourced<String>,
    /// Empty if there are none.
    pub instructions: Sourced<String>,
    pub model: Sourced<Option<ModelName>>,
    /// `model_for` weighs this against an effort that the model's name ends in.
    pub effort: Sourced<Option<Effort>>,
    pub prewalk: Sourced<Option<ModelName>>,
    pub tools: Tools,
    pub isolation: Sourced<Isolation>,
    pub max_requests: Sourced<Option<u32>>,
    pub max_tool_calls: Sourced<Option<u32>>,
    pub max_cost_usd: Sourced<Option<f64>>,
    pub timeout_ms: Sourced<Option<u64>>,
    pub skills: Sourced<Skills>,
    /// Names of usable roles, never aliases.
    pub spawn: Sourced<Vec<String>>,
    pub messaging: Sourced<bool>,
    pub gated: Sourced<bool>,
    /// What the project may change only once the user has trusted it.
    pub held_back: Vec<Problem>,
    /// Whether `effort` comes from a later source than `model`.
    pub(super) effort_overrides_model: bool,
}

impl Role {
    pub fn limits(&self) -> TaskLimits {
        TaskLimits {
            requests: self.max_requests.value,
            tool_calls: self.max_tool_calls.value,
            cost_usd: self.max_cost_usd.value,
        }
    }

    /// The role's tools that the parent can call, or the `requested` ones if all are among those.
    pub fn tools_for(&self, callable: &[String], requested: Option<&[String]>) -> Result<Vec<String>, String> {
        self.tools.cut(callable, requested).map_err(|cause| format!("the role {} {cause}", self.name))
    }

    /// The role's model and effort. `catalog` holds `provider/id`s.
    pub fn model_for(&self, catalog: &[String]) -> Result<ModelChoice, String> {
        let choice = self.choose(&self.model, catalog)?;
        let own = self.effort.value;
        let effort = if self.effort_overrides_model { own } else { choice.effort.or(own) };
        Ok(ModelChoice { effort, ..choice })
    }

    /// The model that takes over after the first edit. No model means no change.
    pub fn prewalk_for(&self, catalog: &[String]) -> Result<ModelChoice, String> {
        self.choose(&self.prewalk, catalog)
    }

    fn choose(&self, name: &Sourced<Option<ModelName>>, catalog: &[String]) -> Result<ModelChoice, String> {
        let choice = name.value.as_ref().map_or(Ok(ModelChoice::default()), |name| name.choose(catalog));
        choice.map_err(|cause| {
            let placed = name.source.as_ref().map(|place: &Place| place.problem(&cause).to_string());
            format!("the role {} cannot be used: {}", self.name, placed.unwrap_or(cause))
        })
    }
}

impl Settings {
    /// A role that sets a limit, even to none, has no use for the default.
    pub fn task_defaults(&self, role: Option<&Role>) -> TaskDefaults {
        let mut defaults = self.task_defaults;
        if let Some(role) = role {
            defaults.limits.requests.take_if(|_| role.max_requests.source.is_some());
            defaults.limits.tool_calls.take_if(|_| role.max_tool_calls.source.is_some());
            defaults.timeout_ms.take_if(|_| role.timeout_ms.source.is_some());
        }
        defaults
    }
}
