//! The keys that only other products have: honoured where that can be done, and otherwise named.

use super::{Reader, names};
use crate::roles::definition::role_name;
use crate::roles::skills::SkillNames;
use crate::settings::document::{Entry, Value, fold};
use crate::settings::forms::{Flag, Form, Names, Prose, is_word};
use crate::settings::source::{Problem, Sourced};
use crate::settings::spelling;

impl Reader<'_> {
    pub(super) fn other_products_key(&mut self, key: &str, entry: &Entry) -> Result<(), Problem> {
        let (file, value) = (self.file, &entry.value);
        let here = file.at(entry.line);
        let role = &mut *self.role;
        let has_key = |key: &str| matches!(value, Value::Map(inner) if inner.iter().any(|it| fold(&it.key) == key));
        let is_off = Flag::parse(value) == Some(false);
        match key {
            "permissionmode" if is_word(value, &["plan"]) => role.readonly = Some(here.gives(true)),
            // Pi asks for no permission by itself, and these modes do not make it stricter.
            "permissionmode" if is_word(value, &["default", "acceptEdits", "bypassPermissions", "auto"]) => {}
            "permission" => self.permissions(entry)?,
            "sandboxmode" => self.sandbox_mode(entry),
            "approvalpolicy" if is_word(value, &["never", "on-request", "on-failure"]) => {}
            "websearch" if is_off || is_word(value, &["disabled"]) => self.disallow(entry, &["web_search".into()]),
            "mode" if is_word(value, &["subagent", "all"]) => {}
            // OpenCode offers such an agent to its user and never to a model.
            "mode" if is_word(value, &["primary"]) => drop(role.advertise.get_or_insert(here.gives(false))),
            "disablemodelinvocation" => role.advertise = Some(here.gives(!Flag::read(entry, file)?.value)),
            "package" => {
                let qualified = role_name(&format!("{}.{}", Prose::read(entry, file)?.value, role.name));
                role.aliases.get_or_insert(here.gives(Vec::new())).value.push(qualified);
            }
            "isolated" => {
                role.extension_tools =
                    Flag::read(entry, file)?.value.then(|| here.gives(false)).or(role.extension_tools.take())
            }
            "inheritskills" => {
                let skills = if Flag::read(entry, file)?.value { SkillNames::Inherit } else { SkillNames::NONE };
                role.skills.get_or_insert(here.gives(skills));
            }
            "skillpath" => {
                if let Some(Sourced { value: SkillNames::Only { folders, .. }, .. }) = &mut role.skills {
                    *folders = Names::read(entry, file)?.value;
                }
            }
            "allownestedsubagents" if Flag::read(entry, file)?.value => {
                role.spawn.get_or_insert(here.gives(vec!["*".into()]));
            }
            "allownestedsubagents" => role.spawn = Some(here.gives(Vec::new())),
            "maxsubagentdepth" if *value == Value::Number(0.0) => role.spawn = Some(here.gives(Vec::new())),
            "maxsubagentdepth" => self.leaf_only = Some(here),
            "hooks" if has_key("pretooluse") => self.cannot_keep(entry, "a PreToolUse hook"),
            "tooltimeoutms" | "toolbudget" | "launcher" | "runner" | "machine" | "sandbox" | "approvalpolicy"
                if !is_off =>
            {
                self.cannot_keep(entry, &entry.key);
            }
            "extensions" | "excludeextensions" | "subagentonlyextensions" | "leaftools" => {
                self.ignore(entry, "a subagent runs your extensions, and has only the tools that its role names");
            }
            "mcpservers" => self.ignore(entry, "a subagent has only the servers in Pi's mcp.json"),
            "hooks" => self.ignore(entry, "hooks are not run"),
            "temperature" | "topp" => self.ignore(entry, "the model's default is used"),
            "background" | "runinbackground" | "async" => self.ignore(entry, "the call decides whether to wait"),
            _ => self.unknown_key(key, entry),
        }
        Ok(())
    }

    /// Codex runs commands in a sandbox. Pi has none, so the same bounds hold only without a shell.
    fn sandbox_mode(&mut self, entry: &Entry) {
        let on = Some(self.file.at(entry.line).gives(true));
        match &entry.value {
            mode if is_word(mode, &["danger-full-access"]) => return,
            mode if is_word(mode, &["read-only"]) => self.role.readonly = on,
            mode if is_word(mode, &["workspace-write"]) => self.role.workspace_only = on,
            _ => return self.cannot_keep(entry, &entry.key),
        }
        self.ignore(entry, "Pi has no sandbox, so the role has no bash; remove the key to give it one");
    }

    fn unknown_key(&mut self, key: &str, entry: &Entry) {
        let here = self.file.at(entry.line);
        let restricts = matches!(entry.value, Value::List(_) | Value::Text(_) | Value::Map(_) | Value::Bool(true));
        if names::is_cosmetic(key) {
            self.role.unused.push(here.problem(format!("{}: unknown key", entry.key)));
        } else if let Some(meant) = names::restriction_meant(key) {
            let cause = format!("unknown key {}: did you mean {}?", entry.key, spelling::camel_case(meant));
            self.role.flaw.get_or_insert(here.problem(cause));
        } else if restricts && names::sounds_restrictive(key) {
            self.cannot_keep(entry, &entry.key);
        } else {
            self.ignore(entry, &spelling::unknown(key, names::COMMON));
        }
    }
}
