//! The `show` command tells one child's story.

mod facts;
mod story;

use serde::Serialize;
use story::Story;

use super::messages::{self, Message, Sent};
use super::output::{BOLD, DIM, NAME, Output, PLAIN, Span, span, tone_style};
use super::table::{self, Align::*, cell};
use super::{Done, family, source, standing};
use crate::events::{Text, Timestamp};
use crate::journal::Layout;
use crate::projections::{Child, View};
use crate::report::event_line::Entry;
use crate::report::{self, ChildReport, Contents, Facts, Outcome, phrases};
use crate::rules::{self, Refusal};
use crate::text;

const MAX_PASSAGE_BYTES: usize = 4000;

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Shown {
    child: ChildReport,
    batch: Option<Vec<String>>,
    /// The handles of the child's descendants. A lead comes before its children.
    descendants: Vec<String>,
    messages: Vec<Message>,
    events: Vec<Entry>,
}

pub fn run(layout: &Layout, name: &str, out: &Output) -> Done {
    let (Story { view, records, .. }, verdict) = source::fold(layout, || Story::of(name))?;
    let child = rules::find(&view, None, name)?;
    let contents = source::contents(layout);
    let report = report_of(&view, child, &contents)
        .ok_or_else(|| Refusal::failed("its report is too large to show", "use `pi-sub-inspect log`"))?;
    let events: Vec<_> = records.iter().map(|record| Entry::of(record, &contents)).collect();
    let messages: Vec<_> = records.iter().filter_map(Sent::by).map(|sent| sent.message(&view, &contents)).collect();
    if out.is_json {
        let descendants = view.handles.subtree(child).iter().skip(1).map(|it| it.handle.to_string()).collect();
        out.json(&Shown { child: report, batch: family::batch(&view, child), descendants, messages, events });
        return Ok(verdict);
    }
    let stored = |body| text::both_ends(&contents.text(&Text::Spilled(body)), MAX_PASSAGE_BYTES);
    out.line([span(NAME, child.handle), span(PLAIN, " "), standing::state(&report, layout.is_live())]);
    passage(out, "Task", &stored(child.launch.prompt));
    list(out, "Launch", facts::launch(&view, child, &report, &contents));
    print_team(&view, child, &contents, layout.is_live(), out);
    heading(out, "What happened");
    print_events(&events, out);
    if !messages.is_empty() {
        heading(out, "Messages");
        messages::print(&messages, "  ", out);
    }
    list(out, "Ending", facts::ending(&view, child, &report, layout));
    list(out, "Delivery", facts::delivery(&view, child, &records));
    let is_whole = report.state.outcome == Some(Outcome::Completed);
    passage(out, if is_whole { "Report" } else { "Partial output" }, &report.output);
    if report.output_truncation.truncated && !report.output.is_empty() {
        let rest = report.report_file.as_ref().map(|file| format!(": {file}")).unwrap_or_default();
        out.text(DIM, format!("  [the whole has {} bytes{rest}]", report.output_truncation.original_bytes));
    }
    passage(out, "Result", &child.result.map(stored).unwrap_or_default());
    passage(out, "Stderr", &report.stderr);
    Ok(verdict)
}

fn report_of(view: &View, child: &Child, contents: &dyn Contents) -> Option<ChildReport> {
    report::render(&[Facts::of(view, child)], contents, usize::MAX, view.at).reports.pop()
}

fn heading(out: &Output, title: &str) {
    out.blank();
    out.text(BOLD, title);
}

/// Prints the text behind a bar, so that a child's words cannot pass for ours.
fn passage(out: &Output, title: &str, content: &str) {
    if !content.trim().is_empty() {
        heading(out, title);
        content.trim_end().lines().for_each(|line| out.line([span(DIM, "  │ "), span(PLAIN, line)]));
    }
}

fn list(out: &Output, title: &str, facts: Vec<facts::Fact>) {
    if !facts.is_empty() {
        heading(out, title);
        facts.into_iter().for_each(|(name, value)| out.line([span(DIM, format!("  {name:<11}")), value]));
    }
}

/// Prints the whole tree that the child is part of, unless it is alone.
fn print_team(view: &View, child: &Child, contents: &dyn Contents, has_daemon: bool, out: &Output) {
    let tree = family::tree(view, [view.handles.leads_of(child).last().unwrap_or(child)]);
    let row = |(branch, member): &(String, &Child)| -> Option<[Span; 4]> {
        let (style, pointer) = if member.handle == child.handle { (NAME, "▸") } else { (PLAIN, " ") };
        Some([
            span(style, format!("{pointer} {branch}{}", member.handle)),
            standing::state(&report_of(view, member, contents)?, has_daemon),
            cell(PLAIN, phrases::dollars(view.spending.of(member.handle).usage.cost.total)),
            cell(PLAIN, family::label(view, member)),
        ])
    };
    if tree.len() > 1 {
        heading(out, "Team");
        table::print(out, "", [("", Left), ("", Left), ("", Right), ("", Left)], tree.iter().filter_map(row).collect());
    }
}

fn print_events(events: &[Entry], out: &Output) {
    let began = Timestamp(events.first().map_or(0, |entry| entry.at));
    let own = events.first().and_then(|entry| entry.child.as_ref());
    let row = |entry: &Entry| {
        let after = format!("+{}", text::duration(Timestamp(entry.at).since(began)));
        let other = entry.child.as_ref().filter(|child| Some(*child) != own).map(|other| format!("{other}: "));
        let words = other.unwrap_or_default() + &entry.text;
        [
            cell(DIM, entry.seq),
            cell(DIM, after),
            cell(tone_style(entry.tone), entry.kind),
            cell(tone_style(entry.tone), words),
        ]
    };
    table::print(out, "  ", [("", Right), ("", Right), ("", Left), ("", Left)], events.iter().map(row).collect());
}
