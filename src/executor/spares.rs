//! Carries out the intents of spares, and keeps each until a child takes it over.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::pi::{Recipe, Standby};
use super::{Signal, Site, cleanup};
use crate::events::{RunId, SpareEvent};
use crate::process::receipt::{Receipt, Standing};
use crate::projections::{Spare, SpareIntent, View};

/// How work for one spare reports back.
#[derive(Clone)]
pub(super) struct SpareObserver {
    pub site: Arc<Site>,
    pub run: RunId,
}

impl SpareObserver {
    pub async fn saw(&self, fact: SpareEvent) {
        self.site.signals.send(Signal::Spare(self.run, fact)).await.ok();
    }
}

#[derive(Default)]
pub struct Standbys {
    /// They hold the environment, so they stay in memory.
    recipes: BTreeMap<RunId, Arc<Recipe>>,
    standbys: BTreeMap<RunId, Standby>,
    dispatched: BTreeSet<(RunId, SpareIntent)>,
}

impl Standbys {
    pub fn hold_recipe(&mut self, run: RunId, recipe: Arc<Recipe>) {
        self.recipes.insert(run, recipe);
    }

    /// Starts on each intent that is new. Returns what is no longer a spare, for its child to take over.
    /// Dropping one closes its lifeline.
    pub(super) fn catch_up(&mut self, site: &Arc<Site>, view: &View) -> Vec<(RunId, Standby)> {
        let owed: BTreeSet<_> = view.spares.iter().filter_map(|spare| Some((spare.run, spare.intent()?))).collect();
        let earlier = std::mem::replace(&mut self.dispatched, owed.clone());
        for &(run, intent) in owed.difference(&earlier) {
            if let Some(spare) = view.spares.get(run) {
                self.dispatch(SpareObserver { site: site.clone(), run }, spare, intent);
            }
        }
        self.recipes.clear();
        self.standbys.extract_if(.., |run, _| !view.spares.get(*run).is_some_and(Spare::is_waiting)).collect()
    }

    fn dispatch(&mut self, observer: SpareObserver, spare: &Spare, intent: SpareIntent) {
        let (run, supervisor) = (spare.run, spare.supervisor.clone());
        match intent {
            SpareIntent::Supervise => {
                self.standbys.extend(self.recipes.remove(&run).map(|recipe| (run, Standby::start(recipe, observer))));
            }
            SpareIntent::Spawn => self.standbys.get(&run).into_iter().for_each(Standby::spawn),
            SpareIntent::Terminate => drop(tokio::spawn(async move {
                observer.saw(verdict(cleanup::outcome(&observer.site, run, supervisor).await)).await;
            })),
            SpareIntent::AwaitProof => drop(tokio::spawn(async move {
                observer.saw(verdict(Standing::Gone(cleanup::proof(&observer.site, run, supervisor).await))).await;
            })),
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.standbys.is_empty() || self.dispatched.iter().any(|(_, intent)| *intent != SpareIntent::AwaitProof)
    }
}

/// What to record of a retired spare that stands so.
pub fn verdict(standing: Standing) -> SpareEvent {
    match standing.into_proof() {
        Ok(Receipt { proof, leftovers, .. }) => SpareEvent::CleanupConfirmed { proof, leftovers },
        Err(doubt) => SpareEvent::CleanupUnconfirmed(doubt),
    }
}
