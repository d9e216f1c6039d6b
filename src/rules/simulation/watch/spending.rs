//! Checks the session's budget and each child's limits. Its sums last through crashes, as the real ones must.

use std::collections::BTreeMap;

use super::lineage::Lineage;
use crate::events::*;

#[derive(Clone, Default)]
pub struct Spending {
    budget: Budget,
    tokens: f64,
    cost: f64,
    accounts: BTreeMap<Handle, Account>,
}

#[derive(Clone, Default)]
struct Account {
    limits: TaskLimits,
    follows: Option<Handle>,
    requests: u32,
    /// The number of calls in each request whose calls ran or are about to.
    tool_calls: Vec<u32>,
    /// This includes the cost of the child's descendants.
    cost: f64,
}

impl Spending {
    pub fn set(&mut self, budget: Budget) {
        if budget.tokens.map(|it| it.limit) != self.budget.tokens.map(|it| it.limit) {
            self.tokens = 0.0;
        }
        if budget.cost_usd != self.budget.cost_usd {
            self.cost = 0.0;
        }
        self.budget = budget;
    }

    pub fn see(&mut self, handle: Handle, event: &ChildEvent, lineage: &Lineage) {
        match event {
            ChildEvent::Admitted { launch, .. } => {
                let account = Account { limits: launch.limits, follows: launch.follows(), ..Account::default() };
                self.accounts.insert(handle, account);
                assert!(!self.is_exhausted() && !self.is_spent(handle), "{handle} is admitted with nothing to spend");
            }
            ChildEvent::TaskSubmitted => assert!(!self.forbids_request(handle, lineage), "{handle} may not spend"),
            ChildEvent::RequestFinished { tool_calls, stop, .. } => {
                let account = self.accounts.get_mut(&handle).unwrap();
                account.requests += 1;
                account.tool_calls.push(if matches!(stop, StopReason::Error | StopReason::Aborted) {
                    0
                } else {
                    *tool_calls
                });
            }
            ChildEvent::ExecutionEnded(Ending::Exhausted(resource)) => {
                let is_so = match resource {
                    Resource::BudgetTokens | Resource::BudgetCost => self.is_exhausted(),
                    Resource::Requests | Resource::Cost => self.is_spent(handle),
                    Resource::ToolCalls => self.forbids_tools(handle),
                    Resource::LeadsCost => lineage.ancestors(handle).any(|lead| self.is_too_dear(lead)),
                };
                assert!(is_so, "{handle} has not run out of {resource:?}");
                if *resource == Resource::ToolCalls {
                    self.accounts.get_mut(&handle).unwrap().tool_calls.pop();
                }
            }
            _ => {}
        }
        let Some(usage) = event.usage() else { return };
        if let Some(TokenBudget { sampling_weight, prefill_weight, .. }) = self.budget.tokens {
            self.tokens += usage.output as f64 * sampling_weight + usage.input as f64 * prefill_weight;
        }
        self.cost += usage.cost.total;
        for payer in lineage.ancestors(handle).chain([handle]) {
            self.accounts.get_mut(&payer).unwrap().cost += usage.cost.total;
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.budget.tokens.is_some_and(|budget| self.tokens >= budget.limit as f64)
            || self.budget.cost_usd.is_some_and(|cap| self.cost >= cap)
    }

    pub fn forbids_request(&self, handle: Handle, lineage: &Lineage) -> bool {
        self.is_exhausted() || self.is_spent(handle) || lineage.ancestors(handle).any(|lead| self.is_too_dear(lead))
    }

    pub fn forbids_tools(&self, handle: Handle) -> bool {
        let calls: u32 = self.chain(handle).flat_map(|account| &account.tool_calls).sum();
        self.accounts[&handle].limits.tool_calls.is_some_and(|most| calls > most)
    }

    fn is_spent(&self, handle: Handle) -> bool {
        let requests: u32 = self.chain(handle).map(|account| account.requests).sum();
        self.accounts[&handle].limits.requests.is_some_and(|most| requests >= most) || self.is_too_dear(handle)
    }

    fn is_too_dear(&self, handle: Handle) -> bool {
        let cost: f64 = self.chain(handle).map(|account| account.cost).sum();
        self.accounts[&handle].limits.cost_usd.is_some_and(|most| cost >= most)
    }

    fn chain(&self, handle: Handle) -> impl Iterator<Item = &Account> {
        std::iter::successors(self.accounts.get(&handle), |account| self.accounts.get(&account.follows?))
    }
}
