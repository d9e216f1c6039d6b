//! All the roles of a session, by name.

use std::collections::BTreeMap;
use std::path::Path;

use wildmatch::WildMatch;

use super::definition::role_name;
use super::{Role, built_in};
use crate::settings::source::{Owner, Place, Problem, quoted};
use crate::text;

#[derive(Debug, Default)]
pub struct Roles {
    pub(super) by_name: BTreeMap<String, Result<Role, Problem>>,
    pub(super) aliases: BTreeMap<String, String>,
    pub(super) places: BTreeMap<String, Vec<Place>>,
}

impl Roles {
    /// The error is a fact for the model or the user, with the choices where there are any.
    pub fn find(&self, name: &str) -> Result<&Role, String> {
        match self.by_name.get(&self.canonical(name)) {
            Some(Ok(role)) => Ok(role),
            Some(Err(problem)) => Err(format!("the role {} cannot be used: {problem}", quoted(name))),
            None => {
                let names = || self.usable().map(|role| &role.name).chain(self.aliases.keys());
                let wanted = role_name(text::prefix(name, 200));
                let likeness = |name: &String| strsim::normalized_damerau_levenshtein(&wanted, name);
                let nearest = names().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
                let guess = nearest.map(|name| format!(" (the nearest is {})", quoted(name))).unwrap_or_default();
                let choices = text::nearest(name, self.advertised().map(|role| role.name.as_str()), 12);
                Err(format!("unknown role {}{guess}; roles: {choices}", quoted(name)))
            }
        }
    }

    /// The name that `name` or an alias stands for, whether or not there is such a role.
    pub fn canonical(&self, name: &str) -> String {
        let name = role_name(name);
        let claudes = built_in::for_claude_name(&name).filter(|_| !self.by_name.contains_key(&name));
        self.aliases.get(&name).map(String::as_str).or(claudes).unwrap_or(&name).to_owned()
    }

    /// The usable roles that the spawn list of `lead` names.
    pub fn spawnable_by<'a>(&'a self, lead: &'a Role) -> impl Iterator<Item = &'a Role> {
        let patterns: Vec<_> = lead.spawn.value.iter().map(|name| WildMatch::new(name)).collect();
        self.usable().filter(move |role| patterns.iter().any(|pattern| pattern.matches(&role.name)))
    }

    /// In the order of their names.
    pub fn advertised(&self) -> impl Iterator<Item = &Role> {
        self.usable().filter(|role| role.advertise.value)
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, Result<&Role, &Problem>)> {
        self.by_name.iter().map(|(name, role)| (name.as_str(), role.as_ref()))
    }

    pub fn aliases_of(&self, name: &str) -> impl Iterator<Item = &str> {
        self.aliases.iter().filter(move |(_, target)| *target == name).map(|(alias, _)| alias.as_str())
    }

    /// The files that say something of a role, earliest first.
    pub fn files_of(&self, name: &str) -> impl Iterator<Item = &Path> {
        self.places.get(name).into_iter().flatten().map(|place| &*place.file)
    }

    pub(super) fn is_from_project(&self, name: &str) -> bool {
        self.places.get(name).into_iter().flatten().any(|place| place.owner == Owner::Project)
    }

    pub(super) fn usable(&self) -> impl Iterator<Item = &Role> {
        self.by_name.values().flatten()
    }
}
