//! Requests about a child's files: the user's apply and discard, and a gated child's schema calls.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::main_loop::Engine;
use super::waiters::State;
use crate::events::{CommitOutcome, Handle, Hash, Keeping, RequestId, Timestamp};
use crate::journal::Bodies;
use crate::projections::{Child, Standing};
use crate::protocol::Reply;
use crate::report::{self, Contents, WorkspaceStatus};
use crate::rules::{self, CERTIFICATE_LIFE_MS, Disposal, GateStep, Input, Refusal};
use crate::workspace::gate::{Change, Evidence};
use crate::{protocol, text};

const MAX_ITEMS: usize = 256;

pub enum Action {
    Dispose {
        request: RequestId,
        name: String,
        how: protocol::Disposal,
        env: BTreeMap<String, String>,
    },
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
    /// The hypothesis and token of a schema call.
    call: Option<(u32, String)>,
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
            Action::Dispose { request, name, how, env } => {
                let handle = rules::find(&self.view, None, &name)?.handle;
                let disposal = match how {
                    protocol::Disposal::Apply => Disposal::Apply { with_markers: false },
                    protocol::Disposal::ApplyWithMarkers => Disposal::Apply { with_markers: true },
                    protocol::Disposal::Discard => Disposal::Discard,
                };
                self.submit(Input::Dispose(handle, disposal, request), now)?;
                self.executor.hold_environment(handle, env);
                Ok(Goal { handle, call: None })
            }
            Action::Gate { handle, step, token } => {
                let named = step.number();
                self.submit(Input::Gate(handle, step), now)?;
                let latest = self.view.handles.get(handle).and_then(|child| child.workspace.hypotheses.last());
                Ok(Goal { handle, call: named.or(latest.map(|it| it.number)).map(|number| (number, token)) })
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
        let said = match self {
            Self(Goal { call: None, .. }, Some(child)) => disposed(&child, contents),
            Self(Goal { call: Some((number, token)), .. }, Some(child)) => called(&child, number, &token, contents),
            Self(_, None) => None,
        };
        match said {
            Some(Ok(text)) => Reply::Text { text },
            Some(Err(refusal)) => refusal.into(),
            None => Reply::Ended,
        }
    }
}

fn disposed(child: &Child, contents: &dyn Contents) -> Option<Result<String, Refusal>> {
    let (workspace, handle) = (report::Workspace::of(child, contents)?, child.handle);
    let kept = |hint: String| {
        let reason = workspace.reason.as_deref().unwrap_or_default();
        Err(Refusal::conflict(format!("nothing of {handle} was applied: {reason}"), hint))
    };
    let place = workspace.patch.as_ref().or(workspace.path.as_ref()).map_or("", String::as_str);
    Some(match workspace.status {
        WorkspaceStatus::Conflict => kept(format!(
            "`/subagents apply {handle} markers` writes colliding lines between conflict markers; the work is in {place}"
        )),
        WorkspaceStatus::Retained if report::workspace::needs_consent(child) => {
            kept(format!("look at {place}; if that is what you want, `/subagents apply {handle}` now applies it"))
        }
        WorkspaceStatus::Retained => kept(format!("put that right and try again; the work is still in {place}")),
        WorkspaceStatus::Lost => kept("run the task again".into()),
        WorkspaceStatus::Unchanged => Ok(format!("{handle} changed nothing, so its worktree was removed.")),
        WorkspaceStatus::Discarded => Ok(format!("The changes of {handle} were discarded.")),
        _ => {
            let notes = report::workspace::extras(child, contents).into_iter().map(|note| format!("\nNote: {note}"));
            Ok(format!("The changes of {handle} were {}.{}", workspace.verdict(), notes.collect::<String>()))
        }
    })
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
