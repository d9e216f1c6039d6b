//! Finds saved workflow scripts.

use std::path::{Path, PathBuf};

use super::{Meta, Mode, ScriptProcess, ToScript};
use crate::base::{Refusal, off_thread};
use crate::protocol::SavedWorkflow;
use crate::settings::source::{Owner, Place};
use crate::settings::{HOW_TO_TRUST, Project, Trust, document};
use crate::text::{self, quoted};

const EXTENSIONS: [&str; 2] = ["js", "mjs"];
const PROJECT_FOLDERS: [&str; 2] = [".pi/workflows", ".claude/workflows"];
const MAX_FILES: usize = 200;
const BUILT_IN: [(&str, &str); 2] =
    [("review", include_str!("scripts/review.js")), ("apply-to-files", include_str!("scripts/apply-to-files.js"))];

/// Where one session looks for scripts.
#[derive(Clone)]
pub struct Library {
    agent_dir: PathBuf,
    home: Option<PathBuf>,
    cwd: PathBuf,
    trust: Trust,
}

#[derive(Clone)]
pub struct Script {
    /// The file's name without its extension.
    pub name: String,
    pub source: String,
}

#[derive(Clone)]
enum Location {
    File(PathBuf),
    BuiltIn(&'static str),
}

impl Library {
    pub fn new(agent_dir: &Path, home: Option<&str>, cwd: &Path, project: Option<Project>) -> Self {
        let trust = project.map_or(Trust::Untrusted, |project| project.effective_trust(agent_dir));
        Self { agent_dir: agent_dir.into(), home: home.map(PathBuf::from), cwd: cwd.into(), trust }
    }

    pub async fn by_path(&self, path: &str) -> Result<Script, Refusal> {
        let file = match (Path::new(path.trim()).strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(path.trim()),
        };
        off_thread(move || match script_name(&file) {
            Some(name) => read(name, &Location::File(file)),
            None => Err(Refusal::invalid(
                format!("{} is no script", quoted(&file.to_string_lossy())),
                "give a file that ends in .js or .mjs",
            )),
        })
        .await
        .map_err(|refusal| refusal.about_field("scriptPath"))
    }

    /// A script answers to its file's name, or else to the name in its `meta`.
    pub async fn by_name(&self, name: &str) -> Result<Script, Refusal> {
        let (library, name) = (self.clone(), name.trim().trim_start_matches('/'));
        let saved = off_thread(move || library.saved()).await;
        let stem = script_name(Path::new(name)).unwrap_or_else(|| name.to_owned());
        if let Some((found, location)) = saved.iter().find(|(found, _)| found.eq_ignore_ascii_case(&stem)).cloned() {
            return off_thread(move || read(found, &location)).await;
        }
        for (found, location) in saved.clone() {
            let Ok(script) = off_thread(move || read(found, &location)).await else { continue };
            if script.source.contains(name) && describe(&script).await.name.eq_ignore_ascii_case(name) {
                return Ok(script);
            }
        }
        let choices = text::nearest(name, saved.iter().map(|(name, _)| name.as_str()), 24);
        let is_held = self.trust == Trust::Untrusted && self.project_folders().iter().any(|folder| folder.is_dir());
        let held = if is_held {
            format!("; this project's are not read, since it is not trusted: {HOW_TO_TRUST}")
        } else {
            String::new()
        };
        let hint = format!("choose from {choices}{held}");
        Err(Refusal::not_found(format!("unknown workflow {}", quoted(name)), hint).about_field("name"))
    }

    pub async fn list(&self) -> Vec<SavedWorkflow> {
        let (library, mut listed) = (self.clone(), Vec::new());
        for (name, location) in off_thread(move || library.saved()).await {
            let found = name.clone();
            let description = match off_thread(move || read(found, &location)).await {
                Ok(script) => describe(&script).await.description,
                Err(refusal) => refusal.fact,
            };
            listed.push(SavedWorkflow {
                name: text::one_line(&name, 100),
                description: text::one_line(&description, 400),
            });
        }
        listed
    }

    /// From the working directory up to the top of its repository, nearest first.
    fn project_folders(&self) -> Vec<PathBuf> {
        let depth = self.cwd.ancestors().position(|dir| dir.join(".git").exists()).unwrap_or(0);
        let dirs = self.cwd.ancestors().take(depth + 1);
        dirs.flat_map(|dir| PROJECT_FOLDERS.map(|folder| dir.join(folder))).collect()
    }

    /// Of two scripts with one name, the first counts. A project that the user was never asked about may add
    /// scripts, and cannot replace one.
    fn saved(&self) -> Vec<(String, Location)> {
        let users = [self.agent_dir.join("workflows")].into_iter();
        let users = users.chain(self.home.as_ref().map(|home| home.join(".claude/workflows")));
        let built_in = BUILT_IN.map(|(name, source)| (name.to_owned(), Location::BuiltIn(source)));
        let own: Vec<_> = users.flat_map(|folder| scripts_in(&folder)).chain(built_in).collect();
        let projects = || self.project_folders().iter().flat_map(|folder| scripts_in(folder)).collect();
        let mut all = match self.trust {
            Trust::Explicit => [projects(), own].concat(),
            Trust::ByDefault => [own, projects()].concat(),
            Trust::Untrusted => own,
        };
        let mut seen = std::collections::BTreeSet::new();
        all.retain(|(name, _)| seen.insert(name.to_lowercase()));
        all
    }
}

fn script_name(file: &Path) -> Option<String> {
    let is_script = EXTENSIONS.iter().any(|known| file.extension().is_some_and(|it| it.eq_ignore_ascii_case(known)));
    file.file_stem().filter(|_| is_script).map(|stem| stem.to_string_lossy().into_owned())
}

fn scripts_in(folder: &Path) -> Vec<(String, Location)> {
    let mut files: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    let scripts = files.into_iter().filter_map(|file| Some((script_name(&file)?, Location::File(file))));
    scripts.filter(|(name, _)| !name.starts_with('.')).take(MAX_FILES).collect()
}

fn read(name: String, location: &Location) -> Result<Script, Refusal> {
    let file = match location {
        Location::BuiltIn(source) => return Ok(Script { name, source: (*source).into() }),
        Location::File(file) => file,
    };
    let place = Place::new(file, Owner::User);
    let bytes =
        document::read_bytes(&place).and_then(|bytes| bytes.ok_or_else(|| place.problem("there is no such file")));
    let source = bytes.and_then(|bytes| document::decode(&bytes, &place));
    let source =
        source.map_err(|problem| Refusal::invalid(problem.to_string(), "correct that, or give script instead"))?;
    Ok(Script { name, source })
}

/// A script that cannot be run has no `meta`.
async fn describe(script: &Script) -> Meta {
    let Ok(mut process) = ScriptProcess::start() else { return Meta::default() };
    let start = ToScript::Start { source: &script.source, args: None, token_budget: None, mode: Mode::Describe };
    process.ask(&start).await.ok().and_then(|reply| reply.meta).unwrap_or_default()
}
