//! `pi-subd`, of which each parent session has one: its socket, its children's channels and its viewers.

pub mod child_channel;
pub mod connection;
#[cfg(test)]
mod fuzz;
mod intake;
mod query;
pub mod socket;
mod start;
mod toolset_launch;
mod viewing;

pub use start::main;
