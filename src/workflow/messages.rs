//! What the daemon and a script's process say to each other, one JSON line each way at a time.
//! `globals.js` is the other end.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ToScript<'a> {
    Start {
        source: &'a str,
        args: Option<&'a str>,
        token_budget: Option<u64>,
        mode: Mode,
    },
    Deliver {
        number: u32,
        value: Delivered,
        output_tokens: u64,
    },
    /// Asks what an unsettled step was called with. The daemon keeps no prompts, however many steps wait.
    Fetch {
        number: u32,
    },
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    Run,
    /// Runs no further than `meta`.
    Describe,
    /// Answers every `agent()` at once with a made-up value, to see the calls ahead. The two differ in those values.
    TrialYes,
    TrialNo,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Delivered {
    Text(String),
    Json(String),
    Failure,
    Script(String),
    LoadError(String),
}

/// All that the script did before it next had to wait.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FromScript {
    pub meta: Option<Meta>,
    pub calls: Vec<Call>,
    pub notes: Vec<Note>,
    /// The answer to `Fetch`, or each different call of a trial.
    pub requests: Vec<StepRequest>,
    /// The daemon named a step that the script has not issued, so a replay has taken another course.
    pub unknown_step: Option<u32>,
    pub end: Option<End>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Meta {
    pub name: String,
    pub description: String,
    pub phases: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    pub number: u32,
    pub loads_script: bool,
    /// A BLAKE3 hash in hexadecimal.
    pub key: String,
    pub label: String,
    pub phase: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Note {
    Phase(String),
    Log(String),
    Threw(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StepRequest {
    pub prompt: String,
    /// The options of `agent()`, or the `name` or `scriptPath` of `workflow()`.
    pub options: Value,
    /// Where the call stands, such as `line 12`.
    pub place: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum End {
    /// The script's result, as JSON.
    Returned(String),
    /// The script does not compile.
    Invalid(String),
    Failed(String),
}
