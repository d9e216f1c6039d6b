//! `show wf-N` lists a workflow's steps, each with a bar for the time that its children ran.

use serde::Serialize;

use super::output::{DIM, NAME, Output, PLAIN};
use super::table::{self, Align::*, cell};
use super::{Done, source};
use crate::events::{StepKind, Timestamp, WorkflowId};
use crate::journal::Layout;
use crate::projections::{Step, View};
use crate::report::workflow::{self, StepStatus, WorkflowFacts, WorkflowReport};
use crate::rules::{self, Refusal};
use crate::text;

const MAX_RESULT_BYTES: usize = 50 * 1024;
const BAR_CELLS: u64 = 24;

#[derive(Serialize)]
struct Shown {
    workflow: WorkflowReport,
    steps: Vec<ShownStep>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShownStep {
    number: u32,
    phase: String,
    label: String,
    status: StepStatus,
    /// Each child after the first continued the one before it.
    children: Vec<String>,
    started_at: Option<i64>,
    finished_at: Option<i64>,
}

fn shown(view: &View, step: &Step) -> ShownStep {
    let children = || step.attempts.iter().filter_map(|handle| view.handles.get(*handle));
    ShownStep {
        number: step.call.number,
        phase: step.call.phase.clone(),
        label: step.call.label.clone(),
        status: workflow::step_status(view, step),
        children: step.attempts.iter().map(ToString::to_string).collect(),
        started_at: children().next().map(|first| first.started_at.0),
        finished_at: children().next_back().and_then(|last| Some(last.ended.as_ref()?.at.0)),
    }
}

pub fn run(layout: &Layout, id: WorkflowId, out: &Output) -> Done {
    let (view, verdict) = source::fold(layout, View::default)?;
    let unknown = || Refusal::not_found(format!("unknown workflow {id}"), "see `pi-sub-inspect replay`");
    let found = rules::workflow::find(&view, &id.to_string())?.ok_or_else(unknown)?;
    let (report, account) =
        WorkflowFacts::of(&view, found).render(&source::contents(layout), MAX_RESULT_BYTES, view.at);
    let steps = found.steps.values().filter(|step| step.call.kind == StepKind::Agent);
    let steps: Vec<_> = steps.map(|step| shown(&view, step)).collect();
    if out.is_json {
        out.json(&Shown { workflow: report, steps });
        return Ok(verdict);
    }
    account.lines().for_each(|line| out.text(PLAIN, text::printable(line)));
    let end =
        steps.iter().filter_map(|step| step.finished_at).chain([report.state.finished_at.unwrap_or(view.at.0)]).max();
    let span = Timestamp(end.unwrap_or_default()).since(found.started_at).max(1);
    let cell_of =
        |at: i64| (Timestamp(at).since(found.started_at).saturating_mul(BAR_CELLS - 1) / span).min(BAR_CELLS - 1);
    let row = |step: &ShownStep| {
        let ran = step.started_at.map(|from| cell_of(from)..=step.finished_at.map_or(BAR_CELLS - 1, cell_of));
        let bar = (0..BAR_CELLS).map(|at| if ran.as_ref().is_some_and(|ran| ran.contains(&at)) { '█' } else { '·' });
        [
            cell(DIM, step.number),
            cell(PLAIN, &step.phase),
            cell(PLAIN, step.status),
            cell(NAME, step.children.join(" ")),
            cell(DIM, bar.collect::<String>()),
            cell(PLAIN, &step.label),
        ]
    };
    let columns =
        [("STEP", Right), ("PHASE", Left), ("STATUS", Left), ("SUBAGENTS", Left), ("TIME", Left), ("LABEL", Left)];
    out.blank();
    table::print(out, "", columns, steps.iter().map(row).collect());
    Ok(verdict)
}
