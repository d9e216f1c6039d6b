fn main() -> std::process::ExitCode {
    pi_subagents::inspect_main()
}
