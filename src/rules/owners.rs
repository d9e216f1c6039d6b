//! What a child's owner decides: how long the child lives, whether it may be queued, and who collects its report.

use super::{Refusal, about, settlement, workflow};
use crate::events::*;
use crate::projections::{Child, View};

/// Who makes a request.
#[derive(Clone, Copy, Debug)]
pub enum Caller {
    Session(ClientId),
    Child(Handle),
}

impl Caller {
    pub fn lead(self) -> Option<Handle> {
        if let Self::Child(handle) = self { Some(handle) } else { None }
    }

    /// The Pi that pays for the caller's children. For a lead, that is the one that pays for the lead.
    pub fn client(self, view: &View) -> Result<ClientId, Refusal> {
        match self {
            Self::Session(client) => Ok(client),
            Self::Child(lead) => Ok(super::find(view, None, &lead.to_string())?.client),
        }
    }

    /// The unfinished children that end with the caller.
    pub fn attached(self, view: &View) -> Vec<Handle> {
        let owned = view.handles.unfinished().filter(|child| match self {
            Self::Session(client) => child.client == client && !child.launch.detach,
            Self::Child(lead) => child.launch.owner == Owner::Lead(lead),
        });
        owned.map(|child| child.handle).collect()
    }

    /// The running and unread children whose reports are the caller's to collect, oldest first.
    pub fn uncollected(self, view: &View) -> Vec<Handle> {
        let mut handles: Vec<_> = match self {
            Self::Session(client) => {
                let open = view.unread().chain(view.handles.unfinished());
                let own = open.filter(|it| it.launch.owner == Owner::Client && answers_to(view, it, client));
                own.map(|child| child.handle).collect()
            }
            Self::Child(lead) => {
                let open = view.handles.led_by(lead).filter(|child| !child.is_terminal() || view.is_unread(child));
                open.map(|child| child.handle).collect()
            }
        };
        handles.sort_unstable();
        handles
    }
}

/// Whether `client` launched the child, or has taken the place of the Pi that did.
pub fn answers_to(view: &View, child: &Child, client: ClientId) -> bool {
    view.clients.recipient(child.client) == Some(client)
}

pub(super) fn is_present(view: &View, owner: Owner, client: ClientId) -> bool {
    match owner {
        Owner::Client => view.clients.contains(client),
        Owner::Workflow(step) => view.workflows.get(step.workflow).is_some_and(|it| it.is_running()),
        Owner::Lead(lead) => view.handles.get(lead).is_some_and(|lead| lead.ended.is_none()),
    }
}

/// A lead holds a slot while it waits, so queueing its children could leave everybody waiting.
pub(super) fn may_queue(owner: Owner) -> bool {
    match owner {
        Owner::Client | Owner::Workflow(_) => true,
        Owner::Lead(_) => false,
    }
}

/// A queued child has run nothing, so it can outlast its daemon if all of its launch is on disk and its client can
/// supply the environment again.
pub(super) fn outlasts_daemon(view: &View, child: &Child, gone: &[ClientId]) -> bool {
    let is_on_disk = matches!(child.launch.spec, StoredSpec::Body(_)) && child.launch.prompt.keeping == Keeping::OnDisk;
    let has_client = view.clients.contains(child.client) && !gone.contains(&child.client);
    // A workflow launches its steps again by itself.
    child.launch.step().is_none() && child.is_queued() && !child.has_gaps && is_on_disk && has_client
}

/// `client` is back after a crash, and has supplied the environment for the children in `startable`.
pub(super) fn requeue(view: &View, client: ClientId, startable: &[Handle]) -> Vec<Event> {
    let waiting = view.handles.open().filter(|child| child.client == client && child.awaits_environment());
    let decide = |child: &Child| match startable.contains(&child.handle) {
        true => about(child.handle, [ChildEvent::Requeued]),
        false => settlement::stop([child], Cause::DaemonLost),
    };
    waiting.flat_map(decide).collect()
}

/// A descendant ends with its lead. A child that waits for its client's environment ends when that client is gone.
pub(super) fn end_ownerless(view: &View) -> Vec<Event> {
    let cause = |child: &Child| match child.launch.owner {
        Owner::Client => {
            (child.awaits_environment() && !view.clients.contains(child.client)).then_some(Cause::DaemonLost)
        }
        Owner::Workflow(step) => workflow::ends_child(view, step),
        Owner::Lead(lead) => match view.handles.get(lead).map(|lead| lead.ended.as_ref().map(|ended| &ended.ending)) {
            Some(None) => None,
            Some(Some(Ending::Stopped(cause))) => Some(*cause),
            Some(Some(Ending::Broke(_))) | None => Some(Cause::ParentLost),
            Some(Some(_)) => Some(Cause::Shutdown),
        },
    };
    let running = view.handles.open().filter(|child| child.ended.is_none());
    running.filter_map(|child| Some(settlement::stop([child], cause(child)?))).flatten().collect()
}
