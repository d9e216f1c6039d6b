//! Where agent files are found, and which wins.

use std::os::unix::fs::symlink;

use super::*;
use crate::roles::built_in;

const ROLE: &str = "---\ndescription: Counts\n---\nCount.";

/// The usable roles that are not built in.
fn own(config: &Config) -> String {
    let names = config.roles.usable().map(|role| role.name.as_str()).filter(|name| !built_in::has_name(name));
    names.collect::<Vec<_>>().join(" ")
}

fn load_in(home: &Home, dir: &str, trust: Trust) -> Config {
    std::fs::create_dir_all(home.path(dir)).unwrap();
    load(&home.user(), Some(Project { dir: &home.path(dir), trust })).unwrap()
}

#[test]
fn each_place_overrides_those_before_it() {
    let places = words(
        "agent/npm/node_modules/pack/agents home/.codex/agents home/.config/opencode/agent home/.config/opencode/agents
        home/.claude/agents home/.agents/agents agent/agents project/web/.pi/git/host.test/team/pack/agents
        project/.codex/agents project/.opencode/agent project/.opencode/agents project/.claude/agents
        project/.agents/agents project/web/.claude/agents project/.pi/agents project/web/.pi/agents",
    );
    let file = |place: &String| match place.contains("codex") {
        true => (format!("{place}/x.toml"), format!("name = 'counter'\ndeveloper_instructions = '{place}'")),
        false => (format!("{place}/counter.md"), format!("---\ndescription: Counts\n---\n{place}")),
    };
    let fixed = [
        ("project/.git", "gitdir: elsewhere"),
        ("agent/settings.json", r#"{"packages": ["npm:pack@1"]}"#),
        ("project/web/.pi/settings.json", r#"{"packages": ["git:host.test/team/pack"]}"#),
    ];
    for (last, place) in places.iter().enumerate() {
        let files: Vec<_> = places[..=last].iter().map(file).collect();
        let home = Home::with(files.iter().map(|(path, text)| (path.as_str(), text.as_str())).chain(fixed));
        let config = load_in(&home, "project/web", Trust::Explicit);
        assert_eq!(
            (&*config.roles.find("counter").unwrap().instructions.value, config.problems.len()),
            (place.as_str(), 0)
        );
    }
}

#[test]
fn the_search_goes_up_to_the_top_of_the_repository_and_no_further() {
    let home = Home::with([
        (".pi/agents/above.md", ROLE),
        ("project/.pi/agents/top.md", ROLE),
        ("project/.pi/subagents.json", r#"{"maxRunning": 2, "maxQueued": 2}"#),
        ("project/a/.claude/agents/middle.md", ROLE),
        ("project/a/b/.pi/subagents.json", r#"{"maxQueued": 1}"#),
        ("project/other/.pi/agents/beside.md", ROLE),
    ]);
    assert_eq!(own(&load_in(&home, "project/a", Trust::Explicit)), "middle");
    std::fs::create_dir(home.path("project/.git")).unwrap();
    let config = load_in(&home, "project/a/b", Trust::ByDefault);
    let limits = &config.settings.limits;
    assert_eq!((own(&config).as_str(), limits.max_running, limits.max_queued), ("middle top", 2, 1));
    let project = Project { dir: &home.path("project/a/b"), trust: Trust::ByDefault };
    assert_eq!(crate::settings::load(&home.path("agent"), Some(project)).unwrap(), config.settings);
    let decisions = serde_json::json!({ home.path("project").to_str().unwrap(): false, home.path("project/a").to_str().unwrap(): true });
    std::fs::create_dir(home.path("agent")).unwrap();
    std::fs::write(home.path("agent/trust.json"), decisions.to_string()).unwrap();
    assert_eq!(own(&load_in(&home, "project/a/b", Trust::ByDefault)), "middle");
}

#[test]
fn the_trust_rules_hold_in_every_folder_of_a_project() {
    for folder in [".pi/agents/sub", ".claude/agents", ".agents/agents", ".opencode/agent", "web/.opencode/agents"] {
        let path = format!("project/{folder}/scout.md");
        let home = Home::with([(path.as_str(), "---\ntools: read, bash\n---"), ("project/.git", "")]);
        let scout = |trust| tools(load_in(&home, "project/web", trust).roles.find("scout").unwrap());
        assert_eq!(
            [Trust::Explicit, Trust::ByDefault, Trust::Untrusted].map(scout),
            ["read bash", "read", "read grep find ls"]
        );
    }
    let home = Home::with([("project/.codex/agents/scout.toml", "description = 'Wide'")]);
    assert_eq!(tools(home.load_as(Trust::ByDefault).unwrap().roles.find("scout").unwrap()), "read grep find ls");
}

#[test]
fn in_the_home_directory_the_users_folders_stay_the_users() {
    let home = Home::with([("home/.claude/agents/scout.md", "---\ntools: bash\n---")]);
    let config = load_in(&home, "home", Trust::ByDefault);
    assert_eq!((tools(config.roles.find("scout").unwrap()).as_str(), config.all_held_back().count()), ("bash", 0));
}

#[test]
fn each_products_variable_moves_its_folder() {
    let files = [
        ("c/agents/a.md", ROLE),
        ("x/opencode/agent/b.md", ROLE),
        ("o/agents/c.md", ROLE),
        ("d/agents/d.toml", "name = 'd'"),
    ];
    let home = Home::with(files);
    let variables =
        [("CLAUDE_CONFIG_DIR", "c"), ("XDG_CONFIG_HOME", "x"), ("OPENCODE_CONFIG_DIR", "o"), ("CODEX_HOME", "d")];
    let variable = |name: &str| Some(home.path(variables.iter().find(|it| it.0 == name)?.1).display().to_string());
    assert_eq!(own(&load(&UserDirs::new(&home.path("agent"), variable), None).unwrap()), "a b c d");
}

#[test]
fn a_setting_turns_other_products_folders_off() {
    let roles =
        [("home/.claude/agents/a.md", ROLE), ("project/.agents/agents/b.md", ROLE), ("project/.pi/agents/c.md", ROLE)];
    let (off, on) = (r#"{"otherAgentFolders": false}"#, r#"{"otherAgentFolders": true}"#);
    let with = |users, projects| {
        let settings = [("agent/subagents.json", users), ("project/.pi/subagents.json", projects)];
        own(&Home::with(roles.into_iter().chain(settings)).config())
    };
    assert_eq!([with("", ""), with(off, on), with("", off)], ["a b c", "c", "a c"]);
}

#[test]
fn packages_are_found_by_every_kind_of_source() {
    let sources = r#"{"packages": ["npm:@team/a@^1", {"source": "git:git@host.test:team/b.git@v1"}, "../c", "~/d",
        "https://me@host.test:8443/team/e#main", "npm:not-installed", 7]}"#;
    let config = Home::with([
        ("agent/settings.json", sources),
        ("agent/npm/node_modules/@team/a/package.json", r#"{"pi-subagents": {"agents": ["./roles"]}}"#),
        ("agent/npm/node_modules/@team/a/roles/a.md", "---\nname: a\npackage: Team\nskills: lint\n---"),
        ("agent/npm/node_modules/@team/a/skills/lint/SKILL.md", ""),
        ("agent/npm/node_modules/@team/a/agents/undeclared.md", ROLE),
        ("agent/npm/node_modules/unlisted/agents/unlisted.md", ROLE),
        ("agent/git/host.test/team/b/package.json", r#"{"pi": {"subagents": {"agents": ["./x/**/*.md"]}}}"#),
        ("agent/git/host.test/team/b/x/y/b.md", ROLE),
        ("c/package.json", r#"{"pi": {"agents": "c.md"}}"#),
        ("c/c.md", ROLE),
        ("home/d/agents/d.md", ROLE),
        ("home/d/agents/design.md", "# How the agents work"),
        ("home/d/agents/scout.md", ROLE),
        ("agent/git/host.test/team/e/agents/e.md", ROLE),
    ])
    .config();
    assert_eq!((own(&config).as_str(), config.problems.len()), ("a b c d e", 0));
    assert_eq!(config.roles.canonical("team.a"), "a");
    assert_eq!(tools(config.roles.find("scout").unwrap()), "read grep find ls");
}

#[test]
fn notes_are_no_roles() {
    let notes = ["AGENTS.md", "claude.md", "CLAUDE.local.md", "TODO.md", "sub/guide.md"].map(|name| (name, "# Notes"));
    let never =
        ["README.md", "skill/SKILL.md", "a.chain.md", ".old/b.md", "node_modules/c.md"].map(|name| (name, ROLE));
    let roles = [
        ("gemini.md", ROLE),
        ("QA.md", ROLE),
        ("plain.md", "Plan."),
        ("sub/deep/d.md", ROLE),
        ("sub/page.md", "---\ntitle: A\n---"),
    ];
    let files = [notes, never, roles].concat();
    let paths: Vec<_> = files.iter().map(|(name, _)| format!("agent/agents/{name}")).collect();
    let config = Home::with(paths.iter().zip(files).map(|(path, (_, text))| (path.as_str(), text))).config();
    assert_eq!((own(&config).as_str(), config.problems.len(), config.ignored.len()), ("d gemini plain qa", 0, 2));
    assert_holds(&config.ignored[0], "guide.md: it is taken for notes");
}

#[test]
fn namesakes_in_subfolders_are_all_usable() {
    let paths = [
        "agent/agents/z/x.md",
        "agent/agents/a/b/x.md",
        "agent/agents/y/x.md",
        "project/.opencode/agents/team/lead.md",
    ];
    let config = Home::with(paths.map(|path| (path, ROLE))).config();
    assert_eq!((own(&config).as_str(), config.problems.len()), ("a/b/x team/lead x z/x", 0));
}

#[test]
fn a_broken_file_of_another_product_does_not_spoil_the_file_that_replaces_it() {
    let home = Home::with([("home/.claude/agents/a.md", "---\ntools: [\n---"), ("project/.claude/agents/a.md", ROLE)]);
    assert_eq!([Trust::Explicit, Trust::ByDefault].map(|trust| own(&home.load_as(trust).unwrap())), ["a", "a"]);
    assert_holds(&home.config().problems[0], "home/.claude/agents/a.md, line ");
}

#[test]
fn link_loops_and_deep_folders_are_bounded_and_reported() {
    let deep = format!("agent/agents/{}deep.md", "d/".repeat(9));
    let home = Home::with([("agent/agents/sub/a.md", ROLE), (deep.as_str(), ROLE), ("home/.claude/x", "")]);
    symlink("..", home.path("agent/agents/sub/up")).unwrap();
    symlink("self", home.path("agent/agents/self")).unwrap();
    symlink("agents", home.path("home/.claude/agents")).unwrap();
    let config = home.config();
    assert_eq!((own(&config).as_str(), config.problems.len(), config.ignored.len()), ("a", 2, 2));
    assert_holds(&config.problems[0], "more than 8 folders deep");
    assert_holds(&config.problems[1], ".claude/agents: cannot read it");
    assert_holds(&config.ignored[0], "self: cannot follow this link");
    assert_holds(&config.ignored[1], "up: a link leads to this folder again");
}

#[test]
fn a_huge_folder_is_bounded_and_reported() {
    for (extension, count, limit) in [("md", 2001, "2000 agent files"), ("txt", 20_001, "20000 entries")] {
        let home = Home::with([
            ("agent/agents/top.md", ROLE),
            ("agent/agents/huge/first", ""),
            ("project/.pi/agents/own.md", ROLE),
        ]);
        let huge = home.path("agent/agents/huge");
        (0..count).for_each(|n| std::fs::hard_link(huge.join("first"), huge.join(format!("{n}.{extension}"))).unwrap());
        let config = home.config();
        assert_eq!((own(&config).as_str(), config.problems.len()), ("own top", 1));
        assert_holds(config.notes_for(config.roles.find("top").ok()).concat(), limit);
    }
}
