//! A report as the text a model reads: the verdict first, then what to do, then the child's words.

use super::*;
use crate::events::{Said, Timestamp};
use crate::rules::ASK_FOR_REPAIR;
use crate::text;

const MAX_STDERR_BYTES: usize = 2000;

pub fn describe(report: &ChildReport, now: Timestamp) -> String {
    let mut lines = vec![headline(report, now)];
    lines.extend(timing(report, now));
    lines.extend(warnings(report));
    if report.is_read_only && report.state.outcome == Some(Outcome::Completed) {
        lines.push("It had no tool that could change files.".into());
    }
    lines.extend(report.check.iter().map(CheckReport::prose));
    lines.extend(workspace::prose(report));
    if !report.steering.is_empty() {
        let receipts = report.steering.iter().map(|steer| format!("#{} {}", steer.number, steer.status));
        lines.push(format!("Steering: {}", text::list(receipts)));
    }
    lines.extend(report.notes.iter().flatten().map(|note| format!("Note: {note}")));
    lines.extend(
        report.report_file.iter().filter(|_| !report.output_truncation.truncated).map(|it| format!("Saved in: {it}")),
    );
    let is_whole = report.cleanup.as_ref().is_some_and(|cleanup| cleanup.task_outcome == Outcome::Completed);
    if report.error_message.is_some() && !report.stderr.trim().is_empty() {
        lines.push(format!("Stderr:\n{}", text::both_ends(report.stderr.trim(), MAX_STDERR_BYTES)));
    }
    lines.extend(report.result.iter().map(|result| format!("Result: {result}")));
    if report.omitted_fields.iter().flatten().any(|field| *field == OmittedField::Result) {
        lines.push(format!(
            "Result: too long to show here; see {}",
            report.result_file.as_deref().unwrap_or("its status")
        ));
    }
    if report.output_truncation.original_bytes > 0 && !report.output.is_empty() {
        lines.push(format!("{}\n{}", if is_whole { "" } else { "Partial output:" }, report.output));
    }
    let Truncation { truncated, original_bytes, retained_bytes } = report.output_truncation;
    if truncated {
        let in_file = report.stored_bytes.min(Said::MAX_STORED_BYTES as u64);
        let part =
            if in_file < original_bytes { format!("the first {in_file} bytes are") } else { "the rest is".into() };
        let rest = report.report_file.as_ref().map(|file| format!("; {part} in {file}")).unwrap_or_default();
        let paged = if report.stored_bytes < original_bytes { "has more of it" } else { "has it all" };
        let rest = if report.name.is_some() { format!("; get_agent_report {paged}{rest}") } else { rest };
        lines.push(format!("[Output truncated: {retained_bytes} of {original_bytes} bytes shown{rest}]"));
    }
    lines.join("\n")
}

fn headline(report: &ChildReport, now: Timestamp) -> String {
    let ChildReport { handle, state, usage, .. } = report;
    let elapsed = text::duration(state.finished_at.map_or(now, Timestamp).since(Timestamp(report.started_at)));
    let mut tags = Vec::from_iter(report.generation.map(|number| format!("generation {number}")));
    tags.extend(report.name.iter().map(|name| format!("task_name {name}")));
    tags.extend(report.agent.iter().chain([&report.model]).cloned());
    tags.extend(report.thinking.clone().filter(|effort| effort != "off"));
    tags.extend((usage.turns > 0).then(|| text::count(usage.turns, "turn")));
    tags.extend((usage.tokens.cost.total > 0.0).then(|| phrases::dollars(usage.tokens.cost.total)));
    tags.extend(report.parent.iter().map(|lead| format!("under {lead}")));
    tags.extend(report.resumed_from.iter().map(|earlier| match report.context {
        Some(Context::Summary) => format!("from a summary of {earlier}"),
        _ => format!("in the session of {earlier}"),
    }));
    tags.extend(report.detached.map(|_| "detached".to_owned()));
    tags.extend(report.unread.then(|| "unread".to_owned()));
    let tags = text::list(tags);
    match (state.outcome, &report.error_message) {
        (None, _) if report.waiting_until.is_some() => {
            let until = Timestamp(report.waiting_until.unwrap_or_default());
            let (wait, left) = (phrases::usage_wait(until), text::duration(until.since(now)));
            format!("{handle} is {wait}, in {left}, and then goes on by itself ({tags})")
        }
        (None, _) if state.status == Status::Queued => format!("{handle} queued for a free slot ({tags})"),
        (None, _) => format!("{handle} running for {elapsed} ({tags})"),
        (Some(outcome), None) => format!("{handle} {outcome} in {elapsed} ({tags})"),
        (Some(outcome), Some(reason)) => format!("{handle} {outcome} after {elapsed} ({tags}): {reason}"),
    }
}

fn timing(report: &ChildReport, now: Timestamp) -> Vec<String> {
    let end = report.state.finished_at.map_or(now, Timestamp);
    let quiet = report.last_activity_at.map(|at| text::duration(end.since(Timestamp(at))));
    let mut lines = Vec::new();
    match (report.activity, &report.interruption, quiet) {
        (Some(activity), _, Some(quiet)) => {
            lines.push(format!(
                "Now {}, quiet for {quiet}",
                phrases::activity(activity, report.current_tool.as_deref())
            ));
        }
        (None, Some(cut), Some(quiet)) if !matches!(report.state.cause, Some(Cause::Limit | Cause::Budget)) => {
            let activity = phrases::activity(cut.activity, cut.current_tool.as_deref());
            lines.push(format!("Interrupted {activity}, quiet for {quiet}"));
        }
        _ => {}
    }
    if let Some(deadline) = report.deadline.filter(|_| report.state.outcome != Some(Outcome::Completed)) {
        let expires = Timestamp(deadline.expires_at);
        let allowed = text::duration(expires.since(Timestamp(deadline.started_at)));
        let left = report.state.finished_at.is_none().then(|| format!(", {} left", text::duration(expires.since(now))));
        lines.push(format!("Deadline: {allowed} for {}{}", deadline.phase, left.unwrap_or_default()));
    }
    lines
}

fn warnings(report: &ChildReport) -> Vec<String> {
    let mut lines = Vec::new();
    let Some(cleanup) = &report.cleanup else { return lines };
    if let Some(cut) = report.interruption.as_ref().filter(|cut| cut.active_tool_count > 0) {
        lines.push(format!(
            "{} had not finished: reconcile the workspace and any external state before retrying",
            text::count(cut.active_tool_count, "tool call")
        ));
    }
    lines.extend(cleanup.leftovers.iter().map(|names| format!("Ended leftover processes: {}", text::list(names))));
    if cleanup.status == CleanupStatus::Unconfirmed {
        lines.push(format!("Cleanup is unconfirmed, so its slot and session stay reserved: {ASK_FOR_REPAIR}"));
    } else if report.interruption.is_some() && report.session_file.is_some() {
        lines.extend(report.how_to_continue.iter().map(|how| format!("To continue it, use {how}")));
    }
    lines
}
