//! The command line.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand, ValueHint};
use serde_json::json;

use super::{Context, Done, Verdict, control, ps, start};
use crate::base::{Refusal, RefusalCode};
use crate::inspect::locate;
use crate::inspect::output::{self, Output};
use crate::process::RUN_MARKER;
use crate::protocol::Disposal;

/// Runs Pi's subagents from a shell, and reaches those of every session.
///
/// A HANDLE is one such as sa-3, or SESSION:sa-3 as `pi-sub ps` shows it. Results go to stdout and progress to stderr.
/// Exits with 0 if all completed and landed, 1 if not, and 2 if it could not run.
#[derive(Parser)]
#[command(name = "pi-sub", version, arg_required_else_help = true, max_term_width = 100)]
#[command(after_help = "Examples:
  pi-sub run \"Fix the failing test\"       Run one subagent, and print its report
  pi-sub ps                               What is running, in every session
  pi-sub steer sa-3 \"Skip the docs\"       Write to a running subagent
  pi-sub stop sa-3                        Stop it")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Pi's agent directory [default: $PI_CODING_AGENT_DIR, or ~/.pi/agent]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    agent_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// List the work that is running, in every session
    Ps(ps::Options),
    /// Run one subagent, and print its report
    #[command(after_help = "Examples:
  pi-sub run --agent review \"Review the last commit\"
  git diff | pi-sub run - --tools read --schema verdict.json
  pi-sub run --detach \"Update the docs\" -- --approve")]
    Run(start::Run),
    /// Run a saved workflow or a script, and print its result
    #[command(after_help = "Example:\n  pi-sub workflow ./migrate.js '{\"dir\": \"src\"}'")]
    Workflow(start::Workflow),
    /// Carry on work that a crash, a quit or a limit cut short
    Continue(start::Continue),
    /// Wait until work has ended, and print its report
    Wait {
        #[arg(required = true, value_name = "HANDLE")]
        handles: Vec<String>,
        /// Give up after this long, such as 10m. The work goes on
        #[arg(long, value_name = "TIME")]
        timeout: Option<humantime::Duration>,
    },
    /// Write to a running subagent
    Steer {
        handle: String,
        /// The text, or - for stdin
        #[arg(required = true)]
        message: Vec<String>,
        /// Have it read the message when its task is done, not after its current step
        #[arg(long)]
        follow_up: bool,
    },
    /// Stop work, with every subagent below it
    Stop {
        #[arg(required_unless_present = "all", conflicts_with = "all", value_name = "HANDLE")]
        handles: Vec<String>,
        /// Stop all running work, in every session
        #[arg(long)]
        all: bool,
    },
    /// Show the changes in a subagent's worktree
    Diff { handle: String },
    /// Apply the changes that are kept in a subagent's worktree
    Apply {
        handle: String,
        /// Write colliding lines between conflict markers
        #[arg(long)]
        markers: bool,
    },
    /// Delete the changes that are kept in a subagent's worktree
    Discard { handle: String },
    /// Take a subagent's applied changes back out of your files
    Undo { handle: String },
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(pi-sub completions bash)")]
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let is_json = cli.json;
    match run(cli) {
        Ok(Verdict::Success) => ExitCode::SUCCESS,
        Ok(Verdict::Failure) => ExitCode::from(1),
        Err(refusal) => {
            output::complain("error", &refusal);
            if is_json {
                let out = Output::new(true);
                out.json(&json!({ "error": { "code": refusal.code, "message": refusal.fact, "hint": refusal.hint } }));
                out.flush();
            }
            // A conflict is an answer about the work, such as changes that collide with the user's.
            ExitCode::from(if refusal.code == RefusalCode::Conflict { 1 } else { 2 })
        }
    }
}

fn run(Cli { command, json, agent_dir }: Cli) -> Done {
    // These commands speak for the user, and would let a subagent apply its own work or escape its limits on nesting.
    if std::env::var_os(RUN_MARKER).is_some() && !matches!(command, Command::Ps(_) | Command::Completions { .. }) {
        return Err(Refusal::denied("a subagent cannot use pi-sub", "do the work yourself, or ask your parent"));
    }
    let context = &Context { agent_dir: locate::agent_dir(agent_dir.as_deref())?, out: Output::new(json) };
    let done = match command {
        Command::Ps(options) => ps::run(context, &options),
        Command::Run(options) => start::run(context, options),
        Command::Workflow(options) => start::workflow(context, options),
        Command::Continue(options) => start::carry_on(context, options),
        Command::Wait { handles, timeout } => control::wait(context, &handles, timeout.map(Into::into)),
        Command::Steer { handle, message, follow_up } => {
            control::steer(context, &handle, start::text_or_stdin(&message)?, follow_up)
        }
        Command::Stop { all: true, .. } => control::stop_all(context),
        Command::Stop { handles, .. } => control::stop(context, &handles),
        Command::Diff { handle } => control::diff(context, &handle),
        Command::Apply { handle, markers: false } => control::dispose(context, &handle, Disposal::Apply),
        Command::Apply { handle, markers: true } => control::dispose(context, &handle, Disposal::ApplyWithMarkers),
        Command::Discard { handle } => control::dispose(context, &handle, Disposal::Discard),
        Command::Undo { handle } => control::dispose(context, &handle, Disposal::Undo),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "pi-sub", &mut script);
            control::say(context, &String::from_utf8_lossy(&script));
            Ok(Verdict::Success)
        }
    };
    context.out.flush();
    done.map_err(|refusal| crate::base::Refusal { hint: context.with_agent_dir(&refusal.hint), ..refusal })
}
