//! The executor, and the truth about processes and lock files, which outlasts any daemon.
//!
//! It obeys every intent, however wrong, and fails on doing anything twice or too early.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;

use super::world::{body, longest_text, process};
use crate::events::*;
use crate::projections::{Child, Intent, View, intents};
use crate::rules::Observation;

#[derive(Clone, Default)]
pub struct Machine {
    pub runs: BTreeMap<Handle, Run>,
    /// Session files, with the child that has each locked.
    pub locks: Vec<(Text, Handle)>,
    dispatched: BTreeSet<(Handle, Intent)>,
}

#[derive(Clone, Default)]
pub struct Run {
    pub has_supervisor: bool,
    /// Pi, or anything that it started, is alive.
    pub has_tree: bool,
    pub was_spawned: bool,
    pub sent: BTreeSet<u32>,
    pub delivered: BTreeSet<u32>,
    /// Observations on their way to the daemon.
    pub news: VecDeque<Observation>,
    was_supervised: bool,
    is_ready: bool,
    has_task: bool,
    is_cut: bool,
    owes_cleanup: bool,
    awaits_proof: bool,
    receipt: Option<Proof>,
}

impl Machine {
    pub fn catch_up(&mut self, view: &View) {
        let earlier = std::mem::replace(&mut self.dispatched, intents(view));
        for (handle, intent) in self.dispatched.clone().difference(&earlier) {
            self.dispatch(view.handles.get(*handle).unwrap(), *intent);
        }
        // A finished child's driver is dropped, and its lifeline with it.
        for (handle, run) in self.runs.iter_mut().filter(|(_, run)| !run.is_cut) {
            run.is_cut = view.handles.get(*handle).is_none_or(Child::is_terminal);
        }
    }

    fn dispatch(&mut self, child: &Child, intent: Intent) {
        let handle = child.handle;
        let run = self.runs.entry(handle).or_default();
        let once = |done: &mut bool| assert!(!std::mem::replace(done, true), "{intent:?} twice for {handle}");
        match intent {
            Intent::Supervise => {
                once(&mut run.was_supervised);
                run.has_supervisor = true;
                run.saw(ChildEvent::SupervisorStarted(process(2)));
            }
            Intent::Spawn => {
                once(&mut run.was_spawned);
                if let Some(file) = child.launch.conversation.file() {
                    self.take_lock(file, handle);
                }
                self.runs.entry(handle).and_modify(Run::spawn);
            }
            Intent::Submit => {
                once(&mut run.has_task);
                assert!(run.is_ready, "{handle} got its task before it passed the probe");
                run.saw(ChildEvent::TaskAccepted);
            }
            Intent::Steer(number) => {
                assert!(run.has_task, "{handle} was steered before it had its task");
                assert!(run.sent.last() < Some(&number), "steer {number} of {handle} is repeated or out of order");
                run.sent.insert(number);
            }
            Intent::Terminate => (run.is_cut, run.owes_cleanup) = (true, true),
            Intent::AwaitProof => run.awaits_proof = true,
            Intent::Workspace(chore) => panic!("nothing here asks for {chore:?}"),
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
        for run in self.runs.values_mut() {
            run.news.clear();
            (run.is_cut, run.owes_cleanup, run.awaits_proof) = (true, false, false);
        }
    }

    /// Ends what has lost its supervisor: `proof` says whether by a repair or a reboot.
    pub fn end_orphans(&mut self, proof: Proof) {
        for run in self.runs.values_mut().filter(|run| !run.has_supervisor) {
            run.has_tree = false;
            run.receipt.get_or_insert(proof);
        }
    }

    /// The children for which something can happen next.
    pub fn restless(&self) -> Vec<Handle> {
        let can_move = |run: &Run| {
            run.has_supervisor || run.owes_cleanup || !run.news.is_empty() || run.awaits_proof && run.receipt.is_some()
        };
        self.runs.iter().filter(|(_, run)| can_move(run)).map(|(handle, _)| *handle).collect()
    }
}

impl Run {
    fn saw(&mut self, fact: ChildEvent) {
        self.news.push_back(Observation::Saw(fact));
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

    /// One thing happens.
    pub fn advance(&mut self, rng: &mut Rng, now: Timestamp) {
        if self.is_cut && rng.u8(..4) > 0 {
            self.clean_up(rng);
        } else if self.has_tree && self.has_task {
            // Also once it has been told to stop, or been reported as ended: the pipe may still hold more.
            self.work(rng, now);
        } else if self.has_tree && !self.is_ready {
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

    fn work(&mut self, rng: &mut Rng, now: Timestamp) {
        let usage = Usage { input: rng.u64(..3) * 1000, ..Usage::default() };
        let text = Some(body(rng)).filter(|_| rng.u8(..5) > 0).map(|body| Said { body, original_bytes: body.bytes });
        let stops = [StopReason::Stop, StopReason::Stop, StopReason::ToolUse, StopReason::Length, StopReason::Error];
        let activity = Activity { kind: ActivityKind::Tool, tool: Some("t".repeat(128)), active_tools: u32::MAX };
        match rng.u8(..20) {
            0..6 => {
                let (stop, error) = (rng.choice(stops).unwrap(), Some(longest_text("503")));
                self.saw(ChildEvent::RequestFinished { usage, text, stop, error, tool_calls: 0 });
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

    /// Receipts cross and repeat, but none is false.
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
