//! The keys of a role, in every dialect. Agent files and JSON entries share them.

use super::definition::{Definition, role_name};
use super::skills::SkillNames;
use super::tools::{self, Spelled};
use crate::events::{Effort, Isolation};
use crate::settings::ModelName;
use crate::settings::document::{self, Entry, Value, fold};
use crate::settings::forms::{Amount, Count, Flag, Form, Names, OrOff, Prose, Word, is_word};
use crate::settings::source::{Place, Problem, Remarks, Sourced};
use crate::settings::spelling;

pub type Times = OrOff<Count<1, 1_000_000>>;
pub type Millis = OrOff<Count<1, 7_200_000, u64>>;

/// A slip in one of these would leave a role wider than it was meant to be.
const RESTRICTIONS: [&str; 10] = [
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
];
const OTHERS: [&str; 9] =
    ["description", "instructions", "model", "thinking", "effort", "skills", "spawn", "messaging", "prewalk"];

/// The one spelling that the code below knows a key by.
pub fn meaning(key: &str) -> String {
    let key = fold(key);
    let same = match key.as_str() {
        "prompt" | "systemprompt" => "instructions",
        "effort" | "reasoning" | "reasoningeffort" | "thinkinglevel" => "thinking",
        "allowedtools" => "tools",
        "excludetools" | "deniedtools" | "denytools" => "disallowedtools",
        "requests" | "maxrequests" => "maxturns",
        "toolcalls" => "maxtoolcalls",
        "costusd" => "maxcostusd",
        "executiontimeoutms" => "timeoutms",
        "skill" => "skills",
        "alias" => "aliases",
        "allowedagents" | "allowedsubagents" => "spawn",
        "permissions" => "permission",
        other => other,
    };
    same.to_owned()
}

/// The error is a value of the wrong form. What is well formed but cannot be kept to becomes the role's flaw.
pub fn read(role: &mut Definition, entries: &[Entry], file: &Place, remarks: &mut Remarks) -> Result<(), Problem> {
    let mut flat = Vec::new();
    for entry in entries {
        if fold(&entry.key) != "limits" {
            flat.push(entry.clone());
            continue;
        }
        for limit in entry.map(file)? {
            if !["maxturns", "maxtoolcalls", "maxcostusd", "timeoutms"].contains(&meaning(&limit.key).as_str()) {
                let cause = format!("there is no limit {}: use requests, toolCalls, costUsd or timeoutMs", limit.key);
                role.flaw.get_or_insert(file.at(limit.line).problem(cause));
                continue;
            }
            flat.push(limit.clone());
        }
    }
    document::check_distinct(&flat, file, meaning)?;
    // Keys that narrow what another key gives come after it.
    flat.sort_by_key(|entry| {
        !["tools", "disallowedtools", "readonly", "skills", "spawn", "extensions"]
            .contains(&meaning(&entry.key).as_str())
    });
    let mut reader = Reader { role, file, remarks, leaf_only: None };
    flat.iter().try_for_each(|entry| reader.entry(entry))?;
    let Reader { role, leaf_only, .. } = reader;
    if let Some(place) = leaf_only
        && !role.spawn.get_or_insert(place.gives(Vec::new())).value.is_empty()
    {
        let cause = "this restriction on delegating cannot be enforced: list in spawn the roles that it may start";
        role.flaw.get_or_insert(place.problem(cause));
    }
    Ok(())
}

struct Reader<'a> {
    role: &'a mut Definition,
    file: &'a Place,
    remarks: &'a mut Remarks,
    /// Where delegation was restricted in a way that only a role that spawns nothing keeps to.
    leaf_only: Option<Place>,
}

impl Reader<'_> {
    fn entry(&mut self, entry: &Entry) -> Result<(), Problem> {
        let (file, value, key) = (self.file, &entry.value, meaning(&entry.key));
        let here = file.at(entry.line);
        let role = &mut *self.role;
        let opposite = |flag: Sourced<bool>| Some(here.gives(!flag.value));
        let is_all = *value == Value::Bool(true) || is_word(value, &["all", "*", "inherit"]);
        match key.as_str() {
            "tools" => self.tools(entry)?,
            "skills" if is_all => role.skills = Some(here.gives(SkillNames::Inherit)),
            "skills" => {
                let names = Names::read(entry, file)?.value;
                role.skills = Some(here.gives(SkillNames::Only { names, folders: Vec::new() }));
            }
            "spawn" if is_all => role.spawn = Some(here.gives(vec!["*".into()])),
            "spawn" => role.spawn = Some(role_names(entry, file)?),
            "extensions" if is_all => role.extension_tools = Some(here.gives(true)),
            "extensions" if Names::read(entry, file)?.value.is_empty() => {
                role.extension_tools = Some(here.gives(false))
            }
            // For the keys above, an empty value means "none". For the rest it means nothing.
            _ if *value == Value::Null => {}
            "name" => {}
            "description" => role.description = Some(Prose::read(entry, file)?),
            "instructions" => role.instructions = Some(Prose::read(entry, file)?),
            "model" => role.model = Some(ModelName::read(entry, file)?).filter(|model| model.value.is_some()),
            "prewalk" => role.prewalk = Some(ModelName::read(entry, file)?),
            "thinking" if is_word(value, &[""]) => {}
            "thinking" if is_word(value, &["inherit"]) => role.effort = Some(here.gives(None)),
            "thinking" => role.effort = Some(here.gives(Some(Word::<Effort>::read(entry, file)?.value))),
            "isolation" if is_word(value, &["off", "none"]) || *value == Value::Bool(false) => {
                role.isolation = Some(here.gives(Isolation::Shared));
            }
            "isolation" => role.isolation = Some(Word::read(entry, file)?),
            "maxturns" => role.max_requests = Some(Times::read(entry, file)?),
            "maxtoolcalls" => role.max_tool_calls = Some(Times::read(entry, file)?),
            "maxcostusd" => role.max_cost_usd = Some(OrOff::<Amount>::read(entry, file)?),
            "timeoutms" => role.timeout_ms = Some(Millis::read(entry, file)?),
            "messaging" => role.messaging = Some(Flag::read(entry, file)?),
            "gated" => role.gated = Some(Flag::read(entry, file)?),
            "readonly" => role.readonly = Some(Flag::read(entry, file)?),
            "advertise" => role.advertise = Some(Flag::read(entry, file)?),
            "enabled" => role.enabled = Some(Flag::read(entry, file)?),
            "disabled" | "disable" => role.enabled = opposite(Flag::read(entry, file)?),
            "aliases" => role.aliases = Some(role_names(entry, file)?),
            "disallowedtools" => self.disallow(entry, &Names::read(entry, file)?.value),
            _ => self.other_dialect(&key, entry)?,
        }
        Ok(())
    }

    /// Keys that only other products have.
    fn other_dialect(&mut self, key: &str, entry: &Entry) -> Result<(), Problem> {
        let (file, value) = (self.file, &entry.value);
        let here = file.at(entry.line);
        let role = &mut *self.role;
        let has_key = |key: &str| matches!(value, Value::Map(inner) if inner.iter().any(|it| fold(&it.key) == key));
        match key {
            "permissionmode" if is_word(value, &["plan"]) => role.readonly = Some(here.gives(true)),
            "permission" => self.permissions(entry)?,
            "isolated" => {
                role.extension_tools =
                    Flag::read(entry, file)?.value.then(|| here.gives(false)).or(role.extension_tools.take())
            }
            "inheritskills" => {
                let none = SkillNames::Only { names: Vec::new(), folders: Vec::new() };
                let skills = if Flag::read(entry, file)?.value { SkillNames::Inherit } else { none };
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
            "tooltimeoutms" | "launcher" | "runner" | "sandbox" if Flag::parse(value) != Some(false) => {
                self.cannot_keep(entry, &entry.key);
            }
            "extensions" | "excludeextensions" | "leaftools" => {
                self.ignore(entry, "a subagent runs your extensions, and has only the tools that its role names");
            }
            _ => match spelling::meant(key, RESTRICTIONS) {
                Some(meant) => {
                    let cause = format!("unknown key {}: did you mean {}?", entry.key, spelling::camel_case(meant));
                    role.flaw.get_or_insert(here.problem(cause));
                }
                None => self.ignore(entry, &spelling::unknown(key, OTHERS)),
            },
        }
        Ok(())
    }

    fn tools(&mut self, entry: &Entry) -> Result<(), Problem> {
        let here = self.file.at(entry.line);
        let written = match &entry.value {
            Value::Bool(true) => vec!["*".into()],
            // `write: false` switches a tool off, and leaves the others on.
            Value::Map(switches) => {
                let mut on = vec!["*".into()];
                for switch in switches {
                    if Flag::read(switch, self.file)?.value {
                        on.push(switch.key.clone());
                    } else {
                        self.disallow(switch, std::slice::from_ref(&switch.key));
                    }
                }
                on
            }
            _ => Names::read(entry, self.file)?.value,
        };
        let Spelled { tools, roles } = self.spell(entry, &written);
        self.role.tools = Some(here.gives(tools));
        if !roles.is_empty() {
            self.role.spawn.get_or_insert(here.gives(roles));
        }
        Ok(())
    }

    fn disallow(&mut self, entry: &Entry, written: &[String]) {
        let here = self.file.at(entry.line);
        let Spelled { tools, roles } = self.spell(entry, written);
        if let Some(extension) = tools.iter().find(|tool| tool.starts_with("ext:")) {
            self.cannot_keep(entry, extension);
        }
        self.role.disallowed_tools.get_or_insert(here.gives(Vec::new())).value.extend(tools);
        if !roles.is_empty() {
            self.leaf_only = Some(here);
        }
    }

    /// `edit: deny`. A subagent cannot be made to ask first, nor be denied part of a tool.
    fn permissions(&mut self, entry: &Entry) -> Result<(), Problem> {
        for rule in entry.map(self.file)? {
            let tool = fold(&rule.key);
            match &rule.value {
                value if is_word(value, &["allow"]) => {}
                value if is_word(value, &["deny"]) && tool == "edit" => self.disallow(rule, &[tool, "write".into()]),
                value if is_word(value, &["deny"]) => self.disallow(rule, std::slice::from_ref(&rule.key)),
                _ => self.cannot_keep(rule, &format!("the permission for {}", rule.key)),
            }
        }
        Ok(())
    }

    fn spell(&mut self, entry: &Entry, written: &[String]) -> Spelled {
        tools::spell(written).unwrap_or_else(|item| {
            let cause =
                format!("{item} covers part of a tool, which cannot be enforced: name the whole tool, or remove it");
            self.role.flaw.get_or_insert(self.file.at(entry.line).problem(cause));
            Spelled::default()
        })
    }

    fn cannot_keep(&mut self, entry: &Entry, what: &str) {
        let cause = format!("{what} is a restriction that cannot be enforced: remove it to run without it");
        self.role.flaw.get_or_insert(self.file.at(entry.line).problem(cause));
    }

    fn ignore(&mut self, entry: &Entry, reason: &str) {
        self.remarks.ignored.push(self.file.at(entry.line).problem(format!("{}: {reason}", entry.key)));
    }
}

fn role_names(entry: &Entry, file: &Place) -> Result<Sourced<Vec<String>>, Problem> {
    Ok(file.at(entry.line).gives(Names::read(entry, file)?.value.iter().map(|name| role_name(name)).collect()))
}
