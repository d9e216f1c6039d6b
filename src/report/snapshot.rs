//! The whole view as JSON: what `pi-sub-inspect replay` prints, and a live daemon gives on request.

use serde::Serialize;
use ts_rs::TS;

use super::workflow::{WorkflowFacts, WorkflowReport};
use super::{ChildReport, Contents, Facts, render};
use crate::projections::{self, View};

const MAX_RESULT_BYTES: usize = 50 * 1024;

#[derive(Debug, Serialize, TS)]
pub struct Snapshot {
    pub seq: u64,
    /// The listed children.
    pub children: Vec<ChildReport>,
    /// The handles with an unread report.
    pub inbox: Vec<String>,
    /// The handles whose usage is not yet in the parent's totals.
    pub uncharged: Vec<String>,
    pub locks: Vec<HeldLock>,
    pub intents: Vec<PendingIntent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub workflows: Option<Vec<WorkflowReport>>,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct HeldLock {
    pub handle: String,
    pub session_file: String,
}

#[derive(Debug, Serialize, TS)]
pub struct PendingIntent {
    pub handle: String,
    pub kind: &'static str,
}

impl Snapshot {
    pub fn of(view: &View, contents: &dyn Contents) -> Self {
        let alone = |child| render(&[Facts::of(view, child)], contents, usize::MAX, view.at).reports;
        let lock = |(handle, file)| HeldLock { handle: format!("{handle}"), session_file: contents.text(file) };
        let intent = |(handle, intent): (_, projections::Intent)| PendingIntent {
            handle: format!("{handle}"),
            kind: intent.into(),
        };
        let workflows: Vec<_> = crate::rules::workflow::listed(view)
            .map(|it| WorkflowFacts::of(view, it).report(contents, MAX_RESULT_BYTES))
            .collect();
        Self {
            seq: view.seq,
            workflows: Some(workflows).filter(|workflows| !workflows.is_empty()),
            children: view.listed().flat_map(alone).collect(),
            inbox: view.unread().map(|child| child.handle.to_string()).collect(),
            uncharged: view.uncharged().map(|child| child.handle.to_string()).collect(),
            locks: view.locks.iter().map(lock).collect(),
            intents: projections::intents(view).into_iter().map(intent).collect(),
        }
    }
}
