//! Which children `continue` carries on.

use super::*;
use crate::rules::continuation;

/// Asks which children would go on if `continue` were given these names.
fn carry_on(names: &[&str]) -> impl Question {
    let names: Vec<_> = names.iter().map(|name| (*name).to_owned()).collect();
    move |view: &mut View| match continuation::select(view, &names, false) {
        Ok(chosen) => chosen.children.iter().map(Handle::to_string).collect(),
        Err(refusal) => decision(Err(refusal)),
    }
}

fn stopped(child: u64, cause: Cause) -> Vec<Event> {
    let saved = Launch { conversation: Conversation::New { file: text(&format!("{child}.jsonl")) }, ..task() };
    [working(child, saved), ended(child, Ending::Stopped(cause))].concat()
}

#[test]
fn without_names_it_takes_what_a_crash_or_a_quit_cut_short() {
    check(
        [stopped(1, Cause::DaemonLost), stopped(2, Cause::Shutdown), stopped(3, Cause::Stop), completed(4, task())],
        carry_on(&[]),
        &["sa-1", "sa-2"],
    );
}

#[test]
fn a_child_that_was_stopped_goes_on_by_name_and_one_that_completed_never() {
    check([stopped(1, Cause::Stop)], carry_on(&["sa-1"]), &["sa-1"]);
    check([completed(1, task())], carry_on(&["sa-1"]), &["refused: Conflict"]);
}

#[test]
fn a_child_is_carried_on_once() {
    let history =
        || [stopped(1, Cause::ParentLost), working(2, Launch { origin: Origin::Session(Some(Handle(1))), ..task() })];
    check(history(), carry_on(&[]), &[]);
    check(history(), carry_on(&["sa-1"]), &["refused: Conflict"]);
}
