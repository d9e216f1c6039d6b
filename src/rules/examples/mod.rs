//! One small example for each rule. To learn a rule, read its examples here before its code.
//!
//! Each example calls `check` with what has happened so far, what happens now, and what the rules must decide.

mod continuing;
mod endings;
mod given;
mod launching;
mod leads;
mod limits;
mod messages;
mod reports;
mod spares;
mod usage_limits;
mod workflows;
mod workspaces;

use given::*;

use super::{Input, Refusal};
use crate::events::*;
use crate::projections::View;

/// Every example's history happens at this time.
const START: Timestamp = Timestamp(0);

/// Folds `history` after the start of a session, puts `question` to the rules, and compares their decision.
#[track_caller]
fn check<const N: usize>(history: [Vec<Event>; N], question: impl Question, expected: &[&str]) {
    let mut view = View::default();
    session().iter().chain(history.iter().flatten()).for_each(|event| view.apply(START, event));
    assert_eq!(question.put(&mut view), expected);
}

/// Something that the rules decide on. The decision comes back as lines of text.
trait Question {
    fn put(self, view: &mut View) -> Vec<String>;
}

impl Question for Input {
    fn put(self, view: &mut View) -> Vec<String> {
        decision(super::step(view, Some(self), START))
    }
}

/// This many milliseconds pass, and nothing else happens.
struct After(u64);

impl Question for After {
    fn put(self, view: &mut View) -> Vec<String> {
        decision(super::step(view, None, START.plus(self.0)))
    }
}

/// A function stands for a decision that is not an event, such as when a wait ends.
impl<F: FnOnce(&mut View) -> Vec<String>> Question for F {
    fn put(self, view: &mut View) -> Vec<String> {
        self(view)
    }
}

fn decision(decided: Result<Vec<Event>, Refusal>) -> Vec<String> {
    match decided {
        Ok(events) => events.iter().map(line).collect(),
        Err(Refusal { code, .. }) => vec![format!("refused: {code:?}")],
    }
}

/// Writes an event as Rust would, without the fields that no example is about.
fn line(event: &Event) -> String {
    let name = |event: String| event.split(['(', ' ']).next().unwrap().to_owned();
    let child = |event: &ChildEvent| match event {
        ChildEvent::CleanupConfirmed { proof, .. } => format!("CleanupConfirmed({proof:?})"),
        ChildEvent::DeadlineArmed { phase, expires_at } => format!("DeadlineArmed({phase:?}, {} ms)", expires_at.0),
        ChildEvent::SteerAnswered { number, receipt } => format!("SteerAnswered({number}, {receipt:?})"),
        ChildEvent::ExecutionEnded(
            ending @ (Ending::ProviderFailed(_) | Ending::StartupFailed(_) | Ending::Broke(_)),
        ) => format!("ExecutionEnded({})", name(format!("{ending:?}"))),
        ChildEvent::ExecutionEnded(_)
        | ChildEvent::CleanupUnconfirmed(_)
        | ChildEvent::Reminded(_)
        | ChildEvent::ModelSwitched(_)
        | ChildEvent::Announced(_)
        | ChildEvent::WaitEnded { .. } => format!("{event:?}"),
        ChildEvent::Workspace(event @ WorkspaceEvent::KeepingRequested(_)) => format!("{event:?}"),
        ChildEvent::Workspace(event) => name(format!("{event:?}")),
        _ => name(format!("{event:?}")),
    };
    match event {
        Event::Child(handle, event) => format!("{handle} {}", child(event)),
        Event::Workflow(id, WorkflowEvent::Paused(why)) => format!("{id} Paused({})", name(format!("{why:?}"))),
        Event::Workflow(id, WorkflowEvent::StepSettled { result, .. }) => {
            format!("{id} StepSettled({})", name(format!("{result:?}")))
        }
        Event::Workflow(id, event) => format!("{id} {}", name(format!("{event:?}"))),
        Event::ProviderHeld { provider, until } => format!("ProviderHeld({provider}, {} ms)", until.0),
        Event::Spare(_, event @ SpareEvent::Retired(_)) => format!("spare {event:?}"),
        Event::Spare(_, event) => format!("spare {}", name(format!("{event:?}"))),
        _ => name(format!("{event:?}")),
    }
}
