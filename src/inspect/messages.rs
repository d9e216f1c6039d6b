//! Who wrote what to whom, and whether it arrived. The JSON is public.

use serde::Serialize;

use super::moment;
use super::output::{DIM, GOOD, NAME, Output, PLAIN, TIME, WARNING};
use super::table::{self, Align::*, cell};
use crate::events::*;
use crate::journal::Record;
use crate::projections::View;
use crate::report::{Contents, SteerStatus, phrases};
use crate::text;

const MAX_MESSAGE_BYTES: usize = 1000;

#[derive(Serialize)]
pub struct Message {
    pub seq: Seq,
    pub at: i64,
    /// `parent`, `user` or a handle.
    pub from: String,
    pub to: String,
    /// Whether the sender waited for an answer.
    pub asks: bool,
    pub status: SteerStatus,
    /// The beginning of the message.
    pub message: String,
}

/// A record that sends a message.
pub struct Sent {
    seq: Seq,
    at: Timestamp,
    pub from: Party,
    address: Address,
    body: Body,
    asks: bool,
}

enum Address {
    Child { handle: Handle, number: u32 },
    Parent(RequestId),
}

/// Whether the record is about that child, or is a message from it.
pub fn concerns(record: &Record, child: Handle) -> bool {
    record.event.handle() == Some(child) || Sent::by(record).is_some_and(|sent| sent.from == Party::Child(child))
}

impl Sent {
    pub fn by(&Record { seq, at, ref event, .. }: &Record) -> Option<Self> {
        let (from, address, body, asks) = match *event {
            Event::Child(handle, ChildEvent::SteerRequested { number, message, .. }) => {
                (message.from, Address::Child { handle, number }, message.body, message.asks)
            }
            Event::LetterPosted(letter) => (letter.from, Address::Parent(letter.id), letter.body, letter.asks),
            _ => return None,
        };
        Some(Self { seq, at, from, address, body, asks })
    }

    pub fn to(&self) -> Party {
        match self.address {
            Address::Child { handle, .. } => Party::Child(handle),
            Address::Parent(_) => Party::Root,
        }
    }

    /// Returns what had become of the message by the time of `view`.
    pub fn status(&self, view: &View) -> SteerStatus {
        match self.address {
            Address::Parent(id) if view.letters.is_unread(id) => SteerStatus::Queued,
            Address::Parent(_) => SteerStatus::Delivered,
            Address::Child { handle, number } => {
                let status = |child| Some(crate::report::steer_status(child, child.mailbox.get(number)?));
                view.handles.get(handle).and_then(status).unwrap_or(SteerStatus::Unknown)
            }
        }
    }

    pub fn message(&self, view: &View, contents: &dyn Contents) -> Message {
        Message {
            seq: self.seq,
            at: self.at.0,
            from: phrases::party(self.from),
            to: phrases::party(self.to()),
            asks: self.asks,
            status: self.status(view),
            message: text::clip(&contents.text(&Text::Spilled(self.body)), MAX_MESSAGE_BYTES),
        }
    }
}

impl Message {
    pub fn route(&self) -> String {
        format!("{} {} {}", self.from, if self.asks { "asks" } else { "to" }, self.to)
    }
}

pub fn print(messages: &[Message], indent: &str, out: &Output) {
    let row = |message: &Message| {
        let style = match message.status {
            SteerStatus::Delivered | SteerStatus::Handled => GOOD,
            SteerStatus::Queued => DIM,
            SteerStatus::Undelivered | SteerStatus::Unknown => WARNING,
        };
        [
            cell(TIME, moment::local(Timestamp(message.at), "%T")),
            cell(NAME, message.route()),
            cell(style, message.status),
            cell(PLAIN, &message.message),
        ]
    };
    table::print(out, indent, [("", Left); 4], messages.iter().map(row).collect());
}
