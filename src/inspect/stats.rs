//! `stats`: outcomes, time and cost, in groups.

use std::collections::BTreeMap;

use indicatif::HumanCount;
use serde::Serialize;

use super::output::{BOLD, DIM, Output, PLAIN};
use super::table::{self, Align::*, cell};
use super::{Done, source};
use crate::journal::Layout;
use crate::projections::{Child, Stage, View};
use crate::report::{self, Contents, Outcome, phrases};
use crate::text;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Tally {
    children: usize,
    unfinished: usize,
    outcomes: BTreeMap<Outcome, usize>,
    /// Over the children that got a slot and have ended.
    total_ms: u64,
    median_ms: u64,
    tokens: u64,
    cost: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stats {
    total: Tally,
    by_model: BTreeMap<String, Tally>,
}

pub fn run(layout: &Layout, out: &Output) -> Done {
    let (view, verdict) = source::fold(layout, View::default)?;
    let contents = source::contents(layout);
    let stats = Stats {
        total: tally(&view, view.handles.all()),
        by_model: grouped(&view, |child| contents.text(&child.launch.model)),
    };
    if out.is_json {
        out.json(&stats);
    } else if stats.total.children == 0 {
        out.text(DIM, "No subagents.");
    } else {
        print("MODEL", &stats.by_model, &stats.total, out);
    }
    Ok(verdict)
}

fn grouped(view: &View, key: impl Fn(&Child) -> String) -> BTreeMap<String, Tally> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    view.handles.all().for_each(|child| groups.entry(key(child)).or_default().push(child));
    groups.into_iter().map(|(name, children)| (name, tally(view, children))).collect()
}

fn tally<'a>(view: &View, children: impl IntoIterator<Item = &'a Child>) -> Tally {
    let mut tally = Tally::default();
    let mut times = Vec::new();
    for child in children {
        let usage = view.spending.of(child.handle).usage;
        tally.children += 1;
        tally.tokens = tally.tokens.saturating_add(usage.total_tokens);
        tally.cost += usage.cost.total;
        match report::outcome(child) {
            Some(outcome) => *tally.outcomes.entry(outcome).or_default() += 1,
            None => tally.unfinished += 1,
        }
        let ended = child.ended.as_ref().filter(|_| child.stage > Stage::Queued);
        times.extend(ended.map(|ended| ended.at.since(child.started_at)));
    }
    times.sort_unstable();
    let middle = [times.len().saturating_sub(1) / 2, times.len() / 2].map(|at| times.get(at).copied().unwrap_or(0));
    Tally { total_ms: times.iter().sum(), median_ms: middle[0].midpoint(middle[1]), ..tally }
}

fn print(title: &str, groups: &BTreeMap<String, Tally>, total: &Tally, out: &Output) {
    let row = |name: &str, tally: &Tally, style| {
        let outcomes = tally.outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}"));
        let unfinished = (tally.unfinished > 0).then(|| format!("{} unfinished", tally.unfinished));
        [
            cell(style, name),
            cell(style, tally.children),
            cell(style, text::duration(tally.total_ms)),
            cell(style, text::duration(tally.median_ms)),
            cell(style, HumanCount(tally.tokens)),
            cell(style, phrases::dollars(tally.cost)),
            cell(style, text::list(outcomes.chain(unfinished))),
        ]
    };
    let rows = groups.iter().map(|(name, tally)| row(name, tally, PLAIN));
    let columns = [
        (title, Left),
        ("CHILDREN", Right),
        ("TIME", Right),
        ("MEDIAN", Right),
        ("TOKENS", Right),
        ("COST", Right),
        ("OUTCOMES", Left),
    ];
    table::print(out, "", columns, rows.chain((groups.len() > 1).then(|| row("all", total, BOLD))).collect());
}
