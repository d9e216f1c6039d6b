//! Writes the child's stdin and reads its stderr, each in a task of its own so that neither can block the driver.

use std::collections::VecDeque;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use crate::text::{self, json_lines};

const MAX_STDERR_BYTES: usize = 50 * 1024;
/// Only a child that keeps asking and never reads can fill this queue. Its further answers are then dropped.
const MAX_UNWRITTEN: usize = 256;

/// Dropping the writer closes the child's stdin, which asks Pi to shut down.
pub struct CommandWriter(mpsc::Sender<Value>);

impl CommandWriter {
    pub fn new(mut stdin: ChildStdin) -> Self {
        let (sender, mut commands) = mpsc::channel(MAX_UNWRITTEN);
        tokio::spawn(async move {
            while let Some(command) = commands.recv().await {
                stdin.write_all(&json_lines::encode(&command)?).await?;
            }
            std::io::Result::Ok(())
        });
        Self(sender)
    }

    pub fn send(&self, command: Value) {
        self.0.try_send(command).ok();
    }
}

/// Keeps both ends of stderr, since the first error is at the start and the reason for an exit is at the end.
pub struct Stderr {
    enough: oneshot::Sender<()>,
    task: JoinHandle<String>,
}

impl Stderr {
    pub fn new(mut stderr: ChildStderr) -> Self {
        let (enough, mut told) = oneshot::channel();
        let task = tokio::spawn(async move {
            let (mut head, mut tail, mut chunk) = (Vec::<u8>::new(), VecDeque::<u8>::new(), vec![0; 8192]);
            loop {
                let read = tokio::select! {
                    read = stderr.read(&mut chunk) => read.unwrap_or(0),
                    _ = &mut told => 0,
                };
                if read == 0 {
                    head.extend(tail);
                    return text::both_ends(&String::from_utf8_lossy(&head), MAX_STDERR_BYTES);
                }
                let (first, rest) = chunk[..read].split_at(read.min(MAX_STDERR_BYTES - head.len()));
                head.extend(first);
                tail.extend(rest);
                tail.drain(..tail.len().saturating_sub(MAX_STDERR_BYTES));
            }
        });
        Self { enough, task }
    }

    /// Waits for the stream's end, but no longer than `patience`, since a surviving process can hold it open.
    pub async fn finish(mut self, patience: std::time::Duration) -> String {
        if let Ok(kept) = tokio::time::timeout(patience, &mut self.task).await {
            return kept.unwrap_or_default();
        }
        drop(self.enough);
        self.task.await.unwrap_or_default()
    }
}
