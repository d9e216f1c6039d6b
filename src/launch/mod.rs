//! Resolves a launch against the parent, the settings and the disk, ahead of any decision.

mod context;
mod models;
mod nesting;
mod paths;
mod placement;
pub mod result_schema;
mod resume;
mod task;
mod tools;
mod warm;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use nesting::no_nesting;
pub use resume::names_a_child;
pub use warm::Warmth;

use crate::events::{Budget, Launch, Limits, RunId, TokenBudget};
use crate::executor::Plan;
use crate::projections::Child;
use crate::protocol::Host;
use crate::report::stored::Stored;
use crate::roles::{self, Config};
use crate::rules::{Placement, Refusal};
use crate::settings::Settings;
use crate::toolcall::LaunchArguments;

pub struct Resolved {
    pub tasks: Vec<(RunId, Launch, Plan)>,
    pub placements: Vec<Placement>,
    pub limits: Limits,
    pub budget: Budget,
    pub rejects_duplicates: bool,
    pub warmth: Option<Warmth>,
    /// Kept for those of the children that may launch their own.
    pub host: Arc<Host>,
}

pub enum Halt {
    Refused(Refusal),
    /// The user must first agree to trust this directory.
    Untrusted(PathBuf),
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

pub struct Order {
    /// Each with the child that its `resume` names, if it names one, and then those that this one continued.
    pub tasks: Vec<(LaunchArguments, Vec<Child>)>,
    pub host: Arc<Host>,
    /// The child that asks, if the session does not.
    pub lead: Option<Child>,
    /// The caller's, for a fork.
    pub conversation: Option<Arc<str>>,
    pub parent_pid: Option<i32>,
}

/// What one task is resolved against.
struct Resolver<'a> {
    agent_dir: &'a Path,
    contents: &'a Stored,
    config: &'a Config,
    host: &'a Host,
    lead: Option<&'a Child>,
    earlier: Option<&'a Child>,
    /// `earlier` and those that it continued, latest first.
    chain: &'a [Child],
    conversation: Option<&'a Arc<str>>,
    parent_pid: Option<i32>,
}

pub fn resolve(order: Order, agent_dir: &Path, contents: &Stored) -> Result<Resolved, Halt> {
    let Order { tasks, host, lead, conversation, parent_pid } = order;
    let host = lead.as_ref().map(|lead| Arc::new(nesting::host_of(lead, &host, contents))).unwrap_or(host);
    let config = roles::load(agent_dir, host.project());
    let mut config = config.map_err(|error| Refusal::invalid(error.to_string(), "correct that file"))?;
    if let Some(toolset) = host.spelling {
        config.settings = config.settings.as_spelled(toolset);
    }
    let (lead, conversation, count) = (lead.as_ref(), conversation.as_ref(), tasks.len());
    let one = |(index, (args, chain)): (usize, (LaunchArguments, Vec<Child>))| {
        let (earlier, chain, config, host) = (chain.first(), &chain, &config, &*host);
        let resolver = Resolver { agent_dir, contents, config, host, lead, earlier, chain, conversation, parent_pid };
        resolver.resolve(args).map_err(|halt| match halt {
            Halt::Refused(refusal) => refusal.about_task(index, count).into(),
            untrusted => untrusted,
        })
    };
    let (tasks, placements) = tasks.into_iter().enumerate().map(one).collect::<Result<_, _>>()?;
    let settings = config.settings;
    Ok(Resolved {
        tasks,
        placements,
        budget: budget(&settings),
        warmth: lead.is_none().then(|| Warmth::of(&host, agent_dir, &settings)).flatten(),
        rejects_duplicates: settings.reject_duplicates,
        limits: settings.limits,
        host,
    })
}

fn budget(settings: &Settings) -> Budget {
    let tokens = settings.budget_limit.map(|limit| TokenBudget {
        limit,
        sampling_weight: settings.budget_sampling_weight,
        prefill_weight: settings.budget_prefill_weight,
        reminder_at: settings.budget_reminder_at.unwrap_or(0),
    });
    Budget { tokens, cost_usd: settings.max_cost_usd }
}
