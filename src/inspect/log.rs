//! The `log` command prints events as they are read.

use std::cell::Cell;
use std::io::BufReader;
use std::time::Duration;

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::messages::concerns;
use super::moment::{self, Moment};
use super::output::{BOLD, DIM, NAME, Output, TIME, span, tone_style};
use super::table::fit;
use super::{Done, source};
use crate::client::socket;
use crate::events::{ChildEvent, Event, Handle, Seq, Timestamp};
use crate::journal::{self, Chain, Fold, Head, Layout, Record};
use crate::report::event_line::{self, Entry};
use crate::report::stored::Stored;
use crate::rules::Refusal;

const POLL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Filter {
    /// Only this subagent's events and the messages that it sent, by handle or full id; or a workflow's
    #[arg(long, value_name = "HANDLE")]
    child: Option<String>,
    /// Only events of these kinds, separated by commas
    #[arg(long, value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Event::kinds()))]
    kind: Vec<String>,
    /// From this record's number, local time, or age such as 10m
    #[arg(long, value_name = "SEQ|TIME")]
    since: Option<Moment>,
}

/// A printer lasts across readings of the journal, so that `--follow` prints nothing twice.
struct Printer<'a> {
    filter: &'a Filter,
    out: &'a Output,
    contents: Stored,
    follow: bool,
    last: Cell<Seq>,
    child: Cell<Option<Handle>>,
    has_seen_workflow: Cell<bool>,
    day: Cell<String>,
}

pub fn run(layout: &Layout, filter: &Filter, follow: bool, out: &Output) -> Done {
    let contents = source::contents(layout);
    let printer = Printer {
        filter,
        out,
        contents,
        follow,
        last: Cell::new(0),
        child: Cell::new(None),
        has_seen_workflow: Cell::new(false),
        day: Cell::default(),
    };
    loop {
        let seen = anchor(layout);
        let history = source::read(layout, || &printer).map_err(|error| source::unreadable(layout, &error))?;
        out.flush();
        let verdict = source::judge(layout, history.damage.as_ref());
        if follow {
            stream_until_changed(layout, seen, &printer);
        } else if let (Some(name), None, false) = (&filter.child, printer.child.get(), printer.has_seen_workflow.get())
        {
            return Err(Refusal::not_found(
                format!("unknown subagent {name:?}"),
                format!(
                    "`pi-sub-inspect timeline {}` shows them all",
                    crate::text::shell_word(&layout.dir().to_string_lossy())
                ),
            ));
        } else {
            return Ok(verdict);
        }
    }
}

/// Follows the daemon while there is one, and returns once the anchor has moved from `seen`.
fn stream_until_changed(layout: &Layout, seen: Option<Head>, mut printer: &Printer) {
    if let Some(frames) = socket::export(layout, true) {
        // Whatever goes wrong here, the next full reading reports it.
        Chain::new(Head::default(), None).feed(&mut BufReader::new(frames), &mut printer).ok();
    }
    while anchor(layout) == seen {
        std::thread::sleep(POLL);
    }
}

fn anchor(layout: &Layout) -> Option<Head> {
    journal::read_anchor(layout).ok().flatten()
}

impl Fold for &Printer<'_> {
    fn push(&mut self, record: Record) {
        if record.seq <= self.last.get() {
            return;
        }
        self.last.set(record.seq);
        if self.admits(&record) {
            self.print(&Entry::of(&record, &self.contents));
        }
    }
}

impl Printer<'_> {
    fn admits(&self, record: &Record) -> bool {
        let Filter { child, kind, since } = self.filter;
        if let (
            Some(name),
            Event::Child(handle, ChildEvent::Admitted { run, .. } | ChildEvent::AdmittedInFormat1 { run, .. }),
        ) = (child, &record.event)
            && event_line::is_named(name, *handle, *run)
        {
            self.child.set(Some(*handle));
        }
        let is_workflows =
            matches!((child, &record.event), (Some(name), Event::Workflow(id, _)) if name.parse() == Ok(*id));
        self.has_seen_workflow.set(self.has_seen_workflow.get() || is_workflows);
        (child.is_none() || is_workflows || self.child.get().is_some_and(|handle| concerns(record, handle)))
            && (kind.is_empty() || kind.iter().any(|kind| kind.eq_ignore_ascii_case(record.event.kind())))
            && since.is_none_or(|since| since.place(record).is_ge())
    }

    /// A terminal is narrow, so there the date is printed on a line of its own, and only when it changes.
    fn time(&self, at: Timestamp) -> String {
        if self.out.width.is_none() {
            return moment::local(at, moment::EXACT);
        }
        let day = moment::local(at, "%A %F");
        if self.day.replace(day.clone()) != day {
            self.out.text(BOLD, day);
        }
        moment::local(at, "%T%.3f")
    }

    fn print(&self, entry: &Entry) {
        if self.out.is_json {
            self.out.json(entry);
        } else {
            let lead = [
                span(DIM, format!("{:>5}  ", entry.seq)),
                span(TIME, self.time(Timestamp(entry.at))),
                span(NAME, format!("  {:<6} ", entry.child.as_deref().unwrap_or_default())),
                span(tone_style(entry.tone), format!("{:<20} ", entry.kind)),
            ];
            let used: usize = lead.iter().map(|span| span.text.len()).sum();
            let room = self.out.width.map_or(usize::MAX, |width| width.saturating_sub(used).max(20));
            self.out.line(lead.into_iter().chain([span(tone_style(entry.tone), fit(&entry.text, room))]));
        }
        if self.follow {
            self.out.flush();
        }
    }
}
