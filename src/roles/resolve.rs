//! From definitions, in the order of their sources, to roles.

use std::collections::{BTreeMap, BTreeSet};

use super::built_in::{self, GENERAL};
use super::definition::{Definition, Given, Kind, take};
use super::places::Origin;
use super::skills::SkillFolders;
use super::tools::{self, Tools};
use super::{Role, Roles, ceiling};
use crate::settings::chosen::Chosen;
use crate::settings::source::{Problem, Remarks, Sourced};
use crate::settings::{Toolset, Trust};

/// The definitions of each role, earliest first.
#[derive(Default)]
struct Stacks<'a> {
    by_name: BTreeMap<String, Vec<&'a Definition>>,
    aliases: BTreeMap<String, String>,
    trust: Trust,
}

struct Resolver<'a> {
    chosen: &'a Chosen,
    toolset: Toolset,
    skills: &'a SkillFolders,
    /// What a role gets that names no tools.
    general: Tools,
}

impl Roles {
    pub(super) fn resolve(
        definitions: Vec<Definition>,
        chosen: &Chosen,
        trust: Trust,
        skills: &SkillFolders,
        remarks: &mut Remarks,
    ) -> Self {
        let toolset = chosen.toolset.as_ref().map(|it| it.value).unwrap_or_default();
        let built_in = built_in::definitions(toolset);
        let mut stacks = Stacks { trust, ..Stacks::default() };
        for definition in built_in.iter().chain(&definitions) {
            remarks.problems.extend(definition.flaw.clone());
            remarks.ignored.extend(definition.differences.iter().chain(&definition.unused).cloned());
            stacks.push(definition, remarks);
        }
        let allowed = Sourced::built_in(tools::general());
        let general = Tools { allowed, from_extensions: Sourced::built_in(true), ..Tools::default() };
        let mut resolver = Resolver { chosen, toolset, skills, general };
        // Only the user's `general`, or a project could widen the user's other roles through it.
        let users = stacks.by_name.get(GENERAL).into_iter().flatten().copied();
        if let Ok(general) =
            resolver.fold(GENERAL, &users.filter(|it| !it.is_projects() && it.flaw.is_none()).collect::<Vec<_>>())
        {
            resolver.general = general.tools;
        }
        let mut roles = Self { aliases: stacks.aliases, ..Self::default() };
        for (name, stack) in &stacks.by_name {
            let mut role = resolver.role(name, stack, &roles.aliases, remarks);
            if trust != Trust::Explicit {
                role = role.and_then(|role| resolver.hold_back(role, &stacks.by_name, &roles.aliases));
            }
            roles.places.insert(name.clone(), stack.iter().filter_map(|definition| definition.place.clone()).collect());
            roles.by_name.insert(name.clone(), role);
        }
        roles.settle_spawn_lists(remarks);
        roles
    }

    fn settle_spawn_lists(&mut self, remarks: &mut Remarks) {
        let usable: BTreeSet<_> = self.usable().map(|role| role.name.clone()).collect();
        for Role { spawn, .. } in self.by_name.values_mut().flatten() {
            for name in spawn.value.iter_mut().filter(|name| !usable.contains(*name)) {
                *name = built_in::for_claude_name(name).unwrap_or(name).to_owned();
            }
            for name in spawn.value.extract_if(.., |name| !usable.contains(name) && !name.contains('*')) {
                remarks
                    .ignored
                    .extend(spawn.source.iter().map(|at| at.problem(format!("{name}: no such role to spawn"))));
            }
        }
    }
}

impl<'a> Stacks<'a> {
    fn push(&mut self, definition: &'a Definition, remarks: &mut Remarks) {
        let mut name = definition.name.clone();
        match (self.aliases.get(&name).cloned(), definition.kind) {
            (Some(target), Kind::Profile | Kind::Preference) => name = target,
            (Some(target), _) => {
                self.aliases.remove(&name);
                self.by_name.insert(name.clone(), self.by_name.get(&target).cloned().unwrap_or_default());
            }
            (None, Kind::Preference) if !self.by_name.contains_key(&name) => {
                return remarks
                    .ignored
                    .extend(definition.place.iter().map(|at| at.problem(format!("{name}: no such role"))));
            }
            (None, _) => {}
        }
        self.by_name.entry(name.clone()).or_default().push(definition);
        let Some(Sourced { value: aliases, source }) = &definition.aliases else { return };
        for alias in aliases {
            if definition.is_projects() && self.trust != Trust::Explicit && built_in::for_claude_name(alias).is_some() {
                remarks.held_back.extend(source.iter().map(|at| at.problem(format!("the alias {alias}"))));
            } else if self.by_name.contains_key(alias)
                || *self.aliases.entry(alias.clone()).or_insert(name.clone()) != name
            {
                remarks.ignored.extend(source.iter().map(|at| at.problem(format!("{alias}: this alias is taken"))));
            }
        }
    }
}

impl Resolver<'_> {
    fn role(
        &self,
        name: &str,
        stack: &[&Definition],
        aliases: &BTreeMap<String, String>,
        remarks: &mut Remarks,
    ) -> Result<Role, Problem> {
        let mut fold = |stack: &[&Definition]| {
            if let Some(off) = switched_off(stack) {
                return Err(off);
            }
            let mut role = self.fold(name, stack).inspect_err(|problem| remarks.problems.push(problem.clone()))?;
            let canonical = |name: &String| aliases.get(name).unwrap_or(name).clone();
            role.spawn.value = Vec::from_iter(role.spawn.value.iter().map(canonical).collect::<BTreeSet<_>>());
            Ok(role)
        };
        let (users, projects) = stack.split_at(stack.partition_point(|definition| !definition.is_projects()));
        if users.is_empty() || projects.is_empty() {
            return fold(stack);
        }
        let has = |stack: &[&Definition], kind| stack.iter().any(|definition| definition.kind == kind);
        // A file that the project's replaces is no choice of the user's if a package brought it, or if it does not
        // load and was written for another product.
        let binds = |it: &&Definition| it.origin == Origin::Pi || (it.origin != Origin::Package && it.flaw.is_none());
        let users = &Vec::from_iter(users.iter().copied().filter(|it| !has(projects, Kind::AgentFile) || binds(it)));
        let (users_role, mut role) = (fold(users)?, fold(stack)?);
        // A project's agent file may take a built-in role's name. Then only what the user wrote binds it.
        let defaults_bind =
            has(users, Kind::AgentFile) || (has(users, Kind::BuiltIn) && !has(projects, Kind::AgentFile));
        remarks.problems.extend(ceiling::hold(&mut role, &users_role, defaults_bind));
        Ok(role)
    }

    /// Takes from a role whatever a project that is trusted only by default would gain by it.
    fn hold_back(
        &self,
        mut role: Role,
        stacks: &BTreeMap<String, Vec<&Definition>>,
        aliases: &BTreeMap<String, String>,
    ) -> Result<Role, Problem> {
        let stack = |name: &str| stacks.get(name).into_iter().flatten().copied();
        let Some(place) = stack(&role.name).rfind(|it| it.is_projects()).and_then(|it| it.place.as_ref()) else {
            return Ok(role);
        };
        let users = |name: &str| {
            stack(name)
                .filter(|it| !it.is_projects() && (it.origin == Origin::Pi || it.flaw.is_none()))
                .collect::<Vec<_>>()
        };
        // A model that asks for `Explore` expects a role that only reads, whoever defines that name.
        let name = built_in::for_claude_name(&role.name).filter(|_| users(&role.name).is_empty());
        let name = name.unwrap_or(&role.name).to_owned();
        if !users(&name).is_empty() {
            let users_role = self.role(&name, &users(&name), aliases, &mut Remarks::default())?;
            ceiling::hold_back(&mut role, &users_role, place);
        }
        ceiling::hold_back_in_any_role(&mut role, self.toolset.defaults().task);
        Ok(role)
    }

    fn fold(&self, name: &str, stack: &[&Definition]) -> Result<Role, Problem> {
        let mut role = Role { name: name.into(), advertise: Sourced::built_in(true), ..Role::default() };
        role.tools.from_extensions.value = true;
        take(&mut role.model, &self.chosen.default_child_model);
        take(&mut role.fallback_models, &self.chosen.fallback_models);
        if let Some(Sourced { value, source }) = &self.chosen.default_child_reasoning {
            role.effort = Sourced { value: Some(*value), source: source.clone() };
        }
        let (mut tools, mut skills) = (&None, &None);
        let mut commands = [None; 3];
        for definition in in_force(stack) {
            if let Some(flaw) = &definition.flaw {
                return Err(flaw.clone());
            }
            apply(&mut role, definition);
            tools = if definition.tools.is_some() { &definition.tools } else { tools };
            skills = if definition.skills.is_some() { &definition.skills } else { skills };
            let given = [&definition.listed_commands, &definition.denied_commands, &definition.permitted_commands];
            commands.iter_mut().zip(given).for_each(|(rules, given)| *rules = given.as_ref().or(*rules));
        }
        for rules in commands.into_iter().flatten().filter(|rules| !rules.value.is_empty()) {
            role.tools.commands.value.push(rules.value.clone());
            role.tools.commands.source.clone_from(&rules.source);
        }
        self.fill_tools(&mut role.tools, tools);
        if let Some(Sourced { value, source }) = skills {
            role.skills = Sourced { value: self.skills.find(value, source.as_ref())?, source: source.clone() };
        }
        // Claude Code gives such a role the tools to keep its memory, which would widen it here.
        if let Some(place) = role.briefing.memory.source.as_ref().filter(|_| role.origin == Origin::ClaudeCode)
            && role.briefing.memory.value.is_some()
            && !role.tools.can_edit()
        {
            role.differences.push(place.problem("memory: it is only read, since the role does not have Write"));
        }
        built_in::adapt(&mut role, self.toolset);
        if role.instructions.value.is_empty() {
            take(&mut role.instructions, &self.chosen.default_child_instructions.clone().map(Sourced::convert));
        }
        Ok(role)
    }

    /// No list, and `*` in one, stand for what `general` gets.
    fn fill_tools(&self, tools: &mut Tools, given: &Given<Vec<String>>) {
        tools.allowed =
            given.clone().unwrap_or(Sourced { value: vec!["*".into()], source: self.general.allowed.source.clone() });
        let mut seen = BTreeSet::new();
        let expand = |tool: &String| {
            if tool == "*" { self.general.as_written().map(str::to_owned).collect() } else { vec![tool.clone()] }
        };
        tools.allowed.value =
            tools.allowed.value.iter().flat_map(expand).filter(|tool| seen.insert(tool.clone())).collect();
        if given.as_ref().is_none_or(|given| given.value.iter().any(|tool| tool == "*")) {
            // What `general` cuts out of a pattern stays cut out.
            let cuts = self.general.disallowed.value.iter().filter(|cut| tools::covers(&tools.allowed.value, cut));
            tools.disallowed.value.extend(cuts.cloned());
            ceiling::add_missing(&mut tools.commands, &self.general.commands);
            tools.workspace_only.value |= self.general.workspace_only.value;
        }
    }
}

/// All but the built-in role and the agent files that the last agent file replaces.
fn in_force<'a>(stack: &[&'a Definition]) -> impl Iterator<Item = &'a Definition> {
    let last_file = stack.iter().rposition(|definition| definition.kind == Kind::AgentFile).unwrap_or(0);
    let is_whole = |definition: &Definition| matches!(definition.kind, Kind::BuiltIn | Kind::AgentFile);
    stack.iter().enumerate().filter(move |(at, it)| *at >= last_file || !is_whole(it)).map(|(_, it)| *it)
}

fn switched_off(stack: &[&Definition]) -> Option<Problem> {
    let enabled = in_force(stack).filter_map(|definition| definition.enabled.as_ref()).last()?;
    Some(enabled.source.as_ref().filter(|_| !enabled.value)?.problem("it is switched off"))
}

fn apply(role: &mut Role, given: &Definition) {
    if given.model.is_some() || given.effort.is_some() {
        role.effort_overrides_model = given.model.is_none();
    }
    if given.kind == Kind::AgentFile {
        role.origin = given.origin;
    }
    role.differences.extend(given.differences.iter().cloned());
    role.briefing.apply(&given.briefing);
    take(&mut role.advertise, &given.advertise);
    take(&mut role.description, &given.description);
    take(&mut role.instructions, &given.instructions);
    take(&mut role.model, &given.model);
    take(&mut role.fallback_models, &given.fallback_models);
    take(&mut role.effort, &given.effort);
    take(&mut role.prewalk, &given.prewalk);
    take(&mut role.tools.disallowed, &given.disallowed_tools);
    take(&mut role.tools.readonly, &given.readonly);
    take(&mut role.tools.workspace_only, &given.workspace_only);
    take(&mut role.tools.from_extensions, &given.extension_tools);
    take(&mut role.isolation, &given.isolation);
    take(&mut role.max_requests, &given.max_requests);
    take(&mut role.max_tool_calls, &given.max_tool_calls);
    take(&mut role.max_cost_usd, &given.max_cost_usd);
    take(&mut role.timeout_ms, &given.timeout_ms);
    take(&mut role.spawn, &given.spawn);
    take(&mut role.messaging, &given.messaging);
    take(&mut role.gated, &given.gated);
    take(&mut role.apply, &given.apply);
    take(&mut role.check, &given.check);
}
