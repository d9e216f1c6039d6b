//! The session's caps, and what has been spent since each was set. The JSON is public.

use std::fmt;

use indicatif::HumanCount;
use serde::Serialize;

use crate::projections::BudgetState;
use crate::report::phrases;
use crate::text;

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    /// The tokens are weighted as the budget says.
    tokens: Option<Cap<u64>>,
    cost_usd: Option<Cap<f64>>,
}

#[derive(Serialize)]
struct Cap<T> {
    spent: T,
    limit: T,
}

impl Budget {
    /// Returns `None` if nothing is capped.
    pub fn of(budget_state: &BudgetState) -> Option<Self> {
        let tokens = budget_state.budget.tokens.map(|cap| Cap { spent: budget_state.tokens as u64, limit: cap.limit });
        let cost_usd = budget_state.budget.cost_usd.map(|limit| Cap { spent: budget_state.cost_usd, limit });
        (tokens.is_some() || cost_usd.is_some()).then_some(Self { tokens, cost_usd })
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let tokens = |cap: &Cap<u64>| format!("{} of {} weighted tokens", HumanCount(cap.spent), HumanCount(cap.limit));
        let dollars = |cap: &Cap<f64>| format!("{} of {}", phrases::dollars(cap.spent), phrases::dollars(cap.limit));
        write!(out, "{}", text::list(self.cost_usd.iter().map(dollars).chain(self.tokens.iter().map(tokens))))
    }
}
