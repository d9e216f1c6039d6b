//! Runs one workflow's script: gives it each result in the journal's order, and reports what it asks for next.
//!
//! A first run and a replay are the same loop. A replay merely finds that many results are already there.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::MAX_NAME_BYTES;
use crate::base::{Refusal, off_thread};
use crate::engine::mail::{Mail, Shared};
use crate::engine::workflow::{Replay, RunnerInput, RunnerMail};
use crate::events::*;
use crate::journal::BodyFault;
use crate::projections::{Step, View, Workflow};
use crate::report::{Contents, SEPARATOR};
use crate::rules::workflow::{self as rules, NextAction, ScriptInput, ScriptTurn};
use crate::text;
use crate::workflow::{Call, DIALECT, Delivered, End, FromScript, Mode, Note, ScriptFault, ScriptProcess, ToScript};

/// How often in a row the script's process may be lost before the workflow pauses.
const MAX_RESTARTS: usize = 5;
const MAX_NOTE_BYTES: usize = 400;

/// Why a replay cannot go on.
pub(super) enum Halt {
    /// The workflow has paused or ended, or another replay has taken over.
    Superseded,
    ProcessLost(String),
    Failed(String),
    Blocked(String),
}

impl From<ScriptFault> for Halt {
    fn from(fault: ScriptFault) -> Self {
        match fault {
            ScriptFault::Lost(_) => Self::ProcessLost(fault.to_string()),
            ScriptFault::Unusable(why) => Self::Failed(why),
        }
    }
}

impl From<std::io::Error> for Halt {
    fn from(error: std::io::Error) -> Self {
        Self::Blocked(Refusal::unwritable(error).to_string())
    }
}

pub(super) struct Runner {
    pub shared: Shared,
    pub replay: Replay,
    pub launch: WorkflowLaunch,
    process: ScriptProcess,
    delivered: usize,
    notes: usize,
    /// Whether this process has caught up with the journal, so that losing it is not part of a crash loop.
    has_caught_up: bool,
}

pub fn start(shared: Shared, replay: Replay) {
    tokio::spawn(async move {
        let mut restarts = 0;
        let (halt, why): (fn(Text) -> ScriptInput, _) = loop {
            let (halt, has_caught_up) = match Runner::new(&shared, &replay).await {
                Ok(mut runner) => (runner.run().await.err().unwrap_or(Halt::Superseded), runner.has_caught_up),
                Err(halt) => (halt, false),
            };
            restarts = if has_caught_up { 1 } else { restarts + 1 };
            match halt {
                Halt::Superseded => return,
                Halt::ProcessLost(_) if restarts <= MAX_RESTARTS => {}
                Halt::ProcessLost(why) | Halt::Blocked(why) => break (ScriptInput::Blocked, why),
                Halt::Failed(why) => break (ScriptInput::Failed, why),
            }
        };
        let why = store_text(&shared, why).await;
        send(&shared, &replay, RunnerInput::Script(halt(why))).await.ok();
    });
}

/// On a full disk the beginning of the text must do.
pub(super) async fn store_text(shared: &Shared, why: String) -> Text {
    let bodies = shared.bodies.clone();
    off_thread(move || bodies.put_text(&why).unwrap_or_else(|_| Text::Inline(text::clip(&why, Text::MAX_INLINE_BYTES))))
        .await
}

pub(super) async fn send(shared: &Shared, replay: &Replay, input: RunnerInput) -> Result<(), Refusal> {
    let (reply, decided) = oneshot::channel();
    shared.post(Mail::Runner(RunnerMail { workflow: replay.workflow, epoch: replay.epoch, input, reply })).await;
    decided.await.unwrap_or(Ok(()))
}

async fn peek<T: Send + 'static>(
    shared: &Shared,
    &Replay { workflow, epoch, .. }: &Replay,
    look: impl FnOnce(&View, &Workflow) -> T + Send + 'static,
) -> Result<T, Halt> {
    shared
        .peek(move |view| rules::current(view, workflow, epoch).map(|it| look(view, it)))
        .await
        .ok_or(Halt::Superseded)
}

impl Runner {
    async fn new(shared: &Shared, replay: &Replay) -> Result<Self, Halt> {
        let launch = peek(shared, replay, |_, workflow| workflow.launch.clone()).await?;
        if launch.dialect != DIALECT {
            return Err(Halt::Failed("it was started by a version whose scripts run differently".into()));
        }
        let mut replay = replay.clone();
        let model = launch.model.as_ref().map(|model| shared.contents().text(model));
        if let Some(model) = model.filter(|model| replay.host.models.iter().any(|it| it.id == *model)) {
            let host = Arc::make_mut(&mut replay.host);
            (host.model, host.thinking) = (Some(model), launch.thinking.clone());
        }
        let process = ScriptProcess::start().map_err(ScriptFault::from)?;
        Ok(Self { shared: shared.clone(), replay, launch, process, delivered: 0, notes: 0, has_caught_up: false })
    }

    async fn run(&mut self) -> Result<(), Halt> {
        let mut changes = self.shared.workflow_changes.clone();
        let (contents, launch) = (self.shared.contents(), self.launch.clone());
        let read = move || Ok((contents.body(&launch.script)?, launch.args.map(|it| contents.body(&it)).transpose()?));
        let (source, args) =
            off_thread(read).await.map_err(|fault: BodyFault| Halt::Failed(format!("its script is {fault}")))?;
        let token_budget = self.launch.token_budget;
        let first = self
            .ask(&ToScript::Start { source: &source, args: args.as_deref(), token_budget, mode: Mode::Run })
            .await?;
        self.report(vec![first]).await?;
        loop {
            changes.mark_unchanged();
            let delivered = self.delivered;
            match self.peek(move |view, workflow| rules::next_action(view, workflow, delivered)).await? {
                NextAction::Deliver(steps) => self.deliver(steps).await?,
                NextAction::Load(number) => self.load(number).await?,
                NextAction::Reuse(number, result) => self.settle(number, result).await,
                NextAction::Begin(number) => self.begin(number).await?,
                NextAction::Continue(number, child) => self.carry_on(number, child).await?,
                NextAction::AwaitRepair(child) => return Err(Halt::Blocked(rules::needs_repair(child))),
                NextAction::Wait => {
                    self.has_caught_up = true;
                    changes.changed().await.map_err(|_| Halt::Superseded)?;
                }
            }
        }
    }

    pub(super) async fn peek<T: Send + 'static>(
        &self,
        look: impl FnOnce(&View, &Workflow) -> T + Send + 'static,
    ) -> Result<T, Halt> {
        peek(&self.shared, &self.replay, look).await
    }

    pub(super) async fn settle(&self, number: u32, result: StepResult) {
        send(&self.shared, &self.replay, RunnerInput::Script(ScriptInput::Settle(number, result))).await.ok();
    }

    pub(super) async fn ask(&mut self, message: &ToScript<'_>) -> Result<FromScript, Halt> {
        let reply = self.process.ask(message).await?;
        match reply.unknown_step {
            Some(number) => Err(Halt::Blocked(rules::divergence(self.replay.workflow, number))),
            None => Ok(reply),
        }
    }

    async fn deliver(&mut self, steps: Vec<Step>) -> Result<(), Halt> {
        let mut replies = Vec::new();
        for step in steps {
            let (number, contents) = (step.call.number, self.shared.contents());
            let output_tokens = step.settlement.as_ref().map_or(0, |settlement| settlement.output_tokens);
            let value = off_thread(move || delivered(&step, &contents)).await;
            let value = value.map_err(|fault| Halt::Failed(format!("the result of step {number} is {fault}")))?;
            let reply = self.ask(&ToScript::Deliver { number, value, output_tokens }).await?;
            self.delivered += 1;
            let has_ended = reply.end.is_some();
            replies.push(reply);
            if has_ended {
                break;
            }
        }
        self.report(replies).await
    }

    /// Sends the rules what the script has done.
    async fn report(&mut self, replies: Vec<FromScript>) -> Result<(), Halt> {
        let keeping = self.launch.script.keeping;
        // The words of a session that is not saved must not reach the journal.
        let shown =
            |words: &str, bytes| if keeping == Keeping::OnDisk { text::one_line(words, bytes) } else { String::new() };
        let (mut turn, mut end) = (ScriptTurn::default(), None);
        for reply in replies {
            for Call { number, loads_script, key, label, phase } in reply.calls {
                let kind = if loads_script { StepKind::Script } else { StepKind::Agent };
                let (label, phase) = (shown(&label, MAX_NAME_BYTES), shown(&phase, MAX_NAME_BYTES));
                turn.calls.push(StepCall { number, kind, key: Hash::of(key.as_bytes()), label, phase });
            }
            for note in reply.notes {
                let note = match note {
                    Note::Threw(error) if keeping != Keeping::OnDisk => ScriptNote::Threw(place_of(&error)),
                    Note::Threw(error) => ScriptNote::Threw(shown(&error, MAX_NOTE_BYTES)),
                    _ if keeping != Keeping::OnDisk => continue,
                    Note::Phase(title) => ScriptNote::PhaseBegan(shown(&title, MAX_NAME_BYTES)),
                    Note::Log(line) => ScriptNote::Logged(shown(&line, MAX_NOTE_BYTES)),
                };
                turn.notes.push((self.notes, note));
                self.notes += 1;
            }
            end = reply.end;
        }
        let bodies = self.shared.bodies.clone();
        let store = move |end| match end {
            End::Returned(json) => bodies.put(&json, keeping).map(WorkflowEnding::Returned),
            End::Invalid(why) | End::Failed(why) => {
                bodies.put(&why, keeping).map(Text::Spilled).map(WorkflowEnding::ScriptFailed)
            }
        };
        if let Some(end) = end {
            turn.ending = Some(off_thread(move || store(end)).await?);
        }
        if !turn.calls.is_empty() || !turn.notes.is_empty() || turn.ending.is_some() {
            send(&self.shared, &self.replay, RunnerInput::Script(ScriptInput::Turn(turn))).await.ok();
        }
        Ok(())
    }
}

/// The `line 12` that an error begins with.
fn place_of(error: &str) -> String {
    error
        .split_once(": ")
        .filter(|(place, _)| place.starts_with("line "))
        .map_or("some line", |(place, _)| place)
        .into()
}

fn delivered(step: &Step, contents: &dyn Contents) -> Result<Delivered, BodyFault> {
    Ok(match (step.value(), step.result()) {
        (Some((_, StepValue::Json(body))), _) => Delivered::Json(contents.body(body)?.to_string()),
        (Some((_, StepValue::Report(parts))), _) => Delivered::Text(
            parts.iter().map(|part| contents.body(part)).collect::<Result<Vec<_>, _>>()?.join(SEPARATOR),
        ),
        (_, Some(StepResult::Loaded(script))) => Delivered::Script(contents.body(script)?.to_string()),
        (_, Some(StepResult::Refused(why))) if step.call.kind == StepKind::Script => {
            Delivered::LoadError(contents.text(why))
        }
        _ => Delivered::Failure,
    })
}
