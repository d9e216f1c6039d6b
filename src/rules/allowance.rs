//! Decides what a child may still spend, under its own limits, its leads' limits and the session's budget.

use super::{Refusal, advice};
use crate::events::*;
use crate::projections::{BudgetState, Child, View, reaches};

#[derive(Default)]
struct Used {
    requests: u64,
    tool_calls: u64,
    /// This includes what descendants spent, so that delegating is no way around a limit.
    cost_usd: f64,
}

/// Adds up what was used along the chain of resumes that ends in `last`.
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

/// Returns what the child has run out of, if it may not make another model request.
pub(super) fn forbids_request(view: &View, child: &Child) -> Option<Resource> {
    let is_spent =
        |lead: &Child| lead.launch.limits.cost_usd.is_some_and(|most| reaches(used(view, lead).cost_usd, most));
    let leads = || view.handles.leads_of(child).any(is_spent).then_some(Resource::LeadsCost);
    view.budget_state.exhausted().or_else(|| used(view, child).forbids_request(&child.launch.limits)).or_else(leads)
}

/// Returns the limit that the latest answer's tool calls would pass. They are already counted, so they all run or none
/// does.
pub(super) fn forbids_tools(view: &View, child: &Child) -> Option<Resource> {
    let passed = child.launch.limits.tool_calls.filter(|most| used(view, child).tool_calls > u64::from(*most));
    passed.map(|_| Resource::ToolCalls)
}

/// What a child's own limits still allow. `None` is no limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Remaining {
    pub requests: Option<u64>,
    pub tool_calls: Option<u64>,
    pub cost_usd: Option<f64>,
}

pub fn remaining(view: &View, child: &Child) -> Remaining {
    let (limits, used) = (child.launch.limits, used(view, child));
    Remaining {
        requests: limits.requests.map(|most| u64::from(most).saturating_sub(used.requests)),
        tool_calls: limits.tool_calls.map(|most| u64::from(most).saturating_sub(used.tool_calls)),
        cost_usd: limits.cost_usd.map(|most| (most - used.cost_usd).max(0.0)),
    }
}

/// A child is warned once when a limit comes near, and again before its last request.
pub(super) fn needs_warning(view: &View, child: &Child) -> bool {
    let (limits, left, spend) = (child.launch.limits, remaining(view, child), view.spending.of(child.handle));
    let is_within = |left: Option<u64>, most: Option<u32>, needed: u64| {
        left.zip(most).is_some_and(|(left, most)| left <= needed.max(u64::from(most) / 10))
    };
    // Handing in a structured result takes a call, and so one more request.
    let to_finish = 1 + u64::from(child.launch.result_schema.is_some());
    // The next turn is likely to cost what the earlier ones did, and to make as many calls as the last.
    let usual_cost = spend.usage.cost.total / spend.turns.max(1) as f64;
    let is_near = is_within(left.requests, limits.requests, to_finish)
        || is_within(left.tool_calls, limits.tool_calls, 2 * spend.latest_calls + to_finish - 1)
        || left.cost_usd.zip(limits.cost_usd).is_some_and(|(left, most)| left <= (most / 10.0).max(2.0 * usual_cost));
    (is_near && !child.knows_limit_is_near) || left.requests == Some(1)
}

/// The limits that a resume of `child` must set to get any further, each at twice what has been used. `None` if one of
/// them cannot be raised.
pub(super) fn limits_to_continue(view: &View, child: &Child) -> Option<Vec<(&'static str, f64)>> {
    let (own, most, used) = (child.launch.limits, child.launch.role_limits, used(view, child));
    let ending = child.ended.as_ref().map(|ended| &ended.ending);
    if view.budget_state.exhausted().is_some() || ending == Some(&Ending::Exhausted(Resource::LeadsCost)) {
        return None;
    }
    let count = |limit: Option<u32>| limit.map(f64::from);
    let counters = [
        ("requests", used.requests as f64, count(own.requests), count(most.requests)),
        ("toolCalls", used.tool_calls as f64, count(own.tool_calls), count(most.tool_calls)),
        ("costUsd", used.cost_usd, own.cost_usd, most.cost_usd),
    ];
    let spent = counters.into_iter().filter(|(_, used, own, _)| own.is_some_and(|own| reaches(*used, own)));
    spent
        .map(|(name, used, _, most)| {
            let raised = ((2.0 * used * 1e4).ceil() / 1e4).min(most.unwrap_or(f64::MAX));
            (!reaches(used, raised)).then_some((name, raised))
        })
        .collect()
}

pub(super) fn check_carried(view: &View, launch: &Launch) -> Result<(), Refusal> {
    let Some(earlier) = launch.counts_from().and_then(|handle| view.handles.get(handle)) else { return Ok(()) };
    let used = used(view, earlier);
    let (spent, limit, enough) = match used.forbids_request(&launch.limits) {
        None => return Ok(()),
        Some(Resource::Requests) => {
            (format!("made {}", crate::text::count(used.requests, "request")), "requests", used.requests.to_string())
        }
        Some(_) => (format!("cost ${:.4}", used.cost_usd), "costUsd", format!("{:.4}", used.cost_usd + 0.0001)),
    };
    let hint = match used.forbids_request(&launch.role_limits).is_none() && advice::can_raise_limits(launch.toolset) {
        true => format!("limits count from the first run; set limits.{limit} above {enough}, or start a new subagent"),
        false => "its limit cannot be raised here, so start a new subagent and tell it what this one found".to_owned(),
    };
    let fact = format!("cannot resume {}: it has {spent}, which uses up limits.{limit}", earlier.handle);
    Err(Refusal::exhausted(fact, hint).about_field("limits"))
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
