//! Reads journals. Its code is in `src/inspect`.

mod common;

fn main() -> std::process::ExitCode {
    common::main()
}
