//! Handles, the queue, and the slots of the session and of each provider.

use std::collections::{BTreeMap, BTreeSet};

use crate::events::*;

#[derive(Clone, Default)]
pub struct Slots {
    highest: Handle,
    requests: BTreeSet<RequestId>,
    latest_request: Option<RequestId>,
    queue: Vec<Handle>,
    taken: BTreeSet<Handle>,
    unconfirmed: BTreeSet<Handle>,
    /// Of each child that is queued or has a slot.
    seats: BTreeMap<Handle, Seat>,
}

#[derive(Clone)]
struct Seat {
    is_descendant: bool,
    policy: Policy,
    /// The models that it has been on, the present one last.
    models: Vec<Text>,
}

impl Slots {
    pub fn reserve_through(&mut self, handle: Handle) {
        self.highest = self.highest.max(handle);
    }

    pub fn see(&mut self, handle: Handle, event: &ChildEvent, limits: &Limits) {
        match event {
            ChildEvent::Admitted { request, launch, .. } => {
                assert!(handle > self.highest, "{handle} is reused");
                let is_same_batch = self.latest_request.replace(*request) == Some(*request);
                assert!(self.requests.insert(*request) || is_same_batch, "one request launched twice");
                let is_descendant = launch.team.lead.is_some();
                let room = (limits.max_running + limits.max_queued) as usize;
                assert!(is_descendant || self.queue.len() + self.taken.len() < room, "no room for {handle}");
                self.highest = handle;
                self.queue.push(handle);
                let seat = Seat { is_descendant, policy: launch.policy.clone(), models: vec![launch.model.clone()] };
                self.seats.insert(handle, seat);
                assert!(self.fits(handle, &self.unconfirmed, limits), "{handle} could only start after a repair");
            }
            ChildEvent::LaunchStarted => {
                let next = self.queue.iter().find(|queued| self.fits(**queued, &self.taken, limits));
                assert!(self.fits(handle, &self.taken, limits), "{handle} started without a slot");
                assert!(next == Some(&handle) || self.seats[&handle].is_descendant, "{handle} jumped the queue");
                self.queue.retain(|queued| *queued != handle);
                self.taken.insert(handle);
            }
            ChildEvent::ModelSwitched(reason) => {
                let Seat { policy, models, .. } = self.seats.get_mut(&handle).unwrap();
                let choice = if *reason == SwitchReason::Fallback { &policy.fallback } else { &policy.prewalk };
                models.push(choice.clone().unwrap().id);
            }
            ChildEvent::ModelSwitchFailed => drop(self.seats.get_mut(&handle).unwrap().models.pop()),
            ChildEvent::ExecutionEnded(_) => self.queue.retain(|queued| *queued != handle),
            ChildEvent::CleanupUnconfirmed(_) => drop(self.unconfirmed.insert(handle)),
            ChildEvent::CleanupConfirmed { .. } => {
                self.taken.remove(&handle);
                self.unconfirmed.remove(&handle);
                self.seats.remove(&handle);
            }
            _ => {}
        }
    }

    pub fn check(&self, limits: &Limits, is_budget_spent: bool) {
        for handle in &self.queue {
            assert!(!self.fits(*handle, &self.taken, limits), "a slot is idle while {handle} waits");
            assert!(!self.seats[handle].is_descendant, "{handle} is queued, and its lead holds a slot");
            assert!(!is_budget_spent, "{handle} is queued with nothing left to spend");
        }
    }

    fn fits(&self, handle: Handle, beside: &BTreeSet<Handle>, limits: &Limits) -> bool {
        let provider = |handle| match self.seats[&handle].models.last() {
            Some(Text::Inline(id)) => id.split_once('/').map(|(provider, _)| provider),
            _ => None,
        };
        let rivals = beside.iter().filter(|other| provider(**other) == provider(handle)).count();
        beside.len() < limits.max_running as usize
            && limits.max_running_per_provider.is_none_or(|most| rivals < most as usize)
    }
}
