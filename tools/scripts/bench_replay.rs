//! Reopening and `replay` of a long journal, against a bare sled open and scan of the same store.

#![allow(dead_code, unused_imports, reason = "it borrows the journal's writer, and needs only part of it")]

#[path = "../../src/base/mod.rs"]
mod base;
#[path = "../../src/events/mod.rs"]
mod events;
#[path = "../../migrations/format-1/history.rs"]
mod history;
#[path = "../../src/journal/mod.rs"]
mod journal;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use base::{clock, files, text};
use clap::{Parser, ValueEnum};
use events::{Body, Event, Hash, Keeping};
use history::{History, time_of};
use journal::{Bodies, Guard, Journal, Layout, Record};
use nix::sys::resource::{UsageWho, getrusage};

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 7;
/// That makes 50 events a child.
const TOOL_CALLS: usize = 11;
/// A daemon that is seldom busy syncs one or two at a time.
const EVENTS_PER_SYNC: usize = 2;

#[derive(Parser)]
struct Cli {
    #[arg(default_value_t = 100_000)]
    events: usize,
    /// Takes one measurement. Each needs a process of its own, to tell its memory from the others'.
    #[arg(long, hide = true, requires = "journal")]
    measure: Option<Job>,
    /// The bare scan, of this journal.
    #[arg(long, hide = true)]
    journal: Option<std::path::PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Job {
    Sled,
    Reopen,
    Replay,
}

fn main() -> Fallible<ExitCode> {
    match Cli::parse() {
        Cli { measure: Some(job), journal: Some(journal), .. } => measure(job, &journal)?,
        Cli { journal: Some(journal), .. } => scan(&journal)?,
        Cli { events, .. } => return compare(events),
    }
    Ok(ExitCode::SUCCESS)
}

fn compare(events: usize) -> Fallible<ExitCode> {
    let (dir, sizes) = (tempfile::tempdir()?, [events / 10, events]);
    for size in sizes {
        eprintln!("Writing {size} events…");
        write(&Layout::new(dir.path().join(size.to_string())), size)?;
    }
    let mut samples = BTreeMap::<_, Vec<(f64, f64)>>::new();
    // Interleaved, so that a busy spell hits every job alike.
    for _ in 0..ROUNDS {
        for (size, &job) in sizes.iter().flat_map(|&size| Job::value_variants().iter().map(move |job| (size, job))) {
            samples.entry((size, job)).or_default().push(sample(job, &dir.path().join(size.to_string()))?);
        }
    }
    samples.values_mut().for_each(|runs| runs.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let median = |size, job| samples[&(size, job)][ROUNDS / 2].0;
    let mut is_met = true;
    println!("{:>8}  job     median ms  (least, most)  x sled  x a tenth  largest process, MiB", "events");
    for (&(size, job), runs) in &samples {
        let (ms, mib) = (median(size, job), runs.iter().map(|run| run.1).fold(0.0, f64::max));
        let (against_sled, growth) = (ms / median(size, Job::Sled), ms / median(sizes[0], job));
        let range = format!("({:.0}, {:.0})", runs[0].0, runs[ROUNDS - 1].0);
        println!("{size:>8}  {job:<6}  {ms:>9.0}  {range:>13}  {against_sled:>6.2}  {growth:>9.1}  {mib:>5.0}");
        // A reader is two processes, so the largest may have half of the 100 MiB allowed for 100,000 events.
        let fits = mib <= 50.0 * (events as f64 / 100_000.0).max(1.0);
        is_met &= job == Job::Sled || size != events || (against_sled <= 2.0 && growth <= 12.0 && fits);
    }
    println!("Goals (2 x sled, 12 x a tenth, 100 MiB): {}", if is_met { "met" } else { "MISSED" });
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn write(layout: &Layout, size: usize) -> Fallible<()> {
    let guard = Guard::try_take(layout)?.ok_or("the new journal is locked")?;
    let (mut journal, _) = Journal::open(guard, Vec::<Record>::new, time_of(0))?;
    let mut texts = BTreeMap::new();
    let mut history = History::new(|text: &str| {
        let body = Body { hash: Hash::of(text.as_bytes()), bytes: text.len() as u64, keeping: Keeping::OnDisk };
        texts.insert(body.hash, text.to_owned());
        body
    });
    while history.events.len() < size {
        history.ordinary_child(TOOL_CALLS);
    }
    let timed: Vec<_> = history.events.into_iter().enumerate().map(|(at, event)| (time_of(at), event)).collect();
    texts.values().try_for_each(|text| Bodies::new(layout).put(text, Keeping::OnDisk).map(drop))?;
    Ok(timed.chunks(EVENTS_PER_SYNC).try_for_each(|batch| journal.append(batch))?)
}

/// Milliseconds and MiB, on a fresh copy, since opening a store changes it.
fn sample(job: Job, original: &Path) -> Fallible<(f64, f64)> {
    let dir = tempfile::tempdir()?;
    let copy = dir.path().join("journal");
    output(Command::new("cp").arg("-R").args([original, &copy]))?;
    // Or sled's first sync would be billed for writing the copy.
    std::fs::File::open(copy.join("db/db"))?.sync_all()?;
    let mut command = Command::new(std::env::current_exe()?);
    Ok(serde_json::from_slice(&output(command.args(["--measure", &job.to_string(), "--journal"]).arg(copy))?)?)
}

/// From the program's start to its first line.
fn measure(job: Job, journal: &Path) -> Fallible<()> {
    let own = std::env::current_exe()?;
    let programs = files::parent(files::parent(&own));
    let (program, args, expected) = match job {
        Job::Sled => (own.clone(), vec!["--journal"], "bytes"),
        Job::Reopen => (programs.join("pi-subd"), vec!["serve", "."], "{\"socket\""),
        Job::Replay => (programs.join("pi-sub-inspect"), vec!["replay", "--json"], "\"outcome\":\"completed\""),
    };
    let mut command = Command::new(program);
    command.args(args).arg(journal).current_dir(files::parent(journal)).stdin(Stdio::null()).stdout(Stdio::piped());
    let (began, mut line) = (Instant::now(), String::new());
    let mut child = command.spawn()?;
    BufReader::new(child.stdout.take().ok_or("no output")?).read_line(&mut line)?;
    let ms = began.elapsed().as_secs_f64() * 1000.0;
    if !child.wait()?.success() || !line.contains(expected) {
        return Err(format!("{job} failed: {line}").into());
    }
    let per_mib = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    println!("[{ms}, {}]", getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() as f64 / f64::from(per_mib));
    Ok(())
}

fn scan(journal: &Path) -> Fallible<()> {
    let db = sled::Config::new().path(journal.join("db")).cache_capacity(1 << 20).flush_every_ms(None).open()?;
    let bytes = db.iter().values().map(|value| value.map(|value| value.len())).sum::<Result<usize, _>>()?;
    println!("{bytes} bytes");
    Ok(())
}

fn output(command: &mut Command) -> Fallible<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if output.status.success() { Ok(output.stdout) } else { Err(format!("{command:?} failed").into()) }
}
