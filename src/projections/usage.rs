//! What each child has spent, and whether the parent's totals include it.

use std::collections::{BTreeMap, BTreeSet};

use crate::events::{ChildEvent, Ending, Handle, Resource, StopReason, Usage};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    pub usage: Usage,
    /// The number of finished model requests.
    pub turns: u64,
    pub tool_calls: u64,
    /// How many of `tool_calls` the latest request made.
    pub latest_calls: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spending {
    spent: BTreeMap<Handle, Spend>,
    uncharged: BTreeSet<Handle>,
}

impl Spending {
    pub fn of(&self, handle: Handle) -> Spend {
        self.spent.get(&handle).copied().unwrap_or_default()
    }

    pub fn total_cost(&self) -> f64 {
        self.spent.values().fold(0.0, |sum, spend| sum + spend.usage.cost.total)
    }

    pub fn uncharged(&self) -> impl Iterator<Item = Handle> {
        self.uncharged.iter().copied()
    }

    pub fn is_owed(&self, handle: Handle) -> bool {
        self.uncharged.contains(&handle)
    }

    pub(super) fn apply(&mut self, handle: Handle, event: &ChildEvent) {
        match event {
            // Pi also reports the end of a request that was aborted before it was sent, which must not count.
            ChildEvent::RequestFinished { usage, text: None, stop: StopReason::Aborted, .. } if usage.is_zero() => {}
            ChildEvent::RequestFinished { usage, tool_calls, stop, .. } => {
                self.add(handle, *usage, 1);
                let spend = self.spent.entry(handle).or_default();
                let will_run = !matches!(stop, StopReason::Error | StopReason::Aborted);
                spend.latest_calls = if will_run { u64::from(*tool_calls) } else { 0 };
                spend.tool_calls += spend.latest_calls;
            }
            // The latest calls were refused, so a resume counts from before them.
            ChildEvent::ExecutionEnded(Ending::Exhausted(Resource::ToolCalls)) => {
                let spend = self.spent.entry(handle).or_default();
                spend.tool_calls -= std::mem::take(&mut spend.latest_calls);
            }
            ChildEvent::RequestCut { usage, .. } | ChildEvent::UsageReported(usage) => self.add(handle, *usage, 0),
            ChildEvent::Charged => drop(self.uncharged.remove(&handle)),
            ChildEvent::ChargeRevoked => drop(self.uncharged.insert(handle)),
            _ => {}
        }
    }

    fn add(&mut self, handle: Handle, usage: Usage, turns: u64) {
        let spend = self.spent.entry(handle).or_default();
        spend.usage += usage;
        spend.turns += turns;
        if !usage.is_zero() {
            self.uncharged.insert(handle);
        }
    }
}
