use super::*;
use crate::events::{Effort, Isolation, Limits};
use crate::roles::Skills;
use crate::settings::{InputRouting, Settings, Toolset};

fn settings(text: &str) -> Settings {
    Home::with([("agent/subagents.json", text)]).config().settings
}

#[test]
fn a_projects_subagents_json_as_other_extensions_write_it() {
    let text = r#"{
      "maxResidentThreads": 4, "maxActiveChildTurns": 3, "waitAgentEnabled": true, "userInputRouting": "mailbox",
      "defaultChildInstructions": "Follow the policy.", "defaultChildModel": "deepseek/deepseek-v4-flash",
      "defaultChildReasoning": "max", "autoCompactHistory": true, "maxChildTurnRetries": 2, "budgetLimit": 0,
      "haltOnEscape": true, "timeReminderIntervalSeconds": 0,
      "roles": {
        "reviewer": { "description": "Finds defects.", "model": "one/solo", "reasoning": "max", "instructions": "Only look." }
      }
    }"#;
    let home = Home::with([("project/.pi/subagents.json", text)]);
    let Config { settings, problems, ignored, .. } = home.config();
    assert_eq!((problems.len(), ignored.len()), (0, 2));
    assert_holds(&ignored[0], "line 2: maxResidentThreads: a finished subagent holds no memory");
    assert_eq!((settings.limits.max_running, settings.max_child_turn_retries), (3, 2));
    assert_eq!((settings.budget_limit, settings.time_reminder_interval_seconds), (None, None));
    assert_eq!((settings.user_input_routing, settings.halt_on_escape), (InputRouting::Mailbox, true));
    assert_eq!(settings.default_child_reasoning, Some(Effort::Max));
    let (reviewer, general, scout) = (home.role("reviewer"), home.role("general"), home.role("scout"));
    assert_eq!((model(&reviewer).as_str(), tools(&reviewer).as_str()), ("one/solo max", "read grep find ls bash"));
    assert_eq!(
        (reviewer.instructions.value.as_ref(), general.instructions.value.as_ref()),
        ("Only look.", "Follow the policy.")
    );
    assert_eq!([model(&general), model(&scout)], ["deepseek/deepseek-v4-flash max", "deepseek/deepseek-v4-flash low"]);
    assert_ne!(&*home.role("critic").instructions.value, "Only look.");
}

#[test]
fn pi_subagents_json_sets_models_and_efforts() {
    let text = r#"{
      "agentModels": { "sentinel": "one/solo", "reviewer": "one/twin", "scout": "gone/model", "retired": "one/solo" },
      "agentThinkingLevels": { "skeptic": "low", "artisan": "medium" }
    }"#;
    let home = Home::with([("agent/pi-subagents.json", text)]);
    assert_eq!(
        ["sentinel", "artisan", "scout"].map(|name| model(&home.role(name))),
        ["one/solo low", "- medium", "- low"]
    );
    assert_holds(home.role("scout").model_for(&ModelCatalog::default()).unwrap().note.unwrap(), "gone/model");
    assert!(home.config().roles.find("retired").is_err());
}

#[test]
fn delegation_json_changes_profiles() {
    let home = Home::with([("review/SKILL.md", ""), ("agent/x", "")]);
    let skill = home.path("review/SKILL.md");
    let text = serde_json::json!({
        "review": { "tools": ["read", "grep"], "skills": [skill], "prompt": "Give findings." },
        "worker": { "limits": { "requests": 20 } },
        "general": { "tools": [], "skills": [], "spawn": [], "leafTools": ["mcp__db__query"] },
    });
    std::fs::write(home.path("agent/delegation.json"), text.to_string()).unwrap();
    let (review, general) = (home.role("review"), home.role("general"));
    assert_eq!((tools(&review).as_str(), review.instructions.value.as_ref()), ("read grep", "Give findings."));
    assert_eq!(review.skills.value, Skills::Only(vec![skill]));
    assert_eq!(home.role("implementation").limits().requests, Some(20));
    assert_eq!((tools(&general).as_str(), general.skills.value, general.spawn.value), ("", Skills::None, vec![]));
    assert_holds(&home.config().ignored[0], "leafTools");
}

#[test]
fn each_source_overrides_those_before_it() {
    let sources = [
        ("agent/pi-subagents.json", r#"{"agentModels": {"scout": "N"}}"#),
        ("agent/delegation.json", r#"{"scout": {"model": "N"}}"#),
        ("agent/agents/scout.md", "---\nmodel: N\n---"),
        ("agent/subagents.json", r#"{"roles": {"scout": {"model": "N"}}}"#),
        ("project/.claude/agents/scout.md", "---\nmodel: N\n---"),
        ("project/.pi/agents/scout.md", "---\nmodel: N\n---"),
        ("project/.pi/delegation.json", r#"{"scout": {"model": "N"}}"#),
        ("project/.pi/subagents.json", r#"{"roles": {"scout": {"model": "N"}}}"#),
    ];
    for (last, (path, _)) in sources.iter().enumerate() {
        let home = Home::with(sources[..=last].iter().map(|(path, text)| (*path, text.replace('N', path))));
        let model = home.role("scout").model;
        assert_eq!(model.value.unwrap().written, *path);
        assert_eq!(*model.source.unwrap().file, home.path(path));
    }
}

#[test]
fn a_later_effort_overrides_the_one_in_a_models_name() {
    let file = ("agent/agents/a.md", "---\nmodel: solo:high\n---");
    let home = Home::with([file, ("agent/subagents.json", r#"{"roles": {"a": {"thinking": "low"}}}"#)]);
    assert_eq!(model(&home.role("a")), "one/solo low");
    let home = Home::with([file, ("agent/subagents.json", r#"{"defaultChildReasoning": "low"}"#)]);
    assert_eq!(model(&home.role("a")), "one/solo high");
}

#[test]
fn defaults_follow_the_toolset_until_they_are_set() {
    let native = settings("");
    assert_eq!(native.limits, Limits { max_running: 8, max_queued: 32, ..Limits::default() });
    assert_eq!((native.wake, native.warm_start, native.max_depth, native.retention_days), (true, true, 1, Some(30)));
    let codex = settings(r#"{"toolset": "codex", "maxChildTurnRetries": 0}"#);
    assert_eq!((codex.limits.max_running, codex.halt_on_escape, codex.max_child_turn_retries), (3, true, 0));
    let delegate = settings(r#"{"toolset": "delegate"}"#);
    assert_eq!((delegate.limits.max_running, delegate.writer_lease, delegate.max_depth), (16, true, 2));
    let spelled = settings(r#"{"rejectDuplicates": false}"#).with_defaults_of(Toolset::Roles);
    assert_eq!((spelled.wake, spelled.reject_duplicates, spelled.toolset), (true, false, Toolset::Native));
}

#[test]
fn roles_follow_the_toolset_until_they_are_set() {
    let config = |toolset: &str| {
        let roles = r#"{"free": {}, "listed": {"tools": "read"},
            "set": {"isolation": "shared", "spawn": [], "messaging": false, "limits": {"requests": 0}}}"#;
        Home::with([("agent/subagents.json", format!(r#"{{"toolset": "{toolset}", "roles": {roles}}}"#))]).config()
    };
    let those = |toolset, test: fn(&Role) -> bool| {
        let (config, names) = (config(toolset), ["free", "general", "implementation", "listed", "scout", "set"]);
        Vec::from_iter(names.into_iter().filter(|name| test(config.roles.find(name).unwrap())))
    };
    assert_eq!(those("roles", |role| role.isolation.value == Isolation::Auto), ["free", "general", "implementation"]);
    assert_eq!(those("codex", |role| role.messaging.value), ["free", "general"]);
    assert_eq!(those("codex", |role| role.spawn.value == ["*"]), ["free", "general"]);
    assert!(those("native", |role| role.messaging.value || role.isolation.value == Isolation::Auto).is_empty());

    let Config { settings, roles, .. } = config("delegate");
    let limits = |name| settings.task_defaults(roles.find(name).ok()).limits;
    assert_eq!(
        (limits("free").requests, limits("set").requests, limits("set").tool_calls),
        (Some(100), None, Some(100))
    );
}

#[test]
fn limits_can_be_off_and_commands_are_words() {
    let read = settings(
        r#"{"budgetLimit": 5000, "retentionDays": "off", "trustedCommands": {"a": "npm run 'x y'", "b": ["c d"]}}"#,
    );
    assert_eq!((read.budget_limit, read.budget_reminder_at, read.retention_days), (Some(5000), Some(500), None));
    assert_eq!(Vec::from_iter(read.trusted_commands.into_values()), [vec!["npm", "run", "x y"], vec!["c d"]]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "{\n\"maxRunning\": 3,\n\"toolset\": \"roles\"\n}";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let saved = [
        format!("\u{feff}\r\n{}\r\n\r\n", clean.replace('\n', "\r\n\r\n")),
        clean.to_uppercase(),
        "// Mine\n{\"$schema\": \"x\", \"max_running\": 3.0, \"toolset\": \"roles\", \"wake\": null,}".into(),
    ];
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        let Config { settings, ignored, .. } = Home::with([("agent/subagents.json", bytes)]).config();
        assert_eq!((settings.limits.max_running, settings.toolset, ignored), (3, Toolset::Roles, vec![]));
    }
}

#[test]
fn a_broken_file_is_named_with_line_and_cause() {
    let deep = format!("{{\"a\": {}", "[".repeat(100_000));
    for (path, text, expected) in [
        ("agent/subagents.json", "{\n\"wake\": tru}", "line 2: invalid JSON"),
        (
            "agent/subagents.json",
            "{\n\n\"maxRunning\": 65}",
            "line 3: maxRunning is 65, but must be a whole number from 1 to 64",
        ),
        (
            "agent/subagents.json",
            "{\"maxCostUsd\": -1}",
            "line 1: maxCostUsd is -1, but must be a number that is not negative",
        ),
        (
            "agent/subagents.json",
            "{\"maxRunning\": 1,\n\"maxActiveChildTurns\": 2}",
            "line 2: maxActiveChildTurns conflicts",
        ),
        ("agent/subagents.json", "[]", "line 1: expected keys with values, but found a list"),
        ("agent/subagents.json", &deep, "line 1: invalid JSON"),
        ("agent/delegation.json", "{\"review\": {\n\"tools\": 1}}", "line 2: tools is 1"),
        ("agent/pi-subagents.json", "{\"agentModels\": []}", "line 1: agentModels is a list, but must be an object"),
        ("project/.pi/subagents.json", "{\"roles\": {\n\"a\": true}}", "line 2: a is true, but must be an object"),
    ] {
        assert_holds(Home::with([(path, text)]).load().unwrap_err(), &format!("{path}, {expected}"));
    }
}

#[test]
fn too_many_roles_are_refused() {
    let roles: serde_json::Value = (0..2001).map(|n| (format!("r{n}"), serde_json::json!({}))).collect();
    assert_holds(Home::with([("agent/delegation.json", roles.to_string())]).load().unwrap_err(), "limit of 2000 roles");
}

#[test]
fn an_unknown_key_is_listed_as_plain_text() {
    let config = Home::with([("agent/subagents.json", "{\"maxRuning\": 1,\n\"\\u001b[2J\": 1}")]).config();
    assert_holds(&config.ignored[0], "maxRuning: unknown key; did you mean maxRunning?");
    assert_eq!(config.ignored[1].cause, "\u{fffd}[2J: unknown key");
}
