//! Finds this user's sessions, their outstanding work, and the session that a handle belongs to.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::audit::Summary;
use crate::base::Refusal;
use crate::inspect::{locate, output, source};
use crate::journal::{Bodies, Layout};
use crate::projections::View;
use crate::report::outstanding::{SessionWork, Work, WorkStatus};
use crate::{rules, text};

/// This much of a session id that Pi made is its time in milliseconds, so a later session cannot make it ambiguous.
const MIN_NAME_CHARS: usize = 13;
const MAX_CANDIDATES: usize = 10;

/// The journals of this user, sorted by key.
pub struct Sessions(Vec<Layout>);

/// A handle, and the session in which it means something.
pub struct Target {
    pub layout: Layout,
    pub handle: String,
}

/// The work that a command is for. Other work with the same handle does not make it ambiguous.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Running,
    CutShort,
    Kept,
    /// Running work or kept changes.
    Changes,
    /// Work of which nothing is outstanding.
    Ended,
}

impl Wanted {
    pub fn matches(self, work: &Work) -> bool {
        match self {
            Self::Running => work.is_running(),
            Self::CutShort => work.status == WorkStatus::CutShort,
            Self::Kept => work.has_kept_work,
            Self::Ended => false,
            Self::Changes => work.has_kept_work || work.is_running(),
        }
    }
}

impl Sessions {
    pub fn of(agent_dir: &Path) -> Result<Self, Refusal> {
        let mut layouts = Layout::all(agent_dir).map_err(|error| locate::unlistable(agent_dir, &error))?;
        // Permissions keep most users out of each other's journals, but not root.
        let user = nix::unistd::geteuid().as_raw();
        layouts.retain(|layout| layout.dir().metadata().is_ok_and(|it| it.uid() == user));
        Ok(Self(layouts))
    }

    /// Returns the sessions that have outstanding work. Unless `with_closed`, only those with a daemon are read.
    pub fn with_work(&self, with_closed: bool) -> Vec<SessionWork> {
        let read = |layout: &Layout| {
            let is_live = layout.is_live();
            let summary = if is_live || with_closed { summarize(layout, is_live) } else { None }?;
            Some(self.describe(layout, summary)).filter(|session| !session.work.is_empty())
        };
        self.0.iter().filter_map(read).collect()
    }

    pub fn session(&self, layout: &Layout) -> Option<SessionWork> {
        Some(self.describe(layout, summarize(layout, layout.is_live())?))
    }

    fn describe(&self, layout: &Layout, summary: Summary) -> SessionWork {
        SessionWork {
            session: self.name(layout),
            journal: layout.dir().display().to_string(),
            project: summary.project,
            session_file: summary.session_file,
            work: summary.outstanding,
        }
    }

    /// Returns the shortest start of the journal's key that no other key has.
    pub fn name(&self, layout: &Layout) -> String {
        let (key, at) = (layout.key(), self.0.partition_point(|other| other < layout));
        let neighbours = self.0[at.saturating_sub(1)..].iter().take(3).filter(|other| *other != layout);
        let shared = |other: &Layout| key.chars().zip(other.key().chars()).take_while(|(a, b)| a == b).count();
        key.chars().take(MIN_NAME_CHARS.max(neighbours.map(shared).max().unwrap_or(0) + 1)).collect()
    }

    /// An unqualified handle means the work that is `wanted`, in any session. If there is none, it means a child of
    /// a session in the current directory.
    pub fn find(&self, given: &str, wanted: Wanted) -> Result<Target, Refusal> {
        let (session, handle) = given.trim().rsplit_once(':').unwrap_or(("", given.trim()));
        let handle = handle.to_lowercase();
        if !session.is_empty() {
            return Ok(Target { layout: self.named(session)?, handle });
        }
        let candidate = |session: SessionWork| {
            let work = session.work.into_iter().find(|work| work.handle == handle && wanted.matches(work))?;
            Some((Layout::new(session.journal), format!("{} in {}", work.title, session.project.unwrap_or_default())))
        };
        let mut found: Vec<_> = self.with_work(wanted != Wanted::Running).into_iter().filter_map(candidate).collect();
        if found.is_empty() {
            found = self.0.iter().rev().filter_map(|it| ended_here(it, &handle)).take(MAX_CANDIDATES).collect();
        }
        match &found[..] {
            [(layout, _)] => Ok(Target { layout: layout.clone(), handle }),
            [] => Err(Refusal::not_found(
                format!("no session has such work under the handle {}", text::quoted(&handle)),
                "`pi-sub ps --all` lists the handles",
            )),
            several => {
                let line = |(layout, about): &(Layout, String)| {
                    format!("\n  {}:{handle}  {}", self.name(layout), text::one_line(about, 200))
                };
                let lines: String = several.iter().take(MAX_CANDIDATES).map(line).collect();
                Err(Refusal::invalid(format!("{handle} is ambiguous:{lines}"), "give one of these handles in full"))
            }
        }
    }

    fn named(&self, name: &str) -> Result<Layout, Refusal> {
        let wanted = name.to_lowercase();
        let mut matching: Vec<_> = self.0.iter().filter(|it| it.key().to_lowercase().starts_with(&wanted)).collect();
        if matching.iter().any(|layout| layout.session_id() == name) {
            matching.retain(|layout| layout.session_id() == name);
        }
        match matching[..] {
            [layout] => Ok(layout.clone()),
            [] => Err(Refusal::not_found(
                format!("no session matches {}", text::quoted(name)),
                "`pi-sub ps --all` lists the handles",
            )),
            _ => {
                let names = text::list(matching.iter().take(MAX_CANDIDATES).map(|layout| self.name(layout)));
                Err(Refusal::invalid(
                    format!("{} matches several sessions: {names}", text::quoted(name)),
                    "give one of these",
                ))
            }
        }
    }
}

/// Whether `dir` is the session's directory, or in the same repository.
pub fn is_in_project(project: Option<&str>, dir: &Path) -> bool {
    let top = |path: &Path| {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        real.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(&real).to_owned()
    };
    project.is_some_and(|project| top(project.as_ref()) == top(dir))
}

fn summarize(layout: &Layout, is_live: bool) -> Option<Summary> {
    // The first release's summaries count kept work, but do not list it.
    let is_whole = |summary: &Summary| summary.unintegrated == 0 || !summary.outstanding.is_empty();
    Summary::load(layout).filter(|summary| !is_live && is_whole(summary)).or_else(|| {
        let history = source::read(layout, View::default)
            .inspect_err(|error| output::complain("warning", &source::unreadable(layout, error)))
            .ok()?;
        let mut summary = Summary::of(&history.fold, history.head, &Bodies::new(layout));
        summary.outstanding = Work::outstanding(&history.fold, is_live);
        Some(summary)
    })
}

/// Returns the journal and the work's title, if the session is of the current directory and has that handle.
fn ended_here(layout: &Layout, handle: &str) -> Option<(Layout, String)> {
    let project = summarize(layout, layout.is_live())?.project;
    is_in_project(project.as_deref(), Path::new(".")).then_some(())?;
    let view = source::read(layout, View::default).ok()?.fold;
    let title = match rules::workflow::find(&view, handle).ok()? {
        Some(workflow) => &workflow.launch.name,
        None => &rules::find(&view, None, handle).ok()?.launch.title,
    };
    Some((layout.clone(), title.clone()))
}
