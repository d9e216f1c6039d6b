//! Simulates the executor, and the real state of processes and lock files, which outlasts any daemon.
//!
//! It carries out every intent, and fails the test if anything is done twice or too early.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;

use super::world::{body, longest_text, process};
use crate::events::*;
use crate::projections::{Child, Intent, ProcessIntent, Route, View, intents};
use crate::rules::Observation;

#[derive(Clone, Default)]
pub struct Machine {
    pub runs: BTreeMap<Handle, Run>,
    /// Session files, with the child that has each locked.
    pub locks: Vec<(Text, Handle)>,
    pub spares: super::spares::Spares,
    pub disk: super::disk::Disk,
    dispatched: BTreeSet<(Handle, Intent)>,
}

#[derive(Clone, Default)]
pub struct Run {
    pub has_supervisor: bool,
    /// Whether Pi, or anything that it started, is alive.
    pub has_tree: bool,
    pub was_spawned: bool,
    pub sent: BTreeSet<u32>,
    /// The messages that the child's `message` tool has returned.
    pub handed: BTreeSet<u32>,
    pub delivered: BTreeSet<u32>,
    /// The calls of that tool that have yet to return.
    pub waits: Vec<RequestId>,
    /// Whether the child got its task from the present daemon, and so can send it requests.
    pub has_line: bool,
    /// Observations on their way to the daemon.
    pub news: VecDeque<Observation>,
    pub was_supervised: bool,
    is_ready: bool,
    has_task: bool,
    pub is_cut: bool,
    owes_cleanup: bool,
    awaits_proof: bool,
    pub receipt: Option<Proof>,
}

impl Machine {
    pub fn catch_up(&mut self, view: &View) {
        self.spares.catch_up(view);
        let earlier = std::mem::replace(&mut self.dispatched, intents(view));
        for (handle, intent) in self.dispatched.clone().difference(&earlier) {
            self.dispatch(view, view.handles.get(*handle).unwrap(), *intent);
        }
        for (handle, run) in self.runs.iter_mut().filter(|(_, run)| !run.waits.is_empty()) {
            run.end_waits(view.handles.get(*handle).unwrap());
        }
        // A finished child's driver is dropped, and its lifeline with it.
        for (handle, run) in self.runs.iter_mut().filter(|(_, run)| !run.is_cut) {
            run.is_cut = view.handles.get(*handle).is_none_or(Child::is_terminal);
        }
    }

    fn dispatch(&mut self, view: &View, child: &Child, intent: Intent) {
        let handle = child.handle;
        let run = self.runs.entry(handle).or_default();
        let once = |done: &mut bool| assert!(!std::mem::replace(done, true), "{intent:?} twice for {handle}");
        match intent {
            Intent::Process(ProcessIntent::Supervise) => {
                once(&mut run.was_supervised);
                // A repair may have passed while its worktree was being made.
                (run.has_supervisor, run.receipt) = (true, None);
                run.saw(ChildEvent::SupervisorStarted(process(2)));
            }
            Intent::Process(ProcessIntent::Spawn) => {
                once(&mut run.was_spawned);
                if let Some(file) = child.launch.conversation.file() {
                    self.take_lock(file, handle);
                }
                self.enter_workspace(child);
                self.runs.entry(handle).and_modify(Run::spawn);
            }
            Intent::Submit => {
                once(&mut run.has_task);
                assert!(run.is_ready, "{handle} got its task before it passed the probe");
                run.has_line = true;
                run.saw(ChildEvent::TaskAccepted);
            }
            Intent::Steer(number) => {
                assert!(run.has_task, "{handle} was steered before it had its task");
                assert!(run.sent.last() < Some(&number), "steer {number} of {handle} is repeated or out of order");
                assert!(!run.handed.contains(&number), "message {number} of {handle} was handed over, then sent");
                run.sent.insert(number);
            }
            Intent::Process(ProcessIntent::Terminate) => (run.is_cut, run.owes_cleanup) = (true, true),
            Intent::Process(ProcessIntent::AwaitProof) => run.awaits_proof = true,
            Intent::Workspace(intent) => self.queue_job(view, child, intent),
            Intent::ReleaseLock => {
                assert!(!run.has_tree, "the lock of {handle} was released with a writer alive");
                run.saw(ChildEvent::LockReleased);
                self.locks.retain(|(_, holder)| *holder != handle);
            }
        }
    }

    fn take_lock(&mut self, file: &Text, taker: Handle) {
        for (_, holder) in self.locks.extract_if(.., |(locked, _)| locked == file) {
            assert!(!self.runs[&holder].has_tree, "{taker} was started in the session that {holder} is writing");
        }
        self.locks.push((file.clone(), taker));
        self.runs.entry(taker).and_modify(|run| run.saw(ChildEvent::LockAcquired));
    }

    pub fn lose_daemon(&mut self) {
        self.dispatched.clear();
        self.spares.lose_daemon();
        self.disk.jobs.clear();
        for run in self.runs.values_mut() {
            run.news.clear();
            run.waits.clear();
            run.has_line = false;
            (run.is_cut, run.owes_cleanup, run.awaits_proof) = (true, false, false);
        }
    }

    /// Ends the processes that have lost their supervisor. `proof` says whether a repair or a reboot did it.
    pub fn end_orphans(&mut self, proof: Proof) {
        self.spares.end_orphans(proof);
        for run in self.runs.values_mut().filter(|run| !run.has_supervisor) {
            run.has_tree = false;
            run.receipt.get_or_insert(proof);
        }
    }

    /// The children for which something can happen next.
    pub fn restless(&self) -> Vec<Handle> {
        let has_workspace_intents = |handle| self.disk.jobs.get(handle).is_some_and(|jobs| !jobs.is_empty());
        let can_move = |run: &Run| {
            run.has_supervisor || run.owes_cleanup || !run.news.is_empty() || run.awaits_proof && run.receipt.is_some()
        };
        self.runs
            .iter()
            .filter(|(handle, run)| can_move(run) || has_workspace_intents(handle))
            .map(|(handle, _)| *handle)
            .collect()
    }
}

impl Run {
    fn saw(&mut self, fact: ChildEvent) {
        self.news.push_back(Observation::Saw(fact));
    }

    pub fn is_at_work(&self) -> bool {
        self.has_tree && self.has_task && !self.is_cut
    }

    fn end_waits(&mut self, child: &Child) {
        for request in self.waits.extract_if(.., |it| child.mailbox.wait.is_none_or(|wait| wait.request != *it)) {
            let handed = child.mailbox.steers.iter().filter(|steer| steer.route == Route::Handed(request));
            for number in handed.filter(|_| child.ended.is_none()).map(|steer| steer.number) {
                let is_new = !self.sent.contains(&number) && self.handed.insert(number);
                assert!(is_new, "{} got message {number} twice", child.handle);
            }
        }
    }

    /// Puts its tools' results into its conversation, unless one of them is still waiting.
    pub fn end_turn(&mut self) -> bool {
        if self.waits.is_empty() {
            self.delivered.extend(&self.handed);
        }
        self.waits.is_empty()
    }

    fn spawn(&mut self) {
        if self.has_supervisor {
            self.has_tree = true;
            self.saw(ChildEvent::ProcessSpawned(process(3)));
        }
    }

    pub fn kill_supervisor(&mut self) {
        if std::mem::take(&mut self.has_supervisor) && !self.is_cut {
            self.news.push_back(Observation::Failed(longest_text("its supervisor died")));
        }
    }

    /// Makes one thing happen to the child. A child that `lingers` seldom ends by itself.
    pub fn advance(&mut self, rng: &mut Rng, now: Timestamp, lingers: bool) {
        if self.is_cut && rng.u8(..4) > 0 {
            self.clean_up(rng);
        } else if self.has_tree && self.has_task {
            // This goes on after the child has been stopped or reported as ended, since the pipe may still hold
            // records.
            self.work(rng, now, lingers);
        } else if self.has_tree && self.was_spawned && !self.is_ready {
            self.start_up(rng);
        }
    }

    fn start_up(&mut self, rng: &mut Rng) {
        match rng.u8(..10) {
            0 => self.news.push_back(Observation::Failed(longest_text("no such model"))),
            1 => self.saw(ChildEvent::ProbeWaiting { tools: longest_text("late") }),
            _ => {
                self.is_ready = true;
                self.saw(ChildEvent::ProbePassed { effort: Some(Effort::Low) });
            }
        }
    }

    fn work(&mut self, rng: &mut Rng, now: Timestamp, lingers: bool) {
        let size = rng.u32(..3);
        let cost = Cost { total: f64::from(size) / 4.0, ..Cost::default() };
        let usage = Usage { input: u64::from(size) * 1000, output: u64::from(size) * 100, cost, ..Usage::default() };
        let text = Some(body(rng)).filter(|_| rng.u8(..5) > 0).map(|body| Said { body, original_bytes: body.bytes });
        let stops = [StopReason::Stop, StopReason::Stop, StopReason::ToolUse, StopReason::Length, StopReason::Error];
        let activity = Activity { kind: ActivityKind::Tool, tool: Some("t".repeat(128)), active_tools: u32::MAX };
        match rng.u8(..22) {
            6..9 | 12 | 13 if lingers && rng.u8(..4) > 0 => {}
            20 => self.saw(ChildEvent::FileTouched(longest_text("a.txt"))),
            21 => self.saw(ChildEvent::ResultSubmitted(body(rng))),
            0..6 => {
                let (stop, error) = (rng.choice(stops).unwrap(), Some(longest_text("503")));
                self.saw(ChildEvent::RequestFinished { usage, text, stop, error, tool_calls: rng.u32(..3) });
            }
            6..9 => self.news.push_back(Observation::Settled { error: None }),
            9 => self.saw(ChildEvent::ActivityObserved { activity, seen_at: now }),
            10 => self.saw(ChildEvent::UsageReported(usage)),
            11 => self.saw(ChildEvent::Noted(Note::DialogCancelled { title: longest_text("sure?") })),
            12 => {
                self.news.push_back(Observation::Failed(longest_text("Pi exited")));
                self.saw(ChildEvent::RequestCut { usage, text });
                self.saw(ChildEvent::StderrKept(body(rng)));
            }
            13 if rng.bool() => self.news.push_back(Observation::Intercepted),
            _ => self.answer_a_steer(rng),
        }
    }

    /// Answers to steers can cross and repeat, but none is false.
    fn answer_a_steer(&mut self, rng: &mut Rng) {
        let Some(&number) = rng.choice(&self.sent) else { return };
        let receipt = rng.choice([SteerReceipt::Queued, SteerReceipt::Delivered, SteerReceipt::Unknown]).unwrap();
        if receipt == SteerReceipt::Delivered {
            self.delivered.insert(number);
        }
        self.saw(ChildEvent::SteerAnswered { number, receipt });
    }

    fn clean_up(&mut self, rng: &mut Rng) {
        if self.has_supervisor && rng.u8(..8) > 0 {
            (self.has_supervisor, self.has_tree, self.receipt) = (false, false, Some(Proof::Receipt));
        }
        let is_owed = std::mem::take(&mut self.owes_cleanup);
        match self.receipt {
            Some(proof) if is_owed | std::mem::take(&mut self.awaits_proof) => {
                let named = vec![Leftover { pid: i32::MAX, name: "p".repeat(32) }; 16];
                self.saw(ChildEvent::CleanupConfirmed { proof, leftovers: Leftovers { count: u32::MAX, named } });
            }
            None if is_owed => {
                let doubt = if self.has_supervisor { Doubt::Overdue } else { Doubt::SupervisorLost };
                self.saw(ChildEvent::CleanupUnconfirmed(doubt));
            }
            _ => {}
        }
    }
}
