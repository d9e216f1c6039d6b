//! The `gc` command removes now what retention would remove.

use std::collections::BTreeMap;
use std::path::Path;

use indicatif::HumanBytes;
use serde::Serialize;

use super::output::{DIM, GOOD, Output, PLAIN, WARNING};
use super::table::Align::{Left, Right};
use super::table::{self, cell};
use super::{Done, Verdict, locate, source};
use crate::audit::Examined;
use crate::audit::retention::{self, Item, Manner, Reason, Sweep};
use crate::journal::Layout;
use crate::rules::Refusal;
use crate::{settings, text};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Collected<'a> {
    dry_run: bool,
    #[serde(flatten)]
    sweep: &'a Sweep,
}

pub fn run(agent_dir: &Path, dry_run: bool, out: &Output) -> Done {
    let settings = settings::load(agent_dir, None);
    let settings =
        settings.map_err(|error| Refusal::invalid(error.to_string(), "correct that file; nothing was removed"))?;
    let (manner, read) =
        (if dry_run { Manner::DryRun } else { Manner::Now }, |it: &Layout| source::read(it, Examined::default));
    let sweep = retention::sweep(agent_dir, &settings, manner, &read);
    let sweep = sweep.map_err(|error| locate::unlistable(agent_dir, &error))?;
    if out.is_json {
        out.json(&Collected { dry_run, sweep: &sweep });
    } else {
        print(&sweep, dry_run, out);
    }
    let is_trouble = |item: &Item| matches!(item.reason, Reason::Unreadable | Reason::Failed);
    Ok(if sweep.spared.iter().any(is_trouble) { Verdict::Findings } else { Verdict::Fine })
}

fn print(Sweep { used_bytes, freed_bytes, removed, spared }: &Sweep, dry_run: bool, out: &Output) {
    let groups = [(if dry_run { "would remove" } else { "removed" }, GOOD, removed), ("kept", WARNING, spared)];
    let mut rows = Vec::new();
    for (verb, style, items) in groups {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        items.iter().for_each(|item| by_reason.entry(item.reason).or_default().push(item));
        for (reason, items) in by_reason {
            let bytes = HumanBytes(items.iter().map(|item| item.bytes).sum());
            rows.push([cell(style, verb), cell(PLAIN, counted(&items)), cell(PLAIN, bytes), cell(DIM, reason)]);
        }
    }
    table::print(out, "", [("", Left), ("", Left), ("", Right), ("", Left)], rows);
    let (used, freed) = (HumanBytes(*used_bytes), HumanBytes(*freed_bytes));
    match removed.len() {
        0 => out.text(PLAIN, format!("Nothing to remove. Journals and sessions take {used}.")),
        _ if dry_run => out.text(PLAIN, format!("This would free {freed} of {used}. Nothing was removed.")),
        _ => out.text(PLAIN, format!("Freed {freed} of {used}.")),
    }
}

fn counted(items: &[&Item]) -> String {
    let sessions = items.iter().filter(|item| item.is_session).count();
    let counts = [(items.len() - sessions, "journal"), (sessions, "session")];
    text::list(counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| text::count(count, noun)))
}
