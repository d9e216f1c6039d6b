//! The loop: decide, append, and only then act and answer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};

use super::notices::{self, Reader};
use super::requests::Mail;
use super::spares::Demands;
use super::waiters::{Caller, Goal, State, Waiters};
use crate::audit::{self, Summary};
use crate::events::{ClientId, Event, Handle, Seq, Timestamp};
use crate::executor::{Executor, Signal};
use crate::journal::{self, Bodies, Journal, Layout};
use crate::projections::View;
use crate::protocol::Host;
use crate::rules::{self, Input, Refusal, SpareInput};
use crate::server::child_channel::Tether;
use crate::server::connection;
use crate::server::connection::{ConnectionId, Outbox, Outgoing, Shared};
use crate::server::socket::Listener;
use crate::{clock, files};

/// How many inputs of one kind may share a sync, and wait for one.
const BATCH: usize = 256;

struct Connection {
    outbox: Outbox,
    reader: Option<Reader>,
    /// Set if this is a child's tether.
    child: Option<Handle>,
}

pub struct Engine {
    /// Runs ahead of the journal within a step. Nothing reads it for a client until the step is synced.
    pub(super) view: View,
    pub(super) executor: Executor,
    pub(super) waiters: Waiters,
    /// For each running child that may launch its own: the Pi that launched it. It holds the environment.
    pub(super) hosts: BTreeMap<Handle, Arc<Host>>,
    pub(super) shared: Shared,
    pub(super) demands: Demands,
    tethers: BTreeMap<Handle, Tether>,
    layout: Layout,
    journal: Journal,
    unsynced: Vec<(Timestamp, Event)>,
    durable: watch::Sender<Seq>,
    connections: BTreeMap<ConnectionId, Connection>,
    accepted: u64,
    awaits_starter: bool,
    mail: mpsc::Receiver<Mail>,
    signals: mpsc::Receiver<Signal>,
}

impl Engine {
    pub fn new(agent_dir: PathBuf, layout: Layout, journal: Journal, view: View, umask: u32) -> Self {
        let bodies = Bodies::new(&layout);
        let ((post, mail), (signal, signals)) = (mpsc::channel(BATCH), mpsc::channel(BATCH));
        let (durable, watched) = watch::channel(journal.head().seq);
        let executor = Executor::new(layout.clone(), bodies.clone(), signal, umask);
        let display = executor.display();
        Self {
            view,
            executor,
            waiters: Waiters::default(),
            hosts: BTreeMap::new(),
            demands: Demands::default(),
            tethers: BTreeMap::new(),
            shared: Shared { agent_dir, bodies, mail: post, store: journal.reader(), display, durable: watched },
            layout,
            journal,
            unsynced: Vec::new(),
            durable,
            connections: BTreeMap::new(),
            accepted: 0,
            awaits_starter: true,
            mail,
            signals,
        }
    }

    pub fn recover(&mut self) -> Result<(), journal::Error> {
        self.submit(audit::takeover(&self.view)?, clock::now()).ok();
        self.finish_step()
    }

    /// Returns the exit code.
    pub async fn run(&mut self, listener: Listener) -> i32 {
        self.watch_starter();
        let served = self.serve(&listener).await;
        // First, so that a client which comes now starts a new daemon instead of meeting this one.
        drop(listener);
        let Err(error) = served.and_then(|()| self.close()) else { return 0 };
        let message = format!("cannot write to the subagent journal {}: {error}", self.layout.dir().display());
        crate::log(format_args!("{message}"));
        let tell = |connection: &Connection| {
            let (notify, written) = oneshot::channel();
            connection.outbox.outgoing.send(Outgoing::Fatal(message.clone(), notify)).ok();
            written
        };
        for written in self.connections.values().map(tell).collect::<Vec<_>>() {
            tokio::time::timeout(Duration::from_millis(500), written).await.ok();
        }
        1
    }

    /// The starter closes our stdin once it has connected, or by dying.
    fn watch_starter(&self) {
        let mail = self.shared.mail.clone();
        std::thread::spawn(move || {
            std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
            files::detach(nix::unistd::dup2_stdin).ok();
            mail.blocking_send(Mail::StarterLeft).ok();
        });
    }

    async fn serve(&mut self, listener: &Listener) -> Result<(), journal::Error> {
        while !self.is_idle() {
            let due = rules::next_due(&self.view)
                .into_iter()
                .chain(self.waiters.next_due())
                .chain(self.demands.next_due())
                .min();
            let timer = tokio::time::sleep(Duration::from_millis(due.unwrap_or_default().since(clock::now())));
            tokio::select! {
                biased;
                accepted = listener.accept() => match accepted {
                    Ok((stream, pid)) => self.accept(stream, pid),
                    // Out of descriptors, most likely. That passes as children end.
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                },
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

    fn is_idle(&self) -> bool {
        let has_work = self.executor.is_busy() || self.view.handles.unfinished().next().is_some();
        !self.awaits_starter && self.connections.is_empty() && !has_work
    }

    fn close(&mut self) -> Result<(), journal::Error> {
        self.submit(Input::Exit, clock::now()).ok();
        self.sync()?;
        // Only a cache: without it the journal is replayed instead.
        Summary::of(&self.view, self.journal.head(), &self.shared.bodies).save(&self.layout).ok();
        Ok(())
    }

    fn accept(&mut self, stream: tokio::net::UnixStream, pid: Option<i32>) {
        self.accepted += 1;
        let id = ConnectionId(self.accepted);
        let outbox = connection::open(id, stream, pid, self.shared.clone());
        self.connections.insert(id, Connection { outbox, reader: None, child: None });
    }

    fn on_ask(&mut self, handle: Handle, request: String) {
        if !self.tethers.contains_key(&handle)
            && let Some(answer) = self.executor.answerer(handle)
        {
            self.accepted += 1;
            let id = ConnectionId(self.accepted);
            let (tether, outbox) = Tether::open(id, handle, self.hosts.remove(&handle), answer, self.shared.clone());
            self.connections.insert(id, Connection { outbox, reader: None, child: Some(handle) });
            self.tethers.insert(handle, tether);
        }
        if let Some(tether) = self.tethers.get(&handle) {
            tether.pass(request);
        }
    }

    pub(super) fn caller_on(&self, connection: ConnectionId) -> Option<Caller> {
        let child = self.connections.get(&connection)?.child;
        child.map(Caller::Child).or_else(|| self.client_on(connection).map(Caller::Session))
    }

    fn client_on(&self, connection: ConnectionId) -> Option<ClientId> {
        Some(self.connections.get(&connection)?.reader?.client)
    }

    pub(super) fn greet(&mut self, connection: ConnectionId, client: ClientId, now: Timestamp) {
        self.connections.entry(connection).and_modify(|it| it.reader = Some(Reader { client, since: now }));
    }

    fn on_mail(&mut self, mail: Mail) {
        let now = clock::now();
        match mail {
            Mail::Request { from, id, action } => {
                let refused = |refusal: Refusal| Goal::Reply(refusal.into());
                let goal = self.act(from, id, action, now).unwrap_or_else(refused);
                self.waiters.add(from, self.caller_on(from), id, goal);
            }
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
        match signal {
            Signal::Observed(handle, observation) => {
                drop(self.submit(Input::Observed(handle, observation), clock::now()))
            }
            Signal::Asked(handle, request) => self.on_ask(handle, request),
            Signal::Spare(run, fact) => self.decide_on_spares(SpareInput::Saw(run, fact), clock::now()),
            Signal::ReleaseFailed(handle) => self.executor.mark_stuck(handle),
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
            self.journal.append(&std::mem::take(&mut self.unsynced))?;
            self.durable.send_replace(self.journal.head().seq);
        }
        Ok(())
    }

    fn finish_step(&mut self) -> Result<(), journal::Error> {
        let now = clock::now();
        self.unsynced.extend(rules::step(&mut self.view, None, now).into_iter().flatten().map(|event| (now, event)));
        self.tend_spares(now);
        self.sync()?;
        self.executor.catch_up(&self.view);
        let is_unfinished = |handle: &Handle| self.view.handles.get(*handle).is_some_and(|child| !child.is_terminal());
        self.hosts.retain(|handle, _| is_unfinished(handle));
        self.tethers.retain(|handle, _| is_unfinished(handle));
        let state = State { view: &self.view, executor: &self.executor, now };
        let contents = self.shared.contents();
        for Connection { outbox, reader, .. } in self.connections.values() {
            if let Some(inbox) = reader.map(|reader| notices::inbox(&state, reader, &contents))
                && *outbox.inbox.borrow() != inbox
            {
                outbox.inbox.send_replace(inbox);
            }
        }
        for (to, request, answer) in self.waiters.take_ready(&state) {
            if let Some(connection) = self.connections.get(&to) {
                connection.outbox.outgoing.send(Outgoing::Answer(request, answer)).ok();
            }
        }
        Ok(())
    }
}
