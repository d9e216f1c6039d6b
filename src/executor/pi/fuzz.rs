//! Fuzzes the reading of a child's stdout.

use serde_json::{Value, json};

use super::Transcript;
use super::records::{self, Progress, Record};
use crate::events::Usage;
use crate::fuzz::{self, Target};
use crate::text::json_lines::Line;

const LIMIT: usize = 20_000;
const WORDS: &[&str] = &[
    "{\"type\":",
    "{\"id\":",
    "type",
    "id",
    "usage",
    "text",
    "content",
    "user",
    "assistant",
    "toolResult",
    "error",
    "aborted",
    "length",
    "text_end",
    "thinking_delta",
    "toolcall_start",
    "custom",
    "confirm",
    "write",
    "turn_start",
];

fn examples() -> Vec<Vec<u8>> {
    let usage =
        json!({ "input": 9, "output": 2, "cacheRead": 1, "reasoning": 1, "totalTokens": 12, "cost": { "total": 0.5 } });
    let content = json!([{ "type": "text", "text": "Yes 😀" }, { "type": "toolCall", "id": "1", "arguments": {} }]);
    let delta = json!({ "type": "text_delta", "contentIndex": 0, "delta": "Ye" });
    let records = [
        json!({ "type": "response", "id": "1", "success": true, "data": { "model": { "id": "plain" } } }),
        json!({ "type": "response", "id": "2", "success": false, "error": "no" }),
        json!({ "type": "extension_ui_request", "id": "3", "method": "select", "title": "Allow?", "options": ["a"] }),
        json!({ "type": "extension_ui_request", "method": "setStatus", "statusKey": "pi-subagents-ask", "statusText": "{}" }),
        json!({ "type": "entry_appended", "entry": { "type": "custom", "customType": "probe", "data": { "ok": true } } }),
        json!({ "type": "entry_appended", "entry": { "type": "usage", "usage": usage } }),
        json!({ "type": "queue_update", "steering": ["Stop."], "followUp": [] }),
        json!({ "type": "message_update", "assistantMessageEvent": delta, "usage": usage }),
        json!({ "type": "message_end", "message": { "role": "user", "content": "Go." } }),
        json!({ "type": "message_end", "message": { "role": "assistant", "content": content, "usage": usage, "stopReason": "stop" } }),
        json!({ "type": "tool_execution_start", "toolCallId": "1", "toolName": "edit", "args": { "path": "a.rs" } }),
        json!({ "type": "tool_execution_end", "toolCallId": "1", "isError": false }),
        json!({ "type": "compaction_end", "result": { "usage": usage }, "errorMessage": "full" }),
    ];
    // Pi puts `type` first, which is how a record is found behind other output.
    let written = |mut record: Value| {
        let kind = record.as_object_mut().unwrap().remove("type").unwrap();
        format!("{{\"type\":{kind},{}", &record.to_string()[1..]).into_bytes()
    };
    records.map(written).into()
}

#[test]
fn rpc() {
    Target { examples: examples(), words: WORDS, quick_runs: 4000 }.run(|input| {
        let written: Vec<_> = input.split_inclusive(|byte| *byte == b'\n').collect();
        let lines = fuzz::lines(input, LIMIT);
        assert_eq!(lines.len(), written.len(), "a line was lost or split");
        let transcript = Transcript::default();
        for (line, written) in lines.into_iter().zip(written) {
            check(line, &transcript, written.strip_suffix(b"\n").unwrap_or(written));
        }
    });
}

fn check(line: Line, transcript: &Transcript, written: &[u8]) {
    assert_eq!(line == Line::TooLong { bytes: written.len() as u64 }, written.len() > LIMIT, "the limit is misapplied");
    let Line::Text(line) = line else { return };
    if serde_json::from_slice::<Value>(written).is_ok() {
        assert!(line.as_bytes() == written, "valid JSON was altered");
    }
    transcript.follow(&line);
    assert!(!transcript.doing().unwrap_or_default().contains(crate::text::is_obeyed), "a row is not plain text");
    let record = records::parse(&line);
    if line.starts_with("{\"type\":") && record.is_some() {
        assert!(records::parse(&format!("50% {line}")) == record, "noise changed a record");
    }
    if let Some(Record::Progress(progress)) = &record
        && let Some(Usage { cost, .. }) = usage(progress)
    {
        let prices = [cost.input, cost.output, cost.cache_read, cost.cache_write, cost.total];
        assert!(prices.iter().all(|price| (0.0..=1e12).contains(price)), "a price is out of bounds");
    }
}

fn usage(progress: &Progress) -> Option<Usage> {
    match progress {
        Progress::Streamed { usage, .. }
        | Progress::RequestFinished { usage, .. }
        | Progress::CompactionEnded { usage, .. }
        | Progress::Spent(usage) => Some(*usage),
        _ => None,
    }
}
