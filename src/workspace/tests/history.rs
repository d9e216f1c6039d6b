//! The child's own repository, and what comes out of it.

use super::*;

#[test]
fn the_child_has_the_users_settings_hooks_and_excludes_and_cannot_change_them() {
    let bench = Bench::new("");
    bench.sh(r#"git remote add origin https://user:token@localhost/r; git tag v1; echo scratch > .git/info/exclude
        printf '#!/bin/sh\necho hooked >> $1\n' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg
        printf '[user]\nemail=work@localhost\n' > ~/work; git config --global "includeIf.gitdir:$PWD/.path" ~/work"#);
    let before = bench.sh("cat .git/config .git/hooks/commit-msg");
    let child = bench.launch("touch scratch; git add -A; git commit -q --allow-empty -m child");
    let seen = bench.sh_in(&child.dir, "git remote; git tag; git log -1 --format='%ae %s' --name-only");
    assert_eq!(seen, "origin\nv1\nwork@localhost child hooked\n");
    bench.sh_in(
        &child.dir,
        "! grep -r token .git/config; git config user.name other; echo > .git/hooks/commit-msg; git tag -d v1",
    );
    assert_eq!(bench.sh("cat .git/config .git/hooks/commit-msg; git tag"), before + "v1\n");
}

#[test]
fn no_snapshot_reaches_the_users_objects() {
    let bench = Bench::new("");
    bench.sh("echo private > notes; echo edit >> lines");
    let objects = "git cat-file --batch-all-objects --batch-check";
    let before = bench.sh(objects);
    let child = bench.launch("echo child > new; git add -A; git stash -q; git stash apply -q");
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(child.worktree.publish_commits().unwrap(), Default::default());
    assert_eq!(bench.sh(objects), before);
    let folder = bench.home.join("aside");
    assert_eq!(child.worktree.set_aside(&child.work(), &folder).unwrap(), [Path::new("stash-0.patch")]);
    assert_eq!(bench.sh("git clone -q . ../clean; cd ../clean; git apply ../aside/stash-0.patch; cat new"), "child\n");
}

#[test]
fn branches_appear_beside_the_users_and_other_commits_stay_reachable() {
    let bench = Bench::new("");
    bench.sh("git branch release");
    let child = bench.launch(
        "commit() { git commit -q --allow-empty -m $1; }; start=$(git rev-parse HEAD)
         commit on-main; git checkout -q release; commit on-release
         for name in fix taken deep/er; do git checkout -qb $name $start; commit on-$name; done; git tag -am tag v2
         git checkout -q $start; commit abandoned; git checkout -q $start",
    );
    bench.sh("git branch taken; git branch deep");
    let users = "git rev-parse main release taken deep";
    let (before, published) = (bench.sh(users), child.worktree.publish_commits().unwrap());
    assert_eq!(published.branches, ["refs/heads/fix", "refs/heads/taken-2", "refs/tags/v2"]);
    assert_eq!(child.worktree.publish_commits().unwrap(), published);
    child.worktree.remove().unwrap();
    bench.sh("git gc -q --prune=now; git fsck");
    let saved = bench.sh(&format!("git log --no-walk --format=%s {} | sort", published.commits.join(" ")));
    assert_eq!((saved.as_str(), bench.sh(users)), ("abandoned\non-deep/er\non-main\non-release\n", before));
}

#[test]
fn a_subagents_work_outlasts_its_leads_repository() {
    let mut bench = Bench::new("");
    bench.sh("echo draft > draft");
    let lead = bench.launch("echo lead >> lines; git commit -qam lead");
    let root = std::mem::replace(&mut bench.root, lead.dir.clone());
    let Child { worktree, prepared, dir } =
        bench.launch("echo hand >> draft; git checkout -qb hand; git commit -q --allow-empty -m hand");
    bench.root = root;
    assert_eq!(bench.integrate(&lead), APPLIED);
    let (place, checkout) = (worktree.place.clone(), lead.worktree.checkout.clone());
    lead.worktree.remove().unwrap();
    drop(worktree);
    let hand = Child { worktree: Worktree::hold(&bench.git(), place, checkout).unwrap(), prepared, dir };
    assert_eq!(bench.integrate(&hand), APPLIED);
    hand.worktree.publish_commits().unwrap();
    assert_eq!(bench.sh("cat draft; git log --format=%s hand"), "draft\nhand\nhand\nlead\nfirst\n");
}

#[test]
fn a_worktree_of_the_first_release_is_migrated() {
    let bench = Bench::new("");
    let place = Place { agent_dir: bench.home.join("agent"), name: RunId(uuid::Uuid::new_v4()) };
    let (dir, name) = (place.path(), place.name);
    bench.sh(&format!(
        "echo draft > draft; tree=$(export GIT_INDEX_FILE=../index; git add -A; git write-tree)
         base=$(git commit-tree -p HEAD -m 'Uncommitted changes of the caller' $tree)
         git update-ref refs/pi-subagents/{name} $base; git worktree add -q --detach --lock {0} $base
         mkdir {0}.state; cp -p .git/worktrees/{name}/index {0}.state; cd {0}; echo child >> draft; touch new",
        dir.display()
    ));
    let worktree = Worktree::hold(&bench.git(), place, Checkout::find(&bench.git(), &bench.root).unwrap()).unwrap();
    let child =
        Child { worktree, prepared: Prepared { head: String::new(), omitted: Vec::new(), lacks: Vec::new() }, dir };
    assert_eq!(child.work().files(), ["draft", "new"].map(Path::new));
    assert_eq!(
        bench.sh_in(&child.dir, "test -d .git; git log --format=%s; git status --short"),
        "first\nAM draft\n?? new\n"
    );
    assert_eq!(bench.integrate(&child), APPLIED);
    child.worktree.remove().unwrap();
    assert_eq!(bench.sh("cat draft; ls .git/worktrees; git for-each-ref refs/pi-subagents"), "draft\nchild\n");
}
