//! What a child may still spend: its own limits, its leads', and the session's budget.

use super::Refusal;
use crate::events::*;
use crate::projections::{BudgetState, Child, View, reaches};

#[derive(Default)]
struct Used {
    requests: u64,
    tool_calls: u64,
    /// With that of descendants, so that delegating is no way around a limit.
    cost_usd: f64,
}

/// Counted along the chain of resumes that ends in `last`.
fn used(view: &View, last: &Child) -> Used {
    let mut used = Used::default();
    for child in std::iter::successors(Some(last), |child| view.handles.get(child.launch.counts_from()?)) {
        let own = view.spending.of(child.handle);
        used.requests += own.turns;
        used.tool_calls += own.tool_calls;
        let cost = |member: &&Child| view.spending.of(member.handle).usage.cost.total;
        used.cost_usd += view.handles.subtree(child).iter().map(cost).sum::<f64>();
    }
    used
}

impl Used {
    fn forbids_request(&self, limits: &TaskLimits) -> Option<Resource> {
        let requests = limits.requests.filter(|most| self.requests >= u64::from(*most));
        let cost = limits.cost_usd.filter(|most| reaches(self.cost_usd, *most));
        requests.map(|_| Resource::Requests).or(cost.map(|_| Resource::Cost))
    }
}

/// What the child has run out of, if it may not make another model request.
pub(super) fn forbids_request(view: &View, child: &Child) -> Option<Resource> {
    let is_spent =
        |lead: &Child| lead.launch.limits.cost_usd.is_some_and(|most| reaches(used(view, lead).cost_usd, most));
    let leads = || view.handles.leads_of(child).any(is_spent).then_some(Resource::LeadsCost);
    view.budget_state.exhausted().or_else(|| used(view, child).forbids_request(&child.launch.limits)).or_else(leads)
}

/// The calls of the latest answer are already counted, so they run together or not at all.
pub(super) fn forbids_tools(view: &View, child: &Child) -> Option<Resource> {
    let passed = child.launch.limits.tool_calls.filter(|most| used(view, child).tool_calls > u64::from(*most));
    passed.map(|_| Resource::ToolCalls)
}

pub(super) fn check_carried(view: &View, launch: &Launch) -> Result<(), Refusal> {
    let Some(earlier) = launch.counts_from().and_then(|handle| view.handles.get(handle)) else { return Ok(()) };
    let used = used(view, earlier);
    let (spent, limit) = match used.forbids_request(&launch.limits) {
        None => return Ok(()),
        Some(Resource::Requests) => (format!("made {}", crate::text::count(used.requests, "request")), "requests"),
        Some(_) => (format!("cost ${:.4}", used.cost_usd), "costUsd"),
    };
    Err(Refusal::exhausted(
        format!("cannot resume {}: it has {spent}, which uses up limits.{limit}", earlier.handle),
        format!("limits count from the first run; give a higher limits.{limit}, or start a new subagent"),
    ))
}

pub(super) fn check_budget(budget_state: &BudgetState) -> Result<(), Refusal> {
    let (spent, setting) = match budget_state.exhausted() {
        None => return Ok(()),
        Some(Resource::BudgetTokens) => (format!("{:.0} weighted tokens", budget_state.tokens), "budgetLimit"),
        Some(_) => (format!("${:.4}", budget_state.cost_usd), "maxCostUsd"),
    };
    Err(Refusal::exhausted(
        format!("this session's subagent budget is used up: {spent} spent, which reaches {setting}"),
        format!("do the work yourself, or ask the user to change {setting} in subagents.json"),
    ))
}
