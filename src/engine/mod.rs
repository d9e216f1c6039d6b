//! The daemon's loop, which decides, appends to the journal, and only then acts or answers.
//!
//! Most files here import each other, because each adds the methods for one job to the one `Engine` in `main_loop`.

pub mod answers;
mod directions;
mod inbox;
pub mod mail;
pub mod main_loop;
pub mod requests;
pub mod spares;
mod stopping;
pub mod sweeper;
mod waiters;
pub mod workflow;
pub mod workspace;
