//! What became of a child's changes, as JSON and in words.

use serde::Serialize;
use ts_rs::TS;

use super::{CheckStatus, ChildReport, Contents, Outcome};
use crate::events::{CheckResult, CommitOutcome, Extras, Fate, KeptFor, Paths, RequiredBy, WorkspaceEvent};
use crate::projections::{Child, Parting, Standing, Work};
use crate::rules::ASK_FOR_REPAIR;
use crate::text;

const MAX_IN_PROSE: usize = 12;
const MAX_REASON_BYTES: usize = 400;
/// A change to one of these usually comes with an install, which happened only in the worktree.
const LOCK_FILES: [&str; 7] =
    ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "uv.lock", "poetry.lock", "Pipfile.lock"];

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
    /// Whether a model may apply the kept work.
    #[serde(skip)]
    #[ts(skip)]
    model_may_apply: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize, TS, strum::Display)]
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
    /// Its worktree was deleted by someone else, and the work with it.
    Lost,
    /// The work waits for someone to apply it, as was asked. This is no error.
    Review,
}

impl WorkspaceStatus {
    /// Goes by the journal alone.
    pub fn of(work: &Work) -> Self {
        match (work.parting, &work.fate) {
            (Some(Parting::Discarded), _) => Self::Discarded,
            (Some(Parting::HandedOver(_)), _) => Self::Continued,
            (None, None) => Self::Active,
            (None, Some(Fate::Unchanged)) => Self::Unchanged,
            (None, Some(Fate::Integrated { .. })) => Self::Integrated,
            (None, Some(Fate::Lost)) => Self::Lost,
            (None, Some(Fate::Kept { reason: KeptFor::Conflict(_) | KeptFor::Unresolved(_), .. })) => Self::Conflict,
            (None, Some(Fate::Kept { reason: KeptFor::Review | KeptFor::Undone, .. })) => Self::Review,
            (None, Some(Fate::Kept { .. })) => Self::Retained,
        }
    }
}

impl ChildReport {
    /// Whether it ended badly, its check failed, or work that was meant to reach the checkout did not.
    pub fn is_failure(&self) -> bool {
        let has_not_landed = |workspace: &Workspace| {
            matches!(workspace.status, WorkspaceStatus::Conflict | WorkspaceStatus::Retained | WorkspaceStatus::Lost)
        };
        self.state.outcome.is_some_and(|it| it != Outcome::Completed)
            || self.workspace.as_ref().is_some_and(has_not_landed)
            || self.check.as_ref().is_some_and(|check| check.status == CheckStatus::Failed)
    }
}

impl Workspace {
    pub fn of(child: &Child, contents: &dyn Contents) -> Option<Self> {
        use WorkspaceStatus::*;
        let work = child.workspace.work.as_ref()?;
        let (path, has_patch) =
            (contents.text(&work.worktree.path), matches!(work.fate, Some(Fate::Kept { has_patch: true, .. })));
        let patch = Some(format!("{path}.patch")).filter(|patch| has_patch && contents.exists(patch));
        let path = Some(path).filter(|path| work.fate.is_none() || (work.is_kept() && contents.exists(path)));
        let is_gone = work.is_kept() && path.is_none() && patch.is_none();
        let status = if is_gone { Lost } else { WorkspaceStatus::of(work) };
        let reason = match (work.parting, &work.fate) {
            _ if status == Lost => Some("its worktree was deleted".to_owned()),
            (Some(Parting::HandedOver(heir)), _) => Some(format!("{heir} took its worktree over")),
            (None, Some(Fate::Integrated { marked, .. })) if marked.count > 0 => {
                Some(format!("conflict markers are in {}", named(marked, contents)))
            }
            _ => work.reason().map(|reason| kept_for(reason, contents)),
        };
        let files = match &work.fate {
            Some(Fate::Integrated { files, .. } | Fate::Kept { files, .. }) => Some(files),
            Some(Fate::Unchanged | Fate::Lost) | None => None,
        };
        Some(Self {
            status,
            files: files.map(|files| names(files, contents)).unwrap_or_default(),
            file_count: files.map_or(0, |files| files.count),
            reason: reason.map(|reason| text::clip(&reason, MAX_REASON_BYTES)),
            model_may_apply: crate::rules::why_only_the_user_applies(child).is_none(),
            patch: patch.filter(|_| work.is_kept()),
            path,
        })
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.status, WorkspaceStatus::Conflict | WorkspaceStatus::Retained | WorkspaceStatus::Review)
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
            WorkspaceStatus::Active => "in a worktree until it completes".into(),
            WorkspaceStatus::Integrated if reason.is_empty() => format!("applied to the checkout: {}", self.listing()),
            WorkspaceStatus::Integrated => format!("applied to the checkout: {}; {reason}", self.listing()),
            WorkspaceStatus::Unchanged => "none".into(),
            WorkspaceStatus::Discarded => "discarded".into(),
            WorkspaceStatus::Continued => reason.into(),
            WorkspaceStatus::Review => format!("not applied yet, since {reason}: {}", self.listing()),
            WorkspaceStatus::Lost => format!("LOST, and not applied: {reason}"),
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
        let or_continue = report.how_to_continue.as_ref().filter(|_| workspace.path.is_some());
        let aim = if workspace.status == WorkspaceStatus::Conflict {
            "has it resolve the conflicts"
        } else {
            "goes on there"
        };
        let mut ways = Vec::from_iter(or_continue.map(|how| format!("{how} {aim}")));
        // Applying it again would meet the same conflict.
        let can_apply = workspace.status != WorkspaceStatus::Conflict;
        if report.has_native_tool {
            let commands =
                if can_apply && workspace.model_may_apply { "diff, apply and discard take" } else { "diff takes" };
            ways.push(format!("{commands} id {handle}"));
        }
        let who = if workspace.model_may_apply { "the user" } else { "only the user" };
        let verb = if can_apply { "apply" } else { "resolve" };
        ways.push(format!("{who} can run /subagents {verb} {handle} or /subagents discard {handle}"));
        lines.push(ways.join("; "));
    }
    lines
}

/// What follows a child's outcome where that is given in a word.
pub(super) fn flag(child: &Child) -> &'static str {
    let has_failed = |check: &crate::projections::Check| matches!(check.result, Some(CheckResult::Failed(_)));
    match child.workspace.work.as_ref().map(WorkspaceStatus::of) {
        Some(WorkspaceStatus::Review) => " [changes await review]",
        Some(WorkspaceStatus::Conflict | WorkspaceStatus::Retained) => " [changes not applied]",
        Some(WorkspaceStatus::Lost) => " [changes lost]",
        _ if child.workspace.check.as_ref().is_some_and(has_failed) => " [check failed]",
        _ => "",
    }
}

/// Where the things are that the child made besides its changes.
pub fn extras(child: &Child, contents: &dyn Contents) -> Vec<String> {
    let Some(work) = &child.workspace.work else { return Vec::new() };
    let mut notes = Vec::new();
    let applied =
        if let Some(Fate::Integrated { files, .. }) = &work.fate { names(files, contents) } else { Vec::new() };
    if let Some(Extras { files, folder, branches, commits }) = &work.extras {
        let folder = contents.text(folder);
        if files.count > 0 && work.parting.is_none() && contents.exists(&folder) {
            notes.push(format!(
                "ignored files or stashes that it made were not applied: {}; they are in {folder}",
                named(files, contents)
            ));
        }
        if branches.count > 0 {
            let short = |name: &String| {
                name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/")).unwrap_or(name).to_owned()
            };
            let names: Vec<_> = names(branches, contents).iter().map(short).collect();
            notes.push(format!("its branches are now in the repository: {}", some_of(&names, branches.count)));
        }
        let arrived = if applied.is_empty() { "" } else { "its changes arrived uncommitted; " };
        if commits.count > 0 {
            notes.push(format!("{arrived}its commits are on no branch, at {}", named(commits, contents)));
        } else if branches.count > 0 && !applied.is_empty() {
            notes.push(format!("{arrived}the checkout is still on its own branch"));
        }
    }
    let lock_file =
        applied.iter().find(|file| LOCK_FILES.iter().any(|name| std::path::Path::new(file).ends_with(name)));
    notes.extend(lock_file.map(|file| {
        format!(
            "it changed {}, but installed nothing in the checkout: install the dependencies there",
            text::one_line(file, 200)
        )
    }));
    notes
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
    let mut committed: Vec<_> = workspace.committed().flat_map(|files| names(files, contents)).collect();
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
    let lacks = workspace.work.as_ref().and_then(|work| work.lacks.as_ref()).map(|lacks| contents.text(lacks));
    let lacks = lacks.iter().flat_map(|lacks| lacks.lines()).map(str::to_owned);
    [declined, omitted, lease, committed, failed]
        .into_iter()
        .flatten()
        .chain(lacks)
        .chain(extras(child, contents))
        .collect()
}

pub fn commit(outcome: &CommitOutcome, contents: &dyn Contents) -> String {
    match outcome {
        CommitOutcome::Committed(files) => format!("committed: {}", named(files, contents)),
        CommitOutcome::Void(why) => format!("void, since the evidence changed: {}", contents.text(why)),
        CommitOutcome::RolledBack(why) => format!("rolled_back: {}", contents.text(why)),
    }
}

pub(super) fn kept_for(reason: &KeptFor, contents: &dyn Contents) -> String {
    match reason {
        KeptFor::Conflict(paths) => format!("it conflicts with the checkout in {}", named(paths, contents)),
        KeptFor::Unfinished => "it did not complete".into(),
        KeptFor::Crash => "a crash came in between".into(),
        KeptFor::Doubt => format!("something of it may still be writing; {ASK_FOR_REPAIR}"),
        KeptFor::Repositories(paths) => {
            format!("changes to a submodule or nested repository must be moved by hand: {}", named(paths, contents))
        }
        KeptFor::Failure(error) => contents.text(error),
        KeptFor::Review => "they are held for review".into(),
        KeptFor::Undone => "the user undid them".into(),
        KeptFor::CheckFailed => "it failed its check".into(),
        KeptFor::Unchecked => "its files changed after its check had passed".into(),
        KeptFor::Unresolved(paths) => format!("it left conflicts unresolved in {}", named(paths, contents)),
        KeptFor::TakesBack(paths) => {
            format!("it would take back uncommitted changes or delete untracked files: {}", named(paths, contents))
        }
        KeptFor::LeftItsStart => "it left the commit that it started from, so it would take back committed work".into(),
        KeptFor::CheckoutMoved(name) => {
            format!("the checkout is now on {}, which lacks the commit that it started from", contents.text(name))
        }
        KeptFor::WorktreeDeleted => "its worktree was deleted while it worked, so only part of the work is left".into(),
    }
}

/// One event in a line, for `log` and `show`.
pub fn event(event: &WorkspaceEvent, contents: &dyn Contents) -> String {
    use WorkspaceEvent::*;
    match event {
        WorktreeDeclined(why) | Refuted(why) | WorktreeLacks(why) | SetupAssigned(why) => contents.text(why),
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
        WorkSettled(Fate::Lost) => "its worktree was deleted".into(),
        SharingAllowed => "if no worktree can be made, it works in the caller's directory".into(),
        ExtrasSaved(Extras { files, branches, commits, .. }) => {
            text::list([files, branches, commits].into_iter().filter(|it| it.count > 0).map(|it| named(it, contents)))
        }
        DisposalReceived(_) => "someone has decided about its work".into(),
        ReviewRequired(RequiredBy::User) => "only the user can apply its changes".into(),
        ReviewRequired(RequiredBy::Caller) => "its changes are held until they are applied".into(),
        CheckAssigned { name, .. } => contents.text(name),
        CheckRequested => "its check is running".into(),
        CheckFinished(CheckResult::Passed { .. }) => "it passed".into(),
        CheckFinished(CheckResult::Failed(how)) => format!("it failed: {}", contents.text(how)),
        RefreshRequested => "its work is being compared with the checkout".into(),
        WorktreeRefreshed { conflicts } if conflicts.count == 0 => "nothing conflicts".into(),
        WorktreeRefreshed { conflicts } => format!("it is to resolve {}", named(conflicts, contents)),
        UndoRequested => "its changes are being taken back".into(),
        UndoInterrupted => "a crash cut it short".into(),
        UndoFailed(reason) => kept_for(reason, contents),
        WorkDiscarded => "its changes are deleted".into(),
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

pub(super) fn names(paths: &Paths, contents: &dyn Contents) -> Vec<String> {
    contents.text(&paths.named).split('\n').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

pub(super) fn named(paths: &Paths, contents: &dyn Contents) -> String {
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
