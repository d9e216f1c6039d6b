//! A Markdown agent file: YAML front matter, then the instructions.

use std::collections::BTreeMap;
use std::path::Path;

use super::definition::{Definition, Kind};
use super::keys;
use crate::settings::document::{self, Entry, fold};
use crate::settings::forms::{Form, Prose};
use crate::settings::source::{Place, Problem, Remarks};
use crate::{files, text};

/// A broken file still claims its name, so that no wider role answers to it.
pub fn read(place: &Place, remarks: &mut Remarks) -> Definition {
    let broken = |text: &str, flaw| Definition { flaw: Some(flaw), ..named(&name_line(text, place), place) };
    let bytes = match document::read_bytes(place) {
        Ok(Some(bytes)) => bytes,
        Ok(None) => return broken("", place.problem("there is no such file")),
        Err(flaw) => return broken("", flaw),
    };
    match document::decode(&bytes, place) {
        Ok(text) => parse(&text, place, remarks).unwrap_or_else(|flaw| broken(&text, flaw)),
        Err(flaw) => broken(&document::legible_part(&bytes), flaw),
    }
}

/// Within one folder no file is later than another, so neither can be said to win.
pub fn refuse_namesakes(definitions: &mut [Definition]) {
    let mut seen = BTreeMap::new();
    for definition in definitions {
        let Some(place) = definition.place.clone() else { continue };
        if let Some(first) = seen.insert(definition.name.clone(), place.clone()) {
            definition.flaw = Some(place.problem(format!("{first} also defines {}: rename one", definition.name)));
        }
    }
}

fn parse(text: &str, place: &Place, remarks: &mut Remarks) -> Result<Definition, Problem> {
    let lines: Vec<_> = text.lines().collect();
    let (entries, body_start) = front_matter(&lines, place)?;
    let mut role = named(&entries, place);
    keys::read(&mut role, &entries, place, remarks)?;
    if let Some(first) = (body_start..lines.len()).find(|at| !lines[*at].trim().is_empty()) {
        let here = place.at(first + 1);
        role.instructions = Some(here.gives(lines[first..].join("\n").trim_end().to_owned()));
        role.description.get_or_insert(here.gives(text::one_line(lines[first].trim_start_matches('#'), 200)));
    }
    // People link Claude Code's files into Pi's folders.
    let is_claudes = |file: &Path| files::parent(file).ends_with(".claude/agents");
    if is_claudes(&place.file) || place.file.canonicalize().is_ok_and(|real| is_claudes(&real)) {
        for model in role.model.iter_mut().flat_map(|model| &mut model.value) {
            model.is_optional = model.is_claude_alias();
        }
    }
    Ok(role)
}

fn named(entries: &[Entry], place: &Place) -> Definition {
    let given = entries.iter().find(|entry| fold(&entry.key) == "name").and_then(|entry| Prose::parse(&entry.value));
    let stem = place.file.file_stem().unwrap_or_default().to_string_lossy();
    let name = given.as_deref().filter(|name| !name.is_empty()).unwrap_or(stem.trim_end_matches(".agent"));
    Definition::new(name, Kind::AgentFile, place)
}

/// The entries, and the index of the first line after them.
fn front_matter(lines: &[&str], place: &Place) -> Result<(Vec<Entry>, usize), Problem> {
    let is_fence = |line: &str| line.trim_end().len() >= 3 && line.trim_end().bytes().all(|byte| byte == b'-');
    let Some(open) = lines.iter().position(|line| !line.trim().is_empty()) else {
        return Err(place.problem("the file is empty"));
    };
    if !is_fence(lines[open].trim_start()) {
        // Taken for instructions, misplaced front matter would restrict nothing.
        let is_key = |line: &str| ["name", "description", "tools"].iter().any(|key| value_of(line, key).is_some());
        let is_misplaced =
            is_key(lines[open]) || lines.windows(2).take(open + 12).any(|two| is_fence(two[0]) && is_key(two[1]));
        let cause = "front matter must come first in the file, between two lines of ---";
        return if is_misplaced { Err(place.at(open + 1).problem(cause)) } else { Ok((Vec::new(), open)) };
    }
    let close = (open + 1..lines.len()).find(|at| is_fence(lines[*at]));
    let close = close.ok_or_else(|| place.at(open + 1).problem("the front matter has no closing line of ---"))?;
    // Blank lines stand for those above, so that line numbers are the file's.
    let parse = |rewrite: fn(&str) -> String| {
        let yaml: String = lines[open + 1..close].iter().map(|line| rewrite(line) + "\n").collect();
        document::yaml(&("\n".repeat(open + 1) + &yaml), place)
    };
    let entries = parse(str::to_owned)
        .or_else(|first| parse(add_quotes).map_err(|second| if second.line > first.line { second } else { first }))?;
    Ok((entries, close + 1))
}

fn value_of<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_once(':')
        .filter(|(written, _)| written.trim_end().eq_ignore_ascii_case(key))
        .map(|(_, value)| value.trim())
}

/// People write colons in a one-line description, and `tools: *`. YAML allows both only in quotes.
fn add_quotes(line: &str) -> String {
    let description = value_of(line, "description").filter(|value| !value.is_empty() && !value.starts_with(['|', '>']));
    let (key, value) = match (description, value_of(line, "tools")) {
        (Some(value), _) => ("description", value),
        (_, Some(value)) if value.starts_with('*') => ("tools", value),
        _ => return line.to_owned(),
    };
    format!("{key}: {}", serde_json::Value::from(value.split(" # ").next()))
}

fn name_line(text: &str, place: &Place) -> Vec<Entry> {
    let line = text.lines().map(str::trim).find(|line| value_of(line, "name").is_some());
    line.and_then(|line| document::yaml(line, place).ok()).unwrap_or_default()
}
