//! Runs subagents from a shell. Its code is in `src/shell`.

mod common;

fn main() -> std::process::ExitCode {
    common::main()
}
