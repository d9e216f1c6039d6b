//! Which of a child's messages make up its report.

use super::{Child, Message, MessageKind};
use crate::events::Said;

const MAX_SIGN_OFF_BYTES: u64 = 400;
/// Shorter text beside a tool call only says what the model is about to do.
const MIN_FINDING_BYTES: u64 = 200;
const MIN_LAST_FINDING_BYTES: u64 = 40;

impl Child {
    /// Its answers, with any findings that they only refer to.
    pub fn answers(&self) -> Vec<Said> {
        self.messages.split_inclusive(Message::is_answer).flat_map(answer_with_findings).collect()
    }
}

/// Models often write their findings beside a last tool call, and then only sign off. `run` ends with its answer.
fn answer_with_findings(run: &[Message]) -> Vec<Said> {
    let Some((answer, earlier)) = run.split_last().filter(|(last, _)| last.is_answer()) else { return Vec::new() };
    let narration: Vec<_> = earlier.iter().filter(|it| it.kind == MessageKind::Narration).map(|it| it.said).collect();
    let is_finding = |(index, said): &(usize, &Said)| {
        let least = if index + 1 == narration.len() { MIN_LAST_FINDING_BYTES } else { MIN_FINDING_BYTES };
        answer.said.original_bytes <= MAX_SIGN_OFF_BYTES
            && said.original_bytes >= least.max(2 * answer.said.original_bytes)
    };
    narration.iter().enumerate().filter(is_finding).map(|(_, said)| *said).chain([answer.said]).collect()
}
