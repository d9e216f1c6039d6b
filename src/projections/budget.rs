//! What all children together have spent, since each cap was last changed.

use crate::events::{Budget, ChildEvent, Resource};

/// The share of the dollar cap that is left when children are reminded.
const COST_REMINDER: f64 = 0.1;
/// Sums of prices are inexact, and must not fall just short of a cap that they equal.
const COST_TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BudgetState {
    pub budget: Budget,
    /// The tokens are weighted as the budget says.
    pub tokens: f64,
    pub cost_usd: f64,
}

pub fn reaches(spent_usd: f64, cap_usd: f64) -> bool {
    spent_usd + COST_TOLERANCE >= cap_usd
}

impl BudgetState {
    pub fn under(self, budget: Budget) -> Self {
        let limit = |budget: Budget| budget.tokens.map(|tokens| tokens.limit);
        Self {
            budget,
            tokens: if limit(budget) == limit(self.budget) { self.tokens } else { 0.0 },
            cost_usd: if budget.cost_usd == self.budget.cost_usd { self.cost_usd } else { 0.0 },
        }
    }

    pub fn exhausted(&self) -> Option<Resource> {
        let tokens = self.budget.tokens.filter(|budget| self.tokens >= budget.limit as f64);
        let cost = self.budget.cost_usd.filter(|cap| reaches(self.cost_usd, *cap));
        tokens.map(|_| Resource::BudgetTokens).or(cost.map(|_| Resource::BudgetCost))
    }

    pub fn is_low(&self) -> bool {
        self.budget.tokens.is_some_and(|budget| self.tokens >= budget.limit.saturating_sub(budget.reminder_at) as f64)
            || self.budget.cost_usd.is_some_and(|cap| reaches(self.cost_usd, cap * (1.0 - COST_REMINDER)))
    }

    pub(super) fn apply(&mut self, event: &ChildEvent) {
        let Some(usage) = event.usage() else { return };
        self.cost_usd += usage.cost.total;
        if let Some(budget) = self.budget.tokens {
            let prefill = usage.input.saturating_add(usage.cache_write) as f64;
            self.tokens += usage.output as f64 * budget.sampling_weight + prefill * budget.prefill_weight;
        }
    }
}
