//! Repositories of other shapes, and those that cannot have a worktree.

use super::*;

const SUBMODULE: &str = "git init -q ../lib; (cd ../lib; echo 1 > file; git add .; git commit -qm lib)
    git submodule -q add ../lib vendor";

fn round_trip(bench: &Bench) {
    bench.sh("echo uncommitted > new");
    let child = bench.launch("echo child >> new");
    let seen = bench.sh_in(
        &child.dir,
        "git rev-parse --show-toplevel; git status --short; git stash -qu; git stash pop -q >/dev/null; git fsck --no-dangling",
    );
    assert_eq!(seen, format!("{}\n?? new\n", child.dir.display()));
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
        ("git config extensions.worktreeConfig true; git config --worktree core.worktree $PWD", "project"),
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
    assert_eq!(child.work().files(), [Path::new("in/file")]);
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.sh("git status --porcelain; ls"), " M in/file\nin\nlines\n");
}

#[test]
fn git_crypt_works_and_its_key_stays_the_users() {
    if !is_installed("git-crypt") {
        return;
    }
    let bench = Bench::new("git-crypt init 2>&1; echo 'secret filter=git-crypt' > .gitattributes; echo hello > secret");
    let child = bench.launch("grep -q hello secret; echo world >> secret; git commit -qam more; git branch more");
    assert_eq!(bench.integrate(&child), APPLIED);
    child.worktree.publish_commits().unwrap();
    bench.sh_in(&child.dir, "rm -r .git/git-crypt/keys/*");
    assert_eq!(bench.sh("cat secret; git cat-file --filters more:secret"), "hello\nworld\n".repeat(2));
    assert!(bench.sh("git cat-file blob more:secret").contains("GITCRYPT"));
}

#[test]
fn git_lfs_works_and_stores_only_what_the_child_committed() {
    if !is_installed("git-lfs") {
        return;
    }
    for storage in ["lfs", "../../elsewhere"] {
        let bench = Bench::new(&format!(
            "git lfs install --local; git config lfs.storage {storage}; git lfs track '*.bin'; echo big > a.bin"
        ));
        bench.sh("echo untracked > draft.bin");
        let stored = || bench.sh(&format!("cat $(find .git/{storage}/objects -type f) | sort"));
        let child = bench.launch("grep -q big a.bin; grep -q untracked draft.bin; echo new > b.bin; git add b.bin
                                  git commit -qm new; git branch new; rm a.bin; git checkout -q a.bin; echo edit >> a.bin");
        assert_eq!(bench.integrate(&child), APPLIED);
        child.worktree.publish_commits().unwrap();
        assert_eq!((bench.sh("cat a.bin b.bin").as_str(), stored().as_str()), ("big\nedit\nnew\n", "big\nnew\n"));
    }
}

fn is_installed(program: &str) -> bool {
    let is_found = Command::new(program).arg("--version").output().is_ok();
    if !is_found {
        eprintln!("skipped, since {program} is not installed");
    }
    is_found
}

#[test]
fn a_partial_clone_fetches_with_the_users_variables() {
    let mut bench = Bench::new("mkdir out; echo far > out/file; git config uploadpack.allowFilter true");
    bench.sh("git clone -q --filter=blob:none --sparse file://$PWD ../partial; cd ../partial
              git sparse-checkout init --no-cone; echo '/*' > .git/info/sparse-checkout; git remote set-url origin nowhere:");
    let rewrite = format!("url.file://{}.insteadOf", bench.root.display());
    let variables = [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", &rewrite), ("GIT_CONFIG_VALUE_0", "nowhere:")];
    bench.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    bench.env.push(("GIT_ALLOW_PROTOCOL".into(), "file".into()));
    bench.root = bench.home.join("partial");
    bench.launch("grep -q far out/file");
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
        assert_eq!(child.work().beyond_reach, [Path::new(name)], "{change}");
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
    let checkout = Checkout::find(&bench.git(), &bench.root).unwrap();
    assert!(
        checkout
            .check_tracks(&bench.git(), &bench.root.join("src"))
            .unwrap_err()
            .to_string()
            .contains("tracks nothing")
    );
    bench.sh(
        r#"mkdir src/.pi; touch ../guard.ts; echo '{"extensions": ["../../../guard.ts"]}' > src/.pi/settings.json"#,
    );
    assert!(refusal(&bench, "src").contains("guard.ts by a relative path that leaves the repository"));
    bench.sh("git config filter.big.process 'git-absent filter-process'");
    let child = bench.launch("echo x > new");
    bench.sh("echo '.gitignore filter=big' > .git/info/attributes");
    assert_eq!(refusal(&bench, ""), "its Git filter big needs the program git-absent, which is not installed");
    bench.sh("rm .git/info/attributes");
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
