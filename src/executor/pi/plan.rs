//! Everything needed to start one child: its stored launch, joined with what only a live parent can supply.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{ChildSetup, Invocation, Seed};
use crate::events::{Conversation, Effort, Launch, LaunchSpec, RunId};
use crate::journal::{Bodies, BodyFault};
use crate::process::supervisor::Go;
use crate::protocol::Host;

/// It holds the environment, so it stays in memory. After a crash it is made again, from the same stored values.
#[derive(Clone)]
pub struct Plan {
    pub invocation: Invocation,
    /// The directory that the task names. If the child has a worktree, it runs in a copy of this.
    pub task_dir: PathBuf,
    pub setup: ChildSetup,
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

/// The live Pi on whose behalf a child is started.
pub struct Parent<'a> {
    pub host: &'a Host,
    pub agent_dir: &'a Path,
    pub pid: Option<i32>,
}

impl Plan {
    pub fn new(launch: &Launch, spec: LaunchSpec, parent: &Parent, bodies: &Bodies) -> Result<Self, BodyFault> {
        let model = bodies.get_text(&launch.model)?;
        let mut invocation = Invocation::new(parent.host, parent.agent_dir, spec.dir, spec.trust, &model);
        invocation.extensions.extend(spec.extensions);
        invocation.depth = launch.depth;
        let schema = launch.result_schema.map(|schema| bodies.get(&schema)).transpose()?;
        let setup = ChildSetup {
            briefing: spec.briefing,
            default_thinking: launch.effort.is_none(),
            result_schema: schema.map(|it| serde_json::from_str(&it)).transpose().map_err(|_| BodyFault::Altered)?,
            messaging: launch.messaging,
            counts_tools: launch.limits.tool_calls.is_some(),
            gated: launch.gated,
            moved_env: None,
        };
        let granted = setup.all_tools();
        let copied = launch.background.filter(|_| matches!(launch.conversation, Conversation::Copied { .. }));
        Ok(Self {
            invocation,
            task_dir: bodies.get_text(&launch.cwd)?.into(),
            setup,
            unselected_tools: spec.unselected_tools.into_iter().filter(|tool| !granted.contains(tool)).collect(),
            model,
            effort: launch.effort,
            session_file: launch.conversation.file().map(|file| bodies.get_text(file)).transpose()?.map(PathBuf::from),
            seed: copied.map(|entries| bodies.get(&entries)).transpose()?.map(Seed::Entries),
            parent_pid: parent.pid,
            trusted_commands: spec.trusted_commands,
        })
    }

    /// Turns the plan into that of a later Pi of the same child, which finds its conversation saved.
    pub fn go_on(&mut self, child: &crate::projections::Child, bodies: &Bodies) {
        self.seed = None;
        if let Some((choice, Ok(id))) = child.switched_to().map(|choice| (choice, bodies.get_text(&choice.id))) {
            (self.model, self.effort, self.invocation.startup_model) = (id, choice.effort, None);
        }
    }

    pub(super) fn go(&self, run: RunId, umask: u32) -> Go {
        let (session, tools) = (self.session_file.as_deref(), self.setup.all_tools());
        self.invocation.go(run, umask, self.invocation.args(session, &tools, &self.unselected_tools))
    }
}
