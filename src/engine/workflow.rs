//! Requests about workflows, and what their runners send to the loop.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::mail::Shared;
use super::main_loop::Engine;
use super::requests::Prepared;
use super::waiters::Goal;
use crate::base::Refusal;
use crate::events::*;
use crate::protocol::{Command, Host, Reply};
use crate::rules::workflow::{self, ScriptInput, WorkflowInput};
use crate::rules::{Caller, Input};

/// One replay of one workflow's script.
#[derive(Clone)]
pub struct Replay {
    pub workflow: WorkflowId,
    pub epoch: u32,
    /// The Pi that its steps are launched for. It holds the environment, so it is never stored.
    pub host: Arc<Host>,
    pub pid: Option<i32>,
}

/// Starts a task that runs the script for as long as the replay is the current one.
pub type StartRunner = fn(Shared, Replay);

pub enum Action {
    Start {
        launch: Box<WorkflowLaunch>,
        host: Arc<Host>,
    },
    /// The request has been carried out before.
    Repeat,
    Continue {
        ids: Vec<WorkflowId>,
        children: Option<Box<Prepared>>,
        is_users: bool,
        host: Arc<Host>,
        remarks: Vec<String>,
    },
    Reopen(Arc<Host>),
    Pause(String),
}

pub enum RunnerInput {
    Script(ScriptInput),
    Launch(Box<Prepared>),
}

pub struct RunnerMail {
    pub workflow: WorkflowId,
    pub epoch: u32,
    pub input: RunnerInput,
    pub reply: oneshot::Sender<Result<(), Refusal>>,
}

impl Engine {
    pub(super) fn act_on_workflow(
        &mut self,
        caller: Caller,
        request: RequestId,
        action: Action,
        now: Timestamp,
    ) -> Result<Goal, Refusal> {
        let client = caller.client(&self.view)?;
        let show = |command, workflows, remarks| Goal::Workflows { command, workflows, remarks };
        match action {
            Action::Start { launch, host } => {
                let run = RunId(uuid::Uuid::new_v4());
                self.run_workflows(WorkflowInput::Start { run, request, client, launch }, &host, now)?;
                self.act_on_workflow(caller, request, Action::Repeat, now)
            }
            Action::Repeat => Ok(match self.view.workflows.started_by(request) {
                Some(workflow) => show(Command::Workflow, vec![workflow.id], Vec::new()),
                None => show(Command::Continue, Vec::new(), Vec::new()),
            }),
            Action::Continue { ids, children, is_users, host, remarks } => {
                if let Some(prepared) = children.filter(|_| self.view.handles.launched_by(request).is_none()) {
                    self.admit(request, client, *prepared, now)?;
                }
                if is_users {
                    self.submit(Input::LiftHolds, now)?;
                }
                let is_approved = is_users || !host.can_ask_user();
                self.run_workflows(WorkflowInput::Continue { ids: ids.clone(), client, is_approved }, &host, now)?;
                Ok(show(Command::Continue, ids, remarks))
            }
            Action::Reopen(host) => self.reopen_workflows(client, &host, now).map(|()| Goal::Reply(Reply::Done)),
            Action::Pause(name) => {
                let unknown = || Refusal::invalid("only a workflow can be paused", "give a handle such as wf-1");
                let id = workflow::find(&self.view, &name)?.ok_or_else(unknown)?.id;
                self.submit(Input::Workflow(WorkflowInput::Pause(id)), now)?;
                Ok(show(Command::Status, vec![id], Vec::new()))
            }
        }
    }

    pub(super) fn reopen_workflows(
        &mut self,
        client: ClientId,
        host: &Arc<Host>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.run_workflows(WorkflowInput::Reopened { client, can_ask: host.can_ask_user() }, host, now)
    }

    /// A script has no effects of its own, so its replay need not wait for the sync.
    fn run_workflows(&mut self, input: WorkflowInput, host: &Arc<Host>, now: Timestamp) -> Result<(), Refusal> {
        for event in self.submit(Input::Workflow(input), now)? {
            if let Event::Workflow(id, WorkflowEvent::Started { .. } | WorkflowEvent::Continued { .. }) = event
                && let Some(workflow) = self.view.workflows.get(id)
            {
                let client = self.view.clients.iter().find(|client| client.id == workflow.client);
                let pid = client.and_then(|client| Some(client.process.as_ref()?.pid));
                (self.start_runner)(
                    self.shared.clone(),
                    Replay { workflow: id, epoch: workflow.epoch, host: host.clone(), pid },
                );
            }
        }
        Ok(())
    }

    pub(super) fn on_runner_mail(&mut self, RunnerMail { workflow, epoch, input, reply }: RunnerMail, now: Timestamp) {
        let done = match (input, workflow::current(&self.view, workflow, epoch).map(|it| it.client)) {
            (_, None) => Ok(()),
            (RunnerInput::Script(input), _) => {
                self.submit(Input::Workflow(WorkflowInput::Script(workflow, epoch, input)), now).map(drop)
            }
            (RunnerInput::Launch(prepared), Some(client)) => {
                self.admit(RequestId(uuid::Uuid::new_v4()), client, *prepared, now)
            }
        };
        reply.send(done).ok();
    }
}

/// Whether a runner may have something new to do after this event.
pub(super) fn concerns_runners(event: &Event) -> bool {
    use ChildEvent::*;
    matches!(
        event,
        Event::Workflow(..)
            | Event::LimitsSet(_)
            | Event::Child(_, CleanupConfirmed { .. } | CleanupUnconfirmed(_) | LockReleased | Workspace(_))
    )
}
