//! Which model a name stands for.

use super::*;
use crate::roles::SessionFacts;

const MODELS: &str = "a/claude-haiku-4-5 a/claude-haiku-4-5-20251001 a/claude-3-5-haiku-latest a/claude-opus-4-20250514
    a/claude-opus-4-10 a/claude-opus-4-9 a/claude-opus-5-fast a/claude-sonnet-4-6 a/twin
    bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0 bedrock/us.anthropic.claude-haiku-5-5
    router/anthropic/claude-haiku-5.5 router/anthropic/claude-haiku-5.5-batch router/~anthropic/claude-haiku-latest
    g/gemini-2.5-flash g/gemini-3-flash-preview g/gemini-3.1-flash-lite g/twin bridge/sonnet local/small local/twin";

fn chosen(keys: &str, parent: &str, settings: &str) -> String {
    let file = format!("---\n{keys}\n---");
    let config = Home::with([("agent/agents/mine.md", file.as_str()), ("agent/subagents.json", settings)]).config();
    let facts = SessionFacts { models: Some(words(MODELS)), model: Some(parent.into()), ..SessionFacts::default() };
    let choice = config.roles.find("mine").unwrap().model_for(&config.catalog(&facts));
    assert_eq!(config.obstacles(&facts).get("mine"), choice.as_ref().err());
    choice.map_or("refused".into(), |it| {
        let effort = it.effort.map(|effort| format!(" {effort}")).unwrap_or_default();
        format!("{}{effort}{}", it.model.unwrap_or("parent".into()), if it.note.is_some() { " (note)" } else { "" })
    })
}

#[test]
fn a_family_is_the_newest_model_of_the_parents_provider() {
    for (name, parent, expected) in [
        ("haiku", "a/twin", "a/claude-haiku-4-5"),
        ("Opus", "a/twin", "a/claude-opus-4-10"),
        ("best", "a/twin", "a/claude-opus-4-10"),
        ("sonnet[1m]:high", "a/twin", "a/claude-sonnet-4-6 high"),
        ("claude-haiku", "router/openai/gpt-5", "router/anthropic/claude-haiku-5.5"),
        ("haiku", "bedrock/eu.anthropic.claude-opus-4-6-v1", "bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0"),
        ("flash", "g/twin", "g/gemini-3-flash-preview"),
        ("flash-lite", "g/twin", "g/gemini-3.1-flash-lite"),
        ("haiku", "g/twin", "parent (note)"),
        ("sonnet#low", "local/small", "parent low (note)"),
        ("sonnet", "bridge/other", "bridge/sonnet"),
    ] {
        assert_eq!(chosen(&format!("model: {name}"), parent, ""), expected, "{name} under {parent}");
    }
}

#[test]
fn an_id_is_found_however_it_is_spelled_and_only_an_exact_one_refuses() {
    for (name, expected) in [
        ("twin", "a/twin"),
        ("small", "local/small"),
        ("claude-haiku-4.5", "a/claude-haiku-4-5"),
        ("Claude Opus 4", "a/claude-opus-4-20250514"),
        ("router/anthropic/claude-haiku-5-5", "router/anthropic/claude-haiku-5.5"),
        ("claude-3-sonnet-20240229", "a/claude-sonnet-4-6 (note)"),
        ("@small", "parent (note)"),
        ("fast", "parent (note)"),
        ("default", "parent"),
        ("local/private-7b", "refused"),
        ("private-7b", "refused"),
        ("local/private-7b\nfallbackModels: [@none, g/gone, haiku]", "a/claude-haiku-4-5 (note)"),
        ("[g/gone, local/small]", "local/small (note)"),
    ] {
        assert_eq!(chosen(&format!("model: {name}"), "a/claude-sonnet-4-6", ""), expected, "{name}");
    }
}

#[test]
fn the_users_aliases_come_first() {
    let settings = r#"{"modelAliases": {"Haiku": "local/small", "@small": ["x/gone", "g/twin:low"], "opus": "x/gone",
        "loop": "loop", "cheap": "haiku"}}"#;
    for (name, expected) in [
        ("HAIKU", "local/small"),
        ("@small", "g/twin low"),
        ("@small:high", "g/twin high"),
        ("opus", "parent (note)"),
        ("loop", "parent (note)"),
        ("cheap", "a/claude-haiku-4-5"),
    ] {
        assert_eq!(chosen(&format!("model: {name}"), "a/twin", settings), expected, "{name}");
    }
}

#[test]
fn a_project_adds_aliases_only_once_it_is_trusted() {
    let home = Home::with([
        ("agent/subagents.json", r#"{"modelAliases": {"a": "one/solo", "b": "one/solo"}}"#),
        ("project/.pi/subagents.json", r#"{"modelAliases": {"b": "two/twin"}, "fallbackModels": "two/twin"}"#),
    ]);
    let targets = |trust| Vec::from_iter(home.load_as(trust).unwrap().settings.model_aliases.into_values().flatten());
    assert_eq!(targets(Trust::Explicit), ["one/solo", "two/twin"]);
    assert_eq!(targets(Trust::ByDefault), ["one/solo", "one/solo"]);
    assert_eq!(home.load_as(Trust::ByDefault).unwrap().all_held_back().count(), 2);
}

#[test]
fn another_products_model_gives_way_to_the_parents() {
    let home = Home::with([("home/.codex/agents/a.toml", "model = 'gpt-0.1'\nmodel_reasoning_effort = 'none'")]);
    assert_eq!(model(&home.role("a")), "- off");
    assert_holds(home.role("a").model_for(&catalog()).unwrap().note.unwrap(), "\"gpt-0.1\" is not available");
}
