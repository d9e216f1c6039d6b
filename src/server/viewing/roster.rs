//! Every child in one row.

use std::collections::{BTreeMap, BTreeSet};

use super::{Seen, peek, workflow};
use crate::engine::mail::Shared;
use crate::events::{ActivityKind, Body, Ending, Handle, Owner, Text};
use crate::executor::{Dialog, Display, off_thread};
use crate::projections::{Child, Stage, View};
use crate::protocol::viewing::{Row, RowStatus, ViewUpdate};
use crate::report::{self, CheckStatus, Contents, Outcome, WorkspaceStatus, phrases};
use crate::text;

/// The latest, besides all that are unfinished or unread. The others are left to `pi-sub-inspect`.
const MAX_ROWS: usize = 1000;
/// Enough to reach where briefs from one template differ.
const TASK_BYTES: usize = 2000;
const DOING_BYTES: usize = 200;

#[derive(Default)]
pub struct Roster {
    sent: Option<BTreeMap<Handle, Row>>,
    dialogs: Vec<Dialog>,
    workflows: Vec<Row>,
}

/// A row, less the texts that must be read away from the loop.
struct Sketch {
    handle: Handle,
    row: Row,
    prompt: Body,
    model: Text,
    ending: Option<Ending>,
    answer: Option<Body>,
    is_retrying: bool,
}

impl Roster {
    pub async fn look(&mut self, shared: &Shared) -> Seen {
        let (display, contents) = (shared.display.clone(), shared.contents());
        // First, so that no dialog is of a child that the rows lack.
        let dialogs = display.dialogs();
        let (sketches, workflows) = peek(shared, |view| (sketch_all(view), workflow::sketch_all(view))).await;
        let (is_whole, mut sent) = (self.sent.is_none(), self.sent.take().unwrap_or_default());
        let compare = move || {
            let mut rows = Vec::new();
            for sketch in sketches {
                let (handle, earlier) = (sketch.handle, sent.get(&sketch.handle));
                let row = sketch.complete(earlier, &display, &contents);
                if earlier != Some(&row) {
                    rows.push(row.clone());
                    sent.insert(handle, row);
                }
            }
            (rows, sent, workflows.into_iter().map(|it| workflow::complete(it, &contents)).collect::<Vec<_>>())
        };
        let (mut rows, sent, workflows) = off_thread(compare).await;
        // A workflow's row comes before those of its steps.
        rows.splice(..0, workflows.iter().filter(|row| !self.workflows.contains(row)).cloned());
        self.workflows = workflows;
        self.sent = Some(sent);
        let has_changed = is_whole || !rows.is_empty() || dialogs != self.dialogs;
        self.dialogs.clone_from(&dialogs);
        Ok(has_changed.then_some((ViewUpdate::Roster { rows, dialogs }, is_whole)))
    }
}

fn sketch_all(view: &View) -> Vec<Sketch> {
    let listed: BTreeSet<_> = view.listed().map(|child| child.handle).collect();
    let mut wanted = listed.clone();
    wanted.extend(view.handles.all().rev().take(MAX_ROWS).map(|child| child.handle));
    let children = wanted.into_iter().filter_map(|handle| view.handles.get(handle));
    children.map(|child| sketch(view, child, listed.contains(&child.handle))).collect()
}

fn sketch(view: &View, child: &Child, listed: bool) -> Sketch {
    let (launch, usage, standing) = (&child.launch, view.spending.of(child.handle).usage, standing(child));
    let activity = child.activity.as_ref().filter(|_| standing == RowStatus::Running);
    let row = Row {
        id: child.run.0,
        handle: child.handle.to_string(),
        request: child.request.0,
        parent: launch.lead().map(|lead| lead.to_string()).or(launch.step().map(|step| step.workflow.to_string())),
        resumed_from: launch.follows().map(|earlier| earlier.to_string()),
        agent: launch.role.clone(),
        name: launch.name.clone(),
        description: launch.description.clone(),
        task: String::new(),
        model: String::new(),
        thinking: child.switched_to().map_or(child.effort, |model| model.effort).map(|effort| effort.to_string()),
        standing,
        doing: view
            .held_until(child)
            .map(phrases::usage_wait)
            .or(activity.map(|it| phrases::activity(it.kind.into(), it.tool.as_deref())))
            .unwrap_or_default(),
        started_at: child.started_at.0,
        finished_at: child.ended.as_ref().map(|ended| ended.at.0),
        last_seen_at: child.last_activity_at.map(|at| at.0),
        tokens: usage.total_tokens,
        cost: usage.cost.total,
        unread: view.is_unread(child),
        listed,
        can_resume: child.is_terminal() && child.was_given_task() && launch.owner == Owner::Client,
        has_inbox: launch.messaging,
        work: child.workspace.work.as_ref().map(WorkspaceStatus::of),
        check: child.workspace.check.as_ref().map(|check| CheckStatus::of(child, check)),
        has_kept_work: child.workspace.work.as_ref().is_some_and(|work| work.is_kept()),
    };
    Sketch {
        handle: child.handle,
        row,
        prompt: launch.prompt,
        model: child.model().clone(),
        is_retrying: activity.is_some_and(|it| it.kind == ActivityKind::Retry),
        ending: child.ended.as_ref().filter(|_| child.is_terminal()).map(|ended| ended.ending.clone()),
        answer: child.messages.iter().rfind(|message| message.is_answer()).map(|message| message.said.body),
    }
}

fn standing(child: &Child) -> RowStatus {
    match report::outcome(child) {
        Some(Outcome::Completed) => RowStatus::Completed,
        Some(Outcome::Incomplete) => RowStatus::Incomplete,
        Some(Outcome::Failed) => RowStatus::Failed,
        Some(Outcome::Cancelled) => RowStatus::Cancelled,
        Some(Outcome::TimedOut) => RowStatus::TimedOut,
        None if child.ended.is_some() => RowStatus::Ending,
        None if child.is_queued() => RowStatus::Queued,
        None if child.stage < Stage::Submitted => RowStatus::Starting,
        None => RowStatus::Running,
    }
}

impl Sketch {
    /// What cannot have changed is taken from the `earlier` row, and not read again.
    fn complete(self, earlier: Option<&Row>, display: &Display, contents: &dyn Contents) -> Row {
        let Self { handle, mut row, prompt, model, ending, answer, is_retrying } = self;
        let read = |body| contents.text(&Text::Spilled(body));
        row.task = earlier.map_or_else(|| text::one_line(&read(prompt), TASK_BYTES), |it| it.task.clone());
        row.model = contents.text(&model);
        if let Some(ending) = ending {
            let first_line = || gist_of(&read(answer?));
            let gist = || phrases::ending(&ending, contents).or_else(first_line).unwrap_or_default();
            let known = earlier.filter(|it| it.standing == row.standing);
            row.doing = known.map_or_else(|| text::one_line(&gist(), DOING_BYTES), |it| it.doing.clone());
        } else if row.check == Some(CheckStatus::Running) {
            row.doing = "running its check".into();
        } else if let Some(error) = display.transcript(handle).filter(|_| is_retrying).and_then(|it| it.last_error()) {
            row.doing = format!("{} after {}", row.doing, text::one_line(&error, 4 * DOING_BYTES));
        } else if row.standing == RowStatus::Running {
            row.doing = display.transcript(handle).and_then(|it| it.doing()).unwrap_or(row.doing);
        }
        row
    }
}

/// The report's first line that says something. A heading, such as "Summary", serves only if there is nothing else.
fn gist_of(report: &str) -> Option<String> {
    let lines: Vec<_> = report.lines().take(200).map(str::trim).collect();
    let is_heading = |at: usize| {
        let is_underlined =
            lines.get(at + 1).is_some_and(|next| next.len() > 2 && next.chars().all(|it| "=-".contains(it)));
        let is_label = lines[at].split_whitespace().count() <= 4
            && (lines[at].ends_with(':') || (lines[at].starts_with("**") && lines[at].ends_with("**")));
        lines[at].starts_with('#') || lines[at].starts_with("```") || is_underlined || is_label
    };
    let body = (0..lines.len()).filter(|at| !is_heading(*at)).map(|at| lines[at]);
    body.chain(lines.iter().copied()).find_map(without_markup)
}

/// `None` for a line that says nothing.
fn without_markup(line: &str) -> Option<String> {
    let line = text::prefix(line, 4 * DOING_BYTES).trim_start_matches(['#', '>', ' ']);
    let line = line.strip_prefix("- ").or(line.strip_prefix("* ")).unwrap_or(line);
    Some(line.replace("**", "").replace('`', "")).filter(|words| words.contains(char::is_alphanumeric))
}

#[test]
fn a_gist_is_not_a_heading() {
    for report in
        ["## Summary\n\n- **Fixed** it.", "Summary\n---\nFixed it.", "**Result**\nChanges:\nFixed it.", "# Fixed it."]
    {
        assert_eq!(gist_of(report).as_deref(), Some("Fixed it."));
    }
}
