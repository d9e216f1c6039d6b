//! What becomes of the work in a worktree, who may write in a checkout, and when a gated role may commit.

use WorkspaceEvent::*;

use super::*;
use crate::rules::{Admission, CERTIFICATE_LIFE_MS, Disposal, GateStep, Placement, step};

fn workspace<const N: usize>(child: u64, events: [WorkspaceEvent; N]) -> Vec<Event> {
    then(child, events.map(ChildEvent::Workspace))
}

/// `sa-1` worked in a worktree and has ended in this way. Its cleanup has not been reported yet.
fn in_worktree(ending: Ending) -> Vec<Event> {
    let place = || text("/place");
    let worktree = Worktree { name: run(1), path: place(), cwd: place(), checkout: place(), repository: place() };
    let prepared = WorktreePrepared { base: "commit".into(), omitted: Paths::default() };
    let made = workspace(1, [WorktreeAssigned(worktree), prepared]);
    [working(1, task()), made, then(1, [ChildEvent::ExecutionEnded(ending)])].concat()
}

fn held_for_review(by: RequiredBy) -> Vec<Event> {
    let kept = Fate::Kept { files: Paths::default(), reason: KeptFor::Review, has_patch: true };
    let held = workspace(1, [ReviewRequired(by), KeepingRequested(KeptFor::Review), WorkSettled(kept)]);
    [in_worktree(Ending::Completed), then(1, [cleaned_up()]), held].concat()
}

#[test]
fn work_is_applied_only_if_its_child_completed_and_is_proven_gone() {
    let (gone, confirmed) = (|| saw(1, cleaned_up()), "sa-1 CleanupConfirmed(Receipt)");
    check([in_worktree(Ending::Completed)], gone(), &[confirmed, "sa-1 IntegrationRequested"]);
    check([in_worktree(Ending::Stopped(Cause::Stop))], gone(), &[confirmed, "sa-1 KeepingRequested(Unfinished)"]);
    check(
        [in_worktree(Ending::Completed)],
        saw(1, ChildEvent::CleanupUnconfirmed(Doubt::Overdue)),
        &["sa-1 CleanupUnconfirmed(Overdue)", "sa-1 WorkSettled"],
    );
}

#[test]
fn work_that_needs_a_review_is_kept() {
    check(
        [in_worktree(Ending::Completed), workspace(1, [ReviewRequired(RequiredBy::Caller)])],
        saw(1, cleaned_up()),
        &["sa-1 CleanupConfirmed(Receipt)", "sa-1 KeepingRequested(Review)"],
    );
}

#[test]
fn a_model_cannot_waive_a_review_that_the_user_requires() {
    let apply = |how| Input::Dispose(Handle(1), how, REQUEST);
    let applied = ["sa-1 DisposalReceived", "sa-1 IntegrationRequested"];
    check([held_for_review(RequiredBy::Caller)], apply(Disposal::ApplyForModel), &applied);
    check([held_for_review(RequiredBy::User)], apply(Disposal::ApplyForModel), &["refused: Denied"]);
    check([held_for_review(RequiredBy::User)], apply(Disposal::Apply { with_markers: false }), &applied);
}

#[test]
fn an_integration_that_a_crash_cut_short_is_not_tried_again() {
    let applying = workspace(1, [IntegrationRequested { with_markers: false }]);
    check(
        [in_worktree(Ending::Completed), then(1, [cleaned_up()]), applying],
        new_daemon(),
        &["DaemonStarted", "sa-1 KeepingRequested(Crash)"],
    );
}

#[test]
fn a_second_writer_in_a_checkout_waits_for_the_first() {
    let lease = |checkout| LeaseRequired { checkout: text(checkout), file: text("lease") };
    let writer_in = |checkout| {
        let placements = vec![Placement { heir_of: None, events: vec![lease(checkout)] }];
        admit(Admission { placements, ..admission([task()]) })
    };
    let first = || [working(1, task()), workspace(1, [lease("/a"), LeaseAcquired])];
    check(first(), writer_in("/a"), &["sa-2 Admitted", "sa-2 LeaseRequired"]);
    check(first(), writer_in("/b"), &["sa-2 Admitted", "sa-2 LeaseRequired", "sa-2 LaunchStarted"]);
}

#[test]
fn a_gated_commit_needs_the_right_certificate_while_that_is_fresh() {
    let token = Hash::of(b"certificate");
    let stated = || {
        [working(1, task()), workspace(1, [GateAssigned(text("/plans")), Hypothesized { number: 1, evidence: body() }])]
            .concat()
    };
    let certified = || workspace(1, [VerificationRequested { number: 1, token }, Certified { fingerprint: token }]);
    let commit = |token, after_ms| {
        let input = Input::Gate(Handle(1), GateStep::Commit { number: 1, token, change: body() });
        move |view: &mut View| decision(step(view, Some(input), START.plus(after_ms)))
    };
    check([stated(), certified()], commit(token, 0), &["sa-1 CommitRequested"]);
    check([stated()], commit(token, 0), &["refused: Conflict"]);
    check([stated(), certified()], commit(Hash::of(b"another"), 0), &["refused: Conflict"]);
    check([stated(), certified()], commit(token, CERTIFICATE_LIFE_MS), &["refused: Conflict"]);
}
