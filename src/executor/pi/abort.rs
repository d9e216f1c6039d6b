//! Tells a run that Pi aborted in order to compact from one that is over.
//!
//! When one of the child's extensions asks for a compaction, Pi aborts the run, reports it settled, compacts and then
//! stays idle. The task is not done, so the child is told to carry on.

use serde_json::{Value, json};

use super::records::Progress;
use crate::events::StopReason;

const CARRY_ON: &str =
    "Your run was interrupted to compact the conversation. Carry on with the task from where you were.";

#[derive(Debug, PartialEq)]
pub enum Next {
    Wait,
    Settle,
    CarryOn,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Running,
    /// Pi starts a compaction before it reads another command, so its next response shows whether one follows.
    Aborted,
    AbortedToCompact,
}

#[derive(Default)]
pub struct Aborts {
    state: State,
    has_answered: bool,
    /// Whether the child was told to carry on and has finished no request since. Telling it again could loop for ever.
    is_stalled: bool,
}

impl Aborts {
    /// Returns the command that resumes the task. If another extension has begun a run meanwhile, it joins that run.
    pub fn carry_on() -> Value {
        json!({ "type": "prompt", "message": CARRY_ON, "streamingBehavior": "steer" })
    }

    /// Returns whether to ask Pi for its state. If not, the run is over.
    pub fn on_abort(&mut self) -> bool {
        self.state = State::Aborted;
        !self.has_answered && !self.is_stalled
    }

    /// Returns whether to ask Pi for its state.
    pub fn on_progress(&mut self, progress: &Progress) -> bool {
        match progress {
            Progress::RequestFinished { stop, .. } if !matches!(stop, StopReason::Aborted | StopReason::Error) => {
                (self.has_answered, self.is_stalled) = (*stop == StopReason::Stop, false);
            }
            Progress::RequestStarted => self.has_answered = false,
            Progress::CompactionStarted if self.state == State::Aborted => self.state = State::AbortedToCompact,
            Progress::CompactionEnded { .. } => return self.state == State::AbortedToCompact,
            _ => {}
        }
        false
    }

    pub fn on_state(&mut self, pi: &Value) -> Next {
        let next = match self.state {
            State::Running => Next::Wait,
            State::Aborted => Next::Settle,
            State::AbortedToCompact if pi["isCompacting"] == true => return Next::Wait,
            // The extension that compacted has resumed the work by itself.
            State::AbortedToCompact if pi["isStreaming"] == true => Next::Wait,
            State::AbortedToCompact => Next::CarryOn,
        };
        self.state = State::Running;
        self.is_stalled |= next == Next::CarryOn;
        next
    }
}
