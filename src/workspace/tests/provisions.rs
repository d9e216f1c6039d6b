//! The ignored files that a worktree is given, and those that a child makes.

use super::*;

fn project() -> Bench {
    let bench = Bench::new(
        r"printf '%s\n' node_modules/ '.env*' .pi AGENTS.md 'local.*' dist plans __pycache__ > .gitignore
          mkdir -p packages/lib; echo code > packages/lib/index.js",
    );
    bench.sh("mkdir -p node_modules/wick node_modules/.bin packages/lib/node_modules .pi/extensions dist ../linked
              echo wick > node_modules/wick/index.js; touch packages/lib/node_modules/inner .pi/extensions/guard.ts dist/built
              echo A=1 > .env; echo B=1 > ../env; ln -s ../../../env packages/lib/.env.local; seq 9 > AGENTS.md; touch local.a local.b
              ln -s ../packages/lib node_modules/near; ln -s $PWD/packages/lib node_modules/far; ln -s ../../linked node_modules/out
              echo \"NODE_PATH=$PWD/node_modules:${PWD}2\" > node_modules/.bin/shim");
    bench
}

fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

#[test]
fn dependencies_are_there_and_lead_to_the_childs_code() {
    let bench = project();
    bench.sh(r"printf '\357\273\277local.a\r\n\r\nlines\r\n' > .worktreeinclude");
    let child = bench.launch("test -f packages/lib/node_modules/inner -a -f .pi/extensions/guard.ts -a -f local.a
                              test ! -e dist -a ! -e local.b -a -d node_modules/out/; echo changed > packages/lib/index.js");
    let seen = bench.sh_in(
        &child.dir,
        "cat node_modules/near/index.js node_modules/far/index.js .env packages/lib/.env.local node_modules/.bin/shim",
    );
    let shim = format!("NODE_PATH={}/node_modules:{}2", child.dir.display(), bench.root.display());
    assert_eq!(seen, format!("changed\nchanged\nA=1\nB=1\n{shim}\n"));
    assert_eq!((child.work().files(), child.work().ignored), (paths(&["packages/lib/index.js"]), vec![]));
}

#[test]
fn changes_to_them_reach_neither_the_user_nor_a_patch() {
    let bench = project();
    let before = listing(&bench.home.join("project"));
    let child = bench.launch(
        "echo A=2 >> .env; echo B=2 >> packages/lib/.env.local; echo x >> node_modules/wick/index.js
                              touch node_modules/installed; : > .gitignore; git add -A",
    );
    let work = child.work_with(&[".env", "node_modules/wick/index.js"]);
    assert_eq!(work.files(), paths(&[".gitignore"]));
    assert_eq!(work.ignored, paths(&[".env", "node_modules/wick/index.js", "packages/lib/.env.local"]));
    assert_eq!((listing(&bench.root), bench.sh("cat ../env").as_str()), (before, "B=1\n"));
}

#[test]
fn ignored_files_are_delivered_if_written_and_otherwise_set_aside() {
    let bench = project();
    let child = bench.launch(
        "mkdir plans dist __pycache__; echo plan > plans/next; echo 10 >> AGENTS.md; echo 1 > local.csv
                              touch __pycache__/a dist/1 dist/2 dist/3 dist/4 dist/5",
    );
    let work = child.work_with(&["plans/next", "AGENTS.md"]);
    assert_eq!(bench.apply(&child, &work, false).unwrap(), APPLIED);
    assert_eq!(bench.sh("cat plans/next; tail -2 AGENTS.md"), "plan\n9\n10\n");
    assert_eq!(child.worktree.set_aside(&work, &bench.home.join("aside")).unwrap(), paths(&["dist/", "local.csv"]));
    child.worktree.remove().unwrap();
    assert_eq!(bench.sh("cat ../aside/local.csv ../aside/dist/5"), "1\n");

    let child = bench.launch("echo child >> AGENTS.md");
    bench.sh("echo user >> AGENTS.md");
    assert_eq!(bench.apply(&child, &child.work_with(&["AGENTS.md"]), false).unwrap(), conflict("AGENTS.md"));
}

#[test]
fn what_a_setup_command_wrote_is_not_the_childs_work() {
    let bench = project();
    let child = bench.launch("echo setup >> lines; echo generated > local.db; touch generated");
    child.worktree.accept_setup().unwrap();
    bench.sh_in(&child.dir, "touch new");
    assert_eq!((child.work().files(), child.work().ignored), (paths(&["new"]), vec![]));
}

#[test]
fn too_much_is_named_and_not_copied() {
    let bench = project();
    fs::File::create(bench.root.join("node_modules/huge")).unwrap().set_len(3 << 30).unwrap();
    let child = bench.launch("test ! -e node_modules -a -f .env -a -d packages/lib/node_modules");
    assert_eq!(
        child.prepared.lacks,
        ["the worktree lacks node_modules, since at most 2 GiB and 250000 files are copied"]
    );
}

#[test]
fn a_python_environment_runs_the_childs_code_or_is_warned_of() {
    let mut bench =
        Bench::new("mkdir src; echo 'print(\"user\")' > src/app.py; printf '.venv\\n__pycache__' > .gitignore");
    let install = r#"python3 -m venv --without-pip $venv; echo $PWD/src > $(echo $venv/lib/*/site-packages)/__editable__.app.pth
                     printf '#!%s\nimport app\n' $venv/bin/python > $venv/bin/app; chmod +x $venv/bin/app"#;
    bench.sh(&format!("ln -s project ../alias; cd ../alias; venv=$PWD/.venv; {install}"));
    let child = bench.launch("echo 'print(\"child\")' > src/app.py");
    let seen = bench.sh_in(&child.dir, ".venv/bin/app; . .venv/bin/activate; python -c 'import app'");
    assert_eq!((seen.as_str(), child.prepared.lacks.len()), ("child\nchild\n", 0));

    let mut env = BTreeMap::from([
        ("PATH".into(), format!("{}/.venv/bin:/bin", bench.root.display())),
        ("GIT_DIR".into(), "x".into()),
    ]);
    super::super::environment::redirect(&mut env, &bench.root, &child.dir);
    assert_eq!(Vec::from_iter(env.into_values()), [format!("{}/.venv/bin:/bin", child.dir.display())]);

    bench.sh(&format!("venv=$HOME/outside; {install}"));
    bench.env.push(("VIRTUAL_ENV".into(), bench.home.join("outside").display().to_string()));
    assert!(bench.launch("").prepared.lacks[0].contains("outside imports the checkout's code"));
}
