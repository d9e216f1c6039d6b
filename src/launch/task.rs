//! One task, from its request to the `Launch` and `LaunchSpec` that are stored.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::context::Start;
use super::models::{self, Chosen};
use super::placement::Site;
use super::{ResolvedTask, Resolver, Unresolved, briefing, paths, result_schema, tools};
use crate::base::Refusal;
use crate::events::*;
use crate::protocol::{LaunchRequest, ResultSchema, Task};
use crate::report::Contents;
use crate::roles::Role;
use crate::text;

/// A task with every choice made, and nothing yet stored.
struct Draft<'a> {
    request: LaunchRequest,
    prompt: String,
    role: Option<&'a Role>,
    cwd: PathBuf,
    site: Site,
    model: Chosen,
    prewalk: Option<Chosen>,
    fallbacks: Vec<Chosen>,
    role_notes: Option<Hash>,
    start: Start,
    result_schema: Option<Value>,
    limits: TaskLimits,
    execution_timeout_ms: Option<u64>,
    detach: bool,
    spec: LaunchSpec,
}

impl Resolver<'_> {
    pub(super) fn resolve(&self, request: LaunchRequest) -> Result<ResolvedTask, Unresolved> {
        let run = RunId(uuid::Uuid::new_v4());
        let draft = self.draft(request, run)?;
        let placement = draft.site.store(&self.contents.bodies).map_err(Refusal::unwritable)?;
        let launch = self.store(&draft).map_err(Refusal::unwritable)?;
        if !launch.fits_in_event() {
            let fact = "the launch's names and paths hold too many special characters to be recorded";
            return Err(Refusal::invalid(fact, "use a directory with a plainer name").into());
        }
        Ok(ResolvedTask { run, launch, spec: draft.spec, placement })
    }

    fn draft(&self, mut request: LaunchRequest, run: RunId) -> Result<Draft<'_>, Unresolved> {
        let (host, mut notes) = (self.host, Vec::new());
        let names_role = request.agent.is_some();
        self.keep_from_earlier(&mut request, &mut notes);
        let role = self.role(&request, names_role)?;
        let mut tools = tools::grant(request.tools.as_deref(), role, host, &mut notes)?;
        let model = self.model(&request, role)?;
        let cwd = self.cwd(&request)?;
        self.check_delegation(&request, role, &model, &cwd)?;
        let prompt = match &mut request.task {
            Task::Prompt(prompt) => std::mem::take(prompt),
            Task::File(name) => paths::task_file(name, &paths::directory(&host.cwd, host)?, self.names.of("prompt"))?,
        };
        let result_schema = match request.result_schema.take() {
            Some(ResultSchema::Given(schema)) => Some(result_schema::check(schema)?),
            Some(ResultSchema::None) | None => None,
        };
        let limits = self.limits(request.limits, role);
        let execution_timeout_ms = self.execution_timeout_ms(&request, role)?;
        let site = self.site(&request, role, &mut tools, run, &cwd)?;
        let start = self.start(&request, role, run, &cwd, &site)?;
        let (detach, prewalk) = (self.detach(&request, &start)?, self.prewalk(role)?);
        notes.extend(model.note.iter().chain(&start.note).cloned());
        let mut about_role = self.config.notes_for(role);
        let fallbacks = self.fallbacks(role, &model, &mut about_role);
        let role_notes = self.say_once(about_role, &mut notes);
        let is_unselected = |tool: &&String| !tools.contains(tool) && tools::is_plain(tool);
        let spec = LaunchSpec {
            version: LaunchSpec::VERSION,
            dir: site.dir.clone(),
            trust: self.trust(request.trust_project, &cwd, site.has_worktree())?,
            extensions: self.extensions_to_carry(&cwd),
            unselected_tools: host.all_tools.iter().filter(is_unselected).cloned().collect(),
            briefing: self.briefing(role, tools, limits, &site, &mut notes),
            trusted_commands: self.config.settings.trusted_commands.clone(),
            notes,
        };
        Ok(Draft {
            request,
            prompt,
            role,
            cwd,
            site,
            model,
            prewalk,
            fallbacks,
            role_notes,
            start,
            result_schema,
            limits,
            execution_timeout_ms,
            detach,
            spec,
        })
    }

    fn cwd(&self, request: &LaunchRequest) -> Result<PathBuf, Refusal> {
        let given = request.cwd.as_ref().unwrap_or(&self.host.cwd);
        // A resume keeps its directory, so neither another one nor none would help.
        let is_kept = self.earlier.is_some_and(|earlier| self.contents.text(&earlier.launch.cwd) == *given);
        let reword = |refusal: Refusal| Refusal::not_found(refusal.fact, paths::hint_to_restore(Path::new(given)));
        paths::directory(given, self.host).map_err(|refusal| if is_kept { reword(refusal) } else { refusal })
    }

    /// `is_named` is false if the role comes from the child that is resumed.
    fn role(&self, request: &LaunchRequest, is_named: bool) -> Result<Option<&Role>, Refusal> {
        let field = self.names.of("agent");
        let or_none = if is_named && self.lead.is_none() { format!(", or leave {field} out") } else { String::new() };
        let hint = match self.names.has("agent") {
            true => format!("set {field} to another role{or_none}"),
            false => "start a new subagent in another role".to_owned(),
        };
        let unknown = |fact| Refusal::not_found(fact, hint).about_field("agent");
        let role = request.agent.as_ref().map(|name| self.config.roles.find(name)).transpose().map_err(unknown)?;
        self.lead_grant().map_or(Ok(()), |grant| grant.check_role(role.map(|role| role.name.as_str())))?;
        Ok(role)
    }

    pub(super) fn depth(&self) -> u32 {
        self.lead.map_or(1, |lead| lead.launch.depth + 1)
    }

    fn detach(&self, request: &LaunchRequest, start: &Start) -> Result<bool, Refusal> {
        let can_detach = start.file.is_some() && self.host.session_file.is_some();
        if request.detach == Some(true) && !can_detach {
            let fact = "detach needs both this session and the subagent's to be saved";
            let could_save = request.persist == Some(false) && self.host.session_file.is_some();
            let hint = if could_save { "leave detach out, or leave persist out" } else { "leave detach out" };
            return Err(Refusal::conflict(fact, hint).about_field("detach"));
        }
        let own = request.detach.unwrap_or(self.config.settings.detach) && can_detach;
        Ok(self.lead.map_or(own, |lead| lead.launch.detach))
    }

    /// Adds what there is to say about the role's files, unless an earlier launch has said just that.
    fn say_once(&self, about_role: Vec<String>, notes: &mut Vec<String>) -> Option<Hash> {
        let digest = Hash::of(about_role.join("\n").as_bytes());
        let is_news = !about_role.is_empty() && !self.said.borrow().contains(&digest);
        is_news.then(|| {
            notes.extend(about_role);
            self.said.borrow_mut().push(digest);
            digest
        })
    }

    fn store(&self, draft: &Draft) -> io::Result<Launch> {
        let Draft { request, prompt, role, model, start, .. } = draft;
        let (bodies, settings) = (&self.contents.bodies, &self.config.settings);
        let keeping = if start.file.is_some() { Keeping::OnDisk } else { Keeping::InMemory };
        let private = |text: Option<&str>| text.map(|text| bodies.put(text, keeping)).transpose();
        let stored = |it: &Chosen| bodies.put_text(&it.id).map(|id| ModelChoice { id, effort: it.effort });
        let choice = |chosen: Option<&Chosen>| chosen.map(stored).transpose();
        let (cwd, role_name) = (draft.cwd.display().to_string(), role.map(|role| text::clip(&role.name, 100)));
        let words = prompt.split_whitespace().collect::<Vec<_>>().join(" ");
        let file = start.file.as_ref().map(|file| bodies.put_text(&file.display().to_string())).transpose()?;
        let toolset = self.toolset.or(self.earlier.map(|earlier| earlier.launch.toolset)).unwrap_or_default();
        let [spec, stored_prompt] =
            bodies.put_all([(&serde_json::to_string(&draft.spec)?, Keeping::OnDisk), (prompt, keeping)])?;
        Ok(Launch {
            owner: request
                .step
                .map(Owner::Workflow)
                .or(self.lead.map(|lead| Owner::Lead(lead.handle)))
                .unwrap_or_default(),
            prompt: stored_prompt,
            title: if keeping == Keeping::OnDisk { text::one_line(prompt, 100) } else { String::new() },
            description: request
                .description
                .as_ref()
                .filter(|_| keeping == Keeping::OnDisk)
                .map(|it| text::one_line(it, 80)),
            spec: StoredSpec::Body(spec),
            background: private(start.background.as_deref())?,
            result_schema: private(draft.result_schema.as_ref().map(Value::to_string).as_deref())?,
            cwd: bodies.put_text(&cwd)?,
            model: bodies.put_text(&model.id)?,
            effort: model.effort,
            conversation: match (file, start.origin) {
                (None, _) => Conversation::Unsaved,
                (Some(file), Origin::Fresh | Origin::Summary(_)) => Conversation::New { file },
                (Some(file), _) if start.background.is_some() => Conversation::Copied { file },
                (Some(file), _) => Conversation::Resumed { file },
            },
            origin: start.origin,
            fingerprint: Hash::of(format!("{role_name:?}\0{}\0{cwd}\0{words}", model.id).as_bytes()),
            role: role_name,
            name: request.name.clone(),
            toolset,
            limits: draft.limits,
            role_limits: role.map(Role::limits).unwrap_or_default(),
            policy: Policy {
                retries: settings.max_child_turn_retries,
                fallback: choice(models::parents(self.host).filter(|_| settings.fallback_to_parent_model).as_ref())?,
                prewalk: choice(draft.prewalk.as_ref())?,
                reminder_interval_ms: settings.time_reminder_interval_seconds.map(|seconds| u64::from(seconds) * 1000),
            },
            fallback_models: draft.fallbacks.iter().map(stored).collect::<Result<_, _>>()?,
            role_notes: draft.role_notes,
            saves_report: briefing::report_is_output(*role, &draft.spec.briefing.tools),
            depth: self.depth(),
            messaging: role.is_some_and(|role| role.messaging.value),
            isolation: draft.site.isolation,
            gated: role.is_some_and(|role| role.gated.value),
            inline_bytes: settings.report_inline_bytes.try_into().unwrap_or(u32::MAX),
            wake: request.wake.unwrap_or(settings.wake),
            // Only the setting turns delivery off. A call that asks for no new turn still wants its report.
            delivers_report: settings.wake || toolset != Toolset::Native,
            detach: draft.detach,
            startup_timeout_ms: self.startup_timeout_ms(request),
            execution_timeout_ms: draft.execution_timeout_ms,
            max_usage_wait_ms: u64::from(settings.usage_limit_wait_hours) * 3_600_000,
        })
    }
}
