//! The commands that act on work which some session has started. They collect no report and are charged nothing.

use std::time::{Duration, Instant};

use serde_json::json;

use super::follow::{self, Report};
use super::sessions::{Sessions, Target, Wanted};
use super::{Context, Done, Verdict, interrupt, progress};
use crate::base::Refusal;
use crate::client::visitor::{Answer, Visitor};
use crate::inspect::output::{self, PLAIN};
use crate::journal::Layout;
use crate::protocol::{Disposal, Request};

pub fn wait(context: &Context, handles: &[String], timeout: Option<Duration>) -> Done {
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let (sessions, mut reports) = (Sessions::of(&context.agent_dir)?, Vec::new());
    let targets = find_all(&sessions, handles)?;
    interrupt::catch();
    for Target { layout, handle } in targets {
        let session = sessions.name(&layout);
        let followed = follow::follow(&mut Visitor::new(&context.agent_dir, layout), &[handle], deadline)?;
        reports.extend(followed.into_iter().map(|report| (session.clone(), report)));
    }
    if reports.iter().any(|(_, report)| !report.is_over()) {
        progress("The wait has ended, and the work goes on.");
    }
    Ok(follow::conclude(context, reports))
}

pub fn steer(context: &Context, handle: &str, message: String, follow_up: bool) -> Done {
    let (mut visitor, name) = visit(context, handle, Wanted::Running)?;
    let mode = follow_up.then(|| "followUp".to_owned());
    let answer = visitor.request(&Request::Tell { name: name.clone(), message, mode });
    let answer = answer.map_err(|refusal| Refusal { hint: in_shell_terms(&refusal.hint, &name, handle), ..refusal })?;
    let Answer::Result { text, is_error, .. } = answer else {
        return Err(unexpected());
    };
    Ok(report(context, text.lines().next().unwrap_or_default(), Verdict::failed_if(is_error)))
}

pub fn stop(context: &Context, handles: &[String]) -> Done {
    let (sessions, mut reports) = (Sessions::of(&context.agent_dir)?, Vec::new());
    for Target { layout, handle } in find_all(&sessions, handles)? {
        let session = sessions.name(&layout);
        let answer = Visitor::new(&context.agent_dir, layout).call(json!({ "command": "stop", "id": handle }))?;
        reports.extend(Report::all_in(&answer).into_iter().map(|report| (session.clone(), report)));
    }
    if context.out.is_json {
        follow::print_json(&context.out, reports, Verdict::Success);
    } else {
        reports.iter().for_each(|(session, it)| context.out.text(PLAIN, format_args!("{session}:{}", it.headline())));
    }
    Ok(Verdict::Success)
}

/// A session whose daemon does not answer keeps no other from being stopped.
pub fn stop_all(context: &Context) -> Done {
    let (mut lines, mut has_failed) = (Vec::new(), false);
    for session in Sessions::of(&context.agent_dir)?.with_work(false) {
        if !session.work.iter().any(|work| work.is_running()) {
            continue;
        }
        match Visitor::new(&context.agent_dir, Layout::new(session.journal)).request(&Request::StopAll) {
            Ok(Answer::Text { text }) => lines.push(format!("{}: {text}", session.session)),
            other => {
                output::complain("error", &other.err().unwrap_or_else(unexpected));
                has_failed = true;
            }
        }
    }
    lines.extend((lines.is_empty() && !has_failed).then(|| "No subagent is running.".to_owned()));
    Ok(report(context, &lines.join("\n"), Verdict::failed_if(has_failed)))
}

pub fn diff(context: &Context, handle: &str) -> Done {
    let (mut visitor, id) = visit(context, handle, Wanted::Changes)?;
    // Kept work has a whole patch, which `git apply` takes. Otherwise there is the summary that a model would get.
    if let Answer::Result { details, .. } = visitor.call(json!({ "command": "status", "id": id }))?
        && let Some(Ok(patch)) = details["results"][0]["workspace"]["patch"].as_str().map(std::fs::read)
    {
        match context.out.is_json {
            true => say(context, &String::from_utf8_lossy(&patch)),
            false => context.out.verbatim(patch),
        }
        return Ok(Verdict::Success);
    }
    let Answer::Text { text } = visitor.call(json!({ "command": "diff", "id": id }))? else { return Err(unexpected()) };
    Ok(report(context, &text, Verdict::Success))
}

pub fn dispose(context: &Context, handle: &str, how: Disposal) -> Done {
    let (mut visitor, name) =
        visit(context, handle, if matches!(how, Disposal::Undo) { Wanted::Ended } else { Wanted::Kept })?;
    let env = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    match visitor.request(&Request::Dispose { name: name.clone(), how, env: env.collect() }) {
        Ok(Answer::Text { text }) => {
            Ok(report(context, &context.with_agent_dir(&in_shell_terms(&text, &name, handle)), Verdict::Success))
        }
        Ok(_) => Err(unexpected()),
        Err(refusal) => Err(Refusal { hint: in_shell_terms(&refusal.hint, &name, handle), ..refusal }),
    }
}

/// Replaces the slash commands in the daemon's words about `name`, which the user has given as `handle`.
fn in_shell_terms(text: &str, name: &str, handle: &str) -> String {
    let text = text.replace(&format!("/subagents apply {name} markers"), &format!("`pi-sub apply --markers {handle}`"));
    let text = text.replace("/subagents resolve ", "in its session, /subagents resolve ");
    let verbs = [("apply", "apply"), ("discard", "discard"), ("diff", "diff"), ("undo", "undo"), ("show", "wait")];
    verbs.iter().fold(text, |text, (slash, own)| {
        text.replace(&format!("/subagents {slash} {name}"), &format!("`pi-sub {own} {handle}`"))
    })
}

pub fn say(context: &Context, text: &str) {
    report(context, text, Verdict::Success);
}

fn report(Context { out, .. }: &Context, text: &str, verdict: Verdict) -> Verdict {
    if out.is_json {
        out.json(&json!({ "ok": verdict == Verdict::Success, "text": text }))
    } else {
        out.verbatim(text)
    }
    verdict
}

/// Every handle is resolved before anything is done, so a wrong one changes nothing.
fn find_all(sessions: &Sessions, handles: &[String]) -> Result<Vec<Target>, Refusal> {
    handles.iter().map(|handle| sessions.find(handle, Wanted::Running)).collect()
}

fn visit(context: &Context, handle: &str, wanted: Wanted) -> Result<(Visitor, String), Refusal> {
    let Target { layout, handle } = Sessions::of(&context.agent_dir)?.find(handle, wanted)?;
    Ok((Visitor::new(&context.agent_dir, layout), handle))
}

fn unexpected() -> Refusal {
    Refusal::unsupported("the daemon's answer cannot be read", "use the pi-sub of its version")
}
