//! An observer is how the tasks that work for one child report to the daemon's loop.

use std::io;
use std::sync::Arc;

use super::lifecycle::Processes;
use super::{ExecutorContext, off_thread};
use crate::events::{Body, ChildEvent, Handle, Keeping, RunId, Said, SpareEvent, Text};
use crate::projections::{Child, ProcessEvent, Subject};
use crate::rules::Observation;
use crate::text;

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "nearly every signal is the large one")]
pub enum Signal {
    Observed(Handle, Observation),
    /// The child's extension sent this request, as JSON.
    Asked(Handle, String),
    ReleaseFailed(Handle),
    Process(Subject, ProcessEvent),
    Spare(RunId, SpareEvent),
    /// A body could not be written. That counts as a failed append, so nothing more may be acknowledged.
    WriteFailed(io::Error),
}

#[derive(Clone)]
pub struct Observer {
    pub(super) context: Arc<ExecutorContext>,
    pub handle: Handle,
    pub run: RunId,
    keeping: Keeping,
}

impl Observer {
    pub(super) fn new(context: Arc<ExecutorContext>, child: &Child) -> Self {
        Self { context, handle: child.handle, run: child.run, keeping: child.launch.prompt.keeping }
    }

    pub(super) fn processes(&self) -> Processes {
        Processes { context: self.context.clone(), subject: Subject::Child(self.handle), run: self.run }
    }

    /// The channel is bounded, so a child that floods is slowed to the journal's pace.
    pub async fn signal(&self, signal: Signal) {
        self.context.signals.send(signal).await.ok();
    }

    pub async fn observe(&self, observation: Observation) {
        self.signal(Signal::Observed(self.handle, observation)).await;
    }

    pub async fn saw(&self, fact: ChildEvent) {
        self.observe(Observation::Saw(fact)).await;
    }

    /// Reports a failure. `reason` is in our own words, so it may be written to disk even under `persist: false`.
    pub async fn failed(&self, reason: String) {
        let reason =
            if reason.len() <= Text::MAX_INLINE_BYTES { Text::Inline(reason) } else { self.text(&reason).await };
        self.observe(Observation::Failed(reason)).await;
    }

    pub async fn body(&self, content: String) -> Body {
        let (bodies, keeping) = (self.context.bodies.clone(), self.keeping);
        match off_thread(move || bodies.put(&content, keeping)).await {
            Ok(body) => body,
            Err(error) => {
                self.signal(Signal::WriteFailed(error)).await;
                std::future::pending().await
            }
        }
    }

    /// Stores a short text from the child. It can quote the task, so it goes to disk only if the task does.
    pub async fn text(&self, content: &str) -> Text {
        if content.len() <= Text::MAX_INLINE_BYTES && self.keeping == Keeping::OnDisk {
            return Text::Inline(content.to_owned());
        }
        Text::Spilled(self.body(text::both_ends(content, 16 * 1024)).await)
    }

    /// Stores what the child said. `kept` is the beginning of a text that was `original_bytes` long.
    pub async fn said(&self, mut kept: String, original_bytes: usize) -> Option<Said> {
        if kept.trim().is_empty() {
            return None;
        }
        kept.truncate(kept.floor_char_boundary(Said::MAX_STORED_BYTES));
        Some(Said { body: self.body(kept).await, original_bytes: original_bytes as u64 })
    }
}
