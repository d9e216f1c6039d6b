//! Edits made meanwhile, by the user and by other children.

use super::*;

fn set_line(number: u32, text: &str) -> String {
    format!("sed '{number}s/.*/{text}/' lines > next; mv next lines")
}

#[test]
fn eight_children_in_one_file_all_integrate() {
    let bench = Bench::new("");
    let children: Vec<_> = (1..=8).map(|child| bench.launch(&set_line(child * 4, &format!("child {child}")))).collect();
    bench.sh(&set_line(40, "user"));
    std::thread::scope(|scope| {
        for child in &children {
            scope.spawn(|| assert_eq!(bench.integrate(child), APPLIED));
        }
    });
    let line = |number| match number {
        40 => "user\n".to_owned(),
        4..=32 if number % 4 == 0 => format!("child {}\n", number / 4),
        _ => format!("{number}\n"),
    };
    assert_eq!(bench.read("lines"), (1..=40).map(line).collect::<String>());
}

#[test]
fn of_two_that_collide_one_is_kept_and_applies_later() {
    let bench = Bench::new("");
    let first = bench.launch(&set_line(5, "first"));
    let second = bench.launch(&format!("{}; echo x > other", set_line(5, "second")));
    assert_eq!(bench.integrate(&first), APPLIED);
    assert_eq!(bench.integrate(&second), conflict("lines"));
    bench.sh("git checkout -q lines");
    assert_eq!(bench.integrate(&second), APPLIED);
    assert_eq!(listing(&bench.root), listing(&second.dir));
}

#[test]
fn colliding_lines_can_be_applied_between_markers() {
    let bench = Bench::new("");
    let child = bench.launch(&set_line(2, "child"));
    bench.sh(&set_line(2, "user"));
    assert_eq!(bench.try_integrate(&child, true).unwrap(), Integration::Applied { marked: vec!["lines".into()] });
    assert!(bench.read("lines").starts_with("1\n<<<<<<< checkout\nuser\n=======\nchild\n>>>>>>> subagent\n3\n"));
}

#[test]
fn edits_follow_a_rename_and_outlast_a_commit() {
    let renames = ("mv lines moved", "echo edit >> lines");
    for (child, user) in [renames, (renames.1, renames.0), (renames.1, "git mv lines moved; git commit -qm move")] {
        let bench = Bench::new("");
        let child = bench.launch(child);
        bench.sh(user);
        assert_eq!(bench.integrate(&child), APPLIED);
        assert_eq!(bench.sh("ls; tail -1 moved"), "moved\nedit\n");
    }
}

#[test]
fn collisions_that_markers_cannot_show_touch_nothing() {
    let collisions = [
        ("rm lines", "echo edit >> lines", "lines"),
        ("echo edit >> lines", "rm lines", "lines"),
        (r"printf '\0child' > binary", r"printf '\0user' > binary", "binary"),
        ("mkdir new; echo x > new/file", "echo x > new", "new"),
        ("mkdir new; echo x > new/file", "mkdir ../outside; ln -s ../outside new", "new"),
        ("ln -s a new", "ln -s b new", "new"),
    ];
    for (child, user, path) in collisions {
        let bench = Bench::new(r"printf '\0' > binary");
        let child = bench.launch(&format!("{child}; echo x > other"));
        bench.sh(user);
        let before = listing(&bench.root);
        assert_eq!(bench.integrate(&child), conflict(path), "{user}");
        assert_eq!(bench.try_integrate(&child, true).unwrap(), conflict(path), "{user}");
        assert_eq!(listing(&bench.root), before);
    }
}

#[test]
fn ignored_files_are_never_overwritten() {
    let bench = Bench::new("printf 'local\\nout\\n*.o\\n' > .gitignore; mkdir dir; echo x > dir/x");
    bench.sh("echo mine > local; echo mine > dir/x.o; mkdir ../outside; ln -s ../outside out");
    assert_eq!(bench.integrate(&bench.launch("echo theirs > local; git add -f local")), conflict("local"));
    let before = listing(&bench.root);
    for (change, complaint) in [
        ("rm -r dir; echo file > dir", "cannot change dir: a folder with files in it is in the way"),
        ("mkdir out; echo x > out/x; git add -f out", "out is no folder"),
    ] {
        let child = bench.launch(&format!("echo edit >> .gitignore; rm lines; {change}"));
        let error = bench.try_integrate(&child, false).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
        assert_eq!(listing(&bench.root), before);
    }
    assert!(listing(&bench.home.join("outside")).is_empty());
}

#[test]
fn no_merge_driver_drops_a_side() {
    for attributes in [".git/info/attributes", ".gitattributes", "~/attributes"] {
        let bench = Bench::new("");
        bench.sh(&format!(
            "git config --global core.attributesFile ~/attributes; echo 'lines merge=ours' > {attributes}
             git config merge.ours.driver true; git config --global merge.text.driver true"
        ));
        let child = bench.launch(&set_line(1, "child"));
        bench.sh(&set_line(40, "user"));
        assert_eq!(bench.integrate(&child), APPLIED);
        assert_eq!(bench.sh("grep [a-z] lines"), "child\nuser\n", "{attributes}");
    }
}

#[test]
fn a_checkout_that_lost_the_starting_commit_gets_nothing() {
    for (user, moved_to) in [
        ("git checkout -q release", Some("release")),
        ("git reset -q --hard HEAD~", Some("main")),
        ("git checkout -qb topic; git commit -q --allow-empty -m more", None),
        ("git commit -q --amend -m reworded", None),
        ("git reset -q --soft HEAD~", None),
    ] {
        let bench = Bench::new("");
        bench.sh("git branch release; echo feature > feature; git add .; git commit -qm feature");
        let child = bench.launch("echo uses feature >> lines");
        bench.sh(user);
        assert_eq!(
            bench.integrate(&child),
            moved_to.map_or(APPLIED, |name| Integration::CheckoutMoved(name.into())),
            "{user}"
        );
    }
}

#[test]
fn a_save_during_the_merge_is_merged_too() {
    // The filter runs between the merge and the first write, and plays the user once.
    let bench = Bench::new("echo 'lines filter=user' > .gitattributes");
    let child = bench.launch(&set_line(1, "child"));
    bench.sh("git config filter.user.smudge 'mkdir ../saved 2>/dev/null && echo user >> lines; cat'");
    assert_eq!(bench.integrate(&child), APPLIED);
    assert_eq!(bench.sh("head -1 lines; tail -1 lines"), "child\nuser\n");
}
