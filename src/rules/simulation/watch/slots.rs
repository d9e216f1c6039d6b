//! Handles, the queue, and the slots of the session and of each provider.

use std::collections::{BTreeMap, BTreeSet};

use crate::events::*;

#[derive(Clone, Default)]
pub struct Slots {
    highest: Handle,
    requests: BTreeSet<RequestId>,
    latest_request: Option<RequestId>,
    queue: Vec<Handle>,
    /// Those of `queue` whose environment died with a daemon.
    parked: BTreeSet<Handle>,
    taken: BTreeSet<Handle>,
    unconfirmed: BTreeSet<Handle>,
    /// Each child that is queued or has a slot has a seat.
    seats: BTreeMap<Handle, Seat>,
}

#[derive(Clone, Default)]
struct Seat {
    is_descendant: bool,
    /// The models that it has not yet switched to, in order.
    fallbacks: Vec<Text>,
    prewalks: Vec<Text>,
    /// The models that it has been on, the present one last.
    models: Vec<Text>,
    needs_lease: bool,
    /// Once the child's cleanup is reported, this says whether there was proof.
    cleanup: Option<bool>,
    /// The child keeps its slot until its work and its commit are settled.
    has_open_work: bool,
    has_open_commit: bool,
}

impl Seat {
    fn is_terminal(&self) -> bool {
        self.cleanup.is_some() && !self.has_open_work && !self.has_open_commit
    }

    fn see(&mut self, event: &WorkspaceEvent) {
        use WorkspaceEvent::*;
        match event {
            WorktreeAssigned(_) | WorktreeInherited { .. } => self.has_open_work = true,
            WorkSettled(_) | WorktreeDeclined(_) => self.has_open_work = false,
            CommitRequested { .. } => self.has_open_commit = true,
            CommitSettled(_) => self.has_open_commit = false,
            LeaseRequired { .. } => self.needs_lease = true,
            _ => {}
        }
    }
}

impl Slots {
    pub fn reserve_through(&mut self, handle: Handle) {
        self.highest = self.highest.max(handle);
    }

    pub fn park_queue(&mut self) {
        self.parked.extend(&self.queue);
    }

    pub fn see(&mut self, handle: Handle, event: &ChildEvent, limits: &Limits) {
        match event {
            ChildEvent::Admitted { request, launch, .. } => {
                assert!(handle > self.highest, "{handle} is reused");
                let is_same_batch = self.latest_request.replace(*request) == Some(*request);
                assert!(self.requests.insert(*request) || is_same_batch, "one request launched twice");
                let is_descendant = launch.lead().is_some();
                let room = (limits.max_running + limits.max_queued) as usize;
                assert!(is_descendant || self.queue.len() + self.taken.len() < room, "no room for {handle}");
                self.highest = handle;
                self.queue.push(handle);
                let seat = Seat {
                    is_descendant,
                    fallbacks: launch.models_for(SwitchReason::Fallback).iter().map(|it| it.id.clone()).collect(),
                    prewalks: launch.policy.prewalk.iter().map(|it| it.id.clone()).collect(),
                    models: vec![launch.model.clone()],
                    ..Seat::default()
                };
                self.seats.insert(handle, seat);
                assert!(self.fits(handle, &self.unconfirmed, limits), "{handle} could only start after a repair");
            }
            ChildEvent::LaunchStarted => {
                let next = self.queue.iter().find(|queued| self.may_start(**queued, limits));
                assert!(self.fits(handle, &self.taken, limits), "{handle} started without a slot");
                assert!(next == Some(&handle) || self.seats[&handle].is_descendant, "{handle} jumped the queue");
                self.queue.retain(|queued| *queued != handle);
                self.taken.insert(handle);
            }
            ChildEvent::ModelSwitched(reason) => {
                let Seat { fallbacks, prewalks, models, .. } = self.seats.get_mut(&handle).unwrap();
                let untried = if *reason == SwitchReason::Fallback { fallbacks } else { prewalks };
                let next = untried.iter().find(|id| Some(*id) != models.last()).expect("no model was left").clone();
                untried.retain(|id| *id != next);
                models.push(next);
            }
            ChildEvent::Requeued => assert!(self.parked.remove(&handle), "{handle} had lost nothing"),
            ChildEvent::ModelSwitchFailed => drop(self.seats.get_mut(&handle).unwrap().models.pop()),
            ChildEvent::ExecutionEnded(_) => {
                self.queue.retain(|queued| *queued != handle);
                // Even if it never started, it has a slot while the work that it inherited is listed.
                self.taken.insert(handle);
            }
            ChildEvent::CleanupUnconfirmed(_) => self.seats.get_mut(&handle).unwrap().cleanup = Some(false),
            ChildEvent::CleanupConfirmed { .. } => self.seats.get_mut(&handle).unwrap().cleanup = Some(true),
            ChildEvent::Workspace(event) => self.seats.get_mut(&handle).into_iter().for_each(|seat| seat.see(event)),
            _ => {}
        }
        match self.seats.get(&handle).filter(|seat| seat.is_terminal()).and_then(|seat| seat.cleanup) {
            Some(false) => drop(self.unconfirmed.insert(handle)),
            Some(true) => {
                self.taken.remove(&handle);
                self.unconfirmed.remove(&handle);
                self.seats.remove(&handle);
            }
            None => {}
        }
    }

    pub fn check(&self, limits: &Limits, is_budget_spent: bool) {
        for handle in &self.queue {
            assert!(!self.may_start(*handle, limits), "a slot is idle while {handle} waits");
            assert!(!self.seats[handle].is_descendant, "{handle} is queued, and its lead holds a slot");
            assert!(!is_budget_spent, "{handle} is queued with nothing left to spend");
        }
    }

    fn may_start(&self, handle: Handle, limits: &Limits) -> bool {
        let is_writing = |seat: &Seat| seat.needs_lease && !seat.is_terminal();
        let is_barred = self.seats[&handle].needs_lease && self.taken.iter().any(|it| is_writing(&self.seats[it]));
        !is_barred && !self.parked.contains(&handle) && self.fits(handle, &self.taken, limits)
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
