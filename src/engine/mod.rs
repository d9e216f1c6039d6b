//! The daemon's loop, which decides, appends to the journal, and only then acts or answers.

pub mod answers;
mod directions;
pub mod main_loop;
pub mod notices;
pub mod requests;
mod spares;
pub mod sweeper;
mod waiters;
pub mod workspace;
