//! Whether a role can be launched in a given session. The model is told only of those that can.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use ts_rs::TS;

use super::{Config, Role};
use crate::events::Isolation;
use crate::settings::{ModelCatalog, Problem};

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
    pub fn obstacles(&self, facts: &SessionFacts) -> BTreeMap<&str, Problem> {
        let catalog = facts.models.is_some().then(|| self.catalog(facts));
        let cwd = facts.cwd.as_ref().and_then(|cwd| cwd.canonicalize().ok());
        let is_outside_git = cwd.is_some_and(|cwd| !cwd.ancestors().any(|dir| dir.join(".git").exists()));
        let obstacle = |role: &Role| {
            let needs_git = role.isolation.source.as_ref().filter(|_| role.isolation.value == Isolation::Worktree);
            let cause =
                "it needs a worktree, and this folder is not in a Git repository: isolation auto works anywhere";
            let of_models = catalog.as_ref().and_then(|it| role.model_for(it).and(role.prewalk_for(it)).err());
            of_models.or(needs_git.filter(|_| is_outside_git).map(|place| place.problem(cause)))
        };
        self.roles.usable().filter_map(|role| Some((role.name.as_str(), obstacle(role)?))).collect()
    }
}
