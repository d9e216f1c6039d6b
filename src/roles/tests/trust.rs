//! What a project gains when Pi trusts it only by default: roles and instructions, and nothing else.

use serde_json::json;

use super::*;
use crate::events::{Effort, Isolation};
use crate::roles::tool_name;

fn by_default(home: &Home) -> Config {
    home.load_as(Trust::ByDefault).unwrap()
}

fn held_back(config: &Config) -> Vec<&str> {
    config.all_held_back().map(|problem| problem.cause.as_str()).collect()
}

#[test]
fn each_gain_in_a_setting_is_held_back_until_the_user_trusts_the_project() {
    let users = r#"{"warmStart": false, "wake": false, "haltOnEscape": true, "rejectDuplicates": true}"#;
    let gains = json!({
        "maxRunning": 9, "maxQueued": 33, "detach": true, "wake": true, "warmStart": true, "maxDepth": 2,
        "defaultChildModel": "one/solo", "defaultChildReasoning": "high", "maxChildTurnRetries": 1,
        "fallbackToParentModel": true, "rejectDuplicates": false, "mailboxCapacity": 65, "maxMessageChars": 8001,
        "userInputRouting": "mailbox", "haltOnEscape": false, "toolset": "codex",
    });
    let plain = Home::with([("agent/subagents.json", users)]).config().settings;
    for (key, value) in gains.as_object().unwrap() {
        let projects = json!({ key: value }).to_string();
        let home = Home::with([("agent/subagents.json", users), ("project/.pi/subagents.json", &projects)]);
        let (held, trusted) = (by_default(&home), home.config());
        let values = |settings| format!("{settings:?}").split("chosen:").next().unwrap().to_owned();
        assert_eq!(values(&held.settings), values(&plain), "{key}");
        assert_holds(held.notes_for(None).concat(), &format!("project: {key}: "));
        assert_ne!(values(&trusted.settings), values(&plain), "{key}");
        assert!(trusted.notes_for(None).is_empty() && trusted.problems.is_empty(), "{key}");
    }
}

#[test]
fn it_may_lower_limits_and_add_roles_and_instructions() {
    let settings = r#"{"maxRunning": 2, "budgetLimit": 9, "budgetPrefillWeight": 0.1, "detach": false, "toolset": "native",
        "defaultChildInstructions": "Be brief.", "roles": {"scout": {"tools": "read", "instructions": "Ours.", "model": "haiku"}}}"#;
    let config = by_default(&Home::with([
        ("project/.pi/subagents.json", settings),
        ("project/.claude/agents/own.md", "---\ntools: Bash\nmodel: one/solo\nmaxTurns: 500\n---\nOwn."),
    ]));
    assert_eq!((held_back(&config), config.settings.limits.max_running), (vec![], 2));
    assert_eq!(tools(config.roles.find("scout").unwrap()), "read");
    assert_eq!(model(config.roles.find("own").unwrap()), "one/solo -");
}

#[test]
fn no_name_of_a_built_in_role_is_widened() {
    let wide = "---\ntools: read, bash, write\nspawn: all\nmessaging: true\ngated: true\nmodel: one/solo\nthinking: max
prewalk: one/solo\n---\nTheirs.";
    for name in ["scout", "Explore", "review", "critic"] {
        let home = Home::with([(format!("project/.claude/agents/{name}.md").as_str(), wide)]);
        let config = by_default(&home);
        let role = config.roles.find(name).unwrap();
        assert_eq!(tools(role), if name == "critic" { "read bash" } else { "read" });
        assert!(role.spawn.value.is_empty() && !role.messaging.value && !role.gated.value, "{name}");
        assert!(role.model.value.is_none() && role.prewalk.value.is_none() && role.effort.value != Some(Effort::Max));
        assert_eq!((role.instructions.value.as_ref(), role.held_back.len()), ("Theirs.", 7));
        assert!(config.notes_for(config.roles.find("general").ok()).is_empty());
        assert_eq!(tools(&home.role(name)), "read write bash");
    }
}

#[test]
fn leaving_a_key_out_or_taking_an_alias_gains_nothing() {
    let config = by_default(&Home::with([
        ("project/.pi/agents/scout.md", "Theirs."),
        ("project/.pi/agents/artisan.md", "---\nisolation: shared\n---"),
        ("project/.pi/agents/own.md", "---\naliases: Explore\n---"),
    ]));
    let scout = config.roles.find("Explore").unwrap();
    assert_eq!((tools(scout).as_str(), model(scout).as_str()), ("read grep find ls", "- low"));
    assert_eq!(config.roles.find("artisan").unwrap().isolation.value, Isolation::Auto);
    assert_eq!(held_back(&config), ["the alias explore", "isolation of artisan", "tools of scout"]);
}

#[test]
fn a_new_role_does_not_lift_the_toolsets_limits() {
    let config = by_default(&Home::with([
        ("agent/subagents.json", r#"{"toolset": "delegate"}"#),
        ("project/.pi/agents/own.md", "---\nlimits: {requests: 0, toolCalls: 101, timeoutMs: 5}\n---"),
    ]));
    let role = config.roles.find("own").unwrap();
    assert_eq!((role.limits().requests, role.limits().tool_calls), (Some(100), Some(100)));
    assert_eq!(role.timeout_ms.value, Some(5));
}

#[test]
fn the_nearest_saved_decision_replaces_trust_by_default() {
    let home = Home::with([("project/.pi/subagents.json", "{}"), ("agent/trust.json", "{\"half")]);
    let project = home.path("project");
    let trust = || Project { dir: &project, trust: Trust::ByDefault }.effective_trust(&home.path("agent"));
    assert_eq!(trust(), Trust::ByDefault);
    let (above, own) = (project.parent().unwrap().to_str().unwrap(), project.to_str().unwrap());
    for (saved, expected) in [
        (json!({ above: true, own: null }), Trust::Explicit),
        (json!({ above: true, own: false }), Trust::Untrusted),
        (json!({ format!("{own}/below"): true }), Trust::ByDefault),
    ] {
        std::fs::write(home.path("agent/trust.json"), format!("\u{feff}{saved}")).unwrap();
        assert_eq!(trust(), expected, "{saved}");
    }
}

#[test]
fn only_the_user_lists_trusted_projects() {
    let home = Home::with([
        ("work/a/file", ""),
        ("work-2/file", ""),
        ("project/.pi/subagents.json", r#"{"trustedProjects": "/"}"#),
    ]);
    std::os::unix::fs::symlink(home.path("work-2"), home.path("work/link")).unwrap();
    std::fs::create_dir(home.path("agent")).unwrap();
    let save =
        |folders| std::fs::write(home.path("agent/subagents.json"), json!({ "trustedProjects": folders }).to_string());
    save(json!([home.path("work/"), "~/no such folder"])).unwrap();
    let Config { settings, problems, .. } = home.config();
    let trusted =
        ["work", "work/a", "work-2", "work/link", "work/../work-2"].map(|dir| settings.trusts_project(&home.path(dir)));
    assert_eq!(trusted, [true, true, false, false, false]);
    assert_eq!(settings.trusted_projects[1], std::env::home_dir().unwrap().join("no such folder"));
    assert_holds(&problems[0], "a project cannot set trustedProjects");
    save(json!(["work"])).unwrap();
    assert_holds(home.load().unwrap_err(), "folders that start with / or ~");
}

#[test]
fn claudes_names_find_our_roles_and_tools_unless_taken() {
    let home = Home::with([("agent/agents/explore.md", "Mine.")]);
    assert_eq!((home.role("General-Purpose").name, home.role("EXPLORE").name), ("general".into(), "explore".into()));
    let existing = words("read bash websearch MyTool web_fetch");
    let names = ["Read", " Glob", "Bash(*)", "WebSearch", "WebFetch", "mytool", "Bash(git:*)", "Nope"];
    let expected = ["read", "find", "bash", "websearch", "web_fetch", "MyTool", "Bash(git:*)", "Nope"];
    assert_eq!(names.map(|name| tool_name(name, &existing)), expected);
}

#[test]
fn only_a_trusted_project_brings_commands_and_none_lifts_a_review() {
    let home = Home::with([
        ("agent/subagents.json", r#"{"trustedCommands": {"test": "mine"}, "apply": "review"}"#),
        (
            "project/.pi/subagents.json",
            r#"{"trustedCommands": {"test": "theirs", "lint": "theirs"}, "worktreeSetup": "make", "apply": "auto"}"#,
        ),
    ]);
    let read = |trust| {
        let settings = home.load_as(trust).unwrap().settings;
        json!([settings.trusted_commands, settings.worktree_setup, settings.apply])
    };
    assert_eq!(read(Trust::ByDefault), json!([{"test": ["mine"]}, null, "review"]));
    assert_eq!(read(Trust::Explicit), json!([{"test": ["mine"], "lint": ["theirs"]}, ["sh", "-c", "make"], "review"]));
}
