//! Follows work until it has ended, and prints what came of it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, Verdict, interrupt, progress};
use crate::base::Refusal;
use crate::client::visitor::{Answer, Visitor};
use crate::inspect::output::Output;
use crate::report::{Cause, Outcome, WorkspaceStatus, phrases};

/// The longest that progress lags, or that Ctrl+C goes unnoticed. The end of the work is noticed at once.
const POLL_MS: u64 = 500;
/// A new daemon pauses a workflow until its Pi has reconnected, which has this long to do so.
const RECONNECT_GRACE: Duration = Duration::from_secs(10);

/// A child or a workflow, as the tool's `details` hold it.
pub struct Report {
    json: Value,
    fields: Fields,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    handle: String,
    state: State,
    #[serde(default)]
    output: String,
    output_truncation: Option<Truncation>,
    report_file: Option<String>,
    result: Option<Value>,
    result_file: Option<String>,
    error_message: Option<String>,
    current_tool: Option<String>,
    workspace: Option<Workspace>,
    steps: Option<Steps>,
    notes: Option<Vec<String>>,
    #[serde(default)]
    problems: Vec<String>,
    /// The handles of a workflow's steps whose changes have not been applied.
    #[serde(default)]
    kept_work: Vec<String>,
}

#[derive(Deserialize)]
struct State {
    status: Status,
    outcome: Option<Outcome>,
    cause: Option<Cause>,
    reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Status {
    Queued,
    Paused,
    Terminal,
    #[serde(other)]
    Running,
}

#[derive(Deserialize)]
struct Truncation {
    truncated: bool,
}

#[derive(Deserialize)]
struct Workspace {
    status: WorkspaceStatus,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Steps {
    total: u64,
    completed: u64,
    failed: u64,
}

impl Report {
    pub fn all_in(answer: &Answer) -> Vec<Self> {
        let Answer::Result { details, .. } = answer else { return Vec::new() };
        let listed = ["results", "workflows"].into_iter().filter_map(|key| details[key].as_array()).flatten();
        listed.filter_map(|json| Some(Self { fields: Fields::deserialize(json).ok()?, json: json.clone() })).collect()
    }

    pub fn handle(&self) -> &str {
        &self.fields.handle
    }

    /// A paused workflow goes no further by itself.
    pub fn is_over(&self) -> bool {
        matches!(self.fields.state.status, Status::Terminal | Status::Paused)
    }

    fn can_continue(&self) -> bool {
        let State { status, cause, .. } = self.fields.state;
        status == Status::Paused || matches!(cause, Some(Cause::Shutdown | Cause::ParentLost | Cause::DaemonLost))
    }

    fn has_landed(&self) -> bool {
        let is_settled = |it: &Workspace| matches!(it.status, WorkspaceStatus::Integrated | WorkspaceStatus::Unchanged);
        self.fields.workspace.as_ref().is_none_or(is_settled)
    }

    fn is_success(&self) -> bool {
        let Fields { state, steps, .. } = &self.fields;
        state.outcome == Some(Outcome::Completed)
            && self.has_landed()
            && self.fields.kept_work.is_empty()
            && steps.as_ref().is_none_or(|it| it.failed == 0)
    }

    /// One line that changes whenever there is progress to show.
    pub fn headline(&self) -> String {
        let Fields { handle, state, current_tool, steps, error_message, .. } = &self.fields;
        let mut line =
            format!("{handle} {}", state.outcome.map_or_else(|| state.status.to_string(), |it| it.to_string()));
        if let Some(Steps { total, completed, failed }) = steps {
            line += &format!(", {completed} of {total} steps done, {failed} failed");
        }
        if let Some(turns) = self.json["usage"]["turns"].as_u64().filter(|turns| *turns > 0) {
            line += &format!(", {}", crate::text::count(turns, "turn"));
        }
        if let Some(cost) = self.json["usage"]["cost"]["total"].as_f64().filter(|cost| *cost > 0.0) {
            line += &format!(", {}", phrases::dollars(cost));
        }
        line + &error_message
            .as_ref()
            .or(state.reason.as_ref())
            .or(current_tool.as_ref())
            .map(|it| format!(": {it}"))
            .unwrap_or_default()
    }

    /// The tool cuts long reports and results to fit a model, and a shell wants them whole.
    fn restore(&mut self) {
        let read = |file: &Option<String>| std::fs::read_to_string(file.as_ref()?).ok();
        let fields = &mut self.fields;
        if let Some(whole) =
            read(&fields.report_file).filter(|_| fields.output_truncation.as_ref().is_some_and(|it| it.truncated))
        {
            let truncation = &mut self.json["outputTruncation"];
            truncation["truncated"] = (truncation["originalBytes"].as_u64() > Some(whole.len() as u64)).into();
            truncation["retainedBytes"] = whole.len().into();
            self.json["output"] = whole.clone().into();
            fields.output = whole;
        }
        if let Some(whole) = read(&fields.result_file).and_then(|json| serde_json::from_str::<Value>(&json).ok()) {
            self.json["result"] = whole.clone();
            fields.result = Some(whole);
        }
    }
}

/// Returns once the work is over, or on Ctrl+C, or at `deadline`.
pub fn follow(visitor: &mut Visitor, handles: &[String], deadline: Option<Instant>) -> Result<Vec<Report>, Refusal> {
    let (mut latest, mut shown) = (BTreeMap::<String, Report>::new(), BTreeMap::new());
    let mut pending = handles.to_vec();
    loop {
        let left = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = left.as_millis().clamp(1, POLL_MS.into()) as u64;
        // One reply has room for only so many reports, and the others have their turn when these are over.
        let ids = &pending[..pending.len().min(crate::report::MAX_REPORTS)];
        let reports = Report::all_in(&visitor.call(json!({ "command": "wait", "ids": ids, "timeoutMs": timeout }))?);
        if reports.is_empty() {
            return Err(Refusal::unsupported("the daemon's answer cannot be read", "use the pi-sub of its version"));
        }
        // A child may have been named by its id or task name, and comes back under its handle.
        let unanswered = pending.split_off(reports.len().min(pending.len()));
        pending.clear();
        let may_go_on = visitor.last_crash.is_some_and(|at| at.elapsed() < RECONNECT_GRACE);
        for report in reports {
            let (handle, headline) = (report.handle().to_owned(), report.headline());
            if shown.insert(handle.clone(), headline.clone()).as_ref() != Some(&headline) {
                progress(headline);
            }
            let awaits_its_pi = may_go_on && report.fields.state.status == Status::Paused;
            if awaits_its_pi {
                std::thread::sleep(Duration::from_millis(timeout));
            }
            pending.extend((awaits_its_pi || !report.is_over()).then(|| handle.clone()));
            latest.insert(handle, report);
        }
        pending.extend(unanswered);
        if pending.is_empty() || interrupt::is_requested() || left.is_zero() {
            let mut reports: Vec<_> = latest.into_values().collect();
            reports.sort_by_key(|report| (report.handle().len(), report.handle().to_owned()));
            return Ok(reports);
        }
    }
}

/// Prints each report or result. `reports` holds each with the name of its session.
pub fn conclude(context: &Context, mut reports: Vec<(String, Report)>) -> Verdict {
    let out = &context.out;
    let advise = |hint: String| progress(context.with_agent_dir(&format!("hint: {hint}")));
    let hint_for_kept = |handle: &str| {
        format!("`pi-sub diff {handle}` shows them; then use `pi-sub apply {handle}` or `pi-sub discard {handle}`")
    };
    reports.iter_mut().for_each(|(_, report)| report.restore());
    let verdict = Verdict::failed_if(reports.iter().any(|(_, report)| !report.is_success()));
    for (session, report) in &reports {
        let (fields, handle) = (&report.fields, format!("{session}:{}", report.handle()));
        fields.notes.iter().flatten().for_each(|note| progress(format_args!("note: {note}")));
        if let Some(stderr) =
            report.json["stderr"].as_str().filter(|it| fields.error_message.is_some() && !it.is_empty())
        {
            progress(crate::text::both_ends(stderr.trim(), 2000));
        }
        if let Some(Workspace { reason, status }) =
            fields.workspace.as_ref().filter(|_| report.is_over() && !report.has_landed())
        {
            let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            progress(format_args!("The changes of {handle} have not been applied{reason}"));
            if matches!(status, WorkspaceStatus::Conflict | WorkspaceStatus::Retained | WorkspaceStatus::Review) {
                advise(hint_for_kept(&handle));
            }
        }
        fields.problems.iter().for_each(progress);
        if !fields.kept_work.is_empty() {
            let handles = crate::text::list(fields.kept_work.iter().map(|handle| format!("{session}:{handle}")));
            progress(format_args!("These steps' changes have not been applied: {handles}"));
            advise(hint_for_kept("HANDLE"));
        }
        if report.can_continue() {
            advise(format!("`pi-sub continue {handle}` carries on"));
        }
        if out.is_json || !report.is_over() {
            continue;
        }
        if reports.len() > 1 {
            out.verbatim(format!("==> {handle} <=="));
        }
        match &fields.result {
            Some(Value::String(text)) if fields.steps.is_some() => out.verbatim(text),
            Some(result) => out.json(result),
            None => out.verbatim(&fields.output),
        }
    }
    if out.is_json {
        print_json(out, reports, verdict);
    }
    verdict
}

pub fn print_json(out: &Output, reports: Vec<(String, Report)>, verdict: Verdict) {
    let (workflows, results): (Vec<_>, Vec<_>) = reports.into_iter().partition(|(_, it)| it.fields.steps.is_some());
    let with_session = |(session, Report { mut json, .. }): (String, Report)| {
        json["session"] = session.into();
        json
    };
    let [results, workflows] = [results, workflows].map(|list| Vec::from_iter(list.into_iter().map(with_session)));
    out.json(&json!({ "ok": verdict == Verdict::Success, "results": results, "workflows": workflows }));
}
