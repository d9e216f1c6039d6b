//! Who gets a handle, and who gets a slot.

use super::{REPAIR_COMMAND, Refusal};
use crate::events::*;
use crate::projections::{Child, View};

#[derive(Clone, Debug)]
pub struct Admission {
    pub run: RunId,
    pub request: RequestId,
    pub owner: ClientId,
    pub launch: Launch,
    pub limits: Limits,
}

pub(super) fn admit(view: &View, admission: Admission) -> Result<Vec<Event>, Refusal> {
    let Admission { run, request, owner, launch, limits } = admission;
    if view.handles.launched_by(request).is_some() {
        return Ok(Vec::new());
    }
    if !view.clients.contains(owner) {
        return Err(Refusal::new("the parent session has closed", "launch it again from a live session"));
    }
    if let Some(file) = launch.conversation.file() {
        let writers = view.handles.open().filter(|child| child.launch.conversation.file() == Some(file));
        writers.into_iter().try_for_each(check_resumable)?;
    }
    check_room(view, limits)?;
    let admitted = ChildEvent::Admitted { run, request, owner, launch: Box::new(launch) };
    let changed = (limits != view.limits).then_some(Event::LimitsSet(limits));
    Ok(changed.into_iter().chain([Event::Child(view.handles.next(), admitted)]).collect())
}

/// Whether another child may take over this one's conversation.
pub fn check_resumable(child: &Child) -> Result<(), Refusal> {
    let handle = child.handle;
    if !child.is_terminal() {
        Err(Refusal::new(
            format!("cannot resume: {handle} is still running in that session and holds its lock"),
            format!("steer {handle}, or wait for it or stop it first"),
        ))
    } else if !child.is_proven_gone() {
        Err(Refusal::new(
            format!("cannot resume: the cleanup of {handle} is unconfirmed, so its session stays locked"),
            format!("run {REPAIR_COMMAND}"),
        ))
    } else {
        Ok(())
    }
}

fn check_room(view: &View, Limits { max_running, max_queued }: Limits) -> Result<(), Refusal> {
    let open = view.handles.open().count();
    let unconfirmed = view.handles.open().filter(|child| child.is_terminal()).count();
    let repair = format!("run {REPAIR_COMMAND} to free the slots held by unconfirmed cleanups");
    if unconfirmed >= max_running as usize {
        // Queueing would wait for ever.
        return Err(Refusal::new(format!("all {max_running} slots are held by unconfirmed cleanups"), repair));
    }
    if open >= (max_running + max_queued) as usize {
        let advice = "wait for a subagent or stop one, then try again";
        return Err(Refusal::new(
            format!("the queue is full: {max_running} may run and {max_queued} may wait"),
            if unconfirmed > 0 { format!("{advice}; or {repair}") } else { advice.to_owned() },
        ));
    }
    Ok(())
}

pub(super) fn fill_slots(view: &View) -> Vec<Event> {
    let taken = view.handles.open().filter(|child| !child.is_queued()).count();
    let free = (view.limits.max_running as usize).saturating_sub(taken);
    let next = view.handles.open().filter(|child| child.is_queued()).take(free);
    next.map(|child| Event::Child(child.handle, ChildEvent::LaunchStarted)).collect()
}
