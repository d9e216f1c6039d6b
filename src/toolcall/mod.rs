//! Turns a model's tool arguments into typed requests, checked as far as they can be without files or the view.

mod fields;
mod launch;
mod schema;
#[cfg(test)]
mod tests;
mod workflow;

use fields::{Fields, restricts};
use schema::{Field, Kind::*, field};
use serde_json::Value;
use strum::VariantNames;
pub use workflow::parse_step;

use crate::base::Refusal;
use crate::events::Delivery;
use crate::protocol::{self, FieldNames, LaunchRequest, MAX_WAIT_MS, WorkflowRequest};

const DEFAULT_WAIT_MS: u64 = 5 * 60_000;

const COMMAND: Field = field("command", Command, "");
/// The fields of the `subagent` tool, besides those of a launch.
const FIELDS: &[Field] = &[
    field("joinTimeoutMs", Integer, ""),
    field("id", Text, "").or(&["handle", "agent_id", "task_id", "target"]),
    field("ids", Names, "").or(&["handles"]),
    field("all", Flag, ""),
    field("timeoutMs", Integer, ""),
    field("message", Text, "").or(&["text"]),
    field("mode", Text, "steer: followUp or inbox"),
];
const MESSAGE_FIELDS: &[Field] = &[
    field("to", Text, "").or(&["recipient", "id"]),
    field("text", Text, "").or(&["message", "content"]),
    field("wait", Flag, ""),
    field("timeoutMs", Integer, ""),
];

fn all_fields() -> Vec<&'static Field> {
    [&COMMAND].into_iter().chain(launch::FIELDS).chain(FIELDS).chain(workflow::FIELDS).collect()
}

#[derive(Debug, PartialEq)]
pub enum Call {
    /// `join_ms` is how long the call waits for the reports, if it says so.
    Run {
        tasks: Vec<LaunchRequest>,
        join_ms: Option<u64>,
    },
    Spawn {
        tasks: Vec<LaunchRequest>,
    },
    Wait {
        names: Vec<String>,
        all: bool,
        timeout_ms: u64,
    },
    Status {
        name: Option<String>,
    },
    Stop {
        name: String,
    },
    Diff {
        name: String,
    },
    Apply {
        name: String,
    },
    Discard {
        name: String,
    },
    Steer {
        name: String,
        message: String,
        delivery: Delivery,
    },
    Workflow(WorkflowRequest),
    Continue {
        names: Vec<String>,
    },
    Help,
}

/// A call of a child's `message` tool.
#[derive(Debug, PartialEq)]
pub struct MessageCall {
    /// To whom, and what.
    pub message: Option<(String, String)>,
    pub wait_ms: Option<u64>,
}

/// Reads a call of the `subagent` tool. Also returns the names of the fields that had no effect.
pub fn parse(args: Value, names: &FieldNames) -> Result<(Call, Vec<String>), Refusal> {
    use protocol::Command;
    let mut fields = Fields::read(args, &all_fields(), names)?;
    let command = fields.word("command", Command::VARIANTS, &[])?.ok_or_else(|| {
        let hint = format!("use one of {}", crate::text::list(Command::VARIANTS));
        Refusal::invalid("command is missing", hint).about_field("command")
    })?;
    let who = &names.0.get("command").cloned().unwrap_or_else(|| Command::to_string(&command));
    let call = match command {
        Command::Run => {
            let join_ms = fields.millis("joinTimeoutMs", MAX_WAIT_MS)?;
            return launch::parse(who, fields).map(|(tasks, ignored)| (Call::Run { tasks, join_ms }, ignored));
        }
        Command::Spawn => return launch::parse(who, fields).map(|(tasks, ignored)| (Call::Spawn { tasks }, ignored)),
        Command::Workflow => return workflow::parse(who, fields).map(|(it, ignored)| (Call::Workflow(it), ignored)),
        Command::Continue => Call::Continue { names: targets(&mut fields)? },
        Command::Help => Call::Help,
        Command::Wait => {
            fields.read_as("joinTimeoutMs", "timeoutMs");
            let timeout_ms = fields.millis("timeoutMs", MAX_WAIT_MS)?.unwrap_or(DEFAULT_WAIT_MS);
            Call::Wait { names: targets(&mut fields)?, all: fields.flag("all")?.unwrap_or(false), timeout_ms }
        }
        Command::Status => Call::Status { name: target(who, &mut fields)? },
        Command::Stop => Call::Stop { name: required_target(who, &mut fields, "the handle to stop")? },
        Command::Diff => Call::Diff { name: required_target(who, &mut fields, "the handle whose changes to show")? },
        Command::Apply => Call::Apply { name: required_target(who, &mut fields, "the handle whose changes to apply")? },
        Command::Discard => {
            Call::Discard { name: required_target(who, &mut fields, "the handle whose changes to delete")? }
        }
        Command::Steer => {
            fields.read_as("prompt", "message");
            Call::Steer {
                name: required_target(who, &mut fields, "the handle to steer")?,
                message: fields.required(who, "message", "the instruction to send")?,
                delivery: fields.word("mode", &["steer", "followUp", "inbox"], &[])?.unwrap_or(Delivery::Steer),
            }
        }
    };
    // A steer cannot change a running child's limits, and must not look as if it had.
    let is_limit = |name: &str, _: &Value| {
        command == Command::Steer && restricts(name) && launch::FIELDS.iter().any(|field| field.name == name)
    };
    Ok((call, fields.finish(who, is_limit)?))
}

/// The children that `id` and `ids` name. A bare number is a handle.
fn targets(fields: &mut Fields) -> Result<Vec<String>, Refusal> {
    let (many, one) = (fields.list("ids", "give a list of handles")?, fields.list("id", "give a handle")?);
    let mut names = Vec::new();
    let mut seen = std::collections::BTreeSet::new();
    for name in many.into_iter().chain(one).flatten() {
        let name = name.parse::<u64>().map_or(name, |number| format!("sa-{number}"));
        names.extend(seen.insert(name.clone()).then_some(name));
    }
    Ok(names)
}

fn target(who: &str, fields: &mut Fields) -> Result<Option<String>, Refusal> {
    let mut names = targets(fields)?;
    if names.len() > 1 {
        let fact = format!("{who} takes one subagent, not {}", names.len());
        return Err(Refusal::invalid(fact, "make one call for each, with its handle in id").about_field("id"));
    }
    Ok(names.pop())
}

fn required_target(who: &str, fields: &mut Fields, meaning: &str) -> Result<String, Refusal> {
    target(who, fields)?.map_or_else(|| fields.required(who, "id", meaning), Ok)
}

pub fn parse_message(args: Value) -> Result<MessageCall, Refusal> {
    let names = FieldNames::default();
    let mut fields = Fields::read(args, &Vec::from_iter(MESSAGE_FIELDS), &names)?;
    let timeout_ms = fields.millis("timeoutMs", MAX_WAIT_MS)?.unwrap_or(DEFAULT_WAIT_MS);
    let wait_ms = fields.flag("wait")?.unwrap_or(false).then_some(timeout_ms);
    let (to, text) = (fields.string("to")?.unwrap_or_else(|| "parent".into()), fields.string("text")?);
    fields.finish("message", |_, _| false)?;
    if text.is_none() && wait_ms.is_none() {
        let refusal = Refusal::invalid("message needs text", "give text, or wait: true to only receive");
        return Err(refusal.about_field("text"));
    }
    Ok(MessageCall { message: text.map(|text| (to, text)), wait_ms })
}
