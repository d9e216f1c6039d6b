//! Ends what dead runs left running, releases what is then free, and records it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::ended_run::{EndedRun, Processes};
use super::scan::JournalProblem;
use super::{Examined, Scan, Summary};
use crate::events::{Cause, ChildEvent, Handle, Leftovers, Proof, RequestId, RunId};
use crate::executor::cleanup_event;
use crate::executor::workspace::Job;
use crate::journal::{self, Bodies, Guard, Journal, Layout};
use crate::process::grace_period::{self, GracePeriod};
use crate::process::identity::{self, Liveness};
use crate::process::lock::{self, State};
use crate::process::receipt::{self, CleanupStatus, Receipt};
use crate::process::table;
use crate::process::tree::Sweep;
use crate::projections::{Intent, Lifecycle, Parting, Spare, View, intents};
use crate::report::phrases;
use crate::rules::{self, Disposal, Input, Observation};
use crate::workspace::Git;
use crate::{clock, text};

/// How long a supervisor gets to finish its own cleanup, and then how long ours may take.
const PATIENCE: Duration = Duration::from_secs(5);

/// For the refs and objects that settling a worktree's work can add to its repository.
const GIT_UMASK: u32 = 0o022;

/// What the user has vouched for with `--force` or `--discard`, because it cannot be checked from here.
#[derive(Default)]
pub struct Forced {
    pub locks: Vec<PathBuf>,
    pub runs: Vec<RunId>,
    /// Runs whose kept work is to be deleted.
    pub discards: Vec<RunId>,
}

/// Returns one sentence for each thing that was done, or that could not be done.
pub fn repair(scan: &Scan, forced: &Forced) -> Vec<Result<String, String>> {
    let is_forced =
        |run| forced.runs.contains(&run) || forced.locks.iter().any(|path| scan.locks.get(path) == Some(&Some(run)));
    let reachable = scan.ended_runs.values().filter(|ended_run| !ended_run.is_foreign() || is_forced(ended_run.run));
    let cleared: Vec<_> = reachable.map(|ended_run| (ended_run, clear(ended_run))).collect();
    let mut steps: Vec<_> = cleared.iter().filter_map(|(_, step)| step.clone().transpose()).collect();
    let unfound_locks = forced.locks.iter().filter(|path| !scan.locks.contains_key(*path));
    steps.extend(unfound_locks.map(|path| Err(format!("{} belongs to a live run; stop that first", path.display()))));
    let doomed: Vec<_> = scan.unintegrated.iter().filter(|work| forced.discards.contains(&work.run)).collect();
    let open = doomed.iter().filter(|work| work.journal.is_live());
    steps.extend(open.map(|work| Err(format!("its session is open: run /subagents discard {} there", work.handle))));
    let unfound_work = forced.discards.iter().filter(|run| !doomed.iter().any(|work| work.run == **run));
    let unfound_runs = forced.runs.iter().filter(|run| !scan.ended_runs.contains_key(run)).chain(unfound_work);
    steps.extend(unfound_runs.map(|run| Err(format!("no finding names the run {run}"))));
    let is_gone = |run| {
        cleared.iter().any(|(ended_run, step)| ended_run.run == run && step.is_ok())
            || scan.ended_runs.get(&run).is_some_and(EndedRun::is_proven_gone)
    };
    for (path, holder) in &scan.locks {
        let removed = match *holder {
            Some(run) if is_gone(run) => lock::release(path, run),
            None if forced.locks.contains(path) => lock::remove_if(path, |state| *state == State::Garbage),
            _ => continue,
        };
        let shown = path.display();
        steps.push(
            removed.map(|()| format!("released {shown}")).map_err(|error| format!("cannot release {shown}: {error}")),
        );
    }
    let mendable = scan.problems.iter().filter(|(_, problem)| !matches!(problem, JournalProblem::Unreadable(_)));
    let mut journals = scan.unsettled.clone();
    journals.extend(mendable.map(|(layout, _)| layout.clone()));
    journals.extend(doomed.iter().map(|work| work.journal.clone()));
    for layout in journals {
        let discards: Vec<_> = doomed.iter().filter(|work| work.journal == layout).map(|work| work.handle).collect();
        match settle(&layout, &discards) {
            Ok(done) => steps.extend(done.into_iter().map(|step| Ok(format!("{}: {step}", layout.key())))),
            Err(error) => steps.push(Err(format!("cannot repair {}: {error}", layout.dir().display()))),
        }
    }
    steps
}

/// Ends whatever is left of the run, and writes a receipt. A live daemon notices the receipt by itself.
fn clear(ended_run: &EndedRun) -> Result<Option<String>, String> {
    let name = ended_run.name();
    let_supervisor_finish(ended_run);
    let leftovers = end_survivors(ended_run).map_err(|left| format!("cannot end what is left of {name}: {left}"))?;
    let ended =
        (leftovers.count > 0).then(|| format!("ended {} of {name}", text::list(phrases::leftovers(&leftovers))));
    if ended_run.is_proven_gone() {
        return Ok(ended);
    }
    if ended_run.cleanup_status() == CleanupStatus::Supervised {
        return Err(format!("the supervisor of {name} is running where it cannot be reached"));
    }
    let receipts = ended_run.journal.receipts();
    let (proof, scope) = if table::HAS_SUBREAPER && ended_run.last_seen().is_none() {
        (Proof::Repair, "confirmed")
    } else {
        (Proof::Tracked, "found")
    };
    // The journal that a lock names may have been deleted.
    if receipts.is_dir() {
        receipt::write(&receipts, &Receipt { run: ended_run.run, proof, leftovers })
            .map_err(|error| format!("cannot record the cleanup of {name}: {error}"))?;
    }
    Ok(Some(ended.unwrap_or_else(|| format!("{scope} that nothing of {name} is running"))))
}

/// Only the supervisor knows every descendant, so its receipt is better proof than our own search.
fn let_supervisor_finish(ended_run: &EndedRun) {
    let Some(Liveness::Alive(supervisor)) = ended_run.supervisor.as_ref().map(identity::locate) else { return };
    if supervisor.is_ours() {
        table::signal(&supervisor, Signal::SIGTERM);
        table::signal(&supervisor, Signal::SIGCONT);
        let mut grace = GracePeriod::new(ended_run.journal.agent_dir(), PATIENCE);
        while ended_run.cleanup_status() == CleanupStatus::Supervised && !grace.is_over() {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// The error names what is still running.
fn end_survivors(ended_run: &EndedRun) -> Result<Leftovers, String> {
    if !ended_run.survivors_with(&Processes::now(), &[]).is_empty() {
        grace_period::wait_for_refresh(ended_run.journal.agent_dir());
    }
    let (mut sweep, began) = (Sweep::begin(), Instant::now());
    let mut known: Vec<table::Entry> = Vec::new();
    loop {
        // A process that was found through its parent cannot be found that way once the parent has died.
        known = ended_run.survivors_with(&Processes::now(), &known);
        let ours: Vec<_> = known.iter().filter(|entry| entry.is_ours()).cloned().collect();
        if known.is_empty() {
            return Ok(sweep.ended);
        }
        if ours.is_empty() || began.elapsed() > PATIENCE {
            let describe = |entry: &table::Entry| format!("{} (pid {})", text::one_line(&entry.name, 32), entry.pid);
            return Err(text::list(known.iter().map(describe)));
        }
        std::thread::sleep(sweep.signal(&ours));
    }
}

/// Does for a closed journal what its next daemon would: rebuilds it if need be, and settles its children.
fn settle(layout: &Layout, discards: &[Handle]) -> Result<Vec<String>, journal::Error> {
    let Some(guard) = Guard::try_take(layout)? else { return Ok(Vec::new()) };
    let (now, bodies) = (clock::now(), Bodies::new(layout));
    let (mut journal, examined) = Journal::open(guard, Examined::default, now)?;
    let lost: Vec<_> = examined.bad_bodies(&bodies).iter().map(|body| body.hash).collect();
    let mut view = examined.view;
    let mut done: Vec<_> = view.losses.rebuilds.iter().filter(|it| it.at == now).map(phrases::rebuild).collect();
    done.extend((!lost.is_empty()).then(|| format!("recorded the loss of {}", text::count(lost.len(), "stored text"))));
    let interrupted = text::list(view.handles.unfinished().map(|child| child.handle));
    done.extend((!interrupted.is_empty()).then(|| format!("recorded the end of {interrupted}")));
    // A queued child could wait for its Pi to reconnect, but there is no daemon for that Pi to reach.
    let unfinished = Input::Stop(view.handles.unfinished().map(|child| child.handle).collect(), Cause::DaemonLost);
    let mut inputs = vec![super::takeover(&view)?, unfinished, Input::BodiesLost(lost)];
    inputs.extend(
        discards.iter().map(|handle| Input::Dispose(*handle, Disposal::Discard, RequestId(uuid::Uuid::new_v4()))),
    );
    // As in the daemon, nothing is done for an event until the event is durable.
    let mut record = |view: &mut View, inputs: Vec<Input>| {
        let decided = inputs.into_iter().flat_map(|input| rules::step(view, Some(input), now)).flatten();
        let events: Vec<_> = decided.map(|event| (now, event)).collect();
        if events.is_empty() { Ok(false) } else { journal.append(&events).map(|()| true) }
    };
    while record(&mut view, inputs)? {
        inputs = observations(&view, layout, &bodies);
    }
    record(&mut view, vec![Input::Exit])?;
    let work = |handle: &Handle| view.handles.get(*handle).and_then(|child| child.workspace.work.as_ref());
    let is_discarded = |handle: &&Handle| work(handle).is_some_and(|work| work.parting == Some(Parting::Discarded));
    done.extend(discards.iter().filter(is_discarded).map(|handle| format!("discarded the work of {handle}")));
    Summary::of(&view, journal.head(), &bodies).save(layout)?;
    Ok(done)
}

/// Carries out the intents that need no daemon, and returns what was observed.
fn observations(view: &View, layout: &Layout, bodies: &Bodies) -> Vec<Input> {
    let cleanup = |lifecycle: Lifecycle| {
        Input::process(lifecycle.subject, cleanup_event(EndedRun::of(layout, lifecycle).cleanup_status()))
    };
    let answer = |(handle, intent)| {
        let child = view.handles.get(handle)?;
        let saw = |fact| Input::Observed(handle, Observation::Saw(fact));
        if let Intent::Workspace(intent) = intent {
            let git = Git::new(std::env::vars_os(), GIT_UMASK);
            let events = Job::new(view, child, intent, layout, bodies.clone(), git).tidy().ok()?;
            return Some(events.into_iter().map(ChildEvent::Workspace).map(saw).collect());
        }
        let fact = if intent == Intent::ReleaseLock {
            if let Some(Ok(file)) = child.launch.conversation.file().map(|file| bodies.get_text(file)) {
                lock::release(&lock::path_for(Path::new(&file)), child.run).ok()?;
            }
            ChildEvent::LockReleased
        } else {
            return Some(vec![cleanup(child.lifecycle())]);
        };
        Some(vec![saw(fact)])
    };
    let spares = view.spares.iter().map(Spare::lifecycle).map(cleanup);
    intents(view).into_iter().filter_map(answer).flatten().chain(spares).collect()
}
