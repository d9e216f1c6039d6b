//! Finding the skills that a role names.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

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

#[derive(Default)]
pub struct SkillFolders {
    folders: Vec<PathBuf>,
    by_name: OnceCell<BTreeMap<String, PathBuf>>,
}

impl SkillFolders {
    pub fn new(agent_dir: &Path, trusted_project: Option<&Path>) -> Self {
        let shared = |dir: &Path| [dir.join(".agents/skills"), dir.join(".claude/skills")];
        let mut folders = Vec::new();
        folders.extend(trusted_project.map(|dir| dir.join(".pi/skills")));
        folders.extend(trusted_project.into_iter().flat_map(shared));
        folders.push(agent_dir.join("skills"));
        folders.extend(std::env::home_dir().iter().flat_map(|home| shared(home)));
        Self { folders, by_name: OnceCell::new() }
    }

    pub(super) fn find(&self, skills: &SkillNames, place: Option<&Place>) -> Result<Skills, Problem> {
        match (skills, place) {
            (SkillNames::Inherit, _) => Ok(Skills::Inherit),
            (SkillNames::Only { .. }, None) => Ok(Skills::None),
            (SkillNames::Only { names, folders }, Some(place)) => {
                let own = index(&folders.iter().map(|folder| beside(place, folder)).collect::<Vec<_>>());
                names.iter().map(|name| self.locate(name, &own, place)).collect::<Result<_, _>>().map(Skills::only)
            }
        }
    }

    fn locate(&self, name: &str, own: &BTreeMap<String, PathBuf>, place: &Place) -> Result<PathBuf, Problem> {
        let path = if name.contains('/') || name.ends_with(".md") {
            beside(place, name)
        } else {
            let (known, key) = (self.by_name.get_or_init(|| index(&self.folders)), name.to_lowercase());
            own.get(&key).or(known.get(&key)).cloned().ok_or_else(|| {
                let choices = text::nearest(name, own.keys().chain(known.keys()).map(String::as_str), 5);
                place.problem(format!("there is no skill {}: give its path, or one of these: {choices}", quoted(name)))
            })?
        };
        let path = Some(path.join(SKILL_FILE)).filter(|file| file.is_file()).unwrap_or(path);
        path.canonicalize().map_err(|error| place.problem(format!("cannot use the skill {}: {error}", path.display())))
    }
}

fn beside(place: &Place, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => files::parent(&place.file).join(path),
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
