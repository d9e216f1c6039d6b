//! Operations on whole folders. None follows a symbolic link.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::files;

/// Visits `root/path` and everything below it, a folder before its content. `visit` gets paths relative to `root`,
/// and returns whether to enter a folder. A path that is absent is skipped.
pub(super) fn walk(
    root: &Path,
    path: &Path,
    visit: &mut impl FnMut(&Path, &Metadata) -> io::Result<bool>,
) -> io::Result<()> {
    let Some(metadata) = files::if_present(root.join(path).symlink_metadata())? else { return Ok(()) };
    let mut pending = vec![(path.to_owned(), metadata)];
    while let Some((path, metadata)) = pending.pop() {
        if visit(&path, &metadata)? && metadata.is_dir() {
            for entry in files::if_present(root.join(&path).read_dir())?.into_iter().flatten() {
                let entry = entry?;
                pending.extend(files::if_present(entry.metadata())?.map(|it| (path.join(entry.file_name()), it)));
            }
        }
    }
    Ok(())
}

/// The names in `dir`, or none if it cannot be read.
pub(super) fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Gives the file or link `from` a second name, or copies it where that is not possible. An existing `to` stays.
pub(super) fn link_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(files::parent(to))?;
    if to.symlink_metadata().is_ok() {
        Ok(())
    } else if from.is_symlink() {
        std::os::unix::fs::symlink(from.read_link()?, to)
    } else {
        fs::hard_link(from, to).or_else(|_| {
            let draft = tempfile::NamedTempFile::new_in(files::parent(to))?;
            fs::copy(from, draft.path())?;
            draft.persist(to)?.sync_all()
        })
    }
}

/// Links every file below `from` into `to`. It is for files that nobody changes in place, such as git's objects.
pub(super) fn link_tree(from: &Path, to: &Path) -> io::Result<()> {
    walk(from, Path::new(""), &mut |path, metadata| {
        if metadata.is_file() {
            files::if_present(link_file(&from.join(path), &to.join(path)))?;
        }
        // An object folder's `info` says where that folder borrows from, which does not hold for `to`.
        Ok(path != Path::new("info"))
    })
}

/// Syncs several files at a time, so that the file system can commit them together. Links need no sync.
pub(super) fn sync_files(files: &[PathBuf]) -> io::Result<()> {
    const THREADS: usize = 16;
    let sync = |files: &[PathBuf]| {
        files.iter().filter(|file| !file.is_symlink()).try_for_each(|it| File::open(it)?.sync_all())
    };
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(THREADS).max(1));
        let workers: Vec<_> = shares.map(|share| scope.spawn(move || sync(share))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().map_err(|_| io::Error::other("syncing failed"))?)
    })
}

/// Removes a folder if it is there, also one with the read-only folders that some build tools leave.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let remove = || files::if_present(fs::remove_dir_all(path)).map(drop);
    remove().or_else(|_| {
        walk(path, Path::new(""), &mut |inner, metadata| {
            Ok(metadata.is_dir() && fs::set_permissions(path.join(inner), PermissionsExt::from_mode(0o700)).is_ok())
        })?;
        remove()
    })
}
