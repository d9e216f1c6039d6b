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
}
