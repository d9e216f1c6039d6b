//! The command line and environment of a child.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Orders, Seed};
use crate::events::{Effort, RunId};
use crate::process::RUN_MARKER;
use crate::process::supervisor::Go;

const MCP_PREFIX: &str = "mcp__";
const MCP_RESOURCE_TOOLS: [&str; 3] = ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];
/// These describe the parent's session. Pi sets its own for the child's commands.
const SESSION_VARIABLES: [&str; 5] =
    ["PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL"];

/// Everything needed to start one child. It holds the environment, so it stays in memory.
#[derive(Clone)]
pub struct Plan {
    pub node: PathBuf,
    pub cli: String,
    pub agent_dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// The probe's extension comes first, so that its refusal comes before any other hook.
    pub extensions: Vec<String>,
    pub orders: Orders,
    /// The parent's other tools.
    pub unselected_tools: Vec<String>,
    pub model: String,
    pub effort: Option<Effort>,
    pub session_file: Option<PathBuf>,
    pub seed: Option<Seed>,
    pub depth: u32,
    pub trust_project: bool,
    pub parent_pid: Option<i32>,
    /// What a gated child may have run as evidence.
    pub trusted_commands: BTreeMap<String, Vec<String>>,
}

impl Plan {
    pub(super) fn go(&self, run: RunId, umask: u32) -> Go {
        let mut env = self.env.clone();
        env.retain(|name, _| !SESSION_VARIABLES.contains(&name.as_str()));
        env.insert(RUN_MARKER.into(), run.to_string());
        env.insert("PI_SUBAGENT_DEPTH".into(), self.depth.to_string());
        // The parent's may be relative to another directory.
        env.insert("PI_CODING_AGENT_DIR".into(), self.agent_dir.display().to_string());
        Go { program: self.node.clone(), args: self.args(), cwd: self.cwd.clone(), env, umask }
    }

    fn args(&self) -> Vec<String> {
        let (mut args, tools) = (vec![self.cli.clone()], self.orders.all_tools());
        let mut add = |words: &[&str]| args.extend(words.iter().map(|word| (*word).to_owned()));
        add(&["--mode", "rpc"]);
        match &self.session_file {
            Some(file) => add(&["--session", &file.display().to_string()]),
            None => add(&["--no-session"]),
        }
        if tools.is_empty() {
            add(&["--no-tools"]);
        } else {
            add(&["--tools", &tools.join(",")]);
        }
        // `--tools` alone leaves MCP tools within reach of nested calls, unless it names one.
        let mut excluded: Vec<_> = self.unselected_tools.iter().map(String::as_str).collect();
        if !tools.iter().any(|tool| tool.starts_with(MCP_PREFIX)) {
            excluded.retain(|tool| !tool.starts_with(MCP_PREFIX));
            excluded.push("mcp__*");
            if !tools.iter().any(|tool| MCP_RESOURCE_TOOLS.contains(&tool.as_str())) {
                add(&["--no-mcp"]);
            }
        }
        if !excluded.is_empty() {
            add(&["--exclude-tools", &excluded.join(",")]);
        }
        if self.trust_project {
            add(&["--approve"]);
        }
        self.extensions.iter().for_each(|extension| add(&["-e", extension]));
        args
    }
}
