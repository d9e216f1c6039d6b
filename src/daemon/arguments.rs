//! The `subagent` tool's arguments, checked as far as they can be without files or the view.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use strum::VariantNames;

use super::wire::Command;
use crate::events::Effort;
use crate::rules::Refusal;
use crate::text;

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_TOOLS: usize = 64;
const MINUTE: u64 = 60_000;
const LAUNCH_FIELDS: [&str; 12] = [
    "prompt",
    "tools",
    "model",
    "thinking",
    "cwd",
    "persist",
    "resume",
    "trustProject",
    "startupTimeoutMs",
    "executionTimeoutMs",
    "wake",
    "detach",
];

#[derive(Debug)]
pub enum Call {
    /// `run` has a `join_ms`.
    Launch {
        launch: Box<LaunchArguments>,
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
    },
}

#[derive(Debug)]
pub struct LaunchArguments {
    pub prompt: String,
    pub tools: Option<Vec<String>>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub cwd: Option<String>,
    pub persist: bool,
    pub resume: Option<String>,
    pub trust_project: bool,
    pub wake: Option<bool>,
    pub detach: Option<bool>,
    pub startup_timeout_ms: u64,
    pub execution_timeout_ms: Option<u64>,
}

struct Fields(BTreeMap<String, Value>);

/// `env` is the parent's, for the defaults that it can set.
pub fn parse(args: Value, env: &BTreeMap<String, String>) -> Result<Call, Refusal> {
    let mut fields = Fields(serde_json::from_value(args).unwrap_or_default());
    // Models fill optional fields with these.
    fields.0.retain(|_, value| !value.is_null() && *value != "");
    let commands = "use run, spawn, wait, status, stop or steer";
    let command = fields.take("command", commands)?.ok_or_else(|| Refusal::new("command is missing", commands))?;
    fields.check_names(command)?;
    Ok(match command {
        Command::Run | Command::Spawn => {
            let join_ms = fields.millis("joinTimeoutMs", 10 * MINUTE)?;
            let join_ms = join_ms.or_else(|| from_env(env, "PI_SUBAGENT_FOREGROUND_MS", 10 * MINUTE).ok().flatten());
            let join_ms = (command == Command::Run).then(|| join_ms.unwrap_or(MINUTE));
            Call::Launch { launch: Box::new(launch(&mut fields, env)?), join_ms }
        }
        Command::Wait => {
            let mut names: Vec<String> = fields.take("ids", "give a list of handles")?.unwrap_or_default();
            names.retain(|name| !name.is_empty());
            match fields.string("id")? {
                Some(name) if names.is_empty() => names.push(name),
                Some(name) if !names.contains(&name) => {
                    return Err(Refusal::new("id and ids conflict", "put every handle in ids"));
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
        },
    })
}

fn launch(fields: &mut Fields, env: &BTreeMap<String, String>) -> Result<LaunchArguments, Refusal> {
    let prompt = fields.required("a launch", "prompt", "the task, with all the context the subagent needs")?;
    let (persist, resume) = (fields.flag("persist")?, fields.string("resume")?);
    if persist.is_some() && resume.is_some() {
        return Err(Refusal::new(
            "persist and resume conflict",
            "leave persist out: a resumed session is always saved",
        ));
    }
    let tools: Option<Vec<String>> = fields.take("tools", "give a list of tool names")?;
    if tools.as_ref().is_some_and(|tools| tools.len() > MAX_TOOLS) {
        return Err(Refusal::new(format!("tools has more than {MAX_TOOLS} names"), "give only those the task needs"));
    }
    let effort = |level: String| {
        let hint = format!("use one of {}", text::list(Effort::VARIANTS));
        level.trim().parse().map_err(|_| Refusal::new(format!("unknown thinking level {}", quoted(&level)), hint))
    };
    let startup_timeout_ms = fields.millis("startupTimeoutMs", 5 * MINUTE)?;
    let startup_default = || from_env(env, "PI_SUBAGENT_STARTUP_TIMEOUT_MS", 5 * MINUTE).ok().flatten();
    Ok(LaunchArguments {
        prompt,
        tools,
        model: fields.string("model")?,
        effort: fields.string("thinking")?.map(effort).transpose()?,
        cwd: fields.string("cwd")?,
        persist: persist.unwrap_or(true),
        resume,
        trust_project: fields.flag("trustProject")?.unwrap_or(false),
        wake: fields.flag("wake")?,
        detach: fields.flag("detach")?,
        startup_timeout_ms: startup_timeout_ms.or_else(startup_default).unwrap_or(30_000),
        // Falling back here would silently lift a limit that the user meant to set.
        execution_timeout_ms: match fields.millis("executionTimeoutMs", 120 * MINUTE)? {
            None => from_env(env, "PI_SUBAGENT_TIMEOUT_MS", 120 * MINUTE)?,
            explicit => explicit,
        },
    })
}

fn from_env(env: &BTreeMap<String, String>, name: &str, most: u64) -> Result<Option<u64>, Refusal> {
    let Some(value) = env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    value.parse().ok().filter(|ms| (1..=most).contains(ms)).map(Some).ok_or_else(|| {
        Refusal::new(
            format!("{name} is not a whole number of milliseconds from 1 to {most}"),
            "correct it, or unset it",
        )
    })
}

pub fn quoted(value: &str) -> String {
    format!("{:?}", text::one_line(value, 120))
}

impl Fields {
    fn check_names(&self, command: Command) -> Result<(), Refusal> {
        let allowed = match command {
            Command::Run => [&LAUNCH_FIELDS[..], &["joinTimeoutMs"]].concat(),
            Command::Spawn => LAUNCH_FIELDS.to_vec(),
            Command::Wait => vec!["ids", "all", "timeoutMs"],
            Command::Status | Command::Stop => vec!["id"],
            Command::Steer => vec!["id", "message"],
        };
        // A model that must fill every field says "nothing" like this.
        let is_blank = |value: &Value| *value == false || value.as_array().is_some_and(Vec::is_empty);
        let is_allowed = |name: &str| allowed.contains(&name) || (command == Command::Wait && name == "id");
        match self.0.iter().find(|(name, value)| !is_allowed(name) && !is_blank(value)) {
            Some((name, _)) => Err(Refusal::new(
                format!("{command} does not take {}", quoted(name)),
                format!("it takes {}", text::nearest(name, allowed.iter().copied(), allowed.len())),
            )),
            None => Ok(()),
        }
    }

    fn take<T: for<'a> Deserialize<'a>>(&mut self, name: &str, hint: &str) -> Result<Option<T>, Refusal> {
        let Some(value) = self.0.remove(name) else { return Ok(None) };
        T::deserialize(&value)
            .map(Some)
            .map_err(|_| Refusal::new(format!("{name} cannot be {}", text::one_line(&value.to_string(), 80)), hint))
    }

    fn flag(&mut self, name: &str) -> Result<Option<bool>, Refusal> {
        self.take(name, "use true or false")
    }

    fn string(&mut self, name: &str) -> Result<Option<String>, Refusal> {
        match self.take::<String>(name, "give a string")? {
            Some(text) if text.len() > MAX_TEXT_BYTES => Err(Refusal::new(
                format!("{name} is {} bytes; the limit is 1 MiB", text.len()),
                "put the material in a file, and name the file instead",
            )),
            text => Ok(text.filter(|text| !text.trim().is_empty())),
        }
    }

    fn required(&mut self, who: impl std::fmt::Display, name: &str, meaning: &str) -> Result<String, Refusal> {
        self.string(name)?
            .ok_or_else(|| Refusal::new(format!("{who} needs {name}"), format!("set {name} to {meaning}")))
    }

    fn millis(&mut self, name: &str, most: u64) -> Result<Option<u64>, Refusal> {
        let hint = format!("use a whole number of milliseconds from 1 to {most}, or leave it out");
        match self.take::<f64>(name, &hint)? {
            Some(ms) if ms.fract() != 0.0 || !(1.0..=most as f64).contains(&ms) => {
                Err(Refusal::new(format!("{name} cannot be {ms}"), hint))
            }
            ms => Ok(ms.map(|ms| ms as u64)),
        }
    }
}
