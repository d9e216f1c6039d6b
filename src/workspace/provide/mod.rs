//! Gives a worktree the ignored files that a child needs in order to work: Pi's project resources, `.env` files,
//! dependencies, and whatever `.worktreeinclude` names.

pub(super) mod copy;
mod relocate;

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use copy::Copier;
use serde_json::Value;

use super::git::{self, Git};
use super::ignored;
use super::worktree::{Start, Worktree};
use crate::{files, text};

const INCLUDE_FILE: &str = ".worktreeinclude";
/// What Pi reads in its directory and in those above it.
const PI_RESOURCES: [&str; 7] =
    ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD", ".pi", ".agents"];
/// The lists in a project's `.pi/settings.json` that can name files.
const PI_PATH_SETTINGS: [&str; 4] = ["extensions", "skills", "prompts", "packages"];
/// Python environments of other names are known by their `pyvenv.cfg`.
const DEPENDENCIES: [&str; 6] = ["node_modules", ".venv", "site-packages", ".yarn", ".pnp.cjs", ".pnp.loader.mjs"];

/// Whether `path` is, or lies in, a folder of installed dependencies.
pub(super) fn is_dependency(path: &Path) -> bool {
    path.iter().any(|part| DEPENDENCIES.iter().any(|name| part == *name))
}

pub(super) fn is_env_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == ".env" || name.to_string_lossy().starts_with(".env."))
}

/// The files and folders that `cwd/.pi/settings.json` names by relative paths, as absolute ones.
pub(super) fn named_in_pi_settings(cwd: &Path) -> Vec<PathBuf> {
    let text = std::fs::read_to_string(cwd.join(".pi/settings.json")).unwrap_or_default();
    let settings: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let entries = PI_PATH_SETTINGS.iter().filter_map(|key| settings[key].as_array()).flatten();
    let names = entries.filter_map(|entry| entry.as_str().or(entry["source"].as_str()));
    let resolve = |name: &str| {
        let mut path = cwd.join(".pi");
        for part in Path::new(name).components() {
            if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        path
    };
    names.filter(|name| Path::new(name).is_relative()).map(resolve).filter(|path| path.exists()).collect()
}

impl Worktree {
    /// What to copy, the small and essential first. `git` is aimed at the checkout, and `cwd` is relative to it.
    pub(super) fn wanted_copies(&self, git: &Git, cwd: &Path) -> io::Result<Vec<PathBuf>> {
        let (root, ignored) = (&self.checkout.root, ignored::list(git)?);
        let mut named: Vec<_> = cwd.ancestors().flat_map(|dir| PI_RESOURCES.map(|name| dir.join(name))).collect();
        let in_settings = named_in_pi_settings(&root.join(cwd));
        named.extend(in_settings.iter().filter_map(|path| path.strip_prefix(root).ok()).map(PathBuf::from));
        // Husky keeps the hooks that git runs in an ignored folder.
        let hooks = self.git.at(root).hooks_folder()?;
        named.extend(hooks.filter(|path| path.components().all(|part| matches!(part, Component::Normal(_)))));
        named.retain(|path| *path != Path::new("") && root.join(path).exists());
        let is_ignored = |path: &Path| path.ancestors().any(|part| ignored.contains(part));
        let mut wanted: Vec<_> = named.iter().filter(|path| is_ignored(path)).cloned().collect();
        wanted.extend(ignored.iter().filter(|path| named.iter().any(|it| path.starts_with(it))).cloned());
        wanted.extend(ignored.iter().filter(|path| is_env_file(path) && root.join(path).is_file()).cloned());
        let is_installed = |path: &&PathBuf| {
            let is_metadata = path.extension().is_some_and(|it| it == "egg-info");
            is_dependency(path) || is_metadata || root.join(path).join("pyvenv.cfg").is_file()
        };
        wanted.extend(ignored.iter().filter(is_installed).cloned());
        if root.join(INCLUDE_FILE).is_file() {
            let matches = git.run(&["ls-files", "-z", "--others", "--ignored", "--exclude-from", INCLUDE_FILE])?;
            let matches = git::fields(&matches).map(|name| git::path(name.strip_suffix(b"/").unwrap_or(name)));
            wanted.extend(matches.filter(|path| is_ignored(path)));
        }
        let (all, mut seen): (BTreeSet<_>, _) = (wanted.iter().cloned().collect(), BTreeSet::new());
        wanted.retain(|path| !path.ancestors().skip(1).any(|folder| all.contains(folder)) && seen.insert(path.clone()));
        Ok(wanted)
    }

    /// Copies `wanted` and notes it in `start`. Returns what the worktree still lacks, a sentence each.
    pub(super) fn provide(&self, wanted: Vec<PathBuf>, start: &mut Start) -> io::Result<Vec<String>> {
        let (root, path) = (&self.checkout.root, self.place.path());
        let mut copier = Copier::new(root, &path, self.git.umask);
        // A project in the home folder has Pi's own folder, with its credentials, inside its `.pi`.
        let ours = self.place.agent_dir.strip_prefix(root).ok();
        let is_skipped =
            |file: &Path| ours.is_some_and(|ours| file.starts_with(ours)) || file.ends_with("node_modules/.cache");
        let (mut copied, mut too_large, mut unreadable) = (BTreeSet::new(), Vec::new(), Vec::new());
        for top in wanted.into_iter().filter(|top| is_free(&path, top)) {
            match copier.add(&top, is_skipped) {
                Ok(()) => drop(copied.insert(top)),
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => too_large.push(top),
                Err(_) => unreadable.push(top),
            }
        }
        unreadable.extend(copier.run()?);
        let is_venv = |top: &&PathBuf| root.join(top).join("pyvenv.cfg").is_file();
        let venvs: Vec<_> = copied.iter().filter(is_venv).collect();
        let is_installed = |file: &Path| is_dependency(file) || venvs.iter().any(|venv| file.starts_with(venv));
        for file in copier.files().filter(|file| relocate::may_hold_paths(file) && is_installed(file)) {
            relocate::rewrite(&path.join(file), root, &path)?;
        }
        start.stamps = self.stamp(self.files_under(&copied)?)?;
        let limit = format!("at most {} GiB and {} files are copied", copy::MAX_BYTES >> 30, copy::MAX_FILES);
        let lacking = [(&too_large, limit.as_str()), (&unreadable, "reading failed")].into_iter();
        let mut lacks: Vec<_> =
            lacking.filter(|(paths, _)| !paths.is_empty()).map(|(paths, why)| lack(paths, why)).collect();
        let uncopied_venvs = too_large.iter().chain(&unreadable).filter(is_venv).map(|venv| root.join(venv));
        lacks.extend(self.foreign_python(uncopied_venvs, &venvs));
        start.copied = copied.into_iter().map(PathBuf::into_os_string).collect();
        Ok(lacks)
    }

    /// Warns of a Python environment that the child may use and that imports the checkout's code.
    fn foreign_python(&self, uncopied: impl Iterator<Item = PathBuf>, copied: &[&PathBuf]) -> Option<String> {
        let root = &self.checkout.root;
        let on_path = std::env::split_paths(self.git.variable("PATH").unwrap_or_default());
        let on_path = on_path.filter(|bin| bin.join("python3").exists()).take(1).map(|bin| files::parent(&bin).into());
        let active =
            ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| self.git.variable(name)).map(PathBuf::from);
        let users = self.git.variable("HOME").map(|home| Path::new(home).join(".local"));
        let is_copied =
            |prefix: &Path| prefix.canonicalize().is_ok_and(|it| copied.iter().any(|venv| it == root.join(venv)));
        let mut prefixes = uncopied.chain(active).chain(on_path).chain(users);
        let prefix = prefixes.find(|prefix| !is_copied(prefix) && relocate::imports_from(prefix, root))?;
        Some(format!(
            "the Python environment {} imports the checkout's code and not the worktree's, so tests run with it say \
             nothing about the changes; they need a new environment made in the worktree",
            prefix.display()
        ))
    }
}

/// Whether `top` can be made in `worktree` without replacing anything or writing through a link.
fn is_free(worktree: &Path, top: &Path) -> bool {
    !worktree.join(top).exists() && !top.ancestors().any(|part| worktree.join(part).is_symlink())
}

fn lack(paths: &[PathBuf], why: &str) -> String {
    const MOST_NAMED: usize = 6;
    let names = text::list(paths.iter().take(MOST_NAMED).map(|path| text::one_line(&path.to_string_lossy(), 200)));
    let more = paths.len().checked_sub(MOST_NAMED + 1).map(|rest| format!(" and {} more", rest + 1));
    format!("the worktree lacks {names}{}, since {why}", more.unwrap_or_default())
}
