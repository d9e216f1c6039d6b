//! Holds a child's shell commands to its role's patterns. A command passes only if all that it could run does.

mod parse;
mod pattern;
#[cfg(test)]
mod tests;

use serde::Serialize;
use ts_rs::TS;

use self::parse::Action;
use self::pattern::Pattern;
use crate::events::{CommandRule, CommandRules, Permission};
use crate::settings::source::quoted;
use crate::text;

#[derive(Debug, PartialEq, Serialize, TS)]
pub struct CommandVerdict {
    pub permission: Permission,
    /// For the child's model, if the command does not run. Empty if it is allowed.
    pub reason: String,
}

/// A rule from a pattern as Claude Code or OpenCode writes it.
pub fn rule(written: &str, permission: Permission) -> CommandRule {
    let pattern = if is_everything(written) { "*" } else { written.trim() };
    CommandRule { pattern: pattern.to_owned(), permission }
}

pub fn is_everything(pattern: &str) -> bool {
    ["*", "**", "*:*", ":*", ""].contains(&pattern.trim())
}

/// Every list must allow the command: one may be the role's, and another that of the subagent that launched it.
pub fn judge(command: &str, lists: &[CommandRules]) -> CommandVerdict {
    let actions = parse::actions(command);
    let judged = lists.iter().flat_map(|rules| actions.iter().map(move |action| (permission(action, rules), action)));
    let Some((permission, action)) = judged.min_by_key(|(permission, _)| std::cmp::Reverse(*permission)) else {
        return CommandVerdict { permission: Permission::Allow, reason: String::new() };
    };
    let verdict = if permission == Permission::Ask { "was not approved by the user" } else { "is not allowed" };
    let what = match action {
        Action::Run(command) => format!("the command {} {verdict}", quoted(&command.written)),
        Action::Change(what) => format!("{what} {verdict}"),
        Action::Unknown(what) => format!("{what} {verdict}, since what it runs cannot be checked"),
    };
    let reason = format!("Nothing was run: {what}.\nhint: {}", describe(lists));
    CommandVerdict { permission, reason: if permission == Permission::Allow { String::new() } else { reason } }
}

/// The rules in words, for the child's model.
pub fn describe(lists: &[CommandRules]) -> String {
    format!(
        "Your role limits what bash may run ({}). Write plain commands, joined at most by &&, ||, ; or |. Each must be allowed by \
         itself, cd included. Do not use $(...), here-documents, loops or another shell.",
        lists.iter().map(|rules| summary(rules)).collect::<Vec<_>>().join("; and ")
    )
}

/// One list of rules in a line.
pub fn summary(rules: &[CommandRule]) -> String {
    let last_for_all = rules.iter().rposition(|rule| rule.pattern == "*");
    let exceptions = &rules[last_for_all.map_or(0, |at| at + 1)..];
    let those = |permission, lead: &str| {
        let patterns = exceptions.iter().filter(|rule| rule.permission == permission);
        let patterns: Vec<_> = patterns.map(|rule| format!("`{}`", Pattern::display(&rule.pattern))).collect();
        (!patterns.is_empty()).then(|| format!("{lead} {}", text::list(patterns)))
    };
    let others = match last_for_all.map_or(Permission::Allow, |at| rules[at].permission) {
        Permission::Allow => "any other command is allowed",
        Permission::Ask => "any other command needs the user's approval",
        Permission::Deny => "no other command is allowed",
    };
    let parts = [
        those(Permission::Allow, "allowed:"),
        those(Permission::Ask, "with the user's approval:"),
        those(Permission::Deny, "forbidden:"),
        Some(others.to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// The strictest permission among the rules that could be the last to match.
fn permission(action: &Action, rules: &[CommandRule]) -> Permission {
    let mut strictest = Permission::Allow;
    for CommandRule { pattern, permission } in rules.iter().rev() {
        let (is_certain, is_possible) = match action {
            _ if pattern == "*" => (true, true),
            Action::Run(command) => {
                let pattern = Pattern::new(pattern);
                (pattern.certainly_matches(command), pattern.possibly_matches(command))
            }
            Action::Change(_) => (false, false),
            Action::Unknown(_) => (false, true),
        };
        if is_certain || is_possible {
            strictest = strictest.max(*permission);
        }
        if is_certain {
            break;
        }
    }
    strictest
}
