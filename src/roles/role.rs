//! A role as resolved, with the source of each value.

use std::sync::Arc;

use super::briefing::RoleBriefing;
use super::places::Origin;
use super::skills::Skills;
use super::tools::Tools;
use crate::base::ApplyMode;
use crate::events::{Effort, Isolation, TaskLimits};
use crate::settings::source::{Problem, Sourced};
use crate::settings::{ModelCatalog, ModelChoice, ModelName, Settings, TaskDefaults};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Role {
    pub name: String,
    /// Whose folder its agent file lies in.
    pub origin: Origin,
    pub advertise: Sourced<bool>,
    pub description: Sourced<String>,
    /// Empty if there are none.
    pub instructions: Sourced<Arc<str>>,
    pub model: Sourced<Option<ModelName>>,
    /// Tried in order if `model` is not available, and after a lasting failure of its provider.
    pub fallback_models: Sourced<Vec<ModelName>>,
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
    /// Names of roles, never aliases, and patterns with `*`. `Roles::spawnable_by` gives the roles.
    pub spawn: Sourced<Vec<String>>,
    pub messaging: Sourced<bool>,
    pub gated: Sourced<bool>,
    pub briefing: RoleBriefing,
    /// What would make it behave otherwise in the product that its file was written for.
    pub differences: Vec<Problem>,
    /// `None` leaves it to the setting.
    pub apply: Sourced<Option<ApplyMode>>,
    /// The name of a trusted command.
    pub check: Sourced<Option<String>>,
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

    pub fn names_a_model(&self) -> bool {
        self.model.value.is_some() || self.prewalk.value.is_some()
    }

    /// The role's model and effort.
    pub fn model_for(&self, catalog: &ModelCatalog) -> Result<ModelChoice, Problem> {
        let choice = self.choose(&self.model, &self.fallback_models.value, catalog)?;
        let own = self.effort.value;
        let effort = if self.effort_overrides_model { own } else { choice.effort.or(own) };
        Ok(ModelChoice { effort, ..choice })
    }

    /// The model that takes over after the first edit. No model means no change.
    pub fn prewalk_for(&self, catalog: &ModelCatalog) -> Result<ModelChoice, Problem> {
        self.choose(&self.prewalk, &[], catalog)
    }

    fn choose(
        &self,
        name: &Sourced<Option<ModelName>>,
        fallbacks: &[ModelName],
        catalog: &ModelCatalog,
    ) -> Result<ModelChoice, Problem> {
        // No built-in role names a model, so every name has a source.
        let Sourced { value: Some(name), source: Some(place) } = name else { return Ok(ModelChoice::default()) };
        name.choose(catalog, fallbacks).map_err(|cause| place.problem(cause))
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
