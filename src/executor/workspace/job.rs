//! One job, from the view to the events that answer it. It blocks, and needs no daemon.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::settle::Written;
use crate::events::{self, Body, CommitOutcome, Keeping, Paths, Text, WorkspaceEvent};
use crate::journal::{Bodies, Layout};
use crate::process::lock;
use crate::projections::{Child, Hypothesis, Parting, Standing, View, Work, WorkspaceIntent};
use crate::text;
use crate::workspace::gate::{Change, Commit, Evidence, Gate, Setback};
use crate::workspace::{self, Checkout, Git, LockFolder, Place, Worktree};

/// Runs commands under a supervisor. An error says how the command failed.
pub(super) trait Commands {
    /// Runs the trusted command of that name in the child's directory.
    fn run_trusted(&self, name: &str, timeout_ms: Option<u64>) -> Result<(), String>;
    fn run(&self, words: &[String], cwd: &Path) -> Result<(), String>;
}

type RunTrusted<'a> = &'a dyn Fn(&str) -> Result<(), String>;

struct NoCommands;

impl Commands for NoCommands {
    fn run_trusted(&self, _name: &str, _timeout_ms: Option<u64>) -> Result<(), String> {
        Err("it cannot be run now".into())
    }

    fn run(&self, _words: &[String], _cwd: &Path) -> Result<(), String> {
        self.run_trusted("", None)
    }
}

/// The checkout that a child's work goes to.
struct Target {
    checkout: Text,
    repository: Text,
    /// The caller's directory in it.
    cwd: Text,
}

impl Target {
    fn of(child: &Child) -> Option<Self> {
        let events::Worktree { checkout, repository, .. } = child.workspace.work.as_ref()?.worktree.clone();
        Some(Self { checkout, repository, cwd: child.launch.cwd.clone() })
    }
}

pub struct Job {
    pub(super) intent: WorkspaceIntent,
    pub(super) child: Child,
    target: Option<Target>,
    pub(super) written: Vec<Written>,
    /// The directory of the session, whose settings apply.
    project: Option<Text>,
    layout: Layout,
    pub(super) bodies: Bodies,
    pub(super) git: Git,
}

impl Job {
    pub fn new(view: &View, child: &Child, intent: WorkspaceIntent, layout: &Layout, bodies: Bodies, git: Git) -> Self {
        let mut target = Target::of(child);
        // Work that was meant for a lead's worktree follows that lead's, once the worktree is gone.
        for lead in view.handles.leads_of(child) {
            let is_meant = |work: &Work| target.as_ref().is_some_and(|target| target.checkout == work.worktree.path);
            let is_gone = |work: &Work| {
                let owners = view.handles.all().filter_map(|child| child.workspace.work.as_ref());
                owners.filter(|other| other.worktree.name == work.worktree.name).any(Work::is_spent)
            };
            if lead.workspace.work.as_ref().is_some_and(|work| is_meant(work) && is_gone(work)) {
                target = Target::of(lead);
            }
        }
        let (written, project) = (Written::all(view, child), view.session.as_ref().map(|it| it.project.clone()));
        Self { intent, child: child.clone(), target, written, project, layout: layout.clone(), bodies, git }
    }

    /// For `diff`, which needs what a job knows and answers no intent.
    pub fn for_viewing(view: &View, child: &Child, layout: &Layout, bodies: Bodies, git: Git) -> Self {
        Self::new(view, child, WorkspaceIntent::KeepWork(0), layout, bodies, git)
    }

    /// For the jobs that are left once a child has ended.
    pub fn tidy(&self) -> io::Result<Vec<WorkspaceEvent>> {
        self.perform(&NoCommands)
    }

    /// A job that can report its own failure does so in an event.
    pub(super) fn perform(&self, commands: &dyn Commands) -> io::Result<Vec<WorkspaceEvent>> {
        let (workspace, run) = (&self.child.workspace, &|name: &str| commands.run_trusted(name, None));
        let event = match (self.intent, &workspace.work, &workspace.lease) {
            (WorkspaceIntent::PrepareWorktree, Some(work), _) => return self.prepare(work, commands),
            (WorkspaceIntent::Integrate(_) | WorkspaceIntent::KeepWork(_), Some(work), _) => {
                return Ok(self.settle(work));
            }
            (WorkspaceIntent::RefreshWorktree, Some(work), _) => self.refresh(work),
            (WorkspaceIntent::Check(_), ..) => self.check(commands),
            (WorkspaceIntent::Undo(_) | WorkspaceIntent::ConcludeUndo(_), Some(work), _) => self.undo(work)?,
            (WorkspaceIntent::RemoveWorktree, Some(work), _) => {
                let worktree = self.hold(work)?;
                if work.parting == Some(Parting::Discarded) {
                    workspace::remove_tree(&self.saved_folder(&worktree.place))?;
                }
                worktree.remove().map(|()| WorkspaceEvent::WorktreeRemoved)?
            }
            (WorkspaceIntent::ReleaseLease, _, Some(lease)) => {
                // If the path itself is lost the lease cannot be found. Its proof still lets anyone take it over.
                self.path(&lease.file).map_or(Ok(()), |file| lock::release(&file, self.child.run))?;
                WorkspaceEvent::LeaseReleased
            }
            (WorkspaceIntent::Verify(_), ..) => match self.verify(run) {
                Ok(fingerprint) => WorkspaceEvent::Certified { fingerprint },
                Err(why) => WorkspaceEvent::Refuted(self.words(&why)),
            },
            (WorkspaceIntent::Commit(_) | WorkspaceIntent::UndoCommit(_), ..) => {
                let hypothesis = workspace.commit_in_flight().ok_or_else(|| io::Error::other("there is no commit"))?;
                WorkspaceEvent::CommitSettled(self.commit(hypothesis, run).unwrap_or_else(|setback| match setback {
                    Setback::Void(why) => CommitOutcome::Void(self.words(&why)),
                    Setback::RolledBack(why) => CommitOutcome::RolledBack(self.words(&why)),
                }))
            }
            (intent, ..) => return Err(io::Error::other(format!("nothing calls for {intent:?}"))),
        };
        Ok(vec![event])
    }

    fn prepare(&self, work: &Work, commands: &dyn Commands) -> io::Result<Vec<WorkspaceEvent>> {
        let worktree = self.hold(work)?;
        let prepared = match worktree.prepare(&self.path(&work.worktree.cwd)?) {
            Ok(prepared) => prepared,
            // On a full disk, a child in the caller's directory could leave the user's files half written.
            Err(error)
                if work.may_share && !matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =>
            {
                worktree.remove()?;
                return Ok(vec![WorkspaceEvent::WorktreeDeclined(self.stored(&error.to_string()))]);
            }
            Err(error) => return Err(error),
        };
        if let Some(setup) = &work.setup {
            let words: Vec<String> = serde_json::from_str(&self.bodies.get_text(setup).unwrap_or_default())?;
            // A project can lie in a subfolder of its repository, and its command is written for that folder.
            let project = self.project.as_ref().and_then(|project| self.path(project).ok()?.canonicalize().ok());
            let checkout = self.path(&work.worktree.checkout)?;
            let inner = project.as_ref().and_then(|project| project.strip_prefix(checkout).ok());
            let cwd = inner.map(|inner| worktree.place.path().join(inner)).filter(|cwd| cwd.is_dir());
            commands.run(&words, &cwd.unwrap_or_else(|| worktree.place.path())).map_err(|how| {
                io::Error::other(format!(
                    "the worktreeSetup command {} failed: {how}",
                    text::one_line(&words.join(" "), 200)
                ))
            })?;
            worktree.accept_setup()?;
        }
        let lacks = (!prepared.lacks.is_empty())
            .then(|| WorkspaceEvent::WorktreeLacks(self.stored(&prepared.lacks.join("\n"))));
        let prepared = WorkspaceEvent::WorktreePrepared { base: prepared.head, omitted: self.paths(&prepared.omitted) };
        Ok(lacks.into_iter().chain([prepared]).collect())
    }

    pub(super) fn locate(&self, Work { worktree, .. }: &Work) -> io::Result<(Place, Checkout)> {
        let target = self.target.as_ref().ok_or_else(|| io::Error::other("it has no worktree"))?;
        let checkout = Checkout { root: self.path(&target.checkout)?, repository: self.path(&target.repository)? };
        Ok((Place::at(&self.path(&worktree.path)?, worktree.name), checkout))
    }

    pub(super) fn target_cwd(&self) -> io::Result<PathBuf> {
        self.path(self.target.as_ref().map_or(&self.child.launch.cwd, |target| &target.cwd))
    }

    pub(super) fn hold(&self, work: &Work) -> io::Result<Worktree> {
        let (place, checkout) = self.locate(work)?;
        Worktree::hold(&self.git, place, checkout)
    }

    /// Where what outlasts the worktree lies, until retention removes the journal.
    pub(super) fn saved_folder(&self, place: &Place) -> PathBuf {
        self.layout.saved_work().join(place.name.to_string())
    }

    fn verify(&self, run: RunTrusted) -> Result<events::Hash, String> {
        let hypothesis = self.child.workspace.verification_in_flight().ok_or("there is no hypothesis")?;
        let root = self.path(self.child.directory()).map_err(|error| error.to_string())?;
        Gate { root: &root, umask: self.git.umask, run }.verify(&self.parse::<Vec<Evidence>>(&hypothesis.evidence)?)
    }

    fn commit(&self, hypothesis: &Hypothesis, run: RunTrusted) -> Result<CommitOutcome, Setback> {
        let failed = |error: io::Error| Setback::RolledBack(error.to_string());
        let receipt = self.layout.receipts().join(format!("{}.commit-{}", self.child.run, hypothesis.number));
        let checkout_lock =
            self.child.workspace.gate_folder.as_ref().ok_or_else(|| Setback::Void("it has no gate".into()))?;
        let (checkout_lock, root) =
            (LockFolder(self.path(checkout_lock).map_err(failed)?), self.path(self.child.directory()).map_err(failed)?);
        let gate = Gate { root: &root, umask: self.git.umask, run };
        let change = hypothesis.change.map_or(Err("it has no change".into()), |change| self.parse::<Change>(&change));
        let Standing::Committing { fingerprint } = hypothesis.standing else {
            checkout_lock
                .recover()
                .map_err(|error| Setback::RolledBack(format!("not wholly, until this is put right: {error}")))?;
            if !receipt.exists() {
                return Err(Setback::RolledBack("a crash cut it short".into()));
            }

            let paths = change.iter().flat_map(|it| &it.operations).filter_map(|it| gate.resolve(it.path()).ok());
            return Ok(CommitOutcome::Committed(self.paths(&Vec::from_iter(BTreeSet::from_iter(paths)))));
        };
        let evidence: Vec<Evidence> = self.parse(&hypothesis.evidence).map_err(Setback::Void)?;
        let Change { operations, postconditions } = change.map_err(Setback::Void)?;
        let (operations, postconditions) = (&operations, &postconditions.unwrap_or_default());
        let commit = Commit { evidence: &evidence, fingerprint, operations, postconditions, receipt: &receipt };
        let changed = gate.commit(&checkout_lock.take().map_err(failed)?, &commit)?;
        Ok(CommitOutcome::Committed(self.paths(&changed)))
    }

    pub(super) fn path(&self, text: &Text) -> io::Result<PathBuf> {
        let path = self.bodies.get_text(text);
        path.map(PathBuf::from).map_err(|fault| io::Error::other(format!("the record of its paths is {fault}")))
    }

    fn parse<T: DeserializeOwned>(&self, body: &Body) -> Result<T, String> {
        let json = self.bodies.get(body).map_err(|fault| format!("its record is {fault}"))?;
        serde_json::from_str(&json).map_err(|error| error.to_string())
    }

    pub(super) fn paths(&self, paths: &[impl AsRef<Path>]) -> Paths {
        // A line break in a name would pass for a second name.
        let name = |path: &Path| path.to_string_lossy().replace('\n', "\u{fffd}");
        let named: Vec<_> = paths.iter().take(Paths::MAX_NAMED).map(|path| name(path.as_ref())).collect();
        Paths { count: paths.len().try_into().unwrap_or(u32::MAX), named: self.stored(&named.join("\n")) }
    }

    /// A full disk must not keep the outcome from being told, so the text is cut instead.
    pub(super) fn stored(&self, content: &str) -> Text {
        self.bodies.put_text(content).unwrap_or_else(|_| Text::Inline(text::clip(content, Text::MAX_INLINE_BYTES)))
    }

    /// For what can quote the child, and so is kept as its task is.
    pub(super) fn words(&self, content: &str) -> Text {
        let content = text::both_ends(content, 16 * 1024);
        match self.child.launch.prompt.keeping {
            Keeping::OnDisk => self.stored(&content),
            keeping => self.bodies.put(&content, keeping).map_or(Text::Inline(String::new()), Text::Spilled),
        }
    }
}
