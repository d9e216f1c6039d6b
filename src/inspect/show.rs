//! `show`: one child's story.

use serde::Serialize;

use super::describe::{self, Entry};
use super::output::{BAD, BOLD, DIM, NAME, Output, PLAIN, Span, WARNING, outcome_style, span};
use super::table::{self, Align::*, cell};
use super::{Done, moment, source, standing};
use crate::events::{ChildEvent, Event, Handle, Text, Timestamp};
use crate::journal::{Fold, Layout, Record};
use crate::projections::{Child, View};
use crate::report::{self, ChildReport, Contents, Facts, Outcome, phrases};
use crate::rules::{self, Refusal};
use crate::text;

const MAX_PROMPT_BYTES: usize = 4000;

/// The child's own records, and what befell its parent and daemon while it ran.
struct Story<'a> {
    name: &'a str,
    handle: Option<Handle>,
    view: View,
    records: Vec<Record>,
}

impl Fold for Story<'_> {
    fn push(&mut self, record: Record) {
        self.view.push(record.clone());
        if let Event::Child(handle, ChildEvent::Admitted { run, .. }) = &record.event
            && describe::is_named(self.name, *handle, *run)
        {
            self.handle = Some(*handle);
        }
        let Some(child) = self.handle.and_then(|handle| self.view.handles.get(handle)) else { return };
        let is_part = match &record.event {
            Event::Child(handle, _) => *handle == child.handle,
            Event::ClientLeft { client } => *client == child.owner && !child.is_terminal(),
            Event::DaemonStarted { .. } | Event::RecordsLost { .. } => !child.is_terminal(),
            _ => false,
        };
        self.records.extend(is_part.then_some(record));
    }
}

#[derive(Serialize)]
struct Shown {
    child: ChildReport,
    events: Vec<Entry>,
}

pub fn run(layout: &Layout, name: &str, out: &Output) -> Done {
    let (Story { view, records, .. }, verdict) =
        source::fold(layout, || Story { name, handle: None, view: View::default(), records: Vec::new() })?;
    let child = rules::find(&view, None, name)?;
    let contents = source::contents(layout);
    let report = report::render(&[Facts::of(&view, child)], &contents, usize::MAX, view.at).reports.pop();
    let report = report.ok_or_else(|| Refusal::new("its report is too large to show", "use `pi-sub-inspect log`"))?;
    let events: Vec<_> = records.iter().map(|record| Entry::of(record, &contents)).collect();
    if out.is_json {
        out.json(&Shown { child: report, events });
        return Ok(verdict);
    }
    out.line([span(NAME, child.handle), span(PLAIN, " "), standing::state(&report, layout.is_live())]);
    passage(out, "Task", &text::both_ends(&contents.text(&Text::Spilled(child.launch.prompt)), MAX_PROMPT_BYTES));
    facts(out, "Launch", launch(&report));
    heading(out, "What happened");
    print_events(&events, out);
    facts(out, "Ending", ending(child, &report, layout));
    facts(out, "Delivery", delivery(&view, child, &records));
    let is_whole = report.state.outcome == Some(Outcome::Completed);
    passage(out, if is_whole { "Report" } else { "Partial output" }, &report.output);
    if report.output_truncation.truncated && !report.output.is_empty() {
        let rest = report.report_file.as_ref().map(|file| format!(": {file}")).unwrap_or_default();
        out.text(DIM, format!("  [the whole has {} bytes{rest}]", report.output_truncation.original_bytes));
    }
    passage(out, "Stderr", &report.stderr);
    Ok(verdict)
}

fn heading(out: &Output, title: &str) {
    out.blank();
    out.text(BOLD, title);
}

/// Behind a bar, so that a child's words cannot pass for ours.
fn passage(out: &Output, title: &str, content: &str) {
    if !content.trim().is_empty() {
        heading(out, title);
        content.trim_end().lines().for_each(|line| out.line([span(DIM, "  │ "), span(PLAIN, line)]));
    }
}

type Fact = (&'static str, Span);

fn facts(out: &Output, title: &str, facts: Vec<Fact>) {
    if !facts.is_empty() {
        heading(out, title);
        facts.into_iter().for_each(|(name, value)| out.line([span(DIM, format!("  {name:<11}")), value]));
    }
}

fn launch(report: &ChildReport) -> Vec<Fact> {
    let effort = report.thinking.as_ref().map(|effort| format!(", thinking {effort}")).unwrap_or_default();
    let tools = report.tools.as_ref().map(|tools| if tools.is_empty() { "none".into() } else { text::list(tools) });
    let all = [
        ("id", Some(report.id.clone())),
        ("started", Some(moment::local(Timestamp(report.started_at), moment::TO_THE_SECOND))),
        ("model", Some(format!("{}{effort}", report.model))),
        ("tools", tools),
        ("cwd", report.cwd.clone()),
        ("session", Some(report.session_file.clone().unwrap_or_else(|| "not saved".into()))),
        ("resumes", report.resumed_from.clone()),
        ("detached", report.detached.map(|_| "yes".into())),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name, cell(PLAIN, value?)))).collect()
}

fn print_events(events: &[Entry], out: &Output) {
    let began = Timestamp(events.first().map_or(0, |entry| entry.at));
    let row = |entry: &Entry| {
        let after = format!("+{}", text::duration(Timestamp(entry.at).since(began)));
        [cell(DIM, entry.seq), cell(DIM, after), cell(entry.style, entry.kind), cell(entry.style, &entry.text)]
    };
    table::print(out, "  ", [("", Right), ("", Right), ("", Left), ("", Left)], events.iter().map(row).collect());
}

fn ending(child: &Child, report: &ChildReport, layout: &Layout) -> Vec<Fact> {
    let (Some(ended), Some(cleanup)) = (&child.ended, &child.cleanup) else {
        let lost = "its daemon died; reopening the session, or `pi-sub-inspect audit --repair`, records its end";
        return if layout.is_live() { Vec::new() } else { vec![("why", cell(WARNING, lost))] };
    };
    let why = report.error_message.as_deref().unwrap_or("it answered");
    let mut facts = vec![
        ("why", cell(outcome_style(report.state.outcome), why)),
        ("after", cell(PLAIN, text::duration(ended.at.since(child.started_at)))),
    ];
    if let Some(cut) = &report.interruption {
        facts.push(("while", cell(PLAIN, phrases::activity(cut.activity, cut.current_tool.as_deref()))));
    }
    facts.push(match cleanup.proof {
        Some(proof) => ("cleanup", cell(PLAIN, format!("confirmed: {}", describe::describe_proof(proof)))),
        None => ("cleanup", cell(BAD, "unconfirmed: run `pi-sub-inspect audit --repair`")),
    });
    facts.extend(report.notes.iter().flatten().map(|note| ("note", cell(WARNING, note))));
    facts
}

fn delivery(view: &View, child: &Child, records: &[Record]) -> Vec<Fact> {
    if !child.is_terminal() {
        return Vec::new();
    }
    let last = |wanted: ChildEvent| {
        let record = records.iter().rfind(|record| record.event == Event::Child(child.handle, wanted.clone()));
        record.map(|record| moment::local(record.at, moment::TO_THE_SECOND)).unwrap_or_default()
    };
    let announcement = |record: &Record| match record.event {
        Event::Child(_, ChildEvent::Announced(how)) => Some(how),
        _ => None,
    };
    let ways: Vec<_> = records.iter().filter_map(announcement).map(describe::describe_announcement).collect();
    let usage = view.spending.of(child.handle).usage;
    let spent = describe::spent(&usage);
    let unannounced = if view.is_unread(child) { "not yet" } else { "no: it was collected first" };
    vec![
        ("announced", cell(PLAIN, if ways.is_empty() { unannounced.into() } else { ways.join("; ") })),
        match view.is_unread(child) {
            true => ("collected", cell(WARNING, "no: the report is unread")),
            false => ("collected", cell(PLAIN, last(ChildEvent::Collected))),
        },
        match view.spending.is_owed(child.handle) {
            true => ("charged", cell(WARNING, format!("not yet: {spent}"))),
            false if usage.is_zero() => ("charged", cell(PLAIN, "nothing was spent")),
            false => ("charged", cell(PLAIN, format!("{}: {spent}", last(ChildEvent::Charged)))),
        },
    ]
}
