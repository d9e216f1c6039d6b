//! The settings, with every default filled in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::chosen::Chosen;
use super::model::ModelName;
use super::source::Sourced;
use super::toolset::{InputRouting, TaskDefaults};
use crate::base::ApplyMode;
use crate::events::Toolset;
use crate::events::{Effort, Limits};

/// `chosen.rs` says what each means. A limit of `None` is off.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub limits: Limits,
    pub wake: bool,
    pub detach: bool,
    pub warm_start: bool,
    /// This and the next two are for launches without a role: a `Role` has them folded in.
    pub default_child_model: Option<ModelName>,
    pub default_child_reasoning: Option<Effort>,
    pub default_child_instructions: Option<String>,
    pub model_aliases: BTreeMap<String, Vec<String>>,
    /// For launches without a role, like `default_child_model`.
    pub fallback_models: Vec<ModelName>,
    pub other_agent_folders: bool,
    pub budget_limit: Option<u64>,
    pub budget_sampling_weight: f64,
    pub budget_prefill_weight: f64,
    /// Weighted tokens left.
    pub budget_reminder_at: Option<u64>,
    pub max_cost_usd: Option<f64>,
    pub max_child_turn_retries: u32,
    pub fallback_to_parent_model: bool,
    pub reject_duplicates: bool,
    pub report_inline_bytes: usize,
    pub writer_lease: bool,
    pub apply: ApplyMode,
    pub check_timeout_seconds: u32,
    pub trusted_commands: BTreeMap<String, Vec<String>>,
    pub worktree_setup: Option<Vec<String>>,
    pub trusted_projects: Vec<PathBuf>,
    pub retention_days: Option<u32>,
    pub storage_budget_mb: Option<u64>,
    pub max_workflow_agents: u32,
    pub usage_limit_wait_hours: u32,
    pub max_depth: u32,
    pub time_reminder_interval_seconds: Option<u32>,
    pub user_input_routing: InputRouting,
    pub halt_on_escape: bool,
    pub toolset: Toolset,

    pub wait_agent_enabled: bool,
    pub task_defaults: TaskDefaults,
    chosen: Chosen,
}

fn given<T: Clone>(chosen: &Option<Sourced<T>>) -> Option<T> {
    chosen.as_ref().map(|chosen| chosen.value.clone())
}

impl Settings {
    pub fn new(chosen: Chosen) -> Self {
        let toolset = given(&chosen.toolset).unwrap_or_default();
        Self::with_defaults(chosen, toolset)
    }

    /// For a call spelled as in `toolset`: what no file sets takes that toolset's default.
    pub fn with_defaults_of(&self, toolset: Toolset) -> Self {
        Self { toolset: self.toolset, ..Self::with_defaults(self.chosen.clone(), toolset) }
    }

    /// Whether `dir` is in or below one of `trustedProjects`, once links and `..` are resolved.
    pub fn trusts_project(&self, dir: &Path) -> bool {
        let mut folders = self.trusted_projects.iter().flat_map(|folder| folder.canonicalize());
        dir.canonicalize().is_ok_and(|dir| folders.any(|folder| dir.starts_with(folder)))
    }

    fn with_defaults(chosen: Chosen, toolset: Toolset) -> Self {
        let defaults = toolset.defaults();
        let budget_limit = given(&chosen.budget_limit).flatten();
        Self {
            limits: Limits {
                max_running: given(&chosen.max_running).unwrap_or(defaults.max_running),
                max_queued: given(&chosen.max_queued).unwrap_or(Limits::default().max_queued),
                max_running_per_provider: given(&chosen.max_running_per_provider).flatten(),
                mailbox_capacity: given(&chosen.mailbox_capacity).unwrap_or(Limits::default().mailbox_capacity),
                max_message_chars: given(&chosen.max_message_chars).unwrap_or(Limits::default().max_message_chars),
                max_agents: (given(&chosen.toolset) == Some(Toolset::Codex))
                    .then(|| given(&chosen.max_logical_agents).unwrap_or(64)),
            },
            wake: given(&chosen.wake).unwrap_or(defaults.wake),
            detach: given(&chosen.detach).unwrap_or(false),
            warm_start: given(&chosen.warm_start).unwrap_or(true),
            default_child_model: given(&chosen.default_child_model).flatten(),
            default_child_reasoning: given(&chosen.default_child_reasoning),
            default_child_instructions: given(&chosen.default_child_instructions).filter(|text| !text.is_empty()),
            model_aliases: given(&chosen.model_aliases).unwrap_or_default(),
            fallback_models: given(&chosen.fallback_models).unwrap_or_default(),
            other_agent_folders: given(&chosen.other_agent_folders).unwrap_or(true),
            budget_limit,
            budget_sampling_weight: given(&chosen.budget_sampling_weight).unwrap_or(1.0),
            budget_prefill_weight: given(&chosen.budget_prefill_weight).unwrap_or(1.0),
            budget_reminder_at: given(&chosen.budget_reminder_at).unwrap_or(budget_limit.map(|limit| limit / 10)),
            max_cost_usd: given(&chosen.max_cost_usd).flatten(),
            max_child_turn_retries: given(&chosen.max_child_turn_retries).unwrap_or(defaults.max_child_turn_retries),
            fallback_to_parent_model: given(&chosen.fallback_to_parent_model)
                .unwrap_or(defaults.fallback_to_parent_model),
            reject_duplicates: given(&chosen.reject_duplicates).unwrap_or(defaults.reject_duplicates),
            report_inline_bytes: given(&chosen.report_inline_bytes).unwrap_or(defaults.report_inline_bytes),
            writer_lease: given(&chosen.writer_lease).unwrap_or(defaults.writer_lease),
            apply: given(&chosen.apply).unwrap_or_default(),
            check_timeout_seconds: given(&chosen.check_timeout_seconds).unwrap_or(600),
            worktree_setup: given(&chosen.worktree_setup).filter(|words| !words.is_empty()),
            trusted_commands: given(&chosen.trusted_commands).unwrap_or_default(),
            trusted_projects: given(&chosen.trusted_projects).unwrap_or_default(),
            retention_days: given(&chosen.retention_days).unwrap_or(Some(30)),
            storage_budget_mb: given(&chosen.storage_budget_mb).unwrap_or(Some(1500)),
            max_workflow_agents: given(&chosen.max_workflow_agents).unwrap_or(1000),
            usage_limit_wait_hours: given(&chosen.usage_limit_wait_hours).unwrap_or(12),
            max_depth: given(&chosen.max_depth).unwrap_or(defaults.max_depth),
            time_reminder_interval_seconds: given(&chosen.time_reminder_interval_seconds).flatten(),
            user_input_routing: given(&chosen.user_input_routing).unwrap_or(defaults.user_input_routing),
            halt_on_escape: given(&chosen.halt_on_escape).unwrap_or(defaults.halt_on_escape),
            toolset,
            task_defaults: defaults.task,
            wait_agent_enabled: given(&chosen.wait_agent_enabled).unwrap_or(true),
            chosen,
        }
    }
}
