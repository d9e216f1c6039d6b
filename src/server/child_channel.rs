//! A child's line to the daemon. It runs through the child's own RPC pipes, and so needs no token.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use super::connection::{ConnectionId, MAX_REQUEST_BYTES, Outbox, Outgoing, Shared};
use super::intake::{Intake, Source};
use crate::engine::requests::Mail;
use crate::events::{Handle, RequestId};
use crate::protocol::{ChildEnvelope, Host};

/// More than any turn has tool calls. Only a child that floods loses requests.
const MAX_WAITING: usize = 256;

/// Dropping it closes the line.
pub struct Tether(mpsc::Sender<String>);

impl Tether {
    pub fn open(
        id: ConnectionId,
        handle: Handle,
        host: Option<Arc<Host>>,
        answer: impl Fn(String) + Send + 'static,
        shared: Shared,
    ) -> (Self, Outbox) {
        let (requests, mut asked) = mpsc::channel::<String>(MAX_WAITING);
        let (outgoing, mut answers) = mpsc::unbounded_channel();
        let intake = Intake { id, source: Source::Child { handle, host }, shared: shared.clone() };
        tokio::spawn(async move {
            while let Some(json) = asked.recv().await {
                // Like any other garbage from a child, what cannot be read is ignored.
                if let Ok(ChildEnvelope { id, request }) = serde_json::from_str(&json) {
                    intake.take_from_child(handle, RequestId(id), request).await;
                }
            }
            intake.post(Mail::Closed(id)).await;
        });
        tokio::spawn(async move {
            while let Some(Outgoing::Answer(id, reply)) = answers.recv().await {
                if let Ok(json) = serde_json::to_string(&shared.render(id, reply).await) {
                    answer(json);
                }
            }
        });
        (Self(requests), Outbox { outgoing, inbox: watch::Sender::default() })
    }

    pub fn pass(&self, request: String) {
        if request.len() <= MAX_REQUEST_BYTES {
            self.0.try_send(request).ok();
        }
    }
}
