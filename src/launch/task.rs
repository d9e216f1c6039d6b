//! One task, from its arguments to what is journaled and what the executor needs.

use std::io;
use std::path::{Path, PathBuf};

use super::context::Start;
use super::models::{self, Chosen};
use super::placement::Site;
use super::warm::invocation;
use super::{Halt, Resolver, paths, tools};
use crate::events::*;
use crate::executor::{Invocation, Orders, Plan, Spawnable};
use crate::report::Contents;
use crate::roles::{Role, Skills};
use crate::rules::{Placement, Refusal};
use crate::text;
use crate::toolcall::{LaunchArguments, Task};

/// A task with every choice made, and nothing yet stored.
struct Draft<'a> {
    args: LaunchArguments,
    prompt: String,
    role: Option<&'a Role>,
    cwd: PathBuf,
    site: Site,
    model: Chosen,
    prewalk: Option<Chosen>,
    start: Start,
    limits: TaskLimits,
    detach: bool,
    depth: u32,
    orders: Orders,
}

impl Resolver<'_> {
    pub(super) fn resolve(&self, args: LaunchArguments) -> Result<((RunId, Launch, Plan), Placement), Halt> {
        let run = RunId(uuid::Uuid::new_v4());
        let draft = self.draft(args, run)?;
        let is_trusted =
            |dirs: &Vec<String>| dirs.iter().any(|dir| Path::new(dir).canonicalize().is_ok_and(|dir| dir == draft.cwd));
        if draft.args.trust_project
            && !self.config.settings.trusts_project(&draft.cwd)
            && !self.host.trusted_dirs.as_ref().is_none_or(is_trusted)
        {
            return Err(Halt::Untrusted(draft.cwd));
        }
        let placement = draft.site.store(&self.contents.bodies).map_err(Refusal::unwritable)?;
        Ok(((run, self.store(&draft).map_err(Refusal::unwritable)?, self.plan(draft)), placement))
    }

    fn draft(&self, mut args: LaunchArguments, run: RunId) -> Result<Draft<'_>, Refusal> {
        let (host, settings) = (self.host, &self.config.settings);
        let role = args.agent.as_ref().map(|name| self.config.roles.find(name)).transpose();
        let role = role
            .map_err(|fact| Refusal::not_found(fact, "choose another role, or leave agent out").about_field("agent"))?;
        self.lead.map_or(Ok(()), |lead| self.check_role(lead, role))?;
        let mut tools = tools::grant(args.tools.take(), role, host)?;
        let model = models::choose(args.model.as_deref(), args.effort, role, settings, host)?;
        let earlier_cwd = || self.earlier.map(|child| self.contents.text(&child.launch.cwd));
        let cwd = paths::directory(&args.cwd.clone().or_else(earlier_cwd).unwrap_or_else(|| host.cwd.clone()), host)?;
        self.lead.map_or(Ok(()), |lead| self.check_reach(lead, &args, role, &model, &cwd))?;
        let prompt = match &mut args.task {
            Task::Prompt(prompt) => std::mem::take(prompt),
            Task::File(name) => paths::task_file(name, &paths::directory(&host.cwd, host)?)?,
        };
        let site = self.site(&args, role, &mut tools, run, &cwd)?;
        let start = self.start(&args, run, &cwd, &site)?;
        let can_detach = start.file.is_some() && host.session_file.is_some();
        if args.detach == Some(true) && !can_detach {
            let fact = "detach needs both this session and the subagent's to be saved";
            return Err(Refusal::invalid(fact, "leave detach out, or use neither persist: false nor --no-session"));
        }
        let detach = self.lead.map_or(args.detach.unwrap_or(settings.detach) && can_detach, |lead| lead.launch.detach);
        let (limits, depth) = (self.limits(args.limits, role), self.lead.map_or(1, |lead| lead.launch.team.depth + 1));
        let instructions =
            role.map_or(settings.default_child_instructions.clone(), |it| Some(it.instructions.value.clone()));
        let spawnable = role.filter(|_| depth < settings.max_depth).into_iter().flat_map(|role| &role.spawn.value);
        let describe = |role: &Role| Spawnable {
            name: role.name.clone(),
            description: text::one_line(&role.description.value, 200),
        };
        let mut orders = Orders {
            tools,
            default_thinking: model.effort.is_none(),
            instructions: instructions.into_iter().filter(|text| !text.trim().is_empty()).collect(),
            skills: match role.map(|role| &role.skills.value) {
                Some(Skills::Only(paths)) => Some(paths.iter().map(|path| path.display().to_string()).collect()),
                Some(Skills::None) => Some(Vec::new()),
                Some(Skills::Inherit) | None => None,
            },
            result_schema: args.result_schema.take(),
            spawn: spawnable.filter_map(|name| self.config.roles.find(name).ok()).map(describe).collect(),
            messaging: role.is_some_and(|role| role.messaging.value),
            counts_tools: limits.tool_calls.is_some(),
            gated: false,
            fence: None,
        };
        self.instruct(&site, &mut orders);
        Ok(Draft {
            prewalk: models::prewalk(role, host)?,
            args,
            prompt,
            role,
            cwd,
            site,
            model,
            start,
            limits,
            detach,
            depth,
            orders,
        })
    }

    /// A call can lower its role's limits, and not raise them.
    fn limits(&self, asked: TaskLimits, role: Option<&Role>) -> TaskLimits {
        // A child that was paused keeps its limits. Resuming one that a limit stopped is the wish to pass it.
        let is_spent = |ending: &Ending| {
            matches!(ending, Ending::Exhausted(Resource::Requests | Resource::ToolCalls | Resource::Cost))
        };
        let paused = self.earlier.filter(|child| {
            child.ended.as_ref().is_some_and(|it| it.ending != Ending::Completed && !is_spent(&it.ending))
        });
        let (kept, most) =
            (paused.map(|child| child.launch.limits).unwrap_or_default(), role.map(Role::limits).unwrap_or_default());
        let usual = self.config.settings.task_defaults(role).limits;
        TaskLimits {
            requests: lowest(asked.requests.or(kept.requests), most.requests).or(usual.requests),
            tool_calls: lowest(asked.tool_calls.or(kept.tool_calls), most.tool_calls).or(usual.tool_calls),
            cost_usd: lowest(asked.cost_usd.or(kept.cost_usd), most.cost_usd),
        }
    }

    fn store(&self, draft: &Draft) -> io::Result<Launch> {
        let Draft { args, prompt, role, model, start, orders, .. } = draft;
        let (bodies, settings) = (&self.contents.bodies, &self.config.settings);
        let keeping = if start.file.is_some() { Keeping::OnDisk } else { Keeping::InMemory };
        let body =
            |text: Option<String>| text.filter(|it| !it.is_empty()).map(|it| bodies.put(&it, keeping)).transpose();
        let lines = |lines: Vec<&str>| (!lines.is_empty()).then(|| bodies.put_text(&lines.join("\n"))).transpose();
        let choice = |chosen: Option<&Chosen>| {
            chosen
                .map(|it| Ok::<_, io::Error>(ModelChoice { id: bodies.put_text(&it.id)?, effort: it.effort }))
                .transpose()
        };
        let (cwd, role_name) = (draft.cwd.display().to_string(), role.map(|role| text::clip(&role.name, 100)));
        let words = prompt.split_whitespace().collect::<Vec<_>>().join(" ");
        let file = start.file.as_ref().map(|file| bodies.put_text(&file.display().to_string())).transpose()?;
        Ok(Launch {
            prompt: bodies.put(prompt, keeping)?,
            title: if keeping == Keeping::OnDisk { text::one_line(prompt, 100) } else { String::new() },
            cwd: bodies.put_text(&cwd)?,
            tools: bodies.put_text(&orders.tools.join("\n"))?,
            extensions: bodies.put_text(&self.host.extensions.join("\n"))?,
            model: bodies.put_text(&model.id)?,
            effort: model.effort,
            conversation: match file {
                None => Conversation::Unsaved,
                Some(file) if start.seed.is_some() => Conversation::Copied { file },
                Some(file) if matches!(start.origin, Origin::Session(_)) => Conversation::Resumed { file },
                Some(file) => Conversation::New { file },
            },
            origin: start.origin,
            fingerprint: Hash::of(format!("{role_name:?}\0{}\0{cwd}\0{words}", model.id).as_bytes()),
            role: role_name,
            name: self.earlier.and_then(|earlier| earlier.launch.name.clone()),
            spelling: self.earlier.map_or(Spelling::Native, |earlier| earlier.launch.spelling),
            briefing: Briefing {
                instructions: body(Some(orders.instructions.join("\n\n")))?,
                recap: body(start.recap.clone())?,
                skills: orders.skills.as_ref().map(|paths| bodies.put_text(&paths.join("\n"))).transpose()?,
                result_schema: body(orders.result_schema.as_ref().map(ToString::to_string))?,
                remarks: lines(
                    model
                        .note
                        .iter()
                        .chain(&start.remark)
                        .chain(&self.config.notes_for(*role))
                        .map(String::as_str)
                        .collect(),
                )?,
            },
            limits: draft.limits,
            policy: Policy {
                retries: settings.max_child_turn_retries,
                fallback: choice(models::parents(self.host).filter(|_| settings.fallback_to_parent_model).as_ref())?,
                prewalk: choice(draft.prewalk.as_ref())?,
                reminder_interval_ms: settings.time_reminder_interval_seconds.map(|seconds| u64::from(seconds) * 1000),
            },
            team: Team {
                lead: self.lead.map(|lead| lead.handle),
                depth: draft.depth,
                spawn: lines(orders.spawn.iter().map(|role| role.name.as_str()).collect())?,
                messaging: orders.messaging,
            },
            isolation: draft.site.isolation,
            gated: role.is_some_and(|role| role.gated.value),
            inline_bytes: settings.report_inline_bytes.try_into().unwrap_or(u32::MAX),
            trust_project: args.trust_project,
            wake: args.wake.unwrap_or(settings.wake),
            detach: draft.detach,
            startup_timeout_ms: args.startup_timeout_ms,
            execution_timeout_ms: lowest(args.execution_timeout_ms, role.and_then(|role| role.timeout_ms.value))
                .or(settings.task_defaults(*role).timeout_ms),
        })
    }

    /// Pi goes by path in trusting a project, and a worktree has the files of one that the parent trusts.
    fn inherits_trust(&self, site: &Site, cwd: &Path) -> bool {
        let is_cwd = |project: &String| Path::new(project).canonicalize().is_ok_and(|project| project == cwd);
        site.has_worktree() && self.host.trusted_project.as_ref().is_some_and(is_cwd)
    }

    fn plan(&self, Draft { args, cwd, site, model, start, depth, orders, .. }: Draft) -> Plan {
        let (host, granted) = (self.host, orders.all_tools());
        Plan {
            invocation: Invocation {
                depth,
                trust_project: args.trust_project || self.inherits_trust(&site, &cwd),
                ..invocation(host, self.agent_dir, site.dir)
            },
            unselected_tools: host
                .all_tools
                .iter()
                .filter(|it| !granted.contains(it) && tools::is_plain(it))
                .cloned()
                .collect(),
            orders,
            model: model.id,
            effort: model.effort,
            session_file: start.file,
            seed: start.seed,
            parent_pid: self.parent_pid,
            trusted_commands: self.config.settings.trusted_commands.clone(),
        }
    }
}

fn lowest<T: PartialOrd>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(|a, b| if b < a { b } else { a })
}
