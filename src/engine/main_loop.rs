//! The loop: decide, append, and only then act and answer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};

use super::answers::Answer;
use super::inbox::SentInbox;
use super::mail::{ChildChannel, ConnectionId, Mail, Outbox, Outgoing, Shared};
use super::spares::WarmStart;
use super::waiters::{Goal, State, Waiters};
use super::workflow::{StartRunner, concerns_runners};
use crate::audit::{self, Summary};
use crate::base::Refusal;
use crate::clock;
use crate::events::{ClientId, Event, Handle, RequestId, Seq, Timestamp};
use crate::executor::{Executor, Signal};
use crate::journal::{self, Bodies, Journal, Layout};
use crate::projections::View;
use crate::protocol::{Host, envelope};
use crate::rules::{self, Caller, Changed, Input, Reader, SpareInput};

/// How many inputs of one kind may share a sync, and wait for one.
const BATCH: usize = 256;

struct Connection {
    outbox: Outbox,
    /// Set once a client has said hello.
    inbox: Option<SentInbox>,
    /// Set if this is a child's channel.
    child: Option<Handle>,
}

pub struct Engine {
    /// Runs ahead of the journal within a step. Nothing reads it for a client until the step is synced.
    pub(super) view: View,
    pub(super) executor: Executor,
    pub(super) waiters: Waiters,
    /// For each running child that may launch its own: the Pi that launched it. It holds the environment.
    pub(super) hosts: BTreeMap<Handle, Arc<Host>>,
    pub shared: Shared,
    pub(super) warm_start: WarmStart,
    /// Where each child's requests go. Dropping one closes its channel.
    child_requests: BTreeMap<Handle, (ConnectionId, mpsc::Sender<String>)>,
    new_channels: mpsc::UnboundedSender<ChildChannel>,
    pub(super) start_runner: StartRunner,
    workflow_changes: watch::Sender<()>,
    changed: Changed,
    layout: Layout,
    journal: Journal,
    unsynced: Vec<(Timestamp, Event)>,
    durable: watch::Sender<Seq>,
    connections: BTreeMap<ConnectionId, Connection>,
    awaits_starter: bool,
    jumps: clock::JumpDetector,
    mail: mpsc::Receiver<Mail>,
    signals: mpsc::Receiver<Signal>,
}

impl Engine {
    pub fn new(
        agent_dir: PathBuf,
        layout: Layout,
        journal: Journal,
        view: View,
        umask: u32,
        new_channels: mpsc::UnboundedSender<ChildChannel>,
        start_runner: StartRunner,
    ) -> Self {
        let bodies = Bodies::new(&layout);
        let ((post, mail), (signal, signals)) = (mpsc::channel(BATCH), mpsc::channel(BATCH));
        let (durable, watched) = watch::channel(journal.head().seq);
        let executor = Executor::new(layout.clone(), bodies.clone(), signal, umask);
        let display = executor.display();
        let (workflow_changes, for_runners) = watch::channel(());
        Self {
            view,
            executor,
            waiters: Waiters::default(),
            hosts: BTreeMap::new(),
            warm_start: WarmStart::default(),
            child_requests: BTreeMap::new(),
            new_channels,
            start_runner,
            workflow_changes,
            changed: Changed::default(),
            shared: Shared {
                agent_dir,
                bodies,
                mail: post,
                store: journal.reader(),
                display,
                durable: watched,
                workflow_changes: for_runners,
            },
            layout,
            journal,
            unsynced: Vec::new(),
            durable,
            connections: BTreeMap::new(),
            awaits_starter: true,
            jumps: clock::JumpDetector::start(),
            mail,
            signals,
        }
    }

    pub fn recover(&mut self) -> Result<(), journal::Error> {
        self.submit(audit::takeover(&self.view)?, clock::now()).ok();
        self.finish_step()
    }

    /// Closes the journal after `serve`, or tells every client why it cannot be. Returns the exit code.
    pub async fn finish(&mut self, served: Result<(), journal::Error>) -> i32 {
        let Err(error) = served.and_then(|()| self.close()) else { return 0 };
        let message = format!("cannot write to the subagent journal {}: {error}", self.layout.dir().display());
        crate::log(format_args!("{message}"));
        let tell = |connection: &Connection| {
            let (notify, written) = oneshot::channel();
            connection.outbox.send(Outgoing::Fatal(message.clone(), notify)).ok();
            written
        };
        for written in self.connections.values().map(tell).collect::<Vec<_>>() {
            tokio::time::timeout(Duration::from_millis(500), written).await.ok();
        }
        1
    }

    /// Runs until there is nothing left to do, or the journal cannot be written.
    pub async fn serve(&mut self) -> Result<(), journal::Error> {
        while !self.is_idle() {
            let now = self.now();
            let due = rules::next_due(&self.view)
                .into_iter()
                .chain(self.waiters.next_due())
                .chain(self.warm_start.demand.next_due())
                .min();
            let timer = tokio::time::sleep(Duration::from_millis(due.unwrap_or_default().since(now)));
            tokio::select! {
                biased;
                Some(mail) = self.mail.recv() => self.on_mail(mail),
                Some(signal) = self.signals.recv() => self.on_signal(signal)?,
                () = timer, if due.is_some() => {}
            }
            // Group commit: whatever else has arrived shares the sync.
            for _ in 0..BATCH {
                let Ok(signal) = self.signals.try_recv() else { break };
                self.on_signal(signal)?;
            }
            for _ in 0..BATCH {
                let Ok(mail) = self.mail.try_recv() else { break };
                self.on_mail(mail);
            }
            self.finish_step()?;
        }
        Ok(())
    }

    /// Returns the time. If the clock has jumped, every deadline moves first, so that none passes or lags for that.
    fn now(&mut self) -> Timestamp {
        let (now, jump) = self.jumps.read();
        if let Some(by_ms) = jump {
            self.waiters.shift_deadlines(by_ms);
            self.submit(Input::ClockJumped(by_ms), now).ok();
        }
        now
    }

    fn is_idle(&self) -> bool {
        let has_work = self.executor.is_busy()
            || self.view.handles.unfinished().next().is_some()
            || self.view.workflows.open().any(|it| it.is_running());
        !self.awaits_starter && self.connections.is_empty() && !has_work
    }

    fn close(&mut self) -> Result<(), journal::Error> {
        self.submit(Input::Exit, clock::now()).ok();
        self.sync()?;
        // Only a cache: without it the journal is replayed instead.
        Summary::of(&self.view, self.journal.head(), &self.shared.bodies).save(&self.layout).ok();
        Ok(())
    }

    fn on_ask(&mut self, handle: Handle, request: String) {
        if !self.child_requests.contains_key(&handle) {
            self.open_channel(handle);
        }
        let Some((id, requests)) = self.child_requests.get(&handle) else { return };
        if let Err(mpsc::error::TrySendError::Full(request)) = requests.try_send(request)
            && let Some(request) = envelope::leading_id(&request)
        {
            let refusal = Refusal::busy("too many of your calls are waiting", "make fewer calls at once");
            self.answer(*id, request, Answer::Ready(refusal.into()));
        }
    }

    fn open_channel(&mut self, handle: Handle) {
        let Some(answer) = self.executor.answerer(handle) else { return };
        let ((ask, requests), (outbox, outgoing)) = (mpsc::channel(BATCH), mpsc::unbounded_channel());
        let (id, host) = (ConnectionId::next(), self.hosts.get(&handle).cloned());
        self.new_channels.send(ChildChannel { id, handle, host, requests, outgoing, answer: Box::new(answer) }).ok();
        self.connections.insert(id, Connection { outbox, inbox: None, child: Some(handle) });
        self.child_requests.insert(handle, (id, ask));
    }

    fn answer(&self, to: ConnectionId, request: RequestId, answer: Answer) {
        if let Some(connection) = self.connections.get(&to) {
            connection.outbox.send(Outgoing::Answer(request, answer)).ok();
        }
    }

    pub(super) fn caller_on(&self, connection: ConnectionId) -> Option<Caller> {
        let child = self.connections.get(&connection)?.child;
        child.map(Caller::Child).or_else(|| self.client_on(connection).map(Caller::Session))
    }

    fn client_on(&self, connection: ConnectionId) -> Option<ClientId> {
        Some(self.connections.get(&connection)?.inbox.as_ref()?.reader.client)
    }

    pub(super) fn greet(&mut self, connection: ConnectionId, client: ClientId, now: Timestamp) {
        self.connections
            .entry(connection)
            .and_modify(|it| it.inbox = Some(SentInbox::new(Reader { client, since: now })));
    }

    fn on_mail(&mut self, mail: Mail) {
        let now = self.now();
        match mail {
            Mail::Opened(id, outbox) => {
                drop(self.connections.insert(id, Connection { outbox, inbox: None, child: None }))
            }
            Mail::Cancel(from, call) => self.cancel(from, call, now),
            Mail::Yield(from) => self.waiters.yield_to_input(from),
            Mail::Request { from, id, action, ignored } => {
                let refused = |refusal: Refusal| Goal::Reply(refusal.into());
                let goal = self.act(from, id, action, now).unwrap_or_else(refused);
                self.waiters.add(from, self.caller_on(from), id, goal, ignored);
            }
            Mail::Runner(mail) => self.on_runner_mail(mail, now),
            Mail::Peek(look) => look(&self.view),
            Mail::Closed(id) => {
                self.waiters.forget(id);
                let client = self.client_on(id);
                self.connections.remove(&id);
                let is_connected =
                    |client: &ClientId| self.connections.keys().any(|id| self.client_on(*id) == Some(*client));
                if let Some(client) = client.filter(|client| !is_connected(client)) {
                    self.submit(Input::Disconnect(client), now).ok();
                }
            }
            Mail::StarterLeft => self.awaits_starter = false,
        }
    }

    fn on_signal(&mut self, signal: Signal) -> Result<(), journal::Error> {
        let now = self.now();
        match signal {
            Signal::Observed(handle, observation) => drop(self.submit(Input::Observed(handle, observation), now)),
            Signal::Asked(handle, request) => self.on_ask(handle, request),
            Signal::Process(subject, event) => drop(self.submit(Input::process(subject, event), now)),
            Signal::Spare(run, fact) => self.decide_on_spares([SpareInput::Saw(run, fact)], now),
            Signal::ReleaseFailed(handle) => {
                self.executor.mark_stuck(handle);
                self.changed.note_child(handle);
            }
            Signal::WriteFailed(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Returns what was decided. Only launches and messages can be refused.
    pub(super) fn submit(&mut self, input: Input, now: Timestamp) -> Result<Vec<Event>, Refusal> {
        let decided = rules::step(&mut self.view, Some(input), now)?;
        self.unsynced.extend(decided.iter().map(|event| (now, event.clone())));
        Ok(decided)
    }

    fn sync(&mut self) -> Result<(), journal::Error> {
        if !self.unsynced.is_empty() {
            // This thread runs nothing but the loop, so children are still read while it waits.
            self.unsynced.iter().for_each(|(_, event)| self.changed.note(event));
            if self.unsynced.iter().any(|(_, event)| concerns_runners(event)) {
                self.workflow_changes.send_replace(());
            }
            self.journal.append(&std::mem::take(&mut self.unsynced))?;
            self.durable.send_replace(self.journal.head().seq);
        }
        Ok(())
    }

    fn finish_step(&mut self) -> Result<(), journal::Error> {
        let now = self.now();
        self.unsynced.extend(rules::step(&mut self.view, None, now).into_iter().flatten().map(|event| (now, event)));
        self.advance_spares(now);
        self.sync()?;
        self.executor.catch_up(&self.view);
        let is_unfinished = |handle: &Handle| self.view.handles.get(*handle).is_some_and(|child| !child.is_terminal());
        self.hosts.retain(|handle, _| is_unfinished(handle));
        // A child that is back in the queue gets a new channel with its next Pi.
        let is_queued = |handle: &Handle| self.view.handles.get(*handle).is_some_and(|child| child.is_queued());
        self.child_requests.retain(|handle, _| is_unfinished(handle) && !is_queued(handle));
        let state = State { view: &self.view, executor: &self.executor, now };
        let (contents, affected) = (self.shared.contents(), std::mem::take(&mut self.changed).affected(&self.view));
        for Connection { outbox, inbox, .. } in self.connections.values_mut() {
            if let Some(update) = inbox.as_mut().and_then(|inbox| inbox.update(&state.moment(), &affected, &contents)) {
                outbox.send(Outgoing::Inbox(update)).ok();
            }
        }
        for (to, request, answer) in self.waiters.take_ready(&state) {
            self.answer(to, request, answer);
        }
        Ok(())
    }
}
