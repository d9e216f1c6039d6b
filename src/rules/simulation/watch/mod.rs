//! The watch keeps its own account of the events, independent of the view, so that the view is not its own judge.

mod lineage;
mod mail;
mod slots;
mod spending;
mod story;

use std::collections::BTreeMap;

pub use story::Story;

use super::executor::Machine;
use crate::events::*;

#[derive(Clone, Default)]
pub struct Watch {
    /// Records were lost, so only the checks on handles and processes still apply.
    pub has_gaps: bool,
    pub stories: BTreeMap<Handle, Story>,
    pub lineage: lineage::Lineage,
    pub spending: spending::Spending,
    pub mail: mail::Mail,
    slots: slots::Slots,
    limits: Limits,
}

impl Watch {
    pub fn see(&mut self, at: Timestamp, event: &Event, machine: &Machine) {
        match event {
            Event::Child(handle, event) if self.has_gaps => is_true(*handle, event, machine),
            _ if self.has_gaps => {}
            Event::LimitsSet(limits) => self.limits = limits.clone(),
            Event::BudgetSet(budget) => self.spending.set(*budget),
            Event::ClientConnected { handle_floor, .. } => self.slots.reserve_through(*handle_floor),
            Event::DaemonStarted { .. } => self.slots.park_queue(),
            Event::LetterPosted(letter) => self.mail.post(letter, &self.limits, &self.lineage),
            Event::LetterRead(id) => self.mail.mark(*id, true),
            Event::LetterUnread(id) => self.mail.mark(*id, false),
            Event::Child(handle, event) => {
                is_true(*handle, event, machine);
                if let ChildEvent::Admitted { launch, .. } = event {
                    self.stories.insert(*handle, Story::of(launch));
                }
                self.stories.get_mut(handle).expect("an event precedes its admission").see(*handle, at, event);
                self.lineage.see(*handle, event);
                self.slots.see(*handle, event, &self.limits);
                self.spending.see(*handle, event, &self.lineage);
                self.mail.see(*handle, at, event, &self.limits, &self.lineage);
            }
            _ => {}
        }
    }

    /// Checks that whatever follows from the events so far has been decided.
    pub fn check_between_steps(&self, now: Timestamp) {
        self.lineage.check();
        self.slots.check(&self.limits, self.spending.is_exhausted());
        self.mail.check(now, &self.lineage);
    }
}

/// Checks that what the journal claims about processes is what happened to them.
fn is_true(handle: Handle, event: &ChildEvent, machine: &Machine) {
    let Some(run) = machine.runs.get(&handle) else { return };
    match event {
        ChildEvent::CleanupConfirmed { proof, .. } => {
            assert!(!run.has_tree, "{handle} is confirmed gone ({proof:?}), and alive");
            assert!(*proof != Proof::NeverStarted || !run.was_spawned, "{handle} did start");
        }
        ChildEvent::SteerAnswered { number, receipt: SteerReceipt::Delivered } => {
            assert!(run.delivered.contains(number), "{handle} never saw steer {number}");
        }
        ChildEvent::SteerAnswered { number, receipt: SteerReceipt::Undelivered } => {
            let may_have = run.sent.contains(number) || run.handed.contains(number);
            assert!(!may_have, "{handle} may have seen steer {number}");
        }
        _ => {}
    }
}
