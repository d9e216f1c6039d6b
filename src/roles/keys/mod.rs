//! The keys of a role, as every product writes them. Agent files and JSON entries share them.

mod briefing;
mod names;
mod other_products;
mod permissions;

pub use names::{is_common, may_restrict, meaning};

use super::definition::{Definition, role_name};
use super::skills::SkillNames;
use crate::base::ApplyMode;
use crate::events::{Effort, Isolation};
use crate::settings::document::{self, Entry, Value, fold};
use crate::settings::forms::{Amount, Count, Flag, Form, Names, OrOff, Prose, Word, is_word};
use crate::settings::source::{Place, Problem, Sourced};
use crate::settings::{ModelName, ModelNames};

pub type Times = OrOff<Count<1, 1_000_000>>;
pub type Millis = OrOff<Count<1, 7_200_000, u64>>;

/// The error is a value of the wrong form. What is well formed but cannot be kept to becomes the role's flaw.
pub fn read(role: &mut Definition, entries: &[Entry], file: &Place) -> Result<(), Problem> {
    let mut flat = Vec::new();
    for entry in entries {
        if fold(&entry.key) != "limits" {
            flat.push(entry);
            continue;
        }
        for limit in entry.map(file)? {
            if !["maxturns", "maxtoolcalls", "maxcostusd", "timeoutms"].contains(&meaning(&limit.key).as_str()) {
                let cause = format!("there is no limit {}: use requests, toolCalls, costUsd or timeoutMs", limit.key);
                role.flaw.get_or_insert(file.at(limit.line).problem(cause));
                continue;
            }
            flat.push(limit);
        }
    }
    document::check_distinct(flat.iter().copied(), file, meaning)?;
    // Keys that narrow what another key gives come after it.
    const FIRST: [&str; 7] = ["tools", "disallowedtools", "readonly", "skills", "spawn", "extensions", "aliases"];
    flat.sort_by_cached_key(|entry| !FIRST.contains(&meaning(&entry.key).as_str()));
    let mut reader = Reader { role, file, leaf_only: None };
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
            "instructions" => role.instructions = Some(Prose::read(entry, file)?.convert()),
            "model" if matches!(value, Value::List(_)) => {
                let mut models = ModelNames::read(entry, file)?.value.into_iter();
                role.model = models.next().map(|first| here.gives(Some(first)));
                role.fallback_models.get_or_insert(here.gives(models.collect()));
            }
            "model" => role.model = Some(ModelName::read(entry, file)?).filter(|model| model.value.is_some()),
            "fallbackmodels" => role.fallback_models = Some(ModelNames::read(entry, file)?),
            "prewalk" => role.prewalk = Some(ModelName::read(entry, file)?),
            "thinking" if is_word(value, &[""]) => {}
            "thinking" if is_word(value, &["inherit"]) => role.effort = Some(here.gives(None)),
            "thinking" if is_word(value, &["none"]) => role.effort = Some(here.gives(Some(Effort::Off))),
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
            "apply" => role.apply = Some(here.gives(Some(Word::<ApplyMode>::read(entry, file)?.value))),
            "check" if *value == Value::Bool(false) => role.check = Some(here.gives(None)),
            "check" => {
                role.check = Some(here.gives(Some(Prose::read(entry, file)?.value).filter(|name| !name.is_empty())))
            }
            "readonly" => role.readonly = Some(Flag::read(entry, file)?),
            "advertise" => role.advertise = Some(Flag::read(entry, file)?),
            "enabled" => role.enabled = Some(Flag::read(entry, file)?),
            "disabled" | "disable" => role.enabled = opposite(Flag::read(entry, file)?),
            "aliases" => role.aliases = Some(role_names(entry, file)?),
            "disallowedtools" => self.disallow(entry, &Names::read(entry, file)?.value),
            _ if self.briefing_key(&key, entry)? => {}
            _ => self.other_products_key(&key, entry)?,
        }
        Ok(())
    }

    fn cannot_keep(&mut self, entry: &Entry, what: &str) {
        let cause = format!("{what} is a restriction that cannot be enforced: remove it to run without it");
        self.role.flaw.get_or_insert(self.file.at(entry.line).problem(cause));
    }

    /// For a key that would change how the role behaves, so that its launch says so too.
    fn ignore(&mut self, entry: &Entry, reason: &str) {
        self.differ(entry, &format!("{}: {reason}", entry.key));
    }

    fn differ(&mut self, entry: &Entry, how: &str) {
        self.role.differences.push(self.file.at(entry.line).problem(how));
    }
}

fn role_names(entry: &Entry, file: &Place) -> Result<Sourced<Vec<String>>, Problem> {
    Ok(file.at(entry.line).gives(Names::read(entry, file)?.value.iter().map(|name| role_name(name)).collect()))
}
