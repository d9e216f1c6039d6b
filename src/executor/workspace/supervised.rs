//! Runs a trusted command under a supervisor of its own, so that it never outlives its child or the daemon.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::{sleep, timeout};

use crate::events::RunId;
use crate::executor::lifecycle::CLEANUP_LIMIT;
use crate::executor::lifeline::{Lifeline, Streams};
use crate::process::supervisor::{Go, SupervisorMessage};
use crate::text;

pub const TIME_LIMIT: Duration = Duration::from_mins(10);
const KEPT_BYTES: usize = 4000;

/// The error says how it failed, with the end of its output. It is cut short once `is_called_off` resolves.
pub async fn run(receipts: &Path, go: &Go, limit: Duration, is_called_off: impl Future) -> Result<(), String> {
    let started = Lifeline::start(receipts, RunId(uuid::Uuid::new_v4()));
    let (mut lifeline, Streams { stdin, stdout, stderr }) = started.map_err(|error| error.to_string())?;
    drop(stdin);
    let output = [tokio::spawn(tail(stdout)), tokio::spawn(tail(stderr))];
    lifeline.go(go).await;
    let exit = async {
        loop {
            match lifeline.next_message().await {
                Some(SupervisorMessage::Exited(exit)) => {
                    return if exit.is_success() { Ok(()) } else { Err(exit.to_string()) };
                }
                Some(_) => {}
                None => return Err("lost its supervisor".to_owned()),
            }
        }
    };
    let outcome = tokio::select! {
        outcome = exit => outcome,
        () = sleep(limit) => Err(format!("did not finish in {}", text::duration(limit.as_secs() * 1000))),
        _ = is_called_off => Err("was stopped".to_owned()),
    };
    lifeline.cut();
    timeout(CLEANUP_LIMIT, async { while lifeline.next_message().await.is_some() {} }).await.ok();
    let Err(how) = outcome else { return Ok(()) };
    let mut failure = format!("it {how}");
    for stream in output {
        let said = timeout(Duration::from_secs(1), stream).await.ok().and_then(Result::ok).unwrap_or_default();
        failure.extend((!said.is_empty()).then(|| format!("\n{said}")));
    }
    Err(failure)
}

async fn tail(mut stream: impl AsyncRead + Unpin) -> String {
    let (mut kept, mut chunk) = (VecDeque::<u8>::new(), [0; 8192]);
    while let Ok(read @ 1..) = stream.read(&mut chunk).await {
        kept.extend(&chunk[..read]);
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    String::from_utf8_lossy(kept.make_contiguous()).trim().to_owned()
}
