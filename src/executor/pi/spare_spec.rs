//! How a spare is started, and which launches it can serve.

use std::collections::{BTreeMap, BTreeSet};

use super::command::needs_mcp;
use super::{Invocation, Plan, config_digest, other_extensions, spare_process};
use crate::events::{Hash, RunId};
use crate::journal::Layout;
use crate::process::supervisor::Go;

/// Tells the child's extension that it is in a spare, and which model's code to get ready.
const SPARE_VARIABLE: &str = "PI_SUBAGENT_SPARE";
/// The child's extension registers these if its setup calls for them.
const OWN_TOOLS: [&str; 3] = ["submit_result", "subagent", "message"];
/// A child may be given these even if its parent, which has `bash`, lacks them.
const SEARCH_TOOLS: [&str; 3] = ["grep", "find", "ls"];
/// Pi activates these by itself, and they describe every tool within the ceiling.
const GATEWAY_TOOLS: [&str; 2] = ["codemode", "tool_search"];

/// A spec holds the environment, so it stays in memory.
pub struct SpareSpec {
    invocation: Invocation,
    /// The tools that the spare starts with, which are the most that it can be granted.
    ceiling: Vec<String>,
    /// The parent's available models. They change when the credentials or the catalogue do.
    models: Vec<String>,
    likely_model: String,
    config_digest: Hash,
    /// Whether the spare may change its directory. Another extension could remember the old one, or set up its guard
    /// only at Pi's start.
    may_move: bool,
}

impl SpareSpec {
    /// Reads the disk. Returns `None` if there are too many files to watch, or if starting a Pi would have side
    /// effects.
    pub fn new(invocation: Invocation, tools: Vec<String>, models: Vec<String>, likely_model: String) -> Option<Self> {
        if !spare_process::starts_quietly(&invocation) {
            return None;
        }
        let tools = tools.into_iter().filter(|tool| !needs_mcp(tool) && !GATEWAY_TOOLS.contains(&tool.as_str()));
        let always = OWN_TOOLS.into_iter().chain(SEARCH_TOOLS).map(str::to_owned);
        let ceiling = tools.chain(always).collect::<BTreeSet<_>>().into_iter().collect();
        let (config_digest, may_move) = (config_digest::of(&invocation)?, !other_extensions::may_load(&invocation));
        Some(Self { config_digest, may_move, invocation, ceiling, models, likely_model })
    }

    /// Whether both specs would start the same Pi.
    pub fn matches(&self, other: &Self) -> bool {
        (self.config_digest, &self.invocation, &self.ceiling, &self.models)
            == (other.config_digest, &other.invocation, &other.ceiling, &other.models)
    }

    /// Whether such a spare can run the plan. The caller checks that the plan's conversation is new, empty and saved.
    pub fn serves(&self, plan: &Plan) -> bool {
        let before_moving = Invocation { cwd: plan.task_dir.clone(), ..plan.invocation.clone() };
        before_moving == self.invocation
            && (self.may_move || plan.invocation.cwd == plan.task_dir)
            && plan.setup.all_tools().iter().all(|tool| self.ceiling.contains(tool))
    }

    /// Returns what must change in the spare's environment if the plan runs in a worktree, and otherwise `None`.
    pub(super) fn moved_env(&self, plan: &Plan) -> Option<BTreeMap<String, Option<String>>> {
        let Invocation { cwd, env, .. } = &plan.invocation;
        let changed = self.invocation.env.iter().filter(|(name, value)| env.get(*name) != Some(value));
        (*cwd != self.invocation.cwd).then(|| changed.map(|(name, _)| (name.clone(), env.get(name).cloned())).collect())
    }

    /// Whether the files that Pi reads at its start are still unchanged.
    pub(super) fn is_current(&self) -> bool {
        config_digest::of(&self.invocation) == Some(self.config_digest)
    }

    /// Pi creates no session file until it has a task, so a spare that goes unused leaves none.
    pub(super) fn go(&self, run: RunId, umask: u32) -> Go {
        let session = Layout::session_file(&self.invocation.agent_dir, run);
        let args = self.invocation.args(Some(&session), &self.ceiling, &GATEWAY_TOOLS.map(str::to_owned));
        let mut go = self.invocation.go(run, umask, args);
        go.env.insert(SPARE_VARIABLE.into(), self.likely_model.clone());
        go
    }
}
