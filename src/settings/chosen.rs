//! The settings of `subagents.json`: the form of each, and how far a project may change it.

use super::document::{self, Entry, Value, fold};
use super::forms::{Amount, Commands, Count, Flag, Form, OrOff, Prose, Word};
use super::model::ModelName;
use super::source::{Owner, Place, Problem, Remarks, Sourced};
use super::spelling;
use super::toolset::{InputRouting, Toolset};
use crate::events::Effort;

type Tokens = OrOff<Count<1, 1_000_000_000_000, u64>>;

/// What a project may do with a setting.
enum Project<T> {
    Sets,
    /// Only if this holds for its value and the user's, where the user gave one.
    Tightens(fn(&T, &T) -> bool),
    /// The setting reaches beyond one project.
    Cannot,
}

pub fn is_within<T: PartialOrd>(limit: &Option<T>, ceiling: &Option<T>) -> bool {
    ceiling.is_none() || (limit.is_some() && limit <= ceiling)
}

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $form:ty, $project:expr;)*) => {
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
            fn take(&mut self, key: &str, entry: &Entry, file: &Place, remarks: &mut Remarks) -> Result<bool, Problem> {
                use Project::*;
                $(if key == fold(stringify!($name)) {
                    if entry.value != Value::Null {
                        remarks.problems.extend(set(&mut self.$name, <$form>::read(entry, file)?, $project, entry));
                    }
                    return Ok(true);
                })*
                Ok(false)
            }
        }
    };
}

settings! {
    /// How many subagents run at once.
    max_running: Count<1, 64>, Tightens(u32::le);
    /// How many more may wait for a slot.
    max_queued: Count<0, 256>, Tightens(u32::le);
    /// How many run at once on one provider.
    max_running_per_provider: OrOff<Count<1, 64>>, Tightens(is_within);
    /// Start a turn in an idle parent when a subagent ends.
    wake: Flag, Sets;
    /// Let subagents work on after their parent has gone.
    detach: Flag, Tightens(bool::le);
    /// Start a Pi process ahead of its task.
    warm_start: Flag, Sets;
    /// The model when neither the call nor the role names one.
    default_child_model: ModelName, Sets;
    /// The effort when neither the call nor the role names one.
    default_child_reasoning: Word<Effort>, Sets;
    /// Instructions for subagents whose role has none.
    default_child_instructions: Prose, Sets;
    /// Weighted tokens that all subagents of a session may use.
    budget_limit: Tokens, Tightens(is_within);
    /// What an output token counts for in budgetLimit.
    budget_sampling_weight: Amount, Tightens(f64::ge);
    /// What an input token counts for in budgetLimit.
    budget_prefill_weight: Amount, Tightens(f64::ge);
    /// Remind subagents when this many weighted tokens are left.
    budget_reminder_at: Tokens, Sets;
    /// Dollars that all subagents of a session may spend.
    max_cost_usd: OrOff<Amount>, Tightens(is_within);
    /// Retries of a transient provider failure, after Pi's own.
    max_child_turn_retries: Count<0, 10>, Tightens(u32::le);
    /// Continue once on the parent's model when a subagent's provider fails.
    fallback_to_parent_model: Flag, Sets;
    /// Refuse a task equal to a running or completed one.
    reject_duplicates: Flag, Sets;
    /// How much of a report goes into the parent's conversation.
    report_inline_bytes: Count<256, 51_200, usize>, Tightens(usize::le);
    /// Let one subagent at a time change a shared checkout.
    writer_lease: Flag, Tightens(bool::ge);
    /// Commands that a gated role may run as evidence, by name.
    trusted_commands: Commands, Cannot;
    /// Days to keep closed journals and subagent sessions.
    retention_days: OrOff<Count<1, 36_500>>, Cannot;
    /// Megabytes that they may take up.
    storage_budget_mb: OrOff<Count<1, 10_000_000, u64>>, Cannot;
    /// Levels of subagents. At 1, a subagent cannot delegate.
    max_depth: Count<1, 8>, Tightens(u32::le);
    /// Messages that one mailbox holds.
    mailbox_capacity: Count<1, 1024>, Tightens(u32::le);
    /// Characters in one message.
    max_message_chars: Count<1, 1_000_000>, Tightens(u32::le);
    /// Tell a working subagent the time this often.
    time_reminder_interval_seconds: OrOff<Count<1, 86_400>>, Sets;
    /// Where input goes that is typed while subagents work.
    user_input_routing: Word<InputRouting>, Sets;
    /// Let Escape stop running subagents.
    halt_on_escape: Flag, Sets;
    /// Which tools the model is offered.
    toolset: Word<Toolset>, Sets;
    /// With the codex toolset: how many agents a session may have.
    max_logical_agents: Count<1, 1024>, Tightens(u32::le);
    /// With the codex toolset: offer wait_agent.
    wait_agent_enabled: Flag, Sets;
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

fn set<T>(slot: &mut Option<Sourced<T>>, new: Sourced<T>, project: Project<T>, entry: &Entry) -> Option<Problem> {
    let refusal = new.set_by(Owner::Project).and_then(|place| match (project, &*slot) {
        (Project::Cannot, _) => {
            Some(place.problem(format!("a project cannot set {}: move it to your own file", entry.key)))
        }
        (Project::Tightens(holds), Some(old)) if !holds(&new.value, &old.value) => {
            let users = old.set_by(Owner::User)?;
            Some(place.problem(format!("a project cannot loosen {}, so {users} still holds", entry.key)))
        }
        _ => None,
    });
    if refusal.is_none() {
        *slot = Some(new);
    }
    refusal
}

impl Chosen {
    /// Takes one file's settings over those so far. Its `roles` are not settings.
    pub fn read(&mut self, entries: &[Entry], file: &Place, remarks: &mut Remarks) -> Result<(), Problem> {
        document::check_distinct(entries, file, meaning)?;
        for entry in entries {
            let key = meaning(&entry.key);
            if key == "roles" || key == "$schema" || self.take(&key, entry, file, remarks)? {
                continue;
            }
            let reason = match UNNEEDED.iter().find(|(name, _)| fold(name) == key) {
                Some((_, reason)) => reason.to_string(),
                None => spelling::unknown(&key, Self::NAMES.iter().copied().chain(["roles"])),
            };
            remarks.ignored.push(file.at(entry.line).problem(format!("{}: {reason}", entry.key)));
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
