//! Prepares the requests that start and continue workflows. `runner.rs` then runs each script. It and
//! `steps.rs` import each other, since they are two halves of one type.

mod runner;
mod steps;
mod trial;

use std::path::Path;
use std::sync::Arc;

pub use runner::start as start_runner;

use super::intake::Intake;
use super::launching::{self, CallContext};
use crate::base::{Refusal, off_thread};
use crate::engine::requests::{Action, Prepared};
use crate::engine::workflow;
use crate::events::{Keeping, RequestId, WorkflowId, WorkflowLaunch};
use crate::launch::{Batch, Unresolved, continuation};
use crate::projections::{Child, View};
use crate::protocol::{Command, Details, Host, Reply, ScriptSource, WorkflowControl, WorkflowRequest};
use crate::report::Contents;
use crate::workflow::library::{Library, Script};
use crate::workflow::{DIALECT, GUIDE};
use crate::{roles, rules, text};

/// A name or a label must leave room in its event.
const MAX_NAME_BYTES: usize = 100;

fn library(host: &Host, agent_dir: &Path) -> Library {
    Library::new(agent_dir, host.env.get("HOME").map(String::as_str), host.cwd.as_ref(), host.project())
}

/// The workflow that a call resumes.
struct Earlier {
    id: WorkflowId,
    launch: WorkflowLaunch,
    has_ended: bool,
}

fn find_earlier(view: &View, name: &str) -> Result<Earlier, Refusal> {
    let unknown =
        || Refusal::invalid(format!("{} is no workflow", text::quoted(name)), "set resume to a handle such as wf-1");
    let found = rules::workflow::find(view, name)?.ok_or_else(unknown)?;
    Ok(Earlier { id: found.id, launch: found.launch.clone(), has_ended: found.has_ended() })
}

impl Intake {
    /// A workflow outlives its caller's turn and speaks for the session, so a child cannot have one.
    fn sessions_host(&self, host: Option<Arc<Host>>) -> Result<Arc<Host>, Refusal> {
        if self.lead().is_some() {
            return Err(Refusal::denied("only the main session has workflow, continue and help", "use run or spawn"));
        }
        host.ok_or_else(|| Refusal::invalid("the call does not describe its parent", "reload Pi"))
    }

    pub(super) async fn help(&self, host: Option<Arc<Host>>) -> Result<Action, Refusal> {
        let saved = library(&*self.sessions_host(host)?, &self.shared.agent_dir).list().await;
        let listed: String = saved.iter().map(|it| format!("\n- `{}`: {}", it.name, it.description)).collect();
        let text = format!("{GUIDE}\n# Saved workflows\n{}", text::clip(&listed, 20_000));
        Ok(Action::Reply(Reply::Result { text, details: Details::empty(Command::Help), is_error: false }))
    }

    pub(super) async fn control_workflow(&self, id: RequestId, control: WorkflowControl) -> Result<Action, Refusal> {
        Ok(match control {
            WorkflowControl::Reopen { host } => Action::Workflow(workflow::Action::Reopen(host.into())),
            WorkflowControl::Continue { ids, host } => self.carry_on(id, ids, Some(host.into()), true).await?,
            WorkflowControl::Pause { id } => Action::Workflow(workflow::Action::Pause(id)),
        })
    }

    pub(super) async fn start_workflow(
        &self,
        id: RequestId,
        request: WorkflowRequest,
        CallContext { host, conversation, .. }: CallContext,
    ) -> Result<Action, Unresolved> {
        let (host, resume) = (self.sessions_host(host)?, request.resume.clone());
        let look = move |view: &View| {
            view.workflows.started_by(id).is_none().then(|| resume.map(|name| find_earlier(view, &name)).transpose())
        };
        let Some(earlier) = self.shared.peek(look).await else { return Ok(Action::Workflow(workflow::Action::Repeat)) };
        let earlier = earlier?;
        let is_unchanged = request.source.is_none() && request.args.is_none() && request.token_budget.is_none();
        // Continuing also keeps the conversations of the steps that were interrupted.
        if let Some(paused) = earlier.as_ref().filter(|earlier| !earlier.has_ended && is_unchanged) {
            return Ok(self.carry_on(id, vec![paused.id.to_string()], Some(host), false).await?);
        }
        let before = earlier.as_ref().map(|earlier| &earlier.launch);
        let (script, args) = self.script_and_args(&request, before, &host).await?;
        let token_budget = request.token_budget.or(before.and_then(|before| before.token_budget));
        let (meta, steps) = trial::run(&script.source, args.as_deref(), token_budget).await?;
        let (agent_dir, contents) = (self.shared.agent_dir.clone(), self.shared.contents());
        let borrows_from = earlier.map(|earlier| earlier.id);
        off_thread(move || {
            let config =
                roles::load(&roles::UserDirs::new(&agent_dir, |name| host.env.get(name).cloned()), host.project());
            let config = config.map_err(|error| Refusal::invalid(error.to_string(), "correct that file"))?;
            let forks = trial::check(steps, &host, &config)?
                || [&script.source].into_iter().chain(&args).any(|text| trial::mentions_fork(text, &config));
            let conversation = if forks { Some(conversation.ok_or(Unresolved::NeedsConversation)?) } else { None };
            let is_saved = host.session_file.is_some();
            if request.detach == Some(true) && !is_saved {
                let refusal = Refusal::conflict("detach needs this session to be saved", "leave detach out");
                return Err(refusal.about_field("detach").into());
            }
            let (bodies, keeping) = (&contents.bodies, if is_saved { Keeping::OnDisk } else { Keeping::InMemory });
            let store = || {
                let private = |text: Option<String>| text.map(|text| bodies.put(&text, keeping)).transpose();
                let titles = meta.phases.iter().filter(|_| is_saved).map(|title| text::one_line(title, MAX_NAME_BYTES));
                Ok(WorkflowLaunch {
                    name: text::one_line(if meta.name.is_empty() { &script.name } else { &meta.name }, MAX_NAME_BYTES),
                    script: bodies.put(&script.source, keeping)?,
                    args: private(args)?,
                    phases: bodies.put_text(&Vec::from_iter(titles).join("\n"))?,
                    dialect: DIALECT,
                    conversation: private(conversation)?,
                    model: host.model.as_deref().map(|model| bodies.put_text(model)).transpose()?,
                    thinking: host.thinking.as_deref().map(|effort| text::clip(effort, MAX_NAME_BYTES)),
                    borrows_from,
                    max_agents: config.settings.max_workflow_agents,
                    token_budget,
                    needs_approval: host.can_ask_user(),
                    wake: request.wake.unwrap_or(config.settings.wake),
                    detach: request.detach.unwrap_or(config.settings.detach) && is_saved,
                })
            };
            let launch = Box::new(store().map_err(Refusal::unwritable)?);
            Ok(Action::Workflow(workflow::Action::Start { launch, host }))
        })
        .await
    }

    /// What the call leaves out is taken from the workflow that it resumes.
    async fn script_and_args(
        &self,
        request: &WorkflowRequest,
        before: Option<&WorkflowLaunch>,
        host: &Host,
    ) -> Result<(Script, Option<String>), Refusal> {
        let stored = |body| {
            let lost = |fault| {
                Refusal::conflict(format!("the earlier workflow's script or args are {fault}"), "give them again")
            };
            self.shared.contents().body(&body).map(|text| text.to_string()).map_err(lost)
        };
        let library = library(host, &self.shared.agent_dir);
        let script = match &request.source {
            Some(ScriptSource::Text(source)) => Script { name: "workflow".into(), source: source.clone() },
            Some(ScriptSource::Path(path)) => library.by_path(path).await?,
            Some(ScriptSource::Name(name)) => library.by_name(name).await?,
            None => {
                let before = before.cloned().unwrap_or_default();
                Script { source: stored(before.script)?, name: before.name }
            }
        };
        match &request.args {
            None => Ok((script, before.and_then(|before| before.args).map(stored).transpose()?)),
            given => Ok((script, given.clone())),
        }
    }

    /// Carries on the named workflows and children, or all that were cut short.
    pub(super) async fn carry_on(
        &self,
        id: RequestId,
        names: Vec<String>,
        host: Option<Arc<Host>>,
        is_users: bool,
    ) -> Result<Action, Refusal> {
        let (host, are_named) = (self.sessions_host(host)?, !names.is_empty());
        let look = move |view: &View| {
            let select = || rules::continuation::select(view, &names, is_users);
            let Some(chosen) = view.handles.launched_by(id).is_none().then(select).transpose()? else {
                return Ok(None);
            };
            let children = chosen.children.iter().filter_map(|handle| view.handles.get(*handle));
            let chains: Vec<Vec<Child>> = children.map(|child| view.handles.chain(child).cloned().collect()).collect();
            let lifted = view.provider_holds.iter().filter(|_| is_users);
            let remarks: Vec<_> =
                lifted.map(|(provider, _)| format!("Trying {provider} again before its usage limit resets.")).collect();
            Ok::<_, Refusal>(Some((chosen.workflows, chains, remarks)))
        };
        let Some((ids, chains, mut remarks)) = self.shared.peek(look).await? else {
            return Ok(Action::Workflow(workflow::Action::Repeat));
        };
        let (agent_dir, contents, pid) = (self.shared.agent_dir.clone(), self.shared.contents(), self.pid());
        off_thread(move || {
            let mut children = None::<Box<Prepared>>;
            for chain in chains {
                let Some(child) = chain.first() else { continue };
                let (handle, request) = (child.handle, continuation::request(child, &contents));
                let prepare =
                    |batch| launching::prepare(batch, &agent_dir, &contents, pid).map_err(Unresolved::into_refusal);
                match (request.and_then(|request| prepare(Batch::of(request, chain, host.clone()))), &mut children) {
                    (Ok(prepared), None) => children = Some(Box::new(prepared)),
                    (Ok(mut prepared), Some(all)) => {
                        all.resolved.tasks.append(&mut prepared.resolved.tasks);
                        all.plans.append(&mut prepared.plans);
                    }
                    (Err(refusal), _) if are_named => return Err(refusal),
                    // One child that cannot go on must not hold up the others.
                    (Err(refusal), _) => remarks.push(format!("{handle} was not continued: {refusal}")),
                }
            }
            Ok(Action::Workflow(workflow::Action::Continue { ids, children, is_users, host, remarks }))
        })
        .await
    }
}
