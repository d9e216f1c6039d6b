//! The answers to applying, discarding and undoing a child's work, and what a child is told of its check.

use super::workspace::{extras, kept_for, named};
use super::{Contents, Workspace, WorkspaceStatus};
use crate::base::Refusal;
use crate::events::{CheckResult, KeptFor};
use crate::projections::Child;
use crate::rules::CHECK_RETRIES;
use crate::text;

/// Says what an apply or a discard came to. A hint names the tool's commands for a model, and slash commands otherwise.
pub fn applied(child: &Child, is_for_model: bool, contents: &dyn Contents) -> Option<Result<String, Refusal>> {
    use KeptFor::*;
    let (workspace, handle) = (Workspace::of(child, contents)?, child.handle);
    let command = |verb: &str| {
        if is_for_model { format!("{verb} with id {handle}") } else { format!("/subagents {verb} {handle}") }
    };
    let hint = match (workspace.status, child.workspace.work.as_ref()?.reason()) {
        (WorkspaceStatus::Unchanged, _) => {
            return Some(Ok(format!("{handle} changed nothing, so its worktree was removed.")));
        }
        (WorkspaceStatus::Discarded, _) => return Some(Ok(format!("The changes of {handle} were discarded."))),
        (WorkspaceStatus::Lost, _) => "run the task again".into(),
        (WorkspaceStatus::Conflict, _) if is_for_model => {
            format!("resume {handle}, which is then shown the conflicts to resolve")
        }
        (WorkspaceStatus::Conflict, _) => {
            format!(
                "{} has the subagent resolve that; {} markers leaves it to you",
                command("resolve"),
                command("apply")
            )
        }
        (_, Some(TakesBack(_) | LeftItsStart | CheckoutMoved(_) | WorktreeDeleted)) => {
            format!("see {}; if that is what you want, {} now applies it", command("diff"), command("apply"))
        }
        (_, Some(_)) => {
            let place = workspace.path.as_ref().or(workspace.patch.as_ref()).map_or("", String::as_str);
            format!("put that right and try again; the work is still in {place}")
        }
        (_, None) => {
            let notes: String = extras(child, contents).iter().flat_map(|note| ["\nNote: ", note]).collect();
            return Some(Ok(format!("The changes of {handle} were {}.{notes}", workspace.verdict())));
        }
    };
    let reason = workspace.reason.unwrap_or_default();
    Some(Err(Refusal::conflict(format!("nothing of {handle} was applied: {reason}"), hint)))
}

pub fn undone(child: &Child, contents: &dyn Contents) -> Option<Result<String, Refusal>> {
    let (work, handle) = (child.workspace.work.as_ref()?, child.handle);
    let (why, hint) = match &work.undo_failure {
        None => {
            let files = Workspace::of(child, contents)?.listing();
            return Some(Ok(format!(
                "The changes of {handle} were undone in {files}. They are kept: /subagents apply {handle} applies them again."
            )));
        }
        Some(KeptFor::Conflict(paths)) => (
            format!("the same lines have been changed since in {}", named(paths, contents)),
            format!("take those later changes back first, or edit by hand; /subagents diff {handle} shows what it did"),
        ),
        Some(KeptFor::Crash) => (kept_for(&KeptFor::Crash, contents), "try again".into()),
        Some(other) => (kept_for(other, contents), "put that right and try again, or edit by hand".into()),
    };
    Some(Err(Refusal::conflict(format!("nothing of {handle} was undone: {why}"), hint)))
}

/// What makes the child go on. There is nothing if its check has passed, or has failed too often.
pub fn after_check(child: &Child, contents: &dyn Contents) -> Option<String> {
    let check = child.workspace.check.as_ref().filter(|check| check.failures <= CHECK_RETRIES)?;
    let Some(CheckResult::Failed(how)) = &check.result else { return None };
    let last = if check.failures == CHECK_RETRIES { " This is your last try." } else { "" };
    Some(format!(
        "The check {} failed: {}\n\nFix the cause, without weakening the check, and then give your report again.{last}",
        text::quoted(&contents.text(&check.name)),
        contents.text(how)
    ))
}
