//! One job, from the view to the event that answers it. It blocks, and needs no daemon.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::events::{self, Body, CommitOutcome, Fate, Keeping, KeptFor, Paths, Text, WorkspaceEvent};
use crate::journal::{Bodies, Layout};
use crate::process::lock;
use crate::projections::{Child, Hypothesis, Standing, View, Work, WorkRequest, WorkspaceIntent};
use crate::text;
use crate::workspace::gate::{Change, Commit, Evidence, Gate, Setback};
use crate::workspace::{self, Checkout, CheckoutLock, Git, Integration, LockFolder, Order, Place, Worktree};

/// Runs the trusted command of that name.
pub(super) type Runner<'a> = &'a dyn Fn(&str) -> Result<(), String>;

pub struct Job {
    pub(super) intent: WorkspaceIntent,
    pub(super) child: Child,
    /// The checkout that the child's work goes to, and the caller's directory in it.
    target: Option<(Text, Text)>,
    receipts: PathBuf,
    bodies: Bodies,
    git: Git,
}

impl Job {
    pub fn new(view: &View, child: &Child, intent: WorkspaceIntent, layout: &Layout, bodies: Bodies, git: Git) -> Self {
        let mut target =
            child.workspace.work.as_ref().map(|work| (work.worktree.checkout.clone(), child.launch.cwd.clone()));
        // Work that was meant for a lead's worktree follows that lead's, once the worktree is gone.
        for lead in view.handles.leads_of(child) {
            let is_meant = |work: &&Work| target.as_ref().is_some_and(|(checkout, _)| *checkout == work.worktree.path);
            let is_gone = |work: &&Work| {
                let owners = view.handles.all().filter_map(|child| child.workspace.work.as_ref());
                owners.filter(|other| other.worktree.name == work.worktree.name).any(Work::is_spent)
            };
            if let Some(work) = lead.workspace.work.as_ref().filter(is_meant).filter(is_gone) {
                target = Some((work.worktree.checkout.clone(), lead.launch.cwd.clone()));
            }
        }
        Self { intent, child: child.clone(), target, receipts: layout.receipts(), bodies, git }
    }

    /// For the jobs that are left once a child has ended.
    pub fn tidy(&self) -> io::Result<WorkspaceEvent> {
        self.perform(&|_| Err("it cannot be run now".into()))
    }

    /// A job that can report its own failure does so in the event.
    pub(super) fn perform(&self, run: Runner) -> io::Result<WorkspaceEvent> {
        let workspace = &self.child.workspace;
        match (self.intent, &workspace.work, &workspace.lease) {
            (WorkspaceIntent::PrepareWorktree, Some(work), _) => {
                let prepared = self.hold(work)?.prepare(&self.path(&work.worktree.cwd)?)?;
                Ok(WorkspaceEvent::WorktreePrepared { base: prepared.base, omitted: self.paths(&prepared.omitted) })
            }
            (WorkspaceIntent::Integrate(_) | WorkspaceIntent::KeepWork(_), Some(work), _) => {
                Ok(WorkspaceEvent::WorkSettled(self.settle(work)))
            }
            (WorkspaceIntent::RemoveWorktree, Some(work), _) => {
                self.hold(work)?.remove().map(|()| WorkspaceEvent::WorktreeRemoved)
            }
            (WorkspaceIntent::ReleaseLease, _, Some(lease)) => {
                // If the path itself is lost the lease cannot be found. Its proof still lets anyone take it over.
                self.path(&lease.file).map_or(Ok(()), |file| lock::release(&file, self.child.run))?;
                Ok(WorkspaceEvent::LeaseReleased)
            }
            (WorkspaceIntent::Verify(_), ..) => Ok(match self.verify(run) {
                Ok(fingerprint) => WorkspaceEvent::Certified { fingerprint },
                Err(why) => WorkspaceEvent::Refuted(self.words(&why)),
            }),
            (WorkspaceIntent::Commit(_) | WorkspaceIntent::UndoCommit(_), ..) => {
                let hypothesis = workspace.commit_in_flight().ok_or_else(|| io::Error::other("there is no commit"))?;
                Ok(WorkspaceEvent::CommitSettled(self.commit(hypothesis, run).unwrap_or_else(
                    |setback| match setback {
                        Setback::Void(why) => CommitOutcome::Void(self.words(&why)),
                        Setback::RolledBack(why) => CommitOutcome::RolledBack(self.words(&why)),
                    },
                )))
            }
            (intent, ..) => Err(io::Error::other(format!("nothing calls for {intent:?}"))),
        }
    }

    fn locate(&self, Work { worktree, .. }: &Work) -> io::Result<(Place, Checkout)> {
        let root = self.path(self.target.as_ref().map_or(&worktree.checkout, |(checkout, _)| checkout))?;
        let checkout = Checkout { root, repository: self.path(&worktree.repository)? };
        Ok((Place::at(&self.path(&worktree.path)?, worktree.name), checkout))
    }

    fn hold(&self, work: &Work) -> io::Result<Worktree> {
        let (place, checkout) = self.locate(work)?;
        Worktree::hold(&self.git, place, checkout)
    }

    /// Whatever goes wrong, the work is kept.
    fn settle(&self, work: &Work) -> Fate {
        let failure = |error: io::Error| KeptFor::Failure(self.stored(&error.to_string()));
        let look = || {
            // First, and needing no disk space: a crash may have left the checkout half changed.
            CheckoutLock::of(&self.locate(work)?.1).recover()?;
            let worktree = self.hold(work)?;
            let base = work.base.clone().filter(|base| !base.is_empty()).unwrap_or_else(|| worktree.base_ref());
            worktree.capture(&base).map(|captured| (worktree, captured))
        };
        let found = look();
        let files = found.as_ref().map(|(_, captured)| self.paths(&captured.files())).unwrap_or_default();
        if self.locate(work).is_ok_and(|(place, _)| place.receipt().exists()) {
            return Fate::Integrated { files, marked: Paths::default() };
        }
        let (worktree, captured) = match found {
            Ok(found) => found,
            Err(error) => return Fate::Kept { files, reason: failure(error), has_patch: false },
        };
        let reason = match &work.request {
            _ if !captured.beyond_reach.is_empty() => KeptFor::Repositories(self.paths(&captured.beyond_reach)),
            _ if files.count == 0 => return Fate::Unchanged,
            Some(WorkRequest::Keep(reason)) => reason.clone(),
            _ => match self.integrate(work, &worktree, &captured) {
                Ok(Integration::Applied { marked }) => return Fate::Integrated { files, marked: self.paths(&marked) },
                Ok(Integration::Conflict(paths)) => KeptFor::Conflict(self.paths(&paths)),
                Err(error) => failure(error),
            },
        };
        Fate::Kept { has_patch: files.count > 0 && worktree.write_patch(&captured).is_ok(), files, reason }
    }

    fn integrate(&self, work: &Work, worktree: &Worktree, captured: &workspace::Work) -> io::Result<Integration> {
        // After a reset or a checkout the difference would undo the user's own work. Only the user may ask for that.
        if work.fate.is_none() && !worktree.builds_on(captured)? {
            return Err(io::Error::other("it left the commit that it started from, so look at the patch first"));
        }
        let cwd = self.path(self.target.as_ref().map_or(&self.child.launch.cwd, |(_, cwd)| cwd))?;
        let with_markers = work.request == Some(WorkRequest::Integrate { with_markers: true });
        worktree.integrate(captured, &Order { receipt: &worktree.place.receipt(), with_markers, cwd: &cwd })
    }

    fn verify(&self, run: Runner) -> Result<events::Hash, String> {
        let hypothesis = self.child.workspace.verification_in_flight().ok_or("there is no hypothesis")?;
        let root = self.path(self.child.directory()).map_err(|error| error.to_string())?;
        Gate { root: &root, umask: self.git.umask, run }.verify(&self.parse::<Vec<Evidence>>(&hypothesis.evidence)?)
    }

    fn commit(&self, hypothesis: &Hypothesis, run: Runner) -> Result<CommitOutcome, Setback> {
        let failed = |error: io::Error| Setback::RolledBack(error.to_string());
        let receipt = self.receipts.join(format!("{}.commit-{}", self.child.run, hypothesis.number));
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

    fn paths(&self, paths: &[PathBuf]) -> Paths {
        // A line break in a name would pass for a second name.
        let name = |path: &Path| path.to_string_lossy().replace('\n', "\u{fffd}");
        let named: Vec<_> = paths.iter().take(Paths::MAX_NAMED).map(|path| name(path)).collect();
        Paths { count: paths.len().try_into().unwrap_or(u32::MAX), named: self.stored(&named.join("\n")) }
    }

    /// A full disk must not keep the outcome from being told, so the text is cut instead.
    fn stored(&self, content: &str) -> Text {
        self.bodies.put_text(content).unwrap_or_else(|_| Text::Inline(text::clip(content, Text::MAX_INLINE_BYTES)))
    }

    /// For what can quote the child, and so is kept as its task is.
    fn words(&self, content: &str) -> Text {
        let content = text::both_ends(content, 16 * 1024);
        match self.child.launch.prompt.keeping {
            Keeping::OnDisk => self.stored(&content),
            keeping => self.bodies.put(&content, keeping).map_or(Text::Inline(String::new()), Text::Spilled),
        }
    }
}
