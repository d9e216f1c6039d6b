//! What a role has its child told besides its instructions: context, files to read and write, and memory.

use std::io::Read;
use std::path::{Path, PathBuf};

use strum::{Display, EnumString, VariantNames};

use super::definition::{Given, take};
use super::places::{Origin, UserDirs};
use crate::settings::document;
use crate::settings::source::Sourced;
use crate::text;

const MEMORY_FILE: &str = "MEMORY.md";
const MAX_MEMORY_LINES: usize = 200;
const MAX_MEMORY_BYTES: usize = 25_000;

#[derive(Clone, Debug, PartialEq)]
pub struct RoleBriefing {
    /// Whether the instructions take the place of Pi's own system prompt.
    pub replaces_prompt: Sourced<bool>,
    /// Whether the child gets any `AGENTS.md`.
    pub project_context: Sourced<bool>,
    /// Whether the one in the agent directory is among them.
    pub global_context: Sourced<bool>,
    /// Whether a call that says nothing else forks the parent's conversation.
    pub forks: Sourced<bool>,
    pub reads: Sourced<Vec<String>>,
    pub output: Sourced<Option<String>>,
    pub memory: Sourced<Option<Memory>>,
}

/// What one file says of a `RoleBriefing`.
#[derive(Clone, Debug, Default)]
pub struct GivenBriefing {
    pub replaces_prompt: Given<bool>,
    pub project_context: Given<bool>,
    pub global_context: Given<bool>,
    pub forks: Given<bool>,
    pub reads: Given<Vec<String>>,
    pub output: Given<Option<String>>,
    pub memory: Given<Option<Memory>>,
}

impl Default for RoleBriefing {
    fn default() -> Self {
        Self {
            replaces_prompt: Sourced::default(),
            project_context: Sourced::built_in(true),
            global_context: Sourced::built_in(true),
            forks: Sourced::default(),
            reads: Sourced::default(),
            output: Sourced::default(),
            memory: Sourced::default(),
        }
    }
}

impl RoleBriefing {
    pub(super) fn apply(&mut self, given: &GivenBriefing) {
        take(&mut self.replaces_prompt, &given.replaces_prompt);
        take(&mut self.project_context, &given.project_context);
        take(&mut self.global_context, &given.global_context);
        take(&mut self.forks, &given.forks);
        take(&mut self.reads, &given.reads);
        take(&mut self.output, &given.output);
        take(&mut self.memory, &given.memory);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum MemoryScope {
    User,
    Project,
    /// In the project, but not meant to be committed.
    Local,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub scope: MemoryScope,
    /// A relative path without `..`, which is the role's name unless its file gives another.
    pub path: String,
}

impl Memory {
    /// Where the role's own product keeps this memory, so that both see the same notes. No link is followed in a
    /// project, which could point one at any file of the user's.
    pub(super) fn folder(&self, origin: Origin, user: &UserDirs, project_dirs: &[PathBuf]) -> Result<PathBuf, String> {
        let is_claudes = origin == Origin::ClaudeCode;
        let own = if is_claudes { ".claude" } else { ".pi" };
        let inner = match self.scope {
            MemoryScope::User => {
                let base = user.config_dir(Origin::ClaudeCode).filter(|_| is_claudes).unwrap_or(&user.agent_dir);
                return Ok(base.join("agent-memory").join(&self.path));
            }
            MemoryScope::Project => Path::new(own).join("agent-memory").join(&self.path),
            MemoryScope::Local => Path::new(own).join("agent-memory-local").join(&self.path),
        };
        let nearest = project_dirs.iter().rfind(|dir| dir.join(own).is_dir());
        let project = nearest.or(project_dirs.first()).ok_or("this project is not trusted")?;
        let file = inner.join(MEMORY_FILE);
        let mut steps = file.ancestors().filter(|it| !it.as_os_str().is_empty()).map(|it| project.join(it));
        match steps.find(|path| path.is_symlink()) {
            Some(link) => Err(format!("{} is a link", link.display())),
            None => Ok(project.join(inner)),
        }
    }

    /// A paragraph for the child's system prompt, with the beginning of its notes.
    pub fn instructions(folder: &Path, can_write: bool) -> String {
        let file = folder.join(MEMORY_FILE);
        let duty = match can_write {
            true => "Add to it what later runs should know, briefly, and correct what is out of date.",
            false => "You can read it, but not change it.",
        };
        let notes = beginning(&file).map_or("It is empty so far.".into(), |notes| format!("It holds:\n\n{notes}"));
        format!("Your role keeps notes between runs in {}. {duty} {notes}", file.display())
    }
}

fn beginning(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let opened = std::fs::File::open(Some(file).filter(|file| file.is_file())?).ok()?;
    opened.take(MAX_MEMORY_BYTES as u64 * 2 + 8).read_to_end(&mut bytes).ok()?;
    let whole = document::legible_part(&bytes);
    let lines: Vec<_> = text::prefix(&whole, MAX_MEMORY_BYTES).lines().take(MAX_MEMORY_LINES).collect();
    let shown = lines.join("\n");
    let rest = if shown.trim_end().len() < whole.trim_end().len() { "\n[The file goes on.]" } else { "" };
    (!shown.trim().is_empty()).then(|| format!("{shown}{rest}"))
}
