//! Follows steering messages into the child's conversation. Pi gives them no id, so text is matched.

use serde_json::Value;

use crate::events::{Hash, SteerReceipt};

struct Sent {
    number: u32,
    /// The text as Pi queued it, which an input hook may have changed.
    text: Hash,
    /// The message's first line, as it was sent.
    envelope: String,
    is_acknowledged: bool,
}

#[derive(Default)]
pub struct Steers {
    /// The messages that have not yet been seen in the conversation, oldest first.
    sent: Vec<Sent>,
    /// The lengths of Pi's steering queue and follow-up queue.
    queue_lengths: [usize; 2],
    /// Whether Pi is idle. An idle Pi still answers "queued", but never runs the message.
    is_settled: bool,
}

pub type SteerUpdate = (u32, SteerReceipt);

impl Steers {
    pub fn sent(&mut self, number: u32, text: &str) {
        let envelope = text.lines().next().unwrap_or_default().to_owned();
        self.sent.push(Sent { number, text: Hash::of(text.as_bytes()), envelope, is_acknowledged: false });
    }

    pub fn on_queues(&mut self, queues: &[Vec<String>; 2]) {
        for (queue, length) in queues.iter().zip(&mut self.queue_lengths) {
            let added = queue.last().filter(|_| queue.len() > *length);
            *length = queue.len();
            // Another extension's message can join a queue too, so ours is recognised by its envelope.
            if let (Some(text), Some(sent)) = (added, self.sent.last_mut().filter(|sent| !sent.is_acknowledged))
                && text.contains(&sent.envelope)
            {
                sent.text = Hash::of(text.as_bytes());
            }
        }
    }

    pub fn on_response(&mut self, number: u32, result: &Result<Value, String>) -> Option<SteerUpdate> {
        let at = self.sent.iter().position(|sent| sent.number == number)?;
        let receipt = match result {
            Ok(data) if data["disposition"] == "handled" => SteerReceipt::Handled,
            Ok(_) => {
                self.sent[at].is_acknowledged = true;
                return Some((number, if self.is_settled { SteerReceipt::Undelivered } else { SteerReceipt::Queued }));
            }
            Err(_) => SteerReceipt::Undelivered,
        };
        self.sent.remove(at);
        Some((number, receipt))
    }

    pub fn on_user_message(&mut self, text: &str) -> Option<SteerUpdate> {
        let text = Hash::of(text.as_bytes());
        let at = self.sent.iter().position(|sent| sent.text == text)?;
        Some((self.sent.remove(at).number, SteerReceipt::Delivered))
    }

    /// The child takes no more turns, so whatever is still in its queue will never be read.
    pub fn on_settled(&mut self) -> Vec<SteerUpdate> {
        self.is_settled = true;
        // If the queue is shorter than our list, something entered the conversation unrecognised.
        let stranded: Vec<_> = self.sent.iter().filter(|sent| sent.is_acknowledged).map(|sent| sent.number).collect();
        let is_certain = stranded.len() <= self.queue_lengths.iter().sum();
        let receipt = if is_certain { SteerReceipt::Undelivered } else { SteerReceipt::Unknown };
        stranded.into_iter().map(|number| (number, receipt)).collect()
    }
}
