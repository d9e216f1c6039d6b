//! The executor carries out intents and answers with observations. It knows nothing of sled or of clients.

mod display;
mod lifecycle;
mod lifeline;
mod observer;
mod pi;
mod session_lock;
mod spares;
mod streams;
pub mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use display::{Dialog, Display, Terminal};
pub use lifecycle::cleanup_event;
use observer::Observer;
pub use observer::Signal;
#[cfg(test)]
pub use pi::ChildSetup;
use pi::{Driver, DriverCommand, SpareProcess};
pub use pi::{Invocation, Item, Parent, Plan, SpareSpec, Transcript};
use spares::SpareProcesses;
use tokio::sync::{Semaphore, mpsc};
use workspace::WorkspaceRunner;

pub use crate::base::off_thread;
use crate::events::{Ending, Handle, Keeping, Origin, Timestamp};
use crate::journal::{Bodies, Layout};
use crate::projections::{Child, Intent, ProcessIntent, View, WorkspaceIntent, intents};
use crate::report::guidance;

/// What every child's driver shares.
struct ExecutorContext {
    layout: Layout,
    bodies: Bodies,
    signals: mpsc::Sender<Signal>,
    display: Display,
    /// Starting Pi is CPU-bound, so starting more at once than there are cores only makes each miss its deadline.
    cold_starts: Arc<Semaphore>,
    umask: u32,
}

pub struct Executor {
    context: Arc<ExecutorContext>,
    /// What a launch needs and the journal must not hold, such as the environment.
    plans: BTreeMap<Handle, Plan>,
    drivers: BTreeMap<Handle, Driver>,
    /// A spare stays here from its adoption until its child may start, which for a worktree is once that is made.
    adopted: BTreeMap<Handle, SpareProcess>,
    workspaces: WorkspaceRunner,
    dispatched: BTreeSet<(Handle, Intent)>,
    /// Releases that have failed once, and are being retried.
    stuck: BTreeSet<Handle>,
    pub spares: SpareProcesses,
}

impl Executor {
    /// Children are started with `umask`.
    pub fn new(layout: Layout, bodies: Bodies, signals: mpsc::Sender<Signal>, umask: u32) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            context: Arc::new(ExecutorContext {
                layout,
                bodies,
                signals,
                display: Display::default(),
                cold_starts: Arc::new(Semaphore::new(cores)),
                umask,
            }),
            plans: BTreeMap::new(),
            drivers: BTreeMap::new(),
            adopted: BTreeMap::new(),
            workspaces: WorkspaceRunner::default(),
            dispatched: BTreeSet::new(),
            stuck: BTreeSet::new(),
            spares: SpareProcesses::default(),
        }
    }

    pub fn display(&self) -> Display {
        self.context.display.clone()
    }

    pub fn hold_plan(&mut self, handle: Handle, plan: Plan) {
        self.workspaces.hold_launch_env(handle, &plan);
        self.plans.insert(handle, plan);
    }

    /// Keeps the environment for the git commands of the child's next workspace jobs.
    pub fn hold_environment(&mut self, handle: Handle, env: BTreeMap<String, String>) {
        self.workspaces.hold_env(handle, env);
    }

    /// Starts work on each new intent. Every event in `view` must be durable.
    pub fn catch_up(&mut self, view: &View) {
        let is_unfinished = |handle: &Handle| view.handles.get(*handle).is_some_and(|child| !child.is_terminal());
        self.plans.retain(|handle, _| is_unfinished(handle));
        self.drivers
            .retain(|handle, _| is_unfinished(handle) && !view.handles.get(*handle).is_some_and(Child::is_queued));
        self.workspaces.catch_up(view);
        for (run, process) in self.spares.catch_up(&self.context, view) {
            self.adopted.extend(view.handles.by_run(run).map(|child| (child.handle, process)));
        }
        // Dropping a spare stops it.
        self.adopted.retain(|handle, _| view.handles.get(*handle).is_some_and(|child| child.ended.is_none()));
        let owed = intents(view);
        let earlier = std::mem::replace(&mut self.dispatched, owed.clone());
        for (handle, intent) in owed.difference(&earlier) {
            if let Some(child) = view.handles.get(*handle) {
                self.dispatch(view, child, *intent);
            }
        }
    }

    fn start_driver(&mut self, view: &View, child: &Child, spare: Option<SpareProcess>) {
        // The plan is kept, since a child that waits for a usage limit is started again.
        if let Some(mut plan) = self.plans.get(&child.handle).cloned() {
            if child.usage_waits.suspensions > 0 {
                plan.go_on(child, &self.context.bodies);
            }
            workspace::adapt_to_worktree(&mut plan, view, child, &self.context.bodies);
            plan.setup.briefing.instructions.extend(guidance::roster(view, child));
            self.drivers.insert(child.handle, Driver::start(plan, spare, Observer::new(self.context.clone(), child)));
        }
    }

    fn dispatch(&mut self, view: &View, child: &Child, intent: Intent) {
        if intent == Intent::Process(ProcessIntent::Spawn)
            && let Some(spare) = self.adopted.remove(&child.handle)
        {
            self.start_driver(view, child, Some(spare));
        }
        let observer = || Observer::new(self.context.clone(), child);
        let driver = self.drivers.get(&child.handle);
        match (intent, driver) {
            (Intent::Process(ProcessIntent::Supervise), _) => self.start_driver(view, child, None),
            (Intent::Process(ProcessIntent::Spawn), Some(driver)) => driver.send(DriverCommand::Spawn),
            (Intent::Submit, Some(driver))
                if child.usage_waits.suspensions > 0 && child.launch.conversation.file().is_some() =>
            {
                let note = self.context.bodies.put(guidance::AFTER_USAGE_LIMIT, Keeping::InMemory);
                driver.send(DriverCommand::Submit { prompt: note.unwrap_or_default(), recap: None });
            }
            (Intent::Submit, Some(driver)) => {
                driver.send(DriverCommand::Submit {
                    prompt: child.launch.prompt,
                    recap: child.launch.background.filter(|_| matches!(child.launch.origin, Origin::Summary(_))),
                });
            }
            (Intent::Steer(number), Some(driver)) => {
                if let Some(steer) = child.mailbox.get(number) {
                    driver.send(DriverCommand::Steer { number, message: steer.message, launcher: child.launcher() });
                }
            }
            (Intent::Process(ProcessIntent::Terminate), Some(driver)) => {
                let ending = child.ended.as_ref().map(|ended| &ended.ending);
                let settled = matches!(
                    ending,
                    Some(Ending::Completed | Ending::Incomplete(_) | Ending::ProviderFailed(_) | Ending::ResultMissing)
                );
                driver.send(if settled || child.is_suspending() {
                    DriverCommand::Dismiss
                } else {
                    DriverCommand::Stop
                });
            }
            (Intent::Process(ProcessIntent::Terminate), None) => {
                drop(tokio::spawn(observer().processes().confirm_cleanup(child.supervisor.clone())))
            }
            (Intent::Process(ProcessIntent::AwaitProof), _) => {
                drop(tokio::spawn(observer().processes().await_proof(child.supervisor.clone())))
            }
            (Intent::ReleaseLock, _) => {
                tokio::spawn(session_lock::release(observer(), child.launch.conversation.file().cloned()));
            }
            (Intent::Workspace(intent), _) => self.workspaces.dispatch(view, child, intent, observer()),
            // Recovery ends every child that has no driver, so these are never derived.
            (Intent::Process(ProcessIntent::Spawn) | Intent::Submit | Intent::Steer(_), None) => {}
        }
    }

    /// Returns a function that passes JSON to the child's extension, for as long as the child lives.
    pub fn answerer(&self, handle: Handle) -> Option<impl Fn(String) + Send + 'static> {
        let driver = self.drivers.get(&handle)?.clone();
        Some(move |answer| driver.send(DriverCommand::Answer(answer)))
    }

    pub fn mark_stuck(&mut self, handle: Handle) {
        self.stuck.insert(handle);
    }

    pub fn stuck(&self) -> &BTreeSet<Handle> {
        &self.stuck
    }

    pub fn has_workspace_intents(&self, handle: Handle) -> bool {
        self.owed_to(handle).any(|intent| matches!(intent, Intent::Workspace(_)))
    }

    /// Returns the intents under way for the child, apart from releases and removals that are stuck.
    fn owed_to(&self, handle: Handle) -> impl Iterator<Item = Intent> {
        let owed = self
            .dispatched
            .range((handle, Intent::Process(ProcessIntent::Supervise))..)
            .take_while(move |(owner, _)| *owner == handle);
        owed.map(|(_, intent)| *intent).filter(move |intent| !self.is_stuck(handle, *intent))
    }

    fn is_stuck(&self, handle: Handle, intent: Intent) -> bool {
        matches!(
            intent,
            Intent::ReleaseLock | Intent::Workspace(WorkspaceIntent::ReleaseLease | WorkspaceIntent::RemoveWorktree)
        ) && self.stuck.contains(&handle)
    }

    /// Whether anything is under way that a later daemon could not do just as well.
    pub fn is_busy(&self) -> bool {
        self.spares.is_busy()
            || self.dispatched.iter().any(|&(handle, intent)| {
                intent != Intent::Process(ProcessIntent::AwaitProof) && !self.is_stuck(handle, intent)
            })
    }

    /// Returns when the child last showed any sign of life. This bypasses the journal, so it is for display only.
    pub fn last_seen(&self, handle: Handle) -> Option<Timestamp> {
        self.drivers.get(&handle)?.last_seen()
    }
}
