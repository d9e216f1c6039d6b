//! Turns a `LaunchRequest` into a `Launch` and its `LaunchSpec`, by the parent, the settings and the disk.
//! Whether the launch is then admitted is for the rules to decide.

mod briefing;
mod context;
pub mod continuation;
mod limits;
mod models;
mod nesting;
mod paths;
mod placement;
pub mod result_schema;
mod resume;
mod review;
mod session_file;
mod spares;
mod task;
mod tools;
mod trust;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use limits::default_join_ms;
pub use placement::can_write;
pub use resume::resumed_child;
pub use spares::SpareLaunch;

use crate::base::Refusal;
use crate::events::{Budget, Hash, Launch, LaunchSpec, Limits, RunId, TokenBudget, Toolset};
use crate::projections::Child;
use crate::protocol::{FieldNames, Host, LaunchRequest, ResultSchema};
use crate::report::Contents;
use crate::report::stored::Stored;
use crate::roles::{self, Config, UserDirs};
use crate::rules::Placement;
use crate::settings::{ModelName, Settings};

/// One call's launches, with all that they are resolved against besides the disk.
pub struct Batch {
    /// Each with the child that its `resume` names, if it names one, and then those that this one continued.
    pub tasks: Vec<(LaunchRequest, Vec<Child>)>,
    pub host: Arc<Host>,
    /// The child that asks, if the session does not.
    pub lead: Option<Child>,
    /// The caller's session entries, for a fork.
    pub conversation: Option<String>,
    /// The toolset that the caller has, if the call came through one of the others.
    pub toolset: Option<Toolset>,
    pub field_names: FieldNames,
    /// The `role_notes` of the caller's earlier launches, which are not said again.
    pub said: Vec<Hash>,
}

impl Batch {
    /// One launch that the daemon makes for the session. `chain` is as in `tasks`.
    pub fn of(request: LaunchRequest, chain: Vec<Child>, host: Arc<Host>) -> Self {
        let (tasks, field_names) = (vec![(request, chain)], FieldNames::default());
        Self { tasks, host, lead: None, conversation: None, toolset: None, field_names, said: Default::default() }
    }
}

pub struct Resolved {
    pub tasks: Vec<ResolvedTask>,
    pub limits: Limits,
    pub budget: Budget,
    pub rejects_duplicates: bool,
    pub spares: Option<SpareLaunch>,
    /// The caller. For a lead, this is its parent cut down to what the lead was granted.
    pub host: Arc<Host>,
}

pub struct ResolvedTask {
    pub run: RunId,
    pub launch: Launch,
    pub spec: LaunchSpec,
    pub placement: Placement,
}

/// Why a batch was not resolved.
pub enum Unresolved {
    Refused(Refusal),
    /// The user must first agree to trust this directory.
    NeedsTrust(PathBuf),
    /// A task forks the caller's conversation, which the caller has not sent.
    NeedsConversation,
}

impl Unresolved {
    /// For a launch that has no caller who could send more.
    pub fn into_refusal(self) -> Refusal {
        match self {
            Self::Refused(refusal) => refusal,
            Self::NeedsTrust(dir) => Refusal::denied(
                format!("the user has not trusted {}", dir.display()),
                "leave trustProject out, or ask the user to add that folder to trustedProjects in their subagents.json",
            ),
            Self::NeedsConversation => Refusal::invalid(
                "the conversation cannot be forked from here",
                "set context to none, and put what the step needs in its prompt",
            ),
        }
    }
}

impl From<Refusal> for Unresolved {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// What one task is resolved against.
#[derive(Clone, Copy)]
struct Resolver<'a> {
    agent_dir: &'a Path,
    contents: &'a Stored,
    config: &'a Config,
    host: &'a Host,
    lead: Option<&'a Child>,
    lead_spec: Option<&'a LaunchSpec>,
    /// The child that the task resumes.
    earlier: Option<&'a Child>,
    /// `earlier` and those that it continued, latest first.
    chain: &'a [Child],
    conversation: Option<&'a str>,
    toolset: Option<Toolset>,
    names: &'a FieldNames,
    said: &'a RefCell<Vec<Hash>>,
}

/// Checks the parts of a launch that no file in the project, and no earlier step, can put right.
pub fn precheck(request: &LaunchRequest, host: &Host, config: &Config) -> Result<(), Refusal> {
    let unknown = |fact| Refusal::not_found(fact, "set agentType to another role, or leave it out");
    let role = request.agent.as_ref().map(|name| config.roles.find(name)).transpose().map_err(unknown)?;
    tools::grant(request.tools.as_deref(), role, host, &mut Vec::new())?;
    if let Some(written) = &request.model {
        let chosen = ModelName::new(written)
            .choose(&config.catalog(&models::session_facts(host)), &config.settings.fallback_models);
        chosen.map_err(|fact| Refusal::not_found(fact, "give one of those as model, or leave model out"))?;
    }
    let is_trusted =
        |name: &&String| config.settings.trusted_commands.keys().any(|it| it.eq_ignore_ascii_case(name.trim()));
    if let Some(name) = request.check.as_ref().filter(|name| !is_trusted(name)) {
        let known = crate::text::nearest(name, config.settings.trusted_commands.keys().map(String::as_str), 24);
        let hint = format!("a check is the name of one of the user's trustedCommands, which has {known}");
        return Err(Refusal::not_found(format!("unknown check {}", crate::text::quoted(name)), hint));
    }
    match &request.result_schema {
        Some(ResultSchema::Given(schema)) => result_schema::check(schema.clone()).map(drop),
        Some(ResultSchema::None) | None => Ok(()),
    }
}

pub fn resolve(batch: Batch, agent_dir: &Path, contents: &Stored) -> Result<Resolved, Unresolved> {
    let Batch { tasks, mut host, lead, conversation, toolset, field_names, said } = batch;
    // A lead whose spec is lost has no tools and no roles to pass on.
    let lead_spec = lead.as_ref().map(|lead| contents.spec(&lead.launch).unwrap_or_default());
    if let Some((lead, spec)) = lead.as_ref().zip(lead_spec.as_ref()) {
        host = Arc::new(nesting::host_of(lead, spec, &host, contents));
    }
    let config = roles::load(&UserDirs::new(agent_dir, |name| host.env.get(name).cloned()), host.project());
    let mut config = config.map_err(|error| Refusal::invalid(error.to_string(), "correct that file"))?;
    if let Some(toolset) = host.defaults {
        config.settings = config.settings.with_defaults_of(toolset);
    }
    let resolver = Resolver {
        agent_dir,
        contents,
        config: &config,
        host: &host,
        lead: lead.as_ref(),
        lead_spec: lead_spec.as_ref(),
        earlier: None,
        chain: &[],
        conversation: conversation.as_deref(),
        toolset,
        names: &field_names,
        said: &RefCell::new(said),
    };
    let count = tasks.len();
    let one = |(index, (request, chain)): (usize, (LaunchRequest, Vec<Child>))| {
        Resolver { earlier: chain.first(), chain: &chain, ..resolver }.resolve(request).map_err(|why| match why {
            Unresolved::Refused(refusal) => refusal.about_task(index, count).into(),
            other => other,
        })
    };
    let tasks = tasks.into_iter().enumerate().map(one).collect::<Result<_, _>>()?;
    Ok(Resolved {
        tasks,
        budget: budget(&config.settings),
        spares: lead.is_none().then(|| SpareLaunch::of(&host, &config.settings)).flatten(),
        rejects_duplicates: config.settings.reject_duplicates,
        limits: limits::within_descriptors(config.settings.limits),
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
