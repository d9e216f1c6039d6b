//! The fields of `command: "workflow"`, and the options of a script's `agent()` call.

use serde_json::{Map, Value};

use super::fields::{Fields, from_json_text, restricts};
use super::schema::{Field, Kind::*, field};
use crate::base::Refusal;
use crate::protocol::{FieldNames, LaunchRequest, MAX_TEXT_BYTES, ScriptSource, WorkflowRequest};

const DEFAULT_ROLE: &str = "general";

pub const FIELDS: &[Field] = &[
    field("script", Text, "").or(&["code"]),
    field("scriptPath", Unlisted, "").or(&["script_file"]),
    field("name", Text, "").or(&["workflow", "workflow_name"]),
    field("args", Text, "").or(&["arguments"]),
    field("budget", Unlisted, "").or(&["token_budget"]),
    field("resumeFromRunId", Unlisted, ""),
];

pub fn parse(who: &str, mut fields: Fields) -> Result<(WorkflowRequest, Vec<String>), Refusal> {
    fields.read_as("resumeFromRunId", "resume");
    fields.read_as("id", "resume");
    // As in Claude Code, the first of these counts.
    let sources = [
        fields.string("scriptPath")?.map(ScriptSource::Path),
        fields.string("script")?.map(|script| ScriptSource::Text(without_fence(script))),
        fields.string("name")?.map(ScriptSource::Name),
    ];
    let is_tokens = |count: f64| count >= 1.0 && count.fract() == 0.0;
    let request = WorkflowRequest {
        source: sources.into_iter().flatten().next(),
        args: fields.take("args").map(args).transpose()?,
        resume: fields.string("resume")?,
        token_budget: fields.number("budget", "give a number of output tokens", is_tokens)?.map(|count| count as u64),
        wake: fields.flag("wake")?,
        detach: fields.flag("detach")?,
    };
    if request.source.is_none() && request.resume.is_none() {
        let hint = "give script, scriptPath or name; command \"help\" has the guide and the saved workflows";
        return Err(Refusal::invalid(format!("{who} needs a script"), hint).about_field("script"));
    }
    // A limit on the call would not reach the steps, and must not look as if it had.
    let is_limit = |name: &str, _: &Value| restricts(name) && !["joinTimeoutMs", "timeoutMs"].contains(&name);
    Ok((request, fields.finish(who, is_limit)?))
}

/// Returns the arguments as JSON. Text that begins like JSON and is not would otherwise reach the script as a string.
fn args(given: Value) -> Result<String, Refusal> {
    let refuse = |fact: String, hint: &str| Err(Refusal::invalid(fact, hint).about_field("args"));
    let value = from_json_text(given);
    if let Some(text) =
        value.as_str().filter(|text| text.trim_start().starts_with("{\"") || text.trim_start().starts_with("[\""))
        && let Err(error) = serde_json::from_str::<Value>(text)
    {
        return refuse(format!("args is not valid JSON: {error}"), "correct it, or give plain text");
    }
    match value.to_string() {
        json if json.len() > MAX_TEXT_BYTES => refuse("args is larger than 1 MiB".into(), "name a file in it instead"),
        json => Ok(json),
    }
}

/// Models sometimes wrap a script in a Markdown code fence.
fn without_fence(script: String) -> String {
    let inner = script.trim().strip_prefix("```").and_then(|rest| Some(rest.strip_suffix("```")?.split_once('\n')?.1));
    inner.map(str::to_owned).unwrap_or(script)
}

/// Reads a script's `agent()` call as a launch.
pub fn parse_step(prompt: String, options: Value) -> Result<LaunchRequest, Refusal> {
    let mut given = if let Value::Object(options) = options { options } else { Map::new() };
    for (option, hint) in [("gate", "use check, with the name of a trusted command"), ("tasks", "use parallel()")] {
        if given.contains_key(option) {
            return Err(Refusal::invalid(format!("agent() does not take {option}"), hint));
        }
    }
    given.insert("prompt".into(), prompt.into());
    let own_names = [("agent", "agentType"), ("thinking", "effort"), ("resultSchema", "schema")];
    let names = FieldNames(own_names.iter().map(|(field, own)| ((*field).into(), (*own).into())).collect());
    let (mut request, _) = super::launch::one("agent()", Fields::read(given.into(), &super::all_fields(), &names)?)?;
    if request.persist == Some(false) {
        let fact = "a step cannot have persist: false, since a replay needs its result";
        return Err(Refusal::invalid(fact, "leave persist out").about_field("persist"));
    }
    if request.resume.is_none() {
        request.agent.get_or_insert_with(|| DEFAULT_ROLE.into());
    }
    Ok(request)
}
