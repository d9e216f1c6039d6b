//! Warm start. This tells `SpareDemand` what each client is doing, and hands spares to the launches that come.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::main_loop::Engine;
use crate::events::*;
use crate::executor::{Invocation, Plan, SpareSpec};
use crate::journal::Layout;
use crate::launch::SpareLaunch;
use crate::process::identity::{self, Liveness};
use crate::projections::Spare;
use crate::protocol::Host;
use crate::rules::{self, Admission, Input, Refusal, SpareDemand, SpareInput, SpareSettings};

#[derive(Default)]
pub struct WarmStart {
    pub demand: SpareDemand,
    /// Says how to start each client's spares. A spec holds the environment, so it stays in memory.
    specs: BTreeMap<ClientId, Arc<SpareSpec>>,
}

/// What a session's spares should be now.
pub struct SparePolicy {
    spec: std::sync::Arc<SpareSpec>,
    max_running: u32,
}

impl SparePolicy {
    /// This looks at the disk, so it is called away from the loop.
    pub fn new(launch: SpareLaunch, host: &Host, agent_dir: &std::path::Path) -> Option<Self> {
        let (model, models) = (host.model.clone().unwrap_or_default(), host.models.iter().map(|it| it.id.clone()));
        let invocation = Invocation::new(host, agent_dir, launch.dir, launch.trust, &model);
        let spec = SpareSpec::new(invocation, launch.tools, models.collect(), model)?.into();
        Some(Self { spec, max_running: launch.max_running })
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
        self.configure_spares(owner, policy, now);
        self.set_expected(owner, count, now);
    }

    pub(super) fn set_expected(&mut self, owner: ClientId, count: usize, now: Timestamp) {
        let provide = self.warm_start.demand.expect(owner, count, new_run);
        self.decide_on_spares(provide, now);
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
        self.configure_spares(admission.client, policy, now);
        self.warm_start.demand.launched(admission.client, plans.len(), now);
        let Some(spec) = self.warm_start.specs.get(&admission.client) else { return Ok(()) };
        let fits = |index: usize| {
            let is_new = matches!(admission.tasks[index].1.conversation, Conversation::New { .. });
            is_new && spec.serves(&plans[index])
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

    pub(super) fn advance_spares(&mut self, now: Timestamp) {
        self.warm_start.specs.retain(|owner, _| self.view.clients.contains(*owner));
        let inputs = self.warm_start.demand.advance(&self.view, now, new_run);
        self.decide_on_spares(inputs, now);
    }

    /// Afterwards every one of the owner's spares is alive, and is what `policy` would start.
    fn configure_spares(&mut self, owner: ClientId, policy: Option<SparePolicy>, now: Timestamp) {
        let earlier = self.warm_start.specs.remove(&owner);
        let settings = policy.map(|SparePolicy { spec, max_running }| {
            let has_changed = !earlier.is_some_and(|earlier| earlier.matches(&spec));
            self.warm_start.specs.insert(owner, spec);
            SpareSettings { max_running, has_changed }
        });
        let stale = self.warm_start.demand.configure(owner, settings);
        // The executor's report of a death may still be on its way.
        let dead = self.view.spares.waiting_for(owner).filter(|spare| has_died(spare));
        let dead = dead.map(|spare| SpareInput::Saw(spare.run, SpareEvent::Retired(Retirement::Died)));
        self.decide_on_spares(stale.into_iter().chain(dead).collect::<Vec<_>>(), now);
    }

    pub(super) fn decide_on_spares(&mut self, inputs: impl IntoIterator<Item = SpareInput>, now: Timestamp) {
        for input in inputs {
            if let SpareInput::Provide { owner, runs, .. } = &input
                && let Some(spec) = self.warm_start.specs.get(owner)
            {
                runs.iter().for_each(|run| self.executor.spares.hold_spec(*run, spec.clone()));
            }
            self.submit(Input::Spare(input), now).ok();
        }
    }
}

fn new_run() -> RunId {
    RunId(uuid::Uuid::new_v4())
}

fn has_died(spare: &Spare) -> bool {
    let processes = [&spare.supervisor, &spare.process].into_iter().flatten();
    processes.map(identity::locate).any(|it| !matches!(it, Liveness::Alive(_)))
}
