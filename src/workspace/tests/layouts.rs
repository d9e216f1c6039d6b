//! Repositories of other shapes, and those that cannot have a worktree.

use super::*;

const SUBMODULE: &str = "git init -q ../lib; (cd ../lib; echo 1 > file; git add .; git commit -qm lib)
    git submodule -q add ../lib vendor";

fn round_trip(bench: &Bench) {
    bench.sh("echo uncommitted > new");
    let child = bench.launch("echo child >> new");
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.read("new"), "uncommitted\nchild\n");
    child.worktree.remove().unwrap();
}

#[test]
fn a_linked_worktree_on_an_unpushed_branch_is_the_base() {
    let mut bench = Bench::new("");
    bench.sh("git worktree add -qb topic ../linked; cd ../linked; echo topic > only; git add .; git commit -qm topic");
    let main = std::mem::replace(&mut bench.root, bench.home.join("linked"));
    let untouched = listing(&main);
    bench.launch("grep -q topic only");
    round_trip(&bench);
    assert_eq!(listing(&main), untouched);
}

#[test]
fn other_repository_formats_work() {
    for (setup, checkout) in [
        ("git init -q --object-format=sha256 ../other; cd ../other; git commit -q --allow-empty -m none", "other"),
        ("git commit -q --allow-empty -m two; git clone -q --depth 1 file://$PWD ../other", "other"),
        ("git clone -q --bare . ../bare; git -C ../bare worktree add -q ../other", "other"),
        ("git clone -q --separate-git-dir ../apart . ../other", "other"),
        ("git checkout -q --detach", "project"),
        (SUBMODULE, "project/vendor"),
    ] {
        let mut bench = Bench::new("");
        bench.sh(setup);
        bench.root = bench.home.join(checkout);
        round_trip(&bench);
    }
}

#[test]
fn a_sparse_checkout_stays_sparse_and_loses_nothing() {
    let bench = Bench::new("mkdir in out; echo 1 > in/file; echo 1 > out/file");
    bench.sh("git sparse-checkout set --sparse-index in");
    let child = bench.launch("test ! -e out; echo 2 >> in/file");
    assert_eq!(child.worktree.capture(&child.prepared.base).unwrap().files(), [Path::new("in/file")]);
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.sh("git status --porcelain; ls"), " M in/file\nin\nlines\n");
}

#[test]
fn our_own_files_inside_the_repository_are_left_out() {
    let mut bench = Bench::empty();
    bench.root = bench.home.clone();
    bench.sh("git init -q; git commit -q --allow-empty -m none");
    bench.launch("");
    assert!(bench.launch("test ! -e agent").prepared.omitted.is_empty());
}

#[test]
fn changes_to_submodules_and_nested_repositories_are_named() {
    let bench = Bench::new(SUBMODULE);
    bench.sh("git init -q nested; echo dirty >> vendor/file");
    let child = bench.launch("git submodule -q update --init; echo child >> lines");
    assert_eq!(child.prepared.omitted, [Path::new("vendor"), Path::new("nested")]);
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.read("vendor/file"), "1\ndirty\n");
    for (change, name) in [
        ("echo x > vendor/stray", "vendor"),
        ("git submodule -q update --init; echo x >> vendor/file", "vendor"),
        ("git submodule -q update --init; echo x > vendor/new", "vendor"),
        ("git submodule -q update --init; git -C vendor commit -q --allow-empty -m moved", "vendor"),
        ("git rm -q vendor", "vendor"),
        ("rmdir vendor; echo file > vendor", "vendor"),
        ("git init -q fresh; echo x > fresh/file", "fresh"),
    ] {
        let child = bench.launch(change);
        assert_eq!(child.worktree.capture(&child.prepared.base).unwrap().beyond_reach, [Path::new(name)], "{change}");
    }
}

#[test]
fn what_is_unfit_is_refused_with_its_reason() {
    let refusal = |bench: &Bench, dir: &str| {
        Checkout::fit_for_worktree(&bench.git(), &bench.root.join(dir)).unwrap_err().to_string()
    };
    let mut bench = Bench::empty();
    assert!(refusal(&bench, "").ends_with("is not in a Git repository"));
    bench.sh("git init -qb main");
    assert!(refusal(&bench, "").ends_with("has no commit yet"));
    bench.sh("mkdir build src; echo build > .gitignore; git add .; git commit -qm first");
    assert!(refusal(&bench, "build").contains("ignores"));
    assert_eq!(Checkout::fit_for_worktree(&bench.git(), &bench.root.join("src")).unwrap().root, bench.root);
    let child = bench.launch("echo x > new");
    bench.sh("git checkout -qb side; git commit -q --allow-empty -m side; git checkout -q main
              git merge -q --no-ff --no-commit side");
    assert!(refusal(&bench, "").starts_with("a merge is in progress"));
    assert!(bench.try_integrate(&child, false).unwrap_err().to_string().starts_with("a merge is in progress"));
    bench.sh("mkdir ../old; printf '#!/bin/sh\\necho git version 2.34.1' > ../old/git; chmod +x ../old/git");
    bench.env[0].1 = bench.home.join("old").display().to_string();
    assert_eq!(refusal(&bench, ""), "worktrees need git 2.38 or later, and this is git version 2.34.1");
    bench.env[0].1 = bench.home.display().to_string();
    assert_eq!(refusal(&bench, ""), "git is not installed, or not on PATH");
}
