//! One child's worktree, writer lease and gated changes.

use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};

use super::{Child, Stage};
use crate::events::*;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workspace {
    /// Why it has no worktree, although it would have liked one.
    pub declined: Option<Text>,
    pub work: Option<Work>,
    pub check: Option<Check>,
    pub lease: Option<Lease>,
    pub gate_folder: Option<Text>,
    pub hypotheses: Vec<Hypothesis>,
    /// So that two in a row are two intents.
    verifications: u32,
}

/// The trusted command that must pass before the child finishes.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub name: Text,
    pub required_by: RequiredBy,
    pub timeout_ms: u64,
    pub is_running: bool,
    /// The result of the latest run. There is none while it runs again.
    pub result: Option<CheckResult>,
    pub failures: u32,
    /// How often it has been started, so that two runs in a row are two intents.
    runs: u32,
}

impl Check {
    pub fn has_passed(&self) -> bool {
        matches!(self.result, Some(CheckResult::Passed { .. }))
    }
}

/// What is done in a worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct Work {
    pub worktree: Worktree,
    /// Set once the worktree is ready.
    pub base: Option<String>,
    pub omitted: Paths,
    pub may_share: bool,
    pub setup: Option<Text>,
    pub lacks: Option<Text>,
    pub extras: Option<Extras>,
    pub review: Option<RequiredBy>,
    pub awaits_refresh: bool,
    /// The files that the child was asked to resolve.
    pub conflicts: Paths,
    /// Why the latest undo changed nothing.
    pub undo_failure: Option<KeptFor>,
    /// The latest word on it. Until there is one, the child's result waits.
    pub fate: Option<Fate>,
    pub request: Option<WorkRequest>,
    /// How many requests there have been, so that two in a row are two intents.
    requests: u32,
    /// The kinds of reason that it has been kept for.
    reasons: Vec<Discriminant<KeptFor>>,
    /// The requests to apply or discard it.
    pub disposals: Vec<RequestId>,
    pub parting: Option<Parting>,
    pub is_removed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WorkRequest {
    Integrate {
        with_markers: bool,
    },
    Keep(KeptFor),
    Undo,
    /// A crash cut an undo short.
    ConcludeUndo,
}

/// How kept work ceased to be this child's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parting {
    Discarded,
    HandedOver(Handle),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lease {
    pub checkout: Text,
    pub file: Text,
    pub is_awaited: bool,
    pub is_acquired: bool,
    /// Counts from the event that asks for it, since a crash can hide that it was taken.
    pub may_be_held: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hypothesis {
    pub number: u32,
    pub evidence: Body,
    /// What it was asked to commit, if it was.
    pub change: Option<Body>,
    pub standing: Standing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Open,
    Verifying { token: Hash },
    Refuted(Text),
    Certified { token: Hash, fingerprint: Hash, at: Timestamp },
    Committing { fingerprint: Hash },
    Interrupted,
    Settled(CommitOutcome),
    Aborted,
}

impl Work {
    fn new(worktree: &Worktree, base: Option<&String>) -> Self {
        Self {
            worktree: worktree.clone(),
            base: base.cloned(),
            omitted: Paths::default(),
            may_share: false,
            setup: None,
            lacks: None,
            extras: None,
            review: None,
            awaits_refresh: false,
            conflicts: Paths::default(),
            undo_failure: None,
            reasons: Vec::new(),
            disposals: Vec::new(),
            fate: None,
            request: None,
            requests: 0,
            parting: None,
            is_removed: false,
        }
    }

    /// Whether it waits for the user, or for a child that resumes it.
    pub fn is_kept(&self) -> bool {
        matches!(self.fate, Some(Fate::Kept { .. })) && self.parting.is_none()
    }

    /// Its worktree is gone, or about to be.
    pub fn is_spent(&self) -> bool {
        matches!(self.fate, Some(Fate::Integrated { .. } | Fate::Unchanged | Fate::Lost))
            || self.parting == Some(Parting::Discarded)
    }

    /// Why it is kept, if it is.
    pub fn reason(&self) -> Option<&KeptFor> {
        match &self.fate {
            Some(Fate::Kept { reason, .. }) if self.parting.is_none() => Some(reason),
            _ => None,
        }
    }

    pub fn awaits_proof(&self) -> bool {
        matches!(self.fate, Some(Fate::Kept { reason: KeptFor::Doubt, .. }))
    }

    /// Whether it has been kept for a reason of this kind before.
    pub fn was_kept_for(&self, reason: &KeptFor) -> bool {
        self.reasons.contains(&discriminant(reason))
    }

    fn settle(&mut self, fate: &Fate) {
        match fate {
            Fate::Kept { reason, .. } if !self.was_kept_for(reason) => self.reasons.push(discriminant(reason)),
            _ => {}
        }
        // An undo has made the worktree anew.
        self.is_removed &= !matches!(fate, Fate::Kept { reason: KeptFor::Undone, .. });
        (self.fate, self.request) = (Some(fate.clone()), None);
    }

    fn ask(&mut self, request: WorkRequest) {
        (self.request, self.requests) = (Some(request), self.requests.saturating_add(1));
    }
}

impl Workspace {
    /// Whether the child's result must wait for something here.
    pub fn is_unsettled(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.fate.is_none()) || self.commit_in_flight().is_some()
    }

    /// Whether it has a check that has not passed.
    pub fn lacks_its_check(&self) -> bool {
        self.check.as_ref().is_some_and(|check| !check.has_passed())
    }

    pub fn kept(&self) -> Option<&Work> {
        self.work.as_ref().filter(|work| work.is_kept())
    }

    pub fn hypothesis(&self, number: u32) -> Option<&Hypothesis> {
        self.hypotheses.iter().rfind(|hypothesis| hypothesis.number == number)
    }

    /// The files of each gated commit that went through.
    pub fn committed(&self) -> impl Iterator<Item = &Paths> {
        self.hypotheses.iter().filter_map(|hypothesis| match &hypothesis.standing {
            Standing::Settled(CommitOutcome::Committed(files)) => Some(files),
            _ => None,
        })
    }

    /// Commits go one at a time.
    pub fn commit_in_flight(&self) -> Option<&Hypothesis> {
        self.hypotheses.iter().rfind(|it| matches!(it.standing, Standing::Committing { .. } | Standing::Interrupted))
    }

    pub fn verification_in_flight(&self) -> Option<&Hypothesis> {
        self.hypotheses.iter().rfind(|it| matches!(it.standing, Standing::Verifying { .. }))
    }

    pub fn awaits_worktree(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.base.is_none() || work.awaits_refresh)
    }

    pub fn awaits_lease(&self) -> bool {
        self.lease.as_ref().is_some_and(|lease| !lease.is_acquired)
    }

    pub(super) fn apply(&mut self, at: Timestamp, event: &ChildEvent) {
        match (event, &mut self.lease) {
            (ChildEvent::SupervisorStarted(_), Some(lease)) => lease.may_be_held = true,
            // Its lease may be taken over while it waits, so its next Pi asks for it again.
            (ChildEvent::Suspended { .. }, Some(lease)) => lease.is_acquired = false,
            (ChildEvent::Workspace(event), _) => self.fold(at, event),
            _ => {}
        }
    }

    fn fold(&mut self, at: Timestamp, event: &WorkspaceEvent) {
        use WorkspaceEvent::*;
        let mut on_work = |change: &dyn Fn(&mut Work)| self.work.iter_mut().for_each(change);
        let mut on_lease = |change: &dyn Fn(&mut Lease)| self.lease.iter_mut().for_each(change);
        match event {
            WorktreeDeclined(reason) => (self.declined, self.work) = (Some(reason.clone()), None),
            ReviewRequired(by) => on_work(&|work| work.review = Some(*by)),
            RefreshRequested => on_work(&|work| work.awaits_refresh = true),
            WorktreeRefreshed { conflicts } => {
                on_work(&|work| (work.awaits_refresh, work.conflicts) = (false, conflicts.clone()))
            }
            UndoRequested => on_work(&|work| {
                work.undo_failure = None;
                work.ask(WorkRequest::Undo);
            }),
            UndoInterrupted => on_work(&|work| work.ask(WorkRequest::ConcludeUndo)),
            UndoFailed(why) => on_work(&|work| (work.request, work.undo_failure) = (None, Some(why.clone()))),
            &CheckAssigned { ref name, required_by, timeout_ms } => {
                let name = name.clone();
                self.check = Some(Check {
                    name,
                    required_by,
                    timeout_ms,
                    is_running: false,
                    result: None,
                    failures: 0,
                    runs: 0,
                });
            }
            CheckRequested => self.check.iter_mut().for_each(|check| {
                (check.is_running, check.result, check.runs) = (true, None, check.runs.saturating_add(1));
            }),
            CheckFinished(result) => self.check.iter_mut().for_each(|check| {
                (check.is_running, check.result) = (false, Some(result.clone()));
                check.failures = check.failures.saturating_add(u32::from(!check.has_passed()));
            }),
            SharingAllowed => on_work(&|work| work.may_share = true),
            SetupAssigned(command) => on_work(&|work| work.setup = Some(command.clone())),
            WorktreeLacks(lacks) => on_work(&|work| work.lacks = Some(lacks.clone())),
            ExtrasSaved(extras) => on_work(&|work| work.extras = Some(extras.clone())),
            DisposalReceived(request) => on_work(&|work| work.disposals.push(*request)),
            WorktreeAssigned(worktree) => self.work = Some(Work::new(worktree, None)),
            WorktreeInherited { worktree, base } => self.work = Some(Work::new(worktree, Some(base))),
            WorktreePrepared { base, omitted } => {
                on_work(&|work| (work.base, work.omitted) = (Some(base.clone()), omitted.clone()));
            }
            WorktreeHandedOver(to) => on_work(&|work| work.parting = Some(Parting::HandedOver(*to))),
            &IntegrationRequested { with_markers } => {
                on_work(&|work| work.ask(WorkRequest::Integrate { with_markers }))
            }
            KeepingRequested(reason) => on_work(&|work| work.ask(WorkRequest::Keep(reason.clone()))),
            WorkSettled(fate) => on_work(&|work| work.settle(fate)),
            WorkDiscarded => on_work(&|work| work.parting = Some(Parting::Discarded)),
            WorktreeRemoved => on_work(&|work| work.is_removed = true),
            LeaseRequired { checkout, file } => {
                let (checkout, file) = (checkout.clone(), file.clone());
                self.lease = Some(Lease { checkout, file, is_awaited: false, is_acquired: false, may_be_held: false });
            }
            LeaseAwaited => on_lease(&|lease| lease.is_awaited = true),
            LeaseAcquired => on_lease(&|lease| (lease.is_acquired, lease.may_be_held) = (true, true)),
            LeaseReleased => on_lease(&|lease| lease.may_be_held = false),
            GateAssigned(checkout_lock) => self.gate_folder = Some(checkout_lock.clone()),
            &Hypothesized { number, evidence } => {
                self.hypotheses.push(Hypothesis { number, evidence, change: None, standing: Standing::Open });
            }
            &VerificationRequested { number, token } => {
                self.verifications = self.verifications.wrapping_add(1);
                self.set(Some(number), Standing::Verifying { token });
            }
            &Certified { fingerprint } => {
                if let Some(&Hypothesis { number, standing: Standing::Verifying { token }, .. }) =
                    self.verification_in_flight()
                {
                    self.set(Some(number), Standing::Certified { token, fingerprint, at });
                }
            }
            Refuted(why) => self.set(self.verification_in_flight().map(|it| it.number), Standing::Refuted(why.clone())),
            &CommitRequested { number, change } => {
                let fingerprint = match self.hypothesis(number).map(|hypothesis| &hypothesis.standing) {
                    Some(Standing::Certified { fingerprint, .. }) => *fingerprint,
                    _ => Hash::default(),
                };
                self.set(Some(number), Standing::Committing { fingerprint });
                self.hypotheses.iter_mut().filter(|it| it.number == number).for_each(|it| it.change = Some(change));
            }
            CommitInterrupted => self.set(self.commit_in_flight().map(|it| it.number), Standing::Interrupted),
            CommitSettled(outcome) => {
                self.set(self.commit_in_flight().map(|it| it.number), Standing::Settled(outcome.clone()));
            }
            HypothesisAborted { number } => self.set(Some(*number), Standing::Aborted),
        }
    }

    fn set(&mut self, number: Option<u32>, standing: Standing) {
        if let Some(hypothesis) = self.hypotheses.iter_mut().rfind(|hypothesis| Some(hypothesis.number) == number) {
            hypothesis.standing = standing;
        }
    }
}

/// What the executor owes a workspace. A number tells one of a kind from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum WorkspaceIntent {
    /// This and the next four are dropped by recovery, which ends their child.
    PrepareWorktree,
    RefreshWorktree,
    Check(u32),
    AcquireLease,
    Verify(u32),
    /// At most once: recovery replaces it by `UndoCommit`.
    Commit(u32),
    /// At most once: recovery replaces it by `KeepWork`.
    Integrate(u32),
    /// At most once: recovery replaces it by `ConcludeUndo`.
    Undo(u32),
    /// This and the rest are repeated until answered.
    ConcludeUndo(u32),
    UndoCommit(u32),
    KeepWork(u32),
    RemoveWorktree,
    ReleaseLease,
}

/// The children whose workspace needs seeing to. Kept apart so that a step costs nothing for the rest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PendingWorkspaces(BTreeSet<Handle>);

impl PendingWorkspaces {
    pub fn handles(&self) -> impl Iterator<Item = Handle> {
        self.0.iter().copied()
    }

    pub(super) fn update(&mut self, child: &Child) {
        if child.workspace_intents().next().is_some() || child.workspace.kept().is_some_and(Work::awaits_proof) {
            self.0.insert(child.handle);
        } else {
            self.0.remove(&child.handle);
        }
    }
}

impl Child {
    /// Where its Pi runs.
    pub fn directory(&self) -> &Text {
        self.workspace.work.as_ref().map_or(&self.launch.cwd, |work| &work.worktree.cwd)
    }

    pub fn workspace_intents(&self) -> impl Iterator<Item = WorkspaceIntent> + use<> {
        let (workspace, is_running) = (&self.workspace, self.ended.is_none());
        // A child that was given a spare has its supervisor before it has its worktree.
        let is_starting = is_running && matches!(self.stage, Stage::Launching | Stage::Supervised);
        let on_worktree = workspace.work.as_ref().and_then(|work| match work.request {
            Some(WorkRequest::Integrate { .. }) => Some(WorkspaceIntent::Integrate(work.requests)),
            Some(WorkRequest::Keep(_)) => Some(WorkspaceIntent::KeepWork(work.requests)),
            // An undo makes the worktree anew, so the old one goes first.
            _ if work.is_spent() && !work.is_removed => Some(WorkspaceIntent::RemoveWorktree),
            Some(WorkRequest::Undo) => Some(WorkspaceIntent::Undo(work.requests)),
            Some(WorkRequest::ConcludeUndo) => Some(WorkspaceIntent::ConcludeUndo(work.requests)),
            None if work.is_spent() => None,
            None if work.awaits_refresh => is_starting.then_some(WorkspaceIntent::RefreshWorktree),
            None => (work.base.is_none() && is_starting).then_some(WorkspaceIntent::PrepareWorktree),
        });
        let on_lease = workspace.lease.as_ref().and_then(|lease| match self.stage {
            Stage::Supervised if is_running && !lease.is_acquired => Some(WorkspaceIntent::AcquireLease),
            _ => (lease.may_be_held && self.is_proven_gone()).then_some(WorkspaceIntent::ReleaseLease),
        });
        let on_commit = workspace.commit_in_flight().map(|hypothesis| match hypothesis.standing {
            Standing::Interrupted => WorkspaceIntent::UndoCommit(hypothesis.number),
            _ => WorkspaceIntent::Commit(hypothesis.number),
        });
        let on_evidence = workspace
            .verification_in_flight()
            .filter(|_| is_running)
            .map(|_| WorkspaceIntent::Verify(workspace.verifications));
        let on_check = workspace.check.as_ref().filter(|check| check.is_running && is_running);
        [on_worktree, on_check.map(|check| WorkspaceIntent::Check(check.runs)), on_lease, on_commit, on_evidence]
            .into_iter()
            .flatten()
    }
}
