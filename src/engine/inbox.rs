//! Keeps a client's copy of its inbox current by sending only what has changed.

use std::collections::BTreeMap;

use uuid::Uuid;

use crate::events::{ParentMessage, Party, Toolset, WorkflowId};
use crate::projections::{Child, View, Workflow};
use crate::protocol::{self, Approval, Changes, Charge, InboxChanges, Notice};
use crate::report::{self, Contents, guidance, phrases};
use crate::rules::{self, Moment, Reader};

/// A message, whether it wakes, and the toolset that launched its sender.
type Message = (ParentMessage, bool, Toolset);

/// What a client has been sent so far.
pub struct SentInbox {
    pub reader: Reader,
    unread: BTreeMap<Uuid, Notice>,
    charges: BTreeMap<Uuid, Charge>,
    messages: BTreeMap<Uuid, Message>,
    still_running: Vec<String>,
    losses: Vec<String>,
    approvals: Vec<Approval>,
    /// The id of the notice that each workflow has now.
    workflow_notices: BTreeMap<WorkflowId, Uuid>,
}

/// Changes whose messages have yet to be read from disk, which happens away from the loop.
pub struct InboxUpdate {
    changes: InboxChanges,
    messages: Changes<Message>,
}

impl InboxUpdate {
    pub fn render(self, contents: &dyn Contents) -> InboxChanges {
        let open = |(message, wakes, toolset): Message| protocol::ParentMessage {
            id: message.id.0,
            text: guidance::to_root(&message, toolset, contents),
            wakes,
        };
        let Changes { put, removed } = self.messages;
        InboxChanges { letters: Changes { put: put.into_iter().map(open).collect(), removed }, ..self.changes }
    }
}

impl SentInbox {
    pub fn new(reader: Reader) -> Self {
        let (unread, charges, messages) = Default::default();
        Self {
            reader,
            unread,
            charges,
            messages,
            still_running: Vec::new(),
            losses: Vec::new(),
            approvals: Vec::new(),
            workflow_notices: BTreeMap::new(),
        }
    }

    /// `affected` are the only children whose notice or charge can have changed. `None` if nothing has.
    pub fn update(&mut self, moment: &Moment, affected: &[&Child], contents: &dyn Contents) -> Option<InboxUpdate> {
        let (view, mut changes, mut messages) = (moment.view, InboxChanges::default(), Changes::default());
        for child in affected {
            let (id, due) = (child.run.0, self.reader.due(moment, child));
            set(&mut self.unread, id, due.notice.and_then(|when| notice(child, when)), &mut changes.unread);
            set(&mut self.charges, id, due.charge.then(|| charge(moment, child, contents)), &mut changes.charges);
        }
        self.update_workflows(view, &mut changes);
        let toolset = |from| match from {
            Party::Child(handle) => view.handles.get(handle).map(|child| child.launch.toolset).unwrap_or_default(),
            Party::Root | Party::User => Toolset::default(),
        };
        let waiting: Vec<_> = self.reader.messages(view).map(|(it, wakes)| (it, wakes, toolset(it.from))).collect();
        let read = self.messages.keys().filter(|id| !waiting.iter().any(|(message, ..)| message.id.0 == **id));
        for (id, now) in
            read.map(|id| (*id, None)).chain(waiting.iter().map(|it| (it.0.id.0, Some(*it)))).collect::<Vec<_>>()
        {
            set(&mut self.messages, id, now, &mut messages);
        }
        changes.still_running = self.reader.inherited(view).map(|child| child.handle.to_string()).collect();
        changes.losses = view.losses.unreported().iter().map(phrases::rebuild).collect();
        let lists_are_same = (&changes.still_running, &changes.losses) == (&self.still_running, &self.losses)
            && changes.approvals == self.approvals;
        if lists_are_same && changes.unread.is_empty() && changes.charges.is_empty() && messages.is_empty() {
            return None;
        }
        (self.still_running, self.losses) = (changes.still_running.clone(), changes.losses.clone());
        self.approvals.clone_from(&changes.approvals);
        Some(InboxUpdate { changes, messages })
    }

    fn update_workflows(&mut self, view: &View, changes: &mut InboxChanges) {
        for workflow in view.workflows.all() {
            let id = workflow.notice_id().0;
            if let Some(earlier) = self.workflow_notices.insert(workflow.id, id).filter(|earlier| *earlier != id) {
                set(&mut self.unread, earlier, None, &mut changes.unread);
            }
            let notice = |(tell, when_idle)| Notice {
                id,
                handle: workflow.id.to_string(),
                outcome: report::workflow::outcome(&workflow.state).unwrap_or(report::Outcome::Incomplete),
                line: report::workflow::verdict(workflow),
                title: workflow.launch.name.clone(),
                tell,
                when_idle,
                carries_report: true,
            };
            set(
                &mut self.unread,
                id,
                rules::workflow::notice(view, workflow, self.reader).map(notice),
                &mut changes.unread,
            );
        }
        let ask = |it: &Workflow| Approval {
            id: it.notice_id().0,
            handle: it.id.to_string(),
            question: report::workflow::approval_question(it),
        };
        changes.approvals = rules::workflow::approvals(view, self.reader.client).map(ask).collect();
    }
}

fn set<T: Clone + PartialEq>(sent: &mut BTreeMap<Uuid, T>, id: Uuid, now: Option<T>, changes: &mut Changes<T>) {
    match now {
        Some(item) if sent.get(&id) == Some(&item) => {}
        Some(item) => {
            changes.put.push(item.clone());
            sent.insert(id, item);
        }
        None => changes.removed.extend(sent.remove(&id).map(|_| id)),
    }
}

fn notice(child: &Child, (tell, when_idle): (protocol::Tell, protocol::WhenIdle)) -> Option<Notice> {
    Some(Notice {
        id: child.run.0,
        handle: child.handle.to_string(),
        outcome: report::outcome(child)?,
        line: phrases::verdict(child)?,
        title: child.launch.title.clone(),
        tell,
        when_idle,
        carries_report: child.launch.delivers_report,
    })
}

fn charge(moment: &Moment, child: &Child, contents: &dyn Contents) -> Charge {
    let id = contents.text(child.model());
    let (provider, model) = id.split_once('/').unwrap_or_default();
    let usage = moment.view.spending.of(child.handle).usage.into();
    Charge { id: child.run.0, handle: child.handle.to_string(), provider: provider.into(), model: model.into(), usage }
}
