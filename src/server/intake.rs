//! Does the slow part of a request, away from the loop: checking arguments, reading files, storing text.

use std::io;
use std::sync::Arc;

use serde_json::Value;

use super::diff::DiffSource;
use super::launching::{CallContext, Waiting};
use crate::base::{Refusal, off_thread};
use crate::engine::mail::{ConnectionId, Mail, Shared};
use crate::engine::requests::Action;
use crate::engine::spares::SparePolicy;
use crate::engine::workspace;
use crate::events::{self, Body, ChildMessage, ClientId, Delivery, Handle, Keeping, Party, RequestId, RunId, Text};
use crate::journal::Bodies;
use crate::launch::{Unresolved, result_schema};
use crate::process::identity;
use crate::projections::{Child, View};
use crate::protocol::{ChildRequest, Host, PROTOCOL, Reply, Request};
use crate::report::Contents;
use crate::rules::{self, Arrival, Checkpoint, Disposal, Ledger, Talk};
use crate::toolcall::{Call, MessageCall};
use crate::{launch, protocol, toolcall};

/// Resolves when the caller no longer wants the launch that is being resolved.
pub type Abandoned = tokio::sync::oneshot::Receiver<()>;

pub enum Incoming {
    Parent(Request),
    Child(Handle, ChildRequest),
    Unreadable(Refusal),
}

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
    pub async fn take(&self, id: RequestId, incoming: Incoming, abandoned: &mut Abandoned) {
        let mut ignored = Vec::new();
        let prepared = match incoming {
            Incoming::Parent(Request::Call { args, host, conversation, field_names, toolset }) => {
                let (host, field_names) = (host.map(Arc::from), field_names.unwrap_or_default());
                self.call(id, args, CallContext { host, conversation, field_names, toolset }, &mut ignored, abandoned)
                    .await
            }
            Incoming::Child(_, ChildRequest::Call { args, conversation }) => match &self.source {
                Source::Child { host: host @ Some(_), .. } => {
                    let context = CallContext { host: host.clone(), conversation, ..CallContext::default() };
                    self.call(id, args, context, &mut ignored, abandoned).await
                }
                _ => Err(rules::no_nesting().into()),
            },
            Incoming::Parent(request) => self.prepare(id, request).await.map_err(Into::into),
            Incoming::Child(handle, request) => self.prepare_for_child(handle, id, request).await.map_err(Into::into),
            Incoming::Unreadable(refusal) => Err(refusal.into()),
        };
        let action = prepared.unwrap_or_else(|why| match why {
            Unresolved::Refused(refusal) => Action::Reply(refusal.into()),
            Unresolved::NeedsTrust(dir) => Action::Reply(Reply::ConfirmTrust { dir: dir.display().to_string() }),
            Unresolved::NeedsConversation => Action::Reply(Reply::SendConversation),
        });
        self.shared.post(Mail::Request { from: self.id, id, action, ignored }).await;
    }

    pub fn lead(&self) -> Option<Handle> {
        if let Source::Child { handle, .. } = self.source { Some(handle) } else { None }
    }

    pub fn pid(&self) -> Option<i32> {
        if let Source::Parent { pid } = self.source { pid } else { None }
    }

    async fn prepare(&self, id: RequestId, request: Request) -> Result<Action, Refusal> {
        Ok(match request {
            Request::Hello { protocol, .. } if protocol != PROTOCOL => {
                let fact = format!("this session's subagent daemon is from version {}", env!("CARGO_PKG_VERSION"));
                return Err(Refusal::unsupported(
                    fact,
                    "let its subagents finish, close every Pi on this session, and retry",
                ));
            }
            Request::Hello { client, session, handle_floor, host, .. } => {
                let bodies = self.shared.bodies.clone();
                let session =
                    off_thread(move || store_session(&session, &bodies)).await.map_err(Refusal::unwritable)?;
                let (client, host) = (ClientId(client), host.map(Arc::<Host>::from));
                let (startable, plans) = match &host {
                    Some(host) => self.replan(client, host.clone()).await.into_iter().unzip(),
                    None => Default::default(),
                };
                let (process, handle_floor) =
                    (self.pid().and_then(|pid| identity::of(pid).ok()), Handle(handle_floor.into()));
                Action::Hello {
                    arrival: Box::new(Arrival { client, process, session, handle_floor, startable }),
                    plans,
                    host,
                }
            }
            Request::Reconcile { ledger } => Action::Reconcile(ledger.into()),
            Request::Query { query } => Action::Reply(Reply::Text { text: self.query(query).await? }),
            Request::Tell { name, message, mode } => {
                let delivery = mode.map_or(Ok(Delivery::Steer), |mode| mode.parse());
                let delivery =
                    delivery.map_err(|_| Refusal::invalid("unknown mode", "use steer, followUp or inbox"))?;
                match self.steer(name, message, delivery).await? {
                    Action::Steer { handle, message } => {
                        Action::Steer { handle, message: ChildMessage { from: Party::User, ..message } }
                    }
                    other => other,
                }
            }
            Request::Post { message } => Action::Post(self.store_message(message, Keeping::OnDisk).await?),
            Request::ExpectLaunches { count, host } => {
                let agent_dir = self.shared.agent_dir.clone();
                let policy = move || SparePolicy::new(launch::SpareLaunch::load(&host, &agent_dir)?, &host, &agent_dir);
                Action::ExpectLaunches(off_thread(policy).await, count)
            }
            Request::Workflow { control } => self.control_workflow(id, control).await?,
            Request::ExpectNone => Action::ExpectNone,
            Request::Yield => Action::Yield,
            Request::Cancel { call } => Action::Cancel(RequestId(call)),
            Request::Record { seen } => Action::Record(seen.into()),
            Request::Announce { ids, how } => Action::Announce(ids.into_iter().map(RunId).collect(), how.into()),
            Request::LossReported => Action::LossReported,
            Request::Dispose { name, how, env } => Action::Workspace(workspace::Action::Dispose {
                request: id,
                name,
                how: how.into(),
                env: Some(env),
                lead: None,
                is_for_model: false,
            }),
            Request::Clear => Action::Clear,
            Request::StopOwned => Action::StopOwned,
            Request::StopAll => Action::StopAll,
            Request::Halt => Action::Halt,
            Request::Drain => Action::Drain,
            Request::Snapshot => Action::Snapshot,
            // The connection and `take` have dealt with these.
            Request::Call { .. }
            | Request::Ping
            | Request::Export { .. }
            | Request::Look { .. }
            | Request::Answer { .. } => Action::Reply(Reply::Done),
        })
    }

    async fn prepare_for_child(&self, handle: Handle, id: RequestId, request: ChildRequest) -> Result<Action, Refusal> {
        Ok(match request {
            // `take` has dealt with this.
            ChildRequest::Call { .. } => Action::Reply(Reply::Done),
            ChildRequest::Message { args } => self.talk(handle, id, toolcall::parse_message(args)?).await?,
            ChildRequest::SubmitResult { value } => {
                Action::SubmitResult(handle, self.store_result(handle, value).await?)
            }
            ChildRequest::Cancel { call } => Action::Cancel(RequestId(call)),
            ChildRequest::Yield => Action::Yield,
            ChildRequest::Collect { ids } => Action::Collect(handle, ids.into_iter().map(RunId).collect()),
            ChildRequest::Gate { tool, args } => {
                let keeping =
                    self.shared.peek(move |view| child(view, handle).map(|it| it.launch.prompt.keeping)).await?;
                let bodies = self.shared.bodies.clone();
                Action::Workspace(off_thread(move || workspace::prepare(handle, tool, &args, &bodies, keeping)).await?)
            }
            ChildRequest::UsageLimit { resets_at } => {
                Action::Checkpoint(handle, Checkpoint::UsageLimit { resets_at: resets_at.map(events::Timestamp) })
            }
            ChildRequest::Drain => Action::Drain,
            ChildRequest::Check => Action::Workspace(workspace::Action::Check(handle)),
            ChildRequest::Checkpoint { at } => Action::Checkpoint(handle, at.into()),
        })
    }

    /// A call of the `subagent` tool. The fields that had no effect are put in `ignored`.
    async fn call(
        &self,
        id: RequestId,
        args: Value,
        context: CallContext,
        ignored: &mut Vec<String>,
        abandoned: &mut Abandoned,
    ) -> Result<Action, Unresolved> {
        let call;
        (call, *ignored) = toolcall::parse(args, &context.field_names)?;
        Ok(match call {
            Call::Run { tasks, join_ms } => self.launch(id, tasks, Waiting::Yes(join_ms), context, abandoned).await?,
            Call::Spawn { tasks } => self.launch(id, tasks, Waiting::No, context, abandoned).await?,
            Call::Wait { names, all, timeout_ms } => Action::Wait { names, all, timeout_ms },
            Call::Status { name } => Action::Status(name),
            Call::Stop { name } => Action::Stop(name),
            Call::Workflow(request) => self.start_workflow(id, request, context).await?,
            Call::Continue { names } => self.carry_on(id, names, context.host, false).await?,
            Call::Help => self.help(context.host).await?,
            Call::Diff { name } => {
                Action::Reply(Reply::Text { text: DiffSource::new(name, self.lead()).text(&self.shared).await? })
            }
            Call::Apply { name } => self.dispose(id, name, Disposal::ApplyForModel, &context)?,
            Call::Discard { name } => self.dispose(id, name, Disposal::Discard, &context)?,
            Call::Steer { name, message, delivery } => self.steer(name, message, delivery).await?,
        })
    }

    fn dispose(
        &self,
        request: RequestId,
        name: String,
        how: Disposal,
        context: &CallContext,
    ) -> Result<Action, Refusal> {
        // A lead reaches only the work of its own subagents, which had no more tools than it has.
        let host = context.host.as_ref();
        if self.lead().is_none() && host.is_some_and(|host| !launch::can_write(host)) {
            let hint = format!(
                "tell the user, who can run /subagents apply {0} or /subagents discard {0}",
                crate::text::one_line(&name, 40)
            );
            return Err(Refusal::denied("you have no tool that changes files", hint));
        }
        let env = host.map(|host| host.env.clone());
        Ok(Action::Workspace(workspace::Action::Dispose {
            request,
            name,
            how,
            env,
            lead: self.lead(),
            is_for_model: true,
        }))
    }

    pub(super) async fn steer(&self, name: String, message: String, delivery: Delivery) -> Result<Action, Refusal> {
        let lead = self.lead();
        let find = move |view: &View| rules::find(view, lead, &name).map(|it| (it.handle, it.launch.prompt.keeping));
        let (handle, keeping) = self.shared.peek(find).await?;
        let (body, from) = (self.store_message(message, keeping).await?, lead.map_or(Party::Root, Party::Child));
        Ok(Action::Steer { handle, message: ChildMessage { body, from, delivery, asks: false } })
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
            let (to, keeping) = self.shared.peek(address).await?;
            message = Some((to, self.store_message(text, keeping).await?));
        }
        Ok(Action::Talk(Talk { speaker, request, message, wait_ms: call.wait_ms }))
    }

    async fn store_message(&self, text: String, keeping: Keeping) -> Result<Body, Refusal> {
        let (characters, bodies) = (text.chars().count(), self.shared.bodies.clone());
        self.shared.peek(move |view| rules::check_length(view, characters)).await?;
        off_thread(move || bodies.put(&text, keeping)).await.map_err(Refusal::unwritable)
    }

    async fn store_result(&self, handle: Handle, value: Value) -> Result<Body, Refusal> {
        let schema = self.shared.peek(move |view| child(view, handle).map(|child| child.launch.result_schema)).await?;
        let schema =
            schema.ok_or_else(|| Refusal::invalid("this task has no result schema", "say it in your report"))?;
        let contents = self.shared.contents();
        off_thread(move || {
            let json = result_schema::validate(&contents.text(&Text::Spilled(schema)), &value)?;
            contents.bodies.put(&json, schema.keeping).map_err(Refusal::unwritable)
        })
        .await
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

impl From<protocol::Disposal> for Disposal {
    fn from(how: protocol::Disposal) -> Self {
        match how {
            protocol::Disposal::Apply => Self::Apply { with_markers: false },
            protocol::Disposal::ApplyWithMarkers => Self::Apply { with_markers: true },
            protocol::Disposal::Discard => Self::Discard,
            protocol::Disposal::Undo => Self::Undo,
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
