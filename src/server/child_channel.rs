//! A child's channel to the daemon. It runs through the child's own RPC pipes, and so needs no token.

use super::dispatch::Dispatcher;
use super::intake::{Incoming, Intake, Source};
use crate::engine::mail::{ChildChannel, Outgoing, Shared};
use crate::protocol::envelope;

pub fn serve(channel: ChildChannel, shared: Shared) {
    let ChildChannel { id, handle, host, mut requests, mut outgoing, answer } = channel;
    let mut dispatcher =
        Dispatcher::start(Intake { id, source: Source::Child { handle, host }, shared: shared.clone() });
    tokio::spawn(async move {
        while let Some(json) = requests.recv().await {
            match envelope::read(json) {
                Ok((id, request)) => dispatcher.take(id, Incoming::Child(handle, request)).await,
                Err(envelope::Unreadable { id: Some(id), refusal }) => {
                    dispatcher.take(id, Incoming::Unreadable(refusal)).await;
                }
                // Without an id it is no request of our extension's, and nobody waits for an answer.
                Err(_) => {}
            }
        }
    });
    tokio::spawn(async move {
        while let Some(Outgoing::Answer(id, reply)) = outgoing.recv().await {
            if let Ok(json) = serde_json::to_string(&shared.render(id, reply).await) {
                answer(json);
            }
        }
    });
}
