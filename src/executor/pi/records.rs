//! Parses what a child writes to stdout. Anything unknown or malformed is ignored, field by field.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::dialogs::Question;
use crate::events::{Cost, StopReason, Usage};

/// How many places in a polluted line are tried as the start of a record.
const MAX_RESYNCS: usize = 8;
/// The child's extension sends its requests under this status key. Unlike a socket, stdout keeps a request in order
/// with the events before it, and needs no proof of who is asking.
const ASK: &str = "pi-subagents-ask";
/// The child's extension sets this status key when it pauses before a retry.
const BACKOFF: &str = "pi-subagents-backoff";

#[derive(Debug, PartialEq)]
pub enum Record {
    Response {
        id: String,
        result: Result<Value, String>,
    },
    Dialog(Question),
    CustomEntry {
        kind: String,
        data: Value,
    },
    UserMessage(String),
    /// A request of the child's extension, as JSON.
    Asked(String),
    /// The steering and the follow-up messages that Pi holds.
    Queues([Vec<String>; 2]),
    Settled,
    /// The run has settled because it was aborted.
    Aborted,
    Progress(Progress),
}

#[derive(Debug, PartialEq)]
pub enum Progress {
    RequestStarted,
    Streamed {
        block: Block,
        usage: Usage,
    },
    RequestFinished {
        text: String,
        usage: Usage,
        stop: StopReason,
        error: Option<String>,
        tool_calls: u32,
    },
    ToolStarted {
        id: String,
        name: String,
        /// The file that the tool is about to change.
        target: Option<String>,
    },
    ToolEnded {
        id: String,
        has_failed: bool,
    },
    Spent(Usage),
    Backoff,
    CompactionStarted,
    CompactionEnded {
        usage: Usage,
        error: Option<String>,
    },
    /// The record shows only that the child is alive.
    Alive,
}

#[derive(Debug, PartialEq)]
pub enum Block {
    Thinking,
    TextDelta {
        index: u32,
        text: String,
    },
    /// The whole block, which replaces its deltas.
    TextEnd {
        index: u32,
        text: String,
    },
    ToolCall,
    Other,
}

/// Fields stay unparsed until they are needed, since most of a large record is of no interest.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, bound = "'de: 'a")]
struct Fields<'a> {
    r#type: Field<'a>,
    id: Field<'a>,
    success: Field<'a>,
    data: Field<'a>,
    error: Field<'a>,
    error_message: Field<'a>,
    message: Field<'a>,
    role: Field<'a>,
    content: Field<'a>,
    content_index: Field<'a>,
    text: Field<'a>,
    delta: Field<'a>,
    usage: Field<'a>,
    stop_reason: Field<'a>,
    assistant_message_event: Field<'a>,
    tool_call_id: Field<'a>,
    tool_name: Field<'a>,
    result: Field<'a>,
    entry: Field<'a>,
    custom_type: Field<'a>,
    method: Field<'a>,
    title: Field<'a>,
    options: Field<'a>,
    placeholder: Field<'a>,
    prefill: Field<'a>,
    timeout: Field<'a>,
    steering: Field<'a>,
    follow_up: Field<'a>,
    status_key: Field<'a>,
    status_text: Field<'a>,
    args: Field<'a>,
    path: Field<'a>,
    is_error: Field<'a>,
    aborted: Field<'a>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    fn get<T: DeserializeOwned>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    fn string(self) -> String {
        self.get().unwrap_or_default()
    }

    fn fields(self) -> Fields<'a> {
        self.0.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    fn blocks(self) -> Option<Vec<Fields<'a>>> {
        serde_json::from_str(self.0?.get()).ok()
    }

    /// The visible text of a message's content.
    fn text(self) -> String {
        let Some(blocks) = self.blocks() else { return self.string() };
        let texts = blocks.iter().filter(|block| block.r#type.string() == "text").map(|block| block.text.string());
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn usage(self) -> Usage {
        let usage: Value = self.get().unwrap_or_default();
        // Each amount is bounded, so that no sum of nonsensical amounts can become infinite.
        let amount = |value: &Value| value.as_f64().map(|amount| amount.clamp(0.0, 1e12));
        let tokens = |name: &str| amount(&usage[name]).map(|count| count as u64);
        let dollars = |name: &str| amount(&usage["cost"][name]).unwrap_or(0.0);
        Usage {
            input: tokens("input").unwrap_or(0),
            output: tokens("output").unwrap_or(0),
            cache_read: tokens("cacheRead").unwrap_or(0),
            cache_write: tokens("cacheWrite").unwrap_or(0),
            cache_write_1h: tokens("cacheWrite1h").filter(|&count| count > 0),
            reasoning: tokens("reasoning").filter(|&count| count > 0),
            image_output: tokens("imageOutput").filter(|&count| count > 0),
            total_tokens: tokens("totalTokens").unwrap_or(0),
            cost: Cost {
                input: dollars("input"),
                output: dollars("output"),
                cache_read: dollars("cacheRead"),
                cache_write: dollars("cacheWrite"),
                total: dollars("total"),
                billed: usage["cost"]["totalFromProvider"] == true,
            },
        }
    }
}

/// A subprocess that shares the child's stdout can put its own output in front of a record.
pub fn parse(line: &str) -> Option<Record> {
    let starts = line.match_indices("{\"").map(|(at, _)| &line[at..]);
    let resyncs = starts.filter(|rest| rest.starts_with("{\"type\":") || rest.starts_with("{\"id\":"));
    let fields =
        [line].into_iter().chain(resyncs.take(MAX_RESYNCS)).find_map(|text| serde_json::from_str(text).ok())?;
    interpret(&fields)
}

fn interpret(record: &Fields) -> Option<Record> {
    let progress = match record.r#type.string().as_str() {
        "response" => {
            let result = match record.success.get() {
                Some(true) => Ok(record.data.get().unwrap_or_default()),
                _ => Err(record.error.string()),
            };
            return Some(Record::Response { id: record.id.get()?, result });
        }
        "extension_ui_request" if record.status_key.string() == ASK => {
            return record.status_text.get().map(Record::Asked);
        }
        "extension_ui_request" if record.status_key.string() == BACKOFF => Progress::Backoff,
        "extension_ui_request" => {
            return Some(Record::Dialog(Question {
                id: record.id.string(),
                kind: record.method.get()?,
                title: record.title.string(),
                message: record.message.string(),
                options: record.options.get().unwrap_or_default(),
                text: record.prefill.get().unwrap_or_else(|| record.placeholder.string()),
                timeout_ms: record.timeout.get(),
            }));
        }
        "entry_appended" => {
            let entry = record.entry.fields();
            match entry.r#type.string().as_str() {
                "custom" => {
                    return Some(Record::CustomEntry { kind: entry.custom_type.get()?, data: entry.data.get()? });
                }
                "usage" => Progress::Spent(entry.usage.usage()),
                _ => return None,
            }
        }
        "queue_update" => {
            return Some(Record::Queues([record.steering.get()?, record.follow_up.get().unwrap_or_default()]));
        }
        "agent_settled" if record.aborted.get() == Some(true) => return Some(Record::Aborted),
        "agent_settled" => return Some(Record::Settled),
        "message_end" => return finished(&record.message.fields()),
        "message_update" => {
            Progress::Streamed { block: block(&record.assistant_message_event.fields()), usage: record.usage.usage() }
        }
        "turn_start" => Progress::RequestStarted,
        "tool_execution_start" => {
            let name = record.tool_name.string();
            let target = matches!(name.as_str(), "edit" | "write").then(|| record.args.fields().path.get()).flatten();
            Progress::ToolStarted { id: record.tool_call_id.string(), name, target }
        }
        "tool_execution_end" => {
            Progress::ToolEnded { id: record.tool_call_id.string(), has_failed: record.is_error.get() == Some(true) }
        }
        "auto_retry_start" | "summarization_retry_scheduled" => Progress::Backoff,
        "compaction_start" | "summarization_retry_attempt_start" => Progress::CompactionStarted,
        "compaction_end" => {
            Progress::CompactionEnded { usage: record.result.fields().usage.usage(), error: record.error_message.get() }
        }
        "message_start" | "tool_execution_update" | "auto_retry_end" => Progress::Alive,
        _ => return None,
    };
    Some(Record::Progress(progress))
}

fn finished(message: &Fields) -> Option<Record> {
    Some(match message.role.string().as_str() {
        "user" => Record::UserMessage(message.content.text()),
        "toolResult" => Record::Progress(Progress::Spent(message.usage.usage())),
        "assistant" => Record::Progress(Progress::RequestFinished {
            text: message.content.text(),
            usage: message.usage.usage(),
            stop: match message.stop_reason.string().as_str() {
                "stop" => StopReason::Stop,
                "length" => StopReason::Length,
                "toolUse" => StopReason::ToolUse,
                "error" => StopReason::Error,
                "aborted" => StopReason::Aborted,
                _ => StopReason::Other,
            },
            error: message.error_message.get(),
            tool_calls: message.content.blocks().iter().flatten().filter(|it| it.r#type.string() == "toolCall").count()
                as u32,
        }),
        _ => return None,
    })
}

fn block(event: &Fields) -> Block {
    let index = event.content_index.get().unwrap_or(0);
    match event.r#type.string().as_str() {
        "thinking_start" | "thinking_delta" => Block::Thinking,
        "text_start" | "text_delta" => Block::TextDelta { index, text: event.delta.string() },
        "text_end" => Block::TextEnd { index, text: event.content.string() },
        "toolcall_start" | "toolcall_delta" => Block::ToolCall,
        _ => Block::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_found_behind_noise() {
        for noise in ["", "NOISE", "50% {\"type\":\"half", "{\"type\":\"log\"}", "\u{2028}"] {
            assert_eq!(parse(&format!("{noise}{{\"type\":\"agent_settled\"}}\r")), Some(Record::Settled), "{noise}");
        }
        assert_eq!(parse(r#"{"type":"other","inner":{"type":"agent_settled"}}"#), None);
    }

    #[test]
    fn one_odd_field_does_not_lose_the_answer() {
        let nested = format!("{}{}", "[".repeat(500), "]".repeat(500));
        let line = format!(
            r#"{{"type":"message_end","message":{{"role":"assistant","stopReason":"stop","errorMessage":7,
            "usage":{{"input":-4,"output":2.0,"cacheRead":null}},
            "content":[{{"type":"toolCall","arguments":{nested}}},{{"type":"text","text":"yes"}}]}}}}"#
        );
        let usage = Usage { output: 2, ..Usage::default() };
        let expected =
            Progress::RequestFinished { text: "yes".into(), usage, stop: StopReason::Stop, error: None, tool_calls: 1 };
        assert_eq!(parse(&line), Some(Record::Progress(expected)));
    }
}
