//! One client's socket. Whatever is slow about a reply happens here, not in the loop.

use std::io;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{mpsc, oneshot};

use super::dispatch::Dispatcher;
use super::intake::{Incoming, Intake, Source};
use super::viewing::Viewer;
use crate::base::off_thread;
use crate::engine::answers::Answer;
use crate::engine::mail::{ConnectionId, Mail, Outbox, Outgoing, Shared};
use crate::events::Seq;
use crate::protocol::envelope::{self, MAX_REQUEST_BYTES, Unreadable};
use crate::protocol::{Message, Reply, Request};
use crate::text::json_lines::{self, Line, LineReader};

const EXPORT_BATCH: Seq = 512;

pub async fn open(stream: UnixStream, pid: Option<i32>, shared: Shared) {
    let (id, (reader, writer), (outbox, queue)) =
        (ConnectionId::next(), stream.into_split(), mpsc::unbounded_channel());
    shared.post(Mail::Opened(id, outbox.clone())).await;
    tokio::spawn(write(writer, queue, shared.clone()));
    tokio::spawn(read(reader, Intake { id, source: Source::Parent { pid }, shared }, outbox));
}

async fn write(
    mut socket: OwnedWriteHalf,
    mut queue: mpsc::UnboundedReceiver<Outgoing>,
    shared: Shared,
) -> io::Result<()> {
    while let Some(outgoing) = queue.recv().await {
        let (message, written) = match outgoing {
            Outgoing::Answer(id, answer) => (shared.render(id, answer).await, None),
            Outgoing::Inbox(update) => (Message::Inbox { changes: update.render(&shared.contents()) }, None),
            Outgoing::Fatal(message, notify) => (Message::Fatal { message }, Some(notify)),
            Outgoing::Export { follow } => return export(socket, shared, follow).await,
        };
        socket.write_all(&json_lines::encode(&message)?).await?;
        drop(written);
    }
    Ok(())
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

async fn read(socket: OwnedReadHalf, intake: Intake, outbox: Outbox) {
    let mut lines = LineReader::new(socket, MAX_REQUEST_BYTES);
    let mut viewer = Viewer::new(intake.shared.clone(), outbox.clone());
    let shared = intake.shared.clone();
    let mut dispatcher = Dispatcher::start(intake);
    while let Ok(Some(line)) = lines.next().await {
        let read = match line {
            Line::Text(line) => envelope::read(line),
            Line::TooLong { bytes } => Err(envelope::too_long(lines.skipped_start(), bytes)),
        };
        match read {
            // From here the client only watches, which keeps no daemon alive.
            Ok((_, Request::Export { follow })) => return drop(outbox.send(Outgoing::Export { follow })),
            Ok((id, Request::Ping)) => {
                shared.peek(|_| ()).await;
                outbox.send(Outgoing::Answer(id, Answer::Ready(Reply::Done))).ok();
            }
            Ok((id, request)) => {
                if let Some(request) = viewer.take(id, request) {
                    dispatcher.take(id, Incoming::Parent(request)).await;
                }
            }
            // Closing the connection would end the client's children, so a request with an id is only refused.
            Err(Unreadable { id: Some(id), refusal }) => dispatcher.take(id, Incoming::Unreadable(refusal)).await,
            // A peer that sends no id does not speak this protocol at all.
            Err(Unreadable { id: None, refusal }) => {
                return drop(outbox.send(Outgoing::Fatal(refusal.fact, oneshot::channel().0)));
            }
        }
    }
}
