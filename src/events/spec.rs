//! The part of a launch that no rule reads. It is a JSON body, so its size does not count against the event's.
//!
//! A new field must have a default that means what launches did before it. `version` changes only when the
//! meaning of an existing field does.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// With its `Launch` and the parent's environment, this is all that is needed to start a child.
///
/// It is stored even for `persist: false`, so it holds no prompt or conversation. It never holds the environment
/// or the parent's command line, either of which can contain a credential.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LaunchSpec {
    pub version: u32,
    /// Where the child's Pi runs.
    pub dir: PathBuf,
    pub trust: ProjectTrust,
    /// The extensions of the parent's project, for a child that works elsewhere and would not load them.
    pub extensions: Vec<String>,
    pub briefing: Briefing,
    /// The parent's tools that the child does not get.
    pub unselected_tools: Vec<String>,
    /// What a gated child may have run as evidence.
    pub trusted_commands: BTreeMap<String, Vec<String>>,
    /// What the caller should know about how the launch was resolved.
    pub notes: Vec<String>,
}

impl LaunchSpec {
    pub const VERSION: u32 = 1;
}

/// Whether the child's Pi loads the extensions and settings of the folder that it runs in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ProjectTrust {
    Approve,
    Refuse,
    /// Pi goes by the user's saved decisions. Without one it trusts only a folder that has nothing to load.
    #[default]
    PiDecides,
}

/// What our extension in the child is told, exactly as it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Briefing {
    /// The allowlist.
    pub tools: Vec<String>,
    /// The text that takes the place of Pi's own system prompt.
    pub system_prompt: Option<String>,
    pub context_files: ContextFiles,
    /// What `bash` may run. Each list must allow a command.
    pub commands: Vec<CommandRules>,
    /// The only folder in which `edit` and `write` may change files, besides `memory_dir`.
    pub writable_dir: Option<String>,
    /// Where its role keeps notes between runs.
    pub memory_dir: Option<String>,
    /// Paragraphs for the system prompt.
    pub instructions: Vec<String>,
    /// The only skills to show, by path. `None` leaves the child those of its own Pi.
    pub skills: Option<Vec<String>>,
    /// The roles that it may launch.
    pub spawn: Vec<Spawnable>,
    pub fence: Option<Fence>,
    /// Whether it must ask for its check to be run before it finishes.
    pub has_check: bool,
}

/// The child's `edit` and `write` stay out of `checkout`, of which `worktree` is its copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Fence {
    pub checkout: String,
    pub worktree: String,
    /// The user's own checkout. It differs from `checkout` for the subagent of a lead that has a worktree too.
    #[serde(default)]
    pub origin: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Spawnable {
    pub name: String,
    pub description: String,
}

/// Which `AGENTS.md` files a child gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ContextFiles {
    #[default]
    All,
    /// All but the one in the agent directory.
    Project,
    None,
}

/// What a child may do with a shell command, from the most to the least permissive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Permission {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct CommandRule {
    /// A command in which `*` stands for any text, and `?` for any character.
    pub pattern: String,
    pub permission: Permission,
}

/// The last rule that matches a command decides. A command that matches none is allowed.
pub type CommandRules = Vec<CommandRule>;
