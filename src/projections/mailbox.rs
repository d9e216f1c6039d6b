//! The messages to one child, and its wait for them.

use crate::events::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Steer {
    pub number: u32,
    pub message: ChildMessage,
    pub route: Route,
    pub receipt: Option<SteerReceipt>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// The message goes through Pi's own queue.
    Pushed,
    /// The message is kept until the child asks for it with its `message` tool.
    Held,
    /// The `message` tool returned the message, in answer to this request.
    Handed(RequestId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    pub request: RequestId,
    pub awaited: Option<Party>,
    pub expires_at: Timestamp,
    /// The number of the latest message from before the wait began.
    pub after: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mailbox {
    pub steers: Vec<Steer>,
    pub wait: Option<Wait>,
}

impl Steer {
    pub fn is_unread(&self) -> bool {
        matches!(self.receipt, None | Some(SteerReceipt::Queued))
    }
}

impl Wait {
    pub fn is_ended_by(&self, message: &ChildMessage) -> bool {
        let takes_any = self.awaited.is_none() && message.delivery == Delivery::Inbox;
        takes_any || message.delivery == Delivery::Steer || self.awaited == Some(message.from)
    }
}

impl Mailbox {
    pub fn get(&self, number: u32) -> Option<&Steer> {
        self.steers.iter().rfind(|steer| steer.number == number)
    }

    pub fn latest(&self) -> u32 {
        self.steers.last().map_or(0, |steer| steer.number)
    }

    pub fn held(&self) -> impl Iterator<Item = &Steer> {
        self.steers.iter().filter(|steer| steer.route == Route::Held && steer.receipt.is_none())
    }

    /// Whether Pi has a message that the child will read as soon as its tool calls return.
    pub fn has_queued_steer(&self) -> bool {
        self.steers.iter().any(|steer| {
            (steer.route, steer.message.delivery, steer.receipt)
                == (Route::Pushed, Delivery::Steer, Some(SteerReceipt::Queued))
        })
    }

    pub(super) fn apply(&mut self, event: &ChildEvent) {
        match *event {
            ChildEvent::SteerRequested { number, message, .. } => {
                let ends = |wait: Wait| wait.is_ended_by(&message);
                let is_held = message.delivery == Delivery::Inbox || self.wait.is_some_and(ends);
                let route = if is_held { Route::Held } else { Route::Pushed };
                self.steers.push(Steer { number, message, route, receipt: None });
            }
            ChildEvent::SteerAnswered { number, receipt } => {
                if let Some(steer) = self.steers.iter_mut().rfind(|steer| steer.number == number) {
                    steer.receipt = Some(receipt);
                }
            }
            ChildEvent::WaitStarted { request, awaited, expires_at } => {
                self.wait = Some(Wait { request, awaited, expires_at, after: self.latest() });
            }
            ChildEvent::WaitEnded { handed_through } => {
                let Some(Wait { request, .. }) = self.wait.take() else { return };
                for steer in
                    self.steers.iter_mut().filter(|steer| steer.route == Route::Held && steer.receipt.is_none())
                {
                    if steer.number <= handed_through {
                        (steer.route, steer.receipt) = (Route::Handed(request), Some(SteerReceipt::Queued));
                    } else if steer.message.delivery != Delivery::Inbox {
                        steer.route = Route::Pushed;
                    }
                }
            }
            ChildEvent::ExecutionEnded(_) => self.wait = None,
            _ => {}
        }
    }
}
