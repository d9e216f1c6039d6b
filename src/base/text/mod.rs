//! Text from users, models and children: bounding it, and keeping it plain text.

pub mod json_lines;

/// The longest prefix of at most `max_bytes` that ends on a character boundary.
pub fn prefix(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// `text`, or its beginning with an ellipsis, in at most `max_bytes`.
pub fn clip(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", prefix(text, max_bytes.saturating_sub('…'.len_utf8())))
}

/// `text`, or its two ends around a marker, in at most `max_bytes`.
pub fn both_ends(text: &str, max_bytes: usize) -> String {
    const MARKER: &str = "\n[…]\n";
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let half = max_bytes.saturating_sub(MARKER.len()) / 2;
    format!("{}{MARKER}{}", prefix(text, half), &text[text.ceil_char_boundary(text.len() - half)..])
}

/// Replaces whatever a terminal would obey rather than show. Keeps line feeds and tabs.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_obeyed, "\u{fffd}")
}

pub fn is_obeyed(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    (c.is_control() && c != '\n' && c != '\t') || reorders
}

/// `text` as one printable line of at most `max_bytes`.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    let start = prefix(text.trim_start(), max_bytes.saturating_mul(4));
    clip(&printable(&start.split_whitespace().collect::<Vec<_>>().join(" ")), max_bytes)
}

/// A caller's value as a message cites it: short, on one line and in quotes.
pub fn quoted(value: &str) -> String {
    format!("{:?}", one_line(value, 120))
}

/// `text` as one word of a command that the reader may paste into a shell.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

pub fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..10_000 => format!("{seconds}.{} s", ms % 1000 / 100),
        10_000..60_000 => format!("{seconds} s"),
        60_000..3_600_000 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// Such as `2026-01-05 14:30 UTC`.
pub fn moment(at: super::clock::Timestamp) -> String {
    chrono::DateTime::from_timestamp_millis(at.0).unwrap_or_default().format("%F %R UTC").to_string()
}

pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Up to `most` of `choices`, those most like `wanted` first, and a count of the rest.
pub fn nearest<'a>(wanted: &str, choices: impl IntoIterator<Item = &'a str>, most: usize) -> String {
    let wanted = prefix(wanted, 200).to_lowercase();
    let mut scored: Vec<_> =
        choices.into_iter().map(|choice| (strsim::sorensen_dice(&wanted, &choice.to_lowercase()), choice)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shown = list(scored.iter().take(most).map(|(_, choice)| choice));
    match scored.len() {
        0 => "none".to_owned(),
        total if total > most => format!("{shown} and {} more", total - most),
        _ => shown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_never_split_a_character_or_pass_the_limit() {
        let text = "a😀é漢".repeat(20);
        for max in 8..text.len() + 2 {
            assert!(text.starts_with(prefix(&text, max)));
            assert!(prefix(&text, max).len() + 4 > max.min(text.len()));
            assert!(clip(&text, max).len() <= max);
            assert!(both_ends(&text, max).len() <= max);
        }
        assert_eq!(both_ends("start and then the end", 17), "start\n[…]\ne end");
    }

    #[test]
    fn control_sequences_become_visible() {
        assert_eq!(printable("a\x1b[2J\u{9b}b\r\nc\r\u{202e}"), "a\u{fffd}[2J\u{fffd}b\nc\u{fffd}\u{fffd}");
        assert_eq!(one_line("\n  two\n\tlines\x07", 40), "two lines\u{fffd}");
    }

    #[test]
    fn the_nearest_choice_comes_first() {
        assert_eq!(nearest("reed", ["bash", "read", "edit"], 1), "read and 2 more");
    }
}
