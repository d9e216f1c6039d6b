//! Messages between the session, its user and its children.

use serde::{Deserialize, Serialize};

use super::{Body, ClientId, Handle, RequestId};

/// Stamped by the daemon, from where a request arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Party {
    /// The session's own model.
    Root,
    User,
    Child(Handle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum Delivery {
    /// After the child's current turn.
    Steer,
    /// When it would otherwise finish.
    FollowUp,
    /// When it next waits for messages.
    Inbox,
}

/// A message to a child.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChildMessage {
    pub body: Body,
    pub from: Party,
    pub delivery: Delivery,
    /// The sender is waiting for an answer.
    pub asks: bool,
}

/// A message to the session's own model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParentMessage {
    pub id: RequestId,
    /// The Pi that it is for, as long as that one is there.
    pub to: ClientId,
    pub from: Party,
    pub body: Body,
    pub asks: bool,
}
