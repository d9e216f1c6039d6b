//! A child's conversation as people see it, bounded. It is built from the child's stdout or its session file.

mod item;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use item::{Item, ToolState};
use item::{MAX_TEXT_BYTES, blocks, bounded, bounded_arguments, string};
use serde_json::Value;

use super::rpc_client::TASK_ENVELOPE;
use crate::events::Timestamp;
use crate::text::{self, json_lines};

/// Past this size, the oldest items are dropped.
const MAX_BYTES: usize = 8 << 20;
const MAX_CALLS_AT_ONCE: usize = 256;
/// The arguments that say most about a call.
const TELLING_ARGUMENTS: [&str; 6] = ["command", "pattern", "path", "query", "url", "prompt"];

/// Clones share one conversation.
#[derive(Clone, Default)]
pub struct Transcript(Arc<Mutex<Items>>);

pub struct Changes {
    pub revision: u64,
    /// How many items have been dropped from the start. Positions still count them.
    pub dropped: usize,
    pub items: Vec<(usize, Arc<Item>)>,
}

#[derive(Default)]
struct Items {
    slots: VecDeque<Slot>,
    dropped: usize,
    bytes: usize,
    revision: u64,
    /// The position of the answer that is streaming.
    draft: Option<usize>,
    /// The positions of the calls that have no result yet.
    calls: Vec<usize>,
}

struct Slot {
    /// The item is shared, so that a viewer copies nothing while it holds the lock.
    item: Arc<Item>,
    revision: u64,
}

impl Transcript {
    pub fn of(items: impl IntoIterator<Item = Item>) -> Self {
        let transcript = Self::default();
        for item in items {
            transcript.items().push(item);
        }
        transcript
    }

    /// Reads the entries of a session file that were written `during` one child's run.
    pub fn read(file: &Path, during: RangeInclusive<Timestamp>) -> io::Result<Self> {
        // Opening a FIFO would never return.
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let transcript = Self::default();
        for line in BufReader::new(File::open(file)?).split(b'\n') {
            let mut line = line?;
            json_lines::replace_lone_surrogates(&mut line);
            let entry: Value = serde_json::from_slice(&line).unwrap_or_default();
            let at = chrono::DateTime::parse_from_rfc3339(string(&entry["timestamp"]));
            if at.is_ok_and(|at| during.contains(&Timestamp(at.timestamp_millis()))) {
                transcript.items().on_record(&entry);
            }
        }
        transcript.finish();
        Ok(transcript)
    }

    /// Takes a line of the child's stdout, and returns whether it changed the transcript.
    pub fn follow(&self, line: &str) -> bool {
        // Pi writes the type first, so the largest records, which are not shown, can be skipped without parsing.
        let start = text::prefix(line, 48);
        let kinds =
            ["message_update", "message_end", "tool_execution_start", "tool_execution_update", "compaction_end"];
        let record = kinds.iter().any(|kind| start.contains(kind)).then(|| serde_json::from_str(line).ok()).flatten();
        record.inspect(|record| self.items().on_record(record)).is_some()
    }

    /// Marks the calls that are still open as cut off, since they will get no result.
    pub fn finish(&self) {
        let mut items = self.items();
        for position in std::mem::take(&mut items.calls) {
            items.change(position, |item| {
                if let Item::Tool { output, state, .. } = item {
                    *output = format!("{}\n\n(interrupted)", output.trim_end()).trim_start().to_owned();
                    *state = ToolState::Failed;
                }
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.items().slots.is_empty()
    }

    pub fn since(&self, revision: u64) -> Changes {
        let items = self.items();
        let changed = (items.dropped..).zip(&items.slots).filter(|(_, slot)| slot.revision > revision);
        let changed = changed.map(|(position, slot)| (position, slot.item.clone())).collect();
        Changes { revision: items.revision, dropped: items.dropped, items: changed }
    }

    /// Describes the call that is running, or returns the line that is being written.
    pub fn doing(&self) -> Option<String> {
        let items = self.items();
        let doing = match items.get(items.calls.first().copied().or(items.draft)?)? {
            Item::Tool { name, args, .. } => {
                let about = TELLING_ARGUMENTS.iter().find_map(|key| args[key].as_str()).unwrap_or_default();
                format!("{} {}", if name == "bash" { "$" } else { name }, text::prefix(about, 1000))
            }
            Item::Assistant { text, .. } => text.lines().rfind(|line| line.contains(char::is_alphanumeric))?.to_owned(),
            Item::User { .. } | Item::Note { .. } => return None,
        };
        Some(text::one_line(&doing, 200))
    }

    /// What the latest request to the model failed with, if it did.
    pub fn last_error(&self) -> Option<String> {
        self.items().slots.iter().rev().find_map(|slot| match &*slot.item {
            Item::Assistant { error, .. } => Some(error.clone()),
            _ => None,
        })?
    }

    fn items(&self) -> MutexGuard<'_, Items> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Items {
    fn on_record(&mut self, record: &Value) {
        match string(&record["type"]) {
            "message_update" => self.on_delta(&record["assistantMessageEvent"]),
            "message_end" | "message" => self.on_message(&record["message"]),
            "custom_message" => self.on_custom(record),
            // A call that another tool makes gets no result message, and its caller is already shown.
            "tool_execution_start" if record["parentToolCallId"].is_null() && self.call(record).is_none() => {
                self.open_call(&record["toolCallId"], &record["toolName"], &record["args"]);
            }
            "tool_execution_update" => self.on_output(record, &record["partialResult"], ToolState::Running),
            "compaction" | "compaction_end" if record["summary"].is_string() || record["result"].is_object() => {
                self.push(Item::Note { text: "The conversation so far was compacted.".into() });
            }
            _ => {}
        }
    }

    fn on_delta(&mut self, event: &Value) {
        let is_thinking = event["type"] == "thinking_delta";
        if !is_thinking && event["type"] != "text_delta" {
            return;
        }
        let blank = || Item::Assistant { thinking: String::new(), text: String::new(), error: None };
        let position = self.draft.unwrap_or_else(|| self.push(blank()));
        self.draft = Some(position);
        self.change(position, |item| {
            if let Item::Assistant { thinking, text, .. } = item {
                let written = if is_thinking { thinking } else { text };
                written.push_str(string(&event["delta"]));
                // The text may grow a quarter past its limit, since cutting it on every delta would copy all of it each
                // time.
                if written.len() > MAX_TEXT_BYTES + MAX_TEXT_BYTES / 4 {
                    *written = bounded(written);
                }
            }
        });
    }

    fn on_message(&mut self, message: &Value) {
        match string(&message["role"]) {
            "user" => {
                let text = blocks(&message["content"], "text");
                self.push(Item::User { text: text.strip_prefix(TASK_ENVELOPE).unwrap_or(&text).to_owned() });
            }
            "assistant" => self.on_answer(message),
            "toolResult" => {
                let state = if message["isError"] == true { ToolState::Failed } else { ToolState::Done };
                self.on_output(message, message, state);
            }
            "custom" => self.on_custom(message),
            _ => {}
        }
    }

    fn on_custom(&mut self, message: &Value) {
        if message["display"] == true {
            self.push(Item::Note { text: blocks(&message["content"], "text") });
        }
    }

    fn on_answer(&mut self, message: &Value) {
        let content = &message["content"];
        let error = (message["stopReason"] == "error").then(|| bounded(string(&message["errorMessage"])));
        let answer = Item::Assistant { thinking: blocks(content, "thinking"), text: blocks(content, "text"), error };
        match self.draft.take() {
            Some(position) => self.change(position, |draft| *draft = answer),
            None => drop(self.push(answer)),
        }
        // The calls of an answer that broke off are never run.
        if !matches!(string(&message["stopReason"]), "error" | "aborted") {
            for call in content.as_array().into_iter().flatten().filter(|block| block["type"] == "toolCall") {
                self.open_call(&call["id"], &call["name"], &call["arguments"]);
            }
        }
    }

    fn open_call(&mut self, id: &Value, name: &Value, args: &Value) {
        if self.calls.len() < MAX_CALLS_AT_ONCE {
            let (id, name) = (text::clip(string(id), 256), text::one_line(string(name), 128));
            let (args, output) = (bounded_arguments(args), String::new());
            let position = self.push(Item::Tool { id, name, args, output, diff: None, state: ToolState::Running });
            self.calls.push(position);
        }
    }

    /// Ids can be empty or repeat, and results come in the order of their calls.
    fn call(&self, record: &Value) -> Option<usize> {
        let wanted = text::clip(string(&record["toolCallId"]), 256);
        let is_it = |position: &usize| matches!(self.get(*position), Some(Item::Tool { id, .. }) if *id == wanted);
        self.calls.iter().copied().find(is_it)
    }

    fn on_output(&mut self, record: &Value, result: &Value, now: ToolState) {
        let Some(position) = self.call(record) else { return };
        self.calls.retain(|open| *open != position || now == ToolState::Running);
        self.change(position, |item| {
            if let Item::Tool { output, diff, state, .. } = item {
                (*output, *state) = (blocks(&result["content"], "text"), now);
                *diff = result["details"]["diff"].as_str().map(bounded);
            }
        });
    }

    fn get(&self, position: usize) -> Option<&Item> {
        Some(&self.slots.get(position.checked_sub(self.dropped)?)?.item)
    }

    fn push(&mut self, item: Item) -> usize {
        self.revision += 1;
        self.bytes += item.bytes();
        self.slots.push_back(Slot { item: Arc::new(item), revision: self.revision });
        while self.bytes > MAX_BYTES
            && self.slots.len() > 1
            && let Some(oldest) = self.slots.pop_front()
        {
            self.bytes -= oldest.item.bytes();
            self.calls.retain(|open| *open != self.dropped);
            self.dropped += 1;
        }
        self.dropped + self.slots.len() - 1
    }

    fn change(&mut self, position: usize, change: impl FnOnce(&mut Item)) {
        let Some(slot) = position.checked_sub(self.dropped).and_then(|at| self.slots.get_mut(at)) else { return };
        self.revision += 1;
        self.bytes -= slot.item.bytes();
        change(Arc::make_mut(&mut slot.item));
        self.bytes += slot.item.bytes();
        slot.revision = self.revision;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn show(transcript: &Transcript, kind: &str, fields: Value) {
        assert!(transcript.follow(&format!("{{\"type\":\"{kind}\",{}", &fields.to_string()[1..])));
    }

    fn delta(transcript: &Transcript, text: &str) {
        show(transcript, "message_update", json!({ "assistantMessageEvent": { "type": "text_delta", "delta": text } }));
    }

    #[test]
    fn a_viewer_gets_only_what_changed_and_calls_with_one_id_keep_their_order() {
        let transcript = Transcript::default();
        delta(&transcript, "one\ntw");
        delta(&transcript, "o\n");
        assert_eq!(transcript.doing().as_deref(), Some("two"));
        let call =
            |command| json!({ "type": "toolCall", "id": "", "name": "bash", "arguments": { "command": command } });
        let content = json!([{ "type": "text", "text": "whole" }, call("first"), call("second")]);
        show(&transcript, "message_end", json!({ "message": { "role": "assistant", "content": content } }));
        let seen = transcript.since(0);
        assert_eq!((seen.items.len(), &*seen.items[0].1), (3, &Item::answer("whole")));
        show(
            &transcript,
            "message_end",
            json!({ "message": { "role": "toolResult", "toolCallId": "", "content": "ok" } }),
        );
        assert_eq!(transcript.since(seen.revision).items.iter().map(|(at, _)| *at).collect::<Vec<_>>(), [1]);
        assert_eq!(transcript.doing().as_deref(), Some("$ second"));
        transcript.finish();
        assert!(matches!(&*transcript.since(0).items[2].1, Item::Tool { state: ToolState::Failed, .. }));
    }

    #[test]
    fn no_amount_of_text_passes_the_bounds() {
        let transcript = Transcript::of((0..400).map(|_| Item::user(&"é".repeat(MAX_TEXT_BYTES))));
        (0..40).for_each(|_| delta(&transcript, &"漢".repeat(9000)));
        delta(&transcript, "\nthe end");
        let Changes { dropped, items, .. } = transcript.since(0);
        assert_eq!((dropped + items.len(), items[0].0), (401, dropped));
        assert!(items.iter().map(|(_, item)| item.bytes()).sum::<usize>() < MAX_BYTES + 2 * MAX_TEXT_BYTES);
        assert_eq!(transcript.doing().as_deref(), Some("the end"));
    }
}
