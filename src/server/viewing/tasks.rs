//! The session's own children and workflows, for other extensions. Unlike the roster, this changes only when one is
//! admitted, starts, pauses or ends, and looking costs nothing for those that are over.

use std::collections::BTreeMap;

use super::{Seen, peek};
use crate::engine::mail::Shared;
use crate::events::{Handle, Owner};
use crate::projections::{Child, View, Workflow};
use crate::protocol::viewing::{TaskState, TaskStatus, ViewUpdate};
use crate::report::Contents;
use crate::report::stored::Stored;

#[derive(Clone, Default)]
pub struct Tasks {
    /// The children that were unfinished at the last look.
    children: BTreeMap<Handle, TaskStatus>,
    workflows: BTreeMap<String, TaskStatus>,
    /// The first handle that had not been given out then. `None` before the first look.
    next: Option<Handle>,
}

impl Tasks {
    pub async fn look(&mut self, shared: &Shared) -> Seen {
        let (mut known, contents, is_whole) = (self.clone(), shared.contents(), self.next.is_none());
        let tasks;
        (tasks, *self) = peek(shared, move |view| (known.changes(view, &contents), known)).await;
        Ok((is_whole || !tasks.is_empty()).then_some((ViewUpdate::Tasks { tasks }, is_whole)))
    }

    /// Returns all that is unfinished.
    pub fn unfinished(view: &View, contents: &Stored) -> Vec<TaskState> {
        let mut tasks = Self::default().changes(view, contents);
        tasks.retain(|task| task.status != TaskStatus::Terminal);
        tasks
    }

    /// The first look also has the unread ones, which may have ended a moment ago.
    fn changes(&mut self, view: &View, contents: &Stored) -> Vec<TaskState> {
        let mut children: Vec<_> = match self.next.replace(view.handles.next()) {
            None => view.handles.unfinished().chain(view.unread()).collect(),
            Some(next) => {
                let new = view.handles.all().rev().take_while(|child| child.handle >= next);
                self.children.keys().filter_map(|handle| view.handles.get(*handle)).chain(new).collect()
            }
        };
        children.retain(|child| child.launch.owner == Owner::Client);
        children.sort_by_key(|child| child.handle);
        children.retain(|child| self.children.insert(child.handle, child_status(child)) != Some(child_status(child)));
        self.children.retain(|_, status| *status != TaskStatus::Terminal);
        let has_changed =
            |it: &&Workflow| self.workflows.insert(it.id.to_string(), workflow_status(it)) != Some(workflow_status(it));
        let workflows = view.workflows.all().filter(has_changed).map(of_workflow);
        workflows.chain(children.into_iter().map(|child| of_child(view, child, contents))).collect()
    }
}

fn child_status(child: &Child) -> TaskStatus {
    match (child.is_terminal(), child.is_queued()) {
        (true, _) => TaskStatus::Terminal,
        (false, true) => TaskStatus::Queued,
        (false, false) => TaskStatus::Running,
    }
}

fn workflow_status(workflow: &Workflow) -> TaskStatus {
    match (workflow.has_ended(), workflow.is_running()) {
        (true, _) => TaskStatus::Terminal,
        (false, true) => TaskStatus::Running,
        (false, false) => TaskStatus::Paused,
    }
}

fn of_child(view: &View, child: &Child, contents: &Stored) -> TaskState {
    let (launch, usage) = (&child.launch, view.spending.of(child.handle).usage);
    TaskState {
        id: child.run.0,
        handle: child.handle.to_string(),
        is_workflow: false,
        status: child_status(child),
        title: launch.description.as_ref().unwrap_or(&launch.title).clone(),
        agent: launch.role.clone(),
        model: Some(contents.text(child.model())),
        started_at: child.started_at.0,
        finished_at: child.ended.as_ref().map(|ended| ended.at.0),
        usage: Some(usage.into()),
    }
}

fn of_workflow(workflow: &Workflow) -> TaskState {
    TaskState {
        id: workflow.run.0,
        handle: workflow.id.to_string(),
        is_workflow: true,
        status: workflow_status(workflow),
        title: workflow.launch.name.clone(),
        agent: None,
        model: None,
        started_at: workflow.started_at.0,
        finished_at: workflow.has_ended().then_some(workflow.changed_at.0),
        usage: None,
    }
}
