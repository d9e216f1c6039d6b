//! The settings of `subagents.json`: the form of each, and how far a project may change it.

use std::collections::BTreeMap;

use super::document::{self, Entry, Value, fold};
use super::forms::{Amount, CommandLine, Commands, Count, Flag, Folders, Form, OrOff, Prose, Word};
use super::model::{ModelAliases, ModelName, ModelNames};
use super::source::{Owner, Place, Problem, Remarks, Sourced};
use super::spelling;
use super::toolset::InputRouting;
use super::{Settings, Trust};
use crate::base::ApplyMode;
use crate::events::Effort;
use crate::events::Toolset;

/// Stands in for the parent's effort, which is not known when files are read. It is Pi's default.
pub const USUAL_EFFORT: Effort = Effort::Medium;

type Tokens = OrOff<Count<1, 1_000_000_000_000, u64>>;

/// Whether a project's value gains nothing over the one in force.
type Fits<T> = fn(&T, &T) -> bool;

/// What a project may do with a setting. One that is trusted only by default must also fit the value in force, even
/// where that is the default.
enum ProjectRule<T> {
    /// A project that the user has trusted sets any value.
    Sets(Fits<T>),
    /// No project passes a value that the user gave.
    Tightens(Fits<T>),
    /// The setting runs programs, so only a project that the user has trusted sets it. The function gives what holds
    /// then, from the user's value and the project's.
    Runs(fn(&T, T) -> T),
    /// The setting reaches beyond one project.
    Cannot,
}

/// What one file's settings are read against.
struct Reading<'a> {
    file: &'a Place,
    /// The settings in force before this file, if it belongs to a project that is trusted only by default.
    ceiling: Option<Settings>,
    remarks: &'a mut Remarks,
}

fn any<T>(_: &T, _: &T) -> bool {
    true
}

/// A project adds commands, and replaces none of the user's.
fn with_users_names<T: Clone>(users: &BTreeMap<String, T>, mut projects: BTreeMap<String, T>) -> BTreeMap<String, T> {
    projects.extend(users.clone());
    projects
}

fn is_part_of<T: PartialEq>(part: &BTreeMap<String, T>, whole: &BTreeMap<String, T>) -> bool {
    part.iter().all(|(key, value)| whole.get(key) == Some(value))
}

pub fn is_within<T: PartialOrd>(limit: &Option<T>, ceiling: &Option<T>) -> bool {
    ceiling.is_none() || (limit.is_some() && limit <= ceiling)
}

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $form:ty, $rule:expr, $in_force:expr;)*) => {
        /// What the files say. `None` is left to the default.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Chosen {
            $(pub $name: Option<Sourced<<$form as Form>::Value>>,)*
        }

        #[cfg(test)]
        #[derive(schemars::JsonSchema)]
        #[schemars(rename_all = "camelCase")]
        #[expect(dead_code, reason = "only its schema is used")]
        pub struct Written {
            $($(#[$doc])* $name: Option<$form>,)*
        }

        impl Chosen {
            const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// Whether `key` is a setting.
            fn take(&mut self, key: &str, entry: &Entry, reading: &mut Reading) -> Result<bool, Problem> {
                use ProjectRule::*;
                $(if key == fold(stringify!($name)) {
                    if entry.value != Value::Null {
                        reading.set(&mut self.$name, <$form>::read(entry, reading.file)?, $rule, $in_force, entry);
                    }
                    return Ok(true);
                })*
                Ok(false)
            }
        }
    };
}

// Each line gives the form, the rule for projects, and the value in force.
settings! {
    /// How many subagents run at once.
    max_running: Count<1, 64>, Tightens(u32::le), |it| it.limits.max_running;
    /// How many more may wait for a slot.
    max_queued: Count<0, 256>, Tightens(u32::le), |it| it.limits.max_queued;
    /// How many run at once on one provider.
    max_running_per_provider: OrOff<Count<1, 64>>, Tightens(is_within), |it| it.limits.max_running_per_provider;
    /// Start a turn in an idle parent when a subagent ends.
    wake: Flag, Sets(bool::le), |it| it.wake;
    /// Let subagents work on after their parent has gone.
    detach: Flag, Tightens(bool::le), |it| it.detach;
    /// Start a Pi process ahead of its task.
    warm_start: Flag, Sets(bool::le), |it| it.warm_start;
    /// The model when neither the call nor the role names one.
    default_child_model: ModelName, Sets(PartialEq::eq), |it| it.default_child_model.clone();
    /// Names that stand for models, in roles and in calls. Of a list, the first that is available counts.
    model_aliases: ModelAliases, Sets(is_part_of), |it| it.model_aliases.clone();
    /// Models to continue on, in order, after a lasting provider failure. A role may have its own.
    fallback_models: ModelNames, Sets(|asked, given| asked.is_empty() || asked == given), |it| it.fallback_models.clone();
    /// Also read the agent folders of Claude Code, OpenCode and Codex, and .agents/agents.
    other_agent_folders: Flag, Tightens(bool::le), |it| it.other_agent_folders;
    /// The effort when neither the call nor the role names one.
    default_child_reasoning: Word<Effort>, Sets(Effort::le), |it| it.default_child_reasoning.unwrap_or(USUAL_EFFORT);
    /// Instructions for subagents whose role has none.
    default_child_instructions: Prose, Sets(any), |it| it.default_child_instructions.clone().unwrap_or_default();
    /// Weighted tokens that all subagents of a session may use.
    budget_limit: Tokens, Tightens(is_within), |it| it.budget_limit;
    /// What an output token counts for in budgetLimit.
    budget_sampling_weight: Amount, Tightens(f64::ge), |it| it.budget_limit.map_or(0.0, |_| it.budget_sampling_weight);
    /// What an input token counts for in budgetLimit.
    budget_prefill_weight: Amount, Tightens(f64::ge), |it| it.budget_limit.map_or(0.0, |_| it.budget_prefill_weight);
    /// Remind subagents when this many weighted tokens are left.
    budget_reminder_at: Tokens, Sets(any), |it| it.budget_reminder_at;
    /// Dollars that all subagents of a session may spend.
    max_cost_usd: OrOff<Amount>, Tightens(is_within), |it| it.max_cost_usd;
    /// Retries of a transient provider failure, after Pi's own.
    max_child_turn_retries: Count<0, 10>, Tightens(u32::le), |it| it.max_child_turn_retries;
    /// Continue once on the parent's model when a subagent's provider fails.
    fallback_to_parent_model: Flag, Sets(bool::le), |it| it.fallback_to_parent_model;
    /// Refuse a task equal to a running or completed one.
    reject_duplicates: Flag, Sets(bool::ge), |it| it.reject_duplicates;
    /// How much of a report goes into the parent's conversation.
    report_inline_bytes: Count<256, 51_200, usize>, Tightens(usize::le), |it| it.report_inline_bytes;
    /// Let one subagent at a time change a shared checkout.
    writer_lease: Flag, Tightens(bool::ge), |it| it.writer_lease;
    /// What happens to a worktree's finished work: auto applies it, and review holds it for you.
    apply: Word<ApplyMode>, Tightens(ApplyMode::ge), |it| it.apply;
    /// How long a subagent's check may run before it counts as failed.
    check_timeout_seconds: Count<1, 7200>, Sets(u32::le), |it| it.check_timeout_seconds;
    /// Commands that can be a subagent's check or a gated role's evidence, by name.
    trusted_commands: Commands, Runs(with_users_names), |it| it.trusted_commands.clone();
    /// A command that runs in each new worktree, before the subagent starts.
    worktree_setup: CommandLine, Runs(|_, projects| projects), |it| it.worktree_setup.clone().unwrap_or_default();
    /// Folders in and below which a call's trustProject takes effect without asking.
    trusted_projects: Folders, Cannot, |it| it.trusted_projects.clone();
    /// Days to keep closed journals and subagent sessions.
    retention_days: OrOff<Count<1, 36_500>>, Cannot, |it| it.retention_days;
    /// Megabytes that they may take up.
    storage_budget_mb: OrOff<Count<1, 10_000_000, u64>>, Cannot, |it| it.storage_budget_mb;
    /// A workflow pauses each time it has started this many agents.
    max_workflow_agents: Count<1, 100_000>, Tightens(u32::le), |it| it.max_workflow_agents;
    /// Hours that a subagent may wait for its provider's usage limit to reset. At 0 it fails instead.
    usage_limit_wait_hours: Count<0, 720>, Tightens(u32::le), |it| it.usage_limit_wait_hours;
    /// Levels of subagents. At 1, a subagent cannot delegate.
    max_depth: Count<1, 8>, Tightens(u32::le), |it| it.max_depth;
    /// Messages that one mailbox holds.
    mailbox_capacity: Count<1, 1024>, Tightens(u32::le), |it| it.limits.mailbox_capacity;
    /// Characters in one message.
    max_message_chars: Count<1, 1_000_000>, Tightens(u32::le), |it| it.limits.max_message_chars;
    /// Tell a working subagent the time this often.
    time_reminder_interval_seconds: OrOff<Count<1, 86_400>>, Sets(any), |it| it.time_reminder_interval_seconds;
    /// Where input goes that is typed while subagents work.
    user_input_routing: Word<InputRouting>, Sets(PartialEq::eq), |it| it.user_input_routing;
    /// Let Escape stop running subagents.
    halt_on_escape: Flag, Sets(bool::ge), |it| it.halt_on_escape;
    /// Which tools the model is offered.
    toolset: Word<Toolset>, Sets(PartialEq::eq), |it| it.toolset;
    /// With the codex toolset: how many agents a session may have.
    max_logical_agents: Count<1, 1024>, Tightens(u32::le), |it| it.limits.max_agents.unwrap_or(u32::MAX);
    /// With the codex toolset: offer wait_agent.
    wait_agent_enabled: Flag, Sets(any), |it| it.wait_agent_enabled;
}

/// Settings of other subagent extensions, and why they have no effect here.
pub const UNNEEDED: [(&str, &str); 3] = [
    ("autoCompactHistory", "Pi compacts a subagent's history"),
    ("historyCapacity", "Pi compacts a subagent's history"),
    ("maxResidentThreads", "a finished subagent holds no memory"),
];

fn meaning(key: &str) -> String {
    Some(fold(key)).filter(|key| key != "maxactivechildturns").unwrap_or_else(|| "maxrunning".into())
}

impl Reading<'_> {
    fn set<T>(
        &mut self,
        slot: &mut Option<Sourced<T>>,
        new: Sourced<T>,
        rule: ProjectRule<T>,
        in_force: fn(&Settings) -> T,
        entry: &Entry,
    ) {
        let (key, here) = (&entry.key, self.file.at(entry.line));
        let users = slot.as_ref().and_then(|old| Some((&old.value, old.set_by(Owner::User)?)));
        let gains = |fits: Fits<T>| self.ceiling.as_ref().is_some_and(|it| !fits(&new.value, &in_force(it)));
        match (rule, users) {
            _ if self.file.owner == Owner::User => *slot = Some(new),
            (ProjectRule::Cannot, _) => {
                let cause = format!("a project cannot set {key}: move it to your own file");
                self.remarks.problems.push(here.problem(cause));
            }
            (ProjectRule::Tightens(fits), Some((value, place))) if !fits(&new.value, value) => {
                let cause = format!("a project cannot loosen {key}, so {place} still holds");
                self.remarks.problems.push(here.problem(cause));
            }
            (ProjectRule::Sets(fits) | ProjectRule::Tightens(fits), _) if gains(fits) => {
                self.remarks.held_back.push(here.problem(format!("{key}: {}", entry.value)));
            }
            (ProjectRule::Runs(_), _) if self.ceiling.is_some() => {
                self.remarks.held_back.push(here.problem(format!("{key}: {}", entry.value)));
            }
            (ProjectRule::Runs(combine), Some((users, _))) => {
                *slot = Some(Sourced { value: combine(users, new.value), ..new })
            }
            _ => *slot = Some(new),
        }
    }
}

impl Chosen {
    /// Takes one file's settings over those so far. Its `roles` are not settings.
    pub fn read(
        &mut self,
        entries: &[Entry],
        file: &Place,
        trust: Trust,
        remarks: &mut Remarks,
    ) -> Result<(), Problem> {
        document::check_distinct(entries, file, meaning)?;
        let is_held = file.owner == Owner::Project && trust != Trust::Explicit;
        let mut reading = Reading { file, ceiling: is_held.then(|| Settings::new(self.clone())), remarks };
        let earlier_aliases = self.model_aliases.clone().map(|it| it.value).unwrap_or_default();
        for entry in entries {
            let key = meaning(&entry.key);
            if key == "roles" || key == "$schema" || self.take(&key, entry, &mut reading)? {
                continue;
            }
            let reason = match UNNEEDED.iter().find(|(name, _)| fold(name) == key) {
                Some((_, reason)) => reason.to_string(),
                None => spelling::unknown(&key, Self::NAMES.iter().copied().chain(["roles"])),
            };
            reading.remarks.ignored.push(file.at(entry.line).problem(format!("{}: {reason}", entry.key)));
        }
        // A file adds to the aliases of the files before it.
        if let Some(aliases) = &mut self.model_aliases {
            aliases.value = earlier_aliases.into_iter().chain(std::mem::take(&mut aliases.value)).collect();
        }
        // A budget is set in these weights, so a project that lowered one would raise the budget.
        if let Some(Sourced { value: Some(_), source }) =
            self.budget_limit.as_ref().filter(|_| file.owner == Owner::User)
        {
            for weight in [&mut self.budget_sampling_weight, &mut self.budget_prefill_weight] {
                weight.get_or_insert(Sourced { value: 1.0, source: source.clone() });
            }
        }
        Ok(())
    }
}
