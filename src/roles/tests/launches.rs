//! What a launch asks of the built-in roles.

use super::*;
use crate::events::Isolation::{Auto, Shared};

#[test]
fn the_built_in_roles() {
    let roles = loader::built_in().roles;
    for (names, expected_tools, effort, isolation) in [
        ("scout SCOUT", "read grep find ls", "- low", Shared),
        ("sentinel reviewer critic Skeptic", "read grep find ls bash", "- high", Shared),
        ("artisan", PI_TOOLS, "- high", Auto),
        ("general", PI_TOOLS, "- -", Shared),
        ("review", "read grep find ls", "- -", Shared),
        ("implementation worker", PI_TOOLS, "- medium", Shared),
        ("specialist", PI_TOOLS, "- high", Shared),
    ] {
        for role in words(names).iter().map(|name| roles.find(name).unwrap()) {
            assert_eq!(
                (tools(role).as_str(), model(role).as_str(), role.isolation.value),
                (expected_tools, effort, isolation)
            );
        }
    }
    assert_eq!(Vec::from_iter(roles.advertised().map(|it| it.name.clone())), words("artisan general scout sentinel"));
}

#[test]
fn a_mistyped_role_is_refused_with_the_nearest() {
    let roles = loader::built_in().roles;
    assert_holds(roles.find("reviwer").unwrap_err(), "unknown role \"reviwer\" (the nearest is \"reviewer\")");
    assert_holds(roles.find("scuot").unwrap_err(), "nearest is \"scout\"");
    assert!(roles.find(&"x".repeat(1 << 20)).unwrap_err().len() < 300);
}

#[test]
fn tools_are_cut_to_the_parents_and_a_call_only_narrows() {
    let roles = loader::built_in().roles;
    let cut = |name, callable, requested: Option<&str>| {
        let tools = roles.find(name).unwrap().tools_for(&words(callable), requested.map(words).as_deref());
        tools.map(|tools| tools.join(" "))
    };
    assert_eq!(cut("general", "edit read", None).unwrap(), "read edit");
    assert_eq!(cut("scout", "bash web_search", None).unwrap(), "grep find ls web_search");
    assert_eq!(cut("general", "read bash", Some("grep grep")).unwrap(), "grep");
    assert_eq!(cut("general", "read bash", Some("")).unwrap(), "");
    assert_holds(cut("scout", "read bash", Some("bash")).unwrap_err(), "\"bash\", as a call can only narrow a role");
    assert_holds(cut("general", "read", Some("bash")).unwrap_err(), "this session cannot call it");
}
