//! `audit`: findings over all journals and lock files, and their repair.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use super::output::{BAD, BOLD, DIM, GOOD, Output, PLAIN, span};
use super::source::{self, Progress};
use super::table::cell;
use super::{Done, Verdict, locate};
use crate::audit::{self, Depth, Examined, Finding, Forced, Scan};
use crate::client::socket;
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
    /// Also delete the work kept in this run's worktree, for when its session is gone
    #[arg(long, value_name = "RUN", requires = "repair")]
    discard: Vec<uuid::Uuid>,
    /// Skips journals that closed cleanly. The warning at Pi's start uses this.
    #[arg(long, hide = true, conflicts_with = "repair")]
    quick: bool,
}

#[derive(Serialize)]
struct Audited {
    /// The findings. After a repair, these are the ones that remain.
    findings: Vec<Finding>,
    /// The findings, counted in words.
    summary: String,
    repaired: Vec<String>,
    failures: Vec<String>,
}

pub fn run(agent_dir: &Path, options: &Options, out: &Output) -> Done {
    let forced = Forced { discards: options.discard.iter().copied().map(RunId).collect(), ..forced(&options.force)? };
    let depth = if options.quick { Depth::Quick } else { Depth::Full };
    let mut scan = take_survey(agent_dir, depth, &forced.locks)?;
    let steps = if options.repair { audit::repair(&scan, &forced) } else { Vec::new() };
    if options.repair {
        remove_dead_sockets(agent_dir)?;
        scan = take_survey(agent_dir, depth, &forced.locks)?;
    }
    let (mut findings, program) = (scan.findings(), format!("`{} ", locate::program(locate::INSPECTOR, agent_dir)));
    findings.iter_mut().for_each(|it| it.remedy = it.remedy.replace("`pi-sub-inspect ", &program));
    let audited = Audited {
        summary: summary(&findings),
        findings,
        repaired: steps.iter().filter_map(|step| step.clone().ok()).collect(),
        failures: steps.into_iter().filter_map(Result::err).collect(),
    };
    if out.is_json {
        out.json(&audited);
    } else {
        print(&audited, scan.journal_count, out);
    }
    Ok(if audited.findings.is_empty() && audited.failures.is_empty() { Verdict::Fine } else { Verdict::Findings })
}

fn take_survey(agent_dir: &Path, depth: Depth, locks: &[PathBuf]) -> Result<Scan, Refusal> {
    let (progress, done) = (Progress::new(locate::journals(agent_dir)?.len() as u64, "journals"), Cell::new(0));
    let read = |layout: &Layout| {
        progress.reach(done.replace(done.get() + 1));
        source::read(layout, Examined::default)
    };
    Scan::take(agent_dir, depth, locks, &read).map_err(|error| locate::unlistable(agent_dir, &error))
}

fn forced(targets: &[String]) -> Result<Forced, Refusal> {
    let mut forced = Forced::default();
    for target in targets {
        if let Ok(run) = target.parse() {
            forced.runs.push(RunId(run));
            continue;
        }
        // Only the folder is resolved, since the lock itself may be a dangling link.
        let path = std::path::absolute(target).ok().filter(|_| target.ends_with(lock::SUFFIX));
        let real = path.and_then(|path| Some(files::parent(&path).canonicalize().ok()?.join(path.file_name()?)));
        forced.locks.push(real.filter(|path| path.symlink_metadata().is_ok()).ok_or_else(|| {
            Refusal::invalid(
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

fn summary(findings: &[Finding]) -> String {
    let mut counts = BTreeMap::new();
    findings.iter().for_each(|finding| *counts.entry(finding.kind).or_default() += 1);
    text::list(counts.into_iter().map(|(kind, count)| kind.counted(count)))
}

fn print(Audited { findings, summary, repaired, failures }: &Audited, journal_count: usize, out: &Output) {
    repaired.iter().for_each(|step| out.line([span(GOOD, "repaired: "), cell(PLAIN, step)]));
    failures.iter().for_each(|step| out.line([span(BAD, "failed: "), cell(PLAIN, step)]));
    for group in findings.chunk_by(|a, b| a.journal == b.journal) {
        out.line([cell(BOLD, group[0].journal.as_deref().unwrap_or("In no journal"))]);
        for finding in group {
            out.line([span(BAD, format!("  {}: ", finding.kind)), cell(PLAIN, &finding.evidence)]);
            finding.lock.iter().for_each(|lock| out.line([span(DIM, "    lock    "), cell(PLAIN, lock)]));
            finding.project.iter().for_each(|path| out.line([span(DIM, "    project "), cell(PLAIN, path)]));
            finding.worktree.iter().for_each(|path| out.line([span(DIM, "    work    "), cell(PLAIN, path)]));
            out.line([span(DIM, "    remedy  "), span(PLAIN, &finding.remedy)]);
        }
        out.blank();
    }
    let journals = text::count(journal_count, "journal");
    if findings.is_empty() {
        out.text(GOOD, format!("Checked {journals}: nothing is left behind."));
    } else {
        out.text(BAD, format!("Checked {journals}: {summary}."));
    }
}
