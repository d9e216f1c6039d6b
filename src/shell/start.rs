//! The commands that start work: `run`, `workflow` and `continue`.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use serde_json::{Value, json};

use super::follow::{self, Report};
use super::host::{self, Host, Hosted};
use super::sessions::{Sessions, Wanted, is_in_project};
use super::{Context, Done, Verdict, interrupt, progress};
use crate::base::Refusal;
use crate::client::visitor::{Answer, Visitor};
use crate::journal::Layout;
use crate::protocol::MAX_TEXT_BYTES;
use crate::report::outstanding::SessionWork;
use crate::text;

#[derive(Args)]
pub struct Run {
    /// What to do, or - for stdin
    #[arg(required = true)]
    brief: Vec<String>,
    /// Its role [default: general, which has Pi's own tools]
    #[arg(long, short, value_name = "ROLE")]
    agent: Option<String>,
    /// provider/model-id [default: the role's, else Pi's]
    #[arg(long, short)]
    model: Option<String>,
    #[arg(long, value_name = "EFFORT", value_parser = ["off", "minimal", "low", "medium", "high", "xhigh", "max"])]
    thinking: Option<String>,
    /// The only tools that it gets, separated by commas
    #[arg(long, value_delimiter = ',')]
    tools: Option<Vec<String>>,
    /// Where it works
    #[arg(long, value_parser = ["shared", "worktree", "auto"])]
    isolation: Option<String>,
    /// A file with a JSON Schema. The result is printed instead of the report
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    schema: Option<PathBuf>,
    /// Stop it after this long, such as 10m
    #[arg(long, value_name = "TIME")]
    timeout: Option<humantime::Duration>,
    /// Stop it when it has spent this many dollars
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
    #[command(flatten)]
    how: How,
}

#[derive(Args)]
pub struct Workflow {
    /// The name of a saved workflow, or a script's file
    #[arg(value_name = "NAME|FILE", value_hint = ValueHint::FilePath)]
    script: String,
    /// What the script gets as `args`: JSON or text, or - for stdin
    args: Vec<String>,
    #[command(flatten)]
    how: How,
}

#[derive(Args)]
pub struct Continue {
    /// [default: all that was cut short in the latest such session of this directory]
    #[arg(value_name = "HANDLE")]
    handles: Vec<String>,
    #[command(flatten)]
    pi: host::Options,
}

#[derive(Args)]
struct How {
    /// Print its handle and return, while the work goes on
    #[arg(long, short)]
    detach: bool,
    #[command(flatten)]
    pi: host::Options,
}

pub fn run(context: &Context, options: Run) -> Done {
    let Run { brief, agent, model, thinking, tools, isolation, schema, timeout, max_cost, how } = options;
    if max_cost.is_some_and(|cost| !(cost.is_finite() && cost > 0.0)) || timeout.is_some_and(|it| it.as_millis() == 0) {
        return Err(Refusal::invalid("a limit must be more than zero", "correct --max-cost or --timeout"));
    }
    let prompt = text_or_stdin(&brief)?;
    let read = |file: PathBuf| {
        let unreadable =
            |error| Refusal::not_found(format!("cannot read {}: {error}", file.display()), "check --schema");
        std::fs::read_to_string(&file).map(|it| it.trim_start_matches('\u{feff}').to_owned()).map_err(unreadable)
    };
    let title = format!("pi-sub run: {}", text::one_line(&prompt, 200));
    let args = json!({
        "command": "spawn",
        "prompt": prompt,
        "agent": agent.or_else(|| tools.is_none().then(|| "general".into())),
        "model": model,
        "thinking": thinking,
        "tools": tools.map(|tools| Vec::from_iter(tools.into_iter().filter(|tool| !tool.trim().is_empty()))),
        "isolation": isolation,
        "resultSchema": schema.map(read).transpose()?,
        "executionTimeoutMs": timeout.map(|it| u64::try_from(it.as_millis()).unwrap_or(u64::MAX)),
        "limits": max_cost.map(|cost| json!({ "costUsd": cost })),
    });
    start_new(context, &how, args, &title)
}

pub fn workflow(context: &Context, Workflow { script, args, how }: Workflow) -> Done {
    let is_file = Path::new(&script).is_file() || script.contains('/') || script.ends_with(".js");
    let given = (!args.is_empty()).then(|| text_or_stdin(&args)).transpose()?;
    let args = json!({ "command": "workflow", if is_file { "scriptPath" } else { "name" }: script, "args": given });
    start_new(context, &how, args, &format!("pi-sub workflow {script}"))
}

pub fn carry_on(context: &Context, Continue { handles, pi }: Continue) -> Done {
    let sessions = Sessions::of(&context.agent_dir)?;
    let targets: Vec<_> = handles.iter().map(|it| sessions.find(it, Wanted::CutShort)).collect::<Result<_, _>>()?;
    if targets.windows(2).any(|pair| pair[0].layout != pair[1].layout) {
        return Err(Refusal::invalid("the handles are of different sessions", "continue one session at a time"));
    }
    let session = targets.first().map_or_else(|| latest_cut_short(&sessions), |it| sessions.session(&it.layout));
    let session = session.ok_or_else(|| {
        Refusal::not_found("no work was cut short in this directory", "`pi-sub ps --all` lists that of every session")
    })?;
    let Some(file) = session.session_file.as_deref().filter(|file| Path::new(file).exists()) else {
        return Err(Refusal::not_found(format!("the session {} has no file", session.session), "start the work again"));
    };
    let ids: Vec<_> = targets.into_iter().map(|target| target.handle).collect();
    let args = json!({ "command": "continue", "ids": (!ids.is_empty()).then_some(ids) });
    interrupt::catch();
    let host = Host::start(&pi, &context.agent_dir, session.project.as_deref().unwrap_or(".").as_ref(), Some(file))?;
    see_through(context, host, &json!({ "args": args }), false)
}

fn latest_cut_short(sessions: &Sessions) -> Option<SessionWork> {
    let cut_at = |session: &SessionWork| {
        session.work.iter().filter(|work| Wanted::CutShort.matches(work)).map(|work| work.finished_at).max()
    };
    let here = sessions.with_work(true).into_iter().filter(|it| is_in_project(it.project.as_deref(), Path::new(".")));
    here.filter(|session| cut_at(session).is_some()).max_by_key(cut_at)
}

/// The options that stand for the tool's fields, so that a hint offers only those.
fn option_names() -> Value {
    json!({
        "command": "pi-sub",
        "agent": "--agent",
        "model": "--model",
        "thinking": "--thinking",
        "isolation": "--isolation",
        "executionTimeoutMs": "--timeout",
    })
}

fn start_new(context: &Context, how: &How, mut args: Value, title: &str) -> Done {
    args["detach"] = how.detach.then_some(true).into();
    if let Some(fields) = args.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    interrupt::catch();
    let host = Host::start(&how.pi, &context.agent_dir, Path::new("."), None)?;
    see_through(context, host, &json!({ "args": args, "title": title, "fieldNames": option_names() }), how.detach)
}

/// Starts the work, and unless it is detached, follows it to its end.
fn see_through(context: &Context, mut host: Host, request: &Value, is_detached: bool) -> Done {
    let Hosted { journal, reply } = host.call(request)?;
    let layout = Layout::new(journal.canonicalize().unwrap_or(journal));
    let session = Sessions::of(&context.agent_dir)?.name(&layout);
    let in_session = |reports: Vec<Report>| Vec::from_iter(reports.into_iter().map(|it| (session.clone(), it)));
    let started = Report::all_in(&reply);
    let handles: Vec<_> = started.iter().map(|report| report.handle().to_owned()).collect();
    let qualified = Vec::from_iter(handles.iter().map(|handle| format!("{session}:{handle}"))).join(" ");
    if handles.is_empty() {
        let said = if let Answer::Result { text, .. } | Answer::Text { text } = reply { text } else { String::new() };
        return Err(Refusal::not_found(format!("nothing was started: {said}"), "`pi-sub ps --all` lists the work"));
    }
    if is_detached {
        match context.out.is_json {
            true => follow::print_json(&context.out, in_session(started), Verdict::Success),
            false => context.out.verbatim(&qualified),
        }
        return Ok(Verdict::Success);
    }
    progress(format_args!("Started {qualified}"));
    let mut visitor = Visitor::new(&context.agent_dir, layout);
    let mut reports = follow::follow(&mut visitor, &handles, None)?;
    if interrupt::is_requested() {
        progress("Stopping");
        // Quitting the host cuts the work short, which unlike a stop leaves it ready to be continued.
        drop(host);
        reports = follow::follow(&mut visitor, &handles, None)?;
        if reports.iter().any(|report| !report.is_over()) {
            progress(
                context.with_agent_dir(&format!("Detached work goes on.\nhint: `pi-sub stop {qualified}` stops it")),
            );
        }
    } else if let Err(refusal) =
        host.call(&json!({ "args": { "command": "wait", "ids": handles, "all": true, "timeoutMs": 1 } }))
    {
        progress(format_args!("warning: the report is not in the session yet: {}", refusal.fact));
    }
    Ok(follow::conclude(context, in_session(reports)))
}

/// Joins the words. A `-` among them stands for all of stdin.
pub fn text_or_stdin(words: &[String]) -> Result<String, Refusal> {
    let mut piped = Vec::new();
    if words.iter().any(|word| word == "-") {
        let read = std::io::stdin().take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut piped);
        read.map_err(|error| Refusal::failed(format!("cannot read stdin: {error}"), "give the text as an argument"))?;
    }
    let piped = String::from_utf8_lossy(&piped);
    let piped = if words.len() > 1 { format!("\n\n{piped}\n") } else { piped.into_owned() };
    let text = Vec::from_iter(words.iter().map(|word| if word == "-" { piped.as_str() } else { word })).join(" ");
    match text.trim() {
        "" => Err(Refusal::invalid("the text is empty", "give it as an argument, or pipe it in and give -")),
        _ if text.len() > MAX_TEXT_BYTES => {
            Err(Refusal::invalid("the text is over 1 MiB", "put it in a file, and name that"))
        }
        trimmed => Ok(trimmed.to_owned()),
    }
}
