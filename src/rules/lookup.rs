//! Finding a child by the name a caller gave.

use super::Refusal;
use crate::events::{Handle, RunId};
use crate::projections::{Child, View};
use crate::text;

/// `name` is a handle or a full id. A `lead` finds only those below it.
pub fn find<'a>(view: &'a View, lead: Option<Handle>, name: &str) -> Result<&'a Child, Refusal> {
    let is_in_reach = |child: &&Child| lead.is_none_or(|lead| view.handles.leads_of(child).any(|it| it.handle == lead));
    let by_handle = name.parse::<Handle>().ok().and_then(|handle| view.handles.get(handle));
    let by_run = || view.handles.by_run(RunId(name.trim().parse().ok()?));
    by_handle.or_else(by_run).filter(is_in_reach).ok_or_else(|| {
        let mut latest: Vec<_> =
            view.handles.all().rev().filter(is_in_reach).take(12).map(|child| child.handle).collect();
        latest.reverse();
        let hint = match latest.len() {
            0 => "this session has started none yet".to_owned(),
            _ => format!("this session's latest are {}", text::list(latest)),
        };
        Refusal::new(format!("unknown subagent {:?}", text::one_line(name, 80)), hint)
    })
}
