//! Runs the daemon, or `pi-sub` or the inspector if one of them has started this program under its own name.

use std::path::PathBuf;

fn main() -> std::process::ExitCode {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    match path.file_name().and_then(|name| name.to_str()) {
        Some("pi-sub") => pi_subagents::shell_main(),
        Some("pi-sub-inspect") => pi_subagents::inspect_main(),
        _ => pi_subagents::daemon_main(),
    }
}
