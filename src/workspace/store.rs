//! A private object folder for snapshots and merges. It reads the user's objects and adds none to them.
//!
//! Git still runs with the user's own git directory, so their filters, keys and ignore rules apply as they do for them.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::git::Git;
use super::place::Place;
use super::tree;
use crate::files;

/// Git LFS looks for its objects in an `lfs` folder beside each borrowed object folder, so both have this layout.
const OBJECT_FOLDERS: [&str; 2] = ["objects", "lfs/objects"];

pub(super) struct Store(pub PathBuf);

impl Store {
    pub fn of(place: &Place) -> Self {
        Self(place.state().join("store"))
    }

    pub fn objects(&self) -> PathBuf {
        self.0.join("objects")
    }

    /// A folder of links to the user's `objects` and `lfs`.
    pub fn borrowed(&self) -> PathBuf {
        self.0.join("borrowed")
    }

    /// `git` is aimed at a checkout of `repository`.
    pub fn create(&self, git: &Git, place: &Place, repository: &Path) -> io::Result<()> {
        tree::remove_tree(&self.0)?;
        files::create_private_dir(&self.objects().join("pack"))?;
        files::create_private_dir(&self.borrowed())?;
        let (objects, lfs) = match place.owning(repository) {
            // A lead's worktree can be removed before its subagent's, so nothing is borrowed from it.
            Some(lead) => {
                let theirs = Self::of(&lead);
                self.take_objects_of(repository)?;
                self.take_objects_of(&theirs.0)?;
                (theirs.borrowed().join("objects").read_link()?, theirs.borrowed().join("lfs").read_link()?)
            }
            None => (repository.join("objects"), lfs_folder(git, repository)?),
        };
        symlink(objects, self.borrowed().join("objects"))?;
        symlink(lfs, self.borrowed().join("lfs"))
    }

    /// Adds the objects of another store or repository.
    pub fn take_objects_of(&self, other: &Path) -> io::Result<()> {
        OBJECT_FOLDERS.iter().try_for_each(|folder| tree::link_tree(&other.join(folder), &self.0.join(folder)))
    }

    /// Makes `git` write here. `repository` is the one that it will run in.
    pub fn aim(&self, git: &Git, repository: &Path) -> Git {
        let mut lfs = OsString::from("lfs.storage=");
        lfs.push(self.0.join("lfs"));
        let borrowed = [self.borrowed().join("objects"), repository.join("objects")];
        git.with("GIT_OBJECT_DIRECTORY", self.objects()).borrowing(&borrowed).configured(lfs)
    }

    /// Copies in the objects of `trees` that only the user's repository has and that the commit `pinned` does not
    /// reach, such as staged files. The user's `git gc` could delete those.
    pub fn secure(&self, git: &Git, trees: &[&str], pinned: &str) -> io::Result<()> {
        let (list, pinned) = (["rev-list", "--objects", "--no-object-names", "--missing=allow-any"], tree_of(pinned));
        let needed = git.line(&[&list, trees, &["--not", &pinned]].concat())?;
        let is_here = |id: &&str| id.split_at_checked(2).is_some_and(|(a, b)| self.objects().join(a).join(b).exists());
        self.pack(git, needed.lines().filter(|id| !is_here(id)))
    }

    /// Copies in exactly these objects.
    pub fn pack<'a>(&self, git: &Git, ids: impl Iterator<Item = &'a str>) -> io::Result<()> {
        let input: String = ids.flat_map(|id| [id, "\n"]).collect();
        if !input.is_empty() {
            let name = self.objects().join("pack/pack");
            git.feed(&[OsStr::new("pack-objects"), OsStr::new("-q"), name.as_os_str()], input.as_bytes())?;
        }
        Ok(())
    }

    /// The content of an `objects/info/alternates` file that reads this store and what it borrows.
    pub fn as_alternates(&self) -> Vec<u8> {
        let line = |path: PathBuf| [path.as_os_str().as_bytes(), b"\n"].concat();
        [line(self.objects()), line(self.borrowed().join("objects"))].concat()
    }

    /// Makes an empty repository at `dir` that has the store's objects and none of the user's settings or attributes.
    pub fn without_settings(&self, git: &Git, dir: &Path, some_id: &str) -> io::Result<Git> {
        fs::create_dir_all(dir.join("refs"))?;
        fs::write(dir.join("HEAD"), "ref: refs/heads/none\n")?;
        fs::write(dir.join("config"), format!("{}[core]\nbare = true\n", format_settings(some_id)))?;
        Ok(git.at(dir).with("GIT_DIR", dir).without_settings())
    }
}

/// The start of the `config` of a repository whose object ids look like `some_id`.
pub(super) fn format_settings(some_id: &str) -> &'static str {
    match some_id.len() {
        64 => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        _ => "[core]\nrepositoryformatversion = 0\n",
    }
}

pub(super) fn tree_of(commit: &str) -> String {
    format!("{commit}^{{tree}}")
}

/// Where the user's Git LFS keeps its files.
pub(super) fn lfs_folder(git: &Git, repository: &Path) -> io::Result<PathBuf> {
    let mut chosen = git.run(&["config", "--default", "lfs", "--get", "lfs.storage"])?;
    chosen.pop();
    Ok(repository.join(OsString::from_vec(chosen)))
}
