//! The roles that need no file.

use std::sync::LazyLock;

use super::Role;
use super::definition::{Definition, Given};
use super::skills::SkillNames;
use super::tools::{self, READ_ONLY_TOOLS};
use crate::events::{Effort, Isolation};
use crate::settings::Toolset;
use crate::settings::source::Sourced;

pub const GENERAL: &str = "general";

/// Claude Code's names for our roles. Unlike an alias, such a name gives way to any role or alias that has it.
pub fn for_claude_name(name: &str) -> Option<&'static str> {
    match name {
        "general-purpose" => Some(GENERAL),
        "explore" => Some("scout"),
        _ => None,
    }
}

/// Whether a built-in role has this name or alias.
pub fn has_name(name: &str) -> bool {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let names = |role: Definition| role.aliases.into_iter().flat_map(|it| it.value).chain([role.name]);
        definitions(Toolset::Native).into_iter().flat_map(names).collect()
    });
    for_claude_name(name).is_some() || NAMES.iter().any(|it| it == name)
}

const SCOUT: &str = "You are a scout: find things out and change nothing. Answer what was asked, citing paths and \
    lines or sources. Keep what you saw apart from what you infer, and say what you did not find.";
const SENTINEL: &str = "You are a reviewer. Look for defects in the change or claim you were given, and test your \
    doubts with focused checks. Do not change files, through the shell either. Report each finding with its place, \
    evidence and consequence, worst first. If you find none, say what you checked.";
const REVIEW: &str = "You are a reviewer who only reads. Report each defect with its place, evidence and \
    consequence, worst first. If you find none, say what you read.";
const BUILDER: &str = "You own this change: make it, with its tests, and run the checks that cover it. Stay within \
    the brief, and do not push or release. Report what changed, what you ran and its result, and what is left.";

fn given<T>(value: T) -> Given<T> {
    Some(Sourced::built_in(value))
}

fn names(names: &[&str]) -> Given<Vec<String>> {
    given(names.iter().map(|name| name.to_string()).collect())
}

/// Changes what no file has set to what the toolset's users expect.
pub fn adapt(role: &mut Role, toolset: Toolset) {
    let edits = || role.tools.can_edit() && !role.gated.value;
    let is_leaf =
        || role.name != GENERAL && has_name(&role.name) && definitions(toolset).iter().any(|it| it.name == role.name);
    match toolset {
        Toolset::Roles if edits() && role.isolation.source.is_none() => role.isolation.value = Isolation::Auto,
        // A role that lists its tools has not asked for these two.
        Toolset::Codex if role.tools.allowed.source.is_none() && !is_leaf() => {
            role.messaging.value |= role.messaging.source.is_none();
            if role.spawn.source.is_none() {
                role.spawn.value = vec!["*".into()];
            }
        }
        _ => {}
    }
}

pub fn definitions(toolset: Toolset) -> Vec<Definition> {
    // Where that toolset comes from, every role may delegate reading and only `general` has skills.
    let is_delegate = toolset == Toolset::Delegate;
    let readers = names(&["review", "scout"]);
    let role = |name: &str, description: &str, instructions: &str, effort: Option<Effort>| Definition {
        name: name.into(),
        description: given(description.into()),
        instructions: given(instructions.into()),
        effort: effort.and_then(|effort| given(Some(effort))),
        tools: given(tools::general()),
        spawn: readers.clone().filter(|_| is_delegate),
        skills: given(SkillNames::NONE).filter(|_| is_delegate),
        ..Definition::default()
    };
    vec![
        Definition { tools: names(&READ_ONLY_TOOLS), ..role("scout", "read-only research", SCOUT, Some(Effort::Low)) },
        Definition {
            tools: names(&[&READ_ONLY_TOOLS[..], &["bash"]].concat()),
            aliases: names(&["reviewer", "critic", "skeptic"]),
            ..role("sentinel", "reviews a change or claim, runs checks", SENTINEL, Some(Effort::High))
        },
        Definition {
            isolation: given(Isolation::Auto),
            ..role("artisan", "implements and tests in a worktree", BUILDER, Some(Effort::High))
        },
        Definition { spawn: readers.clone(), skills: None, ..role(GENERAL, "any task, can edit and run", "", None) },
        Definition {
            tools: names(&READ_ONLY_TOOLS[..4]),
            advertise: given(false),
            ..role("review", "read-only review", REVIEW, None)
        },
        Definition {
            aliases: names(&["worker"]),
            advertise: given(false),
            ..role("implementation", "implements a change in place", BUILDER, Some(Effort::Medium))
        },
        Definition {
            advertise: given(false),
            ..role("specialist", "takes on a hard problem in place", BUILDER, Some(Effort::High))
        },
    ]
}
