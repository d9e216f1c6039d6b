//! One client's socket. Whatever is slow about a reply happens here, not in the loop.

use std::io;
use std::path::PathBuf;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{mpsc, oneshot, watch};

use super::intake::{Intake, Source};
use super::viewing::Viewer;
use crate::engine::answers::Answer;
use crate::engine::notices::Pending;
use crate::engine::requests::Mail;
use crate::events::{RequestId, Seq};
use crate::executor::{Display, off_thread};
use crate::journal::{Bodies, Reader};
use crate::protocol::{Envelope, Message, Request};
use crate::report::stored::Stored;
use crate::text::json_lines::{self, Line, LineReader};

/// Room for a batch of the longest prompts, or a conversation to fork.
pub const MAX_REQUEST_BYTES: usize = 64 << 20;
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
    pub inbox: watch::Sender<Pending>,
}

#[derive(Clone)]
pub struct Shared {
    pub agent_dir: PathBuf,
    pub bodies: Bodies,
    pub mail: mpsc::Sender<Mail>,
    pub store: Reader,
    pub display: Display,
    /// The last record that is synced.
    pub durable: watch::Receiver<Seq>,
}

impl Shared {
    pub fn contents(&self) -> Stored {
        Stored { bodies: self.bodies.clone(), may_write: true }
    }

    pub async fn render(&self, id: RequestId, answer: Answer) -> Message {
        let contents = self.contents();
        Message::Reply { id: id.0, reply: off_thread(move || answer.render(&contents)).await }
    }
}

pub fn open(id: ConnectionId, stream: UnixStream, pid: Option<i32>, shared: Shared) -> Outbox {
    let (reader, writer) = stream.into_split();
    let (outgoing, queue) = mpsc::unbounded_channel();
    let (inbox, latest) = watch::channel(Pending::default());
    tokio::spawn(write(writer, queue, latest, shared.clone()));
    tokio::spawn(read(reader, Intake { id, source: Source::Parent { pid }, shared }, outgoing.clone()));
    Outbox { outgoing, inbox }
}

async fn write(
    mut socket: OwnedWriteHalf,
    mut queue: mpsc::UnboundedReceiver<Outgoing>,
    mut inbox: watch::Receiver<Pending>,
    shared: Shared,
) -> io::Result<()> {
    loop {
        let mut written = None;
        let message = tokio::select! {
            biased;
            Ok(()) = inbox.changed() => Message::Inbox { inbox: inbox.borrow_and_update().clone().render(&shared.contents()) },
            outgoing = queue.recv() => match outgoing {
                Some(Outgoing::Answer(id, answer)) => shared.render(id, answer).await,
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

/// One request at a time, so that calls made together get their handles in order.
async fn read(socket: OwnedReadHalf, intake: Intake, outgoing: mpsc::UnboundedSender<Outgoing>) {
    let mut lines = LineReader::new(socket, MAX_REQUEST_BYTES);
    let mut viewer = Viewer::new(intake.shared.clone(), outgoing.clone());
    while let Ok(Some(line)) = lines.next().await {
        let parsed = match line {
            Line::Text(line) => serde_json::from_str(&line).map_err(|error| error.to_string()),
            Line::TooLong { bytes } => Err(format!("it is {bytes} bytes long")),
        };
        let last = match parsed {
            // From here it only watches, which keeps no daemon alive.
            Ok(Envelope { request: Request::Export { follow }, .. }) => Outgoing::Export { follow },
            Ok(Envelope { id, request }) => {
                if let Some(request) = viewer.take(RequestId(id), request) {
                    intake.take(RequestId(id), request).await;
                }
                continue;
            }
            Err(why) => {
                let message = format!("the subagent daemon cannot read a request: {}", crate::text::clip(&why, 200));
                Outgoing::Fatal(message, oneshot::channel().0)
            }
        };
        outgoing.send(last).ok();
        break;
    }
    intake.post(Mail::Closed(intake.id)).await;
}
