//! How we say no to a person, a model or a program: a code, the fact, and what to do about it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A model can neither type a slash command nor count on finding the inspector on its PATH.
pub const ASK_FOR_REPAIR: &str =
    "have the user run /subagents audit repair (in a shell: `pi-sub-inspect audit --repair`)";

/// The kind of a refusal. Programs go by the code, so the wording is free to change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCode {
    /// The request, or a file that it depends on, is malformed or ambiguous.
    Invalid,
    /// It names a subagent, role, model, tool or file that does not exist.
    NotFound,
    /// The caller lacks the authority.
    Denied,
    /// What it asks for does not fit the present state, such as steering a subagent that has ended.
    Conflict,
    /// A queue, mailbox or lock is taken. The same request can succeed later.
    Busy,
    /// A limit or budget is used up.
    Exhausted,
    /// The disk or another program failed.
    Failed,
    /// This version of the daemon does not know the request.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{fact}\nhint: {hint}")]
pub struct Refusal {
    pub code: RefusalCode,
    /// The field of the request that is at fault, by its name in the `subagent` tool.
    pub field: Option<&'static str>,
    pub fact: String,
    pub hint: String,
}

/// Gives `Refusal` one constructor for each code.
macro_rules! constructors {
    ($($name:ident: $code:ident),*) => {$(
        pub fn $name(fact: impl Into<String>, hint: impl Into<String>) -> Self {
            Self { code: RefusalCode::$code, field: None, fact: fact.into(), hint: hint.into() }
        }
    )*};
}

impl Refusal {
    constructors!(
        invalid: Invalid, not_found: NotFound, denied: Denied, conflict: Conflict,
        busy: Busy, exhausted: Exhausted, failed: Failed, unsupported: Unsupported
    );

    pub fn unwritable(error: std::io::Error) -> Self {
        let hint = "nothing was done; free some disk space and try again";
        Self::failed(format!("cannot write to the journal: {error}"), hint)
    }

    pub fn about_field(self, field: &'static str) -> Self {
        Self { field: Some(field), ..self }
    }

    /// Says which of a batch's `count` tasks the refusal is about.
    pub fn about_task(self, index: usize, count: usize) -> Self {
        if count == 1 {
            return self;
        }
        let (fact, hint) = (format!("tasks[{index}]: {}", self.fact), format!("{}; no task was started", self.hint));
        Self { fact, hint, ..self }
    }
}
