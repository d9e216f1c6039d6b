//! A driver is the task that runs one child. This file gets the child's Pi started, warm or cold, and `run` takes over.

use tokio::sync::mpsc;

use super::progress::LastSeen;
use super::run::drive;
use super::{Plan, Seed, SpareProcess, session};
use crate::events::{Body, ChildEvent, ChildMessage, Party, ProcessId, Timestamp};
use crate::executor::{Observer, off_thread};
use crate::process::lock;
use crate::projections::ProcessEvent;

pub enum DriverCommand {
    Spawn,
    Submit {
        prompt: Body,
        recap: Option<Body>,
    },
    Steer {
        number: u32,
        message: ChildMessage,
        launcher: Party,
    },
    /// The daemon's answer to something that the child's extension asked.
    Answer(String),
    /// The child has finished, and may shut down by itself.
    Dismiss,
    Stop,
}

#[derive(Clone)]
pub struct Driver {
    commands: mpsc::UnboundedSender<DriverCommand>,
    last_seen: LastSeen,
}

impl Driver {
    pub fn start(plan: Plan, spare: Option<SpareProcess>, observer: Observer) -> Self {
        let (commands, inbox) = mpsc::unbounded_channel();
        let last_seen = LastSeen::default();
        match spare {
            Some(spare) => tokio::spawn(take_over(plan, spare, observer, inbox, last_seen.clone())),
            None => tokio::spawn(start_cold(plan, observer, inbox, last_seen.clone())),
        };
        Self { commands, last_seen }
    }

    pub fn send(&self, command: DriverCommand) {
        self.commands.send(command).ok();
    }

    pub fn last_seen(&self) -> Option<Timestamp> {
        self.last_seen.last()
    }
}

pub(super) type DriverInbox = mpsc::UnboundedReceiver<DriverCommand>;

/// Runs the child in a spare, whose supervisor is already on record as the child's.
async fn take_over(
    mut plan: Plan,
    spare: SpareProcess,
    observer: Observer,
    mut inbox: DriverInbox,
    last_seen: LastSeen,
) {
    plan.setup.moved_env = spare.spec.moved_env(&plan);
    // A spare moves by switching to a session file whose header names the worktree.
    let stays = plan.setup.moved_env.is_none();
    plan.seed = (!stays).then(|| Seed::Entries("".into()));
    match spare.hand_over().await {
        Some((started, process)) if lock_session(&plan, &observer, &started.supervisor, &mut inbox, stays).await => {
            observer.processes().report(ProcessEvent::Spawned(process.clone())).await;
            return drive(plan, started, Some(process), observer, inbox, last_seen).await;
        }
        Some(_) => {}
        None => observer.failed("Pi died as it was given the task".into()).await,
    }
    // The supervisor's identity is not needed, since its lock file also shows whether it is alive.
    observer.processes().confirm_cleanup(None).await;
}

async fn start_cold(plan: Plan, observer: Observer, mut inbox: DriverInbox, last_seen: LastSeen) {
    let processes = observer.processes();
    let supervisor = match processes.supervise().await {
        Ok(supervisor) => supervisor,
        Err(reason) => return observer.failed(format!("its supervisor could not start: {reason}")).await,
    };
    if !lock_session(&plan, &observer, &supervisor.id, &mut inbox, false).await {
        return processes.abandon(supervisor).await;
    }
    let go = plan.go(observer.run, observer.context.umask);
    // The only command that can come before Pi has started is to stop.
    if let Some(started) = processes.spawn(supervisor, &go, inbox.recv()).await {
        drive(plan, started, None, observer, inbox, last_seen).await;
    }
}

/// Waits for the command to spawn, and takes the session lock. Returns false if the child has ended instead.
async fn lock_session(
    plan: &Plan,
    observer: &Observer,
    supervisor: &ProcessId,
    inbox: &mut DriverInbox,
    pi_creates_file: bool,
) -> bool {
    let Some(DriverCommand::Spawn) = inbox.recv().await else { return false };
    if let Some(file) = plan.session_file.clone() {
        let holder = lock::Holder {
            journal: observer.context.layout.dir().to_owned(),
            run_id: observer.run,
            parent_pid: plan.parent_pid,
            supervisor: supervisor.clone(),
        };
        let (seed, cwd) = (plan.seed.clone(), plan.invocation.cwd.clone());
        // A spare that stays in its session insists on creating the file itself.
        let take = move || {
            if pi_creates_file {
                session::lock(&file, &holder)
            } else {
                session::take(&file, &holder, seed.as_ref(), &cwd)
            }
        };
        if let Err(refusal) = off_thread(take).await {
            observer.failed(refusal.to_string()).await;
            return false;
        }
        observer.saw(ChildEvent::LockAcquired).await;
    }
    true
}
