//! The providers whose usage limit has been reached, and a child's wait for one.

use std::collections::BTreeMap;

use crate::events::{Text, Timestamp};

/// Each provider on which no queued child is started, with when its limit resets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProviderHolds(pub(super) BTreeMap<String, Timestamp>);

impl ProviderHolds {
    pub fn iter(&self) -> impl Iterator<Item = (&str, Timestamp)> {
        self.0.iter().map(|(provider, until)| (provider.as_str(), *until))
    }

    pub fn of(&self, model: &Text) -> Option<Timestamp> {
        self.0.get(provider(model)).copied()
    }
}

/// Models with names too long to be held in an event count as one provider's.
pub fn provider(model: &Text) -> &str {
    match model {
        Text::Inline(id) => id.split('/').next().unwrap_or_default(),
        Text::Spilled(_) => "",
    }
}

/// What usage limits have done to one child.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UsageWaits {
    /// How often it has given up its Pi and gone back to the queue.
    pub suspensions: u32,
    /// The waits that it has been told of, added up.
    pub total_ms: u64,
    /// It has met a limit, and has not been started since.
    pub is_limited: bool,
    /// Its Pi is being ended, so that it can wait without one.
    pub is_suspending: bool,
    /// What was left of its execution deadline, which does not run while it waits.
    pub time_left_ms: Option<u64>,
}
