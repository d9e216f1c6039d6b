//! The keys that grant tools and take them away: `tools`, `disallowedTools` and OpenCode's `permission`.

use super::Reader;
use crate::events::{CommandRules, Permission};
use crate::roles::definition::role_name;
use crate::roles::shell;
use crate::roles::skills::SkillNames;
use crate::roles::tools::{ToolList, covers, pi_spelling};
use crate::settings::document::{Entry, Value, fold};
use crate::settings::forms::{Flag, Form, Names, Prose, is_word};
use crate::settings::source::Problem;

/// OpenCode's permissions for what a subagent here cannot do anyway.
const WITHOUT_EFFECT: [&str; 6] = ["doom_loop", "question", "todowrite", "todoread", "plan_enter", "plan_exit"];

/// One of OpenCode's rules. Of those that match a call, the last decides.
struct Rule<'a> {
    /// A tool in Pi's spelling, a pattern of tools, or a word such as `external_directory`.
    action: String,
    /// A pattern of commands, paths or names.
    resource: String,
    permission: Permission,
    entry: &'a Entry,
}

impl Reader<'_> {
    pub(super) fn tools(&mut self, entry: &Entry) -> Result<(), Problem> {
        let here = self.file.at(entry.line);
        let written = match &entry.value {
            Value::Bool(true) => vec!["*".into()],
            Value::Map(switches) => self.switched_on(switches)?,
            _ => Names::read(entry, self.file)?.value,
        };
        let ToolList { mut tools, commands, roles } = self.tool_list(entry, &written);
        let mut rules = Vec::new();
        if !commands.is_empty() && !tools.iter().any(|tool| pi_spelling(tool) == "bash") {
            rules.push(shell::rule("*", Permission::Deny));
            rules.extend(commands.iter().map(|pattern| shell::rule(pattern, Permission::Allow)));
            tools.push("bash".into());
        }
        self.role.tools = Some(here.gives(tools));
        self.role.listed_commands = Some(here.gives(rules));
        if !roles.is_empty() {
            self.role.spawn.get_or_insert(here.gives(roles));
        }
        Ok(())
    }

    /// `write: false` switches a tool off and leaves the others on, unless `"*": false` is there too.
    fn switched_on(&mut self, switches: &[Entry]) -> Result<Vec<String>, Problem> {
        let mut on = vec!["*".to_owned()];
        for switch in switches {
            match (Flag::read(switch, self.file)?.value, switch.key.as_str()) {
                (true, _) => on.push(switch.key.clone()),
                (false, "*") => on.retain(|tool| tool != "*"),
                (false, _) => self.disallow(switch, std::slice::from_ref(&switch.key)),
            }
        }
        Ok(on)
    }

    pub(super) fn disallow(&mut self, entry: &Entry, written: &[String]) {
        let here = self.file.at(entry.line);
        let ToolList { tools, commands, roles } = self.tool_list(entry, written);
        if let Some(extension) = tools.iter().find(|tool| pi_spelling(tool).starts_with("ext:")) {
            self.cannot_keep(entry, extension);
        }
        self.role.disallowed_tools.get_or_insert(here.gives(Vec::new())).value.extend(tools);
        let rules = commands.iter().map(|pattern| shell::rule(pattern, Permission::Deny));
        self.role.denied_commands.get_or_insert(here.gives(Vec::new())).value.extend(rules);
        if !roles.is_empty() {
            self.leaf_only = Some(here);
        }
    }

    fn tool_list(&mut self, entry: &Entry, written: &[String]) -> ToolList {
        ToolList::parse(written).unwrap_or_else(|item| {
            let cause =
                format!("{item} covers part of a tool, which cannot be enforced: name the whole tool, or remove it");
            self.role.flaw.get_or_insert(self.file.at(entry.line).problem(cause));
            ToolList::default()
        })
    }

    pub(super) fn permissions(&mut self, entry: &Entry) -> Result<(), Problem> {
        let rules = self.rules(entry)?;
        let mut actions = vec!["*", "bash", "task"];
        for action in rules.iter().map(|rule| rule.action.as_str()) {
            actions.extend((!actions.contains(&action) && !WITHOUT_EFFECT.contains(&action)).then_some(action));
        }
        let mut allowed = Vec::new();
        for action in actions {
            let own: Vec<_> = rules.iter().filter(|rule| rule.action == action || rule.action == "*").collect();
            // A rule for every resource leaves nothing of those before it.
            let own = &own[own.iter().rposition(|rule| shell::is_everything(&rule.resource)).unwrap_or(0)..];
            if self.permission(action, own) {
                allowed.extend(tools_of(action));
            }
        }
        if !allowed.iter().any(|tool| tool == "*") {
            let here = self.file.at(entry.line);
            let listed = self.role.tools.take().filter(|tools| !tools.value.iter().any(|tool| tool == "*"));
            allowed.retain(|tool| listed.as_ref().is_none_or(|it| covers(&it.value, tool)));
            self.role.tools = Some(here.gives(allowed));
        }
        Ok(())
    }

    /// Applies the rules of one action, and says whether any of it is left.
    fn permission(&mut self, action: &str, rules: &[&Rule]) -> bool {
        let [first, ..] = rules else { return action != "task" };
        let here = self.file.at(first.entry.line);
        let all_are = |permission| rules.iter().all(|rule| rule.permission == permission);
        let is_denied = shell::is_everything(&first.resource) && all_are(Permission::Deny);
        match action {
            "task" => self.task_permission(rules),
            _ if all_are(Permission::Allow) => {}
            "*" if is_denied => {}
            "skill" if is_denied => self.role.skills = Some(here.gives(SkillNames::NONE)),
            _ if is_denied && action != "external_directory" => self.disallow(first.entry, &tools_of(action)),
            "bash" => {
                let rules: CommandRules = rules.iter().map(|it| shell::rule(&it.resource, it.permission)).collect();
                self.role.permitted_commands = Some(here.gives(rules));
            }
            _ => self.cannot_keep(first.entry, &format!("the permission for {action}")),
        }
        !is_denied && action != "task"
    }

    /// The roles that it may start are those that a rule allows by name or pattern.
    fn task_permission(&mut self, rules: &[&Rule]) {
        let Some(last) = rules.last().filter(|_| rules.iter().any(|rule| rule.action == "task")) else {
            if rules.iter().any(|rule| rule.permission != Permission::Allow) {
                self.role.spawn = rules.first().map(|rule| self.file.at(rule.entry.line).gives(Vec::new()));
            }
            return;
        };
        let here = self.file.at(last.entry.line);
        let from_first_allowed = rules.iter().skip_while(|rule| rule.permission != Permission::Allow);
        if from_first_allowed.clone().any(|rule| rule.permission != Permission::Allow) {
            self.leaf_only = Some(here);
        } else {
            self.role.spawn = Some(here.gives(from_first_allowed.map(|rule| role_name(&rule.resource)).collect()));
        }
    }

    /// OpenCode 1 writes a word or a map by action, and OpenCode 2 a list of action, resource and effect.
    fn rules<'a>(&self, entry: &'a Entry) -> Result<Vec<Rule<'a>>, Problem> {
        let rule = |action: &str, resource: &str, entry: &'a Entry| {
            let words = [("allow", Permission::Allow), ("ask", Permission::Ask), ("deny", Permission::Deny)];
            let found = words.into_iter().find(|(word, _)| is_word(&entry.value, &[word]));
            let (_, permission) = found.ok_or_else(|| entry.mistake(self.file, "allow, ask or deny"))?;
            let action = match &*pi_spelling(&action.to_lowercase()) {
                "subagent" | "agent" => "task".to_owned(),
                other => other.to_owned(),
            };
            Ok(Rule { action, resource: resource.to_owned(), permission, entry })
        };
        let by_action = |action: &'a Entry| match &action.value {
            Value::Map(patterns) => patterns.iter().map(|it| rule(&action.key, &it.key, it)).collect(),
            _ => vec![rule(&action.key, "*", action)],
        };
        let listed = |item: &'a Value| {
            let fields = if let Value::Map(fields) = item { &fields[..] } else { &[] };
            let field = |key: &str| fields.iter().find(|field| fold(&field.key) == key);
            let text = |key| field(key).and_then(|field| Prose::parse(&field.value));
            let parts = text("action").zip(field("effect"));
            let (action, effect) =
                parts.ok_or_else(|| entry.mistake(self.file, "rules with an action and an effect"))?;
            rule(&action, &text("resource").unwrap_or_default(), effect)
        };
        let rules: Vec<_> = match &entry.value {
            Value::Map(actions) => actions.iter().flat_map(by_action).collect(),
            Value::List(items) => items.iter().map(listed).collect(),
            _ => vec![rule("*", "*", entry)],
        };
        if rules.len() > Names::MOST {
            return Err(entry.mistake(self.file, &format!("at most {} rules", Names::MOST)));
        }
        rules.into_iter().collect()
    }
}

/// OpenCode's permission to edit covers every tool that changes a file.
fn tools_of(action: &str) -> Vec<String> {
    match action {
        "edit" => vec!["edit".into(), "write".into()],
        "skill" | "external_directory" => Vec::new(),
        tool => vec![tool.into()],
    }
}
