//! Which files are read, and in what order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::definition::{Definition, Kind};
use super::skills::SkillFolders;
use super::{Role, Roles, agent_file, entries};
use crate::files;
use crate::settings::chosen::Chosen;
use crate::settings::document::{self, Entry, fold};
use crate::settings::source::{Owner, Place, Problem, Remarks};
use crate::settings::{Error, HOW_TO_TRUST, Project, Settings, Trust};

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
    /// Settings that the project may change only once the user has trusted it. Each role has a list of its own.
    pub(super) held_back: Vec<Problem>,
}

/// Without a project, or with one that is not trusted, only the user's files are read.
pub fn load(agent_dir: &Path, project: Option<Project>) -> Result<Config, Error> {
    load_with(agent_dir, project, &[])
}

/// As `load`, then `extra` files, each read as the user's own file of that kind.
pub fn load_with(agent_dir: &Path, project: Option<Project>, extra: &[PathBuf]) -> Result<Config, Error> {
    let trust = project.map_or(Trust::Untrusted, |project| project.effective_trust(agent_dir));
    let trusted_project = project.filter(|_| trust != Trust::Untrusted).map(|project| project.dir);
    let mut loader = Loader { trust, ..Loader::default() };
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
    /// Everything that was held back from the project, in settings and in roles.
    pub fn all_held_back(&self) -> impl Iterator<Item = &Problem> {
        self.held_back.iter().chain(self.roles.all().flat_map(|(_, role)| role).flat_map(|role| &role.held_back))
    }

    /// What a launch with this role should say about the files behind it.
    pub fn notes_for(&self, role: Option<&Role>) -> Vec<String> {
        let held_back = self.held_back.iter().chain(role.into_iter().flat_map(|role| &role.held_back));
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for problem in held_back {
            by_file.entry(&problem.file).or_default().push(problem.cause.as_str());
        }
        let parts: Vec<_> = by_file.iter().map(|(file, causes)| format!("{} in {file}", causes.join(", "))).collect();
        let note = format!(
            "held back, because Pi never asked the user about this project: {}. For the user: {HOW_TO_TRUST}",
            parts.join("; ")
        );
        Vec::from_iter((!parts.is_empty()).then_some(note))
    }

    /// As with no files at all.
    pub(super) fn built_in() -> Self {
        Loader::default().finish(&SkillFolders::default())
    }
}

#[derive(Default)]
struct Loader {
    trust: Trust,
    chosen: Chosen,
    definitions: Vec<Definition>,
    remarks: Remarks,
}

impl Loader {
    fn finish(self, skills: &SkillFolders) -> Config {
        let Self { trust, chosen, definitions, mut remarks } = self;
        let roles = Roles::resolve(definitions, &chosen, trust, skills, &mut remarks);
        for list in [&mut remarks.problems, &mut remarks.ignored] {
            list.sort();
            list.dedup();
        }
        let Remarks { problems, ignored, held_back } = remarks;
        Config { settings: Settings::new(chosen), roles, problems, ignored, held_back }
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
                self.chosen.read(&found, place, self.trust, &mut self.remarks)?;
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
