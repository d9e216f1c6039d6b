//! An intent is work that the executor owes: an event has asked for it, and no event has answered yet.

use std::collections::BTreeSet;

use super::{Child, ProcessIntent, Stage, View, WorkspaceIntent};
use crate::events::Handle;

/// A task or a steer is sent at most once, since recovery ends its child. A release is repeated until it is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Intent {
    #[strum(transparent)]
    Process(ProcessIntent),
    Submit,
    Steer(u32),
    ReleaseLock,
    #[strum(transparent)]
    Workspace(WorkspaceIntent),
}

pub fn intents(view: &View) -> BTreeSet<(Handle, Intent)> {
    let releasable = |handle: &Handle| view.handles.get(*handle).is_some_and(Child::is_proven_gone);
    let releases = view.locks.iter().map(|(handle, _)| handle).filter(releasable);
    let steps = view.handles.open().filter_map(|child| Some((child.handle, next_step(child)?)));
    let jobs = view
        .pending_workspaces()
        .flat_map(|child| child.workspace_intents().map(|intent| (child.handle, Intent::Workspace(intent))));
    steps.chain(jobs).chain(releases.map(|handle| (handle, Intent::ReleaseLock))).collect()
}

fn next_step(child: &Child) -> Option<Intent> {
    let process = child.lifecycle().intent().map(Intent::Process);
    match child.stage {
        _ if child.ended.is_some() || child.is_suspending() => process,
        Stage::Queued | Stage::Starting => None,
        Stage::Launching | Stage::Supervised if child.workspace.awaits_worktree() => None,
        Stage::Supervised if child.workspace.awaits_lease() => None,
        Stage::Launching | Stage::Supervised => process,
        Stage::Submitted => Some(Intent::Submit),
        Stage::Working => child.steer_in_flight().map(|steer| Intent::Steer(steer.number)),
    }
}
