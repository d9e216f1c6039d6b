//! What a worktree starts from, and that every kind of change comes back.

use super::*;

const FILES: &str = r"mkdir -p dir/deep; echo a > a; echo b > dir/b; echo c > dir/deep/c; printf '\0\1\2' > binary
    echo run > tool; chmod +x tool; ln -s a link; echo '*.log' > .gitignore";

#[test]
fn every_kind_of_change_arrives() {
    let changes = [
        "echo more >> a",
        "echo b > a",
        ": > a; : > empty",
        "printf 'no newline' > a",
        "mkdir -p new/folder; echo x > new/folder/file",
        "rm a",
        "rm -r dir",
        "mv lines moved",
        "mv dir folder",
        "mv a A",
        "cp lines copy",
        "mv a swap; mv lines a; mv swap lines",
        "chmod +x a; chmod -x tool",
        "echo x > script; chmod +x script",
        r"printf '\0\377\376' > binary; head -c 30000 /dev/urandom > noise",
        "ln -s /nowhere dangling; ln -sfn dir link",
        "rm link a; echo file > link; ln -s lines a",
        "rm a; mkdir -p a/in; echo x > a/in/file",
        "rm -r dir; echo file > dir",
        "mv dir real; ln -s real dir",
        "rm link; mkdir link; echo x > link/file",
        r#"for name in 'a b' -rf '*' ':(top)x' 'é漢' '"q"' "$(printf 'new\nline')" "$(printf 't\tab')"; do echo x > "./$name"; done"#,
        #[cfg(target_os = "linux")]
        r#"echo x > "$(printf 'latin\351')""#,
        r"printf 'one\r\ntwo\r\n' > a",
        "echo one >> a; git commit -qam one; git rm -q tool; git commit -qm two; echo staged > s; git add s; echo loose > l",
        "echo kept > wanted.log; git add -f wanted.log",
        "git update-index --assume-unchanged a; echo hidden >> a; touch $(git rev-parse --git-path index.lock)",
    ];
    for change in changes {
        let bench = Bench::new(FILES);
        let child = bench.launch(change);
        let before = listing(&bench.root);
        // The patch must say the same as the integration.
        bench.sh("cp -a . ../patched");
        child.worktree.keep(&child.work()).unwrap();
        bench.sh(&format!("cd ../patched; git apply {}", child.worktree.place.patch().display()));
        assert_eq!(bench.integrate(&child), APPLIED, "{change}");
        assert_ne!(listing(&bench.root), before, "{change}");
        assert_eq!(listing(&bench.root), listing(&child.dir), "{change}");
        assert_eq!(listing(&bench.home.join("patched")), listing(&child.dir), "{change}");
    }
}

#[test]
fn a_worktree_starts_from_the_files_as_they_are() {
    let bench = Bench::new(&format!("{FILES}; echo 1 > assumed; echo 1 > skipped"));
    bench.sh("echo stashed >> a; git stash -q; echo staged >> a; git add a; echo loose >> a; rm dir/b; echo new > new
              echo later > intended; git add -N intended; echo secret > x.log; echo forced > y.log; git add -f y.log
              git update-index --assume-unchanged assumed; git update-index --skip-worktree skipped
              echo 2 > assumed; echo 2 > skipped");
    let child = bench.launch("");
    let truth = "git status --short --branch; git log --format=%H%d; git diff; git diff --cached; git ls-files -v";
    assert_eq!(bench.sh_in(&child.dir, truth), bench.sh(truth));
    assert_eq!(bench.sh_in(&child.dir, "git stash list"), "");
    let mut expected = listing(&bench.root);
    expected.remove(Path::new("x.log"));
    assert_eq!(listing(&child.dir), expected);
    assert!(child.work().files().is_empty());
    bench.sh_in(&child.dir, "echo 3 >> assumed; echo 3 >> skipped; echo noise > build.log");
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.sh("cat assumed skipped; ls *.log"), "2\n3\n2\n3\nx.log\ny.log\n");
}

#[test]
fn a_file_that_the_child_only_untracks_is_not_deleted() {
    let bench = Bench::new("echo key > .env");
    let child = bench.launch("echo .env > .gitignore; git rm -q --cached .env; git add -A; git commit -qm hide");
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.read(".env"), "key\n");
}

#[test]
fn a_wiped_worktree_deletes_nothing() {
    let bench = Bench::new(FILES);
    let child = bench.launch("find . -mindepth 1 -delete");
    assert!(matches!(child.worktree.capture(&[]).unwrap(), Captured::Nothing));
    bench.sh_in(&child.dir, "echo late > new");
    let Captured::Remains(work) = child.worktree.capture(&[]).unwrap() else { panic!("nothing remains") };
    assert_eq!(work.files(), [Path::new("new")]);
}

#[test]
fn kept_work_outlasts_its_worktree() {
    let bench = Bench::new(FILES);
    let child = bench.launch("echo more >> a; rm tool");
    child.worktree.keep(&child.work()).unwrap();
    fs::remove_dir_all(&child.dir).unwrap();
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.sh("git status --short"), " M a\n D tool\n");
}

#[test]
fn files_that_only_look_deleted_stay() {
    for change in ["echo draft >> .gitignore", "git sparse-checkout set other"] {
        let bench = Bench::new(FILES);
        bench.sh("echo mine > draft");
        assert!(bench.launch(change).work().changes.iter().all(|change| change.new.is_some()), "{change}");
    }
}

/// Run it with `TMPDIR` on a file system that ignores case to test the rest of this.
#[test]
fn a_rename_of_letter_case_arrives() {
    let bench = Bench::new("mkdir dir; echo x > dir/x; echo r > readme; echo n > notes");
    bench.sh("git config core.ignoreCase true");
    let child = bench.launch("mv readme t; mv t README; git mv notes Notes; echo more >> Notes; mv dir t; mv t Dir");
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.sh("LC_ALL=C ls; cat Notes Dir/x"), "Dir\nNotes\nREADME\nlines\nn\nmore\nx\n");
    assert_eq!(bench.launch("").worktree.undo(&bench.record(), &bench.root).unwrap(), APPLIED);
    assert_eq!(bench.sh("ls; cat notes dir/x"), "dir\nlines\nnotes\nreadme\nn\nx\n");
}

#[test]
fn permissions_and_line_endings_of_the_users_files_stay() {
    for (setting, ending) in [("input", "\r\n"), ("true", "\n"), ("true", "\r\n"), ("false", "\r\n")] {
        let bench = Bench::new(&format!("git config core.autocrlf {setting}; printf 'a{ending}b{ending}' > text"));
        bench.sh("git config core.safecrlf true; chmod 600 text");
        let child = bench.launch("sed s/a/A/ text > new; mv new text; chmod +x text");
        assert_eq!(bench.integrate(&child), APPLIED);
        assert_eq!(bench.read("text"), format!("A{ending}b{ending}"), "autocrlf={setting}");
        assert_eq!(bench.root.join("text").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[test]
fn filtered_files_are_plain_on_both_sides() {
    let bench = Bench::new(
        "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
         echo 'secret filter=rot' > .gitattributes; echo hello > secret",
    );
    let child = bench.launch("grep -q hello secret; echo world >> secret");
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.read("secret"), "hello\nworld\n");
}

#[test]
fn hooks_settings_and_variables_have_no_say() {
    let mut bench = Bench::new("echo '* merge=mine diff=mine' > .gitattributes");
    let trap = bench.home.join("trap").display().to_string();
    bench.sh(&format!(
        "printf '#!/bin/sh\\ntouch {trap}.sprung\\nexit 1\\n' > {trap}; chmod +x {trap}
         git config core.splitIndex true; git update-index --split-index
         for hook in post-checkout pre-commit post-index-change reference-transaction; do cp {trap} .git/hooks/$hook; done
         for key in gpg.program diff.external diff.mine.textconv diff.mine.command merge.mine.driver core.fsmonitor
           do git config $key {trap}; done
         for key in commit.gpgSign diff.noprefix core.ignoreStat user.useConfigOnly; do git config $key true; done
         git config color.ui always; git config diff.context 0; git config merge.default mine; rm ~/.gitconfig"
    ));
    let elsewhere = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_EXTERNAL_DIFF"];
    bench.env.extend(elsewhere.map(|name| (name.into(), trap.clone())));
    bench.sh("echo dirty > new");
    let child = bench.launch("echo child >> lines");
    bench.sh("sed 1s/1/user/ lines > new; mv new lines");
    child.worktree.keep(&child.work()).unwrap();
    assert!(
        fs::read_to_string(child.worktree.place.patch()).unwrap().contains("+++ b/lines\n@@ -38,3 +38,4 @@\n 38\n")
    );
    assert_eq!(bench.integrate(&child), APPLIED);
    assert!(bench.read("lines").starts_with("user\n") && bench.read("lines").ends_with("child\n"));
    child.worktree.remove().unwrap();
    assert!(!bench.home.join("trap.sprung").exists());
}

#[test]
fn a_snapshot_survives_gc_and_removal_leaves_nothing() {
    let bench = Bench::new("");
    let state = "git for-each-ref; git worktree list; ls ../agent/subagents/worktrees 2>/dev/null || true";
    let before = bench.sh(state);
    bench.sh("echo uncommitted > new; git add new");
    let child = bench.launch("echo child >> new; mkdir -p cache/x; touch cache/x/y; chmod -R a-w cache");
    bench.sh("git reset -q; git reflog expire --expire=now --all; git gc -q --prune=now");
    bench.sh_in(&child.dir, "git diff --cached | grep -q uncommitted; git gc -q --prune=now");
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.read("new"), "uncommitted\nchild\n");
    let (place, checkout) = (child.worktree.place.clone(), child.worktree.checkout.clone());
    child.worktree.remove().unwrap();
    assert_eq!(bench.sh(state), before);
    Worktree::hold(&bench.git(), place, checkout).unwrap().remove().unwrap();
    assert_eq!(bench.sh(state), before);
}

#[test]
fn removal_needs_no_lock_that_a_killed_git_left() {
    let bench = Bench::new("");
    let state = "git for-each-ref; git worktree list; find .git/refs -name '*.lock'";
    let before = bench.sh(state);
    for is_packed in [false, true] {
        let Child { worktree, .. } = bench.launch("");
        let (place, checkout, name) = (worktree.place.clone(), worktree.checkout.clone(), worktree.pin());
        drop(worktree);
        bench.sh(if is_packed { "git pack-refs --all" } else { "touch .git/packed-refs.lock" });
        bench.sh(&format!("mkdir -p .git/refs/pi-subagents; touch .git/{name}.lock"));
        Worktree::hold(&bench.git(), place, checkout).unwrap().remove().unwrap();
        assert_eq!(bench.sh(state), before);
        if !is_packed {
            // That one may be the user's git at work, so it must still be there.
            bench.sh("rm .git/packed-refs.lock");
        }
    }
}
