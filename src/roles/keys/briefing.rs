//! The keys that decide what a child is told before its task.

use std::path::{Component, Path};

use super::Reader;
use crate::roles::briefing::{Memory, MemoryScope};
use crate::settings::document::{Entry, Value, fold};
use crate::settings::forms::{Flag, Form, Names, Prose, Word, is_word};
use crate::settings::source::Problem;

impl Reader<'_> {
    /// Whether `key` is one of these keys.
    pub(super) fn briefing_key(&mut self, key: &str, entry: &Entry) -> Result<bool, Problem> {
        let (file, value) = (self.file, &entry.value);
        let here = file.at(entry.line);
        let is_off = Flag::parse(value) == Some(false) || is_word(value, &["", "none"]);
        let briefing = &mut self.role.briefing;
        let either = |yes: &str, no: &str| match value {
            _ if is_word(value, &[yes]) => Ok(Some(here.gives(true))),
            _ if is_word(value, &[no]) || is_off => Ok(Some(here.gives(false))),
            _ => Err(entry.mistake(file, &format!("{yes} or {no}"))),
        };
        match key {
            "systempromptmode" => briefing.replaces_prompt = either("replace", "append")?,
            "promptmode" => {
                briefing.replaces_prompt = either("replace", "append")?;
                // Under this key, replacing the prompt also leaves out AGENTS.md.
                if is_word(value, &["replace"]) {
                    briefing.project_context.get_or_insert(here.gives(false));
                }
            }
            "inheritprojectcontext" => briefing.project_context = Some(Flag::read(entry, file)?),
            "omitclaudemd" => briefing.project_context = Some(here.gives(!Flag::read(entry, file)?.value)),
            "inheritglobalcontext" => briefing.global_context = Some(Flag::read(entry, file)?),
            "defaultcontext" => briefing.forks = either("fork", "fresh")?,
            "context" if is_word(value, &["fork", "fresh"]) => briefing.forks = either("fork", "fresh")?,
            "inheritcontext" => briefing.forks = Some(Flag::read(entry, file)?),
            "defaultreads" => briefing.reads = Some(Names::read(entry, file)?),
            "output" if is_off => briefing.output = Some(here.gives(None)),
            "output" => match value {
                Value::Text(path) if is_file_name(path.trim()) => {
                    briefing.output = Some(here.gives(Some(path.trim().to_owned())));
                }
                _ => self.ignore(entry, "only the path of a file is understood here, such as notes.md"),
            },
            "memory" if is_off => briefing.memory = Some(here.gives(None)),
            "memory" => match self.memory(entry) {
                Some(memory) => self.role.briefing.memory = Some(here.gives(Some(memory))),
                None => self.ignore(entry, "it needs the scope user, project or local, and a path without .. in it"),
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `memory: project`, or `memory: {scope: project, path: name}`.
    fn memory(&self, entry: &Entry) -> Option<Memory> {
        let (scope, path) = match &entry.value {
            Value::Map(inner) => {
                let value_of = |key: &str| inner.iter().find(|it| fold(&it.key) == key).map(|it| &it.value);
                (value_of("scope")?, value_of("path").and_then(Prose::parse))
            }
            scope => (scope, None),
        };
        let path = path.unwrap_or_else(|| self.role.name.clone());
        let stays_inside = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
        (stays_inside && !path.is_empty()).then_some(Memory { scope: Word::<MemoryScope>::parse(scope)?, path })
    }
}

/// Other products describe the form of the result under this key, in words or as a schema.
fn is_file_name(text: &str) -> bool {
    let has_extension = Path::new(text).extension().is_some_and(|it| !it.to_string_lossy().contains(' '));
    text.len() <= 1000
        && !text.contains(char::is_control)
        && (has_extension || text.contains('/') && !text.contains(' '))
}
