//! Carries out the intents of spares, and keeps each until a child takes it over.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::pi::{SpareProcess, SpareSpec};
use super::{ExecutorContext, Signal, cleanup};
use crate::events::{RunId, SpareEvent};
use crate::process::receipt::{CleanupStatus, Receipt};
use crate::projections::{Spare, SpareIntent, View};

/// How work for one spare reports back.
#[derive(Clone)]
pub(super) struct SpareObserver {
    pub context: Arc<ExecutorContext>,
    pub run: RunId,
}

impl SpareObserver {
    pub async fn saw(&self, fact: SpareEvent) {
        self.context.signals.send(Signal::Spare(self.run, fact)).await.ok();
    }
}

#[derive(Default)]
pub struct SpareProcesses {
    /// They hold the environment, so they stay in memory.
    specs: BTreeMap<RunId, Arc<SpareSpec>>,
    processes: BTreeMap<RunId, SpareProcess>,
    dispatched: BTreeSet<(RunId, SpareIntent)>,
}

impl SpareProcesses {
    pub fn hold_spec(&mut self, run: RunId, spec: Arc<SpareSpec>) {
        self.specs.insert(run, spec);
    }

    /// Starts on each intent that is new. Returns what is no longer a spare, for its child to take over.
    /// Dropping one closes its lifeline.
    pub(super) fn catch_up(&mut self, context: &Arc<ExecutorContext>, view: &View) -> Vec<(RunId, SpareProcess)> {
        let owed: BTreeSet<_> = view.spares.iter().filter_map(|spare| Some((spare.run, spare.intent()?))).collect();
        let earlier = std::mem::replace(&mut self.dispatched, owed.clone());
        for &(run, intent) in owed.difference(&earlier) {
            if let Some(spare) = view.spares.get(run) {
                self.dispatch(SpareObserver { context: context.clone(), run }, spare, intent);
            }
        }
        self.specs.clear();
        self.processes.extract_if(.., |run, _| !view.spares.get(*run).is_some_and(Spare::is_waiting)).collect()
    }

    fn dispatch(&mut self, observer: SpareObserver, spare: &Spare, intent: SpareIntent) {
        let (run, supervisor) = (spare.run, spare.supervisor.clone());
        match intent {
            SpareIntent::Supervise => {
                self.processes.extend(self.specs.remove(&run).map(|spec| (run, SpareProcess::start(spec, observer))));
            }
            SpareIntent::Spawn => self.processes.get(&run).into_iter().for_each(SpareProcess::spawn),
            SpareIntent::Terminate => drop(tokio::spawn(async move {
                observer.saw(verdict(cleanup::outcome(&observer.context, run, supervisor).await)).await;
            })),
            SpareIntent::AwaitProof => drop(tokio::spawn(async move {
                observer
                    .saw(verdict(CleanupStatus::Gone(cleanup::proof(&observer.context, run, supervisor).await)))
                    .await;
            })),
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.processes.is_empty() || self.dispatched.iter().any(|(_, intent)| *intent != SpareIntent::AwaitProof)
    }
}

/// What to record of a retired spare that stands so.
pub fn verdict(cleanup_status: CleanupStatus) -> SpareEvent {
    match cleanup_status.into_proof() {
        Ok(Receipt { proof, leftovers, .. }) => SpareEvent::CleanupConfirmed { proof, leftovers },
        Err(doubt) => SpareEvent::CleanupUnconfirmed(doubt),
    }
}
