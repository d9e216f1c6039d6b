//! The folders that hold agent files, for Pi and for other products.

use std::path::{Path, PathBuf};

use crate::settings::source::Owner;

/// The product whose folder a file lies in. It decides what the file's keys and model names mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Pi,
    /// An installed Pi package.
    Package,
    /// `.agents/agents`, which several products read.
    Shared,
    ClaudeCode,
    OpenCode,
    Codex,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AgentFolder {
    pub path: PathBuf,
    pub owner: Owner,
    pub origin: Origin,
}

/// Where the user's own files are.
#[derive(Clone, Debug)]
pub struct UserDirs {
    pub agent_dir: PathBuf,
    pub home: Option<PathBuf>,
    /// The configuration folder of each other product, with the one that wins last.
    products: Vec<(Origin, PathBuf)>,
}

impl UserDirs {
    /// `variable` looks a name up in the user's environment.
    pub fn new(agent_dir: &Path, variable: impl Fn(&str) -> Option<String>) -> Self {
        let dir = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = dir("HOME");
        let in_home = |name| home.as_ref().map(|home| home.join(name));
        let products = [
            (Origin::Codex, dir("CODEX_HOME").or(in_home(".codex"))),
            (Origin::OpenCode, dir("XDG_CONFIG_HOME").or(in_home(".config")).map(|dir| dir.join("opencode"))),
            (Origin::OpenCode, dir("OPENCODE_CONFIG_DIR")),
            (Origin::ClaudeCode, dir("CLAUDE_CONFIG_DIR").or(in_home(".claude"))),
            (Origin::Shared, in_home(".agents")),
        ];
        let products = products.into_iter().filter_map(|(origin, dir)| Some((origin, dir?))).collect();
        Self { agent_dir: agent_dir.into(), home, products }
    }

    pub fn of_this_process(agent_dir: &Path) -> Self {
        Self::new(agent_dir, |name| std::env::var(name).ok())
    }

    pub(super) fn other_products(&self) -> Vec<AgentFolder> {
        self.products.iter().flat_map(|(origin, dir)| agent_folders(dir, Owner::User, *origin)).collect()
    }

    pub(super) fn config_dir(&self, origin: Origin) -> Option<&Path> {
        self.products.iter().find(|(product, _)| *product == origin).map(|(_, dir)| dir.as_path())
    }

    /// The folders of other products in `dirs`, a project's directories from its top down. Where the project is the
    /// home directory they are the user's, and are left out.
    pub(super) fn other_products_in(&self, dirs: &[PathBuf]) -> Vec<AgentFolder> {
        const NAMES: [(Origin, &str); 4] = [
            (Origin::Codex, ".codex"),
            (Origin::OpenCode, ".opencode"),
            (Origin::ClaudeCode, ".claude"),
            (Origin::Shared, ".agents"),
        ];
        let users: Vec<_> = self.products.iter().flat_map(|(_, dir)| dir.canonicalize()).collect();
        let found = dirs.iter().flat_map(|dir| NAMES.map(|(origin, name)| (origin, dir.join(name))));
        found
            .filter(|(_, dir)| dir.canonicalize().is_ok_and(|real| !users.contains(&real)))
            .flat_map(|(origin, dir)| agent_folders(&dir, Owner::Project, origin))
            .collect()
    }
}

/// OpenCode's folder was called `agent` before it was called `agents`, and it reads both.
fn agent_folders(dir: &Path, owner: Owner, origin: Origin) -> Vec<AgentFolder> {
    let names: &[&str] = if origin == Origin::OpenCode { &["agent", "agents"] } else { &["agents"] };
    names.iter().map(|name| AgentFolder { path: dir.join(name), owner, origin }).collect()
}

impl Origin {
    /// For a file or folder that is named on the command line.
    pub(super) fn of_path(path: &Path) -> Self {
        let of_name = |name: &std::ffi::OsStr| match name.to_str()? {
            ".pi" => Some(Self::Pi),
            ".agents" => Some(Self::Shared),
            ".claude" => Some(Self::ClaudeCode),
            ".opencode" | "opencode" => Some(Self::OpenCode),
            ".codex" => Some(Self::Codex),
            _ => None,
        };
        path.iter().rev().find_map(of_name).unwrap_or_default()
    }
}
