//! One client's socket. Whatever is slow about a request or a reply happens here, not in the loop.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{mpsc, oneshot, watch};

use super::answers::Answer;
use super::arguments::{self, Call, LaunchArguments};
use super::contents::Stored;
use super::launch::{self, Halt};
use super::requests::{Action, Mail};
use super::resume::{self, Earlier};
use super::wire::{self, Envelope, Host, Inbox, Message, PROTOCOL, Reply, Request};
use crate::events::{self, ClientId, Handle, RequestId, RunId, Seq};
use crate::executor::off_thread;
use crate::journal::{Bodies, Reader};
use crate::process::identity;
use crate::projections::View;
use crate::rules::{self, Arrival, Ledger, Refusal};
use crate::text::json_lines::{self, Line, LineReader};

/// Room for the longest prompt with every byte escaped, and an environment.
const MAX_REQUEST_BYTES: usize = 16 << 20;
const EXPORT_BATCH: Seq = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConnectionId(pub u64);

pub enum Outgoing {
    Answer(RequestId, Answer),
    /// The sender is dropped once the message is written.
    Fatal(String, oneshot::Sender<()>),
    Export {
        follow: bool,
    },
}

/// The loop's end of a connection.
pub struct Outbox {
    pub outgoing: mpsc::UnboundedSender<Outgoing>,
    /// Only the latest matters, so a client that stalls costs no memory.
    pub inbox: watch::Sender<Inbox>,
}

#[derive(Clone)]
pub struct Shared {
    pub agent_dir: PathBuf,
    pub bodies: Bodies,
    pub mail: mpsc::Sender<Mail>,
    pub store: Reader,
    /// The last record that is synced.
    pub durable: watch::Receiver<Seq>,
}

pub fn open(id: ConnectionId, stream: UnixStream, pid: Option<i32>, shared: Shared) -> Outbox {
    let (reader, writer) = stream.into_split();
    let (outgoing, queue) = mpsc::unbounded_channel();
    let (inbox, latest) = watch::channel(Inbox::default());
    tokio::spawn(write(writer, queue, latest, shared.clone()));
    tokio::spawn(Intake { id, pid, shared, outgoing: outgoing.clone() }.read(reader));
    Outbox { outgoing, inbox }
}

async fn write(
    mut socket: OwnedWriteHalf,
    mut queue: mpsc::UnboundedReceiver<Outgoing>,
    mut inbox: watch::Receiver<Inbox>,
    shared: Shared,
) -> io::Result<()> {
    loop {
        let mut written = None;
        let message = tokio::select! {
            biased;
            Ok(()) = inbox.changed() => Message::Inbox { inbox: inbox.borrow_and_update().clone() },
            outgoing = queue.recv() => match outgoing {
                Some(Outgoing::Answer(id, answer)) => {
                    let contents = Stored { bodies: shared.bodies.clone(), may_write: true };
                    Message::Reply { id: id.0, reply: off_thread(move || answer.render(&contents)).await }
                }
                Some(Outgoing::Fatal(message, notify)) => {
                    written = Some(notify);
                    Message::Fatal { message }
                }
                Some(Outgoing::Export { follow }) => return export(socket, shared, follow).await,
                None => return Ok(()),
            },
        };
        socket.write_all(&json_lines::encode(&message)?).await?;
        drop(written);
    }
}

async fn export(mut socket: OwnedWriteHalf, mut shared: Shared, follow: bool) -> io::Result<()> {
    let mut sent = 0;
    loop {
        let durable = *shared.durable.borrow_and_update();
        while sent < durable {
            let (store, range) = (shared.store.clone(), sent + 1..=durable.min(sent + EXPORT_BATCH));
            sent = *range.end();
            let read = move || {
                let mut frames = Vec::new();
                store.export(range, &mut frames).map(|()| frames)
            };
            socket.write_all(&off_thread(read).await.map_err(io::Error::other)?).await?;
        }
        if !follow || shared.durable.changed().await.is_err() {
            return Ok(());
        }
    }
}

struct Intake {
    id: ConnectionId,
    pid: Option<i32>,
    shared: Shared,
    outgoing: mpsc::UnboundedSender<Outgoing>,
}

impl Intake {
    /// One request at a time, so that calls made together get their handles in order.
    async fn read(self, socket: OwnedReadHalf) {
        let mut lines = LineReader::new(socket, MAX_REQUEST_BYTES);
        while let Ok(Some(line)) = lines.next().await {
            let parsed = match line {
                Line::Text(line) => serde_json::from_str(&line).map_err(|error| error.to_string()),
                Line::TooLong { bytes } => Err(format!("it is {bytes} bytes long")),
            };
            let Envelope { id, request } = match parsed {
                Ok(envelope) => envelope,
                Err(why) => {
                    let message =
                        format!("the subagent daemon cannot read a request: {}", crate::text::clip(&why, 200));
                    self.outgoing.send(Outgoing::Fatal(message, oneshot::channel().0)).ok();
                    break;
                }
            };
            let request_id = RequestId(id);
            let action = match self.prepare(request_id, request).await {
                Ok(Some(action)) => action,
                // From here it only watches, which keeps no daemon alive.
                Ok(None) => break,
                Err(Halt::Refused(refusal)) => Action::Reply(Reply::Refused { message: refusal.to_string() }),
                Err(Halt::Untrusted(dir)) => Action::Reply(Reply::ConfirmTrust { dir: dir.display().to_string() }),
            };
            self.post(Mail::Request { from: self.id, id: request_id, action }).await;
        }
        self.post(Mail::Closed(self.id)).await;
    }

    async fn post(&self, mail: Mail) {
        self.shared.mail.send(mail).await.ok();
    }

    /// `None` once the connection has become an export.
    async fn prepare(&self, id: RequestId, request: Request) -> Result<Option<Action>, Halt> {
        Ok(Some(match request {
            Request::Hello { protocol, .. } if protocol != PROTOCOL => {
                let fact = format!("this session's subagent daemon is from version {}", env!("CARGO_PKG_VERSION"));
                return Err(
                    Refusal::new(fact, "let its subagents finish, close every Pi on this session, and retry").into()
                );
            }
            Request::Hello { client, session, handle_floor, ledger, .. } => {
                let bodies = self.shared.bodies.clone();
                let session = off_thread(move || store_session(&session, &bodies)).await.map_err(launch::unwritable)?;
                Action::Hello(Box::new(Arrival {
                    client: ClientId(client),
                    process: self.pid.and_then(|pid| identity::of(pid).ok()),
                    session,
                    handle_floor: Handle(handle_floor.into()),
                    ledger: ledger.into(),
                }))
            }
            Request::Call { args, host } => self.prepare_call(id, args, host).await?,
            Request::Cancel { call } => Action::Cancel(RequestId(call)),
            Request::Record { seen } => Action::Record(seen.into()),
            Request::Announce { ids, how } => Action::Announce(ids.into_iter().map(RunId).collect(), how.into()),
            Request::LossReported => Action::LossReported,
            Request::Clear => Action::Clear,
            Request::StopOwned => Action::StopOwned,
            Request::Drain => Action::Drain,
            Request::Snapshot => Action::Snapshot,
            Request::Export { follow } => {
                self.outgoing.send(Outgoing::Export { follow }).ok();
                return Ok(None);
            }
        }))
    }

    async fn prepare_call(
        &self,
        id: RequestId,
        args: serde_json::Value,
        host: Option<Box<Host>>,
    ) -> Result<Action, Halt> {
        Ok(match arguments::parse(args, host.as_ref().map_or(&BTreeMap::new(), |host| &host.env))? {
            Call::Launch { launch, join_ms } => {
                let host = host.ok_or_else(|| Refusal::new("the launch does not describe its parent", "reload Pi"))?;
                self.prepare_launch(id, *launch, *host, join_ms).await?
            }
            Call::Wait { names, all, timeout_ms } => Action::Wait { names, all, timeout_ms },
            Call::Status { name } => Action::Status(name),
            Call::Stop { name } => Action::Stop(name),
            Call::Steer { name, message } => {
                let find = move |view: &View| rules::find(view, &name).map(|it| (it.handle, it.launch.prompt.keeping));
                let (handle, keeping) = self.peek(find).await?;
                let bodies = self.shared.bodies.clone();
                let message = off_thread(move || bodies.put(&message, keeping)).await.map_err(launch::unwritable)?;
                Action::Steer { handle, message }
            }
        })
    }

    async fn prepare_launch(
        &self,
        id: RequestId,
        args: LaunchArguments,
        host: Host,
        join_ms: Option<u64>,
    ) -> Result<Action, Halt> {
        let name = args.resume.clone().filter(|resume| resume::names_a_child(resume));
        let look =
            move |view: &View| (view.handles.launched_by(id), name.map(|name| rules::find(view, &name).cloned()));
        let (launched, resumed) = self.peek(look).await;
        // A retry must not be checked again: by now its own child may hold the lock it would need.
        if let Some(handle) = launched {
            return Ok(Action::Rejoin { handle, join_ms });
        }
        let (agent_dir, bodies, parent_pid) = (self.shared.agent_dir.clone(), self.shared.bodies.clone(), self.pid);
        let resolved = off_thread(move || {
            let earlier = resumed.map(|child| Earlier::of(&child?, &bodies)).transpose()?;
            launch::resolve(args, host, launch::Context { agent_dir, bodies, parent_pid, earlier })
        });
        Ok(Action::Launch { resolved: Box::new(resolved.await?), join_ms })
    }

    /// Looks at the view, for preparation only: the rules decide again on what it is by then.
    async fn peek<T: Send + 'static>(&self, look: impl FnOnce(&View) -> T + Send + 'static) -> T {
        let (reply, peeked) = oneshot::channel();
        self.post(Mail::Peek(Box::new(move |view| drop(reply.send(look(view)))))).await;
        match peeked.await {
            Ok(peeked) => peeked,
            // The loop has ended, and the process is about to.
            Err(_) => std::future::pending().await,
        }
    }
}

fn store_session(session: &wire::Session, bodies: &Bodies) -> io::Result<events::Session> {
    Ok(events::Session {
        id: bodies.put_text(&session.id)?,
        project: bodies.put_text(&session.cwd)?,
        file: session.file.as_deref().map(|file| bodies.put_text(file)).transpose()?,
    })
}

impl From<wire::Ledger> for Ledger {
    fn from(wire::Ledger { collected, charged }: wire::Ledger) -> Self {
        Self {
            collected: collected.into_iter().map(RunId).collect(),
            charged: charged.into_iter().map(RunId).collect(),
        }
    }
}

impl From<wire::Announcement> for events::Announcement {
    fn from(how: wire::Announcement) -> Self {
        match how {
            wire::Announcement::Boundary => Self::Boundary,
            wire::Announcement::ToolResult => Self::ToolResult,
            wire::Announcement::Wake => Self::Wake,
            wire::Announcement::Return => Self::Return,
            wire::Announcement::Notification => Self::Notification,
        }
    }
}
