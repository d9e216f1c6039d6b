//! Follows a child's work: what it is doing, what it has said and what it has spent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use super::records::{Block, Progress};
use crate::events::{Activity, ActivityKind, ChildEvent, Said, StopReason, Timestamp, Usage};
use crate::executor::Observer;
use crate::{clock, text};

const HEARTBEAT_MS: u64 = 10_000;
/// A provider can alternate thinking and text with every token, and the journal must not record each change.
const MAX_SHIFTS_PER_REQUEST: u32 = 8;
const MAX_TRACKED: usize = 1024;

/// When the child last showed a sign of life, shared with the daemon's loop.
#[derive(Clone, Default)]
pub struct LastSeen(Arc<AtomicI64>);

impl LastSeen {
    pub fn last(&self) -> Option<Timestamp> {
        Some(self.0.load(Ordering::Relaxed)).filter(|&ms| ms > 0).map(Timestamp)
    }
}

/// The request that is streaming now.
#[derive(Default)]
struct Draft {
    /// Each text block maps to the beginning that was kept and to its whole length.
    blocks: BTreeMap<u32, (String, usize)>,
    kept_bytes: usize,
    usage: Usage,
    shifts: u32,
}

impl Draft {
    fn write(&mut self, index: u32, text: &str, replace: bool) {
        if self.blocks.len() >= MAX_TRACKED && !self.blocks.contains_key(&index) {
            return;
        }
        let (kept, length) = self.blocks.entry(index).or_default();
        if replace {
            self.kept_bytes -= std::mem::take(kept).len();
            *length = 0;
        }
        // Once a block has been cut, later deltas would not join up with what was kept.
        let room = if kept.len() == *length { Said::MAX_STORED_BYTES - self.kept_bytes } else { 0 };
        let part = text::prefix(text, room);
        kept.push_str(part);
        self.kept_bytes += part.len();
        *length += text.len();
    }

    fn into_text(self) -> (String, usize) {
        let (texts, lengths): (Vec<_>, Vec<_>) = self.blocks.into_values().filter(|(_, length)| *length > 0).unzip();
        (texts.join("\n"), lengths.iter().sum::<usize>() + lengths.len().saturating_sub(1))
    }
}

/// A tool call that has started and not ended. Ids can be empty or repeat.
struct Call {
    id: String,
    name: String,
    target: Option<String>,
}

pub struct Tracker {
    observer: Observer,
    last_seen: LastSeen,
    kind: ActivityKind,
    tools: Vec<Call>,
    draft: Draft,
    recorded: Activity,
    recorded_at: Timestamp,
    /// What the latest request failed with.
    pub error: Option<String>,
}

impl Tracker {
    pub fn new(observer: Observer, last_seen: LastSeen) -> Self {
        Self {
            observer,
            last_seen,
            kind: ActivityKind::Model,
            tools: Vec::new(),
            draft: Draft::default(),
            recorded: Activity::default(),
            recorded_at: clock::now(),
            error: None,
        }
    }

    pub async fn on(&mut self, progress: Progress) {
        self.last_seen.0.store(clock::now().0, Ordering::Relaxed);
        match progress {
            Progress::RequestStarted => self.kind = ActivityKind::Model,
            Progress::Streamed { block, usage } => self.stream(block, usage),
            Progress::RequestFinished { text, usage, stop, error, tool_calls } => {
                self.finish(text, usage, stop, error, tool_calls).await;
            }
            Progress::ToolStarted { id, name, target } if self.tools.len() < MAX_TRACKED => {
                let target = target.map(|path| text::one_line(&path, 1024));
                self.tools.push(Call { id: text::clip(&id, 256), name: text::one_line(&name, 128), target });
            }
            Progress::ToolEnded { id, has_failed } => {
                let id = text::clip(&id, 256);
                let call = self.tools.iter().position(|call| call.id == id).map(|at| self.tools.remove(at));
                if let Some(path) = call.and_then(|call| call.target).filter(|_| !has_failed) {
                    self.observer.saw(ChildEvent::FileTouched(self.observer.text(&path).await)).await;
                }
                self.kind = ActivityKind::Model;
            }
            Progress::Spent(usage) => self.spend(usage).await,
            Progress::Backoff => self.kind = ActivityKind::Retry,
            Progress::CompactionStarted => self.kind = ActivityKind::Compaction,
            Progress::CompactionEnded { usage, error } => {
                self.kind = ActivityKind::Model;
                if let (Some(cause), Some(error)) = (&mut self.error, error) {
                    *cause = text::both_ends(&format!("{cause}; then: {error}"), 16 * 1024);
                }
                self.spend(usage).await;
            }
            Progress::ToolStarted { .. } | Progress::Alive => {}
        }
    }

    fn stream(&mut self, block: Block, usage: Usage) {
        if !usage.is_zero() {
            self.draft.usage = usage;
        }
        let kind = match block {
            Block::Thinking => ActivityKind::Thinking,
            Block::ToolCall => ActivityKind::Model,
            Block::TextDelta { index, text } => {
                self.draft.write(index, &text, false);
                ActivityKind::Text
            }
            Block::TextEnd { index, text } => return self.draft.write(index, &text, true),
            Block::Other => return,
        };
        if kind != self.kind && self.draft.shifts < MAX_SHIFTS_PER_REQUEST {
            self.draft.shifts += 1;
            self.kind = kind;
        }
    }

    async fn finish(&mut self, text: String, usage: Usage, stop: StopReason, error: Option<String>, tool_calls: u32) {
        let draft = std::mem::take(&mut self.draft);
        // An aborted stream reports zeros, although its updates showed what it had cost.
        let usage = if usage.is_zero() { draft.usage } else { usage };
        let length = text.len();
        let was_cut = length == 0 && matches!(stop, StopReason::Error | StopReason::Aborted);
        let (text, length) = if was_cut { draft.into_text() } else { (text, length) };
        let text = self.observer.said(text, length).await;
        self.error = error.filter(|_| stop == StopReason::Error);
        let error = match &self.error {
            Some(error) => Some(self.observer.text(error).await),
            None => None,
        };
        self.observer.saw(ChildEvent::RequestFinished { usage, text, stop, error, tool_calls }).await;
    }

    async fn spend(&self, usage: Usage) {
        if !usage.is_zero() {
            self.observer.saw(ChildEvent::UsageReported(usage)).await;
        }
    }

    /// Records the activity if it has changed, or has gone on unrecorded for a while.
    pub async fn record_activity(&mut self) {
        let Some(seen_at) = self.last_seen.last() else { return };
        if self.activity() != self.recorded || seen_at.since(self.recorded_at) >= HEARTBEAT_MS {
            self.record(seen_at).await;
        }
    }

    /// Records the last sign of life before a stop makes the child write more.
    pub async fn record_last_activity(&mut self) {
        if let Some(seen_at) = self.last_seen.last().filter(|&seen_at| seen_at > self.recorded_at) {
            self.record(seen_at).await;
        }
    }

    async fn record(&mut self, seen_at: Timestamp) {
        (self.recorded, self.recorded_at) = (self.activity(), seen_at);
        self.observer.saw(ChildEvent::ActivityObserved { activity: self.recorded.clone(), seen_at }).await;
    }

    fn activity(&self) -> Activity {
        Activity {
            kind: if self.tools.is_empty() { self.kind } else { ActivityKind::Tool },
            tool: self.tools.last().map(|call| call.name.clone()),
            active_tools: self.tools.len() as u32,
        }
    }

    /// Records the text and usage so far of a request that will never finish.
    pub async fn salvage(&mut self) {
        let draft = std::mem::take(&mut self.draft);
        let usage = draft.usage;
        let (text, length) = draft.into_text();
        let text = self.observer.said(text, length).await;
        if text.is_some() || !usage.is_zero() {
            self.observer.saw(ChildEvent::RequestCut { usage, text }).await;
        }
    }
}
