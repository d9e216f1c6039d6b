//! Which children and workflows `continue` carries on.

use super::{Refusal, check_resumable, naming, workflow};
use crate::events::*;
use crate::projections::{Child, View, WorkflowState};

#[derive(Debug, Default, PartialEq)]
pub struct CutShort {
    pub workflows: Vec<WorkflowId>,
    pub children: Vec<Handle>,
}

/// Whether a crash, a quit or a limit that is not its own ended the child.
pub fn was_cut_short(child: &Child) -> bool {
    child.was_ended_by_usage_limit()
        || matches!(
            child.ended.as_ref().map(|ended| &ended.ending),
            Some(
                Ending::Stopped(Cause::DaemonLost | Cause::ParentLost | Cause::Shutdown)
                    | Ending::Exhausted(Resource::BudgetTokens | Resource::BudgetCost)
            )
        )
}

/// Without names, all that was cut short. A workflow that the user paused goes on only by name, or at the user's word.
pub fn select(view: &View, names: &[String], is_users: bool) -> Result<CutShort, Refusal> {
    let mut chosen = CutShort::default();
    if names.is_empty() {
        let is_chosen = |state: &WorkflowState| is_users || *state != WorkflowState::Paused(Pause::ByUser);
        let paused = view.workflows.open().filter(|it| !it.is_running() && is_chosen(&it.state));
        let own = naming::agents(view).filter(|child| child.launch.owner == Owner::Client);
        let children = own.filter(|child| was_cut_short(child) && child.is_terminal());
        chosen.workflows.extend(paused.map(|workflow| workflow.id));
        chosen.children.extend(children.map(|child| child.handle));
    }
    for name in names {
        match workflow::find(view, name)? {
            Some(found) if found.has_ended() => {
                let hint = format!(
                    "to run what it left undone, use command \"workflow\" with resume \"{}\" (the user can ask the model to)",
                    found.id
                );
                return Err(Refusal::conflict(format!("cannot continue {}: it has ended", found.id), hint));
            }
            Some(found) => chosen.workflows.push(found.id),
            None => chosen.children.push(check_child(view, super::find(view, None, name)?)?),
        }
    }
    Ok(chosen)
}

/// A child that is named may also have been stopped, or have failed.
fn check_child(view: &View, child: &Child) -> Result<Handle, Refusal> {
    let handle = child.handle;
    let cannot = |why: String, hint: String| Err(Refusal::conflict(format!("cannot continue {handle}: {why}"), hint));
    let next = view.handles.all().rfind(|other| other.launch.follows() == Some(handle));
    match (child.launch.owner, next) {
        (Owner::Workflow(StepId { workflow, .. }), _) => {
            cannot(format!("it is a step of {workflow}"), format!("continue {workflow} instead"))
        }
        (Owner::Lead(lead), _) => cannot(format!("{lead} launched it"), format!("continue {lead} instead")),
        (_, Some(next)) => cannot(format!("{} already did", next.handle), format!("use {} instead", next.handle)),
        _ if child.ended.as_ref().is_some_and(|ended| ended.ending == Ending::Completed) => cannot(
            "it has completed".into(),
            format!(
                "to give it more work, use resume \"{handle}\" with a prompt (the user: /subagents tell {handle} MESSAGE)"
            ),
        ),
        _ => check_resumable(child).map(|()| handle),
    }
}
