//! The sample journal's worktrees, lease and gated commits.

use super::*;

impl<K: FnMut(&str) -> Body> History<K> {
    pub(super) fn worktrees(&mut self) {
        use WorkspaceEvent::*;
        let worktree = Worktree {
            name: RunId(Uuid::from_u128(0x77)),
            path: text("/worktrees/first"),
            cwd: text("/worktrees/first/src"),
            checkout: text("/project"),
            repository: text("/project/.git"),
        };
        let (base, files) = ("4b825dc6".repeat(5), Paths { count: 2, named: text("src/a.rs\nsrc/b.rs") });
        let one = |name| Paths { count: 1, named: text(name) };
        let kept = |reason| WorkSettled(Fate::Kept { files: files.clone(), reason, has_patch: true });
        let prepared = WorktreePrepared { base: base.clone(), omitted: one("vendor") };
        let conflict = kept(KeptFor::Conflict(one("src/a.rs")));
        let failure = KeptFor::Failure(text("a merge is in progress in /project"));
        let (apply, mark) = (IntegrationRequested { with_markers: false }, IntegrationRequested { with_markers: true });
        let stories = [
            (vec![WorktreeAssigned(worktree.clone()), prepared.clone()], vec![apply.clone(), conflict.clone()]),
            (
                vec![WorktreeAssigned(worktree.clone()), prepared.clone()],
                vec![
                    KeepingRequested(KeptFor::Unfinished),
                    kept(KeptFor::Unfinished),
                    WorktreeHandedOver(Handle(self.child.0 + 3)),
                ],
            ),
            (
                vec![WorktreeInherited { worktree: worktree.clone(), base }],
                vec![
                    apply.clone(),
                    conflict,
                    mark,
                    WorkSettled(Fate::Integrated { files: files.clone(), marked: one("src/a.rs") }),
                    WorktreeRemoved,
                ],
            ),
            (vec![WorktreeAssigned(worktree.clone())], vec![WorkSettled(Fate::Unchanged), WorktreeRemoved]),
            (
                vec![WorktreeAssigned(worktree), prepared],
                vec![
                    kept(KeptFor::Doubt),
                    KeepingRequested(KeptFor::Crash),
                    kept(KeptFor::Repositories(one("vendor"))),
                    apply,
                    kept(failure),
                    WorkDiscarded,
                    WorktreeRemoved,
                ],
            ),
        ];
        for (before, after) in stories {
            self.admit(|launch| launch.isolation = Isolation::Worktree);
            self.add(before.into_iter().map(Workspace));
            self.start();
            self.answer(StopReason::Stop, "Changed.");
            self.end(Ending::Completed);
            self.add(after.into_iter().map(Workspace));
        }
    }

    /// Events that came after the first release.
    pub(super) fn private_worktrees(&mut self) {
        use WorkspaceEvent::*;
        let one = |name| Paths { count: 1, named: text(name) };
        let (path, checkout, repository) = (text("/worktrees/second"), text("/project"), text("/project/.git"));
        let worktree = Worktree { name: RunId(Uuid::from_u128(0x78)), cwd: path.clone(), path, checkout, repository };
        let before = [
            WorktreeAssigned(worktree),
            SharingAllowed,
            SetupAssigned(text(r#"["npm","ci"]"#)),
            WorktreeLacks(text("the worktree lacks node_modules, since reading failed")),
            WorktreePrepared { base: "4b825dc6".repeat(5), omitted: Paths::default() },
        ];
        let apply = IntegrationRequested { with_markers: false };
        let kept = |reason| [apply.clone(), WorkSettled(Fate::Kept { files: one("a"), reason, has_patch: true })];
        let extras = Extras {
            files: one("results.csv"),
            folder: text("/journal/work/second/files"),
            branches: one("refs/heads/fix"),
            commits: one("refs/subagents/00000000"),
        };
        let doubts = [KeptFor::TakesBack(one("a")), KeptFor::LeftItsStart, KeptFor::CheckoutMoved(text("release"))];
        let integrated = WorkSettled(Fate::Integrated { files: one("a"), marked: Paths::default() });
        let request = DisposalReceived(RequestId(Uuid::from_u128(0x79)));
        let stories: [Vec<_>; 2] = [
            doubts
                .into_iter()
                .flat_map(kept)
                .chain([request, apply.clone(), ExtrasSaved(extras), integrated])
                .collect(),
            kept(KeptFor::WorktreeDeleted).into_iter().chain([apply.clone(), WorkSettled(Fate::Lost)]).collect(),
        ];
        for after in stories {
            self.admit(|launch| launch.isolation = Isolation::Auto);
            self.add(before.clone().map(Workspace));
            self.start();
            self.answer(StopReason::Stop, "Changed.");
            self.end(Ending::Completed);
            self.add(after.into_iter().chain([WorktreeRemoved]).map(Workspace));
        }
    }

    pub(super) fn reviewed_work(&mut self) {
        use WorkspaceEvent::*;
        let files = Paths { count: 1, named: text("a") };
        let (path, checkout, repository) = (text("/worktrees/third"), text("/project"), text("/project/.git"));
        let worktree = Worktree { name: RunId(Uuid::from_u128(0x7a)), cwd: path.clone(), path, checkout, repository };
        let kept = |reason| WorkSettled(Fate::Kept { files: files.clone(), reason, has_patch: true });
        self.admit(|launch| launch.isolation = Isolation::Worktree);
        let before = [
            WorktreeInherited { worktree, base: "4b825dc6".repeat(5) },
            RefreshRequested,
            ReviewRequired(RequiredBy::User),
            CheckAssigned { name: text("test"), required_by: RequiredBy::Caller, timeout_ms: 600_000 },
            WorktreeRefreshed { conflicts: files.clone() },
        ];
        self.add(before.map(Workspace));
        self.start();
        self.answer(StopReason::Stop, "Resolved.");
        let passed = CheckResult::Passed { files: files.clone(), tree: Some("4b825dc6".repeat(5)) };
        for result in [CheckResult::Failed(text("it exited with code 1")), passed] {
            self.add([CheckRequested, CheckFinished(result)].map(Workspace));
        }
        self.end(Ending::Completed);
        for reason in [KeptFor::CheckFailed, KeptFor::Unchecked, KeptFor::Unresolved(files.clone()), KeptFor::Review] {
            self.add([KeepingRequested(reason.clone()), kept(reason)].map(Workspace));
        }
        let after = [
            IntegrationRequested { with_markers: false },
            WorkSettled(Fate::Integrated { files: files.clone(), marked: Paths::default() }),
            WorktreeRemoved,
            UndoRequested,
            UndoInterrupted,
            UndoFailed(KeptFor::Crash),
            UndoRequested,
            kept(KeptFor::Undone),
            WorkDiscarded,
            WorktreeRemoved,
        ];
        self.add(after.map(Workspace));
    }

    pub(super) fn gated_writer(&mut self) {
        use WorkspaceEvent::*;
        self.admit(|launch| (launch.isolation, launch.gated) = (Isolation::Auto, true));
        let lease = LeaseRequired { checkout: text("/project"), file: text("/leases/project.subagent-lock") };
        let declined = WorktreeDeclined(text("/project is not in a Git repository"));
        self.add([declined, lease, GateAssigned(text("/desks/project")), LeaseAwaited, LeaseAcquired].map(Workspace));
        self.start();
        let evidence = (self.keep)(r#"[{"kind":"file_contains","path":"a","text":"old"}]"#);
        let change = (self.keep)(r#"{"operations":[{"kind":"delete","path":"a"}]}"#);
        let (token, fingerprint) = (Hash::of(b"token"), Hash::of(b"old"));
        let verify =
            |number| [Hypothesized { number, evidence }, VerificationRequested { number, token }].map(Workspace);
        self.add(verify(1));
        self.add([Refuted(text("a: there is no such file")), HypothesisAborted { number: 1 }].map(Workspace));
        let outcomes = [
            vec![CommitSettled(CommitOutcome::Void(text("a has changed")))],
            vec![CommitSettled(CommitOutcome::Committed(Paths { count: 1, named: text("a") }))],
            vec![CommitInterrupted, CommitSettled(CommitOutcome::RolledBack(text("a crash cut it short")))],
        ];
        for (number, outcome) in (2..).zip(outcomes) {
            self.add(verify(number));
            self.add(
                [Certified { fingerprint }, CommitRequested { number, change }]
                    .into_iter()
                    .chain(outcome)
                    .map(Workspace),
            );
        }
        self.end(Ending::Stopped(Cause::DaemonLost));
        self.add([Workspace(LeaseReleased)]);
    }
}
