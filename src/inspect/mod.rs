//! `pi-sub-inspect` runs the daemon's projections on any journal, up to any moment.

mod audit;
mod budget;
mod cli;
mod family;
mod gc;
mod list;
pub mod locate;
mod log;
mod messages;
mod moment;
pub mod output;
mod replay;
mod roles;
mod show;
pub mod source;
mod standing;
mod stats;
pub mod table;
mod timeline;
mod verify;
mod workflow;

pub use cli::main;

/// The outcome of a command that was able to run.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Fine,
    Findings,
}

type Done = Result<Verdict, crate::rules::Refusal>;

/// Builds every view, report and chart from the records, so that the fuzzer can look for a panic.
#[cfg(test)]
pub fn present_every_way(records: &[crate::journal::Record]) {
    use crate::journal::{Fold, Layout};
    let contents = source::contents(&Layout::new(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations/format-1/journal")));
    let mut view = crate::projections::View::default();
    for record in records {
        crate::fuzz::assert_presentable(&crate::report::event_line::Entry::of(record, &contents).text);
        view.push(record.clone());
    }
    let ends = |line: &mut dyn Iterator<Item = _>| line.nth(records.len()).is_none();
    let is_grounded = |child| ends(&mut view.handles.chain(child)) && ends(&mut view.handles.leads_of(child));
    assert!(view.handles.all().all(is_grounded), "a child is its own ancestor");
    crate::report::Snapshot::of(&view, &contents);
    let page = timeline::page_of(records, &contents);
    assert!(!page.contains(crate::text::is_obeyed) && !page.contains("NaN%"), "the page is malformed");
}
