//! What a timeline shows, folded from the records. The JSON is public.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::events::{ActivityKind, ChildEvent, Event, Handle, Timestamp};
use crate::journal::{Fold, Record};
use crate::projections::{Child, Stage, View};
use crate::report::{self, Cause, Contents, Outcome};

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
    pub task: String,
    pub model: String,
    pub outcome: Option<Outcome>,
    pub cause: Option<Cause>,
    pub cost: f64,
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    ParentConnected,
    ParentLeft,
    /// Placed at the last record that it wrote.
    DaemonLost,
}

#[derive(Serialize)]
pub struct Mark {
    pub at: i64,
    pub kind: Happening,
}

#[derive(Serialize)]
pub struct Chart {
    pub children: Vec<Bar>,
    pub marks: Vec<Mark>,
}

impl Bar {
    pub fn verdict(&self) -> String {
        match (self.outcome, self.cause) {
            (Some(outcome), Some(cause)) => format!("{outcome} ({cause})"),
            (Some(outcome), None) => outcome.to_string(),
            (None, _) => "unfinished".into(),
        }
    }

    pub fn duration_ms(&self) -> u64 {
        self.spans.iter().map(Span::duration_ms).sum()
    }
}

impl Span {
    pub fn duration_ms(&self) -> u64 {
        Timestamp(self.to).since(Timestamp(self.from))
    }
}

impl Happening {
    pub fn words(self) -> &'static str {
        match self {
            Self::ParentConnected => "parent connected",
            Self::ParentLeft => "parent left",
            Self::DaemonLost => "daemon died",
        }
    }
}

#[derive(Default)]
pub struct Recorder {
    view: View,
    closed: BTreeMap<Handle, Vec<Span>>,
    open: BTreeMap<Handle, Span>,
    marks: Vec<Mark>,
    has_daemon: bool,
}

impl Fold for Recorder {
    fn push(&mut self, record: Record) {
        let (at, handle) = (record.at.0, record.event.handle());
        let is_admission = matches!(record.event, Event::Child(_, ChildEvent::Admitted { .. }));
        match record.event {
            Event::DaemonStarted { .. } => {
                self.lose_daemon();
                self.has_daemon = true;
            }
            Event::DaemonStopped => self.has_daemon = false,
            Event::ClientConnected { .. } => self.marks.push(Mark { at, kind: Happening::ParentConnected }),
            Event::ClientLeft { .. } => self.marks.push(Mark { at, kind: Happening::ParentLeft }),
            _ => {}
        }
        self.view.push(record);
        let Some(child) = handle.and_then(|handle| self.view.handles.get(handle)) else { return };
        let (handle, now_doing) = (child.handle, doing(child));
        let was_doing = self.open.get(&handle).map(|span| (span.activity, span.tool.clone()));
        // A bar that ended with its daemon is not reopened by the next one's bookkeeping.
        if (was_doing.is_some() || is_admission) && was_doing != now_doing {
            self.close(handle, at);
            self.open.extend(now_doing.map(|(activity, tool)| (handle, Span { activity, tool, from: at, to: at })));
        }
    }
}

impl Recorder {
    fn close(&mut self, handle: Handle, at: i64) {
        let span = self.open.remove(&handle).map(|span| Span { to: at.max(span.from), ..span });
        self.closed.entry(handle).or_default().extend(span.filter(|span| span.to > span.from));
    }

    fn close_all(&mut self, at: i64) {
        self.open.keys().copied().collect::<Vec<_>>().into_iter().for_each(|handle| self.close(handle, at));
    }

    fn lose_daemon(&mut self) {
        if self.has_daemon {
            self.marks.push(Mark { at: self.view.at.0, kind: Happening::DaemonLost });
        }
        self.close_all(self.view.at.0);
    }

    /// `now` is given while the journal is live.
    pub fn finish(mut self, now: Option<Timestamp>, contents: &dyn Contents) -> Chart {
        match now {
            Some(now) => self.close_all(now.0),
            None => self.lose_daemon(),
        }
        let bar = |child: &Child| Bar {
            handle: child.handle.to_string(),
            task: child.launch.title.clone(),
            model: contents.text(&child.launch.model),
            outcome: report::outcome(child),
            cause: child.ended.as_ref().and_then(|ended| report::cause(&ended.ending)),
            cost: self.view.spending.of(child.handle).usage.cost.total,
            spans: self.closed.remove(&child.handle).unwrap_or_default(),
        };
        Chart { children: self.view.handles.all().map(bar).collect(), marks: self.marks }
    }
}

fn doing(child: &Child) -> Option<(Doing, Option<String>)> {
    let doing = match child.activity.as_ref().map(|activity| activity.kind) {
        _ if child.is_terminal() => return None,
        _ if child.ended.is_some() => Doing::Cleanup,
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
