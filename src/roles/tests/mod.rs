//! Files in, settings and roles out.

mod agent_files;
mod editing;
mod json_files;
mod launches;
mod models;
mod other_products;
mod places;
mod projects;
mod trust;

use std::path::PathBuf;

use super::{Config, Role, UserDirs, load, loader};
use crate::settings::{Error, ModelCatalog, Project, Trust};

const PI_TOOLS: &str = "read grep find ls edit write bash";
const CATALOG: &str =
    "deepseek/deepseek-v4-flash one/twin two/twin one/solo router/qwen/coder:free local/tuned:high local/tuned";

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

fn catalog() -> ModelCatalog {
    ModelCatalog { available: words(CATALOG), ..ModelCatalog::default() }
}

fn with_keys(keys: &str) -> Home {
    Home::with([("agent/agents/mine.md", format!("---\n{keys}\n---\nDo it.\n"))])
}

fn spawnable(config: &Config, lead: &str) -> String {
    let roles = config.roles.spawnable_by(config.roles.find(lead).unwrap());
    roles.map(|role| role.name.as_str()).collect::<Vec<_>>().join(" ")
}

/// The role's tools under a parent with Pi's default ones and two MCP servers.
fn tools(role: &Role) -> String {
    let callable = words("read bash edit write subagent mcp__my_docs__find mcp__my_docs__drop mcp__db__query");
    role.tools_for(&callable, None).unwrap().join(" ")
}

/// The role's model and effort, with `-` for the parent's.
fn model(role: &Role) -> String {
    let choice = role.model_for(&catalog()).unwrap();
    format!("{} {}", choice.model.unwrap_or("-".into()), choice.effort.map_or("-".into(), |it| it.to_string()))
}

#[track_caller]
fn assert_holds(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

/// An agent directory, `agent`, beside a home directory, `home`, and a trusted project, `project`.
pub struct Home(tempfile::TempDir);

impl Home {
    pub fn with<'a>(files: impl IntoIterator<Item = (&'a str, impl AsRef<[u8]>)>) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        for (path, content) in files {
            std::fs::create_dir_all(home.path(path).parent().unwrap()).unwrap();
            std::fs::write(home.path(path), content).unwrap();
        }
        home
    }

    pub fn config(&self) -> Config {
        self.load().unwrap()
    }

    fn load(&self) -> Result<Config, Error> {
        self.load_as(Trust::Explicit)
    }

    fn load_as(&self, trust: Trust) -> Result<Config, Error> {
        load(&self.user(), Some(Project { dir: &self.path("project"), trust }))
    }

    fn user(&self) -> UserDirs {
        UserDirs::new(&self.path("agent"), |name| (name == "HOME").then(|| self.path("home").display().to_string()))
    }

    fn role(&self, name: &str) -> Role {
        self.config().roles.find(name).unwrap().clone()
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }
}
