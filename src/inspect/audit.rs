//! `audit`: findings over all journals and lock files, and their repair.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use super::output::{BAD, DIM, GOOD, Output, PLAIN, span};
use super::source::{self, Progress};
use super::table::cell;
use super::{Done, Verdict, locate};
use crate::audit::{self, Depth, Examined, Finding, Forced, Survey};
use crate::daemon::socket;
use crate::events::RunId;
use crate::journal::{Guard, Layout};
use crate::process::lock;
use crate::rules::Refusal;
use crate::{files, text};

#[derive(Args)]
pub struct Options {
    /// End what dead runs left running, release what is then free, and record it. Never touches a live run
    #[arg(long)]
    repair: bool,
    /// Also release this lock file (or run id), which you have made sure that nothing is using
    #[arg(long, value_name = "LOCK", requires = "repair")]
    force: Vec<String>,
    /// For the warning at Pi's start.
    #[arg(long, hide = true, conflicts_with = "repair")]
    quick: bool,
}

#[derive(Serialize)]
struct Audited {
    /// After a repair, what is left.
    findings: Vec<Finding>,
    repaired: Vec<String>,
    failures: Vec<String>,
}

pub fn run(agent_dir: &Path, options: &Options, out: &Output) -> Done {
    let forced = forced(&options.force)?;
    let depth = if options.quick { Depth::Quick } else { Depth::Full };
    let mut survey = take_survey(agent_dir, depth, &forced.locks)?;
    let steps = if options.repair { audit::repair(&survey, &forced) } else { Vec::new() };
    if options.repair {
        remove_dead_sockets(agent_dir)?;
        survey = take_survey(agent_dir, depth, &forced.locks)?;
    }
    let audited = Audited {
        findings: survey.findings(),
        repaired: steps.iter().filter_map(|step| step.clone().ok()).collect(),
        failures: steps.into_iter().filter_map(Result::err).collect(),
    };
    if out.is_json {
        out.json(&audited);
    } else {
        print(&audited, survey.journal_count, out);
    }
    Ok(if audited.findings.is_empty() && audited.failures.is_empty() { Verdict::Fine } else { Verdict::Findings })
}

fn take_survey(agent_dir: &Path, depth: Depth, locks: &[PathBuf]) -> Result<Survey, Refusal> {
    let (progress, done) = (Progress::new(locate::journals(agent_dir)?.len() as u64, "journals"), Cell::new(0));
    let read = |layout: &Layout| {
        progress.reach(done.replace(done.get() + 1));
        source::read(layout, Examined::default)
    };
    Survey::take(agent_dir, depth, locks, &read).map_err(|error| locate::unlistable(agent_dir, &error))
}

fn forced(targets: &[String]) -> Result<Forced, Refusal> {
    let mut forced = Forced::default();
    for target in targets {
        if let Ok(run) = target.parse() {
            forced.runs.push(RunId(run));
            continue;
        }
        // Only the folder is resolved: the lock itself may be a dangling link.
        let path = std::path::absolute(target).ok().filter(|_| target.ends_with(lock::SUFFIX));
        let real = path.and_then(|path| Some(files::parent(&path).canonicalize().ok()?.join(path.file_name()?)));
        forced.locks.push(real.filter(|path| path.symlink_metadata().is_ok()).ok_or_else(|| {
            Refusal::new(
                format!("{target} is not a lock file"),
                format!("give an existing path that ends in {}", lock::SUFFIX),
            )
        })?);
    }
    Ok(forced)
}

fn remove_dead_sockets(agent_dir: &Path) -> Result<(), Refusal> {
    for layout in locate::journals(agent_dir)?.iter().filter(|layout| layout.socket_link().is_symlink()) {
        if let Ok(Some(_guard)) = Guard::try_take(layout) {
            socket::remove(layout);
        }
    }
    Ok(())
}

fn print(Audited { findings, repaired, failures }: &Audited, journal_count: usize, out: &Output) {
    repaired.iter().for_each(|step| out.line([span(GOOD, "repaired: "), cell(PLAIN, step)]));
    failures.iter().for_each(|step| out.line([span(BAD, "failed: "), cell(PLAIN, step)]));
    for finding in findings {
        out.line([span(BAD.bold(), format!("{}: ", finding.kind)), cell(PLAIN, &finding.evidence)]);
        let facts =
            [("lock", finding.lock.as_ref()), ("journal", finding.journal.as_ref()), ("remedy", Some(&finding.remedy))];
        for (name, value) in facts.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            out.line([span(DIM, format!("  {name:<9}")), span(PLAIN, value)]);
        }
        out.blank();
    }
    let journals = text::count(journal_count, "journal");
    match findings.len() {
        0 => out.text(GOOD, format!("Nothing is left behind in {journals}.")),
        count => out.text(BAD, format!("{} in {journals}.", text::count(count, "finding"))),
    }
}
