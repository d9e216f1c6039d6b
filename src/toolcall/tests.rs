use serde_json::{Value, json};

use super::*;
use crate::protocol::ContextMode;

fn read(args: Value) -> Result<(Call, Vec<String>), Refusal> {
    parse(args, &FieldNames::default())
}

/// A `spawn` of the prompt "x", with `fields` laid over it.
fn spawn(fields: Value) -> Value {
    let mut args = json!({ "command": "spawn", "prompt": "x" });
    args.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    args
}

fn first_task(args: Value) -> LaunchRequest {
    let (Call::Spawn { mut tasks }, _) = read(args).unwrap() else { panic!("it is no spawn") };
    tasks.remove(0)
}

/// Every field of the tool with the value that a model writes when it has nothing to say, and then `own`.
fn filled(own: Value) -> Value {
    let filler = |name: &str| match name {
        "tools" | "ids" => json!([]),
        "tasks" => json!([{ "prompt": "", "agent": "", "model": "" }]),
        "limits" => json!({ "requests": 0, "toolCalls": 0, "costUsd": 0 }),
        "persist" | "trustProject" | "wake" | "detach" | "all" => json!(false),
        _ if name.ends_with("Ms") => json!(0),
        _ => json!(""),
    };
    let fields = all_fields().into_iter().filter(|field| field.is_advertised());
    let all = fields.map(|field| (field.name.to_owned(), filler(field.name)));
    Value::Object(all.chain(own.as_object().unwrap().clone()).collect())
}

#[test]
fn a_form_with_one_meaning_reads_as_the_clean_call() {
    for (written, clean) in [
        (json!({ "command": " SPAWN " }), json!({})),
        (json!({ "prompt": "", "task": "y" }), json!({ "prompt": "y" })),
        (json!({ "prompt": null, "message": "y" }), json!({ "prompt": "y" })),
        (json!({ "Subagent_Type": "scout" }), json!({ "agent": "scout" })),
        (json!({ "reasoning_effort": "None" }), json!({ "thinking": "off" })),
        (json!({ "thinking": "x-high" }), json!({ "thinking": "xhigh" })),
        (json!({ "thinking": "inherit", "model": "Default" }), json!({})),
        (json!({ "isolation": "none" }), json!({ "isolation": "shared" })),
        (json!({ "tools": "read, bash" }), json!({ "tools": ["read", "bash"] })),
        (json!({ "allowed_tools": "[\"read\"]" }), json!({ "tools": ["read"] })),
        (json!({ "limits": "{\"Requests\": \"5\"}" }), json!({ "limits": { "requests": 5 } })),
        (json!({ "max_turns": 5 }), json!({ "limits": { "requests": 5 } })),
        (json!({ "limits": { "requests": 5, "toolCalls": 0, "costUsd": 0 } }), json!({ "limits": { "requests": 5 } })),
        (json!({ "execution_timeout_ms": "900" }), json!({ "executionTimeoutMs": 900 })),
        (json!({ "wake": "False" }), json!({ "wake": false })),
        (json!({ "tasks": "[\"a\", {\"task\": \"b\"}]" }), json!({ "tasks": [{ "prompt": "a" }, { "prompt": "b" }] })),
        (json!({ "tasks": { "prompt": "a" } }), json!({ "prompt": "a" })),
    ] {
        assert_eq!(read(spawn(written.clone())).unwrap(), read(spawn(clean)).unwrap(), "{written}");
    }
    for (written, clean) in [
        (json!({ "command": "stop", "ids": ["sa-2"] }), json!({ "command": "stop", "id": "sa-2" })),
        (json!({ "command": "status", "handle": 2 }), json!({ "command": "status", "id": "sa-2" })),
        (json!({ "command": "wait", "id": "sa-2", "ids": "sa-1,sa-2" }), json!({ "command": "wait", "ids": [1, 2] })),
        (json!({ "command": "wait", "joinTimeoutMs": 5 }), json!({ "command": "wait", "timeoutMs": 5 })),
        (
            json!({ "command": "steer", "id": "sa-1", "prompt": "y", "mode": "follow_up" }),
            json!({ "command": "steer", "id": "sa-1", "message": "y", "mode": "followUp" }),
        ),
    ] {
        assert_eq!(read(written.clone()).unwrap(), read(clean).unwrap(), "{written}");
    }
}

#[test]
fn with_every_field_filled_the_empty_values_are_absent() {
    for own in [
        json!({ "command": "run", "prompt": "x" }),
        json!({ "command": "spawn", "prompt": "x", "resume": "sa-1" }),
        json!({ "command": "wait" }),
        json!({ "command": "status" }),
        json!({ "command": "steer", "id": "sa-1", "message": "y" }),
        json!({ "command": "stop", "id": "sa-1" }),
    ] {
        assert_eq!(read(filled(own.clone())).unwrap(), read(own.clone()).unwrap(), "{own}");
    }
    let with_defaults =
        filled(json!({ "command": "spawn", "prompt": "x", "timeoutMs": 300_000, "context": "session" }));
    assert_eq!(read(with_defaults).unwrap(), (read(spawn(json!({}))).unwrap().0, vec!["timeoutMs".to_owned()]));
}

#[test]
fn an_empty_value_that_the_model_chose_keeps_its_meaning() {
    let own = json!({ "command": "spawn", "prompt": "x", "tools": [], "persist": false, "id": "" });
    let nulls = all_fields().into_iter().map(|field| (field.name.to_owned(), Value::Null));
    for args in [own.clone(), Value::Object(nulls.chain(own.as_object().unwrap().clone()).collect())] {
        let task = first_task(args);
        assert_eq!((task.tools, task.persist), (Some(Vec::new()), Some(false)));
    }
}

#[test]
fn a_field_that_does_not_apply_is_ignored_and_named() {
    assert_eq!(read(spawn(json!({ "colour": "red", "joinTimeoutMs": 5 }))).unwrap().1, ["joinTimeoutMs", "colour"]);
    assert_eq!(read(json!({ "command": "status", "tools": ["read"] })).unwrap().1, ["tools"]);
    assert_eq!(first_task(spawn(json!({ "context": "none" }))).context, Some(ContextMode::Fresh));
}

#[test]
fn what_is_ambiguous_or_would_lift_a_limit_is_refused() {
    for (args, cause) in [
        (spawn(json!({ "timeoutMs": 5 })), "does not take \"timeoutMs\""),
        (spawn(json!({ "disallowedTools": ["bash"] })), "does not take \"disallowedTools\""),
        (spawn(json!({ "read_only": true })), "does not take \"read_only\""),
        (spawn(json!({ "mode": "plan" })), "does not take \"mode\""),
        (spawn(json!({ "tols": ["read"] })), "it takes tools"),
        (spawn(json!({ "limits": { "tokens": 5 } })), "limits does not take \"tokens\""),
        (spawn(json!({ "limits": { "costUsd": 0 } })), "limits.costUsd cannot be 0"),
        (spawn(json!({ "tasks": [{ "tasks": ["y"] }] })), "a task does not take \"tasks\""),
        (spawn(json!({ "task": "y" })), "prompt is given twice"),
        (json!({ "command": "stop", "ids": ["sa-1", "sa-2"] }), "takes one subagent"),
        (json!({ "command": "steer", "id": "sa-1", "message": "y", "limits": { "requests": 1 } }), "\"limits\""),
    ] {
        let refusal = read(args).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_refusal_names_the_field_as_the_toolset_does() {
    let names =
        FieldNames([("command", "send_message"), ("message", "text")].map(|(a, b)| (a.into(), b.into())).into());
    let refusal = parse(json!({ "command": "steer", "id": "sa-1" }), &names).unwrap_err();
    assert_eq!((refusal.fact.as_str(), refusal.field), ("send_message needs text", Some("message")));
}

#[test]
fn an_empty_object_reaches_a_workflow_as_its_args() {
    let call = read(json!({ "command": "workflow", "name": "review", "args": {} })).unwrap().0;
    assert!(matches!(call, Call::Workflow(request) if request.args.as_deref() == Some("{}")));
}
