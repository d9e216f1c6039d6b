//! Roles in JSON files.

use super::definition::{Definition, Kind, role_name};
use super::{built_in, keys};
use crate::settings::Toolset;
use crate::settings::document::{self, Entry, fold};
use crate::settings::source::{Place, Problem, Remarks};

/// An object of roles by name: `roles` in `subagents.json`, or the whole of `delegation.json`.
pub fn roles(entries: &[Entry], file: &Place, kind: Kind) -> Result<Vec<Definition>, Problem> {
    document::check_distinct(entries, file, role_name)?;
    let definition = |entry: &Entry| {
        let mut role = Definition::new(&entry.key, kind, &file.at(entry.line));
        keys::read(&mut role, entry.map(file)?, file).map(|()| role)
    };
    entries.iter().filter(|entry| entry.key != "$schema").map(definition).collect()
}

/// `pi-subagents.json`: models and efforts by role.
pub fn preferences(entries: &[Entry], file: &Place, remarks: &mut Remarks) -> Result<Vec<Definition>, Problem> {
    document::check_distinct(entries, file, fold)?;
    let mut definitions = Vec::new();
    for entry in entries {
        let key = match fold(&entry.key).as_str() {
            "agentmodels" => "model",
            "agentthinkinglevels" => "thinking",
            _ => {
                remarks.ignored.push(file.at(entry.line).problem(format!("{}: unknown key", entry.key)));
                continue;
            }
        };
        document::check_distinct(entry.map(file)?, file, role_name)?;
        for choice in entry.map(file)? {
            let mut role = Definition::new(&choice.key, Kind::Preference, &file.at(choice.line));
            keys::read(&mut role, &[Entry { key: key.into(), ..choice.clone() }], file)?;
            // The extension that writes this file drops a model that has gone, so its users expect no error.
            role.model
                .iter_mut()
                .flat_map(|model| &mut model.value)
                .for_each(|model| (model.is_optional, model.keeps_to_scope) = (true, true));
            definitions.push(role);
        }
    }
    // A role's own name wins over its aliases.
    let roles = built_in::definitions(Toolset::Native);
    definitions.sort_by_key(|definition| roles.iter().any(|role| role.name == definition.name));
    Ok(definitions)
}
