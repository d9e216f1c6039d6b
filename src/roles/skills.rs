//! Finding the skills that a role names.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::places::UserDirs;
use crate::files;
use crate::settings::source::{Place, Problem, quoted};
use crate::text;

const SKILL_FILE: &str = "SKILL.md";
const MAX_DEPTH: usize = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Skills {
    /// Those that Pi finds by itself.
    #[default]
    Inherit,
    None,
    /// Real absolute paths, for Pi's `--skill`. Never empty.
    Only(Vec<PathBuf>),
}

impl Skills {
    pub(super) fn only(paths: Vec<PathBuf>) -> Self {
        if paths.is_empty() { Self::None } else { Self::Only(paths) }
    }
}

/// Skills as a file gives them.
#[derive(Clone, Debug)]
pub enum SkillNames {
    Inherit,
    /// Names or paths, and folders to look in first.
    Only {
        names: Vec<String>,
        folders: Vec<String>,
    },
}

impl SkillNames {
    pub const NONE: Self = Self::Only { names: Vec::new(), folders: Vec::new() };
}

#[derive(Default)]
pub struct SkillFolders {
    home: Option<PathBuf>,
    folders: Vec<PathBuf>,
    by_name: OnceCell<BTreeMap<String, PathBuf>>,
}

impl SkillFolders {
    /// `project` holds a trusted project's directories, from its top down.
    pub fn new(user: &UserDirs, project: &[PathBuf]) -> Self {
        let shared = |dir: &PathBuf| [".agents/skills", ".claude/skills"].map(|name| dir.join(name));
        let mut folders = Vec::new();
        for dir in project.iter().rev() {
            folders.push(dir.join(".pi/skills"));
            folders.extend(shared(dir));
        }
        folders.push(user.agent_dir.join("skills"));
        folders.extend(user.home.iter().flat_map(shared));
        Self { home: user.home.clone(), folders, by_name: OnceCell::new() }
    }

    pub(super) fn find(&self, skills: &SkillNames, place: Option<&Place>) -> Result<Skills, Problem> {
        match (skills, place) {
            (SkillNames::Inherit, _) => Ok(Skills::Inherit),
            (SkillNames::Only { .. }, None) => Ok(Skills::None),
            (SkillNames::Only { names, folders }, Some(place)) => {
                let own = index(&folders.iter().map(|folder| self.beside(place, folder)).collect::<Vec<_>>());
                names.iter().map(|name| self.locate(name, &own, place)).collect::<Result<_, _>>().map(Skills::only)
            }
        }
    }

    fn locate(&self, name: &str, own: &BTreeMap<String, PathBuf>, place: &Place) -> Result<PathBuf, Problem> {
        let path = if name.contains('/') || name.ends_with(".md") {
            self.beside(place, name)
        } else {
            let (known, key) = (self.by_name.get_or_init(|| index(&self.folders)), name.to_lowercase());
            // A package or plugin keeps its skills beside its agents.
            let sibling =
                || Some(self.beside(place, "../skills").join(name)).filter(|it| it.join(SKILL_FILE).is_file());
            own.get(&key).or(known.get(&key)).cloned().or_else(sibling).ok_or_else(|| {
                let choices = text::nearest(name, own.keys().chain(known.keys()).map(String::as_str), 5);
                place.problem(format!("there is no skill {}: give its path, or one of these: {choices}", quoted(name)))
            })?
        };
        let path = Some(path.join(SKILL_FILE)).filter(|file| file.is_file()).unwrap_or(path);
        path.canonicalize().map_err(|error| place.problem(format!("cannot use the skill {}: {error}", path.display())))
    }

    fn beside(&self, place: &Place, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), &self.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => files::parent(&place.file).join(path),
        }
    }
}

/// Skills by the name of their folder or file. The first folder wins.
fn index(folders: &[PathBuf]) -> BTreeMap<String, PathBuf> {
    let mut found = BTreeMap::new();
    for folder in folders {
        collect(folder, 0, &mut found);
    }
    found
}

fn collect(path: &Path, depth: usize, found: &mut BTreeMap<String, PathBuf>) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if path.join(SKILL_FILE).is_file() || (depth <= 1 && name.ends_with(".md")) {
        found.entry(name.trim_end_matches(".md").to_owned()).or_insert_with(|| path.to_owned());
    } else if depth == 0 || (depth < MAX_DEPTH && !name.starts_with('.') && name != "node_modules") {
        let mut inside: Vec<_> = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        inside.sort();
        inside.iter().for_each(|path| collect(path, depth + 1, found));
    }
}
