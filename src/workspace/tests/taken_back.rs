//! Work that would undo what was in the checkout before it.

use super::*;

fn dirty() -> Bench {
    let bench = Bench::new("echo old > gone; echo run > tool; echo one > other");
    bench.sh("echo two >> other; git commit -qam second
              sed s/^5$/mine/ lines > new; mv new lines; echo 'my last line' >> lines; rm gone; chmod +x tool
              seq 100 120 > draft");
    bench
}

/// Changes a file in place, as Pi's `edit` does.
fn edit(script: &str, file: &str) -> String {
    format!("sed '{script}' {file} > ../edited; cat ../edited > {file}")
}

#[test]
fn discarding_the_users_changes_is_noticed() {
    let cases: [(&str, &[&str]); 12] = [
        ("git reset -q --hard", &["gone", "lines", "tool"]),
        ("git stash -qu", &["draft", "gone", "lines", "tool"]),
        ("git clean -qfd", &["draft"]),
        ("git clean -qfd; echo other > draft", &["draft"]),
        (": > draft", &["draft"]),
        ("git rm -qf lines", &["lines"]),
        ("git checkout -q gone; echo more >> gone", &["gone"]),
        ("git checkout -q lines; echo child >> lines", &["lines"]),
        (
            "git checkout -q lines; sed -i.old s/^5$/child/ lines; echo child >> lines; git commit -qm x lines",
            &["lines"],
        ),
        ("git checkout -q lines; git mv lines moved", &["lines"]),
        (&edit("s/mine/5/", "lines"), &["lines"]),
        (&edit("/my last/d; s/^1$/child/", "lines"), &["lines"]),
    ];
    for (script, files) in cases {
        let bench = dirty();
        let child = bench.launch(script);
        assert_eq!(
            child.worktree.takes_back(&child.work()).unwrap(),
            files.iter().map(Path::new).collect::<Vec<_>>(),
            "{script}"
        );
    }
}

#[test]
fn building_on_them_is_not() {
    for script in [
        "echo child >> lines; echo child >> draft",
        "git stash -qu; echo child >> other; git stash pop -q",
        "git add -A; git commit -qm all",
        "mkdir docs; mv draft docs/final; echo child >> docs/final; git mv lines moved",
        "sed -i.old 's/my last line/my final last line/' lines",
        "echo unrelated > gone; git rm -q other",
        &edit("s/mine/improved/; s/my last line/finished/", "lines"),
        &format!("{}; echo '  my last line' > extracted", edit("/my last/d", "lines")),
    ] {
        let bench = dirty();
        let child = bench.launch(script);
        assert_eq!(child.worktree.takes_back(&child.work()).unwrap(), [] as [PathBuf; 0], "{script}");
    }
}

#[test]
fn leaving_the_starting_commit_counts_only_if_its_work_is_left_too() {
    for (script, has_left) in [
        ("git checkout -q HEAD~", true),
        ("git reset -q --keep HEAD~", true),
        ("git checkout -q --orphan fresh; git rm -qf other", true),
        ("git revert --no-edit HEAD", false),
        ("echo three >> other; git commit -q --amend -m better other", false),
        ("git reset -q --soft HEAD~", false),
    ] {
        let bench = dirty();
        let child = bench.launch(script);
        assert_eq!(child.worktree.left_its_start(&child.work()).unwrap(), has_left, "{script}");
    }
}
