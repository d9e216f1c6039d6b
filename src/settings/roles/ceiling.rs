//! Holds a role that a project changed within what the user granted.

use super::tools::covers;
use super::{Role, Skills};
use crate::events::Isolation;
use crate::settings::chosen::is_within;
use crate::settings::source::{Owner, Problem, Sourced};

struct Holder {
    role: String,
    /// Whether values bind that the user left at their default.
    defaults_bind: bool,
    problems: Vec<Problem>,
}

/// Narrows `role` to `users`, and says where the project asked for more.
pub fn hold(role: &mut Role, users: &Role, defaults_bind: bool) -> Vec<Problem> {
    let mut holder = Holder { role: role.name.clone(), defaults_bind, problems: Vec::new() };
    holder.narrow("tools", &mut role.tools.allowed, &users.tools.allowed, |asked, most| shared(asked, most));
    holder.narrow("spawn", &mut role.spawn, &users.spawn, |asked, most| shared(asked, most));
    holder.narrow("skills", &mut role.skills, &users.skills, |asked, most| match (asked, most) {
        (_, Skills::Inherit) | (Skills::None, _) => asked.clone(),
        (Skills::Only(asked), Skills::Only(most)) => {
            Skills::only(asked.iter().filter(|it| most.contains(it)).cloned().collect())
        }
        _ => most.clone(),
    });
    holder.keep("readonly", &mut role.tools.readonly, &users.tools.readonly, bool::ge);
    holder.keep("extensions", &mut role.tools.from_extensions, &users.tools.from_extensions, bool::le);
    holder.keep("messaging", &mut role.messaging, &users.messaging, bool::le);
    holder.keep("gated", &mut role.gated, &users.gated, bool::ge);
    holder.keep("limits.requests", &mut role.max_requests, &users.max_requests, is_within);
    holder.keep("limits.toolCalls", &mut role.max_tool_calls, &users.max_tool_calls, is_within);
    holder.keep("limits.costUsd", &mut role.max_cost_usd, &users.max_cost_usd, is_within);
    holder.keep("limits.timeoutMs", &mut role.timeout_ms, &users.timeout_ms, is_within);
    if users.isolation.source.is_some() {
        holder.keep("isolation", &mut role.isolation, &users.isolation, |asked, least| {
            asked == least || *asked == Isolation::Worktree || *least == Isolation::Shared
        });
    }
    let (cuts, users_cuts) = (&mut role.tools.disallowed, &users.tools.disallowed);
    cuts.source = cuts.source.take().or(users_cuts.source.clone());
    let missing: Vec<_> = users_cuts.value.iter().filter(|cut| !cuts.value.contains(cut)).cloned().collect();
    cuts.value.extend(missing);
    holder.problems
}

/// The names and patterns that both lists cover.
fn shared(asked: &[String], most: &[String]) -> Vec<String> {
    if asked.iter().all(|name| covers(most, name)) {
        return asked.to_vec();
    }
    let mut shared: Vec<_> = asked.iter().filter(|name| covers(most, name)).cloned().collect();
    shared.extend(most.iter().filter(|name| covers(asked, name) && !asked.contains(name)).cloned());
    shared
}

impl Holder {
    fn keep<T: Clone + PartialEq>(
        &mut self,
        key: &str,
        asked: &mut Sourced<T>,
        most: &Sourced<T>,
        fits: fn(&T, &T) -> bool,
    ) {
        self.narrow(key, asked, most, |asked, most| if fits(asked, most) { asked } else { most }.clone());
    }

    fn narrow<T: PartialEq>(
        &mut self,
        key: &str,
        asked: &mut Sourced<T>,
        most: &Sourced<T>,
        cut: impl Fn(&T, &T) -> T,
    ) {
        let value = cut(&asked.value, &most.value);
        if value == asked.value || (most.source.is_none() && !self.defaults_bind) {
            return;
        }
        if let Some(place) = asked.set_by(Owner::Project) {
            let users = most.source.as_ref().map_or("its default".into(), ToString::to_string);
            self.problems
                .push(place.problem(format!("a project cannot widen {key} of {}, so {users} still holds", self.role)));
        }
        if value == most.value {
            asked.source.clone_from(&most.source);
        }
        asked.value = value;
    }
}
