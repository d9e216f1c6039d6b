//! Which files are read, and in what order.

use std::path::{Path, PathBuf};

use super::chosen::Chosen;
use super::document::{self, Entry, fold};
use super::roles::{Definition, Kind, Roles, SkillFolders, agent_file, entries};
use super::source::{Owner, Place, Problem, Remarks};
use super::{Error, Settings};
use crate::files;

pub const SETTINGS_FILE: &str = "subagents.json";
const MAX_DEFINITIONS: usize = 2000;

#[derive(Debug)]
pub struct Config {
    pub settings: Settings,
    pub roles: Roles,
    /// What the user should correct.
    pub problems: Vec<Problem>,
    /// Keys and files that have no effect.
    pub ignored: Vec<Problem>,
}

/// `trusted_project` is `None` unless the parent trusts the project it runs in.
pub fn load(agent_dir: &Path, trusted_project: Option<&Path>) -> Result<Config, Error> {
    load_with(agent_dir, trusted_project, &[])
}

/// As `load`, then `extra` files, each read as the user's own file of that kind.
pub fn load_with(agent_dir: &Path, trusted_project: Option<&Path>, extra: &[PathBuf]) -> Result<Config, Error> {
    let mut loader = Loader::default();
    let user = |name: &str| Place::new(&agent_dir.join(name), Owner::User);
    loader.file(&user("pi-subagents.json"))?;
    loader.file(&user("delegation.json"))?;
    loader.folder(&user("agents"))?;
    loader.file(&user(SETTINGS_FILE))?;
    for file in extra {
        let place = Place::new(file, Owner::User);
        if file.is_dir() { loader.folder(&place)? } else { loader.file(&place)? }
    }
    if let Some(dir) = trusted_project {
        let project = |name: &str| Place::new(&dir.join(name), Owner::Project);
        loader.folder(&project(".claude/agents"))?;
        let is_users = dir.join(".pi").canonicalize().is_ok_and(|pi| agent_dir.canonicalize().is_ok_and(|it| it == pi));
        if !is_users {
            loader.folder(&project(".pi/agents"))?;
            loader.file(&project(".pi/delegation.json"))?;
            loader.file(&project(".pi/subagents.json"))?;
        }
    }
    Ok(loader.finish(&SkillFolders::new(agent_dir, trusted_project)))
}

impl Config {
    /// As with no files at all.
    pub(super) fn built_in() -> Self {
        Loader::default().finish(&SkillFolders::default())
    }
}

#[derive(Default)]
struct Loader {
    chosen: Chosen,
    definitions: Vec<Definition>,
    remarks: Remarks,
}

impl Loader {
    fn finish(self, skills: &SkillFolders) -> Config {
        let Self { chosen, definitions, mut remarks } = self;
        let roles = Roles::resolve(definitions, &chosen, skills, &mut remarks);
        for list in [&mut remarks.problems, &mut remarks.ignored] {
            list.sort();
            list.dedup();
        }
        Config { settings: Settings::new(chosen), roles, problems: remarks.problems, ignored: remarks.ignored }
    }

    fn file(&mut self, place: &Place) -> Result<(), Error> {
        let name = file_name(&place.file);
        if !name.ends_with(".json") {
            self.definitions.push(agent_file::read(place, &mut self.remarks));
            return Ok(());
        }
        let found = document::read_json(place)?;
        let definitions = match name.as_str() {
            "pi-subagents.json" => entries::preferences(&found, place, &mut self.remarks)?,
            "delegation.json" => entries::roles(&found, place, Kind::Profile, &mut self.remarks)?,
            _ => {
                self.chosen.read(&found, place, &mut self.remarks)?;
                let roles = found.iter().find(|entry| fold(&entry.key) == "roles");
                let roles: &[Entry] = roles.map_or(Ok(&[][..]), |roles| roles.map(place))?;
                entries::roles(roles, place, Kind::Entry, &mut self.remarks)?
            }
        };
        self.check_room(definitions.len(), place)?;
        self.definitions.extend(definitions);
        Ok(())
    }

    fn check_room(&self, more: usize, place: &Place) -> Result<(), Error> {
        if self.definitions.len() + more > MAX_DEFINITIONS {
            return Err(place.problem(format!("with it there are more than the limit of {MAX_DEFINITIONS} roles")));
        }
        Ok(())
    }

    fn folder(&mut self, folder: &Place) -> Result<(), Error> {
        // Some other program's file that happens to have this name.
        if folder.file.is_file() || files::parent(&folder.file).is_file() {
            return Ok(());
        }
        let listing = folder.file.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        // What cannot be listed may narrow any role, so going on without it could widen one.
        let listing = files::if_present(listing).map_err(|error| folder.problem(format!("cannot read it: {error}")))?;
        let mut paths: Vec<PathBuf> = listing.unwrap_or_default();
        paths.retain(|path| !file_name(path).starts_with('.'));
        paths.sort();
        let mut definitions = Vec::new();
        for path in paths {
            let (name, place) = (file_name(&path), Place::new(&path, folder.owner));
            if path.is_dir() {
                self.remarks.ignored.push(place.problem("agent files in subfolders are not read"));
            } else if name.ends_with(".md") && name != "readme.md" && !name.ends_with(".chain.md") {
                self.check_room(definitions.len() + 1, folder)?;
                definitions.push(agent_file::read(&place, &mut self.remarks));
            }
        }
        agent_file::refuse_namesakes(&mut definitions);
        self.definitions.extend(definitions);
        Ok(())
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
