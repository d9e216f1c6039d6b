//! What can happen to the files that a child works on.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use super::{Body, Handle, Hash, RequestId, RunId, Text, cited};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum WorkspaceEvent {
    /// Why `auto` left it in the caller's directory. This also gives up a worktree that could not be made.
    WorktreeDeclined(Text),
    /// Asks for the worktree to be made once the child has a slot.
    WorktreeAssigned(Worktree),
    /// `base` is the commit that it starts from. `omitted` are repositories inside them.
    WorktreePrepared {
        base: String,
        omitted: Paths,
    },
    /// It goes on in the worktree that an earlier child left.
    WorktreeInherited {
        worktree: Worktree,
        base: String,
    },
    WorktreeHandedOver(Handle),
    /// Asks for the work to be applied to the checkout, at most once.
    IntegrationRequested {
        with_markers: bool,
    },
    /// Asks for a half-made integration to be undone, and for the work to be listed.
    KeepingRequested(KeptFor),
    /// Work that is integrated or unchanged asks for its worktree to be removed.
    WorkSettled(Fate),
    /// Asks for the worktree to be removed.
    WorkDiscarded,
    WorktreeRemoved,
    /// Asks for the writer lease of `checkout`, which is `file`, to be taken before Pi starts.
    LeaseRequired {
        checkout: Text,
        file: Text,
    },
    /// Another child has it.
    LeaseAwaited,
    LeaseAcquired,
    LeaseReleased,
    /// It changes files only by commits, whose plans lie in this folder.
    GateAssigned(Text),
    /// `number` counts from 1. The evidence is JSON.
    Hypothesized {
        number: u32,
        evidence: Body,
    },
    /// Revokes any certificate, and asks for the evidence to be checked. `token` is the hash of the next one's.
    VerificationRequested {
        number: u32,
        token: Hash,
    },
    /// `fingerprint` is of the files that the evidence rests on.
    Certified {
        fingerprint: Hash,
    },
    Refuted(Text),
    /// Uses up the certificate, and asks for the change (JSON) to be made, at most once.
    CommitRequested {
        number: u32,
        change: Body,
    },
    /// Asks for the commit that a crash cut short to be undone.
    CommitInterrupted,
    CommitSettled(CommitOutcome),
    HypothesisAborted {
        number: u32,
    },
    /// If its worktree cannot be made, it may work in the caller's directory instead.
    SharingAllowed,
    /// Asks for this command, a JSON list of words, to be run in the new worktree.
    SetupAssigned(Text),
    /// What a child would expect of its worktree and will not find, a sentence a line.
    WorktreeLacks(Text),
    ExtrasSaved(Extras),
    /// Marks the request that follows, so that a retry of it is answered and not carried out again.
    DisposalReceived(RequestId),
    /// Its finished work is to be held, and not applied by itself.
    ReviewRequired(RequiredBy),
    /// This trusted command must pass before it finishes.
    CheckAssigned {
        name: Text,
        required_by: RequiredBy,
        timeout_ms: u64,
    },
    /// Asks for the check to be run, at most once.
    CheckRequested,
    CheckFinished(CheckResult),
    /// Asks for the inherited worktree to be brought up to the checkout if its work conflicts, before Pi starts.
    RefreshRequested,
    /// `conflicts` are the files that the child is to resolve.
    WorktreeRefreshed {
        conflicts: Paths,
    },
    /// Asks for the integration to be taken back, at most once. If that succeeds, the work is settled as kept.
    UndoRequested,
    /// Asks for the undo that a crash cut short to be concluded.
    UndoInterrupted,
    /// The checkout is as it was, and the work still counts as integrated.
    UndoFailed(KeptFor),
}

/// Who asked for a review or a check. Only the user can waive what the user's settings or role require.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RequiredBy {
    Caller,
    User,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CheckResult {
    /// In a worktree, `files` are the changed ones, and `tree` names the content of all files.
    Passed { files: Paths, tree: Option<String> },
    /// How it failed, with the end of its output.
    Failed(Text),
}

/// What a child made besides its changes, and where that is now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extras {
    /// Ignored files and stashes, relative to `folder`.
    pub files: Paths,
    pub folder: Text,
    /// The refs of its new branches and tags.
    pub branches: Paths,
    /// The refs that hold its other commits.
    pub commits: Paths,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    /// The run that first had it.
    pub name: RunId,
    pub path: Text,
    /// Where in it the child starts.
    pub cwd: Text,
    /// The top of the caller's checkout.
    pub checkout: Text,
    /// The git directory that all worktrees of the repository share.
    pub repository: Text,
}

/// Relative to the checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paths {
    pub count: u32,
    /// The first `MAX_NAMED`, one a line.
    pub named: Text,
}

impl Paths {
    pub const MAX_NAMED: usize = 200;
}

impl Default for Paths {
    fn default() -> Self {
        Self { count: 0, named: Text::Inline(String::new()) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    /// `marked` were written with conflict markers.
    Integrated {
        files: Paths,
        marked: Paths,
    },
    Unchanged,
    Kept {
        files: Paths,
        reason: KeptFor,
        has_patch: bool,
    },
    /// Its worktree was deleted by someone else. Asks for what is left of it to be removed.
    Lost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum KeptFor {
    Conflict(Paths),
    /// The child did not complete.
    Unfinished,
    Crash,
    /// Something of the child or of a descendant may still be writing.
    Doubt,
    /// It changed these submodules or nested repositories.
    Repositories(Paths),
    Failure(Text),
    /// It would take back the user's uncommitted changes in these files.
    TakesBack(Paths),
    /// The child moved to a commit that lacks the work of the one that it started from.
    LeftItsStart,
    /// The checkout is now on this branch, which lacks the commit that the child started from.
    CheckoutMoved(Text),
    /// Its worktree was deleted while it worked, and only some files are left.
    WorktreeDeleted,
    Review,
    CheckFailed,
    /// Its files changed after its check had passed.
    Unchecked,
    /// The child was asked to resolve conflicts, and these files still hold them.
    Unresolved(Paths),
    /// The user took it back out of the checkout.
    Undone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CommitOutcome {
    Committed(Paths),
    /// The evidence had changed.
    Void(Text),
    RolledBack(Text),
}

impl WorkspaceEvent {
    pub(super) fn bodies(&self) -> Vec<Body> {
        match self {
            Self::WorktreeAssigned(worktree) | Self::WorktreeInherited { worktree, .. } => {
                cited([&worktree.path, &worktree.cwd, &worktree.checkout, &worktree.repository])
            }
            Self::LeaseRequired { checkout, file } => cited([checkout, file]),
            Self::WorktreeDeclined(text)
            | Self::GateAssigned(text)
            | Self::SetupAssigned(text)
            | Self::CheckAssigned { name: text, .. }
            | Self::CheckFinished(
                CheckResult::Failed(text) | CheckResult::Passed { files: Paths { named: text, .. }, .. },
            )
            | Self::WorktreeRefreshed { conflicts: Paths { named: text, .. } }
            | Self::WorktreeLacks(text)
            | Self::Refuted(text)
            | Self::WorktreePrepared { omitted: Paths { named: text, .. }, .. }
            | Self::CommitSettled(
                CommitOutcome::Committed(Paths { named: text, .. })
                | CommitOutcome::Void(text)
                | CommitOutcome::RolledBack(text),
            ) => cited([text]),
            Self::ExtrasSaved(it) => cited([&it.files.named, &it.folder, &it.branches.named, &it.commits.named]),
            Self::KeepingRequested(reason) | Self::UndoFailed(reason) => cited(reason.text()),
            Self::WorkSettled(Fate::Integrated { files, marked }) => cited([&files.named, &marked.named]),
            Self::WorkSettled(Fate::Kept { files, reason, .. }) => {
                cited(reason.text().into_iter().chain([&files.named]))
            }
            Self::Hypothesized { evidence: body, .. } | Self::CommitRequested { change: body, .. } => vec![*body],
            Self::WorktreeHandedOver(_)
            | Self::IntegrationRequested { .. }
            | Self::WorkSettled(Fate::Unchanged | Fate::Lost)
            | Self::SharingAllowed
            | Self::ReviewRequired(_)
            | Self::CheckRequested
            | Self::RefreshRequested
            | Self::UndoRequested
            | Self::UndoInterrupted
            | Self::DisposalReceived(_)
            | Self::WorkDiscarded
            | Self::WorktreeRemoved
            | Self::LeaseAwaited
            | Self::LeaseAcquired
            | Self::LeaseReleased
            | Self::Certified { .. }
            | Self::VerificationRequested { .. }
            | Self::CommitInterrupted
            | Self::HypothesisAborted { .. } => Vec::new(),
        }
    }
}

impl KeptFor {
    fn text(&self) -> Option<&Text> {
        match self {
            Self::Conflict(paths) | Self::Repositories(paths) | Self::TakesBack(paths) | Self::Unresolved(paths) => {
                Some(&paths.named)
            }
            Self::Failure(text) | Self::CheckoutMoved(text) => Some(text),
            Self::Unfinished | Self::Crash | Self::Doubt | Self::LeftItsStart | Self::WorktreeDeleted => None,
            Self::Review | Self::CheckFailed | Self::Unchecked | Self::Undone => None,
        }
    }
}
