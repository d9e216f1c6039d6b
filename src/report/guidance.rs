//! The words that a child is told, other than its task. They also frame messages for the session's model.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{Contents, SEPARATOR, phrases, report_parts};
use crate::events::{ChildMessage, ParentMessage, Party, TaskLimits, Text, Timestamp, Toolset};
use crate::projections::{Child, View};
use crate::{rules, text};

const MAX_ROSTER_LINES: usize = 32;
const MAX_ROSTER_BYTES: usize = 2000;
const MAX_RECAP_PART_BYTES: usize = 8000;

pub const BUDGET_REMINDER: &str =
    "The budget shared by all subagents is nearly used up. Finish now, and report what you have.";
pub const INTERRUPTED: &str = "You were interrupted. Carry on with your task from where you were, and then report on \
all of it. A tool call that has no result may or may not have taken effect: check before you repeat it.";
pub const AFTER_USAGE_LIMIT: &str =
    "You were interrupted. A usage limit has now reset, so carry on with your task from where you were.";
pub const CARRY_ON: &str = "The last request to the model failed. Carry on with the task from where you were.";

pub fn time_reminder(child: &Child, now: Timestamp) -> String {
    let time = chrono::DateTime::from_timestamp_millis(now.0).unwrap_or_default().format("%F %T UTC");
    format!("Current time: {time}. You have been working for {}.", text::duration(now.since(child.started_at)))
}

/// Tells a child its limits from the start, since one turn's calls can pass a limit before any warning.
pub fn limits(limits: TaskLimits) -> Option<String> {
    let all = amounts(limits.requests.map(u64::from), limits.tool_calls.map(u64::from), limits.cost_usd);
    (!all.is_empty()).then(|| format!("You are stopped when you have used {all} in all, so report before then."))
}

pub fn limit_warning(rules::Remaining { requests, tool_calls, cost_usd }: rules::Remaining) -> String {
    if requests == Some(1) {
        return "Your next reply is the last that your limits allow. Call no tool in it: report what you have.".into();
    }
    let left = amounts(requests, tool_calls, cost_usd);
    format!("You are near your limits, with {left} left. Finish now, and report what you have.")
}

fn amounts(requests: Option<u64>, tool_calls: Option<u64>, cost_usd: Option<f64>) -> String {
    let counts =
        [requests.map(|it| text::count(it, "model request")), tool_calls.map(|it| text::count(it, "tool call"))];
    counts.into_iter().chain([cost_usd.map(phrases::dollars)]).flatten().collect::<Vec<_>>().join(" or ")
}

pub fn finished(verdicts: &[String]) -> String {
    format!("Subagents finished: {}. Use the subagent tool's wait command to read the reports.", text::list(verdicts))
}

/// As one JSON string, so that none of it can pass for a frame.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace(['\u{2028}', '\u{2029}', '\u{85}'], "\\n")
}

fn from_peer(sender: &str, text: &str, is_waiting: Option<&str>) -> String {
    let quoted = quoted(text);
    let waiting = is_waiting.map(|how| format!("\nIt is waiting for your answer: {how}.")).unwrap_or_default();
    format!("Message from {sender} (a subagent, not the user):\n{quoted}{waiting}")
}

/// None begins with the sender's text, which Pi would take for a command if it began with a slash.
pub fn to_child(message: &ChildMessage, launcher: Party, text: &str) -> String {
    match message.from {
        Party::User => format!("Steering instruction from the user:\n{text}"),
        Party::Child(sender) if message.from != launcher => {
            from_peer(&sender.to_string(), text, message.asks.then_some("write or steer back"))
        }
        Party::Root | Party::Child(_) => format!("Steering instruction:\n{text}"),
    }
}

/// One tool result can hold several messages, so there even the launcher's must show where it ends.
pub fn handed(message: &ChildMessage, launcher: Party, text: &str) -> String {
    let is_bare = message.from == Party::Root || message.from == launcher;
    to_child(message, launcher, &if is_bare { quoted(text) } else { text.to_owned() })
}

pub fn to_root(letter: &ParentMessage, toolset: Toolset, contents: &dyn Contents) -> String {
    let text = contents.text(&Text::Spilled(letter.body));
    match letter.from {
        Party::Child(sender) => {
            let how = format!("write to it with {}", rules::how_to_steer(toolset));
            from_peer(&sender.to_string(), &text, letter.asks.then_some(&how))
        }
        Party::User | Party::Root => format!("Message from the user:\n{text}"),
    }
}

/// For a child that may send messages.
pub fn roster(view: &View, child: &Child) -> Option<String> {
    let mut roster = format!("You are {}. With the message tool you can write to:\n- parent", child.handle);
    for other in rules::correspondents(view, child).take(MAX_ROSTER_LINES - 1) {
        let role = other.launch.role.as_ref().map(|role| format!(" ({role})")).unwrap_or_default();
        let line = format!("\n- {}{role}: {:?}", other.handle, text::one_line(&other.launch.title, 60));
        roster.extend((roster.len() + line.len() <= MAX_ROSTER_BYTES).then_some(line));
    }
    child.launch.messaging.then_some(roster)
}

/// Stands in for the conversation of `earlier`. `chain` runs from it back to the first child that it continued.
pub fn recap(earlier: &Child, chain: &[Child], contents: &dyn Contents) -> String {
    let bounded = |text: &str| text::both_ends(text, MAX_RECAP_PART_BYTES);
    let read = |body| bounded(&contents.text(&Text::Spilled(body)));
    let parts = report_parts(earlier);
    let answer: Vec<_> =
        parts[parts.len().saturating_sub(8)..].iter().map(|said| said.body).chain(earlier.result).map(read).collect();
    let mut recap =
        "Background: this continues another subagent's work, of which you have only this summary.".to_owned();
    if let [_, .., first] = chain {
        write!(recap, "\n\nThe task that the work began with:\n{}", read(first.launch.prompt)).ok();
    }
    write!(recap, "\n\nIts task:\n{}", read(earlier.launch.prompt)).ok();
    if let Some(reason) = earlier.ended.as_ref().and_then(|ended| phrases::ending(&ended.ending, contents)) {
        write!(recap, "\n\nIt did not complete: {}", text::one_line(&reason, 400)).ok();
    }
    if !answer.is_empty() {
        write!(recap, "\n\nWhat it reported:\n{}", bounded(&answer.join(SEPARATOR))).ok();
    }
    let files: BTreeSet<_> = chain.iter().flat_map(|child| &child.touched).map(|file| contents.text(file)).collect();
    if !files.is_empty() {
        let files = Vec::from_iter(files);
        write!(recap, "\n\nFiles that it changed (read them again before you edit):\n{}", bounded(&files.join("\n")))
            .ok();
    }
    recap
}
