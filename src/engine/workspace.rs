//! Requests about a child's files: applying, discarding and undoing its work, its check, and a gated child's schema calls.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::main_loop::Engine;
use super::waiters::State;
use crate::events::{CommitOutcome, Handle, Hash, Keeping, RequestId, Timestamp};
use crate::journal::Bodies;
use crate::projections::{Child, Standing};
use crate::protocol::{Directions, Reply};
use crate::report::{self, Contents, disposal};
use crate::rules::{self, CERTIFICATE_LIFE_MS, Disposal, GateStep, Input, Refusal};
use crate::workspace::gate::{Change, Evidence};
use crate::{protocol, text};

const MAX_ITEMS: usize = 256;

pub enum Action {
    Dispose {
        request: RequestId,
        name: String,
        how: Disposal,
        /// The environment for git.
        env: Option<BTreeMap<String, String>>,
        /// The child that asks, if the session does not.
        lead: Option<Handle>,
        is_for_model: bool,
    },
    Check(Handle),
    /// `token` is what the child gets if this step earns it a certificate.
    Gate {
        handle: Handle,
        step: GateStep,
        token: String,
    },
}

/// The answer is given once the executor has nothing more to do for it.
pub struct Goal {
    handle: Handle,
    question: Question,
}

enum Question {
    Disposal { how: Disposal, is_for_model: bool },
    Check,
    SchemaCall { hypothesis: u32, token: String },
}

pub struct Answer(Goal, Option<Box<Child>>);

#[derive(Deserialize)]
struct Stated {
    evidence: Vec<Evidence>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Named {
    hypothesis_id: u32,
    certificate: Option<String>,
}

/// Checks a schema call's arguments, and stores the long ones.
pub fn prepare(
    handle: Handle,
    tool: protocol::GateTool,
    args: &Value,
    bodies: &Bodies,
    keeping: Keeping,
) -> Result<Action, Refusal> {
    let invalid = |fact: &str| Refusal::invalid(fact, "correct the call; nothing was changed");
    let store = |json: serde_json::Result<String>| bodies.put(&json?, keeping);
    let check = |what: &str, count: usize| match count {
        1..=MAX_ITEMS => Ok(()),
        _ => Err(invalid(&format!("{what} must have from 1 to {MAX_ITEMS} items"))),
    };
    let token = uuid::Uuid::new_v4().simple().to_string();
    let step = match tool {
        protocol::GateTool::Hypothesize => {
            let Stated { evidence } = parse(args)?;
            check("evidence", evidence.len())?;
            if evidence.iter().any(|item| matches!(item, Evidence::FileContains { text, .. } if text.is_empty())) {
                return Err(invalid("file_contains needs a text that is not empty"));
            }
            GateStep::Hypothesize(store(serde_json::to_string(&evidence)).map_err(Refusal::unwritable)?)
        }
        protocol::GateTool::Verify => {
            GateStep::Verify { number: parse::<Named>(args)?.hypothesis_id, token: Hash::of(token.as_bytes()) }
        }
        protocol::GateTool::Commit => {
            let (Named { hypothesis_id: number, certificate }, change) = (parse(args)?, parse::<Change>(args)?);
            check("operations", change.operations.len())?;
            let token = Hash::of(certificate.unwrap_or_default().trim().as_bytes());
            GateStep::Commit {
                number,
                token,
                change: store(serde_json::to_string(&change)).map_err(Refusal::unwritable)?,
            }
        }
        protocol::GateTool::Abort => GateStep::Abort { number: parse::<Named>(args)?.hypothesis_id },
    };
    Ok(Action::Gate { handle, step, token })
}

fn parse<T: DeserializeOwned>(args: &Value) -> Result<T, Refusal> {
    T::deserialize(args).map_err(|error| {
        Refusal::invalid(text::one_line(&error.to_string(), 400), "give each item the fields that its kind needs")
    })
}

impl Engine {
    pub(super) fn act_on_workspace(&mut self, action: Action, now: Timestamp) -> Result<Goal, Refusal> {
        match action {
            Action::Dispose { request, name, how, env, lead, is_for_model } => {
                let handle = rules::find(&self.view, lead, &name)?.handle;
                self.submit(Input::Dispose(handle, how, request), now)?;
                env.into_iter().for_each(|env| self.executor.hold_environment(handle, env));
                Ok(Goal { handle, question: Question::Disposal { how, is_for_model } })
            }
            Action::Check(handle) => {
                self.submit(Input::Check(handle), now).map(|_| Goal { handle, question: Question::Check })
            }
            Action::Gate { handle, step, token } => {
                let named = step.number();
                self.submit(Input::Gate(handle, step), now)?;
                let latest = self.view.handles.get(handle).and_then(|child| child.workspace.hypotheses.last());
                let hypothesis = named.or(latest.map(|it| it.number)).unwrap_or_default();
                Ok(Goal { handle, question: Question::SchemaCall { hypothesis, token } })
            }
        }
    }
}

impl Goal {
    pub fn is_met(&self, state: &State) -> bool {
        !state.executor.has_workspace_intents(self.handle)
    }

    pub fn answer(self, state: &State) -> Answer {
        let child = state.view.handles.get(self.handle).cloned().map(Box::new);
        Answer(self, child)
    }
}

impl Answer {
    pub fn render(self, contents: &dyn Contents) -> Reply {
        let Self(Goal { question, .. }, Some(child)) = self else { return Reply::Ended };
        let said = match question {
            Question::Disposal { how: Disposal::Undo, .. } => disposal::undone(&child, contents),
            Question::Disposal { is_for_model, .. } => disposal::applied(&child, is_for_model, contents),
            Question::SchemaCall { hypothesis, token } => called(&child, hypothesis, &token, contents),
            Question::Check if child.ended.is_some() => None,
            Question::Check => {
                let notes = Vec::from_iter(disposal::after_check(&child, contents));
                return Reply::Proceed { directions: Directions { notes, ..Directions::default() } };
            }
        };
        match said {
            Some(Ok(text)) => Reply::Text { text },
            Some(Err(refusal)) => refusal.into(),
            None => Reply::Ended,
        }
    }
}

fn called(child: &Child, number: u32, token: &str, contents: &dyn Contents) -> Option<Result<String, Refusal>> {
    Some(match &child.workspace.hypothesis(number)?.standing {
        Standing::Open => Ok(format!("hypothesisId: {number}. Call schema_verify next.")),
        Standing::Certified { .. } => Ok(format!(
            "certificate: {token}\nIt allows one schema_commit within {}.",
            text::duration(CERTIFICATE_LIFE_MS)
        )),
        Standing::Refuted(why) => Err(Refusal::conflict(
            format!("no certificate, since the evidence does not hold:\n{}", contents.text(why)),
            "look again, and state a new hypothesis",
        )),
        Standing::Settled(outcome @ CommitOutcome::Committed(_)) => Ok(report::workspace::commit(outcome, contents)),
        Standing::Settled(outcome) => Err(Refusal::conflict(
            report::workspace::commit(outcome, contents),
            "no file was changed; state a new hypothesis to try again",
        )),
        Standing::Aborted => Ok(format!("Hypothesis {number} is aborted.")),
        Standing::Verifying { .. } | Standing::Committing { .. } | Standing::Interrupted => return None,
    })
}
