//! Subagents for Pi, on a journal. This crate is three programs, not a library.
//! `docs/architecture.md` has the map, and says which way imports run.

mod audit;
mod base;
mod client;
mod engine;
mod events;
mod executor;
#[cfg(test)]
mod fuzz;
mod inspect;
mod journal;
mod launch;
mod process;
mod projections;
mod protocol;
mod report;
mod roles;
mod rules;
#[cfg(test)]
#[path = "../migrations/format-1/freeze.rs"]
mod sample_journal;
mod server;
mod settings;
mod shell;
#[cfg(test)]
mod testing;
mod toolcall;
mod workflow;
mod workspace;

use base::{clock, files, text};
#[doc(hidden)]
pub use inspect::main as inspect_main;
#[doc(hidden)]
pub use server::main as daemon_main;
#[doc(hidden)]
pub use shell::main as shell_main;

/// To stderr, which for a daemon is `daemon.log`. Unlike `eprintln`, it survives a full disk.
fn log(message: std::fmt::Arguments) {
    use std::io::Write;
    writeln!(std::io::stderr(), "{} {message}", chrono::Utc::now().format("%FT%T%.3fZ")).ok();
}
