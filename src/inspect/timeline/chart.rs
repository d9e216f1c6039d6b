//! What a timeline shows, folded from the records. The JSON is public.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::events::{ActivityKind, ChildEvent, Event, Handle, Party, Timestamp};
use crate::inspect::budget::Budget;
use crate::inspect::family;
use crate::inspect::messages::{Message, Sent};
use crate::journal::{Fold, Record};
use crate::projections::{Child, Stage, View};
use crate::report::{self, Cause, Contents, Outcome, Workspace, WorkspaceStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Doing {
    Queued,
    Starting,
    Model,
    Thinking,
    Text,
    Tool,
    /// The child is waiting for a message.
    Waiting,
    Retry,
    Compaction,
    Cleanup,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Span {
    pub activity: Doing,
    pub tool: Option<String>,
    pub from: i64,
    pub to: i64,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Bar {
    pub handle: String,
    pub parent: Option<String>,
    pub agent: Option<String>,
    pub batch: Option<Vec<String>>,
    pub workflow: Option<String>,
    pub task: String,
    pub model: String,
    pub outcome: Option<Outcome>,
    pub cause: Option<Cause>,
    /// What became of the child's changes, if it had a worktree.
    pub workspace: Option<WorkspaceStatus>,
    pub cost: f64,
    pub spans: Vec<Span>,
    pub marks: Vec<Mark>,
    /// The tree lines that join the bar to its lead's.
    #[serde(skip)]
    pub branch: String,
    #[serde(skip)]
    pub label: String,
}

/// If several of these fall on one spot, the one that is listed last here is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    MessageReceived,
    MessageSent,
    Retried,
    ModelSwitched,
    ParentLeft,
    ParentConnected,
    BudgetSpent,
    /// This is placed at the last record that the daemon wrote.
    DaemonLost,
}

#[derive(Serialize)]
pub struct Mark {
    pub at: i64,
    pub kind: Happening,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Chart {
    /// Each lead is followed by those below it.
    pub children: Vec<Bar>,
    pub marks: Vec<Mark>,
    pub messages: Vec<Message>,
    pub budget: Option<Budget>,
    #[serde(skip)]
    pub session: Option<String>,
}

impl Chart {
    pub fn activities(&self) -> BTreeSet<Doing> {
        self.children.iter().flat_map(|bar| &bar.spans).map(|span| span.activity).collect()
    }
}

impl Bar {
    pub fn verdict(&self) -> String {
        let outcome = match (self.outcome, self.cause) {
            (Some(outcome), Some(cause)) => format!("{outcome} ({cause})"),
            (Some(outcome), None) => outcome.to_string(),
            (None, _) => "unfinished".into(),
        };
        if self.has_kept_work() { outcome + ", work kept" } else { outcome }
    }

    fn has_kept_work(&self) -> bool {
        matches!(self.workspace, Some(WorkspaceStatus::Conflict | WorkspaceStatus::Retained))
    }

    /// Returns the time from getting a slot to ending, as in the child's report.
    pub fn duration_ms(&self) -> u64 {
        let at_work = self.spans.iter().filter(|span| !matches!(span.activity, Doing::Queued | Doing::Cleanup));
        at_work.map(Span::duration_ms).fold(0, u64::saturating_add)
    }
}

impl Span {
    pub fn duration_ms(&self) -> u64 {
        Timestamp(self.to).since(Timestamp(self.from))
    }
}

impl Happening {
    pub fn look(self) -> (char, &'static str) {
        match self {
            Self::MessageReceived => ('«', "message to it"),
            Self::MessageSent => ('»', "message from it"),
            Self::Retried => ('↻', "retried"),
            Self::ModelSwitched => ('⇄', "changed model"),
            Self::ParentLeft => ('▼', "parent left"),
            Self::ParentConnected => ('▲', "parent connected"),
            Self::BudgetSpent => ('$', "budget used up"),
            Self::DaemonLost => ('✗', "daemon died"),
        }
    }

    pub fn is_bad(self) -> bool {
        matches!(self, Self::BudgetSpent | Self::DaemonLost)
    }
}

#[derive(Default)]
pub struct Recorder {
    view: View,
    closed: BTreeMap<Handle, Vec<Span>>,
    open: BTreeMap<Handle, Span>,
    /// The marks of each child. The session's own are under `None`.
    marks: BTreeMap<Option<Handle>, Vec<Mark>>,
    sent: Vec<Sent>,
    has_daemon: bool,
}

impl Fold for Recorder {
    fn push(&mut self, record: Record) {
        let (at, handle) = (record.at.0, record.event.handle());
        let is_admission = matches!(&record.event, Event::Child(_, event) if event.is_admission());
        match record.event {
            Event::DaemonStarted { .. } => {
                self.lose_daemon();
                self.has_daemon = true;
            }
            Event::DaemonStopped => self.has_daemon = false,
            Event::ClientConnected { .. } => self.mark(None, at, Happening::ParentConnected),
            Event::ClientLeft { .. } => self.mark(None, at, Happening::ParentLeft),
            Event::Child(_, ChildEvent::Retried) => self.mark(handle, at, Happening::Retried),
            Event::Child(_, ChildEvent::ModelSwitched(_)) => self.mark(handle, at, Happening::ModelSwitched),
            _ => {}
        }
        if let Some(sent) = Sent::by(&record) {
            for (party, kind) in [(sent.from, Happening::MessageSent), (sent.to(), Happening::MessageReceived)] {
                if let Party::Child(handle) = party {
                    self.mark(Some(handle), at, kind);
                }
            }
            self.sent.push(sent);
        }
        let had_budget = self.view.budget_state.exhausted().is_none();
        self.view.push(record);
        if had_budget && self.view.budget_state.exhausted().is_some() {
            self.mark(None, at, Happening::BudgetSpent);
        }
        let Some(child) = handle.and_then(|handle| self.view.handles.get(handle)) else { return };
        let (handle, now_doing) = (child.handle, doing(child));
        let was_doing = self.open.get(&handle).map(|span| (span.activity, span.tool.clone()));
        // A bar that ended when its daemon died must not be reopened by what the next daemon records about it.
        if (was_doing.is_some() || is_admission) && was_doing != now_doing {
            self.close(handle, at);
            self.open.extend(now_doing.map(|(activity, tool)| (handle, Span { activity, tool, from: at, to: at })));
        }
    }
}

impl Recorder {
    fn mark(&mut self, child: Option<Handle>, at: i64, kind: Happening) {
        self.marks.entry(child).or_default().push(Mark { at, kind });
    }

    fn close(&mut self, handle: Handle, at: i64) {
        let span = self.open.remove(&handle).map(|span| Span { to: at.max(span.from), ..span });
        self.closed.entry(handle).or_default().extend(span.filter(|span| span.to > span.from));
    }

    fn close_all(&mut self, at: i64) {
        self.open.keys().copied().collect::<Vec<_>>().into_iter().for_each(|handle| self.close(handle, at));
    }

    fn lose_daemon(&mut self) {
        if self.has_daemon {
            self.mark(None, self.view.at.0, Happening::DaemonLost);
        }
        self.close_all(self.view.at.0);
    }

    /// `now` is given while the journal is live.
    pub fn finish(mut self, now: Option<Timestamp>, contents: &dyn Contents) -> Chart {
        match now {
            Some(now) => self.close_all(now.0),
            None => self.lose_daemon(),
        }
        let view = &self.view;
        let bar = |(branch, child): (String, &Child)| Bar {
            handle: child.handle.to_string(),
            parent: child.launch.lead().map(|lead| lead.to_string()),
            agent: child.launch.role.clone(),
            batch: family::batch(view, child),
            workflow: child.launch.step().map(|step| step.workflow.to_string()),
            task: child.launch.title.clone(),
            model: contents.text(child.model()),
            outcome: report::outcome(child),
            cause: child.ended.as_ref().and_then(|ended| report::cause(&ended.ending)),
            workspace: Workspace::of(child, contents).map(|workspace| workspace.status),
            cost: self.view.spending.of(child.handle).usage.cost.total,
            spans: self.closed.remove(&child.handle).unwrap_or_default(),
            marks: self.marks.remove(&Some(child.handle)).unwrap_or_default(),
            branch,
            label: family::label(view, child),
        };
        Chart {
            children: family::tree(view, family::tops(view)).into_iter().map(bar).collect(),
            marks: self.marks.remove(&None).unwrap_or_default(),
            messages: self.sent.iter().map(|sent| sent.message(view, contents)).collect(),
            budget: Budget::of(&view.budget_state),
            session: view.session.as_ref().map(|session| contents.text(&session.id)),
        }
    }
}

fn doing(child: &Child) -> Option<(Doing, Option<String>)> {
    let doing = match child.activity.as_ref().map(|activity| activity.kind) {
        _ if child.is_terminal() => return None,
        _ if child.ended.is_some() => Doing::Cleanup,
        _ if child.mailbox.wait.is_some() => Doing::Waiting,
        None if child.stage == Stage::Queued => Doing::Queued,
        None => Doing::Starting,
        Some(ActivityKind::Model) => Doing::Model,
        Some(ActivityKind::Thinking) => Doing::Thinking,
        Some(ActivityKind::Text) => Doing::Text,
        Some(ActivityKind::Tool) => Doing::Tool,
        Some(ActivityKind::Retry) => Doing::Retry,
        Some(ActivityKind::Compaction) => Doing::Compaction,
    };
    let tool = child.activity.as_ref().filter(|_| doing == Doing::Tool).and_then(|activity| activity.tool.clone());
    Some((doing, tool))
}
