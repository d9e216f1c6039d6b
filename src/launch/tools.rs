//! Which of the caller's tools a child gets.

use wildmatch::WildMatch;

use crate::base::Refusal;
use crate::protocol::Host;
use crate::roles::{READ_ONLY_TOOLS, Role, tool_name};
use crate::text::{self, quoted};

const TOOL: &str = "subagent";
/// Pi leaves these off by default, but whoever has `bash` can do all that they do.
pub const WITHIN_BASH: [&str; 3] = ["grep", "find", "ls"];
/// Pi's own tools. A role that names one expects to get it, unlike a tool of an extension that few users have.
const PI_TOOLS: [&str; 7] = ["read", "grep", "find", "ls", "edit", "write", "bash"];

/// Pi's tool flags read these characters as separators, patterns and edits.
pub fn is_plain(tool: &str) -> bool {
    !tool.contains([',', '*', '\n']) && !tool.starts_with(['+', '-'])
}

fn is_excluded(tool: &str, host: &Host) -> bool {
    host.excluded_tools.iter().any(|pattern| WildMatch::new(pattern).matches(tool))
}

/// The tools among `own` that can be passed on, and those that they imply.
fn with_implied<'a>(own: impl Iterator<Item = &'a String>, host: &Host) -> Vec<String> {
    let mut tools: Vec<String> = own.cloned().collect();
    if tools.iter().any(|tool| tool == "bash") {
        tools.extend(WITHIN_BASH.map(str::to_owned));
    }
    let mut seen = std::collections::BTreeSet::new();
    tools.retain(|tool| tool != TOOL && is_plain(tool) && !is_excluded(tool, host) && seen.insert(tool.clone()));
    tools
}

/// The most that a child of this role, or of none, could be granted now.
pub fn allowed(role: Option<&Role>, host: &Host) -> Vec<String> {
    let offered = with_implied(host.active_tools.iter().chain(&host.callable_tools), host);
    let Some(role) = role else { return offered };
    role.tools_for(&offered, None).unwrap_or_default().into_iter().filter(|tool| offered.contains(tool)).collect()
}

pub fn grant(
    asked: Option<&[String]>,
    role: Option<&Role>,
    host: &Host,
    notes: &mut Vec<String>,
) -> Result<Vec<String>, Refusal> {
    let offered = allowed(None, host);
    match (role, asked) {
        (None, None) => {
            let mut tools = with_implied(host.active_tools.iter(), host);
            tools.retain(|tool| READ_ONLY_TOOLS.contains(&tool.as_str()));
            notes.extend(tools.is_empty().then(|| "it has no tools, since this session has no read-only one".into()));
            Ok(tools)
        }
        (None, Some(asked)) => pick(asked, &offered),
        (Some(role), None) => {
            let tools = allowed(Some(role), host);
            notes.extend(note_losses(role, &tools));
            Ok(tools)
        }
        (Some(role), Some(asked)) => {
            let hint = "tools can only narrow a role; leave it out, or choose another role";
            let narrowed = role.tools_for(&offered, Some(asked));
            pick(&narrowed.map_err(|fact| Refusal::denied(fact, hint).about_field("tools"))?, &offered)
        }
    }
}

fn pick(asked: &[String], offered: &[String]) -> Result<Vec<String>, Refusal> {
    let mut tools = Vec::new();
    for tool in asked.iter().map(|tool| tool_name(tool, offered)) {
        if tool == TOOL {
            let hint = "leave it out: subagents are leaves, unless their role has a spawn list";
            return Err(Refusal::denied("a subagent cannot have the subagent tool", hint).about_field("tools"));
        }
        if !offered.contains(&tool) {
            let fact = format!("the tool {} is not available in this session", quoted(&tool));
            let hint = format!("choose from {}", text::nearest(&tool, offered.iter().map(String::as_str), 24));
            return Err(Refusal::not_found(fact, hint).about_field("tools"));
        }
        tools.extend((!tools.contains(&tool)).then_some(tool));
    }
    Ok(tools)
}

fn note_losses(role: &Role, granted: &[String]) -> Option<String> {
    let is_written = role.tools.allowed.source.is_some();
    let is_expected = |tool: &&str| PI_TOOLS.contains(tool) || (is_written && *tool != "*");
    let lost: Vec<_> = role.tools.missing_from(granted).into_iter().filter(|it| is_expected(&it.as_str())).collect();
    let left = if granted.is_empty() { ", so it has no tools" } else { "" };
    let names = text::clip(&text::list(&lost), 400);
    (!lost.is_empty()).then(|| format!("its role lists {names}, which this session cannot grant{left}"))
}
