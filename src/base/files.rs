//! Private, durable files: the few filesystem calls every layer shares.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// `TMPDIR`, made again if it has been cleaned away. If that fails, `/tmp`.
pub fn temp_dir() -> PathBuf {
    Some(std::env::temp_dir())
        .filter(|dir| dir.is_absolute() && create_private_dir(dir).is_ok())
        .unwrap_or("/tmp".into())
}

/// A new or renamed entry survives a power cut only once its directory is synced.
pub fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// A synced 0600 file beside `path`, ready to take that name.
pub fn stage(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(parent(path))?;
    file.write_all(content)?;
    file.as_file().sync_data()?;
    Ok(file)
}

pub fn write_durably(path: &Path, content: &[u8]) -> io::Result<()> {
    stage(path, content)?.persist(path)?;
    sync_dir(parent(path))
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

/// The bytes of every file under `path`. What cannot be read counts as nothing.
pub fn size_of_tree(path: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size_of_tree(&entry.path()),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    path.read_dir().into_iter().flatten().flatten().map(size).sum()
}

/// Turns "no such file" into `None` and keeps every other error.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Whether some process holds the `flock` on `path`. Creates nothing.
pub fn is_flocked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}

/// Lets go of a standard stream, so that whoever reads its other end sees it close.
pub fn detach(stream: impl FnOnce(File) -> nix::Result<()>) -> io::Result<()> {
    Ok(stream(File::options().read(true).write(true).open("/dev/null")?)?)
}

/// A command that runs this very program, even if an upgrade has replaced its file since.
pub fn own_program() -> io::Result<std::process::Command> {
    use std::os::unix::process::CommandExt;
    let name = std::env::current_exe()?;
    let mut command =
        std::process::Command::new(if cfg!(target_os = "linux") { Path::new("/proc/self/exe") } else { &name });
    command.arg0(&name);
    Ok(command)
}
