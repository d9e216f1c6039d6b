//! The requests that stop many children at once.

use super::main_loop::Engine;
use super::waiters::Goal;
use crate::base::Refusal;
use crate::events::{Cause, Owner, Timestamp};
use crate::projections::View;
use crate::protocol::Reply;
use crate::rules::workflow::WorkflowInput;
use crate::rules::{Caller, Input};
use crate::text;

impl Engine {
    /// Stops what ends with the caller, and names that and what works on.
    pub(super) fn depart(&mut self, caller: Caller, now: Timestamp) -> Result<Goal, Refusal> {
        let (owned, mut stopped) = (caller.attached(&self.view), at_work(&self.view));
        self.submit(Input::StopOwned(caller.client(&self.view)?, Cause::Shutdown), now)?;
        let working = at_work(&self.view);
        stopped.retain(|handle| !working.contains(handle));
        Ok(Goal::Quiet(owned, Reply::Departed { stopped, working }))
    }

    /// Everything ends in one step, so no queued child starts in a slot that another has left.
    pub(super) fn stop_all(&mut self, now: Timestamp) -> Result<Goal, Refusal> {
        let handles: Vec<_> = self.view.handles.unfinished().map(|child| child.handle).collect();
        let workflows: Vec<_> = self.view.workflows.open().filter(|it| it.is_active()).map(|it| it.id).collect();
        self.submit(Input::Stop(handles.clone(), Cause::Stop), now)?;
        for id in &workflows {
            self.submit(Input::Workflow(WorkflowInput::Stop(*id)), now)?;
        }
        let counts = [(workflows.len(), "workflow"), (handles.len(), "subagent")];
        let counts =
            Vec::from_iter(counts.into_iter().filter(|it| it.0 > 0).map(|(count, noun)| text::count(count, noun)));
        let text = if counts.is_empty() {
            "No subagent is running.".into()
        } else {
            format!("Stopped {}.", counts.join(" and "))
        };
        Ok(Goal::Quiet(handles, Reply::Text { text }))
    }
}

/// The handles of the active workflows, and of the session's own children that have not ended.
fn at_work(view: &View) -> Vec<String> {
    let workflows = view.workflows.open().filter(|workflow| workflow.is_active()).map(|it| it.id.to_string());
    let children = view.handles.unfinished().filter(|it| it.ended.is_none() && it.launch.owner == Owner::Client);
    workflows.chain(children.map(|child| child.handle.to_string())).collect()
}
