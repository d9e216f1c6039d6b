//! What `show` says of a child's launch, ending and delivery, one named fact a line.

use crate::events::{ChildEvent, Event, Isolation, ModelChoice, Origin, TaskLimits, Timestamp};
use crate::inspect::budget::Budget;
use crate::inspect::locate;
use crate::inspect::output::{BAD, PLAIN, Span, WARNING, outcome_style};
use crate::inspect::table::cell;
use crate::inspect::{family, moment};
use crate::journal::Layout;
use crate::journal::Record;
use crate::projections::{Child, View};
use crate::report::event_line;
use crate::report::{Cause, ChildReport, Contents, phrases};
use crate::text;

pub type Fact = (&'static str, Span);

pub fn launch(view: &View, child: &Child, report: &ChildReport, contents: &dyn Contents) -> Vec<Fact> {
    let (launch, policy) = (&child.launch, &child.launch.policy);
    let effort = report.thinking.as_ref().map(|effort| format!(", thinking {effort}")).unwrap_or_default();
    let began = report.initial_model.as_ref().map(|model| format!("; it began on {model}")).unwrap_or_default();
    let tools = report.tools.as_ref().map(|tools| if tools.is_empty() { "none".into() } else { text::list(tools) });
    let model = |choice: &Option<ModelChoice>| choice.as_ref().map(|choice| contents.text(&choice.id));
    let fallbacks = launch.models_for(crate::events::SwitchReason::Fallback);
    let spawn = contents.spec(launch).unwrap_or_default().briefing.spawn;
    let context = match launch.origin {
        Origin::Fresh => None,
        Origin::Session(None) => Some("a saved conversation".into()),
        Origin::Session(Some(earlier)) => Some(format!("the conversation of {earlier}")),
        Origin::Summary(earlier) => Some(format!("a summary of {earlier}")),
        Origin::Fork => Some("a copy of its parent's conversation".into()),
    };
    let all = [
        ("id", Some(report.id.clone())),
        ("name", launch.name.clone()),
        ("role", report.agent.clone()),
        ("lead", report.parent.clone()),
        ("batch", family::batch(view, child).map(text::list)),
        ("started", Some(moment::local(Timestamp(report.started_at), moment::TO_THE_SECOND))),
        ("model", Some(format!("{}{effort}{began}", report.model))),
        ("prewalk", model(&policy.prewalk)),
        ("fallback", (!fallbacks.is_empty()).then(|| text::list(fallbacks.iter().map(|it| contents.text(&it.id))))),
        ("retries", (policy.retries > 0).then(|| format!("{} of {} used", child.retries, policy.retries))),
        ("limits", limits(launch.limits, launch.execution_timeout_ms)),
        ("tools", tools),
        ("may spawn", (!spawn.is_empty()).then(|| text::list(spawn.iter().map(|role| &role.name)))),
        ("cwd", report.cwd.clone()),
        ("isolation", (launch.isolation != Isolation::Shared).then(|| launch.isolation.to_string())),
        ("session", Some(report.session_file.clone().unwrap_or_else(|| "not saved".into()))),
        ("continues", context),
        ("detached", report.detached.map(|_| "yes".into())),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name, cell(PLAIN, value?)))).collect()
}

fn limits(TaskLimits { requests, tool_calls, cost_usd }: TaskLimits, timeout_ms: Option<u64>) -> Option<String> {
    let counts = [(requests, "request"), (tool_calls, "tool call")].map(|(most, noun)| Some(text::count(most?, noun)));
    let all = counts.into_iter().chain([cost_usd.map(phrases::dollars), timeout_ms.map(text::duration)]);
    Some(text::list(all.flatten())).filter(|list| !list.is_empty())
}

pub fn ending(view: &View, child: &Child, report: &ChildReport, layout: &Layout) -> Vec<Fact> {
    let (Some(ended), Some(cleanup), true) = (&child.ended, &child.cleanup, child.is_terminal()) else {
        let lost =
            format!("its daemon died; reopening the session records its end, or {} does", locate::repair_of(layout));
        return if layout.is_live() { Vec::new() } else { vec![("why", cell(WARNING, lost))] };
    };
    let why = report.error_message.as_deref().unwrap_or("it answered");
    let spend = view.spending.of(child.handle);
    let work = [text::count(spend.turns, "request"), text::count(spend.tool_calls, "tool call")];
    let mut facts = vec![
        ("why", cell(outcome_style(report.state.outcome), why)),
        ("after", cell(PLAIN, format!("{}, {}", text::duration(ended.at.since(child.started_at)), text::list(work)))),
    ];
    if let Some(cut) = &report.interruption {
        facts.push(("while", cell(PLAIN, phrases::activity(cut.activity, cut.current_tool.as_deref()))));
    }
    let budget = Budget::of(&view.budget_state).filter(|_| report.state.cause == Some(Cause::Budget));
    facts.extend(budget.map(|budget| ("budget now", cell(PLAIN, budget))));
    facts.push(match cleanup.proof {
        Some(proof @ crate::events::Proof::Tracked) => ("cleanup", cell(PLAIN, event_line::describe_proof(proof))),
        Some(proof) => ("cleanup", cell(PLAIN, format!("confirmed: {}", event_line::describe_proof(proof)))),
        None => ("cleanup", cell(BAD, format!("unconfirmed; {} confirms it", locate::repair_of(layout)))),
    });
    if let Some(workspace) = &report.workspace {
        facts.push(("changes", cell(if workspace.is_kept() { WARNING } else { PLAIN }, workspace.verdict())));
        let places = [("worktree", &workspace.path), ("patch", &workspace.patch)];
        facts.extend(places.into_iter().filter_map(|(name, path)| Some((name, cell(PLAIN, path.as_ref()?)))));
    }
    facts.extend(report.notes.iter().flatten().map(|note| ("note", cell(WARNING, note))));
    facts
}

pub fn delivery(view: &View, child: &Child, records: &[Record]) -> Vec<Fact> {
    if !child.is_terminal() {
        return Vec::new();
    }
    let last = |wanted: ChildEvent| {
        let record = records.iter().rfind(|record| record.event == Event::Child(child.handle, wanted.clone()));
        record.map(|record| moment::local(record.at, moment::TO_THE_SECOND)).unwrap_or_default()
    };
    let announcement = |record: &Record| match record.event {
        Event::Child(_, ChildEvent::Announced(how)) => Some(how),
        _ => None,
    };
    let ways: Vec<_> = records.iter().filter_map(announcement).map(event_line::describe_announcement).collect();
    let (lead, usage) = (child.launch.lead(), view.spending.of(child.handle).usage);
    let unannounced = if view.is_unread(child) { "not yet" } else { "no: it was collected first" };
    let announced = ("announced", cell(PLAIN, if ways.is_empty() { unannounced.into() } else { ways.join("; ") }));
    let collected = match (view.inbox.is_collected(child.handle), lead) {
        (true, None) => cell(PLAIN, last(ChildEvent::Collected)),
        (true, Some(lead)) => cell(PLAIN, format!("{} by {lead}", last(ChildEvent::Collected))),
        (false, Some(lead)) if !view.is_unread(child) => cell(WARNING, format!("no: {lead} ended without reading it")),
        (false, _) => cell(WARNING, "no: the report is unread"),
    };
    let charged = match view.spending.is_owed(child.handle) {
        true => cell(WARNING, format!("not yet: {}", event_line::spent(&usage))),
        false if usage.is_zero() => cell(PLAIN, "nothing was spent"),
        false => cell(PLAIN, format!("{}: {}", last(ChildEvent::Charged), event_line::spent(&usage))),
    };
    // Only the session's own children are announced.
    lead.is_none().then_some(announced).into_iter().chain([("collected", collected), ("charged", charged)]).collect()
}
