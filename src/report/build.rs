//! From a child's state to its report, before any budget is applied.

use super::*;
use crate::events::{self, Ending, Origin, Resource, Said, SteerReceipt};
use crate::projections::{Child, Spend, Steer, View};
use crate::{rules, text};

/// A longer prompt is listed in `omittedFields`: the caller wrote it, and the report needs the room.
const MAX_PROMPT_BYTES: u64 = 8 * 1024;
const MAX_ERROR_BYTES: usize = 4096;
const MAX_STEERS: usize = 32;

/// All that a report needs from the view, so that it can be rendered away from the daemon's loop.
#[derive(Clone, Debug, PartialEq)]
pub struct Facts {
    pub child: Child,
    pub spend: Spend,
    pub unread: bool,
    pub generation: usize,
    pub how_to_continue: Option<String>,
    pub held_until: Option<events::Timestamp>,
}

impl Facts {
    pub fn of(view: &View, child: &Child) -> Self {
        Self {
            child: child.clone(),
            spend: view.spending.of(child.handle),
            unread: view.is_unread(child),
            generation: rules::generation(view, child),
            how_to_continue: rules::how_to_continue(view, child),
            held_until: view.held_until(child),
        }
    }
}

/// `None` until the child is terminal.
pub fn outcome(child: &Child) -> Option<Outcome> {
    let (ended, cleanup) = child.ended.as_ref().zip(child.cleanup.as_ref()).filter(|_| child.is_terminal())?;
    Some(match task_outcome(&ended.ending) {
        Outcome::Completed if cleanup.doubt.is_some() => Outcome::Failed,
        outcome => outcome,
    })
}

fn task_outcome(ending: &Ending) -> Outcome {
    match ending {
        Ending::Completed => Outcome::Completed,
        Ending::Incomplete(_) => Outcome::Incomplete,
        Ending::ProviderFailed(_) | Ending::StartupFailed(_) | Ending::Broke(_) => Outcome::Failed,
        Ending::Stopped(events::Cause::DaemonLost) | Ending::ResultMissing => Outcome::Failed,
        Ending::Stopped(_) | Ending::Exhausted(_) => Outcome::Cancelled,
        Ending::TimedOut(_) => Outcome::TimedOut,
    }
}

fn error_kind(ending: &Ending) -> Option<ErrorKind> {
    match ending {
        Ending::Completed | Ending::Incomplete(_) => None,
        Ending::ProviderFailed(_) => Some(ErrorKind::Provider),
        Ending::StartupFailed(_) => Some(ErrorKind::Startup),
        Ending::Broke(_) | Ending::Stopped(events::Cause::DaemonLost) | Ending::ResultMissing => {
            Some(ErrorKind::Protocol)
        }
        Ending::Stopped(_) | Ending::Exhausted(_) => Some(ErrorKind::Cancelled),
        Ending::TimedOut(_) => Some(ErrorKind::Deadline),
    }
}

/// Who ended it, if it did not end by itself.
pub fn cause(ending: &Ending) -> Option<Cause> {
    Some(match ending {
        Ending::Stopped(events::Cause::Stop) => Cause::Stop,
        Ending::Stopped(events::Cause::Abort) => Cause::Abort,
        Ending::Stopped(events::Cause::Shutdown) => Cause::Shutdown,
        Ending::Stopped(events::Cause::ParentLost) => Cause::ParentLost,
        Ending::Stopped(events::Cause::DaemonLost) => Cause::DaemonLost,
        Ending::Exhausted(Resource::BudgetTokens | Resource::BudgetCost) => Cause::Budget,
        Ending::Exhausted(_) => Cause::Limit,
        _ => return None,
    })
}

/// A completed child's answers, with any findings that they only refer to. For any other child everything that it said,
/// since all of it may be evidence.
pub fn report_parts(child: &Child) -> Vec<Said> {
    if child.ended.as_ref().is_none_or(|ended| ended.ending != Ending::Completed) {
        return child.messages.iter().map(|message| message.said).collect();
    }
    child.answers()
}

/// The report, with at most `max_output` bytes of output.
pub(super) fn build(facts: &Facts, contents: &dyn Contents, max_output: usize) -> ChildReport {
    let Facts { child, spend, unread, generation, how_to_continue, held_until } = facts;
    let launch = &child.launch;
    let spec = contents.spec(launch);
    let resolved = match &spec {
        Ok(spec) => spec.notes.clone(),
        Err(fault) => vec![format!("its tools cannot be shown: the stored launch is {fault}")],
    };
    let briefing = spec.ok().map(|spec| spec.briefing);
    let only_reads =
        |it: &events::Briefing| it.spawn.is_empty() && it.tools.iter().all(|tool| events::is_read_only(tool));
    let mut notes = [resolved, phrases::remarks(child, contents), workspace::remarks(child, contents)].concat();
    let (output, output_truncation) = output(child, contents, max_output.min(launch.inline_bytes as usize), &mut notes);
    let result = child.result.filter(|_| child.ended.as_ref().is_some_and(|ended| ended.ending == Ending::Completed));
    let prompt = Some(&launch.prompt).filter(|body| body.bytes <= MAX_PROMPT_BYTES);
    let prompt = prompt.and_then(|body| contents.body(body).ok()).map(|prompt| prompt.to_string());
    let current = child.activity.as_ref().filter(|_| child.ended.is_none());
    let status = if child.is_queued() { Status::Queued } else { Status::Running };
    let mut report = ChildReport {
        id: child.run.to_string(),
        handle: child.handle.to_string(),
        name: launch.name.clone(),
        generation: (launch.toolset == events::Toolset::Delegate).then_some(*generation),
        how_to_continue: how_to_continue.clone(),
        has_native_tool: launch.toolset == events::Toolset::Native,
        agent: launch.role.clone(),
        description: launch.description.clone(),
        parent: launch.lead().map(|lead| lead.to_string()),
        omitted_fields: prompt.is_none().then(|| vec![OmittedField::Prompt]),
        prompt,
        cwd: Some(contents.text(&launch.cwd)),
        is_read_only: !launch.gated && briefing.as_ref().is_some_and(only_reads),
        stored_bytes: stored_bytes(child),
        tools: briefing.map(|briefing| briefing.tools),
        model: contents.text(child.model()),
        thinking: child.switched_to().map_or(child.effort, |model| model.effort).map(|effort| effort.to_string()),
        started_at: child.started_at.0,
        state: State { status, outcome: None, cause: None, stop_reason: None, finished_at: None },
        output,
        output_truncation,
        report_file: None,
        result: result.and_then(|body| serde_json::from_str(&contents.body(&body).ok()?).ok()),
        result_file: None,
        error_message: None,
        error_kind: None,
        timeout_phase: None,
        stderr: child.stderr.map(|body| contents.text(&Text::Spilled(body))).unwrap_or_default(),
        usage: (*spend).into(),
        unread: *unread,
        steering: steering(child, contents),
        session_file: launch.conversation.file().map(|file| contents.text(file)),
        resumed_from: launch.follows().map(|handle| handle.to_string()),
        context: match launch.origin {
            Origin::Fresh => None,
            Origin::Session(_) => Some(Context::Session),
            Origin::Summary(_) => Some(Context::Summary),
            Origin::Fork => Some(Context::Fork),
        },
        retries: Some(child.retries).filter(|retries| *retries > 0),
        initial_model: child.switched_to().map(|_| contents.text(&launch.model)),
        detached: launch.detach.then_some(true),
        deadline: child.deadline.map(|deadline| Deadline {
            phase: deadline.phase.into(),
            started_at: deadline.started_at.0,
            expires_at: deadline.expires_at.0,
        }),
        waiting_until: held_until.map(|until| until.0),
        last_activity_at: child.last_activity_at.map(|at| at.0),
        activity: current.map(|activity| activity.kind.into()),
        current_tool: current.and_then(|activity| activity.tool.clone()),
        interruption: None,
        cleanup: None,
        cleanup_ms: None,
        workspace: Workspace::of(child, contents),
        check: CheckReport::of(child, contents),
        notes: Some(notes).filter(|notes| !notes.is_empty()),
    };
    conclude(&mut report, child, contents);
    report
}

/// Adds what only a terminal child has.
fn conclude(report: &mut ChildReport, child: &Child, contents: &dyn Contents) {
    let (Some(ended), Some(cleanup), true) = (&child.ended, &child.cleanup, child.is_terminal()) else { return };
    let ending = &ended.ending;
    let was_cut = matches!(ending, Ending::Stopped(_) | Ending::TimedOut(_) | Ending::Broke(_) | Ending::Exhausted(_));
    report.state = State {
        status: Status::Terminal,
        outcome: outcome(child),
        cause: cause(ending),
        stop_reason: child.stop_reason.filter(|_| !was_cut).map(|reason| reason.to_string()),
        finished_at: Some(ended.at.0),
    };
    let mut reason = phrases::ending(ending, contents);
    if let (Some(reason), Some(tools), Ending::TimedOut(_)) = (&mut reason, &child.awaited_tools, ending) {
        reason.push_str(&format!("; these tools never registered in it: {}", contents.text(tools)));
    }
    report.error_kind = error_kind(ending);
    if let (Ending::Completed, Some(doubt)) = (ending, cleanup.doubt) {
        reason = Some(format!("it answered, but cleanup could not be confirmed: {}", phrases::doubt(doubt)));
        report.error_kind = Some(ErrorKind::Cleanup);
    }
    report.error_message = reason.map(|reason| text::clip(&reason, MAX_ERROR_BYTES));
    report.timeout_phase = if let Ending::TimedOut(phase) = ending { Some((*phase).into()) } else { None };
    report.interruption = child.activity.as_ref().filter(|_| was_cut).map(|activity| Interruption {
        activity: activity.kind.into(),
        active_tool_count: activity.active_tools,
        current_tool: activity.tool.clone(),
    });
    report.cleanup = Some(Cleanup {
        status: match cleanup.proof {
            Some(crate::events::Proof::Tracked) => CleanupStatus::Tracked,
            Some(_) => CleanupStatus::Confirmed,
            None => CleanupStatus::Unconfirmed,
        },
        task_outcome: task_outcome(ending),
        proof: cleanup.proof.map(Into::into),
        leftovers: Some(phrases::leftovers(&cleanup.leftovers)).filter(|names| !names.is_empty()),
    });
    // Nobody timed an orphan's cleanup.
    report.cleanup_ms = child.orphaned_at.is_none().then(|| cleanup.at.since(ended.at));
    if report.state.outcome == Some(Outcome::Completed) {
        report.last_activity_at = None;
    }
}

fn output(child: &Child, contents: &dyn Contents, max_bytes: usize, notes: &mut Vec<String>) -> (String, Truncation) {
    let parts = report_parts(child);
    let separators = (parts.len().saturating_sub(1) * SEPARATOR.len()) as u64;
    let original_bytes = parts.iter().map(|said| said.original_bytes).fold(separators, u64::saturating_add);
    let mut output = String::new();
    let mut fault = None;
    for said in parts {
        if output.len() > max_bytes {
            break;
        }
        match contents.body(&said.body) {
            Ok(part) => {
                output.extend([if output.is_empty() { "" } else { SEPARATOR }, text::prefix(&part, max_bytes + 4)])
            }
            Err(error) => fault = Some(error),
        }
    }
    notes.extend(fault.map(|fault| format!("some of its output cannot be shown: the stored text is {fault}")));
    output.truncate(output.floor_char_boundary(max_bytes));
    let retained_bytes = output.len() as u64;
    (output, Truncation { truncated: retained_bytes < original_bytes, original_bytes, retained_bytes })
}

/// How much of the child's report was kept, which is less than it wrote if that passed the stored limit.
fn stored_bytes(child: &Child) -> u64 {
    let parts = report_parts(child);
    let separators = (parts.len().saturating_sub(1) * SEPARATOR.len()) as u64;
    parts.iter().map(|said| said.body.bytes).fold(separators, u64::saturating_add)
}

fn steering(child: &Child, contents: &dyn Contents) -> Vec<Steering> {
    let steers = &child.mailbox.steers;
    let latest = &steers[steers.len().saturating_sub(MAX_STEERS)..];
    let entry = |steer: &Steer| Steering {
        number: steer.number,
        from: Some(steer.message.from).filter(|from| *from != child.launcher()).map(phrases::party),
        message: text::clip(&contents.text(&Text::Spilled(steer.message.body)), 120),
        status: steer_status(child, steer),
    };
    latest.iter().map(entry).collect()
}

/// A message that has been sent and not answered may or may not have arrived.
pub fn steer_status(child: &Child, steer: &Steer) -> SteerStatus {
    let is_sent = child.steer_in_flight().is_some_and(|in_flight| in_flight.number == steer.number);
    steer.receipt.unwrap_or(if is_sent { SteerReceipt::Unknown } else { SteerReceipt::Queued }).into()
}
