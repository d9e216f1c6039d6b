//! `summary.json` is a cache that is written on a clean exit, so that only journals that ended badly need a replay.

use serde::{Deserialize, Serialize};

use crate::files;
use crate::journal::{self, Bodies, Head, Layout};
use crate::projections::View;
use crate::report::outstanding::Work;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The hash of the last record when the summary was made.
    head: String,
    pub session_id: Option<String>,
    pub project: Option<String>,
    pub session_file: Option<String>,
    pub last_event_at: Option<i64>,
    pub children: usize,
    pub unread: usize,
    /// The number of worktrees with work that has not reached the checkout.
    pub unintegrated: usize,
    pub cost: f64,
    /// Every child is proven gone, every lock released, and no workspace job is left.
    pub is_settled: bool,
    #[serde(default)]
    pub outstanding: Vec<Work>,
}

impl Summary {
    pub fn of(view: &View, head: Head, bodies: &Bodies) -> Self {
        let session = view.session.as_ref();
        Self {
            head: head.hash.to_string(),
            session_id: session.and_then(|session| bodies.get_text(&session.id).ok()),
            project: session.and_then(|session| bodies.get_text(&session.project).ok()),
            session_file: session.and_then(|session| bodies.get_text(session.file.as_ref()?).ok()),
            last_event_at: (view.seq > 0).then_some(view.at.0),
            children: view.handles.all().len(),
            unread: view.unread().count(),
            unintegrated: view.handles.all().filter(|child| super::unintegrated::holds_work(child, false)).count(),
            cost: view.spending.total_cost(),
            is_settled: Self::is_settled(view),
            outstanding: Work::outstanding(view, false),
        }
    }

    pub fn is_settled(view: &View) -> bool {
        view.handles.open().next().is_none()
            && view.locks.iter().next().is_none()
            && view.pending_workspaces().next().is_none()
            && view.spares.is_empty()
    }

    pub fn save(&self, layout: &Layout) -> std::io::Result<()> {
        files::write_durably(&layout.summary(), &serde_json::to_vec(self)?)
    }

    /// Returns `None` unless the summary describes the journal as it is now.
    pub fn load(layout: &Layout) -> Option<Self> {
        let summary: Self = serde_json::from_slice(&std::fs::read(layout.summary()).ok()?).ok()?;
        (journal::read_anchor(layout).ok()??.hash.to_string() == summary.head).then_some(summary)
    }
}
