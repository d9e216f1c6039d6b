//! A change to the user's files, written down before it begins so that anyone can undo it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::image::{self, Image};
use crate::files;

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub root: PathBuf,
    /// Holds each step's two images, on the root's file system.
    pub staging: PathBuf,
    /// The change is final if and only if this file exists.
    pub receipt: PathBuf,
    pub umask: u32,
    pub steps: Vec<Step>,
    /// Folders that did not exist before.
    pub new_dirs: BTreeSet<OsString>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    /// Not a `PathBuf`, which JSON holds only if it is UTF-8.
    pub path: OsString,
    pub before: Option<Image>,
    pub after: Option<Image>,
}

impl Plan {
    pub fn before(&self, step: usize) -> PathBuf {
        self.staging.join(format!("before-{step}"))
    }

    pub fn after(&self, step: usize) -> PathBuf {
        self.staging.join(format!("after-{step}"))
    }

    /// Removals come first, since a file can give way to a folder and a folder to a file.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.steps.len()).collect();
        order.sort_by_key(|&step| self.steps[step].after.is_some());
        order
    }

    pub fn take_step(&self, number: usize) -> io::Result<()> {
        let step = &self.steps[number];
        let path = Path::new(&step.path);
        let take = || {
            if Image::at(&self.root, path)? != step.before {
                return Err(io::Error::other("someone else changed it just then"));
            }
            match (step.before, step.after) {
                (_, Some(_)) => image::put(&self.after(number), &self.root, path, self.umask),
                (Some(_), None) => fs::remove_file(self.root.join(path)),
                (None, None) => Ok(()),
            }
        };
        take().map_err(|error| about(path, "change", &error))
    }

    /// Restores the files that still hold what we wrote. Whatever someone has edited since is theirs.
    pub fn roll_back(&self) -> io::Result<()> {
        for number in self.order().into_iter().rev() {
            let path = Path::new(&self.steps[number].path);
            self.undo_step(number, path).map_err(|error| about(path, "restore", &error))?;
        }
        for dir in self.new_dirs.iter().rev() {
            fs::remove_dir(self.root.join(dir)).ok();
        }
        self.sync()
    }

    fn undo_step(&self, number: usize, path: &Path) -> io::Result<()> {
        let Step { before, after, .. } = self.steps[number];
        let is_staged = |file: PathBuf| file.symlink_metadata().is_ok();
        if is_staged(self.after(number)) || Image::at(&self.root, path)? != after {
            return Ok(());
        }
        match (before, after) {
            (Some(_), _) if is_staged(self.before(number)) => {
                match image::put(&self.before(number), &self.root, path, self.umask) {
                    Err(error) if matches!(error.kind(), ErrorKind::IsADirectory | ErrorKind::NotADirectory) => Ok(()),
                    other => other,
                }
            }
            (None, Some(_)) => fs::remove_file(self.root.join(path)),
            _ => Ok(()),
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        let dirs: BTreeSet<_> = self.steps.iter().flat_map(|step| Path::new(&step.path).ancestors().skip(1)).collect();
        let dirs = dirs.into_iter().map(|dir| self.root.join(dir));
        dirs.filter(|dir| dir.is_dir()).try_for_each(|dir| files::sync_dir(&dir))
    }

    /// As git does, removes the folders that removals left empty.
    pub fn prune(&self, spared: &Path) {
        for step in self.steps.iter().filter(|step| step.after.is_none()) {
            let dirs = Path::new(&step.path).ancestors().skip(1).map(|dir| self.root.join(dir));
            dirs.take_while(|dir| *dir != self.root && dir != spared).try_for_each(fs::remove_dir).ok();
        }
    }
}

pub(super) fn about(path: &Path, verb: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", path.display()))
}
