//! The fields of a launch, alone or in a batch.

use serde_json::{Value, json};
use strum::VariantNames;

use super::fields::{Fields, from_json_text, is_empty, restricts};
use super::schema::{Field, Kind::*, field, fold};
use crate::base::{ApplyMode, Refusal};
use crate::events::{Effort, Isolation, TaskLimits};
use crate::protocol::{ContextMode, FieldNames, LaunchRequest, MAX_EXECUTION_MS, MAX_STARTUP_MS, ResultSchema, Task};

const MAX_TASKS: usize = 16;
const MAX_TOOLS: usize = 64;

/// The extension replaces the description of `agent` with the list of roles.
pub const FIELDS: &[Field] = &[
    field("prompt", Text, "").or(&["task", "assignment", "brief"]),
    field("agent", Text, "").or(&["subagent_type", "agent_type", "role", "profile"]),
    field("description", Text, "Title, 3-6 words").or(&["title", "label"]),
    field("taskFile", Unlisted, ""),
    field("tasks", Tasks, "Up to 16 at once. Top-level fields are defaults"),
    field("tools", Names, "Default: the role's, else read-only").or(&["allowed_tools"]),
    field("model", Text, "provider/model-id. Default: yours"),
    field("thinking", Text, "off, minimal, low, medium, high, xhigh or max").or(&[
        "effort",
        "reasoning_effort",
        "thinking_level",
    ]),
    field("cwd", Text, "").or(&["workdir", "working_directory", "directory"]),
    field("isolation", Text, "shared, worktree (own checkout, merged back when done) or auto"),
    field("apply", Text, "review: hold a worktree's changes until apply"),
    field("check", Text, "Name of a trusted command that must pass"),
    field("resume", Text, "Ended subagent to give more work, or workflow to rerun"),
    field("context", Text, "fork: start from this conversation"),
    field("resultSchema", Text, "JSON Schema").or(&["schema", "output_schema"]),
    field("limits", Limits, ""),
    field("maxTurns", Unlisted, ""),
    field("persist", Unlisted, ""),
    field("trustProject", Unlisted, ""),
    field("wake", Unlisted, ""),
    field("detach", Unlisted, ""),
    field("startupTimeoutMs", Unlisted, ""),
    field("executionTimeoutMs", Integer, ""),
];

const LIMITS: &[Field] = &[
    field("requests", Integer, "").or(&["turns", "max_turns", "max_requests"]),
    field("toolCalls", Integer, "").or(&["max_tool_calls"]),
    field("costUsd", Integer, "").or(&["max_cost_usd"]),
];

/// Returns the launches, and the names of the fields that were ignored. With `tasks`, the other fields are the
/// defaults of its items.
pub fn parse(who: &str, mut fields: Fields) -> Result<(Vec<LaunchRequest>, Vec<String>), Refusal> {
    let hint = format!("give a list of objects, each with its {}", fields.names.of("prompt"));
    let mut items = match fields.take("tasks").map(from_json_text) {
        None => Vec::new(),
        Some(Value::Array(items)) => items,
        Some(single @ Value::Object(_)) => vec![single],
        Some(other) => return Err(fields.cannot_be("tasks", &other, &hint)),
    };
    items.retain(|item| !(fields.is_filled && is_empty(item)));
    let count = items.len();
    if count == 0 {
        return one(who, fields).map(|(request, ignored)| (vec![request], ignored));
    }
    if count > MAX_TASKS {
        let fact = format!("tasks has {count} items; the limit is {MAX_TASKS}");
        return Err(Refusal::invalid(fact, "split the batch").about_field("tasks"));
    }
    let item = |item: Value| {
        let item = match from_json_text(item) {
            Value::String(prompt) => json!({ "prompt": prompt }),
            item @ Value::Object(_) => item,
            other => return Err(fields.cannot_be("tasks", &other, &hint)),
        };
        let (own, mut defaults) = (Fields::read(item, &super::all_fields(), fields.names)?, fields.clone());
        if own.has("prompt") || own.has("taskFile") {
            defaults.take("prompt");
            defaults.take("taskFile");
        }
        one("a task", own.or(&defaults))
    };
    let numbered = items.into_iter().enumerate();
    let parsed = numbered.map(|(index, own)| item(own).map_err(|refusal| refusal.about_task(index, count)));
    let (requests, ignored): (Vec<_>, Vec<_>) = parsed.collect::<Result<_, _>>()?;
    let ignored: std::collections::BTreeSet<_> = ignored.into_iter().flatten().collect();
    Ok((requests, ignored.into_iter().collect()))
}

pub(super) fn one(who: &str, mut fields: Fields) -> Result<(LaunchRequest, Vec<String>), Refusal> {
    let mut request = LaunchRequest {
        task: task(&mut fields)?,
        description: fields.string("description")?,
        agent: fields.string("agent")?,
        tools: tools(&mut fields)?,
        model: fields.string("model")?.filter(|model| fold(model) != "default"),
        effort: fields.word("thinking", Effort::VARIANTS, &[("none", "off"), ("auto", "default")])?,
        cwd: fields.string("cwd")?,
        persist: fields.flag("persist")?,
        resume: fields.string("resume")?,
        context: fields.word("context", ContextMode::VARIANTS, &[("none", "fresh"), ("new", "fresh")])?,
        isolation: fields.word("isolation", Isolation::VARIANTS, &[("none", "shared"), ("off", "shared")])?,
        apply: fields.word("apply", ApplyMode::VARIANTS, &[("none", "default"), ("manual", "review")])?,
        check: fields.string("check")?.filter(|name| fold(name) != "none"),
        result_schema: fields.take("resultSchema").map(result_schema),
        limits: limits(&mut fields)?,
        trust_project: fields.flag("trustProject")?.unwrap_or(false),
        wake: fields.flag("wake")?,
        detach: fields.flag("detach")?,
        startup_timeout_ms: fields.millis("startupTimeoutMs", MAX_STARTUP_MS)?,
        execution_timeout_ms: fields.millis("executionTimeoutMs", MAX_EXECUTION_MS)?,
        ..LaunchRequest::default()
    };
    // A model that must fill in `context` picks the one that is described as the default.
    request.context.take_if(|it| fields.is_filled && request.resume.is_none() && *it == ContextMode::Session);
    check_conversation(&request)?;
    // In Claude Code, `mode` is a permission mode.
    let is_limit = |name: &str, value: &Value| match name {
        "mode" => value.as_str().is_some_and(|mode| ["plan", "readonly"].contains(&fold(mode).as_str())),
        "joinTimeoutMs" => false,
        // Ignoring a batch inside a batch would drop its work.
        "tasks" => true,
        _ => restricts(name),
    };
    Ok((request, fields.finish(who, is_limit)?))
}

fn task(fields: &mut Fields) -> Result<Task, Refusal> {
    let Some(file) = fields.string("taskFile")? else {
        fields.read_as("message", "prompt");
        let meaning = "the task, with all the context the subagent needs";
        return fields.required("a launch", "prompt", meaning).map(Task::Prompt);
    };
    if fields.string("prompt")?.is_some() {
        let fact = format!("{} and taskFile conflict", fields.names.of("prompt"));
        return Err(Refusal::invalid(fact, "give one of them").about_field("taskFile"));
    }
    Ok(Task::File(file))
}

fn tools(fields: &mut Fields) -> Result<Option<Vec<String>>, Refusal> {
    let tools = fields.list("tools", "give a list of tool names")?;
    if tools.as_ref().is_some_and(|tools| tools.len() > MAX_TOOLS) {
        let fact = format!("tools has more than {MAX_TOOLS} names");
        return Err(Refusal::invalid(fact, "give only those the task needs").about_field("tools"));
    }
    Ok(tools)
}

fn result_schema(value: Value) -> ResultSchema {
    if value.as_str().is_some_and(|word| fold(word) == "none") {
        ResultSchema::None
    } else {
        ResultSchema::Given(value)
    }
}

fn check_conversation(request: &LaunchRequest) -> Result<(), Refusal> {
    let (resumes, is_unsaved) = (request.resume.is_some(), request.persist == Some(false));
    let refuse = |field, fact: &str, hint: &str| Err(Refusal::invalid(fact, hint).about_field(field));
    match request.context {
        _ if resumes && is_unsaved => refuse(
            "persist",
            "persist: false and resume conflict",
            "leave persist out: a resumed session is always saved",
        ),
        Some(ContextMode::Fork) if resumes => refuse("context", "context fork and resume conflict", "give one of them"),
        Some(ContextMode::Fresh) if resumes => {
            refuse("context", "context fresh and resume conflict", "give one of them")
        }
        Some(ContextMode::Fork) if is_unsaved => refuse(
            "persist",
            "context fork and persist: false conflict",
            "leave persist out: a fork starts from a saved copy",
        ),
        Some(ContextMode::Session | ContextMode::Summary) if !resumes => refuse(
            "context",
            "that context needs resume",
            "set resume to a handle, or use context fork for this conversation",
        ),
        _ => Ok(()),
    }
}

fn limits(fields: &mut Fields) -> Result<TaskLimits, Refusal> {
    const COUNTS: &str = "use a whole number from 1, or leave it out";
    let is_count = |number: f64| number.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&number);
    let given = fields.take("limits").map(from_json_text).unwrap_or_else(|| json!({}));
    if !given.is_object() {
        return Err(fields.cannot_be("limits", &given, "give an object, such as {\"requests\": 20}"));
    }
    let names = FieldNames(LIMITS.iter().map(|it| (it.name.to_owned(), format!("limits.{}", it.name))).collect());
    let mut given = Fields::read(given, &Vec::from_iter(LIMITS), &names)?;
    let turns = if fields.has("maxTurns") { fields.number("maxTurns", COUNTS, is_count)? } else { None };
    let requests = given.number("requests", COUNTS, is_count)?.into_iter().chain(turns).reduce(f64::min);
    let limits = TaskLimits {
        requests: requests.map(|count| count as u32),
        tool_calls: given.number("toolCalls", COUNTS, is_count)?.map(|count| count as u32),
        cost_usd: given.number("costUsd", "use a number of dollars above 0, or leave it out", |usd| usd > 0.0)?,
    };
    // Whatever stands in `limits` is meant as a limit.
    match given.finish("limits", |_, _| true)?.first() {
        Some(name) => {
            let fact = format!("limits does not take {name:?}");
            Err(Refusal::invalid(fact, "it takes requests, toolCalls, costUsd").about_field("limits"))
        }
        None => Ok(limits),
    }
}
