//! Showing work, resolving its conflicts, and undoing it.

use super::*;

fn undo(bench: &Bench) -> (Child, Integration) {
    let child = bench.launch("");
    let undone = child.worktree.undo(&bench.record(), &bench.root).unwrap();
    (child, undone)
}

#[test]
fn an_undo_restores_every_kind_of_change_and_the_work_applies_again() {
    let bench = Bench::new(
        r"mkdir dir; echo x > dir/x; printf '\0' > binary; ln -s lines link; printf '.env\nplans' > .gitignore",
    );
    bench.sh("echo private > draft; chmod 600 draft");
    let before = listing(&bench.root);
    let child = bench.launch(
        r"mv lines moved; rm -r dir draft link; echo file > dir; printf '\0\1' > binary; chmod +x binary
                               mkdir plans; echo plan > plans/next; echo A=1 > .env",
    );
    assert_eq!(bench.apply(&child, &child.work_with(&["plans/next", ".env"]), false).unwrap(), APPLIED);
    let (after, state) = (listing(&bench.root), bench.git_state());
    let (again, undone) = undo(&bench);
    assert_eq!((undone, listing(&bench.root), bench.git_state()), (APPLIED, before, state));
    assert_eq!(bench.integrate(&again), APPLIED);
    assert_eq!(listing(&bench.root), after);
}

#[test]
fn an_undo_keeps_later_edits_and_changes_nothing_if_they_collide() {
    let bench = Bench::new("");
    assert_eq!(bench.integrate(&bench.launch("echo child >> lines; echo child > new")), APPLIED);
    bench.sh("sed 1s/1/user/ lines > next; mv next lines; echo user >> new; git add -A; git commit -qm all");
    let before = listing(&bench.root);
    assert_eq!((undo(&bench).1, listing(&bench.root)), (conflict("new"), before));
    bench.sh("echo child > new");
    assert_eq!(undo(&bench).1, APPLIED);
    assert_eq!(bench.sh("ls; grep [a-z] lines"), "lines\nuser\n");
}

#[test]
fn a_refresh_shows_the_conflicts_and_only_their_resolution_lands() {
    let bench = Bench::new(r"printf '\0' > binary; echo x > doomed");
    let child = bench.launch(r"echo child >> lines; printf '\0child' > binary; echo edit >> doomed; touch own");
    assert_eq!(child.worktree.refresh(&child.work()).unwrap(), [] as [PathBuf; 0]);
    bench.sh(r"echo user >> lines; printf '\0user' > binary; rm doomed; echo user > later");
    let (before, conflicts) = (listing(&bench.root), child.worktree.refresh(&child.work()).unwrap());
    assert_eq!((conflicts, listing(&bench.root)), (["binary", "doomed", "lines"].map(PathBuf::from).into(), before));
    let seen = bench.sh_in(&child.dir, "tail -5 lines; cat later binary binary.subagent");
    assert_eq!(seen, "<<<<<<< checkout\nuser\n=======\nchild\n>>>>>>> subagent\nuser\n\0user\0child");
    assert_eq!(child.worktree.unresolved(&child.work()).unwrap(), ["binary.subagent", "lines"].map(Path::new));
    bench.sh_in(&child.dir, "mv binary.subagent binary; rm doomed; { seq 40; echo child; } > next; mv next lines");
    let work = child.work();
    assert_eq!(
        (child.worktree.unresolved(&work).unwrap(), child.worktree.takes_back(&work).unwrap()),
        (vec![], vec![])
    );
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(listing(&bench.root), listing(&child.dir));
}

#[test]
fn a_diff_has_numbered_lines_and_describes_what_it_cannot_show() {
    let bench = Bench::new("seq 100 120 > old; echo x > gone");
    let child = bench.launch(
        r"sed '2s/.*/two\x1b/' lines > next; mv next lines; echo end >> lines; mv old moved; rm gone
                               printf '\0\1' > binary; yes | head -c 2000000 > huge; seq 3000 > long",
    );
    let diff = child.worktree.diff(&child.work()).unwrap();
    let described: Vec<_> = diff
        .files
        .iter()
        .map(|it| format!("{} +{} -{} {}", it.path, it.added, it.removed, it.remarks.join("; ")))
        .collect();
    let expected = [
        "binary +0 -0 new; binary, 2 bytes",
        "gone +0 -1 deleted",
        "huge +0 -0 new; too large to show, 2000000 bytes",
        "lines +2 -1 ",
        "long +3000 -0 new; 1000 more lines not shown",
        "moved +0 -0 moved from old",
    ];
    assert_eq!(described, expected);
    assert!(diff.files[3].lines.starts_with("  1 1\n- 2 2\n+ 2 two"), "{}", diff.files[3].lines);
    assert!(
        diff.files[3].lines.ends_with("    ...\n 38 38\n 39 39\n 40 40\n+41 end")
            && !diff.files[3].lines.contains('\x1b')
    );
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.record().diff().unwrap().files[3], diff.files[3]);
}
