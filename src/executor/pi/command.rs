//! The command line and environment of a child.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Orders, Seed};
use crate::events::{Effort, RunId};
use crate::process::RUN_MARKER;
use crate::process::supervisor::Go;

const MCP_PREFIX: &str = "mcp__";
const MCP_RESOURCE_TOOLS: [&str; 3] = ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];
/// These describe the parent's session. Pi sets its own for the child's commands.
const SESSION_VARIABLES: [&str; 5] =
    ["PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL"];

/// Node would let its young generation grow to sixteen times this. It saves a sixth of a child's private memory.
const SMALL_NURSERY: &str = "--max-semi-space-size=1";

/// What is fixed once a Pi has started, apart from its session and its tools.
#[derive(Clone, PartialEq)]
pub struct Invocation {
    pub node: PathBuf,
    pub cli: String,
    pub agent_dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// The probe's extension comes first, so that its refusal comes before any other hook.
    pub extensions: Vec<String>,
    pub depth: u32,
    pub trust_project: bool,
}

/// Everything needed to start one child. It holds the environment, so it stays in memory.
#[derive(Clone)]
pub struct Plan {
    pub invocation: Invocation,
    pub orders: Orders,
    /// The parent's other tools.
    pub unselected_tools: Vec<String>,
    pub model: String,
    pub effort: Option<Effort>,
    pub session_file: Option<PathBuf>,
    pub seed: Option<Seed>,
    pub parent_pid: Option<i32>,
    /// What a gated child may have run as evidence.
    pub trusted_commands: BTreeMap<String, Vec<String>>,
}

impl Plan {
    pub(super) fn go(&self, run: RunId, umask: u32) -> Go {
        let (session, tools) = (self.session_file.as_deref(), self.orders.all_tools());
        self.invocation.go(run, umask, self.invocation.args(session, &tools, &self.unselected_tools))
    }
}

pub(super) fn needs_mcp(tool: &str) -> bool {
    tool.starts_with(MCP_PREFIX) || MCP_RESOURCE_TOOLS.contains(&tool)
}

impl Invocation {
    pub(super) fn go(&self, run: RunId, umask: u32, args: Vec<String>) -> Go {
        let mut env = self.env.clone();
        env.retain(|name, _| !SESSION_VARIABLES.contains(&name.as_str()));
        env.insert(RUN_MARKER.into(), run.to_string());
        env.insert("PI_SUBAGENT_DEPTH".into(), self.depth.to_string());
        // The parent's may be relative to another directory.
        env.insert("PI_CODING_AGENT_DIR".into(), self.agent_dir.display().to_string());
        Go { program: self.node.clone(), args, cwd: self.cwd.clone(), env, umask }
    }

    pub(super) fn args(&self, session: Option<&Path>, tools: &[String], unselected: &[String]) -> Vec<String> {
        let mut args = vec![SMALL_NURSERY.to_owned(), self.cli.clone()];
        let mut add = |words: &[&str]| args.extend(words.iter().map(|word| (*word).to_owned()));
        add(&["--mode", "rpc"]);
        match session {
            Some(file) => add(&["--session", &file.display().to_string()]),
            None => add(&["--no-session"]),
        }
        if tools.is_empty() {
            add(&["--no-tools"]);
        } else {
            add(&["--tools", &tools.join(",")]);
        }
        // `--tools` alone leaves MCP tools within reach of nested calls, unless it names one.
        let mut excluded: Vec<_> = unselected.iter().map(String::as_str).collect();
        if !tools.iter().any(|tool| tool.starts_with(MCP_PREFIX)) {
            excluded.retain(|tool| !tool.starts_with(MCP_PREFIX));
            excluded.push("mcp__*");
            if !tools.iter().any(|tool| needs_mcp(tool)) {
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
