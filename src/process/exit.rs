//! How a supervised program ended.

use serde::{Deserialize, Serialize};

/// The text follows the program's name, as in "Pi exited with code 1".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Exit {
    #[error("exited with code {0}")]
    Code(i32),
    /// The signal has no name if it is a real-time signal.
    #[error("was killed by {}", .0.as_deref().unwrap_or("a signal"))]
    Signal(Option<String>),
    #[error("could not be started: {0}")]
    NotStarted(String),
    #[error("did not end when killed")]
    Unkillable,
}

impl Exit {
    pub fn is_success(&self) -> bool {
        *self == Self::Code(0)
    }
}
