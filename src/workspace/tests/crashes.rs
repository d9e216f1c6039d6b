//! A transaction that is cut short after each of its steps.

use super::super::transaction::CheckoutLock;
use super::*;

const STEPS: [(&str, Option<&str>); 7] = [
    ("lines", Some("new")),
    ("made/deep/file", Some("new")),
    ("file", None),
    ("file/inside", Some("new")),
    ("dir/only", None),
    ("dir", Some("new")),
    ("link", Some("new")),
];

fn bench() -> Bench {
    Bench::new("echo old > file; chmod +x file; mkdir dir; echo old > dir/only; ln -s lines link")
}

fn crash_after(bench: &Bench, steps: usize) {
    let checkout_lock = CheckoutLock::of(&Checkout::find(&bench.git(), &bench.root).unwrap()).take().unwrap();
    let mut transaction = checkout_lock.begin(&bench.root, &bench.home.join("receipt"), 0o022).unwrap();
    for (path, content) in STEPS {
        let draft = content.map(|content| (transaction.scratch("draft"), content));
        draft.iter().for_each(|(draft, content)| fs::write(draft, content).unwrap());
        transaction.add(Path::new(path), draft.as_ref().map(|(draft, _)| draft.as_path())).unwrap();
    }
    transaction.apply_first(steps).unwrap();
    std::mem::forget(transaction);
}

fn recover(bench: &Bench) {
    CheckoutLock::of(&Checkout::find(&bench.git(), &bench.root).unwrap()).recover().unwrap();
    assert_eq!(bench.sh("ls .git/pi-subagents"), "lock\n");
}

#[test]
fn without_a_receipt_every_step_is_undone() {
    let bench = bench();
    let before = listing(&bench.root);
    for steps in 0..=STEPS.len() {
        crash_after(&bench, steps);
        assert_eq!(listing(&bench.root) == before, steps == 0);
        recover(&bench);
        assert_eq!(listing(&bench.root), before, "after {steps} steps");
    }
}

#[test]
fn with_a_receipt_the_change_stands() {
    let bench = bench();
    crash_after(&bench, STEPS.len());
    let after = listing(&bench.root);
    bench.sh("touch ../receipt");
    recover(&bench);
    assert_eq!(listing(&bench.root), after);
}

#[test]
fn a_rollback_spares_what_the_user_has_edited_since() {
    let bench = bench();
    crash_after(&bench, STEPS.len());
    bench.sh("echo mine > lines; echo mine > made/deep/file");
    recover(&bench);
    assert_eq!(bench.sh("cat lines made/deep/file file dir/only"), "mine\nmine\nold\nold\n");
}

#[test]
fn another_session_never_builds_on_half_a_change() {
    let bench = bench();
    let before = listing(&bench.root);
    crash_after(&bench, 4);
    assert_eq!(listing(&bench.launch("").dir), before);
}

#[test]
fn a_receipt_that_cannot_be_written_undoes_the_change() {
    let bench = bench();
    let (child, before) = (bench.launch("echo edit >> lines; rm file"), listing(&bench.root));
    let order = IntegrationOptions {
        receipt: &bench.home.join("absent/receipt"),
        with_markers: false,
        anywhere: false,
        record: &bench.record(),
        cwd: &bench.root,
    };
    child.worktree.integrate(&child.work(), &order).unwrap_err();
    assert_eq!(listing(&bench.root), before);
}
