//! The `replay` command shows the view at one point of the journal.

use super::moment::{self, Moment};
use super::output::{BOLD, DIM, NAME, Output, PLAIN, TIME, WARNING, span};
use super::table::{self, Align::*, cell};
use super::{Done, source, standing};
use crate::events::Timestamp;
use crate::journal::{Fold, Layout, Record};
use crate::projections::View;
use crate::report::{ChildReport, Snapshot, phrases};
use crate::rules::Refusal;
use crate::{clock, text};

struct Until {
    view: View,
    end: Option<Moment>,
    /// Whether the moment has been passed. It stays set even if the clock goes back, so that the view is of a prefix of
    /// the journal.
    is_past: bool,
}

impl Fold for Until {
    fn push(&mut self, record: Record) {
        self.is_past |= self.end.is_some_and(|end| end.place(&record).is_gt());
        if !self.is_past {
            self.view.push(record);
        }
    }
}

pub fn run(layout: &Layout, at: Option<Moment>, out: &Output) -> Done {
    let (Until { view, is_past, .. }, verdict) =
        source::fold(layout, || Until { view: View::default(), end: at, is_past: false })?;
    if let Some(Moment::Seq(seq)) = at.filter(|_| !is_past)
        && seq > view.seq
    {
        return Err(Refusal::not_found(
            format!("there is no record {seq}"),
            format!("the journal ends at {}", view.seq),
        ));
    }
    let snapshot = Snapshot::of(&view, &source::contents(layout));
    if out.is_json {
        out.json(&snapshot);
        return Ok(verdict);
    }
    let when = if view.seq == 0 { String::new() } else { format!(", {}", moment::local(view.at, moment::EXACT)) };
    out.line([span(BOLD, format!("At record {}", view.seq)), span(TIME, when)]);
    out.blank();
    let is_live = at.is_none() && layout.is_live();
    let has_daemon = is_past || layout.is_live();
    if let Some(workflows) = &snapshot.workflows {
        workflows.iter().for_each(|report| out.text(PLAIN, crate::report::workflow::headline(report, view.at)));
        out.blank();
    }
    print_children(&snapshot.children, if is_live { clock::now() } else { view.at }, has_daemon, out);
    out.blank();
    let locks = snapshot.locks.iter().map(|lock| lock.handle.clone()).collect();
    let intents = snapshot.intents.iter().map(|intent| format!("{} {}", intent.kind, intent.handle)).collect();
    let facts = [("Unread", snapshot.inbox), ("Uncharged", snapshot.uncharged), ("Locks", locks), ("Intents", intents)];
    let row = |(title, items): (_, Vec<String>)| {
        [cell(BOLD, title), if items.is_empty() { cell(DIM, "none") } else { cell(PLAIN, text::list(items)) }]
    };
    table::print(out, "", [("", Left); 2], facts.map(row).into());
    if !has_daemon && view.handles.unfinished().next().is_some() {
        out.blank();
        let repair = super::locate::repair_of(layout);
        out.text(WARNING, format!("Its daemon died. Reopening the session settles it; or {repair} does."));
    }
    Ok(verdict)
}

fn print_children(children: &[ChildReport], now: Timestamp, has_daemon: bool, out: &Output) {
    if children.is_empty() {
        return out.text(DIM, "No subagents.");
    }
    let row = |child: &ChildReport| {
        let ran = child.state.finished_at.map_or(now, Timestamp).since(Timestamp(child.started_at));
        [
            cell(NAME, &child.handle),
            standing::state(child, has_daemon),
            cell(PLAIN, text::duration(ran)),
            cell(PLAIN, phrases::dollars(child.usage.tokens.cost.total)),
            cell(PLAIN, text::one_line(child.prompt.as_deref().unwrap_or_default(), 100)),
        ]
    };
    let columns = [("CHILD", Left), ("STATE", Left), ("TIME", Right), ("COST", Right), ("TASK", Left)];
    table::print(out, "", columns, children.iter().map(row).collect());
}
