//! The `list` command prints one line for each journal.

use std::path::Path;

use indicatif::HumanBytes;
use serde::Serialize;

use super::output::{BAD, DIM, GOOD, NAME, Output, PLAIN, TIME, WARNING};
use super::source::{self, Progress};
use super::table::{self, Align::*, cell};
use super::{Done, Verdict, locate, moment};
use crate::audit::Summary;
use crate::events::Timestamp;
use crate::files;
use crate::journal::{Bodies, Head, Layout};
use crate::projections::View;
use crate::report::phrases;

const MIN_NAME_CHARS: usize = 8;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    session_id: String,
    journal: String,
    project: Option<String>,
    last_event_at: Option<i64>,
    children: usize,
    unread: usize,
    cost: f64,
    bytes: u64,
    live: bool,
    /// Whether no daemon has the journal, although not every child is proven gone.
    crashed: bool,
    /// Says why the journal could not be read in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

#[derive(Serialize)]
struct Listing {
    journals: Vec<Row>,
}

pub fn run(agent_dir: &Path, out: &Output) -> Done {
    let layouts = locate::journals(agent_dir)?;
    let progress = Progress::new(layouts.len() as u64, "journals");
    let journals: Vec<_> =
        (0..).zip(&layouts).inspect(|(done, _)| progress.reach(*done)).map(|(_, it)| row(it)).collect();
    drop(progress);
    let verdict = if journals.iter().any(|row| row.problem.is_some()) { Verdict::Findings } else { Verdict::Fine };
    if out.is_json {
        out.json(&Listing { journals });
    } else if journals.is_empty() {
        out.text(DIM, format!("No session in {} has delegated yet.", agent_dir.display()));
    } else {
        print(agent_dir, &layouts, &journals, out);
    }
    Ok(verdict)
}

fn row(layout: &Layout) -> Row {
    let summarize = |view: &View, head| Summary::of(view, head, &Bodies::new(layout));
    let replay = || match source::read(layout, View::default) {
        Ok(history) => (summarize(&history.fold, history.head), history.damage.map(|damage| damage.to_string())),
        Err(error) => (summarize(&View::default(), Head::default()), Some(error.to_string())),
    };
    let (summary, problem) = Summary::load(layout).map_or_else(replay, |summary| (summary, None));
    let live = layout.is_live();
    Row {
        session_id: summary.session_id.unwrap_or_else(|| layout.session_id()),
        journal: layout.dir().display().to_string(),
        project: summary.project,
        last_event_at: summary.last_event_at,
        children: summary.children,
        unread: summary.unread,
        cost: summary.cost,
        bytes: files::size_of_tree(layout.dir()),
        live,
        crashed: !live && !summary.is_settled,
        problem,
    }
}

fn print(agent_dir: &Path, layouts: &[Layout], journals: &[Row], out: &Output) {
    let names = short_names(&layouts.iter().map(Layout::key).collect::<Vec<_>>());
    let line = |(name, row): (String, &Row)| {
        let last = row.last_event_at.map(|at| moment::local(Timestamp(at), moment::TO_THE_MINUTE));
        [
            cell(NAME, name),
            cell(TIME, last.unwrap_or_default()),
            match (&row.problem, row.live) {
                (Some(_), _) => cell(BAD, "damaged"),
                (None, true) => cell(GOOD, "live"),
                (None, false) if row.crashed => cell(WARNING, "crashed"),
                (None, false) => cell(DIM, "closed"),
            },
            cell(PLAIN, row.children),
            cell(if row.unread > 0 { WARNING } else { DIM }, row.unread),
            cell(PLAIN, phrases::dollars(row.cost)),
            cell(PLAIN, HumanBytes(row.bytes)),
            cell(PLAIN, row.problem.as_ref().or(row.project.as_ref()).map_or("", String::as_str)),
        ]
    };
    let columns = [
        ("JOURNAL", Left),
        ("LAST EVENT", Left),
        ("STATE", Left),
        ("CHILDREN", Right),
        ("UNREAD", Right),
        ("COST", Right),
        ("SIZE", Right),
        ("PROJECT", Left),
    ];
    table::print(out, "", columns, names.into_iter().zip(journals).map(line).collect());
    if journals.iter().any(|row| row.crashed || row.problem.is_some()) {
        out.blank();
        out.text(
            DIM,
            format!(
                "hint: `{} audit` shows what is wrong, and how to put it right",
                locate::program(locate::INSPECTOR, agent_dir)
            ),
        );
    }
}

/// Returns the shortest prefix of each key that no other key has.
fn short_names(keys: &[String]) -> Vec<String> {
    let mut sorted: Vec<_> = keys.iter().collect();
    sorted.sort();
    let shorten = |key: &String| {
        let at = sorted.partition_point(|other| *other < key);
        let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().filter_map(|at| sorted.get(at?));
        let shared = neighbours.map(|other| key.chars().zip(other.chars()).take_while(|(a, b)| a == b).count()).max();
        key.chars().take(MIN_NAME_CHARS.max(shared.unwrap_or(0) + 1)).collect()
    };
    keys.iter().map(shorten).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_name_is_long_enough_to_be_unique() {
        let keys = ["0199aaaa-1111_5", "0199bbbb-1111_5", "0199aaaa-1211_5"].map(String::from);
        assert_eq!(super::short_names(&keys), ["0199aaaa-11", "0199bbbb", "0199aaaa-12"]);
    }
}
