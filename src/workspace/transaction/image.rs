//! What a path holds. No link is ever followed, so nothing outside the root is read or written.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::events::Hash;
use crate::files;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Image {
    File { content: Hash, mode: u32 },
    Link { target: Hash },
}

impl Image {
    pub fn at(root: &Path, path: &Path) -> io::Result<Option<Self>> {
        inspect(root, path)?.map(|_| Self::of(&root.join(path))).transpose()
    }

    pub fn of(file: &Path) -> io::Result<Self> {
        let metadata = file.symlink_metadata()?;
        if metadata.is_symlink() {
            return Ok(Self::Link { target: Hash::of(file.read_link()?.as_os_str().as_bytes()) });
        }
        let content = Hash(blake3::Hasher::new().update_reader(File::open(file)?)?.finalize().into());
        Ok(Self::File { content, mode: metadata.permissions().mode() & 0o777 })
    }
}

/// The file or link at `path`. A folder is neither, and neither is anything beyond a link, nor a file
/// whose name is written in another letter case.
pub fn inspect(root: &Path, path: &Path) -> io::Result<Option<Metadata>> {
    let (mut at, mut found) = (root.to_owned(), None::<Metadata>);
    for component in path.components() {
        let Component::Normal(name) = component else { return Err(io::Error::other("it leaves the workspace")) };
        if name.eq_ignore_ascii_case(".git") {
            return Err(io::Error::other("it is one of git's own files"));
        }
        at.push(name);
        if found.is_some_and(|parent| !parent.is_dir()) {
            return Ok(None);
        }
        let Some(metadata) = files::if_present(at.symlink_metadata())? else { return Ok(None) };
        if other_spelling(&at, &metadata).is_some() {
            return Ok(None);
        }
        found = Some(metadata);
    }
    Ok(found.filter(|metadata| metadata.is_file() || metadata.is_symlink()))
}

/// How the entry that was found at `path` is really named, if the file system ignores case and that differs.
pub fn other_spelling(path: &Path, found: &Metadata) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let (lower, upper) = (name.to_lowercase(), name.to_uppercase());
    let probe = [&lower, &upper].into_iter().find(|other| *other != name)?;
    // This saves listing the folder wherever case matters.
    path.with_file_name(probe)
        .symlink_metadata()
        .ok()
        .filter(|it| it.file_type() == found.file_type() && it.size() == found.size())?;
    let names = files::parent(path).read_dir().ok()?.flatten().map(|entry| entry.file_name());
    let alike: Vec<_> = names.filter(|other| other.to_string_lossy().to_lowercase() == lower).collect();
    alike.first().filter(|_| !alike.iter().any(|other| other == name)).map(|real| path.with_file_name(real))
}

/// Copies a file with its permissions, or a link as a link.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_symlink() { std::os::unix::fs::symlink(from.read_link()?, to) } else { fs::copy(from, to).map(drop) }
}

/// Moves `source` to `path` in one step, having made way for it. Needs no space for its content.
pub(super) fn put(source: &Path, root: &Path, path: &Path, umask: u32) -> io::Result<()> {
    let mut dir = root.to_owned();
    for name in files::parent(path) {
        dir.push(name);
        match files::if_present(dir.symlink_metadata())? {
            Some(metadata) if metadata.is_dir() => {
                if let Some(old) = other_spelling(&dir, &metadata) {
                    fs::rename(old, &dir)?;
                }
            }
            Some(_) => return Err(io::Error::new(ErrorKind::NotADirectory, format!("{} is no folder", dir.display()))),
            None => {
                fs::create_dir(&dir)?;
                let inherited = dir.metadata()?.permissions().mode() & 0o7000;
                fs::set_permissions(&dir, PermissionsExt::from_mode(inherited | 0o777 & !umask))?;
            }
        }
    }
    let target = root.join(path);
    if target.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        if !is_hollow(&target)? {
            return Err(io::Error::new(ErrorKind::IsADirectory, "a folder with files in it is in the way"));
        }
        fs::remove_dir_all(&target)?;
    }
    if let Some(other) = target.symlink_metadata().ok().and_then(|found| other_spelling(&target, &found)) {
        return Err(io::Error::new(ErrorKind::AlreadyExists, format!("{} is in the way", other.display())));
    }
    fs::rename(source, target)
}

fn is_hollow(dir: &Path) -> io::Result<bool> {
    for entry in dir.read_dir()? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() || !is_hollow(&entry.path())? {
            return Ok(false);
        }
    }
    Ok(true)
}
