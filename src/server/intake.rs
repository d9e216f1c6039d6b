//! Does the slow part of a request, away from the loop: checking arguments, reading files, storing text.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::oneshot;

use super::connection::{ConnectionId, Shared};
use crate::engine::requests::{Action, Mail};
use crate::engine::workspace;
use crate::events::{self, Body, ClientId, Handle, Keeping, Missive, Party, RequestId, RunId, Text};
use crate::executor::off_thread;
use crate::journal::Bodies;
use crate::launch::{Halt, Order, result_schema};
use crate::process::identity;
use crate::projections::{Child, View};
use crate::protocol::{ChildRequest, Host, PROTOCOL, Reply, Request};
use crate::report::Contents;
use crate::rules::{self, Arrival, Checkpoint, Ledger, Refusal, Talk};
use crate::toolcall::{Call, LaunchArguments, MessageCall};
use crate::{launch, protocol, toolcall};

pub enum Source {
    Parent {
        pid: Option<i32>,
    },
    /// `host` is the Pi that launched it, if it may launch children itself.
    Child {
        handle: Handle,
        host: Option<Arc<Host>>,
    },
}

pub struct Intake {
    pub id: ConnectionId,
    pub source: Source,
    pub shared: Shared,
}

impl Intake {
    pub async fn take(&self, id: RequestId, request: Request) {
        self.pass_on(id, self.prepare(id, request).await).await;
    }

    pub async fn take_from_child(&self, handle: Handle, id: RequestId, request: ChildRequest) {
        self.pass_on(id, self.prepare_for_child(handle, id, request).await).await;
    }

    pub async fn post(&self, mail: Mail) {
        self.shared.mail.send(mail).await.ok();
    }

    async fn pass_on(&self, id: RequestId, prepared: Result<Action, Halt>) {
        let action = prepared.unwrap_or_else(|halt| match halt {
            Halt::Refused(refusal) => Action::Reply(refusal.into()),
            Halt::Untrusted(dir) => Action::Reply(Reply::ConfirmTrust { dir: dir.display().to_string() }),
        });
        self.post(Mail::Request { from: self.id, id, action }).await;
    }

    fn lead(&self) -> Option<Handle> {
        if let Source::Child { handle, .. } = self.source { Some(handle) } else { None }
    }

    fn pid(&self) -> Option<i32> {
        if let Source::Parent { pid } = self.source { pid } else { None }
    }

    async fn prepare(&self, id: RequestId, request: Request) -> Result<Action, Halt> {
        Ok(match request {
            Request::Hello { protocol, .. } if protocol != PROTOCOL => {
                let fact = format!("this session's subagent daemon is from version {}", env!("CARGO_PKG_VERSION"));
                return Err(Refusal::unsupported(
                    fact,
                    "let its subagents finish, close every Pi on this session, and retry",
                )
                .into());
            }
            Request::Hello { client, session, handle_floor, ledger, .. } => {
                let bodies = self.shared.bodies.clone();
                let session =
                    off_thread(move || store_session(&session, &bodies)).await.map_err(Refusal::unwritable)?;
                Action::Hello(Box::new(Arrival {
                    client: ClientId(client),
                    process: self.pid().and_then(|pid| identity::of(pid).ok()),
                    session,
                    handle_floor: Handle(handle_floor.into()),
                    ledger: ledger.into(),
                }))
            }
            Request::Call { args, host, conversation } => {
                self.call(id, args, host.map(Arc::from), conversation).await?
            }
            Request::Spelled(spelled) => self.spelled(id, *spelled).await?,
            Request::Survey { survey } => Action::Reply(Reply::Text { text: self.survey(survey).await? }),
            Request::Tell { name, message, mode } => {
                let args = serde_json::json!({ "command": "steer", "id": name, "message": message, "mode": mode });
                match self.call(id, args, None, None).await? {
                    Action::Steer { handle, message } => {
                        Action::Steer { handle, message: Missive { from: Party::User, ..message } }
                    }
                    other => other,
                }
            }
            Request::Post { message } => Action::Post(self.store_message(message, Keeping::OnDisk).await?),
            Request::ExpectLaunches { count, host } => {
                let agent_dir = self.shared.agent_dir.clone();
                Action::ExpectLaunches(off_thread(move || launch::Warmth::load(&host, &agent_dir)).await, count)
            }
            Request::ExpectNone => Action::ExpectNone,
            Request::Yield => Action::Yield,
            Request::Cancel { call } => Action::Cancel(RequestId(call)),
            Request::Record { seen } => Action::Record(seen.into()),
            Request::Announce { ids, how } => Action::Announce(ids.into_iter().map(RunId).collect(), how.into()),
            Request::LossReported => Action::LossReported,
            Request::Dispose { name, how, env } => Action::Workspace(workspace::Action::Dispose { name, how, env }),
            Request::Clear => Action::Clear,
            Request::StopOwned => Action::StopOwned,
            Request::Halt => Action::Halt,
            Request::Drain => Action::Drain,
            Request::Snapshot => Action::Snapshot,
            // The connection deals with these itself.
            Request::Export { .. } | Request::Look { .. } | Request::Answer { .. } => Action::Reply(Reply::Done),
        })
    }

    async fn prepare_for_child(&self, handle: Handle, id: RequestId, request: ChildRequest) -> Result<Action, Halt> {
        Ok(match request {
            ChildRequest::Call { args, conversation } => {
                let Source::Child { host: Some(host), .. } = &self.source else {
                    return Err(launch::no_nesting().into());
                };
                self.call(id, args, Some(host.clone()), conversation).await?
            }
            ChildRequest::Message { args } => self.talk(handle, id, toolcall::parse_message(args)?).await?,
            ChildRequest::SubmitResult { value } => {
                Action::SubmitResult(handle, self.store_result(handle, value).await?)
            }
            ChildRequest::Cancel { call } => Action::Cancel(RequestId(call)),
            ChildRequest::Yield => Action::Yield,
            ChildRequest::Collect { ids } => Action::Collect(handle, ids.into_iter().map(RunId).collect()),
            ChildRequest::Gate { tool, args } => {
                let keeping = self.peek(move |view| child(view, handle).map(|it| it.launch.prompt.keeping)).await?;
                let bodies = self.shared.bodies.clone();
                Action::Workspace(off_thread(move || workspace::prepare(handle, tool, &args, &bodies, keeping)).await?)
            }
            ChildRequest::Drain => Action::Drain,
            ChildRequest::Checkpoint { at } => Action::Checkpoint(handle, at.into()),
        })
    }

    pub(super) async fn call(
        &self,
        id: RequestId,
        args: Value,
        host: Option<Arc<Host>>,
        conversation: Option<String>,
    ) -> Result<Action, Halt> {
        let lead = self.lead();
        Ok(match toolcall::parse(args, host.as_ref().map_or(&BTreeMap::new(), |host| &host.env))? {
            Call::Launch { tasks, join_ms } => {
                let host =
                    host.ok_or_else(|| Refusal::invalid("the launch does not describe its parent", "reload Pi"))?;
                self.launch(id, tasks, host, conversation, join_ms).await?
            }
            Call::Wait { names, all, timeout_ms } => Action::Wait { names, all, timeout_ms },
            Call::Status { name } => Action::Status(name),
            Call::Stop { name } => Action::Stop(name),
            Call::Steer { name, message, delivery } => {
                let find =
                    move |view: &View| rules::find(view, lead, &name).map(|it| (it.handle, it.launch.prompt.keeping));
                let (handle, keeping) = self.peek(find).await?;
                let (body, from) =
                    (self.store_message(message, keeping).await?, lead.map_or(Party::Root, Party::Child));
                Action::Steer { handle, message: Missive { body, from, delivery, asks: false } }
            }
        })
    }

    async fn launch(
        &self,
        id: RequestId,
        tasks: Vec<LaunchArguments>,
        host: Arc<Host>,
        conversation: Option<String>,
        join_ms: Option<u64>,
    ) -> Result<Action, Halt> {
        // A retry must not be checked again: by now its own child may hold the lock it would need.
        let lead = self.lead();
        let look = move |view: &View| {
            if view.handles.launched_by(id).is_some() {
                return Ok(None);
            }
            let count = tasks.len();
            let with_earlier = |(index, args): (usize, LaunchArguments)| {
                let name = args.resume.as_deref().filter(|resume| launch::names_a_child(resume));
                let earlier = name.map(|name| rules::find(view, lead, name)).transpose();
                let earlier = earlier.map_err(|refusal| refusal.about_task(index, count))?;
                Ok((args, earlier.into_iter().flat_map(|last| view.handles.chain(last)).cloned().collect()))
            };
            let tasks = tasks.into_iter().enumerate().map(with_earlier).collect::<Result<_, Refusal>>()?;
            Ok::<_, Refusal>(Some((tasks, lead.and_then(|lead| view.handles.get(lead).cloned()))))
        };
        let Some((tasks, lead)) = self.peek(look).await? else { return Ok(Action::Rejoin { join_ms }) };
        let order = Order { tasks, host, lead, conversation: conversation.map(Arc::from), parent_pid: self.pid() };
        let (agent_dir, contents) = (self.shared.agent_dir.clone(), self.shared.contents());
        let resolved = off_thread(move || launch::resolve(order, &agent_dir, &contents)).await?;
        Ok(Action::Launch { resolved: Box::new(resolved), join_ms })
    }

    async fn talk(&self, speaker: Handle, request: RequestId, call: MessageCall) -> Result<Action, Refusal> {
        let mut message = None;
        if let Some((name, text)) = call.message {
            let address = move |view: &View| {
                let from = child(view, speaker)?;
                let to = rules::recipient(view, from, &name)?;
                let reader = if let Party::Child(handle) = to { child(view, handle)? } else { from };
                let is_saved = [from, reader].iter().all(|child| child.launch.prompt.keeping == Keeping::OnDisk);
                Ok::<_, Refusal>((to, if is_saved { Keeping::OnDisk } else { Keeping::InMemory }))
            };
            let (to, keeping) = self.peek(address).await?;
            message = Some((to, self.store_message(text, keeping).await?));
        }
        Ok(Action::Talk(Talk { speaker, request, message, wait_ms: call.wait_ms }))
    }

    async fn store_message(&self, text: String, keeping: Keeping) -> Result<Body, Refusal> {
        let (characters, bodies) = (text.chars().count(), self.shared.bodies.clone());
        self.peek(move |view| rules::check_length(view, characters)).await?;
        off_thread(move || bodies.put(&text, keeping)).await.map_err(Refusal::unwritable)
    }

    async fn store_result(&self, handle: Handle, value: Value) -> Result<Body, Refusal> {
        let schema =
            self.peek(move |view| child(view, handle).map(|child| child.launch.briefing.result_schema)).await?;
        let schema =
            schema.ok_or_else(|| Refusal::invalid("this task has no result schema", "say it in your report"))?;
        let contents = self.shared.contents();
        off_thread(move || {
            let json = result_schema::validate(&contents.text(&Text::Spilled(schema)), &value)?;
            contents.bodies.put(&json, schema.keeping).map_err(Refusal::unwritable)
        })
        .await
    }

    /// Looks at the view, for preparation only: the rules decide again on what it is by then.
    pub(super) async fn peek<T: Send + 'static>(&self, look: impl FnOnce(&View) -> T + Send + 'static) -> T {
        let (reply, peeked) = oneshot::channel();
        self.post(Mail::Peek(Box::new(move |view| drop(reply.send(look(view)))))).await;
        match peeked.await {
            Ok(peeked) => peeked,
            // The loop has ended, and the process is about to.
            Err(_) => std::future::pending().await,
        }
    }
}

fn child(view: &View, handle: Handle) -> Result<&Child, Refusal> {
    rules::find(view, None, &handle.to_string())
}

fn store_session(session: &protocol::Session, bodies: &Bodies) -> io::Result<events::Session> {
    Ok(events::Session {
        id: bodies.put_text(&session.id)?,
        project: bodies.put_text(&session.cwd)?,
        file: session.file.as_deref().map(|file| bodies.put_text(file)).transpose()?,
    })
}

impl From<protocol::Ledger> for Ledger {
    fn from(protocol::Ledger { collected, charged, letters }: protocol::Ledger) -> Self {
        Self {
            collected: collected.into_iter().map(RunId).collect(),
            charged: charged.into_iter().map(RunId).collect(),
            letters: letters.into_iter().flatten().map(RequestId).collect(),
        }
    }
}

impl From<protocol::Announcement> for events::Announcement {
    fn from(how: protocol::Announcement) -> Self {
        match how {
            protocol::Announcement::Boundary => Self::Boundary,
            protocol::Announcement::ToolResult => Self::ToolResult,
            protocol::Announcement::Wake => Self::Wake,
            protocol::Announcement::Return => Self::Return,
            protocol::Announcement::Notification => Self::Notification,
        }
    }
}

impl From<protocol::Checkpoint> for Checkpoint {
    fn from(at: protocol::Checkpoint) -> Self {
        match at {
            protocol::Checkpoint::BeforeRequest => Self::BeforeRequest,
            protocol::Checkpoint::BeforeTools => Self::BeforeTools,
            protocol::Checkpoint::AfterTools => Self::AfterTools,
            protocol::Checkpoint::TransientFailure => Self::ProviderFailed { is_transient: true },
            protocol::Checkpoint::LastingFailure => Self::ProviderFailed { is_transient: false },
            protocol::Checkpoint::SwitchFailed => Self::SwitchFailed,
            protocol::Checkpoint::BeforeSettling => Self::BeforeSettling,
        }
    }
}
