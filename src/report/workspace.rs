//! What became of a child's changes, as JSON and in words.

use serde::Serialize;
use ts_rs::TS;

use super::{ChildReport, Contents};
use crate::events::{CommitOutcome, Fate, KeptFor, Paths, WorkspaceEvent};
use crate::projections::{Child, Parting, Standing};
use crate::rules::REPAIR_COMMAND;
use crate::text;

const MAX_IN_PROSE: usize = 12;
const MAX_REASON_BYTES: usize = 400;

/// Present if the child has a worktree. Public: fields may be added, never changed.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Workspace {
    pub status: WorkspaceStatus,
    /// Relative to the top of the checkout. A long list is cut; `fileCount` is not.
    pub files: Vec<String>,
    pub file_count: u32,
    /// Why the work is kept, or what is left to do.
    pub reason: Option<String>,
    pub path: Option<String>,
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WorkspaceStatus {
    Active,
    Integrated,
    Unchanged,
    Conflict,
    Retained,
    Discarded,
    /// A child that resumed this one has the worktree now.
    Continued,
}

impl Workspace {
    pub fn of(child: &Child, contents: &dyn Contents) -> Option<Self> {
        use WorkspaceStatus::*;
        let work = child.workspace.work.as_ref()?;
        let (status, reason) = match (work.parting, &work.fate) {
            (Some(Parting::Discarded), _) => (Discarded, None),
            (Some(Parting::HandedOver(heir)), _) => (Continued, Some(format!("{heir} took its worktree over"))),
            (None, None) => (Active, None),
            (None, Some(Fate::Unchanged)) => (Unchanged, None),
            (None, Some(Fate::Integrated { marked, .. })) => {
                (Integrated, (marked.count > 0).then(|| format!("conflict markers are in {}", named(marked, contents))))
            }
            (None, Some(Fate::Kept { reason, .. })) => (
                if matches!(reason, KeptFor::Conflict(_)) { Conflict } else { Retained },
                Some(kept_for(reason, contents)),
            ),
        };
        let files = match &work.fate {
            Some(Fate::Integrated { files, .. } | Fate::Kept { files, .. }) => Some(files),
            Some(Fate::Unchanged) | None => None,
        };
        let path = matches!(status, Active | Conflict | Retained).then(|| contents.text(&work.worktree.path));
        let has_patch = matches!(work.fate, Some(Fate::Kept { has_patch: true, .. }));
        Some(Self {
            status,
            files: files.map(|files| names(files, contents)).unwrap_or_default(),
            file_count: files.map_or(0, |files| files.count),
            reason: reason.map(|reason| text::clip(&reason, MAX_REASON_BYTES)),
            patch: path.as_ref().filter(|_| has_patch).map(|path| format!("{path}.patch")),
            path,
        })
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.status, WorkspaceStatus::Conflict | WorkspaceStatus::Retained)
    }

    /// Such as "2 files (a, b)".
    pub fn listing(&self) -> String {
        let count = text::count(self.file_count, "file");
        if self.files.is_empty() { count } else { format!("{count} ({})", some_of(&self.files, self.file_count)) }
    }

    /// What happened, in a sentence.
    pub fn verdict(&self) -> String {
        let reason = self.reason.as_deref().unwrap_or_default();
        match self.status {
            WorkspaceStatus::Active => "in a worktree, applied to the checkout when it completes".into(),
            WorkspaceStatus::Integrated if reason.is_empty() => format!("applied to the checkout: {}", self.listing()),
            WorkspaceStatus::Integrated => format!("applied to the checkout: {}; {reason}", self.listing()),
            WorkspaceStatus::Unchanged => "none".into(),
            WorkspaceStatus::Discarded => "discarded".into(),
            WorkspaceStatus::Continued => reason.into(),
            _ if self.file_count == 0 => format!("NOT applied, and kept: {reason}"),
            _ => format!("NOT applied, and kept: {reason}. It changed {}", self.listing()),
        }
    }
}

pub(super) fn prose(report: &ChildReport) -> Vec<String> {
    let (Some(workspace), handle) = (&report.workspace, &report.handle) else { return Vec::new() };
    let mut lines = vec![format!("Changes: {}", workspace.verdict())];
    if workspace.is_kept() {
        lines.extend(workspace.path.iter().map(|path| format!("Worktree: {path}")));
        lines.extend(workspace.patch.iter().map(|patch| format!("Patch: {patch}")));
        let or_continue = report.how_to_continue.as_ref().map(|how| format!("{how} goes on there; "));
        lines.push(format!("{}the user can run /subagents apply|discard {handle}", or_continue.unwrap_or_default()));
    }
    lines
}

/// What else the reader of a report should know.
pub(super) fn remarks(child: &Child, contents: &dyn Contents) -> Vec<String> {
    let workspace = &child.workspace;
    let declined = workspace.declined.as_ref().map(|why| format!("it has no worktree: {}", contents.text(why)));
    let omitted = workspace.work.as_ref().map(|work| &work.omitted).filter(|omitted| omitted.count > 0);
    let omitted =
        omitted.map(|it| format!("its worktree lacks the files of these repositories: {}", named(it, contents)));
    let is_waiting =
        |is_awaited| child.ended.is_none() && workspace.awaits_lease() && (is_awaited || child.is_queued());
    let lease = workspace.lease.as_ref().filter(|lease| is_waiting(lease.is_awaited));
    let lease = lease.map(|lease| format!("it needs the writer lease of {} to start", contents.text(&lease.checkout)));
    let mut committed = Vec::new();
    for hypothesis in &workspace.hypotheses {
        if let Standing::Settled(CommitOutcome::Committed(files)) = &hypothesis.standing {
            committed.extend(names(files, contents));
        }
    }
    committed.sort();
    committed.dedup();
    let committed = (!committed.is_empty()).then(|| format!("its gated commits changed {}", some_of(&committed, 0)));
    let last = workspace.hypotheses.iter().rev().find_map(|hypothesis| match &hypothesis.standing {
        Standing::Settled(outcome) => Some(outcome),
        _ => None,
    });
    let failed = last.filter(|outcome| !matches!(outcome, CommitOutcome::Committed(_)));
    let failed = failed
        .map(|it| format!("its last gated commit was {}", text::one_line(&commit(it, contents), MAX_REASON_BYTES)));
    [declined, omitted, lease, committed, failed].into_iter().flatten().collect()
}

pub fn commit(outcome: &CommitOutcome, contents: &dyn Contents) -> String {
    match outcome {
        CommitOutcome::Committed(files) => format!("committed: {}", named(files, contents)),
        CommitOutcome::Void(why) => format!("void, since the evidence changed: {}", contents.text(why)),
        CommitOutcome::RolledBack(why) => format!("rolled_back: {}", contents.text(why)),
    }
}

fn kept_for(reason: &KeptFor, contents: &dyn Contents) -> String {
    match reason {
        KeptFor::Conflict(paths) => format!("it conflicts with the checkout in {}", named(paths, contents)),
        KeptFor::Unfinished => "it did not complete".into(),
        KeptFor::Crash => "a crash came in between".into(),
        KeptFor::Doubt => format!("something of it may still be writing; run {REPAIR_COMMAND}"),
        KeptFor::Repositories(paths) => {
            format!("changes to a submodule or nested repository must be moved by hand: {}", named(paths, contents))
        }
        KeptFor::Failure(error) => contents.text(error),
    }
}

/// One event in a line, for `log` and `show`.
pub fn event(event: &WorkspaceEvent, contents: &dyn Contents) -> String {
    use WorkspaceEvent::*;
    match event {
        WorktreeDeclined(why) | Refuted(why) => contents.text(why),
        WorktreeAssigned(worktree) | WorktreeInherited { worktree, .. } => {
            format!("{}, from {}", contents.text(&worktree.path), contents.text(&worktree.checkout))
        }
        WorktreePrepared { base, .. } => format!("it starts from the commit {}", text::prefix(base, 12)),
        WorktreeHandedOver(heir) => format!("to {heir}"),
        IntegrationRequested { with_markers: false } => "its changes are being applied".into(),
        IntegrationRequested { with_markers: true } => "its changes are being applied, with conflict markers".into(),
        KeepingRequested(reason) => kept_for(reason, contents),
        WorkSettled(Fate::Integrated { files, .. }) => format!("integrated: {}", named(files, contents)),
        WorkSettled(Fate::Unchanged) => "it changed nothing".into(),
        WorkSettled(Fate::Kept { reason, .. }) => format!("kept: {}", kept_for(reason, contents)),
        WorkDiscarded => "by the user".into(),
        WorktreeRemoved => "nothing of it is left on the disk".into(),
        LeaseRequired { checkout, .. } => format!("it writes in {}", contents.text(checkout)),
        LeaseAwaited => "another subagent is writing there".into(),
        LeaseAcquired => "it is the checkout's one writer".into(),
        LeaseReleased => "the checkout is free".into(),
        GateAssigned(_) => "it changes files only on verified evidence".into(),
        Hypothesized { number, .. }
        | VerificationRequested { number, .. }
        | CommitRequested { number, .. }
        | HypothesisAborted { number } => {
            format!("hypothesis {number}")
        }
        Certified { .. } => "the evidence holds".into(),
        CommitInterrupted => "a crash cut it short".into(),
        CommitSettled(outcome) => commit(outcome, contents),
    }
}

fn names(paths: &Paths, contents: &dyn Contents) -> Vec<String> {
    contents.text(&paths.named).split('\n').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn named(paths: &Paths, contents: &dyn Contents) -> String {
    some_of(&names(paths, contents), paths.count)
}

/// The first few of `names`, which are themselves the first of `count`.
fn some_of(names: &[String], count: u32) -> String {
    let shown = text::list(names.iter().take(MAX_IN_PROSE).map(|name| text::one_line(name, 200)));
    match (count as usize).max(names.len()) - names.len().min(MAX_IN_PROSE) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
