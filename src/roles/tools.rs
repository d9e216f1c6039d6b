//! A role's tools: their names in each product, and what they come to under a given parent.

use std::borrow::Cow;

use wildmatch::WildMatch;

use super::shell;
use crate::events::CommandRules;
use crate::settings::forms;
use crate::settings::source::{Sourced, quoted};
use crate::text;

pub use crate::events::READ_ONLY_TOOLS;
pub const PI_TOOLS: [&str; 7] = ["read", "grep", "find", "ls", "edit", "write", "bash"];
/// Pi leaves these off by default, but whoever has `bash` can do all that they do.
const WITHIN_BASH: [&str; 3] = ["grep", "find", "ls"];

/// Names are as written, in lower case, and may hold `*`. Which tool a name means depends on the parent's tools.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tools {
    pub allowed: Sourced<Vec<String>>,
    pub disallowed: Sourced<Vec<String>>,
    pub readonly: Sourced<bool>,
    /// Whether it may change only files in its working directory. No shell can be held to that.
    pub workspace_only: Sourced<bool>,
    /// Whether tools other than Pi's own count.
    pub from_extensions: Sourced<bool>,
    /// What `bash` may run. Each list must allow a command.
    pub commands: Sourced<Vec<CommandRules>>,
}

fn matches(pattern: &str, name: &str) -> bool {
    if pattern.contains(['*', '?']) { WildMatch::new(pattern).matches(name) } else { pattern == name }
}

/// Whether one of `patterns` means `tool`, in any product's spelling of either.
pub fn covers(patterns: &[String], tool: &str) -> bool {
    let in_pi = pi_spelling(tool);
    patterns.iter().any(|pattern| matches(&pi_spelling(pattern), &in_pi) || matches(pattern, tool))
}

impl Tools {
    /// What is allowed and not taken away again, in Pi's spelling.
    pub fn granted(&self) -> Vec<String> {
        let mut names = Vec::new();
        for name in self.as_written().map(pi_spelling) {
            names.extend((!names.iter().any(|it| *it == name)).then(|| name.into_owned()));
        }
        names
    }

    pub(super) fn as_written(&self) -> impl Iterator<Item = &str> {
        self.allowed.value.iter().map(String::as_str).filter(|tool| !self.takes_away(tool))
    }

    /// The names that mean none of `tools`, in Pi's spelling.
    pub fn missing_from(&self, tools: &[String]) -> Vec<String> {
        let is_there =
            |name: &String| tools.iter().any(|tool| covers(std::slice::from_ref(name), &tool.to_lowercase()));
        self.granted().into_iter().filter(|name| !is_there(name)).collect()
    }

    pub(super) fn can_edit(&self) -> bool {
        self.grants("edit") || self.grants("write")
    }

    fn grants(&self, tool: &str) -> bool {
        covers(&self.allowed.value, tool) && !self.takes_away(tool)
    }

    fn takes_away(&self, tool: &str) -> bool {
        let in_pi = pi_spelling(tool);
        let only_reads = READ_ONLY_TOOLS.contains(&&*in_pi);
        covers(&self.disallowed.value, tool)
            || (self.readonly.value && !only_reads)
            || (self.workspace_only.value && !only_reads && !["edit", "write"].contains(&&*in_pi))
            || (!self.from_extensions.value && !PI_TOOLS.contains(&&*in_pi))
    }

    /// A name means the tool that has it, and only if there is none the tool that Pi has in its place.
    fn selects(&self, tool: &str, existing: &[String]) -> bool {
        let exists = |name: &String| existing.iter().any(|it| it.eq_ignore_ascii_case(name));
        let means = |name: &String| matches(name, tool) || (!exists(name) && matches(&pi_spelling(name), tool));
        self.allowed.value.iter().any(means)
            && !self.takes_away(tool)
            && (self.from_extensions.value || PI_TOOLS.contains(&tool))
    }

    pub(super) fn cut(&self, callable: &[String], requested: Option<&[String]>) -> Result<Vec<String>, String> {
        let mut tools: Vec<&str> = callable.iter().map(String::as_str).collect();
        if tools.contains(&"bash") {
            tools.extend(WITHIN_BASH);
        }
        tools.retain(|tool| *tool != "subagent" && self.selects(&tool.to_lowercase(), callable));
        tools.sort_by_key(|tool| (PI_TOOLS.iter().position(|own| own == tool).unwrap_or(PI_TOOLS.len()), *tool));
        tools.dedup();
        if let Some(requested) = requested {
            let requested: Vec<_> =
                requested.iter().map(|tool| tool_name(tool, callable)).filter(|tool| !tool.is_empty()).collect();
            if let Some(tool) = requested.iter().find(|tool| !tools.contains(&tool.as_str())) {
                let is_roles = self.selects(&tool.to_lowercase(), callable);
                let why = if is_roles { "this session cannot call it" } else { "a call can only narrow a role" };
                let choices = text::nearest(tool, tools, 24);
                return Err(format!("cannot have the tool {}, as {why}; its tools: {choices}", quoted(tool)));
            }
            tools.retain(|tool| requested.iter().any(|it| it == tool));
        }
        Ok(tools.into_iter().map(str::to_owned).collect())
    }
}

/// A written list of tools, sorted by what each item names.
#[derive(Default)]
pub struct ToolList {
    /// Whole tools.
    pub tools: Vec<String>,
    /// The patterns in `Bash(git:*)`.
    pub commands: Vec<String>,
    /// The roles in `Agent(a, b)`; `*` for a bare `Agent`.
    pub roles: Vec<String>,
}

impl ToolList {
    /// The error is an item that allows or forbids part of a tool other than `bash`, which cannot be enforced.
    pub fn parse(written: &[String]) -> Result<Self, String> {
        let mut list = Self::default();
        // Joined first, because YAML splits `[Agent(a, b)]` at the comma.
        for item in forms::split(&written.join(","), |c| c == ',' || c.is_whitespace()) {
            let (name, scope) = match item.split_once('(') {
                Some((name, rest)) => (name, rest.strip_suffix(')').ok_or_else(|| item.clone())?.trim()),
                None => (item.as_str(), "*"),
            };
            let name = name.to_lowercase();
            match &*pi_spelling(&name) {
                "agent" | "task" | "subagent" => list.roles.extend(forms::split(&scope.to_lowercase(), |c| c == ',')),
                "bash" if !shell::is_everything(scope) => list.commands.extend(command_patterns(scope)),
                _ if name.is_empty() || !shell::is_everything(scope) => return Err(item),
                "all" => list.tools.push("*".into()),
                _ => list.tools.push(name),
            }
        }
        Ok(list)
    }
}

/// People write several patterns in one pair of parentheses: `Bash(git:*, npm:*)`.
fn command_patterns(scope: &str) -> Vec<String> {
    let parts: Vec<_> = scope.split(',').map(|part| part.trim().to_owned()).collect();
    let is_list =
        parts.iter().all(|part| !shell::is_everything(part)) && (scope.contains(", ") || scope.contains("*,"));
    if is_list { parts } else { vec![scope.to_owned()] }
}

/// Pi's name for a tool as a call writes it: `Read`, `Glob`, `Bash(*)`. A tool among `existing` that has the written
/// name, in any letter case, wins over the table. A name that is in neither comes back as written.
pub fn tool_name(written: &str, existing: &[String]) -> String {
    let written = written.trim();
    let find = |name: &str| {
        let exact = existing.iter().find(|tool| *tool == name);
        exact.or_else(|| existing.iter().find(|tool| tool.eq_ignore_ascii_case(name))).cloned()
    };
    let translated = || {
        let list = ToolList::parse(&[written.to_owned()]).ok().filter(|list| list.commands.is_empty())?;
        let [name] = <[String; 1]>::try_from(list.tools).ok()?;
        let name = pi_spelling(&name).into_owned();
        find(&name).or(READ_ONLY_TOOLS.iter().chain(&PI_TOOLS).any(|known| *known == name).then_some(name))
    };
    find(written).or_else(translated).unwrap_or_else(|| written.to_owned())
}

/// The name or pattern that Pi has for another product's, which is in lower case.
pub(super) fn pi_spelling(name: &str) -> Cow<'_, str> {
    if let Some(rest) = name.strip_prefix("mcp__").or_else(|| name.strip_prefix("mcp:")) {
        let rest = rest.replace('/', "__").replace(|c: char| !c.is_ascii_alphanumeric() && c != '*', "_");
        let is_server = !rest.contains("__") && !rest.ends_with('*');
        return format!("mcp__{rest}{}", if is_server { "__*" } else { "" }).into();
    }
    Cow::Borrowed(match name {
        "glob" => "find",
        "list" | "list_directory" => "ls",
        "read_file" => "read",
        "write_file" => "write",
        "multiedit" => "edit",
        "shell" | "run_shell_command" => "bash",
        "webfetch" => "web_fetch",
        "websearch" => "web_search",
        _ => name.strip_prefix("ext:").and_then(|rest| rest.rsplit_once('/')).map_or(name, |(_, tool)| tool),
    })
}

/// The tools of the built-in `general` role.
pub fn general() -> Vec<String> {
    PI_TOOLS.iter().chain(&READ_ONLY_TOOLS[4..]).map(|tool| tool.to_string()).collect()
}
