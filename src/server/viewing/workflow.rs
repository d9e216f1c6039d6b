//! A workflow in the terminal: its row in the roster, and its phases and steps in the Hub.

use super::{Seen, peek};
use crate::engine::mail::Shared;
use crate::events::{StepKind, WorkflowId};
use crate::projections::{View, Workflow};
use crate::protocol::viewing::{Item, Row, RowStatus, ViewUpdate};
use crate::report::workflow::{self as report, PhaseProgress, WorkflowFacts, WorkflowStatus};
use crate::report::{Contents, Outcome};
use crate::{rules, text};

const MAX_ROWS: usize = 50;
const MAX_RESULT_BYTES: usize = 20_000;
const MAX_LOG_LINES: usize = 200;
const BAR_CELLS: usize = 8;

/// Each row with what completes it away from the loop.
pub fn sketch_all(view: &View) -> Vec<(Row, WorkflowFacts)> {
    let listed: Vec<_> = rules::workflow::listed(view).map(|workflow| workflow.id).collect();
    let sketch = |workflow: &Workflow| {
        let row = Row {
            id: workflow.run.0,
            handle: workflow.id.to_string(),
            request: workflow.request.0,
            resumed_from: workflow.launch.borrows_from.map(|earlier| earlier.to_string()),
            agent: Some("workflow".into()),
            task: workflow.launch.name.clone(),
            started_at: workflow.started_at.0,
            unread: rules::workflow::is_unread(view, workflow),
            listed: listed.contains(&workflow.id),
            ..Row::default()
        };
        (row, WorkflowFacts::of(view, workflow))
    };
    view.workflows.all().skip(view.workflows.all().len().saturating_sub(MAX_ROWS)).map(sketch).collect()
}

pub fn complete((row, facts): (Row, WorkflowFacts), contents: &dyn Contents) -> Row {
    let report = facts.report(contents, 0);
    let standing = match (report.state.outcome, report.state.status) {
        (Some(Outcome::Completed), _) if report.steps.failed > 0 => RowStatus::Incomplete,
        (Some(Outcome::Completed), _) => RowStatus::Completed,
        (Some(Outcome::Cancelled), _) => RowStatus::Cancelled,
        (Some(_), _) => RowStatus::Failed,
        (None, WorkflowStatus::Paused) => RowStatus::Paused,
        (None, _) => RowStatus::Running,
    };
    let failed = (report.steps.failed > 0).then(|| format!("{} failed", report.steps.failed));
    let held = (!report.kept_work.is_empty()).then(|| format!("{} not applied", report.kept_work.len()));
    let reason = report.state.reason.as_deref().map(|reason| text::one_line(reason, 200));
    let doing = failed.into_iter().chain(held).chain(reason).chain(report.phases.iter().map(bar));
    Row {
        standing,
        doing: doing.collect::<Vec<_>>().join(" · "),
        finished_at: report.state.finished_at,
        tokens: report.usage.total_tokens,
        cost: report.usage.cost.total,
        ..row
    }
}

/// Such as `Verify ███░░░░░ 12/40`.
fn bar(PhaseProgress { title, steps }: &PhaseProgress) -> String {
    let done = steps.completed + steps.failed;
    let full = BAR_CELLS * done / steps.total.max(1);
    format!("{title} {}{} {done}/{}", "█".repeat(full), "░".repeat(BAR_CELLS - full), steps.total).trim_start().into()
}

/// What stands in a workflow's Thread tab.
pub struct Outline {
    id: WorkflowId,
    sent: Vec<String>,
}

impl Outline {
    pub fn new(id: WorkflowId) -> Self {
        Self { id, sent: Vec::new() }
    }

    pub async fn look(&mut self, shared: &Shared) -> Seen {
        let id = self.id;
        let look = move |view: &View| {
            let workflow = view.workflows.get(id)?;
            let steps = workflow.steps.values().filter(|step| step.call.kind == StepKind::Agent);
            let line = |step| {
                let (mark, child) = (report::step_status(view, step), step.child().map(|it| format!(" ({it})")));
                (step.call.phase.clone(), format!("{mark:<9} {}{}", step.call.label, child.unwrap_or_default()))
            };
            let log = report::log(workflow).rev().take(MAX_LOG_LINES).cloned().collect::<Vec<_>>();
            Some((WorkflowFacts::of(view, workflow), steps.map(line).collect::<Vec<_>>(), log))
        };
        let Some((facts, steps, mut log)) = peek(shared, look).await else { return Ok(None) };
        let report = facts.report(&shared.contents(), MAX_RESULT_BYTES);
        let phase = |phase: &PhaseProgress| {
            let own = steps.iter().filter(|(title, _)| *title == phase.title).map(|(_, line)| format!("\n  {line}"));
            bar(phase) + &own.collect::<String>()
        };
        log.reverse();
        let result = report.result.as_ref().map(|result| format!("Result: {result:#}"));
        let result = result.or(report.result_file.as_ref().map(|file| format!("The result is in {file}")));
        let parts = report.phases.iter().map(phase).chain([log.join("\n"), report.problems.join("\n")]);
        let parts: Vec<_> =
            parts.chain(report.state.reason.clone()).chain(result).filter(|it| !it.is_empty()).collect();
        if parts == self.sent {
            return Ok(None);
        }
        self.sent.clone_from(&parts);
        let items = parts.into_iter().map(|text| Item::Note { text }).enumerate().collect();
        Ok(Some((ViewUpdate::Thread { cwd: String::new(), dropped: 0, items }, true)))
    }
}
