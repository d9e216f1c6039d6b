//! Removes old journals and child sessions. Whatever is in use, or cannot be read, stays.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::Summary;
use super::scan::Read;
use crate::events::RunId;
use crate::files;
use crate::journal::{self, Bodies, Guard, Head, Layout};
use crate::process::{lock, receipt};
use crate::settings::Settings;

/// Nothing younger than this is removed to meet the budget, since a launch may be about to use it.
const GRACE: Duration = Duration::from_secs(60 * 60);
pub const BACKGROUND_INTERVAL: Duration = Duration::from_secs(60 * 60);
/// A background sweep pauses this long after each removal, to leave the disk free for the user.
const BACKGROUND_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Now,
    DryRun,
    /// The sweep runs slowly, and not at all if another one began recently.
    Background,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    #[strum(to_string = "past retentionDays")]
    Expired,
    #[strum(to_string = "over storageBudgetMb")]
    OverBudget,
    #[strum(to_string = "in use")]
    InUse,
    #[strum(to_string = "changes not applied")]
    UnintegratedWork,
    #[strum(to_string = "unread reports")]
    UnreadReports,
    #[strum(to_string = "needs `pi-sub-inspect audit --repair`")]
    Unsettled,
    #[strum(to_string = "unreadable")]
    Unreadable,
    #[strum(to_string = "could not be removed")]
    Failed,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// Whether this is a child's conversation rather than a journal.
    pub is_session: bool,
    pub path: PathBuf,
    pub bytes: u64,
    pub reason: Reason,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sweep {
    /// The size before the sweep. Worktrees are not counted, since none is ever removed for its size.
    pub used_bytes: u64,
    pub freed_bytes: u64,
    pub removed: Vec<Item>,
    /// These were old or large enough to be removed, but were kept.
    pub spared: Vec<Item>,
}

struct Candidate {
    path: PathBuf,
    bytes: u64,
    age: Duration,
    kind: Kind,
}

enum Kind {
    /// Holds the journal's anchor from before it was read, and the reason to keep it, if any.
    Journal(Option<Head>, Option<Reason>),
    Session,
}

pub fn sweep(agent_dir: &Path, settings: &Settings, manner: Manner, read: Read) -> io::Result<Sweep> {
    let max_age = settings.retention_days.map(|days| Duration::from_hours(24 * u64::from(days)));
    let budget = settings.storage_budget_mb.map(|megabytes| megabytes << 20);
    let (mut sweep, trash) = (Sweep::default(), agent_dir.join("subagents/trash"));
    if !agent_dir.join("subagents").is_dir() || (manner == Manner::Background && !take_turn(agent_dir)?) {
        return Ok(sweep);
    }
    let mut candidates: Vec<_> = Layout::all(agent_dir)?.iter().map(|layout| journal(layout, read)).collect();
    let mut needed = Needed::by(&candidates, read);
    for entry in files::if_present(Layout::sessions(agent_dir).read_dir())?.into_iter().flatten() {
        candidates.extend(session(entry?.path()));
    }
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.age));
    sweep.used_bytes = candidates.iter().map(|candidate| candidate.bytes).sum();
    for Candidate { path, bytes, age, kind } in candidates {
        let is_over = budget.is_some_and(|budget| sweep.used_bytes - sweep.freed_bytes > budget);
        let due = match max_age {
            Some(max_age) if age > max_age => Reason::Expired,
            _ if is_over && age > GRACE => Reason::OverBudget,
            _ => break,
        };
        let protection = match kind {
            Kind::Journal(_, protection) => protection,
            Kind::Session => needed.protection(&path),
        };
        let remove = || match kind {
            _ if manner == Manner::DryRun => Ok(true),
            Kind::Journal(anchor, _) => remove_journal(&Layout::new(&path), anchor, &trash),
            Kind::Session => Ok(files::if_present(fs::remove_file(&path))?.is_some()),
        };
        let item = |reason| Item { is_session: matches!(kind, Kind::Session), path: path.clone(), bytes, reason };
        match protection.map_or_else(|| remove().map_err(|_| Reason::Failed), Err) {
            Ok(true) => {
                sweep.freed_bytes += bytes;
                sweep.removed.push(item(due));
                std::thread::sleep(if manner == Manner::Background { BACKGROUND_PAUSE } else { Duration::ZERO });
            }
            Ok(false) => sweep.spared.push(item(Reason::InUse)),
            Err(reason) => sweep.spared.push(item(reason)),
        }
    }
    if manner != Manner::DryRun {
        // This deletes what an earlier sweep had moved to the trash before it was killed.
        fs::remove_dir_all(trash).ok();
    }
    Ok(sweep)
}

/// Returns whether a background sweep is due. The modification time of `last-sweep` says when the last one began.
fn take_turn(agent_dir: &Path) -> io::Result<bool> {
    let stamp = agent_dir.join("subagents/last-sweep");
    let is_due = !stamp.exists() || age_of(&stamp) > BACKGROUND_INTERVAL;
    if is_due {
        File::create(stamp)?.set_modified(SystemTime::now())?;
    }
    Ok(is_due)
}

fn age_of(path: &Path) -> Duration {
    path.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|at| at.elapsed().ok()).unwrap_or_default()
}

fn journal(layout: &Layout, read: Read) -> Candidate {
    let anchor = journal::read_anchor(layout).ok().flatten();
    // The anchor is written with every event.
    let age = age_of(&Some(layout.head()).filter(|head| head.exists()).unwrap_or_else(|| layout.dir().into()));
    let kind = Kind::Journal(anchor, protection(layout, read));
    Candidate { path: layout.dir().into(), bytes: files::size_of_tree(layout.dir()), age, kind }
}

fn protection(layout: &Layout, read: Read) -> Option<Reason> {
    if layout.is_live() {
        return Some(Reason::InUse);
    }
    let replayed = || {
        let history = read(layout).ok().filter(|history| history.damage.is_none())?;
        Some(Summary::of(&history.fold.view, history.head, &Bodies::new(layout)))
    };
    let Some(summary) = Summary::load(layout).or_else(replayed) else { return Some(Reason::Unreadable) };
    let has_reader = summary.session_file.is_some_and(|file| Path::new(&file).try_exists().unwrap_or(true));
    let protections = [
        (summary.unintegrated > 0, Reason::UnintegratedWork),
        (!summary.is_settled, Reason::Unsettled),
        (summary.unread > 0 && has_reader, Reason::UnreadReports),
    ];
    protections.into_iter().find(|(holds, _)| *holds).map(|(_, reason)| reason)
}

fn session(path: PathBuf) -> Option<Candidate> {
    let metadata = path.symlink_metadata().ok().filter(|_| path.extension().is_some_and(|it| it == "jsonl"))?;
    metadata.is_file().then(|| Candidate { bytes: metadata.len(), age: age_of(&path), path, kind: Kind::Session })
}

/// Returns false if a daemon has opened the journal since it was chosen for removal.
fn remove_journal(layout: &Layout, anchor: Option<Head>, trash: &Path) -> Result<bool, journal::Error> {
    let Some(_guard) = Guard::try_take(layout)? else { return Ok(false) };
    if journal::read_anchor(layout)? != anchor {
        return Ok(false);
    }
    // The journal is moved first, so that a kill leaves no half-deleted journal that would look damaged.
    let doomed = trash.join(uuid::Uuid::new_v4().to_string());
    files::create_private_dir(trash)?;
    fs::rename(layout.dir(), &doomed)?;
    fs::remove_dir_all(doomed).ok();
    Ok(true)
}

/// The child sessions that protected journals still need.
struct Needed<'a> {
    journals: Vec<(Layout, Reason)>,
    read: Read<'a>,
    /// The sessions that those journals' children resumed. Finding them takes a replay, so it is done only when needed.
    resumed: Option<BTreeMap<PathBuf, Reason>>,
}

impl<'a> Needed<'a> {
    fn by(journals: &[Candidate], read: Read<'a>) -> Self {
        let protected = |candidate: &Candidate| match candidate.kind {
            Kind::Journal(_, protection) => Some((Layout::new(&candidate.path), protection?)),
            Kind::Session => None,
        };
        Self { journals: journals.iter().filter_map(protected).collect(), read, resumed: None }
    }

    fn protection(&mut self, session: &Path) -> Option<Reason> {
        // A session and a receipt are both named after a run, so this works even if the journal is unreadable.
        let run = session.file_stem().and_then(|name| name.to_str()?.parse().ok()).map(RunId);
        let has_run = |layout: &Layout| run.is_some_and(|run| receipt::has_trace(&layout.receipts(), run));
        let owner = self.journals.iter().find(|(layout, _)| has_run(layout)).map(|(_, reason)| *reason);
        owner.or_else(|| self.resumer(session)).or_else(|| match lock::read(&lock::path_for(session)) {
            Ok(lock::State::Free) => None,
            Ok(lock::State::Held(_)) => Some(Reason::InUse),
            Ok(lock::State::Garbage) | Err(_) => Some(Reason::Unreadable),
        })
    }

    fn resumer(&mut self, session: &Path) -> Option<Reason> {
        let resumed = self.resumed.get_or_insert_with(|| {
            let mut resumed = BTreeMap::new();
            for (layout, reason) in &self.journals {
                let (Ok(history), bodies) = ((self.read)(layout), Bodies::new(layout)) else { continue };
                let files = history.fold.view.handles.all().filter_map(|child| child.launch.conversation.file());
                resumed.extend(files.filter_map(|file| Some((bodies.get_text(file).ok()?.into(), *reason))));
            }
            resumed
        });
        resumed.get(&session.canonicalize().ok()?).copied()
    }
}
