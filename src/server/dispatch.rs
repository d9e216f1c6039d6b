//! The order in which one connection's requests are prepared.
//!
//! Requests are taken one at a time, so that calls made together get their handles in order and a `wait` finds the
//! `spawn` before it. Resolving a launch can be slow, because it runs git. Whatever stops work therefore overtakes the
//! queue, or abandons the launches in it.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::intake::{Abandoned, Incoming, Intake};
use crate::engine::mail::Mail;
use crate::events::RequestId;
use crate::protocol::{ChildRequest, FieldNames, Request};
use crate::rules;
use crate::toolcall::{self, Call};

/// A client that has this many requests waiting is not read until there is room.
const MAX_WAITING: usize = 256;

/// Dropping it abandons the launches that are still being resolved, and then closes the connection.
pub struct Dispatcher {
    intake: Arc<Intake>,
    queue: mpsc::Sender<(RequestId, Incoming, Abandoned)>,
    /// The requests in the queue. Dropping a sender abandons its request.
    waiting: Vec<(RequestId, oneshot::Sender<()>)>,
}

impl Dispatcher {
    pub fn start(intake: Intake) -> Self {
        let (intake, (queue, mut requests)) = (Arc::new(intake), mpsc::channel(MAX_WAITING));
        let worker = intake.clone();
        tokio::spawn(async move {
            while let Some((id, request, mut abandoned)) = requests.recv().await {
                worker.take(id, request, &mut abandoned).await;
            }
            worker.shared.post(Mail::Closed(worker.id)).await;
        });
        Self { intake, queue, waiting: Vec::new() }
    }

    pub async fn take(&mut self, id: RequestId, request: Incoming) {
        self.waiting.retain(|(_, abandon)| !abandon.is_closed());
        let (abandon, mut abandoned) = oneshot::channel();
        if !self.waiting.is_empty() && self.hurry(&request).await {
            return self.intake.take(id, request, &mut abandoned).await;
        }
        self.waiting.push((id, abandon));
        self.queue.send((id, request, abandoned)).await.ok();
    }

    /// Does the part of `request` that must not wait for the queue. Returns whether all of it may go ahead.
    async fn hurry(&mut self, request: &Incoming) -> bool {
        use Incoming::{Child, Parent};
        let (shared, from) = (&self.intake.shared, self.intake.id);
        match request {
            // These two also keep their place in the queue, since the call that they are meant for may be in it.
            Parent(Request::Cancel { call }) | Child(_, ChildRequest::Cancel { call }) => {
                self.waiting.retain(|(id, _)| id.0 != *call);
                shared.post(Mail::Cancel(from, RequestId(*call))).await;
            }
            Parent(Request::Yield) | Child(_, ChildRequest::Yield) => shared.post(Mail::Yield(from)).await,
            Parent(Request::Halt | Request::StopOwned | Request::StopAll) => self.waiting.clear(),
            Parent(Request::Call { args, .. }) | Child(_, ChildRequest::Call { args, .. }) => {
                if let Ok((Call::Stop { name }, _)) = toolcall::parse(args.clone(), &FieldNames::default()) {
                    // A child that does not exist yet may be the one that a waiting launch is about to start.
                    let lead = self.intake.lead();
                    return shared
                        .peek(move |view| {
                            rules::find(view, lead, &name).is_ok()
                                || rules::workflow::find(view, &name).is_ok_and(|it| it.is_some())
                        })
                        .await;
                }
            }
            _ => {}
        }
        false
    }
}
