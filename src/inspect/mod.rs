//! `pi-sub-inspect`: the same projections as the daemon's, aimed at any journal and any moment.

mod audit;
mod budget;
mod cli;
mod describe;
mod family;
mod gc;
mod list;
mod locate;
mod log;
mod messages;
mod moment;
mod output;
mod replay;
mod roles;
mod show;
mod source;
mod standing;
mod stats;
mod table;
mod timeline;
mod verify;

pub use cli::main;

/// How a command that could run came out.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Fine,
    Findings,
}

type Done = Result<Verdict, crate::rules::Refusal>;
