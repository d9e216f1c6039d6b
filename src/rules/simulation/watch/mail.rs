//! Messages, letters and waits.

use std::collections::{BTreeMap, BTreeSet};

use super::lineage::Lineage;
use crate::events::*;

#[derive(Clone, Default)]
pub struct Mail {
    pub letters: BTreeSet<RequestId>,
    unread_letters: BTreeSet<RequestId>,
    /// Holds each message, by reader and number, until it has a final receipt.
    pub unread: BTreeSet<(Handle, u32)>,
    waits: BTreeMap<Handle, Wait>,
}

#[derive(Clone)]
struct Wait {
    awaited: Option<Party>,
    expires_at: Timestamp,
    /// Whether a message has come that must end the wait.
    is_answered: bool,
}

impl Mail {
    pub fn post(&mut self, letter: &ParentMessage, limits: &Limits, lineage: &Lineage) {
        if let Party::Child(sender) = letter.from {
            assert!(lineage.is_running(sender) && lineage.lead(sender).is_none(), "{sender} wrote to the session");
        }
        assert!(self.unread_letters.len() < limits.mailbox_capacity as usize, "the session's mailbox overflows");
        self.letters.insert(letter.id);
        self.unread_letters.insert(letter.id);
    }

    pub fn mark(&mut self, id: RequestId, is_read: bool) {
        let is_news = if is_read { self.unread_letters.remove(&id) } else { self.unread_letters.insert(id) };
        assert!(is_news, "a letter is marked twice");
    }

    pub fn see(&mut self, handle: Handle, at: Timestamp, event: &ChildEvent, limits: &Limits, lineage: &Lineage) {
        let unread = || self.unread.range((handle, 0)..=(handle, u32::MAX)).count();
        match *event {
            ChildEvent::SteerRequested { number, message, .. } => {
                if let Party::Child(sender) = message.from {
                    let is_sibling = sender != handle && lineage.lead(sender) == lineage.lead(handle);
                    let is_above = lineage.ancestors(handle).any(|lead| lead == sender);
                    let is_allowed = is_sibling || is_above || lineage.lead(sender) == Some(handle);
                    assert!(is_allowed && lineage.is_running(sender), "{sender} wrote to {handle}");
                }
                let is_full = unread() >= limits.mailbox_capacity as usize;
                let ended = self.waits.get_mut(&handle).filter(|wait| match message.delivery {
                    _ if wait.awaited == Some(message.from) => true,
                    Delivery::Steer => true,
                    Delivery::Inbox => wait.awaited.is_none(),
                    Delivery::FollowUp => false,
                });
                assert!(ended.is_some() || !is_full, "the mailbox of {handle} overflows");
                assert!(self.unread.insert((handle, number)), "{handle} has two messages {number}");
                ended.into_iter().for_each(|wait| wait.is_answered = true);
            }
            ChildEvent::SteerAnswered { number, receipt } if receipt != SteerReceipt::Queued => {
                self.unread.remove(&(handle, number));
            }
            // A late acknowledgement of a message that had been given up on.
            ChildEvent::SteerAnswered { number, .. } => drop(self.unread.insert((handle, number))),
            ChildEvent::WaitStarted { awaited, expires_at, .. } => {
                let earlier = self.waits.insert(handle, Wait { awaited, expires_at, is_answered: false });
                assert!(earlier.is_none(), "{handle} waits twice");
                let next = |waiter: &Handle| match self.waits.get(waiter)?.awaited {
                    Some(Party::Child(other)) => Some(other),
                    _ => None,
                };
                assert!(std::iter::successors(next(&handle), next).all(|it| it != handle), "{handle} closes a cycle");
            }
            ChildEvent::WaitEnded { .. } => {
                let has_mail = unread() > 0;
                let wait = self.waits.remove(&handle).expect("a wait ends that never began");
                assert!(has_mail || wait.is_over(at, lineage), "the wait of {handle} ended for nothing");
            }
            ChildEvent::ExecutionEnded(_) => drop(self.waits.remove(&handle)),
            _ => {}
        }
    }

    pub fn check(&self, now: Timestamp, lineage: &Lineage) {
        for (handle, wait) in &self.waits {
            assert!(!wait.is_over(now, lineage), "{handle} is still waiting");
        }
    }
}

impl Wait {
    fn is_over(&self, now: Timestamp, lineage: &Lineage) -> bool {
        let is_deserted = matches!(self.awaited, Some(Party::Child(other)) if !lineage.is_running(other));
        self.is_answered || is_deserted || self.expires_at <= now
    }
}
