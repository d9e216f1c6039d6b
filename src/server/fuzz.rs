//! Fuzzes the requests of parents and of children, as far as they are checked before any file is touched.

use serde_json::{Value, json};

use crate::engine::workspace;
use crate::events::{Handle, Keeping};
use crate::fuzz::{self, Target};
use crate::journal::{Bodies, Layout};
use crate::launch::result_schema;
use crate::protocol::{ChildRequest, FieldNames, Request, ResultSchema, envelope};
use crate::rules::Refusal;
use crate::text::json_lines::Line;
use crate::toolcall;
use crate::toolcall::Call;

const ID: &str = "00000000-0000-0000-0000-000000000001";
const HOURS_2: u64 = 7_200_000;
const WORDS: &[&str] = &[
    "command",
    "run",
    "spawn",
    "wait",
    "stop",
    "tasks",
    "taskFile",
    "resume",
    "context",
    "fork",
    "persist",
    "limits",
    "id",
    "ids",
    "mode",
    "resultSchema",
    "$ref",
    "$defs",
    "$id",
    "$anchor",
    "$dynamicRef",
    "#",
    "allOf",
    "not",
    "if",
    "pattern",
    "(a*)*b",
    "multipleOf",
    "minLength",
    "unevaluatedProperties",
    "enum",
    "max_turns",
];

fn examples() -> Vec<Vec<u8>> {
    let properties = json!({ "kids": { "items": { "$ref": "#" } }, "name": { "pattern": "^a", "type": "string" } });
    let schema =
        json!({ "type": "object", "required": ["name"], "properties": properties, "anyOf": [{ "maxProperties": 3 }] });
    let host = json!({
        "cwd": "/p", "env": { "PI_SUBAGENT_TIMEOUT_MS": "900" }, "node": "node", "cli": "pi", "probeExtension": "x",
        "extensions": [], "models": [{ "id": "a/b", "efforts": ["low"] }], "activeTools": ["read"], "callableTools": [], "allTools": [],
        "flags": [], "excludedTools": [], "refusesProjects": false, "projectExtensions": [],
    });
    let limits = json!({ "requests": 3, "toolCalls": 4, "costUsd": 0.5 });
    let call = |args| json!({ "type": "call", "args": args });
    let requests = [
        json!({ "type": "hello", "protocol": 1, "client": ID, "session": { "id": "s", "cwd": "/p" }, "handleFloor": 0 }),
        json!({ "type": "reconcile", "ledger": { "collected": [ID], "charged": [] } }),
        json!({ "type": "call", "host": host, "args": { "command": "run", "prompt": "Go.", "joinTimeoutMs": 5 } }),
        call(
            json!({ "command": "run", "prompt": "Go.", "tools": ["read"], "thinking": "low", "limits": limits, "executionTimeoutMs": 9 }),
        ),
        call(
            json!({ "command": "spawn", "agent": "scout", "tasks": [{ "prompt": "A." }, { "taskFile": "b", "resume": "sa-1", "context": "auto" }] }),
        ),
        call(
            json!({ "command": "spawn", "prompt": "Go.", "resultSchema": schema, "isolation": "auto", "startupTimeoutMs": 9 }),
        ),
        call(json!({ "command": "wait", "ids": ["sa-1"], "all": true, "timeoutMs": 9 })),
        call(json!({ "command": "steer", "id": "sa-1", "message": "Stop.", "mode": "inbox" })),
        json!({ "type": "message", "args": { "to": "sa-2", "text": "Which?", "wait": true, "timeoutMs": 9 } }),
        json!({ "type": "call", "toolset": { "toolset": "codex", "taskName": "a_b" }, "host": host, "args": { "command": "spawn", "prompt": "Go." } }),
        json!({ "type": "gate", "tool": "hypothesize", "args": { "evidence": [{ "kind": "file_contains", "path": "a", "text": "b" }] } }),
        json!({ "type": "gate", "tool": "commit", "args": { "hypothesisId": 1, "certificate": "c", "operations": [{ "kind": "delete", "path": "a" }] } }),
        json!({ "type": "query", "query": { "of": "report", "name": "sa-1", "offset": 5 } }),
        json!({ "type": "announce", "ids": [ID], "how": "wake" }),
    ];
    requests.map(|request| json!({ "id": ID, "request": request }).to_string().into_bytes()).into()
}

#[test]
fn socket() {
    Target { examples: examples(), words: WORDS, quick_runs: 3000 }.run(|input| {
        for refusal in fuzz::lines(input, 1 << 20).into_iter().filter_map(|line| check(line).err()) {
            fuzz::assert_presentable(&refusal.to_string());
            assert!(!refusal.hint.is_empty(), "a refusal has no hint");
        }
    });
}

fn check(line: Line) -> Result<(), Refusal> {
    let Line::Text(line) = line else { return Ok(()) };
    match (envelope::read(line.clone()), envelope::read(line)) {
        (Ok((_, Request::Call { args, toolset, .. })), _) => {
            toolset.and_then(|form| form.task_name).as_deref().map(crate::rules::task_name).transpose()?;
            check_call(args)
        }
        (_, Ok((_, ChildRequest::Message { args }))) => {
            assert!(toolcall::parse_message(args)?.wait_ms <= Some(HOURS_2), "a wait is unbounded");
            Ok(())
        }
        (_, Ok((_, ChildRequest::Gate { tool, args }))) => {
            let nowhere = Bodies::new(&Layout::new(""));
            workspace::prepare(Handle(1), tool, &args, &nowhere, Keeping::InMemory).map(drop)
        }
        (Err(unreadable), Err(_)) => Err(unreadable.refusal),
        _ => Ok(()),
    }
}

fn check_call(args: Value) -> Result<(), Refusal> {
    let (tasks, join_ms) = match toolcall::parse(args, &FieldNames::default())?.0 {
        Call::Run { tasks, join_ms } => (tasks, join_ms),
        Call::Spawn { tasks } => (tasks, None),
        _ => return Ok(()),
    };
    assert!((1..=16).contains(&tasks.len()), "a batch is empty or too large");
    for task in tasks {
        let deadlines = [join_ms, task.startup_timeout_ms, task.execution_timeout_ms];
        assert!(deadlines.iter().flatten().all(|ms| (1..=HOURS_2).contains(ms)), "a deadline is out of range");
        assert!(task.limits.requests != Some(0) && task.limits.cost_usd.is_none_or(|cap| cap > 0.0), "a limit is zero");
        if let Some(ResultSchema::Given(schema)) = task.result_schema {
            result_schema::validate(
                &result_schema::check(schema)?.to_string(),
                &json!({ "name": "aaaaaaaa", "kids": [{ "name": "a", "age": 0.1 }] }),
            )?;
        }
    }
    Ok(())
}
