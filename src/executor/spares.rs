//! Carries out the intents of spares, and keeps each until a child takes it over.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ExecutorContext;
use super::lifecycle::Processes;
use super::pi::{SpareProcess, SpareSpec};
use crate::events::RunId;
use crate::projections::{ProcessIntent, Spare, Subject, View};

#[derive(Default)]
pub struct SpareProcesses {
    /// A spec holds the environment, so it stays in memory.
    specs: BTreeMap<RunId, Arc<SpareSpec>>,
    processes: BTreeMap<RunId, SpareProcess>,
    dispatched: BTreeSet<(RunId, ProcessIntent)>,
}

impl SpareProcesses {
    pub fn hold_spec(&mut self, run: RunId, spec: Arc<SpareSpec>) {
        self.specs.insert(run, spec);
    }

    /// Starts work on each new intent. Returns the processes that are no longer spares: a child takes each over, or it
    /// is dropped, which stops it.
    pub(super) fn catch_up(&mut self, context: &Arc<ExecutorContext>, view: &View) -> Vec<(RunId, SpareProcess)> {
        let owed: BTreeSet<_> =
            view.spares.iter().filter_map(|spare| Some((spare.run, spare.lifecycle().intent()?))).collect();
        let earlier = std::mem::replace(&mut self.dispatched, owed.clone());
        for &(run, intent) in owed.difference(&earlier) {
            if let Some(spare) = view.spares.get(run) {
                self.dispatch(Processes { context: context.clone(), subject: Subject::Spare(run), run }, spare, intent);
            }
        }
        self.specs.clear();
        self.processes.extract_if(.., |run, _| !view.spares.get(*run).is_some_and(Spare::is_waiting)).collect()
    }

    fn dispatch(&mut self, processes: Processes, spare: &Spare, intent: ProcessIntent) {
        let (run, supervisor) = (spare.run, spare.supervisor.clone());
        match intent {
            ProcessIntent::Supervise => {
                self.processes.extend(self.specs.remove(&run).map(|spec| (run, SpareProcess::start(spec, processes))));
            }
            ProcessIntent::Spawn => self.processes.get(&run).into_iter().for_each(SpareProcess::spawn),
            ProcessIntent::Terminate => drop(tokio::spawn(processes.confirm_cleanup(supervisor))),
            ProcessIntent::AwaitProof => drop(tokio::spawn(processes.await_proof(supervisor))),
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.processes.is_empty() || self.dispatched.iter().any(|(_, intent)| *intent != ProcessIntent::AwaitProof)
    }
}
