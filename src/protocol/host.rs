//! The parent Pi as it is at the moment of a launch. This holds credentials, so it is never stored or logged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::settings::{Project, Toolset, Trust};

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields = nullable)]
pub struct Host {
    pub cwd: String,
    #[ts(type = "Record<string, string>")]
    pub env: BTreeMap<String, String>,
    pub node: String,
    pub cli: String,
    /// Our extension for children.
    pub probe_extension: String,
    /// The extensions given with `-e`.
    pub extensions: Vec<String>,
    /// The other words of the parent's command line that bind its children too.
    pub flags: Vec<String>,
    /// The value of `--api-key`.
    pub api_key: Option<String>,
    /// `None` under `--no-session`.
    pub session_file: Option<String>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub models: Vec<Model>,
    /// The models that the session is confined to, if it is.
    pub scoped_models: Option<Vec<String>>,
    pub active_tools: Vec<String>,
    /// The tools that are not active, and that the parent can still reach through another tool.
    pub callable_tools: Vec<String>,
    pub all_tools: Vec<String>,
    /// The patterns of `--exclude-tools`.
    pub excluded_tools: Vec<String>,
    /// The directories that the user has just agreed to trust; `None` where the user cannot be asked.
    pub trusted_dirs: Option<Vec<String>>,
    /// The project whose settings and roles count.
    pub trusted_project: Option<String>,
    /// How far Pi trusts that project.
    #[serde(default)]
    #[ts(as = "Option<Trust>", optional)]
    pub trust: Trust,
    /// The parent was started with `--no-approve`.
    pub refuses_projects: bool,
    /// The extensions that the parent has loaded from its project.
    pub project_extensions: Vec<String>,
    /// The toolset whose defaults hold, if the call was not written for the configured one.
    pub defaults: Option<Toolset>,
}

impl Host {
    /// Whether the parent has a terminal, in which its user can answer a question.
    pub fn can_ask_user(&self) -> bool {
        self.trusted_dirs.is_some()
    }

    pub fn project(&self) -> Option<Project<'_>> {
        self.trusted_project.as_ref().map(|dir| Project { dir: dir.as_ref(), trust: self.trust })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Model {
    /// `provider/model-id`.
    pub id: String,
    pub efforts: Vec<String>,
}
