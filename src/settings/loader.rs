//! Which settings files count for a project.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::chosen::Chosen;
use super::source::{Owner, Place, Remarks};
use super::trust::saved_decision;
use super::{Error, Project, Settings, Trust, document};

pub const SETTINGS_FILE: &str = "subagents.json";

/// The directories whose files count for a project. There are none if it is not trusted.
#[derive(Default)]
pub struct ProjectDirs {
    pub trust: Trust,
    /// From the top of the repository down to the working directory. Outside a repository, only the latter.
    pub dirs: Vec<PathBuf>,
    /// The `.pi` folder in each of them that has one, unless it is the user's agent directory.
    pub pi_dirs: Vec<PathBuf>,
}

impl ProjectDirs {
    pub fn find(agent_dir: &Path, project: Option<Project>) -> Self {
        let trust = project.map_or(Trust::Untrusted, |project| project.effective_trust(agent_dir));
        let Some(project) = project.filter(|_| trust != Trust::Untrusted) else { return Self::default() };
        // Git goes by the real path, in which a directory may have other parents.
        let dir = project.dir.canonicalize().unwrap_or_else(|_| project.dir.into());
        let levels = dir.ancestors().position(|dir| dir.join(".git").exists()).unwrap_or(0);
        // Trust does not reach up into a folder that the user refused, or that is someone else's, as `/tmp` is.
        let owner = |dir: &Path| dir.metadata().map(|it| it.uid()).ok();
        let shares_trust =
            |above: &&Path| owner(above) == owner(&dir) && saved_decision(agent_dir, above) != Some(false);
        let above = dir.ancestors().skip(1).take(levels).take_while(shares_trust);
        let mut dirs: Vec<_> = [dir.as_path()].into_iter().chain(above).map(Path::to_owned).collect();
        dirs.reverse();
        let users = agent_dir.canonicalize().ok();
        let is_projects = |pi: &PathBuf| pi.canonicalize().is_ok_and(|real| real.is_dir() && Some(real) != users);
        let pi_dirs = dirs.iter().map(|dir| dir.join(".pi")).filter(is_projects).collect();
        Self { trust, dirs, pi_dirs }
    }
}

/// The settings alone, which costs the same however many agent files there are. `roles::load` gives both.
pub fn load(agent_dir: &Path, project: Option<Project>) -> Result<Settings, Error> {
    let project = ProjectDirs::find(agent_dir, project);
    let projects = project.pi_dirs.iter().map(|dir| (dir.as_path(), Owner::Project));
    let mut chosen = Chosen::default();
    for (dir, owner) in [(agent_dir, Owner::User)].into_iter().chain(projects) {
        let file = Place::new(&dir.join(SETTINGS_FILE), owner);
        chosen.read(&document::read_json(&file)?, &file, project.trust, &mut Remarks::default())?;
    }
    Ok(Settings::new(chosen))
}
