//! The names that products give to the keys of a role.

use crate::settings::document::fold;
use crate::settings::spelling;

/// A slip in one of these would leave a role wider than it was meant to be.
const RESTRICTIONS: [&str; 15] = [
    "tools",
    "allowed_tools",
    "disallowed_tools",
    "exclude_tools",
    "readonly",
    "limits",
    "max_turns",
    "timeout_ms",
    "isolation",
    "gated",
    "apply",
    "check",
    "permission",
    "allowed_children",
    "sandbox_mode",
];
/// How the keys begin that restrict a role in products we do not know.
const RESTRICTING_PREFIXES: [&str; 7] = ["allowed", "disallow", "denied", "deny", "blocked", "forbid", "restrict"];
pub const COMMON: [&str; 12] = [
    "description",
    "instructions",
    "model",
    "thinking",
    "effort",
    "skills",
    "spawn",
    "messaging",
    "prewalk",
    "fallback_models",
    "memory",
    "default_reads",
];
/// Keys that only describe a role or say how it is shown, so that a launch has nothing to say about them.
const COSMETIC: [&str; 26] = [
    "color",
    "colour",
    "displayname",
    "emoji",
    "icon",
    "vibe",
    "title",
    "version",
    "author",
    "license",
    "tags",
    "category",
    "categories",
    "keywords",
    "meta",
    "metadata",
    "examples",
    "capabilities",
    "type",
    "hidden",
    "argumenthint",
    "nicknamecandidates",
    "created",
    "updated",
    "source",
    "$schema",
];

/// The one spelling that the readers know a key by.
pub fn meaning(key: &str) -> String {
    let key = fold(key);
    let same = match key.as_str() {
        "prompt" | "systemprompt" | "system" | "developerinstructions" => "instructions",
        "effort" | "reasoning" | "reasoningeffort" | "thinkinglevel" | "modelreasoningeffort" => "thinking",
        "allowedtools" => "tools",
        "excludetools" | "deniedtools" | "denytools" => "disallowedtools",
        "requests" | "maxrequests" | "steps" | "maxsteps" => "maxturns",
        "toolcalls" => "maxtoolcalls",
        "costusd" => "maxcostusd",
        "executiontimeoutms" => "timeoutms",
        "skill" => "skills",
        "alias" => "aliases",
        "allowedagents" | "allowedsubagents" | "allowedchildren" | "spawns" | "subagentagents" => "spawn",
        "spawning" => "allownestedsubagents",
        "permissions" => "permission",
        "fallbackmodel" => "fallbackmodels",
        "reads" => "defaultreads",
        other => other,
    };
    same.to_owned()
}

/// The restriction that an unknown key is a slip of the finger away from.
pub fn restriction_meant(key: &str) -> Option<&'static str> {
    spelling::meant(key, RESTRICTIONS)
}

pub fn sounds_restrictive(key: &str) -> bool {
    RESTRICTING_PREFIXES.iter().any(|prefix| fold(key).starts_with(prefix))
}

/// Whether a line that starts with `key` could restrict a role, in whatever letter case.
pub fn may_restrict(key: &str) -> bool {
    let key = meaning(key);
    restriction_meant(&key).is_some() || ["spawn", "permissionmode", "hooks", "maxtoolcalls"].contains(&key.as_str())
}

pub fn is_common(key: &str) -> bool {
    let key = fold(key);
    key == "name" || COMMON.iter().any(|common| fold(common) == key)
}

pub fn is_cosmetic(key: &str) -> bool {
    COSMETIC.contains(&fold(key).as_str())
}
