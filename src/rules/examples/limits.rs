//! What a child is told at its checkpoints, and when a limit or the budget stops it.

use StopReason::{Error, ToolUse};

use super::*;
use crate::rules::{Admission, Checkpoint};

fn at(child: u64, checkpoint: Checkpoint) -> Input {
    Input::Checkpoint(Handle(child), checkpoint)
}

fn limited(limits: TaskLimits) -> Launch {
    Launch { limits, ..task() }
}

fn requests(most: u32) -> Launch {
    limited(TaskLimits { requests: Some(most), ..TaskLimits::default() })
}

#[test]
fn a_child_is_warned_before_its_last_request_and_stopped_after_it() {
    let after_one = |most| [working(1, requests(most)), replied(1, ToolUse)];
    check(after_one(9), at(1, Checkpoint::AfterTools), &[]);
    check(after_one(2), at(1, Checkpoint::AfterTools), &["sa-1 Reminded(Limit)"]);
    check(after_one(1), at(1, Checkpoint::AfterTools), &["sa-1 ExecutionEnded(Exhausted(Requests))"]);
}

#[test]
fn the_tool_calls_of_one_reply_all_run_or_none_does() {
    let two_calls = |most| {
        [working(1, limited(TaskLimits { tool_calls: Some(most), ..TaskLimits::default() })), replied(1, ToolUse)]
    };
    check(two_calls(2), at(1, Checkpoint::BeforeTools), &[]);
    check(two_calls(1), at(1, Checkpoint::BeforeTools), &["sa-1 ExecutionEnded(Exhausted(ToolCalls))"]);
}

#[test]
fn a_leads_cost_limit_covers_its_descendants() {
    let lead = limited(TaskLimits { cost_usd: Some(1.0), ..TaskLimits::default() });
    check(
        [working(1, lead), working(2, led_by(1)), replied(2, ToolUse)],
        at(2, Checkpoint::BeforeRequest),
        &["sa-2 ExecutionEnded(Exhausted(LeadsCost))"],
    );
}

#[test]
fn a_resume_goes_on_counting_from_the_first_run() {
    let resume = |most| launch([Launch { origin: Origin::Summary(Handle(1)), ..requests(most) }]);
    check([completed(1, task())], resume(1), &["refused: Exhausted"]);
    check([completed(1, task())], resume(2), &["sa-2 Admitted", "sa-2 LaunchStarted"]);
}

#[test]
fn a_used_up_budget_refuses_launches_until_the_user_changes_it() {
    let dollars = |cap| Budget { cost_usd: Some(cap), ..Budget::default() };
    let spent = || [vec![Event::BudgetSet(dollars(1.0))], completed(1, task())];
    let under = |cap| admit(Admission { budget: dollars(cap), ..admission([task()]) });
    check(spent(), under(1.0), &["refused: Exhausted"]);
    check(spent(), under(0.5), &["BudgetSet", "sa-2 Admitted", "sa-2 LaunchStarted"]);
}

#[test]
fn a_provider_failure_is_retried_if_it_is_transient_and_then_falls_back_once() {
    let fallback = Some(ModelChoice { id: text("far/large"), effort: None });
    let launch = Launch { policy: Policy { retries: 1, fallback, ..Policy::default() }, ..task() };
    let failed = || [working(1, launch.clone()), replied(1, Error)].concat();
    let failure = |is_transient| at(1, Checkpoint::ProviderFailed { is_transient });
    check([failed()], failure(true), &["sa-1 Retried"]);
    check([failed()], failure(false), &["sa-1 ModelSwitched(Fallback)"]);
    check([failed(), then(1, [ChildEvent::Retried])], failure(true), &["sa-1 ModelSwitched(Fallback)"]);
    check([failed(), then(1, [ChildEvent::ModelSwitched(SwitchReason::Fallback)])], failure(false), &[]);
}

#[test]
fn a_prewalk_switches_the_model_after_the_first_change_to_a_file() {
    let prewalk = Some(ModelChoice { id: text("far/small"), effort: None });
    let child = || working(1, Launch { policy: Policy { prewalk: prewalk.clone(), ..Policy::default() }, ..task() });
    check([child()], at(1, Checkpoint::AfterTools), &[]);
    let edited = then(1, [ChildEvent::FileTouched(text("a.rs"))]);
    check([child(), edited], at(1, Checkpoint::AfterTools), &["sa-1 ModelSwitched(Prewalk)"]);
}

#[test]
fn a_lead_is_told_once_that_its_child_has_ended() {
    let team = || [working(1, task()), completed(2, led_by(1))].concat();
    check([team()], at(1, Checkpoint::AfterTools), &["sa-2 Announced(Boundary)"]);
    check([team(), then(2, [ChildEvent::Announced(Announcement::Boundary)])], at(1, Checkpoint::AfterTools), &[]);
}
