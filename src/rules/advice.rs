//! What a model can do next about a child, in the words of the toolset that it has.

use super::allowance;
use crate::events::*;
use crate::projections::{Child, Parting, View};

pub fn how_to_steer(toolset: Toolset) -> &'static str {
    match toolset {
        Toolset::Native => "steer",
        Toolset::Roles => "subagent_message",
        Toolset::Delegate => "delegate_coordinate's message action",
        Toolset::Codex => "send_message",
    }
}

fn how_to_read(toolset: Toolset) -> &'static str {
    match toolset {
        Toolset::Native => "wait",
        Toolset::Roles => "subagent_status",
        Toolset::Delegate => "delegate_coordinate's wait action",
        Toolset::Codex => "get_agent_report",
    }
}

pub(super) fn how_to_resume(toolset: Toolset) -> &'static str {
    match toolset {
        Toolset::Native => "resume",
        Toolset::Roles => "subagent_message",
        Toolset::Delegate => "delegate_coordinate's resume action",
        Toolset::Codex => "followup_task",
    }
}

/// Whether the tool that resumes a child takes `limits`.
pub(super) fn can_raise_limits(toolset: Toolset) -> bool {
    matches!(toolset, Toolset::Native | Toolset::Delegate)
}

/// What the child's caller would use to go on with it. `None` if such a call would be refused.
pub fn how_to_continue(view: &View, child: &Child) -> Option<String> {
    let (toolset, raised) = (child.launch.toolset, allowance::limits_to_continue(view, child)?);
    let has_heir =
        child.workspace.work.as_ref().is_some_and(|work| matches!(work.parting, Some(Parting::HandedOver(_))));
    if has_heir || (!raised.is_empty() && !can_raise_limits(toolset)) {
        return None;
    }
    let (mut how, mut fields) = (how_to_resume(toolset).to_owned(), Vec::new());
    if toolset == Toolset::Native {
        how = format!("{how}: \"{}\"", child.handle);
        // The other toolsets fall back on a summary by themselves.
        fields.extend((!has_conversation(child)).then(|| "context: \"summary\"".to_owned()));
    }
    let limits = crate::text::list(raised.iter().map(|(name, value)| format!("\"{name}\": {value}")));
    fields.extend((!raised.is_empty()).then(|| format!("limits: {{{limits}}}")));
    Some(if fields.is_empty() { how } else { format!("{how} with {}", fields.join(" and ")) })
}

fn has_conversation(child: &Child) -> bool {
    match child.launch.conversation {
        Conversation::Unsaved => false,
        Conversation::New { .. } => child.was_given_task() || child.has_gaps,
        _ => true,
    }
}

/// For a model that wants something of a child which has ended.
pub(super) fn hint_for_ended(view: &View, child: &Child) -> String {
    let or_continue = how_to_continue(view, child).map(|how| format!(", or continue it with {how}"));
    let (handle, how) = (child.handle, how_to_read(child.launch.toolset));
    format!("read the report of {handle} with {how}{}", or_continue.unwrap_or_default())
}
