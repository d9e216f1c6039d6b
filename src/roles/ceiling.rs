//! Holds a role that a project changed within what the user granted.

use super::briefing::MemoryScope;
use super::tools::covers;
use super::{Role, Skills};
use crate::events::Isolation;
use crate::settings::ModelName;
use crate::settings::TaskDefaults;
use crate::settings::chosen::{USUAL_EFFORT, is_within};
use crate::settings::source::{Owner, Place, Problem, Sourced};

struct Holder {
    /// Whether values bind that the user left at their default.
    defaults_bind: bool,
    excesses: Vec<Excess>,
}

/// A key for which the project asked for more than it may have.
struct Excess {
    key: &'static str,
    asked_at: Place,
    /// `None` is a default.
    limited_at: Option<Place>,
}

/// Narrows `role` to `users`, and says where the project asked for more.
pub fn hold(role: &mut Role, users: &Role, defaults_bind: bool) -> Vec<Problem> {
    let mut holder = Holder { defaults_bind, excesses: Vec::new() };
    hold_authority(&mut holder, role, users);
    let problem = |Excess { key, asked_at, limited_at }| {
        let users = limited_at.map_or("its default".into(), |place| place.to_string());
        asked_at.problem(format!("a project cannot widen {key} of {}, so {users} still holds", role.name))
    };
    holder.excesses.into_iter().map(problem).collect()
}

/// For a project that is trusted only by default: every value of `users` binds, and so does what the role costs and
/// which provider sees its work. `file` is the project's last definition of the role.
pub fn hold_back(role: &mut Role, users: &Role, file: &Place) {
    let mut holder = Holder { defaults_bind: true, excesses: Vec::new() };
    // A file that lists no tools asks for the default ones, so their loss is worth a word too.
    if role.tools.allowed.value != users.tools.allowed.value && role.tools.allowed.set_by(Owner::Project).is_none() {
        role.tools.allowed.source = Some(file.clone());
    }
    holder.keep("isolation", &mut role.isolation, &users.isolation, is_as_isolated);
    hold_authority(&mut holder, role, users);
    // A check would run one of the user's commands on the project's files.
    holder.keep("check", &mut role.check, &users.check, PartialEq::eq);
    // A name such as `haiku` never leaves the parent's provider.
    holder.keep("model", &mut role.model, &users.model, |asked, users| {
        asked == users || (users.is_none() && asked.as_ref().is_none_or(ModelName::stays_with_parents_provider))
    });
    holder.keep("fallbackModels", &mut role.fallback_models, &users.fallback_models, |asked, users| {
        asked.iter().all(|name| users.contains(name) || name.stays_with_parents_provider())
    });
    let (briefing, usual) = (&mut role.briefing, &users.briefing);
    holder.keep("systemPromptMode", &mut briefing.replaces_prompt, &usual.replaces_prompt, bool::le);
    holder.keep("inheritProjectContext", &mut briefing.project_context, &usual.project_context, bool::ge);
    holder.keep("inheritGlobalContext", &mut briefing.global_context, &usual.global_context, bool::ge);
    holder.keep("defaultContext", &mut briefing.forks, &usual.forks, bool::le);
    holder.keep("prewalk", &mut role.prewalk, &users.prewalk, |asked, users| asked.is_none() || asked == users);
    holder.keep("thinking", &mut role.effort, &users.effort, |asked, most| match asked {
        Some(asked) => *asked <= most.unwrap_or(USUAL_EFFORT),
        None => most.is_none(),
    });
    if role.model == users.model && role.effort == users.effort {
        role.effort_overrides_model = users.effort_overrides_model;
    }
    holder.report_to(role);
}

/// What even a new role could gain: a limit above the toolset's default, and the user's memory, which other projects
/// read too.
pub fn hold_back_in_any_role(role: &mut Role, defaults: TaskDefaults) {
    fn cap<T: Clone + PartialOrd>(
        holder: &mut Holder,
        key: &'static str,
        asked: &mut Sourced<Option<T>>,
        most: Option<T>,
    ) {
        if asked.set_by(Owner::Project).is_some() {
            holder.keep(key, asked, &Sourced::built_in(most), is_within);
        }
    }
    let mut holder = Holder { defaults_bind: true, excesses: Vec::new() };
    cap(&mut holder, "limits.requests", &mut role.max_requests, defaults.limits.requests);
    cap(&mut holder, "limits.toolCalls", &mut role.max_tool_calls, defaults.limits.tool_calls);
    cap(&mut holder, "limits.timeoutMs", &mut role.timeout_ms, defaults.timeout_ms);
    if role.briefing.memory.set_by(Owner::Project).is_some() {
        holder.keep("memory", &mut role.briefing.memory, &Sourced::default(), |asked, _| {
            asked.as_ref().is_none_or(|memory| memory.scope != MemoryScope::User)
        });
    }
    holder.report_to(role);
}

fn is_as_isolated(asked: &Isolation, least: &Isolation) -> bool {
    asked == least || *asked == Isolation::Worktree || *least == Isolation::Shared
}

fn hold_authority(holder: &mut Holder, role: &mut Role, users: &Role) {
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
    holder.keep("sandbox_mode", &mut role.tools.workspace_only, &users.tools.workspace_only, bool::ge);
    holder.keep("extensions", &mut role.tools.from_extensions, &users.tools.from_extensions, bool::le);
    holder.keep("messaging", &mut role.messaging, &users.messaging, bool::le);
    holder.keep("gated", &mut role.gated, &users.gated, bool::ge);
    holder.keep("apply", &mut role.apply, &users.apply, |asked, users| asked >= users);
    holder.keep("check", &mut role.check, &users.check, |asked, users| users.is_none() || asked == users);
    if !users.tools.can_edit() {
        // The gate's tools change files, so for a role that only reads they are a gain.
        holder.keep("gated", &mut role.gated, &users.gated, bool::le);
    }
    holder.keep("limits.requests", &mut role.max_requests, &users.max_requests, is_within);
    holder.keep("limits.toolCalls", &mut role.max_tool_calls, &users.max_tool_calls, is_within);
    holder.keep("limits.costUsd", &mut role.max_cost_usd, &users.max_cost_usd, is_within);
    holder.keep("limits.timeoutMs", &mut role.timeout_ms, &users.timeout_ms, is_within);
    if users.isolation.source.is_some() {
        holder.keep("isolation", &mut role.isolation, &users.isolation, is_as_isolated);
    }
    add_missing(&mut role.tools.disallowed, &users.tools.disallowed);
    add_missing(&mut role.tools.commands, &users.tools.commands);
}

/// For lists in which every item takes something away.
pub fn add_missing<T: Clone + PartialEq>(cuts: &mut Sourced<Vec<T>>, more: &Sourced<Vec<T>>) {
    cuts.source = cuts.source.take().or(more.source.clone());
    let missing: Vec<_> = more.value.iter().filter(|cut| !cuts.value.contains(cut)).cloned().collect();
    cuts.value.extend(missing);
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
    fn report_to(self, role: &mut Role) {
        let problem = |it: Excess| it.asked_at.problem(format!("{} of {}", it.key, role.name));
        role.held_back.extend(self.excesses.into_iter().map(problem));
    }

    fn keep<T: Clone + PartialEq>(
        &mut self,
        key: &'static str,
        asked: &mut Sourced<T>,
        most: &Sourced<T>,
        fits: fn(&T, &T) -> bool,
    ) {
        self.narrow(key, asked, most, |asked, most| if fits(asked, most) { asked } else { most }.clone());
    }

    fn narrow<T: PartialEq>(
        &mut self,
        key: &'static str,
        asked: &mut Sourced<T>,
        most: &Sourced<T>,
        cut: impl Fn(&T, &T) -> T,
    ) {
        let value = cut(&asked.value, &most.value);
        if value == asked.value || (most.source.is_none() && !self.defaults_bind) {
            return;
        }
        if let Some(place) = asked.set_by(Owner::Project) {
            self.excesses.push(Excess { key, asked_at: place.clone(), limited_at: most.source.clone() });
        }
        if value == most.value {
            asked.source.clone_from(&most.source);
        }
        asked.value = value;
    }
}
