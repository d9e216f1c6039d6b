//! A session's outstanding work: what is running, what was cut short, and what waits to be applied.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::phrases;
use crate::events::{Cause, Ending, Owner};
use crate::projections::{Child, View, Workflow, WorkflowState};

/// One session in the output of `pi-sub ps --json`. Public: fields may be added, never changed.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct SessionWork {
    /// What qualifies its handles, as in `SESSION:sa-3`.
    pub session: String,
    pub journal: String,
    pub project: Option<String>,
    pub session_file: Option<String>,
    pub work: Vec<Work>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Work {
    pub handle: String,
    pub status: WorkStatus,
    pub title: String,
    pub agent: Option<String>,
    /// The subagent or workflow that launched it, if the session did not.
    pub parent: Option<String>,
    pub doing: Option<String>,
    pub started_at: i64,
    pub finished_at: Option<i64>,
    pub cost: f64,
    pub detached: bool,
    /// Its worktree holds changes that were not applied.
    pub has_kept_work: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum WorkStatus {
    Queued,
    Running,
    /// A crash, a quit or a limit ended it, or it is a paused workflow. It can be continued.
    #[strum(to_string = "cut short")]
    CutShort,
    /// It has ended, and only its kept changes are outstanding.
    Kept,
}

impl Work {
    /// Without a daemon, whatever the journal shows as unfinished was cut short.
    pub fn outstanding(view: &View, has_daemon: bool) -> Vec<Self> {
        let continued: BTreeSet<_> = view.handles.all().filter_map(|child| child.launch.follows()).collect();
        let describe = |child: &Child| {
            let has_kept_work = child.workspace.work.as_ref().is_some_and(|work| work.is_kept());
            let can_continue = child.launch.owner == Owner::Client && !continued.contains(&child.handle);
            let status = match child.ended.as_ref().map(|ended| &ended.ending) {
                None if has_daemon && child.is_queued() => WorkStatus::Queued,
                _ if has_daemon && !child.is_terminal() => WorkStatus::Running,
                None | Some(Ending::Stopped(Cause::Shutdown | Cause::ParentLost | Cause::DaemonLost))
                    if can_continue =>
                {
                    WorkStatus::CutShort
                }
                _ if can_continue && crate::rules::continuation::was_cut_short(child) => WorkStatus::CutShort,
                _ => has_kept_work.then_some(WorkStatus::Kept)?,
            };
            let activity = child.activity.as_ref().filter(|_| status == WorkStatus::Running);
            Some(Self {
                handle: child.handle.to_string(),
                status,
                title: child.launch.description.as_ref().unwrap_or(&child.launch.title).clone(),
                agent: child.launch.role.clone(),
                parent: match child.launch.owner {
                    Owner::Client => None,
                    Owner::Lead(lead) => Some(lead.to_string()),
                    Owner::Workflow(step) => Some(step.workflow.to_string()),
                },
                doing: view
                    .held_until(child)
                    .map(phrases::usage_wait)
                    .or(activity.map(|it| phrases::activity(it.kind.into(), it.tool.as_deref()))),
                started_at: child.started_at.0,
                finished_at: child
                    .ended
                    .as_ref()
                    .map(|ended| ended.at)
                    .or((!has_daemon).then_some(view.at))
                    .map(|at| at.0),
                cost: view.spending.of(child.handle).usage.cost.total,
                detached: child.launch.detach,
                has_kept_work,
            })
        };
        let workflows = view.workflows.open().map(|workflow| Self::of_workflow(view, workflow, has_daemon));
        workflows.chain(view.handles.all().filter_map(describe)).collect()
    }

    fn of_workflow(view: &View, workflow: &Workflow, has_daemon: bool) -> Self {
        let is_running = has_daemon && workflow.is_active();
        let stopped_at = if workflow.state == WorkflowState::Running { view.at } else { workflow.changed_at };
        let attempts = workflow.steps.values().flat_map(|step| &step.attempts).filter_map(|it| view.handles.get(*it));
        let children = attempts.flat_map(|child| view.handles.subtree(child));
        Self {
            handle: workflow.id.to_string(),
            status: if is_running { WorkStatus::Running } else { WorkStatus::CutShort },
            title: workflow.launch.name.clone(),
            agent: None,
            parent: None,
            doing: Some(format!("{} of {} steps done", workflow.settled.len(), workflow.steps.len())),
            started_at: workflow.started_at.0,
            finished_at: (!is_running).then_some(stopped_at.0),
            cost: children.fold(0.0, |sum, child| sum + view.spending.of(child.handle).usage.cost.total),
            detached: workflow.launch.detach,
            has_kept_work: false,
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.status, WorkStatus::Queued | WorkStatus::Running)
    }
}
