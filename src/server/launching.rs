//! Prepares a launch for the loop: finds what it resumes, resolves it, and makes the plans that start it.

use std::path::Path;
use std::sync::Arc;

use super::intake::{Abandoned, Intake};
use crate::base::{Refusal, off_thread};
use crate::engine::requests::{Action, Prepared};
use crate::engine::spares::SparePolicy;
use crate::events::{ClientId, Delivery, Handle, RequestId};
use crate::executor::{Parent, Plan};
use crate::launch::{self, Batch, Unresolved};
use crate::projections::{Child, View};
use crate::protocol::{FieldNames, Host, LaunchRequest, Task, ToolsetLaunch};
use crate::report::Contents;
use crate::report::stored::Stored;
use crate::rules;
use crate::settings::Toolset;

/// The other toolsets' foreground calls have no time limit of their own.
const UNTIL_DONE_MS: u64 = u32::MAX as u64;
/// A parent with one of these shell tools in place of Pi's own can do all that Pi's own can.
const COMPOSITE_TOOLS: [&str; 2] = ["exec", "exec_command"];
const WITHIN_COMPOSITE: [&str; 4] = ["read", "bash", "edit", "write"];

/// What comes with a call, besides its arguments.
#[derive(Default)]
pub struct CallContext {
    pub host: Option<Arc<Host>>,
    pub conversation: Option<String>,
    pub field_names: FieldNames,
    pub toolset: Option<ToolsetLaunch>,
}

/// Whether a launch waits for its reports.
#[derive(Clone, Copy)]
pub enum Waiting {
    No,
    /// For this long, if the call says.
    Yes(Option<u64>),
}

impl Intake {
    pub(super) async fn launch(
        &self,
        id: RequestId,
        mut tasks: Vec<LaunchRequest>,
        waiting: Waiting,
        CallContext { host, conversation, field_names, toolset }: CallContext,
        abandoned: &mut Abandoned,
    ) -> Result<Action, Unresolved> {
        let mut host = host.ok_or_else(|| Refusal::invalid("the launch does not describe its parent", "reload Pi"))?;
        let join_ms = match waiting {
            Waiting::No => None,
            Waiting::Yes(_) if toolset.is_some() => Some(UNTIL_DONE_MS),
            Waiting::Yes(ms) => Some(ms.unwrap_or_else(|| launch::default_join_ms(&host))),
        };
        if let Some((form, task)) = toolset.as_ref().zip(tasks.first_mut()) {
            task.name = form.task_name.as_deref().map(rules::task_name).transpose()?;
            if let Some(steer) = self.steer_if_running(id, task, form).await? {
                return Ok(steer);
            }
            if form.toolset == Toolset::Codex && host.active_tools.iter().any(|it| COMPOSITE_TOOLS.contains(&&**it)) {
                Arc::make_mut(&mut host).callable_tools.extend(WITHIN_COMPOSITE.map(str::to_owned));
            }
        }
        let lead = self.lead();
        let found = self.shared.peek(move |view| {
            // A retry must not be checked again: by now its own child may hold the lock that it would need.
            let tasks = view.handles.launched_by(id).is_none().then(|| with_earlier(view, lead, tasks));
            let own = view.handles.all().filter(|child| child.launch.lead() == lead);
            let said = own.filter_map(|child| child.launch.role_notes).collect();
            (tasks, lead.and_then(|lead| view.handles.get(lead).cloned()), said)
        });
        let (Some(tasks), lead, said) = found.await else { return Ok(Action::Rejoin { join_ms }) };
        let toolset = toolset.map(|form| form.toolset);
        let batch = Batch { tasks: tasks?, host, lead, conversation, toolset, field_names, said };
        let (agent_dir, contents, pid) = (self.shared.agent_dir.clone(), self.shared.contents(), self.pid());
        let prepare =
            move || Ok(Action::Launch { prepared: Box::new(prepare(batch, &agent_dir, &contents, pid)?), join_ms });
        tokio::select! {
            biased;
            _ = abandoned => Err(Refusal::conflict("the launch was aborted", "nothing was started").into()),
            prepared = off_thread(prepare) => prepared,
        }
    }

    /// In the other toolsets, one tool gives an agent more work whether or not it is still running.
    async fn steer_if_running(
        &self,
        id: RequestId,
        task: &LaunchRequest,
        form: &ToolsetLaunch,
    ) -> Result<Option<Action>, Refusal> {
        let (Some(name), Task::Prompt(message)) = (task.resume.clone(), &task.task) else { return Ok(None) };
        let may_steer = form.or_steer == Some(true);
        match self.shared.peek(move |view| running_target(view, id, &name, may_steer)).await? {
            Some(handle) => Ok(Some(self.steer(handle.to_string(), message.clone(), Delivery::Steer).await?)),
            None => Ok(None),
        }
    }

    /// The plans of the client's children that were queued when the last daemon died. One whose launch cannot be read
    /// gets none, and the rules end it.
    pub(super) async fn replan(&self, client: ClientId, host: Arc<Host>) -> Vec<(Handle, Plan)> {
        let is_waiting = move |child: &&Child| child.client == client && child.awaits_environment();
        let waiting: Vec<_> =
            self.shared.peek(move |view| view.handles.open().filter(is_waiting).cloned().collect()).await;
        let (agent_dir, contents, pid) = (self.shared.agent_dir.clone(), self.shared.contents(), self.pid());
        let plan = move |Child { handle, launch, .. }| {
            let parent = Parent { host: &host, agent_dir: &agent_dir, pid };
            Some((handle, Plan::new(&launch, contents.spec(&launch).ok()?, &parent, &contents.bodies).ok()?))
        };
        off_thread(move || waiting.into_iter().filter_map(plan).collect()).await
    }
}

/// Resolves a batch and plans its children. This reads files and runs git, so it is kept away from the loop.
pub(super) fn prepare(
    batch: Batch,
    agent_dir: &Path,
    contents: &Stored,
    pid: Option<i32>,
) -> Result<Prepared, Unresolved> {
    let mut resolved = launch::resolve(batch, agent_dir, contents)?;
    let spares = resolved.spares.take().and_then(|launch| SparePolicy::new(launch, &resolved.host, agent_dir));
    let parent = Parent { host: &resolved.host, agent_dir, pid };
    let plans = resolved.tasks.iter().map(|it| Plan::new(&it.launch, it.spec.clone(), &parent, &contents.bodies));
    let plans = plans.collect::<Result<_, _>>().map_err(|it| Refusal::unwritable(std::io::Error::other(it)))?;
    Ok(Prepared { resolved, plans, spares })
}

/// Each task with the chain of children that it resumes, latest first.
fn with_earlier(
    view: &View,
    lead: Option<Handle>,
    tasks: Vec<LaunchRequest>,
) -> Result<Vec<(LaunchRequest, Vec<Child>)>, Refusal> {
    let count = tasks.len();
    let one = |(index, task): (usize, LaunchRequest)| {
        let earlier = task.resume.as_deref().map_or(Ok(None), |resume| launch::resumed_child(view, lead, resume));
        let earlier = earlier.map_err(|refusal| refusal.about_task(index, count))?;
        Ok((task, earlier.into_iter().flat_map(|last| view.handles.chain(last)).cloned().collect()))
    };
    tasks.into_iter().enumerate().map(one).collect()
}

fn running_target(view: &View, request: RequestId, name: &str, may_steer: bool) -> Result<Option<Handle>, Refusal> {
    // A retry goes the way that its original went, which has since changed what the name means.
    if let Some((handle, _)) = view.handles.steered_by(request) {
        return Ok(Some(handle));
    }
    if view.handles.launched_by(request).is_some() {
        return Ok(None);
    }
    let child = rules::find(view, None, name)?;
    let handle = child.handle;
    match (&child.ended, child.is_terminal()) {
        (None, _) if may_steer => Ok(Some(handle)),
        (None, _) => {
            Err(Refusal::conflict(format!("{handle} is still running"), "send it a message, or let it end first"))
        }
        (Some(_), false) => Err(Refusal::busy(format!("{handle} is ending just now"), "make the same call again")),
        (Some(_), true) => Ok(None),
    }
}
