//! The command line and environment of a child.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::events::{ProjectTrust, RunId};
use crate::process::RUN_MARKER;
use crate::process::supervisor::Go;
use crate::protocol::Host;

const MCP_PREFIX: &str = "mcp__";
const MCP_RESOURCE_TOOLS: [&str; 3] = ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];
/// These describe the parent's session. Pi sets its own for the child's commands.
const SESSION_VARIABLES: [&str; 5] =
    ["PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL"];

/// The preloaded script takes the key out of the environment again, and gives it to Pi as `--api-key`.
const API_KEY_VARIABLE: &str = "PI_SUBAGENT_API_KEY";
const API_KEY_SCRIPT: &str = "api-key.cjs";

/// Node would let its young generation grow to sixteen times this. It saves a sixth of a child's private memory.
const SMALL_NURSERY: &str = "--max-semi-space-size=1";

/// What is fixed once a Pi has started, apart from its session and its tools.
#[derive(Clone, Default, PartialEq)]
pub struct Invocation {
    pub node: PathBuf,
    pub cli: String,
    pub agent_dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// The probe's extension comes first, so that its refusal comes before any other hook.
    pub extensions: Vec<String>,
    /// The words of the parent's command line that bind its children.
    pub flags: Vec<String>,
    pub api_key: Option<String>,
    /// A model outside Pi's catalogue, which Pi accepts only on its command line.
    pub startup_model: Option<String>,
    pub depth: u32,
    pub trust: ProjectTrust,
}

pub(super) fn needs_mcp(tool: &str) -> bool {
    tool.starts_with(MCP_PREFIX) || MCP_RESOURCE_TOOLS.contains(&tool)
}

impl Invocation {
    /// For a child of the session itself that works in `cwd`.
    pub fn new(host: &Host, agent_dir: &Path, cwd: PathBuf, trust: ProjectTrust, model: &str) -> Self {
        let is_listed = model.is_empty() || host.models.iter().any(|listed| listed.id == model);
        Self {
            node: host.node.clone().into(),
            cli: host.cli.clone(),
            agent_dir: agent_dir.to_owned(),
            env: host.env.clone(),
            cwd,
            extensions: [&host.probe_extension].into_iter().chain(&host.extensions).cloned().collect(),
            flags: host.flags.clone(),
            api_key: host.api_key.clone(),
            startup_model: (!is_listed).then(|| model.to_owned()),
            depth: 1,
            trust,
        }
    }

    pub(super) fn go(&self, run: RunId, umask: u32, args: Vec<String>) -> Go {
        let mut env = self.env.clone();
        env.retain(|name, _| !SESSION_VARIABLES.contains(&name.as_str()));
        env.insert(RUN_MARKER.into(), run.to_string());
        env.insert("PI_SUBAGENT_DEPTH".into(), self.depth.to_string());
        // Other extensions test this one, whichever package started the child.
        env.insert("PI_SUBAGENT_CHILD".into(), "1".into());
        env.extend(self.api_key.clone().map(|key| (API_KEY_VARIABLE.into(), key)));
        // The parent's may be relative to another directory.
        env.insert("PI_CODING_AGENT_DIR".into(), self.agent_dir.display().to_string());
        Go { program: self.node.clone(), args, cwd: self.cwd.clone(), env, umask }
    }

    pub(super) fn args(&self, session: Option<&Path>, tools: &[String], unselected: &[String]) -> Vec<String> {
        let mut args = vec![SMALL_NURSERY.to_owned()];
        let mut add = |words: &[&str]| args.extend(words.iter().map(|word| (*word).to_owned()));
        if let Some(probe) = self.extensions.first().filter(|_| self.api_key.is_some()) {
            add(&["--require", &Path::new(probe).with_file_name(API_KEY_SCRIPT).display().to_string()]);
        }
        add(&[&self.cli, "--mode", "rpc"]);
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
        match self.trust {
            ProjectTrust::Approve => add(&["--approve"]),
            ProjectTrust::Refuse => add(&["--no-approve"]),
            ProjectTrust::PiDecides => {}
        }
        self.flags.iter().for_each(|word| add(&[word]));
        self.startup_model.iter().for_each(|model| add(&["--model", model]));
        self.extensions.iter().for_each(|extension| add(&["-e", extension]));
        args
    }
}
