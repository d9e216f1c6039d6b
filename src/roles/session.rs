//! Whether a role can be launched in a given session. The model is told only of those that can.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use ts_rs::TS;

use super::{Config, Role};
use crate::events::Isolation;
use crate::settings::{ModelCatalog, ModelName, Problem, Sourced};

/// What a launch depends on besides the files. Whatever is `None` is not known, and is taken to be in order.
#[derive(Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SessionFacts {
    pub cwd: Option<PathBuf>,
    /// Each is `provider/model-id`.
    pub models: Option<Vec<String>>,
    pub scoped_models: Option<Vec<String>>,
    pub model: Option<String>,
}

impl Config {
    /// The session's own model counts even if Pi's list lacks it.
    pub fn catalog(&self, facts: &SessionFacts) -> ModelCatalog {
        let mut available = facts.models.clone().unwrap_or_default();
        available.extend(facts.model.clone().filter(|own| !available.contains(own)));
        let aliases = self.settings.model_aliases.clone();
        ModelCatalog { available, scoped: facts.scoped_models.clone(), parent: facts.model.clone(), aliases }
    }

    /// The roles whose files are in order, but that a call with only a role and a prompt could not launch.
    pub fn obstacles<'a>(&'a self, facts: &SessionFacts) -> BTreeMap<&'a str, Problem> {
        let catalog = facts.models.is_some().then(|| self.catalog(facts));
        let cwd = facts.cwd.as_ref().and_then(|cwd| cwd.canonicalize().ok());
        let is_outside_git = cwd.is_some_and(|cwd| !cwd.ancestors().any(|dir| dir.join(".git").exists()));
        // Hundreds of roles name only a few models, and a provider may have hundreds of those.
        let mut known: Vec<(&ModelName, &[ModelName], Option<String>)> = Vec::new();
        let mut missing = |name: &'a Sourced<Option<ModelName>>, fallbacks: &'a [ModelName]| {
            let (catalog, place, name) = (catalog.as_ref()?, name.source.as_ref()?, name.value.as_ref()?);
            let at = known.iter().position(|it| (it.0, it.1) == (name, fallbacks)).unwrap_or_else(|| {
                known.push((name, fallbacks, name.choose(catalog, fallbacks).err()));
                known.len() - 1
            });
            known[at].2.as_ref().map(|cause| place.problem(cause))
        };
        let mut obstacle = |role: &'a Role| {
            let needs_git = role.isolation.source.as_ref().filter(|_| role.isolation.value == Isolation::Worktree);
            let cause =
                "it needs a worktree, and this folder is not in a Git repository: isolation auto works anywhere";
            let of_models = missing(&role.model, &role.fallback_models.value).or_else(|| missing(&role.prewalk, &[]));
            of_models.or(needs_git.filter(|_| is_outside_git).map(|place| place.problem(cause)))
        };
        self.roles.usable().filter_map(|role| Some((role.name.as_str(), obstacle(role)?))).collect()
    }
}
