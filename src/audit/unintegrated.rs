//! Work that lies in a worktree and has not reached the user's files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::finding::{Finding, Kind, REPAIR};
use crate::events::{Body, Handle, RunId};
use crate::journal::{Bodies, BodyFault, Layout};
use crate::projections::{Child, View, WorkspaceIntent};
use crate::report::{Contents, Workspace, WorkspaceStatus};
use crate::text;
use crate::workspace::Place;

pub(super) struct Unintegrated {
    pub journal: Layout,
    pub handle: Handle,
    pub run: RunId,
    workspace: Option<Workspace>,
    /// Whether a crash interrupted its change to the user's files.
    may_be_torn: bool,
    session_file: Option<String>,
    project: Option<String>,
}

/// Whether the child has work that the user lacks. Without a daemon, unfinished work counts too.
pub fn holds_work(child: &Child, is_live: bool) -> bool {
    let is_cut_off = child.workspace.work.as_ref().is_some_and(|work| work.fate.is_none() && work.base.is_some());
    child.workspace.kept().is_some() || (!is_live && (is_cut_off || is_changing_files(child)))
}

fn is_changing_files(child: &Child) -> bool {
    child.workspace_intents().any(|intent| {
        matches!(
            intent,
            WorkspaceIntent::Integrate(_)
                | WorkspaceIntent::Undo(_)
                | WorkspaceIntent::ConcludeUndo(_)
                | WorkspaceIntent::KeepWork(_)
                | WorkspaceIntent::Commit(_)
                | WorkspaceIntent::UndoCommit(_)
        )
    })
}

impl Unintegrated {
    pub fn all(journal: &Layout, view: &View, is_live: bool) -> Vec<Self> {
        let bodies = Bodies::new(journal);
        let session_file = view.session.as_ref().and_then(|session| bodies.get_text(session.file.as_ref()?).ok());
        let session_file = session_file.filter(|file| Path::new(file).exists());
        let project = view.session.as_ref().and_then(|session| bodies.get_text(&session.project).ok());
        let of = |child: &Child| Self {
            journal: journal.clone(),
            handle: child.handle,
            run: child.run,
            workspace: Workspace::of(child, &Plain(&bodies)),
            may_be_torn: !is_live && is_changing_files(child),
            session_file: session_file.clone(),
            project: bodies
                .get_text(&child.launch.cwd)
                .ok()
                .filter(|_| child.launch.lead().is_none())
                .or(project.clone()),
        };
        view.handles.all().filter(|child| holds_work(child, is_live)).map(of).collect()
    }

    pub fn finding(&self) -> Finding {
        let Self { handle, run, workspace, .. } = self;
        let open = self.session_file.as_ref().map(|file| format!(" (`pi --session {}`)", text::shell_word(file)));
        let open = open.unwrap_or_default();
        let settle = |aim| format!("reopen its session{open}, or run `{REPAIR}`, to {aim}");
        let (evidence, remedy) = match workspace {
            _ if self.may_be_torn => {
                (format!("a crash may have left the changes of {handle} half applied"), settle("undo that"))
            }
            Some(workspace) if workspace.is_kept() => {
                let by_hand = workspace.patch.as_ref().map(|patch| format!("`git apply {}`", text::shell_word(patch)));
                let by_hand = by_hand.as_deref().unwrap_or("copy what you need");
                (
                    format!("the changes of {handle} are {}", workspace.verdict()),
                    format!(
                        "in its session{open}, `/subagents apply {handle}` or `/subagents discard {handle}`; \
                         without it, {by_hand} and then `{REPAIR} --discard {run}`"
                    ),
                )
            }
            Some(workspace) if workspace.status == WorkspaceStatus::Lost => (
                format!("the changes of {handle} are {}", workspace.verdict()),
                format!("in its session{open}, `/subagents discard {handle}`; without it, `{REPAIR} --discard {run}`"),
            ),
            _ => (format!("{handle} was cut off in its worktree, which may hold work"), settle("list it")),
        };
        Finding {
            journal: Some(self.journal.dir().display().to_string()),
            handle: Some(handle.to_string()),
            run_id: Some(self.run.to_string()),
            project: self.project.clone(),
            worktree: workspace.as_ref().and_then(|workspace| workspace.path.clone()),
            ..Finding::new(Kind::UnintegratedWork, evidence, remedy)
        }
    }
}

/// Every worktree on the disk, by name.
pub(super) fn worktrees(agent_dir: &Path) -> Vec<(RunId, PathBuf)> {
    let entries = Place::all(agent_dir).read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((RunId(entry.file_name().to_str()?.parse().ok()?), entry.path()))).collect()
}

/// Returns the finding for a worktree whose journal was deleted or damaged.
pub(super) fn stray(path: &Path) -> Finding {
    let shown = path.display().to_string();
    let state = path.with_extension("state").display().to_string();
    let remedy =
        format!("copy what you need, then run `rm -rf {} {}`", text::shell_word(&shown), text::shell_word(&state));
    let finding = Finding::new(Kind::UnintegratedWork, "no readable journal knows of this worktree".into(), remedy);
    Finding { worktree: Some(shown), ..finding }
}

struct Plain<'a>(&'a Bodies);

impl Contents for Plain<'_> {
    fn body(&self, body: &Body) -> Result<Arc<str>, BodyFault> {
        self.0.get(body)
    }

    fn exists(&self, path: &str) -> bool {
        Path::new(path).exists()
    }

    fn report_file(&self, _run: RunId, _parts: &[Body]) -> Option<String> {
        None
    }
}
