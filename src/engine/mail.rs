//! How the rest of the daemon talks to the loop, and how the loop answers. Nothing here knows of a socket.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{mpsc, oneshot, watch};

use super::answers::Answer;
use super::inbox::InboxUpdate;
use super::requests::Action;
use crate::base::off_thread;
use crate::events::{Handle, RequestId, Seq};
use crate::executor::Display;
use crate::journal::{Bodies, Reader};
use crate::projections::View;
use crate::protocol::{Host, Message};
use crate::report::stored::Stored;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConnectionId(u64);

impl ConnectionId {
    pub fn next() -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        Self(OPENED.fetch_add(1, Ordering::Relaxed))
    }
}

pub enum Mail {
    Opened(ConnectionId, Outbox),
    Request {
        from: ConnectionId,
        id: RequestId,
        action: Action,
        /// The fields of the call that had no effect, for its result to name.
        ignored: Vec<String>,
    },
    /// The caller aborted this call. Unlike a request, this gets no answer of its own.
    Cancel(ConnectionId, RequestId),
    /// The user has typed something, so this connection's waits end. This gets no answer either.
    Yield(ConnectionId),
    Peek(Box<dyn FnOnce(&View) + Send>),
    Runner(super::workflow::RunnerMail),
    Closed(ConnectionId),
    /// Whoever started the daemon has connected, or never will.
    StarterLeft,
}

pub enum Outgoing {
    Answer(RequestId, Answer),
    Inbox(InboxUpdate),
    /// The sender is dropped once the message is written.
    Fatal(String, oneshot::Sender<()>),
    Export {
        follow: bool,
    },
}

pub type Outbox = mpsc::UnboundedSender<Outgoing>;

/// The loop opens one of these when a child's extension first asks for something.
pub struct ChildChannel {
    pub id: ConnectionId,
    pub handle: Handle,
    /// The Pi that launched the child, if the child may launch its own.
    pub host: Option<Arc<Host>>,
    /// The child's requests, as JSON.
    pub requests: mpsc::Receiver<String>,
    pub outgoing: mpsc::UnboundedReceiver<Outgoing>,
    /// Passes JSON back to the child.
    pub answer: Box<dyn Fn(String) + Send>,
}

/// What every connection needs to prepare requests and render answers.
#[derive(Clone)]
pub struct Shared {
    pub agent_dir: PathBuf,
    pub bodies: Bodies,
    pub mail: mpsc::Sender<Mail>,
    pub store: Reader,
    pub display: Display,
    /// The last record that is synced.
    pub durable: watch::Receiver<Seq>,
    /// Changes when a workflow may have something new to do.
    pub workflow_changes: watch::Receiver<()>,
}

impl Shared {
    pub fn contents(&self) -> Stored {
        Stored { bodies: self.bodies.clone(), may_write: true }
    }

    pub async fn post(&self, mail: Mail) {
        self.mail.send(mail).await.ok();
    }

    /// Looks at the view, for preparation only: the rules decide again on what it is by then.
    pub async fn peek<T: Send + 'static>(&self, look: impl FnOnce(&View) -> T + Send + 'static) -> T {
        let (reply, peeked) = oneshot::channel();
        self.post(Mail::Peek(Box::new(move |view| drop(reply.send(look(view)))))).await;
        match peeked.await {
            Ok(peeked) => peeked,
            // The loop has ended, and the process is about to.
            Err(_) => std::future::pending().await,
        }
    }

    pub async fn render(&self, id: RequestId, answer: Answer) -> Message {
        // A ping must be answered even while every blocking thread is busy.
        if let Answer::Ready(reply) = answer {
            return Message::Reply { id: id.0, reply };
        }
        let contents = self.contents();
        Message::Reply { id: id.0, reply: off_thread(move || answer.render(&contents)).await }
    }
}
