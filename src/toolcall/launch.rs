//! The fields of a launch, alone or in a batch.

use serde_json::Value;
use strum::{EnumString, VariantNames};

use super::fields::Fields;
use super::{Environment, MINUTE, from_env};
use crate::events::{Effort, Isolation, TaskLimits};
use crate::launch::result_schema;
use crate::rules::Refusal;

const MAX_TASKS: usize = 16;
const MAX_TOOLS: usize = 64;
const TASK_FIELDS: [&str; 2] = ["prompt", "taskFile"];
pub const FIELDS: [&str; 18] = [
    "prompt",
    "taskFile",
    "agent",
    "tools",
    "model",
    "thinking",
    "cwd",
    "persist",
    "resume",
    "context",
    "isolation",
    "resultSchema",
    "limits",
    "trustProject",
    "startupTimeoutMs",
    "executionTimeoutMs",
    "wake",
    "detach",
];

#[derive(Debug)]
pub enum Task {
    Prompt(String),
    File(String),
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ContextMode {
    Session,
    Summary,
    Auto,
    Fork,
}

#[derive(Debug)]
pub struct LaunchArguments {
    pub task: Task,
    pub agent: Option<String>,
    pub tools: Option<Vec<String>>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub cwd: Option<String>,
    pub persist: bool,
    pub resume: Option<String>,
    pub context: Option<ContextMode>,
    pub isolation: Option<Isolation>,
    pub result_schema: Option<Value>,
    pub limits: TaskLimits,
    pub trust_project: bool,
    pub wake: Option<bool>,
    pub detach: Option<bool>,
    pub startup_timeout_ms: u64,
    pub execution_timeout_ms: Option<u64>,
}

/// With `tasks`, the other fields are defaults for its items.
pub fn parse(mut fields: Fields, env: &Environment) -> Result<Vec<LaunchArguments>, Refusal> {
    let items: Vec<serde_json::Map<_, _>> =
        fields.take("tasks", "give a list of objects, each with a prompt")?.unwrap_or_default();
    let count = items.len();
    if count == 0 {
        return Ok(vec![one(fields, env)?]);
    }
    if count > MAX_TASKS {
        return Err(Refusal::invalid(format!("tasks has {count} items; the limit is {MAX_TASKS}"), "split the batch"));
    }
    let item = |own: Fields| {
        own.check_names("a task", &FIELDS)?;
        let mut merged = fields.clone();
        if TASK_FIELDS.iter().any(|name| own.0.contains_key(*name)) {
            merged.0.retain(|name, _| !TASK_FIELDS.contains(&name.as_str()));
        }
        merged.0.extend(own.0);
        one(merged, env)
    };
    let numbered = items.into_iter().map(|own| Fields::of(own.into())).enumerate();
    numbered.map(|(index, own)| item(own).map_err(|refusal| refusal.about_task(index, count))).collect()
}

fn one(mut fields: Fields, env: &Environment) -> Result<LaunchArguments, Refusal> {
    let task = match fields.string("taskFile")? {
        None => {
            Task::Prompt(fields.required("a launch", "prompt", "the task, with all the context the subagent needs")?)
        }
        Some(file) if fields.string("prompt")?.is_none() => Task::File(file),
        Some(_) => return Err(Refusal::invalid("prompt and taskFile conflict", "give one of them")),
    };
    let (persist, resume) = (fields.flag("persist")?, fields.string("resume")?);
    let context = fields.word("context", "context", ContextMode::VARIANTS)?;
    check_conversation(persist, resume.is_some(), context)?;
    let tools: Option<Vec<String>> = fields.take("tools", "give a list of tool names")?;
    if tools.as_ref().is_some_and(|tools| tools.len() > MAX_TOOLS) {
        return Err(Refusal::invalid(
            format!("tools has more than {MAX_TOOLS} names"),
            "give only those the task needs",
        ));
    }
    let startup_timeout_ms = fields.millis("startupTimeoutMs", 5 * MINUTE)?;
    let startup_default = || from_env(env, "PI_SUBAGENT_STARTUP_TIMEOUT_MS", 5 * MINUTE).ok().flatten();
    Ok(LaunchArguments {
        task,
        agent: fields.string("agent")?,
        tools,
        model: fields.string("model")?,
        effort: fields.word("thinking", "thinking level", Effort::VARIANTS)?,
        cwd: fields.string("cwd")?,
        persist: persist.unwrap_or(true),
        resume,
        context,
        isolation: fields.word("isolation", "isolation", Isolation::VARIANTS)?,
        result_schema: fields.0.remove("resultSchema").map(result_schema::check).transpose()?,
        limits: limits(&mut fields)?,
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

fn check_conversation(persist: Option<bool>, resumes: bool, context: Option<ContextMode>) -> Result<(), Refusal> {
    let (fact, hint) = match context {
        _ if resumes && persist.is_some() => {
            ("persist and resume conflict", "leave persist out: a resumed session is always saved")
        }
        Some(ContextMode::Fork) if resumes => ("context fork and resume conflict", "give one of them"),
        Some(ContextMode::Fork) if persist == Some(false) => {
            ("context fork and persist: false conflict", "leave persist out: a fork starts from a saved copy")
        }
        Some(ContextMode::Session | ContextMode::Summary) if !resumes => {
            ("that context needs resume", "set resume to a handle, or use context fork for this conversation")
        }
        _ => return Ok(()),
    };
    Err(Refusal::invalid(fact, hint))
}

fn limits(fields: &mut Fields) -> Result<TaskLimits, Refusal> {
    let given: Option<serde_json::Map<_, _>> = fields.take("limits", "give an object, such as {\"requests\": 20}")?;
    let mut given = Fields::of(given.unwrap_or_default().into());
    given.check_names("limits", &["requests", "toolCalls", "costUsd"])?;
    let mut number = |name: &str, hint: &str, is_valid: &dyn Fn(f64) -> bool| match given.take(name, hint)? {
        Some(number) if !is_valid(number) => Err(Refusal::invalid(format!("limits.{name} cannot be {number}"), hint)),
        number => Ok(number),
    };
    let is_count = |number: f64| number.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&number);
    let counts = "use a whole number from 1, or leave it out";
    Ok(TaskLimits {
        requests: number("requests", counts, &is_count)?.map(|count| count as u32),
        tool_calls: number("toolCalls", counts, &is_count)?.map(|count| count as u32),
        cost_usd: number("costUsd", "use a number of dollars above 0, or leave it out", &|dollars| dollars > 0.0)?,
    })
}
