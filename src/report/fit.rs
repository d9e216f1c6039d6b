//! Fits reports into one tool result. Text and details are cut alike, so they never disagree.

use super::*;
use crate::events::Timestamp;
use crate::text;

/// For the text, and again for the details.
const MAX_RESULT_BYTES: usize = 50 * 1024;
/// Left for what surrounds the children: a leading line, the command, charges.
const ENVELOPE_BYTES: usize = 1024;
/// Each report then has a kilobyte, which its fixed fields need.
pub const MAX_REPORTS: usize = 48;
/// Room for "Partial output:", the truncation marker and the separators between reports.
const OUTPUT_FRAME_BYTES: usize = 96;

/// What a report takes once all that can be shed has been.
const METADATA_BYTES: usize = 1536;

pub struct Rendered {
    /// A prefix of the children asked for. The caller says what became of the rest.
    pub reports: Vec<ChildReport>,
    pub text: String,
}

pub fn render(children: &[Facts], contents: &dyn Contents, max_output: usize, now: Timestamp) -> Rendered {
    let children = &children[..children.len().min(MAX_REPORTS)];
    let max_output = max_output.min(MAX_RESULT_BYTES);
    let whole: Vec<_> = children.iter().map(|facts| build::build(facts, contents, max_output)).collect();
    let fitted = |count: usize| share_out(&children[..count], &whole[..count], contents, now);
    // Each try renders every report several times, so the count is found by halving.
    let most = || Vec::from_iter(1..children.len()).partition_point(|&count| fitted(count).is_some());
    let reports = fitted(children.len()).or_else(|| (0..=most()).rev().find_map(fitted)).unwrap_or_default();
    let text = reports.iter().map(|report| prose::describe(report, now)).collect::<Vec<_>>().join("\n\n");
    Rendered { reports, text }
}

/// The smallest go first, so that what they leave of their share passes to the larger.
fn share_out(
    children: &[Facts],
    whole: &[ChildReport],
    contents: &dyn Contents,
    now: Timestamp,
) -> Option<Vec<ChildReport>> {
    let mut reports = whole.to_vec();
    let mut order: Vec<_> = (0..reports.len()).collect();
    order.sort_by_cached_key(|&index| size(&reports[index], now));
    let mut left = MAX_RESULT_BYTES - ENVELOPE_BYTES;
    for (served, &index) in order.iter().enumerate() {
        let report = &mut reports[index];
        fit(report, &children[index], contents, left / (order.len() - served), now);
        left = left.checked_sub(size(report, now))?;
    }
    Some(reports)
}

fn fit(report: &mut ChildReport, facts: &Facts, contents: &dyn Contents, share: usize, now: Timestamp) {
    let attach_file = |report: &mut ChildReport| {
        let parts: Vec<_> = report_parts(&facts.child).iter().map(|said| said.body).collect();
        let is_final = facts.child.is_terminal() && !parts.is_empty();
        report.report_file = is_final.then(|| contents.report_file(facts.child.run, &parts)).flatten();
    };
    if report.output_truncation.truncated || facts.child.launch.saves_report {
        attach_file(report);
    }
    if size(report, now) <= share {
        return;
    }
    // Half a value is no value. The prose around it is worth less, so it goes only if it cannot fit by itself.
    if report.result.as_ref().is_some_and(|result| result.to_string().len() > share.saturating_sub(METADATA_BYTES)) {
        omit(report, OmittedField::Result, |report| report.result.take().is_some());
        report.result_file = contents.report_file(facts.child.run, facts.child.result.as_slice());
    }
    attach_file(report);
    let output = std::mem::take(&mut report.output);
    report.output_truncation.truncated = true;
    // Metadata gives way until the output has what it needs, or half of the share.
    let ceiling = share.saturating_sub((escaped_len(&output) + OUTPUT_FRAME_BYTES).min(share / 2));
    report.stderr = text::both_ends(&report.stderr, share / 8);
    for shed in SHEDDING {
        if size(report, now) > ceiling {
            shed(report);
        }
    }
    if size(report, now) + OUTPUT_FRAME_BYTES > share {
        omit(report, OmittedField::SessionFile, |report| report.session_file.take().is_some());
    }
    let room = share.saturating_sub(size(report, now) + OUTPUT_FRAME_BYTES);
    report.output = escaped_prefix(&output, room).to_owned();
    let truncation = &mut report.output_truncation;
    truncation.retained_bytes = report.output.len() as u64;
    truncation.truncated = truncation.retained_bytes < truncation.original_bytes;
    if !truncation.truncated && !facts.child.launch.saves_report {
        report.report_file = None;
    }
}

/// What the reader misses least goes first. Paths are whole or absent, never cut.
const SHEDDING: [fn(&mut ChildReport); 9] = [
    |report| omit(report, OmittedField::Prompt, |report| report.prompt.take().is_some()),
    |report| omit(report, OmittedField::Tools, |report| report.tools.take().is_some()),
    |report| omit(report, OmittedField::Cwd, |report| report.cwd.take().is_some()),
    |report| {
        let clear =
            |report: &mut ChildReport| report.workspace.iter_mut().any(|it| !std::mem::take(&mut it.files).is_empty());
        omit(report, OmittedField::Files, clear);
    },
    |report| report.stderr = text::both_ends(&report.stderr, 200),
    |report| report.check.iter_mut().for_each(CheckReport::shorten),
    |report| report.error_message = report.error_message.as_deref().map(|message| text::clip(message, 200)),
    |report| omit(report, OmittedField::Steering, |report| !std::mem::take(&mut report.steering).is_empty()),
    |report| omit(report, OmittedField::Notes, |report| report.notes.take().is_some()),
];

fn omit(report: &mut ChildReport, field: OmittedField, remove: fn(&mut ChildReport) -> bool) {
    if remove(report) {
        report.omitted_fields.get_or_insert_default().push(field);
    }
}

/// The larger of its two forms, with a separator.
fn size(report: &ChildReport, now: Timestamp) -> usize {
    let json = serde_json::to_vec(report).map_or(0, |json| json.len());
    json.max(prose::describe(report, now).len()) + SEPARATOR.len()
}

fn escaped_char_len(c: char) -> usize {
    match c {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        '\0'..' ' => 6,
        _ => c.len_utf8(),
    }
}

fn escaped_len(text: &str) -> usize {
    text.chars().map(escaped_char_len).sum()
}

/// The longest prefix that takes at most `room` bytes inside a JSON string.
fn escaped_prefix(text: &str, room: usize) -> &str {
    let mut used = 0;
    let overflow = text.char_indices().find(|&(_, c)| {
        used += escaped_char_len(c);
        used > room
    });
    &text[..overflow.map_or(text.len(), |(at, _)| at)]
}

#[cfg(test)]
mod tests;
