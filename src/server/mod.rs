//! `pi-subd`, of which each parent session has one: its socket, its children's channels and its viewers.

mod accept;
mod child_channel;
mod connection;
mod dispatch;
#[cfg(test)]
mod fuzz;
mod intake;
mod launching;
mod query;
pub mod socket;
mod start;
mod viewing;

pub use start::main;
