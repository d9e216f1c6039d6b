//! The daemon's socket. It lives in a short private directory, and the journal holds a link to it.

use std::fs;
use std::io::{self, Write};
use std::os::unix::net::UnixStream as BlockingStream;
use std::path::PathBuf;

use tokio::net::{UnixListener, UnixStream};

use crate::base::Refusal;
use crate::files;
use crate::journal::Layout;
use crate::protocol::Request;
use crate::protocol::envelope::Envelope;
use crate::text::json_lines;

const DIR_PREFIX: &str = "pi-subd-";
const NAME: &str = "socket";
/// What is left of the 103 bytes that macOS allows a socket's address.
const MAX_TEMP_DIR_BYTES: usize = 80;

pub struct Listener {
    listener: UnixListener,
    layout: Layout,
    pub path: PathBuf,
}

impl Listener {
    /// The caller holds the journal's lock.
    pub fn bind(layout: &Layout) -> io::Result<Self> {
        remove(layout);
        let (listener, path) = listen(layout)?;
        Ok(Self { listener, layout: layout.clone(), path })
    }

    /// Whether clients can still find this socket. Systems clean their temporary folders, even of sockets in use.
    pub fn is_reachable(&self) -> bool {
        self.path.exists() && fs::read_link(self.layout.socket_link()).is_ok_and(|linked| linked == self.path)
    }

    /// Moves to a new socket. The connections that are open stay so.
    pub fn rebind(&mut self) -> io::Result<()> {
        self.remove_socket();
        fs::remove_file(self.layout.socket_link()).ok();
        (self.listener, self.path) = listen(&self.layout)?;
        Ok(())
    }

    fn remove_socket(&self) {
        fs::remove_file(&self.path).ok();
        fs::remove_dir(files::parent(&self.path)).ok();
    }

    /// The next connection from this user, with its process's pid.
    pub async fn accept(&self) -> io::Result<(UnixStream, Option<i32>)> {
        loop {
            let (stream, _) = self.listener.accept().await?;
            match stream.peer_cred() {
                Ok(peer) if peer.uid() == nix::unistd::geteuid().as_raw() => return Ok((stream, peer.pid())),
                _ => {}
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.remove_socket();
        remove(&self.layout);
    }
}

fn listen(layout: &Layout) -> io::Result<(UnixListener, PathBuf)> {
    let base = Some(files::temp_dir()).filter(|dir| dir.as_os_str().len() <= MAX_TEMP_DIR_BYTES);
    let dir = tempfile::Builder::new().prefix(DIR_PREFIX).tempdir_in(base.unwrap_or_else(|| "/tmp".into()))?;
    let path = dir.path().join(NAME);
    let listener = UnixListener::bind(&path)?;
    std::os::unix::fs::symlink(&path, layout.socket_link())?;
    drop(dir.keep());
    Ok((listener, path))
}

/// Removes a socket that is no longer served. The caller holds the journal's lock.
pub fn remove(layout: &Layout) {
    // The journal may have been copied along with its link, and the original may be live.
    if let Some(socket) = linked(layout).filter(|socket| BlockingStream::connect(socket).is_err()) {
        fs::remove_file(&socket).ok();
        fs::remove_dir(files::parent(&socket)).ok();
    }
    fs::remove_file(layout.socket_link()).ok();
}

/// The link's target, if that is a socket path of ours in a directory that is still ours.
fn linked(layout: &Layout) -> Option<PathBuf> {
    use std::os::unix::fs::MetadataExt;
    let socket = fs::read_link(layout.socket_link()).ok()?;
    let dir = files::parent(&socket);
    let is_ours = dir.symlink_metadata().ok()?.uid() == nix::unistd::geteuid().as_raw();
    (is_ours && socket.ends_with(NAME) && dir.file_name()?.to_str()?.starts_with(DIR_PREFIX)).then_some(socket)
}

/// Connects to the journal's live daemon, if it has one.
pub fn connect(layout: &Layout) -> Option<(BlockingStream, PathBuf)> {
    let path = linked(layout).filter(|_| layout.is_live())?;
    Some((BlockingStream::connect(&path).ok()?, path))
}

/// Asks the live daemon for the journal's frames.
pub fn export(layout: &Layout, follow: bool) -> Option<BlockingStream> {
    let (mut stream, _) = connect(layout)?;
    let envelope = Envelope { id: uuid::Uuid::new_v4(), request: Request::Export { follow } };
    stream.write_all(&json_lines::encode(&envelope).ok()?).ok()?;
    Some(stream)
}

/// Says that the process which holds the journal does not answer, and what to do about it.
pub fn unresponsive(layout: &Layout) -> Refusal {
    let pid = layout.holder().map_or_else(|| "unknown".to_owned(), |pid| pid.to_string());
    Refusal::busy(
        format!("the subagent daemon (pid {pid}) does not answer; if it recovers, it may still carry out this call"),
        format!(
            "`kill -CONT {pid}` wakes it if it was suspended. \
             `kill -9 {pid}` ends it and its running subagents, and loses no report"
        ),
    )
}
