//! `pi-subd`: one per parent session. It owns the journal, and runs the loop that decides,
//! appends, and only then acts or answers. Knows nothing of Pi's RPC.

mod answers;
mod arguments;
mod connection;
pub mod contents;
mod directions;
mod engine;
#[cfg(test)]
mod fuzz;
mod intake;
mod launch;
mod notices;
mod requests;
mod result_schema;
pub mod socket;
mod spares;
mod spelled;
mod start;
mod survey;
mod sweeper;
mod tether;
mod viewing;
mod waiters;
pub mod wire;
mod workspace;

pub use start::main;
