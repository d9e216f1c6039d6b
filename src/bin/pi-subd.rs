fn main() -> std::process::ExitCode {
    pi_subagents::daemon_main()
}
