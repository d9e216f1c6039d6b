//! Warm start: keeps each session in spares for the launches that it expects, and gives them to the launches that come.

use std::collections::BTreeMap;

use super::main_loop::Engine;
use crate::events::*;
use crate::executor::Plan;
use crate::journal::Layout;
use crate::launch::SparePolicy;
use crate::process::identity::{self, Liveness};
use crate::projections::{Spare, Stage};
use crate::rules::{self, Admission, Input, Refusal, SpareInput};

/// How long after a launch one spare is kept for the next.
const KEEP_MS: u64 = 5 * 60 * 1000;
/// Lets the children that have just got their tasks ask their models before a start competes with them.
const BREATH_MS: u64 = 100;

/// What each session wants. It holds environments, so it stays in memory, and goes when the daemon's spares do.
#[derive(Default)]
pub struct Demands(BTreeMap<ClientId, Demand>);

struct Demand {
    policy: SparePolicy,
    /// Launches that the session's model is writing, or has written and not yet made.
    expected: usize,
    keep_until: Option<Timestamp>,
    refill: Refill,
}

/// The kept spare is asked for once a launch, so that one which cannot start is not tried again and again.
#[derive(Clone, Copy, PartialEq)]
enum Refill {
    Done,
    Owed,
    Due(Timestamp),
}

impl Demands {
    pub fn next_due(&self) -> Option<Timestamp> {
        let refill = |demand: &Demand| if let Refill::Due(at) = demand.refill { Some(at) } else { None };
        self.0.values().flat_map(|demand| [demand.keep_until, refill(demand)]).flatten().min()
    }
}

impl Engine {
    pub(super) fn expect_launches(
        &mut self,
        owner: ClientId,
        policy: Option<SparePolicy>,
        count: usize,
        now: Timestamp,
    ) {
        self.revise(owner, policy, now);
        self.set_expected(owner, count);
        self.provide(owner, count, now);
    }

    pub(super) fn set_expected(&mut self, owner: ClientId, count: usize) {
        self.demands.0.entry(owner).and_modify(|demand| demand.expected = count);
    }

    /// Puts each task that a spare can serve under that spare's run id and session file.
    pub(super) fn offer_spares(
        &mut self,
        admission: &mut Admission,
        plans: &mut [Plan],
        policy: Option<SparePolicy>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        // A child's own launches are deeper than any spare, and say nothing of what the session will want.
        if admission.tasks.iter().any(|(_, launch)| launch.lead().is_some()) {
            return Ok(());
        }
        self.revise(admission.client, policy, now);
        let Some(demand) = self.demands.0.get_mut(&admission.client) else { return Ok(()) };
        demand.expected = demand.expected.saturating_sub(plans.len());
        (demand.keep_until, demand.refill) = (Some(now.plus(KEEP_MS)), Refill::Owed);
        let fits = |index: usize| {
            let is_new = matches!(admission.tasks[index].1.conversation, Conversation::New { .. });
            is_new && demand.policy.spec.serves(&plans[index])
        };
        let spares = rules::spares_for(&self.view, admission, fits);
        for (((run, launch), plan), spare) in admission.tasks.iter_mut().zip(plans).zip(spares) {
            let Some(spare) = spare else { continue };
            let path = Layout::session_file(&self.shared.agent_dir, spare);
            let file = self.shared.bodies.put_text(&path.display().to_string()).map_err(Refusal::unwritable)?;
            (*run, launch.conversation, plan.session_file) = (spare, Conversation::New { file }, Some(path));
        }
        Ok(())
    }

    /// Ends the spares that nobody expects to use, and starts the kept one once there is room and quiet.
    pub(super) fn tend_spares(&mut self, now: Timestamp) {
        self.demands.0.retain(|owner, _| self.view.clients.contains(*owner));
        for owner in self.demands.0.keys().copied().collect::<Vec<_>>() {
            let Some(demand) = self.demands.0.get_mut(&owner) else { continue };
            demand.keep_until.take_if(|until| *until <= now);
            let is_starting = self.view.handles.unfinished().any(|it| it.ended.is_none() && it.stage < Stage::Working);
            let is_crowded = is_starting || rules::room_for_spares(&self.view, demand.policy.max_running) == 0;
            let (refill, is_due) = match demand.refill {
                _ if demand.keep_until.is_none() => (Refill::Done, false),
                Refill::Done => (Refill::Done, false),
                _ if is_crowded => (Refill::Owed, false),
                Refill::Owed => (Refill::Due(now.plus(BREATH_MS)), false),
                Refill::Due(at) if at <= now => (Refill::Done, true),
                Refill::Due(at) => (Refill::Due(at), false),
            };
            demand.refill = refill;
            let keep = demand.expected.max(demand.keep_until.is_some().into());
            if self.view.spares.waiting_for(owner).count() > keep {
                self.decide_on_spares(SpareInput::Cut { owner, keep, why: Retirement::Surplus }, now);
            } else if is_due {
                self.provide(owner, 1, now);
            }
        }
    }

    /// Afterwards every spare of the owner's is alive and as `policy` would start it.
    fn revise(&mut self, owner: ClientId, policy: Option<SparePolicy>, now: Timestamp) {
        let earlier = self.demands.0.remove(&owner);
        if !earlier.as_ref().zip(policy.as_ref()).is_some_and(|(old, new)| old.policy.spec.matches(&new.spec)) {
            self.decide_on_spares(SpareInput::Cut { owner, keep: 0, why: Retirement::Stale }, now);
        }
        // News of a death may still be on its way.
        for run in self.view.spares.waiting_for(owner).filter(|it| has_died(it)).map(|it| it.run).collect::<Vec<_>>() {
            self.decide_on_spares(SpareInput::Saw(run, SpareEvent::Retired(Retirement::Died)), now);
        }
        let revised = |policy| match earlier {
            Some(earlier) => Demand { policy, ..earlier },
            None => Demand { policy, expected: 0, keep_until: None, refill: Refill::Done },
        };
        self.demands.0.extend(policy.map(|policy| (owner, revised(policy))));
    }

    fn provide(&mut self, owner: ClientId, count: usize, now: Timestamp) {
        let Some(SparePolicy { spec, max_running }) = self.demands.0.get(&owner).map(|it| it.policy.clone()) else {
            return;
        };
        let runs: Vec<_> = (0..count.min(max_running as usize)).map(|_| RunId(uuid::Uuid::new_v4())).collect();
        runs.iter().for_each(|run| self.executor.spares.hold_spec(*run, spec.clone()));
        self.decide_on_spares(SpareInput::Provide { owner, runs, max_running }, now);
    }

    pub(super) fn decide_on_spares(&mut self, input: SpareInput, now: Timestamp) {
        self.submit(Input::Spare(input), now).ok();
    }
}

fn has_died(spare: &Spare) -> bool {
    let processes = [&spare.supervisor, &spare.process].into_iter().flatten();
    processes.map(identity::locate).any(|it| !matches!(it, Liveness::Alive(_)))
}
