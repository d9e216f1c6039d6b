//! The `stats` command sums up outcomes, time and cost by group.

use std::collections::BTreeMap;

use indicatif::HumanCount;
use serde::Serialize;

use super::budget::Budget;
use super::messages::Sent;
use super::output::{BOLD, DIM, Output, PLAIN};
use super::table::{self, Align::*, cell};
use super::{Done, source};
use crate::events::{Event, Text, Usage};
use crate::journal::{Fold, Layout, Record};
use crate::projections::{Child, Stage, View};
use crate::report::{self, Contents, Outcome, phrases};
use crate::text;

/// No role can have this name.
const NO_ROLE: &str = "(none)";

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Tally {
    children: usize,
    unfinished: usize,
    outcomes: BTreeMap<Outcome, usize>,
    /// The total time of the children that got a slot and have ended.
    total_ms: u64,
    median_ms: u64,
    retries: u64,
    tokens: u64,
    cost: f64,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stats {
    total: Tally,
    by_model: BTreeMap<String, Tally>,
    by_role: BTreeMap<String, Tally>,
    batches: usize,
    /// The number of children that another child launched.
    nested: usize,
    /// The number of messages with each status.
    messages: BTreeMap<String, usize>,
    budget: Option<Budget>,
}

#[derive(Default)]
struct Books {
    view: View,
    /// Usage is kept by model, since a child can change its model.
    spent: Vec<(Text, Usage)>,
    sent: Vec<Sent>,
}

impl Fold for Books {
    fn push(&mut self, record: Record) {
        self.sent.extend(Sent::by(&record));
        if let Event::Child(handle, event) = &record.event
            && let Some((child, usage)) = self.view.handles.get(*handle).zip(event.usage())
        {
            match self.spent.iter_mut().find(|(model, _)| model == child.model()) {
                Some((_, total)) => *total += usage,
                None => self.spent.push((child.model().clone(), usage)),
            }
        }
        self.view.push(record);
    }
}

pub fn run(layout: &Layout, out: &Output) -> Done {
    let (books, verdict) = source::fold(layout, Books::default)?;
    let stats = Stats::of(&books, &source::contents(layout));
    if out.is_json {
        out.json(&stats);
    } else if stats.total.children == 0 {
        out.text(DIM, "No subagents.");
    } else {
        print_groups(&stats, out);
        print_rest(&stats, out);
    }
    Ok(verdict)
}

impl Stats {
    fn of(Books { view, spent, sent }: &Books, contents: &dyn Contents) -> Self {
        let mut by_model = grouped(view, |child| contents.text(child.model()));
        by_model.values_mut().for_each(|tally| (tally.tokens, tally.cost) = (0, 0.0));
        for (model, usage) in spent {
            let tally = by_model.entry(contents.text(model)).or_default();
            (tally.tokens, tally.cost) = (usage.total_tokens, usage.cost.total);
        }
        let mut messages = BTreeMap::new();
        sent.iter().for_each(|sent| *messages.entry(sent.status(view).to_string()).or_default() += 1);
        let opens_batch = |child: &&Child| matches!(view.handles.launched_by(child.request), Some([first, _, ..]) if *first == child.handle);
        Self {
            total: tally(view, view.handles.all()),
            by_model,
            by_role: grouped(view, |child| child.launch.role.clone().unwrap_or_else(|| NO_ROLE.into())),
            batches: view.handles.all().filter(opens_batch).count(),
            nested: view.handles.all().filter(|child| child.launch.lead().is_some()).count(),
            messages,
            budget: Budget::of(&view.budget_state),
        }
    }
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
        tally.retries += u64::from(child.retries);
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
    Tally {
        total_ms: times.into_iter().fold(0, u64::saturating_add),
        median_ms: middle[0].midpoint(middle[1]),
        ..tally
    }
}

fn print_groups(Stats { total, by_model, by_role, .. }: &Stats, out: &Output) {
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
    let has_roles = by_role.keys().any(|role| role != NO_ROLE);
    for (title, groups) in [("MODEL", by_model), ("ROLE", by_role)].into_iter().take(1 + usize::from(has_roles)) {
        let columns = [
            (title, Left),
            ("CHILDREN", Right),
            ("TIME", Right),
            ("MEDIAN", Right),
            ("TOKENS", Right),
            ("COST", Right),
            ("OUTCOMES", Left),
        ];
        let rows = groups.iter().map(|(name, tally)| row(name, tally, PLAIN));
        if title == "ROLE" {
            out.blank();
        }
        table::print(out, "", columns, rows.chain((groups.len() > 1).then(|| row("all", total, BOLD))).collect());
    }
}

fn print_rest(stats: &Stats, out: &Output) {
    let number = |count: u64| (count > 0).then(|| count.to_string());
    let messages = text::list(stats.messages.iter().map(|(status, count)| format!("{count} {status}")));
    let facts = [
        ("Budget", stats.budget.as_ref().map(Budget::to_string)),
        ("Batches", number(stats.batches as u64)),
        ("Nested children", number(stats.nested as u64)),
        ("Retries", number(stats.total.retries)),
        ("Messages", Some(messages).filter(|list| !list.is_empty())),
    ];
    let rows: Vec<_> =
        facts.into_iter().filter_map(|(name, value)| Some([cell(BOLD, name), cell(PLAIN, value?)])).collect();
    if !rows.is_empty() {
        out.blank();
        table::print(out, "", [("", Left); 2], rows);
    }
}
