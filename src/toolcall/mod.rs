//! The `subagent` tool's arguments, checked as far as they can be without files or the view.

mod fields;
mod launch;

use std::collections::BTreeMap;

use fields::Fields;
pub use fields::MAX_TEXT_BYTES;
pub use launch::{ContextMode, LaunchArguments, Task};
use serde_json::Value;

use crate::events::Delivery;
use crate::protocol::Command;
use crate::rules::Refusal;
use crate::text;

const MINUTE: u64 = 60_000;

type Environment = BTreeMap<String, String>;

#[derive(Debug)]
pub enum Call {
    /// `run` has a `join_ms`.
    Launch {
        tasks: Vec<LaunchArguments>,
        join_ms: Option<u64>,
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
    Steer {
        name: String,
        message: String,
        delivery: Delivery,
    },
}

/// A call of a child's `message` tool.
pub struct MessageCall {
    /// To whom, and what.
    pub message: Option<(String, String)>,
    pub wait_ms: Option<u64>,
}

/// `env` is the parent's, for the defaults that it can set.
pub fn parse(args: Value, env: &Environment) -> Result<Call, Refusal> {
    let mut fields = Fields::of(args);
    let commands = "use run, spawn, wait, status, stop or steer";
    let command = fields.take("command", commands)?.ok_or_else(|| Refusal::invalid("command is missing", commands))?;
    let allowed = match command {
        Command::Run => [&launch::FIELDS[..], &["tasks", "joinTimeoutMs"]].concat(),
        Command::Spawn => [&launch::FIELDS[..], &["tasks"]].concat(),
        Command::Wait => vec!["ids", "all", "timeoutMs", "id"],
        Command::Status | Command::Stop => vec!["id"],
        Command::Steer => vec!["id", "message", "mode"],
    };
    fields.check_names(command, &allowed)?;
    Ok(match command {
        Command::Run | Command::Spawn => {
            let join_ms = fields.millis("joinTimeoutMs", 10 * MINUTE)?;
            let join_ms = join_ms.or_else(|| from_env(env, "PI_SUBAGENT_FOREGROUND_MS", 10 * MINUTE).ok().flatten());
            let join_ms = (command == Command::Run).then(|| join_ms.unwrap_or(MINUTE));
            Call::Launch { tasks: launch::parse(fields, env)?, join_ms }
        }
        Command::Wait => {
            let mut names: Vec<String> = fields.take("ids", "give a list of handles")?.unwrap_or_default();
            names.retain(|name| !name.is_empty());
            match fields.string("id")? {
                Some(name) if names.is_empty() => names.push(name),
                Some(name) if !names.contains(&name) => {
                    return Err(Refusal::invalid("id and ids conflict", "put every handle in ids"));
                }
                _ => {}
            }
            let timeout_ms = fields.millis("timeoutMs", 10 * MINUTE)?.unwrap_or(5 * MINUTE);
            Call::Wait { names, all: fields.flag("all")?.unwrap_or(false), timeout_ms }
        }
        Command::Status => Call::Status { name: fields.string("id")? },
        Command::Stop => Call::Stop { name: fields.required(command, "id", "the handle to stop")? },
        Command::Steer => Call::Steer {
            name: fields.required(command, "id", "the handle to steer")?,
            message: fields.required(command, "message", "the instruction to send")?,
            delivery: fields.word("mode", "mode", &["steer", "followUp", "inbox"])?.unwrap_or(Delivery::Steer),
        },
    })
}

pub fn parse_message(args: Value) -> Result<MessageCall, Refusal> {
    let mut fields = Fields::of(args);
    fields.check_names("message", &["to", "text", "wait", "timeoutMs"])?;
    let timeout_ms = fields.millis("timeoutMs", 10 * MINUTE)?.unwrap_or(5 * MINUTE);
    let wait_ms = fields.flag("wait")?.unwrap_or(false).then_some(timeout_ms);
    let to = fields.string("to")?.unwrap_or_else(|| "parent".into());
    match fields.string("text")? {
        None if wait_ms.is_none() => {
            Err(Refusal::invalid("message needs text", "give text, or wait: true to only receive"))
        }
        text => Ok(MessageCall { message: text.map(|text| (to, text)), wait_ms }),
    }
}

fn from_env(env: &Environment, name: &str, most: u64) -> Result<Option<u64>, Refusal> {
    let Some(value) = env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    value.parse().ok().filter(|ms| (1..=most).contains(ms)).map(Some).ok_or_else(|| {
        Refusal::invalid(
            format!("{name} is not a whole number of milliseconds from 1 to {most}"),
            "correct it, or unset it",
        )
    })
}

pub fn quoted(value: &str) -> String {
    format!("{:?}", text::one_line(value, 120))
}
