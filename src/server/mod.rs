//! `pi-subd`, of which each parent session has one: its socket, its children's channels and its viewers.
//!
//! `intake` and `launching` import each other, because `launching` holds the methods of `Intake` that start children.

mod accept;
mod child_channel;
mod connection;
mod diff;
mod dispatch;
#[cfg(test)]
mod fuzz;
mod intake;
mod launching;
mod query;
mod start;
mod viewing;
mod workflow;

pub use start::main;
