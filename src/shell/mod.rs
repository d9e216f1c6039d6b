//! `pi-sub` reaches any session's children from a shell, and starts work without a parent model.

mod cli;
mod control;
mod follow;
mod host;
mod interrupt;
mod ps;
mod sessions;
mod start;

pub use cli::main;

/// The outcome of a command that was able to run.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    /// Everything completed, and its changes landed.
    Success,
    Failure,
}

impl Verdict {
    fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failure } else { Self::Success }
    }
}

type Done = Result<Verdict, crate::base::Refusal>;

/// What every command needs.
struct Context {
    agent_dir: std::path::PathBuf,
    out: crate::inspect::output::Output,
}

impl Context {
    /// Makes the `pi-sub` commands in a hint work on this agent directory.
    fn with_agent_dir(&self, hint: &str) -> String {
        hint.replace("`pi-sub ", &format!("`{} ", crate::inspect::locate::program("pi-sub", &self.agent_dir)))
    }
}

/// Writes progress to stderr, so that stdout holds only the result.
fn progress(line: impl std::fmt::Display) {
    use std::io::Write;
    writeln!(std::io::stderr(), "{}", crate::text::printable(&line.to_string())).ok();
}
