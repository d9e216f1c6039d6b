//! Describes a child's state, in the words that several commands share.

use super::output::{Span, WARNING, outcome_style};
use super::table::cell;
use crate::report::{ChildReport, phrases};

/// Returns words such as "running, in tool bash" or "cancelled (stop)". Without a daemon, no child is still running.
pub fn state(child: &ChildReport, has_daemon: bool) -> Span {
    let doing = child.activity.map(|activity| phrases::activity(activity, child.current_tool.as_deref()));
    let words = match (child.state.outcome, child.state.cause, doing) {
        (Some(outcome), Some(cause), _) => format!("{outcome} ({cause})"),
        (Some(outcome), None, _) => outcome.to_string(),
        (None, _, Some(doing)) if !has_daemon => return cell(WARNING, format!("cut off, {doing}")),
        (None, _, None) if !has_daemon => return cell(WARNING, "cut off"),
        (None, _, Some(doing)) => format!("running, {doing}"),
        (None, _, None) => child.state.status.to_string(),
    };
    cell(outcome_style(child.state.outcome), words)
}
