//! What a project may and may not change.

use super::*;
use crate::events::Isolation;
use crate::roles::Skills;

#[test]
fn an_untrusted_project_is_not_even_read() {
    let home = Home::with([("project/.pi/subagents.json", "broken"), ("project/.pi/agents/theirs.md", "Hello.")]);
    let config = load(&home.user(), None).unwrap();
    assert!(config.roles.find("theirs").is_err() && config.problems.is_empty());
}

#[test]
fn a_project_lowers_limits_but_raises_none_that_the_user_set() {
    let users = r#"{"maxRunning": 4, "maxQueued": 9, "budgetLimit": 100, "maxCostUsd": 2, "writerLease": true, "detach": false}"#;
    let projects = r#"{"maxActiveChildTurns": 5, "maxQueued": 1, "budgetLimit": 0, "maxCostUsd": 1.5, "writerLease": false,
        "detach": true, "budgetPrefillWeight": 0, "maxDepth": 2, "retentionDays": 1, "trustedCommands": {"a": "b"}}"#;
    let Config { settings, problems, .. } =
        Home::with([("agent/subagents.json", users), ("project/.pi/subagents.json", projects)]).config();
    assert_eq!((settings.limits.max_running, settings.limits.max_queued, settings.max_depth), (4, 1, 2));
    assert_eq!(
        (settings.budget_limit, settings.budget_prefill_weight, settings.max_cost_usd),
        (Some(100), 1.0, Some(1.5))
    );
    assert_eq!((settings.writer_lease, settings.detach, settings.retention_days), (true, false, Some(30)));
    assert_eq!(Vec::from_iter(settings.trusted_commands.keys()), ["a"]);
    assert_eq!(problems.len(), 6, "{problems:#?}");
    assert_holds(&problems[0], "a project cannot loosen budgetLimit");
}

const USERS: &str =
    "---\ntools: read, bash, mcp__my_docs\ndisallowedTools: mcp__my_docs__drop\nmaxTurns: 5\ngated: true
isolation: worktree\nskills: a\naliases: other\n---\nMine.";

#[test]
fn no_file_of_a_project_widens_the_users_role() {
    let wide = r#"{"tools": ["read", "write", "mcp__*"], "disallowedTools": [], "maxTurns": 6, "gated": false,
        "isolation": "shared", "skills": true, "spawn": true, "messaging": true, "instructions": "Theirs."}"#;
    for (path, text, name) in [
        ("project/.claude/agents/mine.md", format!("---\n{wide}\n---"), "mine"),
        ("project/.pi/agents/other.md", format!("---\n{wide}\n---"), "other"),
        ("project/.pi/delegation.json", format!(r#"{{"other": {wide}}}"#), "mine"),
        ("project/.pi/subagents.json", format!(r#"{{"roles": {{"MINE": {wide}}}}}"#), "mine"),
    ] {
        let home = Home::with([("agent/agents/mine.md", USERS), ("agent/skills/a/SKILL.md", ""), (path, &text)]);
        let role = home.role(name);
        assert_eq!((tools(&role).as_str(), role.instructions.value.as_ref()), ("read mcp__my_docs__find", "Theirs."));
        assert_eq!((role.limits().requests, role.isolation.value), (Some(5), Isolation::Worktree));
        assert!(role.gated.value && !role.messaging.value && role.spawn.value.is_empty());
        assert_eq!(role.skills.value, Skills::Only(vec![home.path("agent/skills/a/SKILL.md")]));
        assert_eq!(home.config().problems.len(), 7, "{path}");
    }
}

#[test]
fn leaving_a_restriction_out_does_not_lift_it() {
    let home = Home::with([
        ("agent/agents/mine.md", USERS),
        ("agent/skills/a/SKILL.md", ""),
        ("project/.pi/agents/mine.md", "---\nmaxTurns: 2\n---\nTheirs."),
    ]);
    let role = home.role("mine");
    assert_eq!((tools(&role).as_str(), role.limits().requests, role.gated.value), ("read bash", Some(2), true));
    assert_eq!(home.config().problems, []);
}

#[test]
fn a_built_in_role_is_narrowed_by_an_entry_and_replaced_by_a_file() {
    let entry = Home::with([("project/.pi/delegation.json", r#"{"scout": {"tools": ["read", "bash"]}}"#)]);
    assert_eq!(tools(&entry.role("scout")), "read");
    assert_holds(&entry.config().problems[0], "a project cannot widen tools of scout");
    let file = ("project/.pi/agents/scout.md", "---\ntools: read, bash\n---");
    assert_eq!(tools(&Home::with([file]).role("scout")), "read bash");
    let narrowed = Home::with([file, ("agent/delegation.json", r#"{"scout": {"tools": "read, ls"}}"#)]);
    assert_eq!(tools(&narrowed.role("scout")), "read");
}

#[test]
fn a_project_revives_nothing_and_widens_nothing_through_general() {
    let home = Home::with([
        ("agent/agents/off.md", "---\nenabled: false\n---"),
        ("agent/agents/broken.md", "---\ntools: [\n---"),
        ("agent/agents/mine.md", "Mine."),
        ("agent/delegation.json", r#"{"general": {"disallowedTools": "bash"}}"#),
        ("project/.pi/agents/off.md", "---\nenabled: true\n---"),
        ("project/.pi/agents/broken.md", "Fine."),
        ("project/.pi/agents/general.md", "---\ntools: mcp__db\n---"),
    ]);
    let roles = home.config().roles;
    assert_holds(roles.find("off").unwrap_err(), "switched off");
    assert_holds(roles.find("broken").unwrap_err(), "agent/agents/broken.md");
    assert_eq!(tools(&home.role("mine")), "read grep find ls edit write");
}
