//! Runs the daemon, or the inspector if `pi-sub-inspect` has started this program under its own name.

use std::path::Path;

fn main() -> std::process::ExitCode {
    let is_inspector = std::env::args_os().next().is_some_and(|name| Path::new(&name).ends_with("pi-sub-inspect"));
    if is_inspector { pi_subagents::inspect_main() } else { pi_subagents::daemon_main() }
}
