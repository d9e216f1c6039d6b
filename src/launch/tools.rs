//! Which of the caller's tools a child gets.

use crate::protocol::Host;
use crate::roles::{READ_ONLY_TOOLS, Role, tool_name};
use crate::rules::Refusal;
use crate::text;
use crate::toolcall::quoted;

const TOOL: &str = "subagent";

/// Pi's tool flags read these characters as separators, patterns and edits.
pub fn is_plain(tool: &str) -> bool {
    !tool.contains([',', '*', '\n']) && !tool.starts_with(['+', '-'])
}

pub fn grant(asked: Option<Vec<String>>, role: Option<&Role>, host: &Host) -> Result<Vec<String>, Refusal> {
    let mut offered: Vec<_> = host.active_tools.iter().chain(&host.callable_tools).map(String::as_str).collect();
    offered.retain(|tool| *tool != TOOL && is_plain(tool));
    offered.sort_unstable();
    offered.dedup();
    let callable: Vec<_> = offered.iter().map(|tool| tool.to_string()).collect();
    if let Some(role) = role {
        let narrowing = "tools can only narrow a role; leave it out, or choose another role";
        return role.tools_for(&callable, asked.as_deref()).map_err(|fact| Refusal::denied(fact, narrowing));
    }
    let Some(asked) = asked else {
        return Ok(host.active_tools.iter().filter(|tool| READ_ONLY_TOOLS.contains(&tool.as_str())).cloned().collect());
    };
    let mut tools = Vec::new();
    let asked: Vec<_> = asked.iter().map(|tool| tool_name(tool, &callable)).collect();
    for tool in asked.iter().map(String::as_str).filter(|tool| !tool.is_empty()) {
        if tool == TOOL {
            return Err(Refusal::denied(
                "a subagent cannot have the subagent tool",
                "leave it out: subagents are leaves, unless their role has a spawn list",
            ));
        }
        if !offered.contains(&tool) {
            let hint = format!("choose from {}", text::nearest(tool, offered, 24));
            return Err(Refusal::not_found(
                format!("the tool {} is not available in this session", quoted(tool)),
                hint,
            ));
        }
        if !tools.iter().any(|chosen| chosen == tool) {
            tools.push(tool.to_owned());
        }
    }
    Ok(tools)
}
