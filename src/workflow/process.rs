//! The daemon's end of a script's process.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::{FromScript, ToScript, engine};
use crate::files;
use crate::text::json_lines::{self, Line, LineReader};

const MAX_REPLY_BYTES: usize = 32 << 20;
/// The process limits its own processor time, so only one that is frozen takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum ScriptFault {
    /// Another process can replay the script.
    #[error("the script's process was lost: {0}")]
    Lost(#[from] io::Error),
    /// A replay would end the same way.
    #[error("{0}")]
    Unusable(String),
}

/// Dropping it kills the process. The process can start no other, and exits by itself if the daemon dies.
pub struct ScriptProcess {
    _process: Child,
    input: ChildStdin,
    output: LineReader<ChildStdout>,
}

impl ScriptProcess {
    pub fn start() -> io::Result<Self> {
        let mut command = files::own_program()?;
        command.arg(engine::SUBCOMMAND).env_clear().env("TZ", "UTC0").current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Command::from(command).kill_on_drop(true).spawn()?;
        let streams = process.stdin.take().zip(process.stdout.take());
        let (input, output) = streams.ok_or_else(|| io::Error::other("it has no standard streams"))?;
        Ok(Self { _process: process, input, output: LineReader::new(output, MAX_REPLY_BYTES) })
    }

    pub async fn ask(&mut self, message: &ToScript<'_>) -> Result<FromScript, ScriptFault> {
        let exchange = async {
            self.input.write_all(&json_lines::encode(message)?).await?;
            self.output.next().await
        };
        match tokio::time::timeout(PATIENCE, exchange).await.map_err(io::Error::from)?? {
            None => Err(io::Error::other("it exited").into()),
            Some(Line::TooLong { .. }) => Err(ScriptFault::Unusable("the script's output passed 32 MiB".into())),
            Some(Line::Text(line)) => serde_json::from_str(&line)
                .map_err(|error| ScriptFault::Unusable(format!("the script's output cannot be read: {error}"))),
        }
    }
}
