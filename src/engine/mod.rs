//! The daemon's loop, which decides, appends to the journal, and only then acts or answers.

pub mod answers;
mod directions;
mod inbox;
pub mod mail;
pub mod main_loop;
pub mod requests;
mod spares;
pub mod sweeper;
mod waiters;
pub mod workspace;
