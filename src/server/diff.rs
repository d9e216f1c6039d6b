//! Shows a child's changes, to a model as text and to the Hub as they change.

use std::time::{Duration, Instant};

use crate::base::{Diff, FileDiff, Refusal};
use crate::engine::mail::Shared;
use crate::events::Handle;
use crate::executor::workspace::Job;
use crate::projections::View;
use crate::protocol::viewing::ViewUpdate;
use crate::report::{Workspace, WorkspaceStatus};
use crate::workspace::Git;
use crate::{rules, text};

/// The most that a tool result holds.
const MAX_TEXT_BYTES: usize = 48 * 1024;
/// Git only writes scratch files here.
const PRIVATE_UMASK: u32 = 0o077;
/// The least time between two looks at a worktree in which a child works. A slow look is followed by a longer pause.
const PACE: Duration = Duration::from_millis(500);

pub struct DiffSource {
    name: String,
    lead: Option<Handle>,
    seen: Option<String>,
    shown: Option<(Diff, String)>,
    next_look: Instant,
}

impl DiffSource {
    pub fn new(name: String, lead: Option<Handle>) -> Self {
        Self { name, lead, seen: None, shown: None, next_look: Instant::now() }
    }

    /// The changes and a sentence about them, unless both are as they were last time.
    async fn next(&mut self, shared: &Shared) -> Result<Option<(Diff, String)>, Refusal> {
        tokio::time::sleep_until(self.next_look.into()).await;
        let (name, lead, contents, began) = (self.name.clone(), self.lead, shared.contents(), Instant::now());
        let (layout, git) = (contents.bodies.layout(), Git::new(std::env::vars_os(), PRIVATE_UMASK));
        let bodies = contents.bodies.clone();
        let look = move |view: &View| {
            rules::find(view, lead, &name)
                .map(|child| (Job::for_viewing(view, child, &layout, bodies, git), child.clone()))
        };
        let ((job, child), mut seen) = (shared.peek(look).await?, self.seen.take());
        let has_ended = child.is_terminal();
        // Git can take long, and the runtime's few blocking threads are needed for every child's requests.
        let (answer, answered) = tokio::sync::oneshot::channel();
        let read = move || {
            let workspace = Workspace::of(&child, &contents);
            let has_changes = workspace.as_ref().is_some_and(|it| {
                it.is_kept() || matches!(it.status, WorkspaceStatus::Active | WorkspaceStatus::Integrated)
            });
            let diff = if has_changes { job.diff(&mut seen) } else { Ok(Some(Diff::default())) };
            answer.send((diff, seen, caption(child.handle, workspace))).ok();
        };
        let failed = |error: &dyn std::fmt::Display| {
            Refusal::failed(format!("cannot show the changes: {error}"), "see its status")
        };
        std::thread::Builder::new().spawn(read).map_err(|error| failed(&error))?;
        let (diff, seen, caption) = answered.await.map_err(|error| failed(&error))?;
        let pause = if has_ended { began.elapsed() } else { PACE.max(4 * began.elapsed()) };
        (self.seen, self.next_look) = (seen, Instant::now() + pause);
        let earlier = self.shown.as_ref().map(|(diff, _)| diff.clone());
        let now = match diff {
            Ok(diff) => (diff.or(earlier).unwrap_or_default(), caption),
            // A file that the child is writing just now can fail one look.
            Err(error) if self.shown.is_some() => {
                self.seen = None;
                (earlier.unwrap_or_default(), failed(&error).fact)
            }
            Err(error) => return Err(failed(&error)),
        };
        Ok((self.shown.replace(now.clone()).as_ref() != Some(&now)).then_some(now))
    }

    pub async fn look(&mut self, shared: &Shared) -> Result<Option<(ViewUpdate, bool)>, Refusal> {
        Ok(self.next(shared).await?.map(|(diff, caption)| (ViewUpdate::Diff { diff, caption }, true)))
    }

    /// Every file is listed. Lines are given for as many files as fit.
    pub async fn text(mut self, shared: &Shared) -> Result<String, Refusal> {
        let (Diff { files, omitted }, caption) = self.next(shared).await?.unwrap_or_default();
        let heading = |file: &FileDiff| {
            let counts = (file.added + file.removed > 0).then(|| format!("+{} -{}", file.added, file.removed));
            format!(
                "{} ({})",
                text::clip(&file.path, 160),
                text::clip(&text::list(counts.iter().chain(&file.remarks)), 120)
            )
        };
        let mut room = MAX_TEXT_BYTES.saturating_sub(files.iter().map(|file| heading(file).len() + 40).sum());
        let mut parts = vec![caption];
        for file in &files {
            let fits = file.lines.len() <= room;
            room -= if fits { file.lines.len() } else { 0 };
            let lines = if fits { &file.lines } else { "[too long to show here; read the file]" };
            parts.push(format!("{}\n{lines}", heading(file)).trim_end_matches('\n').to_owned());
        }
        parts.extend((omitted > 0).then(|| format!("{} changed too.", text::count(omitted, "more file"))));
        Ok(parts.join("\n\n"))
    }
}

fn caption(handle: Handle, workspace: Option<Workspace>) -> String {
    let Some(workspace) = workspace else {
        return format!(
            "{handle} has no worktree, so whatever it changes is in your files at once. git diff shows that."
        );
    };
    let reason = workspace.reason.as_deref().unwrap_or_default();
    match workspace.status {
        WorkspaceStatus::Active => format!("The changes of {handle} so far."),
        WorkspaceStatus::Integrated => format!("The changes of {handle}, as they were applied."),
        WorkspaceStatus::Review => format!("The changes of {handle} are not applied yet: {reason}."),
        WorkspaceStatus::Conflict | WorkspaceStatus::Retained => {
            format!("The changes of {handle} are not applied: {reason}.")
        }
        WorkspaceStatus::Unchanged => format!("{handle} changed nothing."),
        WorkspaceStatus::Discarded => format!("The changes of {handle} were discarded."),
        WorkspaceStatus::Continued | WorkspaceStatus::Lost => format!("{handle} has no changes to show: {reason}."),
    }
}
