//! Every child of the session, by handle, id and request.

use std::collections::{BTreeMap, BTreeSet};

use super::Child;
use crate::events::{ChildEvent, Handle, RequestId, RunId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handles {
    children: BTreeMap<Handle, Box<Child>>,
    by_run: BTreeMap<RunId, Handle>,
    launches: BTreeMap<RequestId, Vec<Handle>>,
    /// The children that each lead has launched.
    teams: BTreeMap<Handle, Vec<Handle>>,
    steers: BTreeMap<RequestId, (Handle, u32)>,
    /// The children that are not yet proven gone. They are kept apart so that finished children add nothing to the cost
    /// of a step.
    open: BTreeSet<Handle>,
    highest: Handle,
}

impl Handles {
    pub fn get(&self, handle: Handle) -> Option<&Child> {
        self.children.get(&handle).map(Box::as_ref)
    }

    pub fn by_run(&self, run: RunId) -> Option<&Child> {
        self.get(*self.by_run.get(&run)?)
    }

    /// Returns the children that a request launched, in the order of its tasks.
    pub fn launched_by(&self, request: RequestId) -> Option<&[Handle]> {
        self.launches.get(&request).map(Vec::as_slice)
    }

    pub fn led_by(&self, lead: Handle) -> impl Iterator<Item = &Child> {
        self.teams.get(&lead).into_iter().flatten().filter_map(|handle| self.get(*handle))
    }

    /// Returns the child and all its descendants. A lead comes before its children.
    pub fn subtree<'a>(&'a self, top: &'a Child) -> Vec<&'a Child> {
        [top].into_iter().chain(self.led_by(top.handle).flat_map(|child| self.subtree(child))).collect()
    }

    /// Returns the child's lead, that lead's lead, and so on.
    pub fn leads_of<'a>(&'a self, child: &'a Child) -> impl Iterator<Item = &'a Child> {
        std::iter::successors(Some(child), |child| self.get(child.launch.lead()?)).skip(1)
    }

    /// Returns the child, the child that it resumed, and so on.
    pub fn chain<'a>(&'a self, child: &'a Child) -> impl Iterator<Item = &'a Child> {
        std::iter::successors(Some(child), |child| self.get(child.launch.follows()?))
    }

    pub fn steered_by(&self, request: RequestId) -> Option<(Handle, u32)> {
        self.steers.get(&request).copied()
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Child> + ExactSizeIterator {
        self.children.values().map(Box::as_ref)
    }

    /// Returns the children that are queued, hold a slot or lack proof of cleanup, oldest first.
    pub fn open(&self) -> impl Iterator<Item = &Child> {
        self.open.iter().filter_map(|handle| self.get(*handle))
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Child> {
        self.open().filter(|child| !child.is_terminal())
    }

    pub fn next(&self) -> Handle {
        Handle(self.highest.0.saturating_add(1))
    }

    pub(super) fn reserve_through(&mut self, handle: Handle) {
        self.highest = self.highest.max(handle);
    }

    /// Each lost record may have admitted a child, or moved an unfinished one on.
    pub(super) fn allow_for_loss(&mut self, records: u64) {
        self.highest.0 = self.highest.0.saturating_add(records);
        for handle in &self.open {
            self.children.entry(*handle).and_modify(|child| child.has_gaps = true);
        }
    }

    pub(super) fn shift_deadlines(&mut self, by_ms: i64) {
        for handle in &self.open {
            let Some(child) = self.children.get_mut(handle).filter(|child| child.ended.is_none()) else { continue };
            let deadline = child.deadline.iter_mut().flat_map(|it| [&mut it.started_at, &mut it.expires_at]);
            let wait = child.mailbox.wait.iter_mut().map(|wait| &mut wait.expires_at);
            deadline.chain(wait).chain(&mut child.told_time_at).for_each(|at| *at = at.shifted(by_ms));
        }
    }

    pub(super) fn orphan_unfinished(&mut self, at: Timestamp) {
        for handle in &self.open {
            if let Some(child) = self.children.get_mut(handle).filter(|child| !child.is_terminal()) {
                child.orphaned_at.get_or_insert(at);
            }
        }
    }

    pub(super) fn apply(&mut self, handle: Handle, at: Timestamp, event: &ChildEvent) -> Option<&Child> {
        self.reserve_through(handle);
        if let Some(admitted) = event.admission() {
            let lead = admitted.launch.lead();
            // No daemon writes a repeated handle or a link to a later one. A forged journal can, and following such
            // links would never end.
            if self.children.contains_key(&handle) || lead.max(admitted.launch.follows()) >= Some(handle) {
                return None;
            }
            self.by_run.insert(admitted.run, handle);
            self.launches.entry(admitted.request).or_default().push(handle);
            self.children.insert(handle, Box::new(Child::new(handle, admitted, at)));
            lead.into_iter().for_each(|lead| self.teams.entry(lead).or_default().push(handle));
            self.open.insert(handle);
        }
        let child = self.children.get_mut(&handle)?;
        if let ChildEvent::SteerRequested { number, request, .. } = event {
            self.steers.insert(*request, (handle, *number));
        }
        child.apply(at, event);
        if child.is_proven_gone() {
            self.open.remove(&handle);
        }
        Some(child)
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::events::{Body, ClientId, Hash, Keeping, Origin, Owner};
    use crate::testing::plain_launch;

    #[test]
    fn no_child_is_its_own_ancestor() {
        let mut handles = Handles::default();
        let mut admit = |handle, lead: Option<u64>, follows: Option<u64>| {
            let mut launch = Box::new(plain_launch(Body { hash: Hash::default(), bytes: 0, keeping: Keeping::OnDisk }));
            (launch.owner, launch.origin) =
                (lead.map(Handle).map_or(Owner::Client, Owner::Lead), Origin::Session(follows.map(Handle)));
            let id = Uuid::from_u64_pair(0, handle);
            let event = ChildEvent::Admitted { run: RunId(id), request: RequestId(id), client: ClientId(id), launch };
            handles.apply(Handle(handle), Timestamp(0), &event).is_some()
        };
        assert!(admit(1, None, None) && admit(2, Some(1), Some(1)));
        assert!(!admit(2, Some(1), None) && !admit(3, Some(3), None) && !admit(4, None, Some(5)));
    }
}
