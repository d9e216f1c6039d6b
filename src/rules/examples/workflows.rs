//! When a workflow pauses and goes on, and what becomes of its steps.

use super::*;
use crate::rules::workflow::{ScriptInput, ScriptTurn, WorkflowInput, next_action};

const ID: WorkflowId = WorkflowId(1);
const DAY_MS: u64 = 24 * 3_600_000;

fn workflow(events: impl IntoIterator<Item = WorkflowEvent>) -> Vec<Event> {
    events.into_iter().map(|event| Event::Workflow(ID, event)).collect()
}

/// The workflow runs in a terminal, where the user is asked before it grows large.
fn started() -> Vec<Event> {
    let launch = Box::new(WorkflowLaunch { max_agents: 1000, needs_approval: true, ..WorkflowLaunch::default() });
    workflow([WorkflowEvent::Started { run: run(99), request: REQUEST, client: PARENT, launch }])
}

fn call(number: u32, prompt: &str) -> StepCall {
    let key = Hash::of(prompt.as_bytes());
    StepCall { number, kind: StepKind::Agent, key, label: String::new(), phase: String::new() }
}

fn issued(count: u32) -> Vec<Event> {
    [started(), workflow((1..=count).map(|number| WorkflowEvent::StepIssued(call(number, "task"))))].concat()
}

fn first_step() -> Launch {
    Launch { owner: Owner::Workflow(StepId { workflow: ID, number: 1 }), ..task() }
}

/// The script makes these calls.
fn script_calls<const N: usize>(calls: [StepCall; N]) -> impl Question {
    move |view: &mut View| {
        let turn = ScriptInput::Turn(ScriptTurn { calls: calls.into(), ..ScriptTurn::default() });
        Input::Workflow(WorkflowInput::Script(ID, view.workflows.get(ID).unwrap().epoch, turn)).put(view)
    }
}

fn what_comes_next(view: &mut View) -> Vec<String> {
    vec![format!("{:?}", next_action(view, view.workflows.get(ID).unwrap(), 0))]
}

/// The session is opened again after this long.
fn reopened_after(ms: u64) -> impl Question {
    let input = Input::Workflow(WorkflowInput::Reopened { client: PARENT, can_ask: true });
    move |view: &mut View| decision(crate::rules::step(view, Some(input), START.plus(ms)))
}

#[test]
fn a_replay_records_only_new_calls_and_pauses_if_an_old_one_differs() {
    check([issued(1)], script_calls([call(1, "task"), call(2, "more")]), &["wf-1 StepIssued"]);
    check([issued(1)], script_calls([call(1, "another task")]), &["wf-1 Paused(Blocked)"]);
}

#[test]
fn a_step_is_settled_by_its_childs_own_ending() {
    check([issued(1), completed(1, first_step())], After(1), &["wf-1 StepSettled(Produced)"]);
    let stopped = [issued(1), working(1, first_step()), ended(1, Ending::Stopped(Cause::Stop))];
    check(stopped, After(1), &["wf-1 StepSettled(ChildFailed)"]);
}

#[test]
fn a_step_that_a_crash_cut_short_goes_on_before_any_new_one() {
    let history = || [issued(2), working(1, first_step()), ended(1, Ending::Stopped(Cause::DaemonLost))];
    check(history(), After(1), &[]);
    check(history(), what_comes_next, &["Continue(1, Handle(1))"]);
}

#[test]
fn a_child_that_had_answered_when_the_crash_came_has_finished_its_step() {
    let cut_short = ended(1, Ending::Stopped(Cause::DaemonLost));
    let history = [issued(1), working(1, first_step()), replied(1, StopReason::Stop), cut_short];
    check(history, After(1), &["wf-1 StepSettled(Produced)"]);
}

#[test]
fn the_user_is_asked_before_a_workflow_passes_25_agents() {
    check([issued(25)], After(1), &[]);
    check([issued(26)], After(1), &["wf-1 Paused(Approval)"]);
}

#[test]
fn reopening_continues_after_a_crash_but_not_after_a_quit_or_a_days_gap() {
    let paused = |why| [started(), workflow([WorkflowEvent::Paused(why)])];
    check(paused(Pause::Crashed(START)), reopened_after(DAY_MS), &["wf-1 Continued"]);
    check(paused(Pause::Crashed(START)), reopened_after(DAY_MS + 1), &["wf-1 Paused(Stale)"]);
    check(paused(Pause::Quit), reopened_after(1), &[]);
}

#[test]
fn stopping_a_workflow_stops_its_children() {
    check(
        [issued(1), working(1, first_step())],
        Input::Workflow(WorkflowInput::Stop(ID)),
        &["wf-1 Ended", "sa-1 ExecutionEnded(Stopped(Stop))"],
    );
}
