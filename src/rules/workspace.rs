//! What becomes of the work in a worktree, and who may write in a shared checkout.

use super::{ASK_FOR_REPAIR, Refusal, about};
use crate::events::WorkspaceEvent::*;
use crate::events::*;
use crate::projections::{Child, Parting, Standing, View, Work, WorkRequest};

/// Where a launch is to work, as resolved against the disk.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// The child whose kept worktree it goes on in.
    pub heir_of: Option<Handle>,
    /// What is to be recorded with its admission.
    pub events: Vec<WorkspaceEvent>,
}

/// How often a child may try again after its check has failed.
pub const CHECK_RETRIES: u32 = 2;

/// What is to be done with a child's finished work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disposal {
    Apply {
        with_markers: bool,
    },
    /// The same from a model, which cannot waive what the user requires.
    ApplyForModel,
    Discard,
    Undo,
}

pub(super) fn within(handle: Handle, events: impl IntoIterator<Item = WorkspaceEvent>) -> Vec<Event> {
    about(handle, events.into_iter().map(ChildEvent::Workspace))
}

/// The events that follow the admission of a batch, whose first child is `first`.
pub(super) fn place(view: &View, first: Handle, placements: Vec<Placement>) -> Result<Vec<Event>, Refusal> {
    let (mut events, mut taken, count) = (Vec::new(), Vec::new(), placements.len());
    for (index, Placement { heir_of, events: own }) in placements.into_iter().enumerate() {
        let heir = Handle(first.0.saturating_add(index as u64));
        if let Some(earlier) = heir_of.and_then(|earlier| view.handles.get(earlier)) {
            let work = match taken.contains(&earlier.handle) {
                true => Err(Refusal::invalid(
                    "an earlier task continues in the same worktree",
                    "resume it in one task only",
                )),
                false => at_rest(view, earlier, "continue"),
            };
            let Work { worktree, base, lacks, .. } = work.map_err(|refusal| refusal.about_task(index, count))?.clone();
            taken.push(earlier.handle);
            // The heir's claim comes first: if records are lost, the work should have two owners rather than none.
            events.extend(within(heir, [WorktreeInherited { worktree, base: base.unwrap_or_default() }]));
            events.extend(within(heir, lacks.map(WorktreeLacks).into_iter().chain([RefreshRequested])));
            events.extend(within(earlier.handle, [WorktreeHandedOver(heir)]));
        }
        events.extend(within(heir, own));
    }
    Ok(events)
}

/// The checkouts that a child of this session is writing in. Another writer waits in the queue, and holds no slot.
pub(super) struct Leases<'a>(Vec<&'a Text>);

impl<'a> Leases<'a> {
    /// One whose cleanup is unconfirmed does not count: the lease's file refuses the next writer, and says why.
    pub fn of(view: &'a View) -> Self {
        let started = view.handles.unfinished().filter(|child| !child.is_queued());
        Self(started.filter_map(|child| Some(&child.workspace.lease.as_ref()?.checkout)).collect())
    }

    /// Whether the child has both its lease, if it needs one, and a slot from `take_slot`.
    pub fn admit(&mut self, child: &'a Child, take_slot: impl FnOnce() -> bool) -> bool {
        let checkout = child.workspace.lease.as_ref().map(|lease| &lease.checkout);
        let starts = !checkout.is_some_and(|checkout| self.0.contains(&checkout)) && take_slot();
        self.0.extend(checkout.filter(|_| starts));
        starts
    }
}

/// Takes up the work of each child that has ended, once nothing can still be writing to it.
pub(super) fn advance(view: &View) -> Vec<Event> {
    let ended = view.handles.unfinished().flat_map(|child| within(child.handle, next_step(view, child)));
    let is_cleared = |child: &&Child| {
        child.workspace.kept().is_some_and(|work| work.awaits_proof() && work.request.is_none())
            && view.handles.subtree(child).iter().all(|it| it.is_proven_gone())
    };
    let cleared = view.pending_workspaces().filter(is_cleared);
    ended.chain(cleared.flat_map(|child| within(child.handle, [KeepingRequested(KeptFor::Crash)]))).collect()
}

fn next_step(view: &View, child: &Child) -> Option<WorkspaceEvent> {
    let work = child.workspace.work.as_ref().filter(|work| work.fate.is_none() && work.request.is_none())?;
    let (ended, cleanup) = (child.ended.as_ref()?, child.cleanup.as_ref()?);
    let descendants = &view.handles.subtree(child)[1..];
    if child.workspace.commit_in_flight().is_some() || !descendants.iter().all(|it| it.is_terminal()) {
        return None;
    }
    let is_quiet = cleanup.proof.is_some() && descendants.iter().all(|it| it.is_proven_gone());
    Some(if work.base.is_none() && !child.has_gaps {
        WorkSettled(Fate::Unchanged)
    } else if !is_quiet {
        WorkSettled(Fate::Kept { files: Paths::default(), reason: KeptFor::Doubt, has_patch: false })
    } else if child.orphaned_at.is_some() {
        // Recovery can come days later, when nobody expects the checkout to change.
        KeepingRequested(KeptFor::Crash)
    } else if ended.ending != Ending::Completed {
        KeepingRequested(KeptFor::Unfinished)
    } else {
        on_completion(child)
    })
}

/// What is asked for the work of a child that has completed.
pub(super) fn on_completion(child: &Child) -> WorkspaceEvent {
    if child.workspace.lacks_its_check() {
        KeepingRequested(KeptFor::CheckFailed)
    } else if child.workspace.work.as_ref().is_some_and(|work| work.review.is_some()) {
        KeepingRequested(KeptFor::Review)
    } else {
        IntegrationRequested { with_markers: false }
    }
}

/// The child is about to finish. Its check runs unless that has failed too often.
pub(super) fn check(child: &Child) -> Vec<Event> {
    let is_due =
        child.workspace.check.as_ref().is_some_and(|check| !check.is_running && check.failures <= CHECK_RETRIES);
    within(child.handle, (is_due && child.ended.is_none()).then_some(CheckRequested))
}

/// No change to the user's files is tried twice: one that a crash cut short is looked into instead.
pub(super) fn recover(view: &View) -> Vec<Event> {
    let interrupted = |child: &Child| {
        let request = child.workspace.work.as_ref().and_then(|work| work.request.as_ref());
        let commit = child.workspace.commit_in_flight().filter(|it| it.standing != Standing::Interrupted);
        let keep = matches!(request, Some(WorkRequest::Integrate { .. })).then_some(KeepingRequested(KeptFor::Crash));
        let undo = (request == Some(&WorkRequest::Undo)).then_some(UndoInterrupted);
        within(child.handle, commit.map(|_| CommitInterrupted).into_iter().chain(keep).chain(undo))
    };
    view.pending_workspaces().flat_map(interrupted).collect()
}

pub(super) fn dispose(
    view: &View,
    child: &Child,
    disposal: Disposal,
    request: RequestId,
) -> Result<Vec<Event>, Refusal> {
    if child.workspace.work.as_ref().is_some_and(|work| work.disposals.contains(&request)) {
        return Ok(Vec::new());
    }
    let event = match disposal {
        Disposal::Apply { with_markers } => {
            at_rest(view, child, "apply").map(|_| IntegrationRequested { with_markers })
        }
        Disposal::ApplyForModel => at_rest(view, child, "apply")
            .and_then(|_| check_model_may_apply(child))
            .map(|()| IntegrationRequested { with_markers: false }),
        Disposal::Discard => at_rest(view, child, "discard").map(|_| WorkDiscarded),
        Disposal::Undo => check_undoable(child).map(|()| UndoRequested),
    };
    Ok(within(child.handle, [DisposalReceived(request), event?]))
}

/// Why only the user can apply the child's kept work, if that is so.
pub fn why_only_the_user_applies(child: &Child) -> Option<&'static str> {
    let work = child.workspace.work.as_ref()?;
    let is_unchecked = child.workspace.check.as_ref().is_some_and(|check| {
        check.required_by == RequiredBy::User && (!check.has_passed() || work.was_kept_for(&KeptFor::Unchecked))
    });
    let reasons = [
        (work.review == Some(RequiredBy::User), "the user reviews it first"),
        (work.was_kept_for(&KeptFor::Undone), "the user undid it"),
        (is_unchecked, "it has not passed the check that the user requires"),
    ];
    reasons.into_iter().find(|(holds, _)| *holds).map(|(_, reason)| reason)
}

fn check_model_may_apply(child: &Child) -> Result<(), Refusal> {
    let (handle, Some(why)) = (child.handle, why_only_the_user_applies(child)) else { return Ok(()) };
    let hint = format!("tell the user, who can run /subagents diff {handle} and /subagents apply {handle}");
    Err(Refusal::denied(format!("only the user can apply the work of {handle}: {why}"), hint))
}

fn check_undoable(child: &Child) -> Result<(), Refusal> {
    let cannot = |why: &str, hint: &str| {
        Err(Refusal::conflict(format!("cannot undo the work of {}: {why}", child.handle), hint))
    };
    match &child.workspace.work {
        None => cannot("it had no worktree", "it changed your files directly, so use git to take that back"),
        Some(work) if work.request.is_some() => {
            cannot("it is being applied or undone just now", "try again in a moment")
        }
        Some(Work { fate: Some(Fate::Integrated { .. }), .. }) => Ok(()),
        Some(Work { parting: Some(Parting::HandedOver(next)), .. }) => {
            cannot(&format!("{next} took it over"), &format!("use {next} instead"))
        }
        Some(_) => cannot("it is not applied", "nothing of it is in your files"),
    }
}

/// The child's work, if it is kept and nothing else is at it.
fn at_rest<'a>(view: &View, child: &'a Child, verb: &str) -> Result<&'a Work, Refusal> {
    let handle = child.handle;
    let cannot =
        |why: &str, hint: &str| Err(Refusal::conflict(format!("cannot {verb} the work of {handle}: {why}"), hint));
    let Some(work) = &child.workspace.work else {
        return cannot("it has no worktree", "whatever it changed is already in your files");
    };
    match (&work.fate, work.parting) {
        (None, _) => cannot("it has not finished", "wait for it, or stop it first"),
        (_, Some(Parting::HandedOver(next))) => cannot(&format!("{next} took it over"), &format!("use {next} instead")),
        (_, Some(Parting::Discarded)) => cannot("it was discarded", "nothing of it is left"),
        (Some(Fate::Integrated { .. }), _) => cannot("it is already applied", "its changes are in your files"),
        (Some(Fate::Unchanged), _) => cannot("it changed nothing", "its worktree is already gone"),
        (Some(Fate::Lost), _) => cannot("its worktree was deleted", "nothing of it is left; run the task again"),
        _ if work.request.is_some() => cannot("it is being applied or listed just now", "try again in a moment"),
        _ if !view.handles.subtree(child).iter().all(|it| it.is_proven_gone()) => {
            cannot("its cleanup is unconfirmed, so something may still be writing", ASK_FOR_REPAIR)
        }
        _ => Ok(work),
    }
}

/// Whether a fact from the executor still matters.
pub(super) fn matters(child: &Child, fact: &WorkspaceEvent) -> bool {
    let (work, lease) = (child.workspace.work.as_ref(), child.workspace.lease.as_ref());
    match fact {
        CheckFinished(_) => {
            child.workspace.check.as_ref().is_some_and(|check| check.is_running) && child.ended.is_none()
        }
        WorktreePrepared { .. } | WorktreeRefreshed { .. } | WorktreeLacks(_) | WorktreeDeclined(_) => {
            child.workspace.awaits_worktree() && child.ended.is_none()
        }
        WorkSettled(_) | ExtrasSaved(_) | UndoFailed(_) => work.is_some_and(|work| work.request.is_some()),
        WorktreeRemoved => work.is_some_and(|work| !work.is_removed),
        LeaseAwaited | LeaseAcquired => child.workspace.awaits_lease() && child.ended.is_none(),
        Certified { .. } | Refuted(_) => child.workspace.verification_in_flight().is_some() && child.ended.is_none(),
        LeaseReleased => lease.is_some_and(|lease| lease.may_be_held) && child.is_proven_gone(),
        CommitSettled(_) => child.workspace.commit_in_flight().is_some(),
        _ => false,
    }
}
