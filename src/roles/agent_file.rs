//! One agent file: Markdown with YAML front matter and then the instructions, or Codex's TOML.

use super::definition::{Definition, Kind};
use super::places::Origin;
use super::{front_matter, keys};
use crate::settings::document::{self, Entry, fold};
use crate::settings::forms::{Form, Prose};
use crate::settings::source::{Place, Problem};
use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Expectation {
    Role,
    /// The file is a role only if it has front matter with a key that every role has.
    RoleOrNotes,
}

/// `None` for notes. A broken file still claims its name, so that no wider role answers to it.
pub fn read(place: &Place, origin: Origin, expectation: Expectation) -> Option<Definition> {
    let is_toml = place.file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
    let bytes = document::read_bytes(place).and_then(|it| it.ok_or_else(|| place.problem("there is no such file")));
    let decoded = bytes.as_ref().map_err(Problem::clone).and_then(|bytes| document::decode(bytes, place));
    let may_be_notes = expectation == Expectation::RoleOrNotes && bytes.is_ok() && !is_toml;
    let (text, flaw) = match decoded {
        Ok(text) => (text, None),
        Err(flaw) => (document::legible_part(&bytes.unwrap_or_default()), Some(flaw)),
    };
    if may_be_notes && !front_matter::describes_a_role(&text) {
        return None;
    }
    let parse = if is_toml { parse_toml } else { parse_markdown };
    let role = flaw.map_or_else(|| parse(&text, place), Err);
    let mut role =
        role.unwrap_or_else(|flaw| Definition { flaw: Some(flaw), ..named(&name_line(&text, place), place) });
    role.origin = origin;
    // Such a file was written against another list of models than the user's.
    for model in [&mut role.model, &mut role.prewalk].into_iter().flatten().flat_map(|it| &mut it.value) {
        model.is_optional |= origin != Origin::Pi;
    }
    Some(role)
}

fn parse_markdown(text: &str, place: &Place) -> Result<Definition, Problem> {
    let (entries, body) = front_matter::split(text, place)?;
    let mut role = named(&entries, place);
    keys::read(&mut role, &entries, place)?;
    if let Some(first_line) = body.text.lines().next() {
        let here = place.at(body.line);
        role.instructions = Some(here.gives(body.text.into()));
        role.description.get_or_insert_with(|| here.gives(text::one_line(first_line.trim_start_matches('#'), 200)));
    }
    Ok(role)
}

fn parse_toml(text: &str, place: &Place) -> Result<Definition, Problem> {
    let entries = document::toml(text, place)?;
    if entries.is_empty() {
        return Err(place.problem("the file is empty"));
    }
    let mut role = named(&entries, place);
    keys::read(&mut role, &entries, place).map(|()| role)
}

fn named(entries: &[Entry], place: &Place) -> Definition {
    let given = entries.iter().find(|entry| fold(&entry.key) == "name").and_then(|entry| Prose::parse(&entry.value));
    let stem = place.file.file_stem().unwrap_or_default().to_string_lossy();
    let name = given.as_deref().filter(|name| !name.is_empty()).unwrap_or(stem.trim_end_matches(".agent"));
    Definition::new(name, Kind::AgentFile, place)
}

/// The `name` of a file that does not parse as a whole.
fn name_line(text: &str, place: &Place) -> Vec<Entry> {
    let parse = |line: &str| match line.split_once([':', '=']).filter(|(key, _)| fold(key) == "name")? {
        (key, _) if line[key.len()..].starts_with('=') => document::toml(line, place).ok(),
        _ => document::yaml(line, place).ok(),
    };
    text.lines().map(str::trim).find_map(parse).unwrap_or_default()
}
