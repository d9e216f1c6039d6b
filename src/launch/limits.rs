//! A task's limits and deadlines, from its request, its role, the settings and the parent's environment.

use super::Resolver;
use crate::base::Refusal;
use crate::events::TaskLimits;
use crate::protocol::{Host, LaunchRequest, MAX_EXECUTION_MS, MAX_STARTUP_MS, MAX_WAIT_MS};
use crate::roles::Role;

const DEFAULT_STARTUP_MS: u64 = 30_000;
const DEFAULT_JOIN_MS: u64 = 60_000;

/// How long a `run` waits for its reports when the call does not say.
pub fn default_join_ms(host: &Host) -> u64 {
    from_env(host, "PI_SUBAGENT_FOREGROUND_MS", MAX_WAIT_MS).ok().flatten().unwrap_or(DEFAULT_JOIN_MS)
}

/// The children for which the daemon has no descriptors wait in the queue instead.
pub(super) fn within_descriptors(limits: crate::events::Limits) -> crate::events::Limits {
    let max_running = limits.max_running.min(crate::base::descriptors::most_children());
    crate::events::Limits { max_running, max_queued: limits.max_queued + (limits.max_running - max_running), ..limits }
}

impl Resolver<'_> {
    /// A request can lower its role's limits, and not raise them.
    pub(super) fn limits(&self, asked: TaskLimits, role: Option<&Role>) -> TaskLimits {
        let (most, usual) =
            (role.map(Role::limits).unwrap_or_default(), self.config.settings.task_defaults(role).limits);
        TaskLimits {
            requests: lowest(asked.requests, most.requests).or(usual.requests),
            tool_calls: lowest(asked.tool_calls, most.tool_calls).or(usual.tool_calls),
            cost_usd: lowest(asked.cost_usd, most.cost_usd),
        }
    }

    pub(super) fn startup_timeout_ms(&self, request: &LaunchRequest) -> u64 {
        let by_env = || from_env(self.host, "PI_SUBAGENT_STARTUP_TIMEOUT_MS", MAX_STARTUP_MS).ok().flatten();
        request.startup_timeout_ms.or_else(by_env).unwrap_or(DEFAULT_STARTUP_MS)
    }

    pub(super) fn execution_timeout_ms(
        &self,
        request: &LaunchRequest,
        role: Option<&Role>,
    ) -> Result<Option<u64>, Refusal> {
        // An invalid variable refuses the launch, because a fallback would lift a limit that the user meant to set.
        let asked = match request.execution_timeout_ms {
            None => from_env(self.host, "PI_SUBAGENT_TIMEOUT_MS", MAX_EXECUTION_MS).map_err(|fact| {
                let field = "executionTimeoutMs";
                let give_or =
                    if self.names.has(field) { format!("give {}, or ", self.names.of(field)) } else { String::new() };
                Refusal::invalid(fact, format!("{give_or}ask the user to correct or unset it and restart Pi"))
            })?,
            given => given,
        };
        let most = role.and_then(|role| role.timeout_ms.value);
        Ok(lowest(asked, most).or(self.config.settings.task_defaults(role).timeout_ms))
    }
}

fn lowest<T: PartialOrd>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(|a, b| if b < a { b } else { a })
}

fn from_env(host: &Host, name: &str, most: u64) -> Result<Option<u64>, String> {
    let Some(value) = host.env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    value
        .parse()
        .ok()
        .filter(|ms| (1..=most).contains(ms))
        .map(Some)
        .ok_or_else(|| format!("{name} is not a whole number of milliseconds from 1 to {most}"))
}
