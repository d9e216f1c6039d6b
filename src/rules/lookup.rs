//! Finds a child by the name that a caller gave.

use super::{Refusal, naming};
use crate::events::{Handle, RunId};
use crate::projections::{Child, View};
use crate::text;

/// `name` is a handle, a full id or a task name. With `@N` or `@latest` it stands for a generation of that child's
/// resume chain. A `lead` finds only those below it.
pub fn find<'a>(view: &'a View, lead: Option<Handle>, name: &str) -> Result<&'a Child, Refusal> {
    if let Some((name, generation)) = name.rsplit_once('@').filter(|(name, _)| !name.contains('@')) {
        return naming::current(view, find(view, lead, name)?, generation);
    }
    if let Ok(id) = name.parse::<crate::events::WorkflowId>() {
        let is_step = |child: &&Child| child.launch.step().is_some_and(|step| step.workflow == id);
        let steps = view.handles.all().rev().filter(is_step).take(12).map(|child| child.handle);
        let hint = match text::list(steps) {
            none if none.is_empty() => "it has started no subagent".to_owned(),
            steps => format!("choose one of its steps, of which the latest are {steps}"),
        };
        return Err(Refusal::invalid(format!("{id} is a workflow, not a subagent"), hint));
    }
    let is_in_reach = |child: &&Child| lead.is_none_or(|lead| view.handles.leads_of(child).any(|it| it.handle == lead));
    let by_handle = name.parse::<Handle>().ok().and_then(|handle| view.handles.get(handle));
    let by_run = || view.handles.by_run(RunId(name.trim().parse().ok()?));
    by_handle.or_else(by_run).or_else(|| naming::named(view, name)).filter(is_in_reach).ok_or_else(|| {
        let mut latest: Vec<String> = Vec::new();
        for child in view.handles.all().rev().filter(is_in_reach).take(12) {
            let known_as = child.launch.name.clone().unwrap_or_else(|| child.handle.to_string());
            latest.extend((!latest.contains(&known_as)).then_some(known_as));
        }
        latest.reverse();
        let was_given_out =
            lead.is_none() && name.parse::<Handle>().is_ok_and(|it| it.0 > 0 && it < view.handles.next());
        let hint = match latest.len() {
            _ if was_given_out => {
                "its record is gone: old ones are removed after retentionDays, and a fork starts with none. \
                                   Start a new subagent, and tell it what this one found"
                    .to_owned()
            }
            0 => "this session has started none yet".to_owned(),
            _ => format!("this session's latest are {}", text::list(latest)),
        };
        Refusal::not_found(format!("unknown subagent {:?}", text::one_line(name, 80)), hint)
    })
}
