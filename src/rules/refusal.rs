//! Saying no, to a person or a model: the fact, then what to do about it.

pub const REPAIR_COMMAND: &str = "`pi-sub-inspect audit --repair` (in Pi: /subagents audit repair)";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{fact}\nhint: {hint}")]
pub struct Refusal {
    pub fact: String,
    pub hint: String,
}

impl Refusal {
    pub fn new(fact: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { fact: fact.into(), hint: hint.into() }
    }

    /// Says which of a batch's `count` tasks it is about.
    pub fn about_task(self, index: usize, count: usize) -> Self {
        if count == 1 {
            return self;
        }
        Self { fact: format!("tasks[{index}]: {}", self.fact), hint: format!("{}; no task was started", self.hint) }
    }
}
