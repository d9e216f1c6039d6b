//! Copies files and folders from one root to another, on all cores. The standard library clones each file where the
//! file system can. Hard links would be faster still, but a write to one would change the user's file.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::files;
use crate::workspace::tree;

/// How much is copied into one worktree at most.
pub const MAX_BYTES: u64 = 2 << 30;
pub const MAX_FILES: usize = 250_000;
const MAX_THREADS: usize = 8;
/// How many neighbouring files a thread takes at a time. Threads that write to one folder wait for each other.
const BATCH: usize = 64;

pub struct Copier<'a> {
    from: &'a Path,
    to: &'a Path,
    umask: u32,
    redirects_links: bool,
    /// A folder comes before its content.
    entries: Vec<(PathBuf, Metadata)>,
    bytes: u64,
}

impl<'a> Copier<'a> {
    pub fn new(from: &'a Path, to: &'a Path, umask: u32) -> Self {
        Self { from, to, umask, redirects_links: true, entries: Vec::new(), bytes: 0 }
    }

    pub fn with_links_as_they_are(self) -> Self {
        Self { redirects_links: false, ..self }
    }

    /// Plans to copy `top`, without what `is_skipped`. If `top` is a link, what it leads to is copied.
    /// The error is `FileTooLarge` if a limit would be passed. After any error, nothing of `top` is planned.
    pub fn add(&mut self, top: &Path, is_skipped: impl Fn(&Path) -> bool) -> io::Result<()> {
        let Ok(source) = self.from.join(top).canonicalize() else { return Ok(()) };
        let before = (self.entries.len(), self.bytes);
        let name = Path::new(source.file_name().unwrap_or_default());
        let planned = tree::walk(files::parent(&source), name, &mut |inner, metadata| {
            let path: PathBuf = top.iter().chain(inner.iter().skip(1)).collect();
            if is_skipped(&path) {
                return Ok(false);
            }
            self.bytes += if metadata.is_file() { metadata.len() } else { 0 };
            self.entries.push((path, metadata.clone()));
            let fits = self.bytes <= MAX_BYTES && self.entries.len() <= MAX_FILES;
            if fits { Ok(true) } else { Err(io::ErrorKind::FileTooLarge.into()) }
        });
        if planned.is_err() {
            self.entries.truncate(before.0);
            self.bytes = before.1;
        }
        planned
    }

    /// The files that are planned, without folders and links.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().filter(|(_, metadata)| metadata.is_file()).map(|(path, _)| path.as_path())
    }

    /// Returns the files that could not be read.
    pub fn run(&self) -> io::Result<Vec<PathBuf>> {
        let (next, batches) = (AtomicUsize::new(0), self.entries.chunks(BATCH).collect::<Vec<_>>());
        let work = || {
            let mut unreadable = Vec::new();
            while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
                for (path, metadata) in *batch {
                    match self.copy_with_parents(path, metadata) {
                        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => unreadable.push(path.clone()),
                        Err(error) => {
                            next.store(batches.len(), Ordering::Relaxed);
                            return Err(io::Error::new(
                                error.kind(),
                                format!("cannot copy {}: {error}", path.display()),
                            ));
                        }
                        Ok(()) => {}
                    }
                }
            }
            Ok(unreadable)
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(batches.len());
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            let results = workers.into_iter().map(|it| it.join().map_err(|_| io::Error::other("copying failed"))?);
            Ok(results.collect::<io::Result<Vec<_>>>()?.concat())
        })
    }

    /// Another thread may not have made the entry's folder yet, and the user may have removed the entry since.
    fn copy_with_parents(&self, path: &Path, metadata: &Metadata) -> io::Result<()> {
        if files::if_present(self.copy(path, metadata))?.is_none() {
            fs::create_dir_all(files::parent(&self.to.join(path)))?;
            files::if_present(self.copy(path, metadata))?;
        }
        Ok(())
    }

    fn copy(&self, path: &Path, metadata: &Metadata) -> io::Result<()> {
        let (from, to) = (self.from.join(path), self.to.join(path));
        if metadata.is_dir() {
            fs::create_dir_all(&to)?;
            fs::set_permissions(to, PermissionsExt::from_mode(0o700 | (metadata.permissions().mode() & !self.umask)))
        } else if metadata.is_symlink() {
            let target = from.read_link()?;
            symlink(if self.redirects_links { self.redirect(path, target) } else { target }, to)
        } else if metadata.is_file() {
            fs::copy(from, &to)?;
            // Build tools compare times, and so do we, to tell whether the child changed a copy.
            File::open(to)?.set_modified(metadata.modified()?)
        } else {
            Ok(())
        }
    }

    /// A link that leads into the checkout must lead to the same place in the worktree, so that a monorepo's packages
    /// are the child's. A link that leaves the checkout must still arrive where it did.
    fn redirect(&self, link: &Path, target: PathBuf) -> PathBuf {
        let climbs = target.components().filter(|part| *part == Component::ParentDir).count();
        if target.is_relative() && climbs < link.components().count() {
            return target;
        }
        let absolute = files::parent(&self.from.join(link)).join(target);
        let real = absolute.canonicalize().unwrap_or(absolute);
        real.strip_prefix(self.from).map_or_else(|_| real.clone(), |inside| self.to.join(inside))
    }
}
