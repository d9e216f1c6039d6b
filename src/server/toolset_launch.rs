//! Launches by the other toolsets, in which an agent keeps its name and its grant from one run to the next.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::intake::Intake;
use crate::engine::requests::Action;
use crate::events::{Ending, RequestId, Text};
use crate::launch::Halt;
use crate::projections::{Child, View};
use crate::protocol::{Host, Spelled};
use crate::report::Contents;
use crate::rules::{self, Refusal};
use crate::settings::Toolset;

/// These toolsets' foreground calls have no time limit of their own.
const UNTIL_DONE_MS: u64 = u32::MAX as u64;
/// A parent with one of these shell tools in place of Pi's own can do all that Pi's own can.
const COMPOSITE_TOOLS: [&str; 2] = ["exec", "exec_command"];
const WITHIN_COMPOSITE: [&str; 4] = ["read", "bash", "edit", "write"];

enum Target {
    None,
    Running(String),
    Ended(Box<Child>),
}

impl Intake {
    pub(super) async fn spelled(&self, id: RequestId, spelled: Spelled) -> Result<Action, Halt> {
        let Spelled { toolset, args, mut host, conversation, task_name, or_steer } = spelled;
        let mut args = if let Value::Object(args) = args { args } else { Map::new() };
        let name = task_name.as_deref().map(rules::task_name).transpose()?;
        let resume = args.get("resume").and_then(Value::as_str).map(str::to_owned);
        match self.peek(move |view| target(view, id, resume, or_steer == Some(true))).await? {
            Target::None => {}
            Target::Running(handle) => {
                let steer = json!({ "command": "steer", "id": handle, "message": args.get("prompt") });
                return self.call(id, steer, None, None).await;
            }
            Target::Ended(earlier) => {
                args.insert("resume".into(), earlier.handle.to_string().into());
                for (field, value) in grant(&earlier, &host, &self.shared.contents()) {
                    args.entry(field).or_insert(value);
                }
            }
        }
        if toolset == Toolset::Codex && host.active_tools.iter().any(|tool| COMPOSITE_TOOLS.contains(&tool.as_str())) {
            host.callable_tools.extend(WITHIN_COMPOSITE.map(str::to_owned));
        }
        let mut action = self.call(id, args.into(), Some(Arc::new(host)), conversation).await?;
        if let Action::Launch { join_ms: Some(ms), .. } | Action::Rejoin { join_ms: Some(ms) } = &mut action {
            *ms = UNTIL_DONE_MS;
        }
        if let Action::Launch { resolved, .. } = &mut action {
            for (_, launch, _) in &mut resolved.tasks {
                (launch.name, launch.spelling) = (name.clone().or(launch.name.take()), toolset.into());
            }
        }
        Ok(action)
    }
}

fn target(view: &View, request: RequestId, resume: Option<String>, may_steer: bool) -> Result<Target, Refusal> {
    // A retry goes the way that its original went, which has since changed what the name means.
    if let Some((handle, _)) = view.handles.steered_by(request) {
        return Ok(Target::Running(handle.to_string()));
    }
    let Some(name) = resume.filter(|_| view.handles.launched_by(request).is_none()) else { return Ok(Target::None) };
    let child = rules::find(view, None, &name)?;
    let handle = child.handle;
    match (&child.ended, child.is_terminal()) {
        (None, _) if may_steer => Ok(Target::Running(handle.to_string())),
        (None, _) => {
            Err(Refusal::conflict(format!("{handle} is still running"), "send it a message, or let it end first"))
        }
        (Some(_), false) => Err(Refusal::busy(format!("{handle} is ending just now"), "make the same call again")),
        (Some(_), true) => Ok(Target::Ended(Box::new(child.clone()))),
    }
}

/// What `earlier` was launched with, as launch fields. A role is resolved afresh, so it may have been narrowed.
fn grant(earlier: &Child, host: &Host, contents: &dyn Contents) -> Map<String, Value> {
    let launch = &earlier.launch;
    let model = contents.text(&launch.model);
    let model = host.models.iter().find(|it| it.id == model);
    let effort = launch.effort.map(|effort| effort.to_string());
    let is_unfinished = earlier.ended.as_ref().is_some_and(|ended| ended.ending != Ending::Completed);
    let schema = launch.briefing.result_schema.filter(|_| is_unfinished);
    let tools = contents.text(&launch.tools);
    let fields = [
        ("agent", json!(launch.role)),
        ("tools", json!(launch.role.is_none().then(|| Vec::from_iter(tools.lines())))),
        ("model", json!(model.map(|model| &model.id))),
        ("thinking", json!(effort.filter(|effort| model.is_some_and(|model| model.efforts.contains(effort))))),
        ("isolation", json!(launch.isolation.to_string())),
        ("executionTimeoutMs", json!(launch.execution_timeout_ms)),
        ("resultSchema", json!(schema.map(|body| contents.text(&Text::Spilled(body))))),
    ];
    fields.into_iter().map(|(field, value)| (field.to_owned(), value)).collect()
}
