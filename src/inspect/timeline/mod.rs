//! The `timeline` command draws children as bars over time, by activity.

mod chart;
mod html;
mod scale;
mod terminal;

use std::path::Path;

use chart::Recorder;

use super::output::{Output, PLAIN};
use super::{Done, source};
use crate::clock;
use crate::journal::Layout;
use crate::rules::Refusal;

pub fn run(layout: &Layout, page: Option<&Path>, out: &Output) -> Done {
    let (recorder, verdict) = source::fold(layout, Recorder::default)?;
    let chart = recorder.finish(layout.is_live().then(clock::now), &source::contents(layout));
    if let Some(file) = page {
        std::fs::write(file, html::page(&chart)).map_err(|error| {
            Refusal::failed(format!("cannot write {}: {error}", file.display()), "give a file in an existing folder")
        })?;
    }
    match page {
        _ if out.is_json => out.json(&chart),
        Some(file) => out.text(PLAIN, format!("Wrote {}", file.display())),
        None => terminal::print(&chart, out),
    }
    Ok(verdict)
}

#[cfg(test)]
pub fn page_of(records: &[crate::journal::Record], contents: &dyn crate::report::Contents) -> String {
    let mut recorder = Recorder::default();
    records.iter().cloned().for_each(|record| crate::journal::Fold::push(&mut recorder, record));
    html::page(&recorder.finish(None, contents))
}
