//! Starts workspace jobs: each child's in order, and each on a thread of its own, since git can take minutes.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::job::Commands;
use super::{Job, supervised};
use crate::events::{ChildEvent, Handle, WorkspaceEvent};
use crate::executor::{Observer, Plan, Signal, off_thread};
use crate::process::RUN_MARKER;
use crate::process::lock::Holder;
use crate::process::supervisor::Go;
use crate::projections::{Child, View, WorkspaceIntent};
use crate::workspace::{Git, environment, lease};

const LEASE_POLL: Duration = Duration::from_millis(100);
const RETRY_PAUSE: Duration = Duration::from_secs(30);

/// What jobs need and the journal must not hold.
#[derive(Default)]
struct JobEnv {
    env: BTreeMap<String, String>,
    trusted_commands: BTreeMap<String, Vec<String>>,
    parent_pid: Option<i32>,
}

struct Queue {
    last: Option<JoinHandle<()>>,
    has_ended: watch::Sender<bool>,
}

#[derive(Default)]
pub struct WorkspaceRunner {
    envs: BTreeMap<Handle, Arc<JobEnv>>,
    queues: BTreeMap<Handle, Queue>,
}

impl WorkspaceRunner {
    pub fn hold_launch_env(&mut self, handle: Handle, plan: &Plan) {
        let (env, trusted_commands) = (plan.invocation.env.clone(), plan.trusted_commands.clone());
        self.envs.insert(handle, Arc::new(JobEnv { env, trusted_commands, parent_pid: plan.parent_pid }));
    }

    pub fn hold_env(&mut self, handle: Handle, env: BTreeMap<String, String>) {
        self.envs.insert(handle, Arc::new(JobEnv { env, ..JobEnv::default() }));
    }

    pub fn catch_up(&mut self, view: &View) {
        let has_needs = |child: &Child| !child.is_terminal() || child.workspace_intents().next().is_some();
        self.envs.retain(|handle, _| view.handles.get(*handle).is_some_and(has_needs));
        self.queues.retain(|handle, queue| {
            queue.has_ended.send_replace(view.handles.get(*handle).is_none_or(|child| child.ended.is_some()));
            queue.last.as_ref().is_some_and(|last| !last.is_finished())
        });
    }

    pub fn dispatch(&mut self, view: &View, child: &Child, intent: WorkspaceIntent, observer: Observer) {
        // After a crash the launch's environment is gone, and the daemon's own must do.
        let own = || Arc::new(JobEnv { env: own_environment(), ..JobEnv::default() });
        let job_env = self.envs.get(&child.handle).cloned().unwrap_or_else(own);
        let context = &observer.context;
        let job = Job::new(
            view,
            child,
            intent,
            &context.layout,
            context.bodies.clone(),
            Git::new(&job_env.env, context.umask),
        );
        let queue = self.queues.entry(child.handle);
        let queue = queue.or_insert_with(|| Queue { last: None, has_ended: watch::Sender::new(child.ended.is_some()) });
        let (earlier, has_ended) = (queue.last.take(), queue.has_ended.subscribe());
        let running = Arc::new(RunningJob { job, job_env, observer, has_ended });
        queue.last = Some(tokio::spawn(async move {
            if let Some(earlier) = earlier {
                earlier.await.ok();
            }
            running.carry_out().await;
        }));
    }
}

fn own_environment() -> BTreeMap<String, String> {
    std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}

struct RunningJob {
    job: Job,
    job_env: Arc<JobEnv>,
    observer: Observer,
    has_ended: watch::Receiver<bool>,
}

/// Runs a job's commands from the job's own thread.
struct Blocking<'a>(&'a RunningJob, tokio::runtime::Handle);

impl Commands for Blocking<'_> {
    fn run_trusted(&self, name: &str, timeout_ms: Option<u64>) -> Result<(), String> {
        self.1.block_on(self.0.run_trusted(name, timeout_ms.map_or(supervised::TIME_LIMIT, Duration::from_millis)))
    }

    fn run(&self, words: &[String], cwd: &Path) -> Result<(), String> {
        self.1.block_on(self.0.run(words, cwd.into(), supervised::TIME_LIMIT))
    }
}

impl RunningJob {
    async fn carry_out(self: Arc<Self>) {
        if self.job.intent == WorkspaceIntent::AcquireLease {
            return self.acquire_lease().await;
        }
        let mut has_failed = false;
        loop {
            match self.perform().await {
                Ok(events) => {
                    for event in events {
                        self.saw(event).await;
                    }
                    return;
                }
                Err(error) if self.job.intent == WorkspaceIntent::PrepareWorktree => {
                    return self.observer.failed(format!("its worktree could not be made: {error}")).await;
                }
                Err(error) if !std::mem::replace(&mut has_failed, true) => {
                    crate::log(format_args!("{:?} of {} failed: {error}", self.job.intent, self.observer.handle));
                    self.observer.signal(Signal::ReleaseFailed(self.observer.handle)).await;
                }
                Err(_) => {}
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Not on the runtime's few blocking threads, which every child's requests need.
    async fn perform(self: &Arc<Self>) -> io::Result<Vec<WorkspaceEvent>> {
        let ((answer, answered), running, runtime) =
            (oneshot::channel(), self.clone(), tokio::runtime::Handle::current());
        let perform = move || answer.send(running.job.perform(&Blocking(&running, runtime))).is_ok();
        std::thread::Builder::new().spawn(perform)?;
        answered.await.map_err(io::Error::other)?
    }

    async fn saw(&self, event: WorkspaceEvent) {
        self.observer.saw(ChildEvent::Workspace(event)).await;
    }

    async fn ended(&self) {
        self.has_ended.clone().wait_for(|has_ended| *has_ended).await.ok();
    }

    async fn run_trusted(&self, name: &str, limit: Duration) -> Result<(), String> {
        let trusted_commands = &self.job_env.trusted_commands;
        let unknown = || {
            format!(
                "it is not among the user's trustedCommands ({})",
                crate::text::nearest(name, trusted_commands.keys().map(String::as_str), 12)
            )
        };
        let words = trusted_commands.get(name).ok_or_else(unknown)?;
        let cwd = self.job.path(self.job.child.directory()).map_err(|error| error.to_string())?;
        self.run(words, cwd, limit).await
    }

    async fn run(&self, words: &[String], cwd: PathBuf, limit: Duration) -> Result<(), String> {
        let (program, args) = words.split_first().ok_or("it is empty")?;
        let (context, mut env) = (&self.observer.context, self.job_env.env.clone());
        if let Some(Ok((place, checkout))) = self.job.child.workspace.work.as_ref().map(|work| self.job.locate(work)) {
            environment::redirect(&mut env, &checkout.root, &place.path());
            env.insert("PI_SUBAGENT_CHECKOUT".into(), checkout.root.display().to_string());
        }
        // The child's marker lets an audit find whatever of this outlives both supervisor and daemon.
        env.insert(RUN_MARKER.into(), self.observer.run.to_string());
        let go = Go { program: program.into(), args: args.to_vec(), cwd, env, umask: context.umask };
        supervised::run(&context.layout.receipts(), &go, limit, self.ended()).await
    }

    async fn acquire_lease(&self) {
        let Child { workspace, supervisor, run, .. } = &self.job.child;
        let (Some(lease), Some(supervisor)) = (&workspace.lease, supervisor.clone()) else { return };
        let file = match self.job.path(&lease.file) {
            Ok(file) => file,
            Err(error) => return self.observer.failed(error.to_string()).await,
        };
        let journal = self.observer.context.layout.dir().to_owned();
        let holder = Holder { journal, run_id: *run, parent_pid: self.job_env.parent_pid, supervisor };
        let mut has_waited = false;
        loop {
            let (file, holder) = (file.clone(), holder.clone());
            match off_thread(move || lease::try_acquire(&file, &holder)).await {
                Ok(true) => return self.saw(WorkspaceEvent::LeaseAcquired).await,
                Ok(false) if !std::mem::replace(&mut has_waited, true) => self.saw(WorkspaceEvent::LeaseAwaited).await,
                Ok(false) => {}
                Err(refusal) => return self.observer.failed(refusal.to_string()).await,
            }
            tokio::select! {
                () = sleep(LEASE_POLL) => {}
                () = self.ended() => return,
            }
        }
    }
}
