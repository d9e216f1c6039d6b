//! One entry of a conversation, and the bounds on its text.

use serde_json::Value;

pub use crate::protocol::viewing::{Item, ToolState};
use crate::text;

/// This is as much as Pi lets a tool return. A longer text keeps both of its ends.
pub(super) const MAX_TEXT_BYTES: usize = 50 * 1024;
const ITEM_OVERHEAD_BYTES: usize = 200;

impl Item {
    pub fn user(text: &str) -> Self {
        Self::User { text: bounded(text) }
    }

    pub fn answer(text: &str) -> Self {
        Self::Assistant { thinking: String::new(), text: bounded(text), error: None }
    }

    pub(super) fn bytes(&self) -> usize {
        let optional = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        ITEM_OVERHEAD_BYTES
            + match self {
                Self::User { text } | Self::Note { text } => text.len(),
                Self::Assistant { thinking, text, error } => thinking.len() + text.len() + optional(error),
                Self::Tool { args, output, diff, .. } => args.to_string().len() + output.len() + optional(diff),
            }
    }
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn bounded(text: &str) -> String {
    text::both_ends(text, MAX_TEXT_BYTES)
}

/// The text of the content's blocks of one `kind`.
pub(super) fn blocks(content: &Value, kind: &str) -> String {
    let Some(all) = content.as_array() else { return bounded(if kind == "text" { string(content) } else { "" }) };
    let texts = all.iter().filter_map(|block| match string(&block["type"]) {
        "image" if kind == "text" => Some("[image]"),
        found if found == kind => block[kind].as_str(),
        _ => None,
    });
    bounded(&texts.collect::<Vec<_>>().join("\n\n"))
}

/// Each of the first few arguments is cut separately, so that a huge `content` does not push out the `path`.
pub(super) fn bounded_arguments(args: &Value) -> Value {
    let bound = |value: &Value| match value {
        Value::String(text) => bounded(text).into(),
        other => Some(other.to_string())
            .filter(|json| json.len() > MAX_TEXT_BYTES)
            .map_or_else(|| other.clone(), |json| bounded(&json).into()),
    };
    args.as_object().into_iter().flatten().take(32).map(|(key, value)| (text::clip(key, 128), bound(value))).collect()
}
