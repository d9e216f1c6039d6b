//! The lifeline is the socket between the daemon and a supervisor. This is the daemon's end of it.

use std::io;
use std::path::Path;
use std::process::Stdio;

use command_fds::{CommandFdExt, FdMapping};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use crate::events::RunId;
use crate::files;
use crate::process::supervisor::{self, Go, SupervisorMessage};
use crate::text::json_lines::{self, Line, LineReader};

/// The child's standard streams. The supervisor does not read them.
pub struct Streams {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

/// Dropping the lifeline stops the child.
pub struct Lifeline {
    messages: LineReader<OwnedReadHalf>,
    orders: Option<OwnedWriteHalf>,
}

impl Lifeline {
    pub fn start(receipts: &Path, run: RunId) -> io::Result<(Self, Streams)> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let mut command = files::own_program()?;
        command.arg(supervisor::SUBCOMMAND).arg(receipts).arg(run.to_string()).env_clear();
        let mapping = FdMapping { parent_fd: theirs.into(), child_fd: supervisor::LIFELINE_FD };
        command.fd_mappings(vec![mapping]).map_err(io::Error::other)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = Command::from(command).spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (process.stdin.take(), process.stdout.take(), process.stderr.take())
        else {
            return Err(io::Error::other("the supervisor has no standard streams"));
        };
        tokio::spawn(async move { process.wait().await });
        ours.set_nonblocking(true)?;
        let (messages, orders) = UnixStream::from_std(ours)?.into_split();
        Ok((
            Self { messages: LineReader::new(messages, 1 << 20), orders: Some(orders) },
            Streams { stdin, stdout, stderr },
        ))
    }

    /// Tells the supervisor what to run. If that fails, `next_message` returns `None`.
    pub async fn go(&mut self, go: &Go) {
        if let (Some(orders), Ok(line)) = (&mut self.orders, json_lines::encode(go)) {
            orders.write_all(&line).await.ok();
        }
    }

    /// Stops the child exactly as the daemon's death would, but keeps listening for the result.
    pub fn cut(&mut self) {
        self.orders = None;
    }

    pub fn is_cut(&self) -> bool {
        self.orders.is_none()
    }

    /// Returns `None` once the supervisor is gone. It is safe to cancel.
    pub async fn next_message(&mut self) -> Option<SupervisorMessage> {
        match self.messages.next().await {
            Ok(Some(Line::Text(line))) => serde_json::from_str(&line).ok(),
            _ => None,
        }
    }
}
