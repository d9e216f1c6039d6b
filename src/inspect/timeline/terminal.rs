//! Draws the timeline in a terminal. Each activity has its own character, so it can be read without colour.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::{AnsiColor, Style};

use super::chart::{Bar, Chart, Doing, Happening, Mark};
use super::scale::Scale;
use crate::events::Timestamp;
use crate::inspect::output::{BAD, BOLD, DIM, NAME, Output, PLAIN, Span, TIME, outcome_style, span};
use crate::inspect::table::{Align, cell, fit, pad};
use crate::inspect::{messages, moment};
use crate::text;

const SKIPPED: char = '┆';
const WIDTH_OFF_TERMINAL: usize = 110;
const MAX_MESSAGES: usize = 20;

fn look(doing: Doing) -> (char, Style) {
    match doing {
        Doing::Queued => ('·', DIM),
        Doing::Starting => ('─', DIM),
        Doing::Model => ('░', AnsiColor::Blue.on_default()),
        Doing::Thinking => ('▒', AnsiColor::Magenta.on_default()),
        Doing::Text => ('▓', AnsiColor::Cyan.on_default()),
        Doing::Tool => ('█', AnsiColor::Green.on_default()),
        Doing::Waiting => ('?', AnsiColor::Yellow.on_default()),
        Doing::Retry => ('~', AnsiColor::Yellow.on_default()),
        Doing::Compaction => ('≡', AnsiColor::Yellow.on_default()),
        Doing::Cleanup => ('╌', DIM),
    }
}

fn sign(happening: Happening) -> (char, Style) {
    (happening.look().0, if happening.is_bad() { BAD } else { BOLD })
}

pub fn print(chart: &Chart, out: &Output) {
    let Some(scale) = Scale::of(chart) else { return out.text(DIM, "No subagent has run.") };
    let widest = |length: fn(&Bar) -> usize| chart.children.iter().map(length).max().unwrap_or(0);
    let (names, verdicts) =
        (widest(|bar| bar.branch.chars().count() + bar.handle.len()) + 1, widest(|bar| bar.verdict().len()));
    let times = widest(|bar| text::duration(bar.duration_ms()).len());
    let room = out.width.unwrap_or(WIDTH_OFF_TERMINAL).saturating_sub(names + verdicts + times + 4);
    let tasks = (room / 3).min(40);
    let columns = (room - tasks).max(10);
    let column = |at: i64| ((scale.position(at) * columns as f64) as usize).min(columns - 1);
    let mut blank = vec![(' ', PLAIN); columns];
    scale.skipped.iter().for_each(|(from, to)| blank[column(from.midpoint(*to))] = (SKIPPED, DIM));

    let marked = |mut row: Vec<(char, Style)>, marks: &[Mark]| {
        let in_order: BTreeSet<_> = marks.iter().map(|mark| (mark.kind, column(mark.at))).collect();
        in_order.into_iter().for_each(|(kind, column)| row[column] = sign(kind));
        row
    };

    let margin = || span(PLAIN, " ".repeat(names + tasks + 1));
    let [start, end] = [0.0, 1.0].map(|position| Timestamp(scale.time(position)));
    let is_one_day = moment::local(start, "%F") == moment::local(end, "%F");
    let start = moment::local(start, moment::TO_THE_SECOND);
    let end = moment::local(end, if is_one_day { " %T" } else { " %F %T" });
    out.line([margin(), span(TIME, pad(&start, columns.saturating_sub(end.len()), Align::Left) + &end)]);
    for bar in &chart.children {
        let task = pad(&fit(&cell(PLAIN, &bar.label).text, tasks), tasks + 1, Align::Left);
        let time = pad(&text::duration(bar.duration_ms()), times + 1, Align::Right);
        let name = pad(&bar.handle, names - bar.branch.chars().count(), Align::Left);
        let lead = [span(DIM, &bar.branch), span(NAME, name), span(PLAIN, task)];
        let row = marked(draw(bar, &scale, blank.clone()), &bar.marks);
        let tail = [span(PLAIN, time + "  "), span(outcome_style(bar.outcome), bar.verdict())];
        out.line(lead.into_iter().chain(runs(&row)).chain(tail));
    }
    out.line([margin()].into_iter().chain(runs(&marked(blank, &chart.marks))));
    out.blank();
    legend(chart, &scale, out);
    if let Some(budget) = &chart.budget {
        out.blank();
        out.line([span(BOLD, "Budget  "), span(PLAIN, budget)]);
    }
    if !chart.messages.is_empty() {
        let (earlier, latest) = chart.messages.split_at(chart.messages.len().saturating_sub(MAX_MESSAGES));
        let rest = format!("  and {} earlier, in `timeline --html` or `show`", earlier.len());
        out.blank();
        out.line([span(BOLD, "Messages")].into_iter().chain((!earlier.is_empty()).then(|| span(DIM, rest))));
        messages::print(latest, "", out);
    }
}

/// Each column shows the activity that took most of its time.
fn draw(bar: &Bar, scale: &Scale, mut row: Vec<(char, Style)>) -> Vec<(char, Style)> {
    let width = row.len() as f64;
    let mut shares = BTreeMap::<(usize, Doing), f64>::new();
    for span in &bar.spans {
        let (from, to) = (scale.position(span.from) * width, scale.position(span.to) * width);
        for column in from as usize..(to.ceil() as usize).min(row.len()) {
            *shares.entry((column, span.activity)).or_default() +=
                to.min(column as f64 + 1.0) - from.max(column as f64);
        }
    }
    let mut shares: Vec<_> = shares.into_iter().collect();
    shares.sort_by(|a, b| a.1.total_cmp(&b.1));
    shares.into_iter().for_each(|((column, doing), _)| row[column] = look(doing));
    row
}

fn runs(row: &[(char, Style)]) -> impl Iterator<Item = Span> {
    row.chunk_by(|a, b| a == b).map(|run| span(run[0].1, run.iter().map(|(glyph, _)| glyph).collect::<String>()))
}

fn legend(chart: &Chart, scale: &Scale, out: &Output) {
    let marks = chart.children.iter().flat_map(|bar| &bar.marks).chain(&chart.marks);
    let happened: BTreeSet<_> = marks.map(|mark| mark.kind).collect();
    let skipped = (!scale.skipped.is_empty()).then(|| ((SKIPPED, DIM), "idle time, drawn short".to_owned()));
    let activities = chart.activities().into_iter().map(|doing| (look(doing), doing.to_string()));
    let keys = activities.chain(skipped).chain(happened.into_iter().map(|kind| (sign(kind), kind.look().1.to_owned())));
    let (mut line, mut used) = (Vec::new(), 0);
    for ((glyph, style), words) in keys {
        if used > 0 && used + words.len() + 4 > out.width.unwrap_or(WIDTH_OFF_TERMINAL) {
            out.line(std::mem::take(&mut line));
            used = 0;
        }
        line.extend([
            span(PLAIN, if used > 0 { "  " } else { "" }),
            span(style, glyph),
            span(DIM, format!(" {words}")),
        ]);
        used += words.len() + 4;
    }
    out.line(line);
}
