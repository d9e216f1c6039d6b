//! A role's tools: their names in each dialect, and what they come to under a given parent.

use wildmatch::WildMatch;

use crate::settings::forms;
use crate::settings::source::{Sourced, quoted};
use crate::text;

pub use crate::events::READ_ONLY_TOOLS;
pub const PI_TOOLS: [&str; 7] = ["read", "grep", "find", "ls", "edit", "write", "bash"];
/// Pi leaves these off by default, but whoever has `bash` can do all that they do.
const WITHIN_BASH: [&str; 3] = ["grep", "find", "ls"];

/// Names are in lower case, and may hold `*`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tools {
    pub allowed: Sourced<Vec<String>>,
    pub disallowed: Sourced<Vec<String>>,
    pub readonly: Sourced<bool>,
    /// Whether tools other than Pi's own count.
    pub from_extensions: Sourced<bool>,
}

pub fn covers(patterns: &[String], tool: &str) -> bool {
    patterns.iter().any(|pattern| WildMatch::new_case_insensitive(pattern).matches(tool))
}

impl Tools {
    /// What is allowed and not taken away again.
    pub fn granted(&self) -> impl Iterator<Item = &str> {
        self.allowed.value.iter().map(String::as_str).filter(|tool| self.grants(tool))
    }

    pub(super) fn can_edit(&self) -> bool {
        self.grants("edit") || self.grants("write")
    }

    fn grants(&self, tool: &str) -> bool {
        covers(&self.allowed.value, tool)
            && !covers(&self.disallowed.value, tool)
            && (!self.readonly.value || READ_ONLY_TOOLS.contains(&tool))
            && (self.from_extensions.value || PI_TOOLS.contains(&tool))
    }

    pub(super) fn cut(&self, callable: &[String], requested: Option<&[String]>) -> Result<Vec<String>, String> {
        let mut tools: Vec<&str> = callable.iter().map(String::as_str).collect();
        if tools.contains(&"bash") {
            tools.extend(WITHIN_BASH);
        }
        tools.retain(|tool| *tool != "subagent" && self.grants(tool));
        tools.sort_by_key(|tool| (PI_TOOLS.iter().position(|own| own == tool).unwrap_or(PI_TOOLS.len()), *tool));
        tools.dedup();
        if let Some(requested) = requested {
            let requested: Vec<_> =
                requested.iter().map(|tool| tool_name(tool, callable)).filter(|tool| !tool.is_empty()).collect();
            if let Some(tool) = requested.iter().find(|tool| !tools.contains(&tool.as_str())) {
                let why =
                    if self.grants(tool) { "this session cannot call it" } else { "a call can only narrow a role" };
                let choices = text::nearest(tool, tools, 24);
                return Err(format!("cannot have the tool {}, as {why}; its tools: {choices}", quoted(tool)));
            }
            tools.retain(|tool| requested.iter().any(|it| it == tool));
        }
        Ok(tools.into_iter().map(str::to_owned).collect())
    }
}

/// A list of tools in Pi's spelling.
#[derive(Default)]
pub struct Spelled {
    pub tools: Vec<String>,
    /// The roles in `Agent(a, b)`; `*` for a bare `Agent`.
    pub roles: Vec<String>,
}

/// The error is an item that allows or forbids part of a tool, which Pi cannot do.
pub fn spell(written: &[String]) -> Result<Spelled, String> {
    let mut spelled = Spelled::default();
    // Joined first, because YAML splits `[Agent(a, b)]` at the comma.
    for item in forms::split(&written.join(","), |c| c == ',' || c.is_whitespace()) {
        let lower = item.to_lowercase();
        let (name, scope) = lower
            .split_once('(')
            .map_or((lower.as_str(), "*"), |(name, scope)| (name, scope.trim_end_matches(')').trim()));
        match name {
            "agent" | "task" | "subagent" => spelled.roles.extend(forms::split(scope, |c| c == ',')),
            _ if name.is_empty() || !["*", "**", "*:*", ":*", ""].contains(&scope) => return Err(item),
            _ => spelled.tools.push(pattern(name)),
        }
    }
    Ok(spelled)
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
        let [name] = <[String; 1]>::try_from(spell(&[written.to_owned()]).ok()?.tools).ok()?;
        find(&name).or(READ_ONLY_TOOLS.iter().chain(&PI_TOOLS).any(|known| *known == name).then_some(name))
    };
    find(written).or_else(translated).unwrap_or_else(|| written.to_owned())
}

fn pattern(name: &str) -> String {
    if let Some(rest) = name.strip_prefix("mcp__").or_else(|| name.strip_prefix("mcp:")) {
        // As Pi spells them.
        let rest = rest.replace('/', "__").replace(|c: char| !c.is_ascii_alphanumeric() && c != '*', "_");
        let is_server = !rest.contains("__") && !rest.ends_with('*');
        return format!("mcp__{rest}{}", if is_server { "__*" } else { "" });
    }
    let same = match name {
        "all" => "*",
        "glob" => "find",
        "multiedit" => "edit",
        "webfetch" => "web_fetch",
        "websearch" => "web_search",
        _ => name.strip_prefix("ext:").and_then(|rest| rest.rsplit_once('/')).map_or(name, |(_, tool)| tool),
    };
    same.to_owned()
}

/// Read, write and `bash`.
pub fn general() -> Vec<String> {
    PI_TOOLS.iter().chain(&READ_ONLY_TOOLS[4..]).map(|tool| tool.to_string()).collect()
}
