//! Decides which launches are admitted and get a handle, and which queued children get a slot.

use super::workspace::{self, Leases};
use super::{ASK_FOR_REPAIR, Placement, Refusal, advice, allowance, naming, owners, settlement, workflow};
use crate::events::*;
use crate::projections::{Child, Parting, View, Work, provider};

/// One launch or a batch, admitted whole or not at all.
#[derive(Clone, Debug)]
pub struct Admission {
    pub request: RequestId,
    /// The Pi that is told of the children and pays for them.
    pub client: ClientId,
    pub tasks: Vec<(RunId, Launch)>,
    /// There is one placement for each task, in the same order.
    pub placements: Vec<Placement>,
    pub limits: Limits,
    pub budget: Budget,
    pub rejects_duplicates: bool,
}

pub(super) fn admit(view: &View, admission: Admission) -> Result<Vec<Event>, Refusal> {
    let Admission { request, client, mut tasks, placements, limits, budget, rejects_duplicates } = admission;
    if view.handles.launched_by(request).is_some() {
        return Ok(Vec::new());
    }
    let owner = tasks.first().map(|(_, launch)| launch.owner).unwrap_or_default();
    if !owners::is_present(view, owner, client) {
        return Err(Refusal::conflict("the parent session has closed", "launch it again from a live session"));
    }
    allowance::check_budget(&view.budget_state.under(budget))?;
    // A session resumed by its path, or by one of its earlier handles, is still the same chain with the same counters.
    for (_, launch) in tasks.iter_mut().filter(|(_, launch)| matches!(launch.origin, Origin::Session(_))) {
        let last = view.handles.all().rfind(|child| child.launch.conversation.file() == launch.conversation.file());
        launch.origin = Origin::Session(last.map(|child| child.handle).or(launch.follows()));
    }
    let launches: Vec<_> = tasks.iter().map(|(_, launch)| launch).collect();
    for (index, launch) in launches.iter().enumerate() {
        let checked = check_task(view, launch, &launches[..index], rejects_duplicates);
        checked.map_err(|refusal| refusal.about_task(index, launches.len()))?;
    }
    let is_due =
        |launch: &&Launch| launch.step().is_none_or(|step| workflow::is_launchable(view, step, launch.follows()));
    if !launches.iter().all(is_due) {
        return Err(Refusal::conflict("that step of the workflow has a child already", "wait for it"));
    }
    naming::check_agents(view, &limits, &launches)?;
    let may_queue = owners::may_queue(owner);
    match may_queue {
        false => check_free_slots(view, &limits, &launches)?,
        // A workflow keeps its own backlog, and queues only a few steps.
        true if matches!(owner, Owner::Workflow(_)) => check_unconfirmed(view, &limits, &launches)?,
        true => check_room(view, &limits, &launches)?,
    }
    let placed = workspace::place(view, view.handles.next(), placements)?;
    let new_limits = (limits != view.limits).then_some(Event::LimitsSet(limits));
    let new_budget = (budget != view.budget_state.budget).then_some(Event::BudgetSet(budget));
    let handles = (view.handles.next().0..).map(Handle);
    let admitted = tasks.into_iter().zip(handles).flat_map(|((run, launch), handle)| {
        let admitted = ChildEvent::Admitted { run, request, client, launch: Box::new(launch) };
        super::about(handle, [admitted].into_iter().chain((!may_queue).then_some(ChildEvent::LaunchStarted)))
    });
    Ok(new_limits.into_iter().chain(new_budget).chain(admitted).chain(placed).collect())
}

/// `ahead` holds the tasks that come before this one in its batch.
fn check_task(view: &View, launch: &Launch, ahead: &[&Launch], rejects_duplicates: bool) -> Result<(), Refusal> {
    if let Some(file) = launch.conversation.file() {
        let shares_file = |other: &Launch| other.conversation.file() == Some(file);
        view.handles.open().filter(|child| shares_file(&child.launch)).try_for_each(check_resumable)?;
        if ahead.iter().any(|other| shares_file(other)) {
            return Err(Refusal::invalid("an earlier task resumes the same session", "resume it in one task only"));
        }
    }
    allowance::check_carried(view, launch)?;
    if !rejects_duplicates || launch.follows().is_some() || launch.step().is_some() {
        return Ok(());
    }
    if ahead.iter().any(|other| other.fingerprint == launch.fingerprint) {
        return Err(Refusal::invalid("it is a duplicate of an earlier task", "give each task once"));
    }
    // A task whose changes are gone has to be done again.
    let is_gone = |work: &Work| work.fate == Some(Fate::Lost) || work.parting == Some(Parting::Discarded);
    let stands = |child: &&Child| {
        child.ended.as_ref().is_none_or(|ended| ended.ending == Ending::Completed)
            && !child.workspace.work.as_ref().is_some_and(is_gone)
    };
    match view.handles.all().rev().filter(stands).find(|child| child.launch.fingerprint == launch.fingerprint) {
        Some(Child { handle, ended: None, launch, .. }) => Err(Refusal::conflict(
            format!("this is a duplicate of {handle}, which is running"),
            format!(
                "its report will come; until then you can write to {handle} with {}",
                advice::how_to_steer(launch.toolset)
            ),
        )),
        Some(child) => Err(Refusal::conflict(
            format!("this is a duplicate of {}, which has completed", child.handle),
            advice::hint_for_ended(view, child),
        )),
        None => Ok(()),
    }
}

/// Whether another child may take over this one's conversation.
pub fn check_resumable(child: &Child) -> Result<(), Refusal> {
    let handle = child.handle;
    if !child.is_terminal() {
        Err(Refusal::busy(
            format!("cannot resume: {handle} is still running in that session and holds its lock"),
            format!("steer {handle}, or wait for it or stop it first"),
        ))
    } else if !child.is_proven_gone() {
        Err(Refusal::conflict(
            format!("cannot resume: the cleanup of {handle} is unconfirmed, so its session stays locked"),
            ASK_FOR_REPAIR,
        ))
    } else {
        Ok(())
    }
}

/// Refuses a launch that would wait for ever, since every slot that it could have is held until a repair.
fn check_unconfirmed(view: &View, limits: &Limits, launches: &[&Launch]) -> Result<(), Refusal> {
    let held: Vec<_> = view.handles.open().filter(|it| it.is_terminal()).map(|it| provider(it.model())).collect();
    let max_running = limits.max_running;
    if held.len() >= max_running as usize {
        return Err(Refusal::conflict(
            format!("all {max_running} slots are held by unconfirmed cleanups"),
            ASK_FOR_REPAIR,
        ));
    }
    let is_held = |name: &&str| {
        limits
            .max_running_per_provider
            .is_some_and(|most| held.iter().filter(|it| *it == name).count() >= most as usize)
    };
    launches.iter().map(|launch| provider(&launch.model)).find(is_held).map_or(Ok(()), |name| {
        Err(Refusal::conflict(
            format!("all slots for the provider {name} are held by unconfirmed cleanups"),
            ASK_FOR_REPAIR,
        ))
    })
}

fn check_room(view: &View, limits: &Limits, launches: &[&Launch]) -> Result<(), Refusal> {
    check_unconfirmed(view, limits, launches)?;
    let (&Limits { max_running, max_queued, .. }, wanted) = (limits, launches.len());
    let room = ((max_running + max_queued) as usize).saturating_sub(view.handles.open().count());
    let unconfirmed = view.handles.open().filter(|it| it.is_terminal()).count();

    if wanted > room {
        let state = if room == 0 { "is full".to_owned() } else { format!("has room for {room}, not {wanted}") };
        let fact = format!("the queue {state}: {max_running} may run and {max_queued} may wait");
        let most = max_running + max_queued;
        if wanted > most as usize {
            let hint =
                format!("split it into batches of at most {most}, and launch each when the one before has ended");
            return Err(Refusal::invalid(fact, hint));
        }
        let advice = "wait for a subagent or stop one, then try again";
        return Err(Refusal::busy(
            fact,
            if unconfirmed > 0 {
                format!("{advice}; or, for the slots held by unconfirmed cleanups, {ASK_FOR_REPAIR}")
            } else {
                advice.to_owned()
            },
        ));
    }
    Ok(())
}

fn check_free_slots(view: &View, limits: &Limits, launches: &[&Launch]) -> Result<(), Refusal> {
    let mut slots = Slots::of(view, limits);
    if launches.iter().all(|launch| slots.take(launch)) {
        return Ok(());
    }
    let lead = launches.first().and_then(|launch| launch.lead());
    let has_own = view.handles.unfinished().any(|child| child.launch.lead() == lead);
    Err(Refusal::busy(
        "there are not enough free slots, and a subagent's own subagents are never queued",
        if has_own { "do the work yourself, or wait for one of yours to end" } else { "do the work yourself" },
    ))
}

/// Starts queued children in order. A child whose provider or checkout is busy is skipped, and holds up no other.
pub(super) fn fill_slots(view: &View) -> Vec<Event> {
    let queued = view.handles.open().filter(|child| child.is_queued());
    if let Some(resource) = view.budget_state.exhausted() {
        return settlement::end_all(queued, &Ending::Exhausted(resource));
    }
    let mut slots = Slots::of(view, &view.limits);
    let mut leases = Leases::of(view);
    let next = queued.filter(|child| {
        !child.awaits_environment()
            && view.held_until(child).is_none()
            && leases.admit(child, || child.launch.lead().is_some() || slots.take(&child.launch))
    });
    next.map(|child| Event::Child(child.handle, ChildEvent::LaunchStarted)).collect()
}

/// Says for each task whether it would get a slot in the step that admits it. Leases are ignored, since a child that
/// waits for one only leaves more slots free. The order must be that of `fill_slots`.
pub(super) fn starts_at_once(view: &View, admission: &Admission) -> Vec<bool> {
    let mut slots = Slots::of(view, &admission.limits);
    let queued: Vec<_> = view.handles.open().filter(|child| child.is_queued()).map(|child| &child.launch).collect();
    let line = queued.iter().copied().chain(admission.tasks.iter().map(|(_, launch)| launch));
    line.map(|launch| view.provider_holds.of(&launch.model).is_none() && slots.take(launch))
        .collect::<Vec<_>>()
        .split_off(queued.len())
}

struct Slots<'a> {
    limits: &'a Limits,
    /// Holds the provider of each slot that is taken.
    taken: Vec<&'a str>,
}

impl<'a> Slots<'a> {
    fn of(view: &'a View, limits: &'a Limits) -> Self {
        // A lead holds its slot while it waits, so its child keeps one too while that waits for a usage limit.
        let holders = view.handles.open().filter(|child| !child.is_queued() || child.launch.lead().is_some());
        Self { limits, taken: holders.map(|child| provider(child.model())).collect() }
    }

    fn take(&mut self, launch: &'a Launch) -> bool {
        let provider = provider(&launch.model);
        let is_busy = |most: u32| self.taken.iter().filter(|taken| **taken == provider).count() >= most as usize;
        let is_free = self.taken.len() < self.limits.max_running as usize
            && !self.limits.max_running_per_provider.is_some_and(is_busy);
        self.taken.extend(is_free.then_some(provider));
        is_free
    }
}
