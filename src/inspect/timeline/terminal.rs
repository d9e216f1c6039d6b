//! The timeline in characters. Each activity has its own, so it reads without colour too.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::{AnsiColor, Style};

use super::chart::{Bar, Chart, Doing, Happening};
use super::scale::Scale;
use crate::events::Timestamp;
use crate::inspect::moment;
use crate::inspect::output::{BAD, DIM, NAME, Output, PLAIN, Span, TIME, outcome_style, span};
use crate::inspect::table::{Align, cell, fit, pad};
use crate::text;

const SKIPPED: char = '┆';
const WIDTH_OFF_TERMINAL: usize = 110;

fn look(doing: Doing) -> (char, Style) {
    match doing {
        Doing::Queued => ('·', DIM),
        Doing::Starting => ('─', DIM),
        Doing::Model => ('░', AnsiColor::Blue.on_default()),
        Doing::Thinking => ('▒', AnsiColor::Magenta.on_default()),
        Doing::Text => ('▓', AnsiColor::Cyan.on_default()),
        Doing::Tool => ('█', AnsiColor::Green.on_default()),
        Doing::Retry => ('~', AnsiColor::Yellow.on_default()),
        Doing::Compaction => ('≡', AnsiColor::Yellow.on_default()),
        Doing::Cleanup => ('╌', DIM),
    }
}

fn sign(happening: Happening) -> (char, Style) {
    match happening {
        Happening::ParentConnected => ('▲', PLAIN),
        Happening::ParentLeft => ('▼', PLAIN),
        Happening::DaemonLost => ('✗', BAD),
    }
}

pub fn print(chart: &Chart, out: &Output) {
    let Some(scale) = Scale::of(chart) else { return out.text(DIM, "No subagent has run.") };
    let widest = |length: fn(&Bar) -> usize| chart.children.iter().map(length).max().unwrap_or(0);
    let (names, verdicts) = (widest(|bar| bar.handle.len()) + 1, widest(|bar| bar.verdict().len()));
    let times = widest(|bar| text::duration(bar.duration_ms()).len());
    let room = out.width.unwrap_or(WIDTH_OFF_TERMINAL).saturating_sub(names + verdicts + times + 4);
    let tasks = (room / 3).min(40);
    let columns = (room - tasks).max(10);
    let column = |at: i64| ((scale.position(at) * columns as f64) as usize).min(columns - 1);
    let mut blank = vec![(' ', PLAIN); columns];
    scale.skipped.iter().for_each(|(from, to)| blank[column(from.midpoint(*to))] = (SKIPPED, DIM));

    let margin = || span(PLAIN, " ".repeat(names + tasks + 1));
    let [start, end] = [0.0, 1.0].map(|position| Timestamp(scale.time(position)));
    let is_one_day = moment::local(start, "%F") == moment::local(end, "%F");
    let start = moment::local(start, moment::TO_THE_SECOND);
    let end = moment::local(end, if is_one_day { " %T" } else { " %F %T" });
    out.line([margin(), span(TIME, pad(&start, columns.saturating_sub(end.len()), Align::Left) + &end)]);
    for bar in &chart.children {
        let task = pad(&fit(&cell(PLAIN, &bar.task).text, tasks), tasks + 1, Align::Left);
        let time = pad(&text::duration(bar.duration_ms()), times + 1, Align::Right);
        let lead = [span(NAME, pad(&bar.handle, names, Align::Left)), span(PLAIN, task)];
        let tail = [span(PLAIN, time + "  "), span(outcome_style(bar.outcome), bar.verdict())];
        out.line(lead.into_iter().chain(runs(&draw(bar, &scale, blank.clone()))).chain(tail));
    }
    let mut marks: Vec<_> = chart.marks.iter().collect();
    // Where several share a column, the loss of a daemon is the one to see, and then a return.
    marks.sort_by_key(|mark| (mark.kind == Happening::DaemonLost, mark.kind == Happening::ParentConnected));
    marks.iter().for_each(|mark| blank[column(mark.at)] = sign(mark.kind));
    out.line([margin()].into_iter().chain(runs(&blank)));
    out.blank();
    legend(chart, &scale, &blank, out);
}

/// Each column shows what took most of its time.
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

fn legend(chart: &Chart, scale: &Scale, marks: &[(char, Style)], out: &Output) {
    let key = |((glyph, style), words): ((char, Style), String)| [span(style, glyph), span(DIM, format!(" {words}  "))];
    let seen: BTreeSet<_> = chart.children.iter().flat_map(|bar| &bar.spans).map(|span| span.activity).collect();
    out.line(seen.into_iter().map(|doing| (look(doing), doing.to_string())).flat_map(key));
    let happenings = [Happening::ParentConnected, Happening::ParentLeft, Happening::DaemonLost];
    let happened = happenings.into_iter().filter(|kind| marks.contains(&sign(*kind)));
    let skipped = (!scale.skipped.is_empty()).then(|| ((SKIPPED, DIM), "idle time, drawn short".to_owned()));
    out.line(happened.map(|kind| (sign(kind), kind.words().to_owned())).chain(skipped).flat_map(key));
}
