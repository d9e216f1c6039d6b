//! Which files are read, and in what order.

use std::path::{Path, PathBuf};

use super::agent_file::{self, Expectation};
use super::definition::{Definition, Kind};
use super::places::{AgentFolder, Origin, UserDirs};
use super::skills::SkillFolders;
use super::{Config, Roles, built_in, entries, folder, packages};
use crate::settings::chosen::Chosen;
use crate::settings::document::{self, Entry, fold};
use crate::settings::source::{Owner, Place, Remarks};
use crate::settings::{Error, Project, ProjectDirs, SETTINGS_FILE, Settings, Trust};

const MAX_ENTRIES: usize = 2000;

/// Without a project, or with one that is not trusted, only the user's files are read.
pub fn load(user: &UserDirs, project: Option<Project>) -> Result<Config, Error> {
    load_with(user, project, &[])
}

/// As `load`, with `extra` files and folders read as the user's own, after the others.
pub fn load_with(user: &UserDirs, project: Option<Project>, extra: &[PathBuf]) -> Result<Config, Error> {
    let project = ProjectDirs::find(&user.agent_dir, project);
    let mut loader = Loader { trust: project.trust, ..Loader::default() };
    loader.users_files(user)?;
    for path in extra {
        let folder = AgentFolder { path: path.clone(), owner: Owner::User, origin: Origin::of_path(path) };
        loader.file_or_folder(&folder)?;
    }
    loader.projects_files(user, &project)?;
    Ok(loader.finish(user, &project))
}

/// The configuration with no files at all.
pub fn built_in() -> Config {
    Loader::default().finish(&UserDirs::new(Path::new(""), |_| None), &ProjectDirs::default())
}

#[derive(Default)]
struct Loader {
    trust: Trust,
    chosen: Chosen,
    /// A later one overrides an earlier one.
    definitions: Vec<Definition>,
    remarks: Remarks,
}

impl Loader {
    fn users_files(&mut self, user: &UserDirs) -> Result<(), Error> {
        let file = |name: &str| Place::new(&user.agent_dir.join(name), Owner::User);
        // The settings say which folders to read, but their roles come last.
        let entries = self.json(&file(SETTINGS_FILE))?;
        self.packages(&user.agent_dir, Owner::User, user)?;
        self.other_products(&user.other_products())?;
        for name in ["pi-subagents.json", "delegation.json"] {
            let found = self.json(&file(name))?;
            self.definitions.extend(found);
        }
        self.pi_folder(&user.agent_dir, Owner::User)?;
        self.definitions.extend(entries);
        Ok(())
    }

    fn projects_files(&mut self, user: &UserDirs, project: &ProjectDirs) -> Result<(), Error> {
        let file = |dir: &Path, name: &str| Place::new(&dir.join(name), Owner::Project);
        let entries = project.pi_dirs.iter().map(|dir| self.json(&file(dir, SETTINGS_FILE)));
        let entries: Vec<_> = entries.collect::<Result<_, _>>()?;
        // Pi installs only the packages of its working directory, and only once the user has trusted it.
        let own = project.dirs.last().map(|dir| dir.join(".pi")).filter(|dir| project.pi_dirs.contains(dir));
        if let Some(dir) = own.filter(|_| project.trust == Trust::Explicit) {
            self.packages(&dir, Owner::Project, user)?;
        }
        self.other_products(&user.other_products_in(&project.dirs))?;
        for (dir, entries) in project.pi_dirs.iter().zip(entries) {
            self.pi_folder(dir, Owner::Project)?;
            let profiles = self.json(&file(dir, "delegation.json"))?;
            self.definitions.extend(profiles.into_iter().chain(entries));
        }
        Ok(())
    }

    fn finish(self, user: &UserDirs, project: &ProjectDirs) -> Config {
        let Self { trust, chosen, definitions, mut remarks } = self;
        let roles = Roles::resolve(definitions, &chosen, trust, &SkillFolders::new(user, &project.dirs), &mut remarks);
        let Remarks { mut problems, mut ignored, held_back, unread } = remarks;
        problems.extend(unread.iter().cloned());
        for list in [&mut problems, &mut ignored] {
            list.sort();
            list.dedup();
        }
        Config {
            settings: Settings::new(chosen),
            roles,
            problems,
            ignored,
            held_back,
            unread,
            user: user.clone(),
            project_dirs: project.dirs.clone(),
        }
    }

    fn pi_folder(&mut self, pi_dir: &Path, owner: Owner) -> Result<(), Error> {
        self.folder(&AgentFolder { path: pi_dir.join("agents"), owner, origin: Origin::Pi })
    }

    fn other_products(&mut self, folders: &[AgentFolder]) -> Result<(), Error> {
        let is_on = self.chosen.other_agent_folders.as_ref().is_none_or(|setting| setting.value);
        folders.iter().filter(|_| is_on).try_for_each(|folder| self.folder(folder))
    }

    fn packages(&mut self, pi_dir: &Path, owner: Owner, user: &UserDirs) -> Result<(), Error> {
        for shipped in packages::shipped(pi_dir, user.home.as_deref()) {
            let folder = AgentFolder { path: shipped.path, owner, origin: Origin::Package };
            if shipped.is_declared {
                self.file_or_folder(&folder)?;
                continue;
            }
            // Another subagent package keeps its own built-in roles there, which must not take the place of ours.
            for definition in folder::read(&folder, &mut self.remarks)? {
                if built_in::has_name(&definition.name) {
                    let cause =
                        format!("{} is built in: copy the file to your agents folder to use it", definition.name);
                    self.remarks.ignored.extend(definition.place.map(|place| place.problem(cause)));
                } else {
                    self.definitions.push(definition);
                }
            }
        }
        Ok(())
    }

    fn file_or_folder(&mut self, source: &AgentFolder) -> Result<(), Error> {
        let place = Place::new(&source.path, source.owner);
        let found = match source.path.extension().map(|it| it.to_ascii_lowercase()) {
            _ if !source.path.is_file() => return self.folder(source),
            Some(extension) if extension == "json" && source.origin != Origin::Package => self.json(&place)?,
            _ => Vec::from_iter(agent_file::read(&place, source.origin, Expectation::Role)),
        };
        self.definitions.extend(found);
        Ok(())
    }

    fn folder(&mut self, folder: &AgentFolder) -> Result<(), Error> {
        self.definitions.extend(folder::read(folder, &mut self.remarks)?);
        Ok(())
    }

    /// Takes the file's settings, if it has any, and returns its roles.
    fn json(&mut self, place: &Place) -> Result<Vec<Definition>, Error> {
        let found = document::read_json(place)?;
        let definitions = match place.file.file_name().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "pi-subagents.json" => entries::preferences(&found, place, &mut self.remarks)?,
            "delegation.json" => entries::roles(&found, place, Kind::Profile)?,
            _ => {
                self.chosen.read(&found, place, self.trust, &mut self.remarks)?;
                let roles = found.iter().find(|entry| fold(&entry.key) == "roles");
                let roles: &[Entry] = roles.map_or(Ok(&[][..]), |roles| roles.map(place))?;
                entries::roles(roles, place, Kind::Entry)?
            }
        };
        if definitions.len() > MAX_ENTRIES {
            return Err(place.problem(format!("it has more than the limit of {MAX_ENTRIES} roles")));
        }
        Ok(definitions)
    }
}
