//! The YAML at the top of a Markdown agent file, as people really write it.

use super::keys;
use crate::settings::document::{self, Entry, fold};
use crate::settings::source::{Place, Problem};

/// What follows the front matter, without the blank lines around it.
pub struct Body<'a> {
    pub text: &'a str,
    pub line: usize,
}

/// Who speaks in the example dialogues that descriptions quote. Such a line looks like a key.
const SPEAKERS: [&str; 7] = ["user", "assistant", "commentary", "context", "example", "examples", "note"];

fn is_fence(line: &str) -> bool {
    line.trim_end().len() >= 3 && line.trim_end().bytes().all(|byte| byte == b'-')
}

fn is_role_key(line: &str) -> bool {
    key_and_value(line).is_some_and(|(key, _)| ["name", "description", "tools"].contains(&fold(key).as_str()))
}

/// Whether `text` opens with front matter that has a name, a description or tools.
pub fn describes_a_role(text: &str) -> bool {
    let mut lines = text.trim_start().lines();
    lines.next().is_some_and(is_fence) && lines.take_while(|line| !is_fence(line)).any(is_role_key)
}

pub fn split<'a>(text: &'a str, place: &Place) -> Result<(Vec<Entry>, Body<'a>), Problem> {
    let mut lines = text.split_inclusive('\n').enumerate().skip_while(|(_, line)| line.trim().is_empty());
    let (open, first) = lines.next().ok_or_else(|| place.problem("the file is empty"))?;
    if !is_fence(first.trim_start()) {
        // Taken for instructions, misplaced front matter would restrict nothing.
        let start: Vec<_> = text.lines().skip(open).take(13).collect();
        if is_role_key(first) || start.windows(2).any(|two| is_fence(two[0]) && is_role_key(two[1])) {
            return Err(place
                .at(open + 1)
                .problem("front matter must come first in the file, between two lines of ---"));
        }
        return Ok((Vec::new(), body(text, open)));
    }
    let close = lines.find(|(_, line)| is_fence(line));
    let (close, _) = close.ok_or_else(|| place.at(open + 1).problem("the front matter has no closing line of ---"))?;
    let written: Vec<_> = text.lines().take(close).skip(open + 1).collect();
    // Blank lines stand for those above, so that line numbers are the file's.
    let parse = |yaml: String| document::yaml(&("\n".repeat(open + 1) + &yaml + "\n"), place);
    let entries = parse(written.join("\n")).or_else(|first| {
        parse(with_quotes(&written).join("\n")).map_err(|second| if second.line > first.line { second } else { first })
    })?;
    Ok((entries, body(text, close + 1)))
}

fn body(text: &str, lines_above: usize) -> Body<'_> {
    let is_above = |(index, line): &(usize, &str)| *index < lines_above || line.trim().is_empty();
    let above = text.split_inclusive('\n').enumerate().take_while(is_above);
    let (count, bytes) = above.fold((0, 0), |(count, bytes), (_, line)| (count + 1, bytes + line.len()));
    Body { text: text[bytes..].trim_end(), line: count + 1 }
}

/// For a line that starts with a key, at the left margin.
fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let is_word = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.trim_end().chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    is_word.then_some((key.trim_end(), value.trim()))
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn without_comment(value: &str) -> &str {
    value.split(" # ").next().unwrap_or_default().trim()
}

/// Adds the quotes that YAML needs and that Claude Code does not. Every line keeps its number.
fn with_quotes(lines: &[&str]) -> Vec<String> {
    let mut rewritten = Vec::new();
    while let [line, rest @ ..] = &lines[rewritten.len()..] {
        match key_and_value(line) {
            Some((key, value)) if fold(key) == "description" && !value.starts_with(['|', '>']) => {
                let more = &rest[..description_lines(value, rest)];
                let whole = [&[without_comment(value)], more].concat().join("\n");
                let whole = whole.trim();
                let unquoted = ['"', '\''].into_iter().find_map(|mark| whole.strip_prefix(mark)?.strip_suffix(mark));
                rewritten.push(format!("{key}: {}", quote(unquoted.unwrap_or(whole))));
                rewritten.extend(more.iter().map(|_| String::new()));
            }
            Some((key, value)) if value.starts_with(['*', '@']) || fold(key) == "argumenthint" => {
                rewritten.push(format!("{key}: {}", quote(without_comment(value))));
            }
            Some((key, value)) if value.starts_with('[') && value.contains('@') => {
                let items = without_comment(value).trim_matches(['[', ']']).replace(['"', '\''], "");
                rewritten.push(format!("{key}: {}", quote(&items)));
            }
            _ => rewritten.push(with_quoted_item(line)),
        }
    }
    rewritten
}

/// Quotes `- @small` in a list and `*: deny` in a map.
fn with_quoted_item(line: &str) -> String {
    let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
    match (rest.strip_prefix("- "), rest.rsplit_once(": ")) {
        (Some(item), _) if item.starts_with(['*', '@']) => format!("{indent}- {}", quote(without_comment(item))),
        (None, Some((key, value))) if key.starts_with('*') => format!("{indent}{}: {value}", quote(key)),
        _ => line.to_owned(),
    }
}

/// How many of the lines after `description:` belong to it. Outside an `<example>`, whatever may be a key ends it, so
/// that no restriction is ever taken for prose.
fn description_lines(first: &str, rest: &[&str]) -> usize {
    let last_close = rest.iter().rposition(|line| line.contains("</example>"));
    let opens = |line: &str| line.rfind("<example").map(|open| line.rfind("</example>") < Some(open));
    let mut is_in_example = opens(first) == Some(true);
    let is_key = |(index, line): (usize, &&str)| {
        let is_quoted = is_in_example && Some(index) <= last_close;
        is_in_example = opens(line).unwrap_or(is_in_example && !line.contains("</example>"));
        key_and_value(line).is_some_and(|(key, value)| {
            let is_speech = SPEAKERS.contains(&key) && !["fork", "fresh"].contains(&value);
            let is_plain_key = key.starts_with(char::is_lowercase) && !is_speech && !value.starts_with("//");
            keys::may_restrict(key) || (!is_quoted && (is_plain_key || keys::is_common(key)))
        })
    };
    rest.iter().enumerate().position(is_key).unwrap_or(rest.len())
}
