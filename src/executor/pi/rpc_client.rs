//! The RPC client for one child. It sends commands, reads records, and passes observations to the daemon's loop.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Plan;
use super::abort::{Aborts, Next};
use super::dialogs::{Closed, Dialogs};
use super::handshake::{self, Handshake, Step};
use super::progress::{LastSeen, Tracker};
use super::records::{self, Record};
use super::steering::{SteerUpdate, Steers};
use crate::events::{Body, ChildEvent, ChildMessage, Delivery, Note, Party, SteerReceipt};
use crate::executor::display::Feed;
use crate::executor::streams::CommandWriter;
use crate::executor::{Observer, Signal, off_thread};
use crate::report::guidance;
use crate::rules::Observation;
use crate::text::{self, json_lines::Line};

/// Without this prefix, Pi would take a task that begins with `/` for a command, a skill or a template.
pub const TASK_ENVELOPE: &str = "Task:\n";
/// The child extension's command, which takes the daemon's answers.
const ANSWER: &str = "pi-subagents-answer";
const MAX_NOTES: usize = 16;
/// A longer line is parsed on another thread.
const LARGE_LINE_BYTES: usize = 256 * 1024;

/// Says why a command was sent, and so what its response means.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Check,
    Task,
    WhetherBusy,
    WhyAborted,
    CarryOn,
    Steer(u32),
}

pub struct RpcClient {
    observer: Observer,
    commands: Option<CommandWriter>,
    pending: Vec<(String, Purpose)>,
    sent_count: u64,
    handshake: Option<Handshake>,
    has_task: bool,
    tracker: Tracker,
    steers: Steers,
    aborts: Aborts,
    notes: usize,
    feed: Option<Arc<Feed>>,
    pub dialogs: Dialogs,
}

impl RpcClient {
    pub fn begin(plan: &Plan, commands: CommandWriter, observer: Observer, last_seen: LastSeen) -> Self {
        let (handshake, first) = Handshake::begin(plan);
        let mut rpc = Self {
            tracker: Tracker::new(observer.clone(), last_seen),
            dialogs: Dialogs::new(observer.context.display.clone()),
            feed: None,
            observer,
            commands: Some(commands),
            pending: Vec::new(),
            sent_count: 0,
            handshake: Some(handshake),
            has_task: false,
            steers: Steers::default(),
            aborts: Aborts::default(),
            notes: 0,
        };
        rpc.ask(Purpose::Check, first);
        rpc
    }

    pub fn is_starting(&self) -> bool {
        self.handshake.is_some()
    }

    fn ask(&mut self, purpose: Purpose, mut command: Value) {
        self.sent_count += 1;
        let id = self.sent_count.to_string();
        command["id"] = id.clone().into();
        self.pending.push((id, purpose));
        self.send(command);
    }

    fn send(&self, command: Value) {
        if let Some(commands) = &self.commands {
            commands.send(command);
        }
    }

    pub async fn submit(&mut self, prompt: Body, recap: Option<Body>) {
        self.feed = Some(Arc::new(self.observer.context.display.feed(self.observer.handle)));
        let parts: Result<Vec<_>, _> =
            [prompt].iter().chain(&recap).map(|it| self.observer.context.bodies.get(it)).collect();
        match parts.map(|parts| parts.join("\n\n")) {
            Ok(task) => {
                self.ask(Purpose::Task, json!({ "type": "prompt", "message": format!("{TASK_ENVELOPE}{task}") }))
            }
            Err(fault) => self.observer.failed(format!("its stored prompt is {fault}")).await,
        }
    }

    pub async fn steer(&mut self, number: u32, message: ChildMessage, launcher: Party) {
        let Ok(text) = self.observer.context.bodies.get(&message.body) else {
            return self.receipts([(number, SteerReceipt::Undelivered)]).await;
        };
        let text = guidance::to_child(&message, launcher, &text);
        self.steers.sent(number, &text);
        let command = if message.delivery == Delivery::FollowUp { "follow_up" } else { "steer" };
        self.ask(Purpose::Steer(number), json!({ "type": command, "message": text }));
    }

    /// Passes the daemon's answer to the child's extension. Pi runs an extension's command at once, whatever the model
    /// is doing.
    pub fn answer(&self, answer: &str) {
        self.send(json!({ "type": "prompt", "message": format!("/{ANSWER} {answer}") }));
    }

    pub async fn receipts(&self, receipts: impl IntoIterator<Item = SteerUpdate>) {
        for (number, receipt) in receipts {
            self.observer.saw(ChildEvent::SteerAnswered { number, receipt }).await;
        }
    }

    /// Closes the child's stdin.
    pub fn close_stdin(&mut self) {
        self.commands = None;
    }

    pub async fn record_last_activity(&mut self) {
        self.tracker.record_last_activity().await;
    }

    pub async fn note(&mut self, note: Note) {
        self.notes += 1;
        if self.notes <= MAX_NOTES {
            self.observer.saw(ChildEvent::Noted(note)).await;
        }
    }

    pub async fn close_dialog(&mut self, Closed { response, missed }: Closed) {
        self.send(response);
        if let Some(title) = missed.filter(|_| self.notes < MAX_NOTES) {
            let title = self.observer.text(&title).await;
            self.note(Note::DialogCancelled { title }).await;
        }
    }

    /// `is_last` is false while more lines are waiting. Their activity would replace this line's, so it is not
    /// recorded.
    pub async fn on_line(&mut self, line: Line, is_last: bool) {
        let feed = self.feed.clone();
        let read = move |line: &str| {
            feed.inspect(|feed| feed.show(line));
            records::parse(line)
        };
        let record = match line {
            Line::TooLong { bytes } => return self.note(Note::LineSkipped { bytes }).await,
            Line::Text(line) if line.len() > LARGE_LINE_BYTES => off_thread(move || read(&line)).await,
            Line::Text(line) => read(&line),
        };
        if let Some(record) = record {
            self.on_record(record).await;
        }
        if is_last {
            self.tracker.record_activity().await;
        }
    }

    async fn on_record(&mut self, record: Record) {
        match record {
            Record::Response { id, result } => {
                if let Some(at) = self.pending.iter().position(|(sent, _)| *sent == id) {
                    let (_, purpose) = self.pending.remove(at);
                    self.on_response(purpose, result).await;
                }
            }
            // Pi reads no input while it starts, so a dialog before the task is cancelled.
            Record::Dialog(question) if self.feed.is_none() => self.close_dialog(question.close(None)).await,
            Record::Dialog(question) => {
                if let Some(closed) = self.dialogs.open(self.observer.handle, question) {
                    self.close_dialog(closed).await;
                }
            }
            Record::CustomEntry { kind, data } => {
                let handshake = self.handshake.as_mut().filter(|_| kind == handshake::PROBE);
                if let Some(missing) = handshake.and_then(|handshake| handshake.on_probe_entry(data)) {
                    let tools = self.observer.text(&text::list(missing)).await;
                    self.observer.saw(ChildEvent::ProbeWaiting { tools }).await;
                }
            }
            Record::Asked(request) => self.observer.signal(Signal::Asked(self.observer.handle, request)).await,
            Record::Queues(queues) => self.steers.on_queues(&queues),
            Record::UserMessage(message) => {
                let delivered = self.steers.on_user_message(&message);
                self.receipts(delivered).await;
            }
            Record::Progress(progress) => {
                if self.aborts.on_progress(&progress) {
                    self.ask(Purpose::WhyAborted, json!({ "type": "get_state" }));
                }
                self.tracker.on(progress).await;
            }
            // A run that one of the child's extensions started before the task is not the task.
            Record::Settled | Record::Aborted if !self.has_task => {}
            Record::Aborted if self.aborts.on_abort() => self.ask(Purpose::WhyAborted, json!({ "type": "get_state" })),
            Record::Settled | Record::Aborted => self.settle().await,
        }
    }

    async fn settle(&mut self) {
        self.aborts = Aborts::default();
        let stranded = self.steers.on_settled();
        self.receipts(stranded).await;
        let error = match self.tracker.error.take() {
            Some(error) => Some(self.observer.text(&error).await),
            None => None,
        };
        self.observer.observe(Observation::Settled { error }).await;
    }

    async fn on_response(&mut self, purpose: Purpose, result: Result<Value, String>) {
        match (purpose, result) {
            (Purpose::Check, result) => match self.handshake.as_mut().map(|handshake| handshake.on_response(result)) {
                Some(Ok(Step::Send(command))) => self.ask(Purpose::Check, command),
                Some(Ok(Step::Passed(effort))) => {
                    self.handshake = None;
                    self.observer.saw(ChildEvent::ProbePassed { effort }).await;
                }
                Some(Err(reason)) => self.observer.failed(reason).await,
                None => {}
            },
            (Purpose::Task, Ok(data)) => {
                self.has_task = true;
                self.observer.saw(ChildEvent::TaskAccepted).await;
                // An input hook consumed the task. Unless that hook started a run, the child will never settle.
                if data["disposition"] == "handled" {
                    self.ask(Purpose::WhetherBusy, json!({ "type": "get_state" }));
                }
            }
            (Purpose::Task, Err(error)) => {
                let reason = self.observer.text(&format!("the child refused the task: {error}")).await;
                self.observer.observe(Observation::Failed(reason)).await;
            }
            (Purpose::WhetherBusy, Ok(state)) if state["isStreaming"] == true => {}
            (Purpose::WhetherBusy, _) => self.observer.observe(Observation::Intercepted).await,
            (Purpose::WhyAborted, state) => match self.aborts.on_state(&state.unwrap_or_default()) {
                Next::Wait => {}
                Next::Settle => self.settle().await,
                Next::CarryOn => self.ask(Purpose::CarryOn, Aborts::carry_on()),
            },
            (Purpose::CarryOn, Ok(data)) if data["disposition"] != "handled" => {}
            (Purpose::CarryOn, _) => self.settle().await,
            (Purpose::Steer(number), result) => {
                let receipt = self.steers.on_response(number, &result);
                self.receipts(receipt).await;
            }
        }
    }

    /// Call this once the child's output has been read to its end.
    pub async fn conclude(&mut self) {
        self.tracker.salvage().await;
        for closed in self.dialogs.abandon() {
            self.close_dialog(closed).await;
        }
        let stranded = self.steers.on_settled();
        self.receipts(stranded).await;
    }
}
