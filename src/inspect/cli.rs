//! The command line.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use nix::sys::stat::{Mode, umask};

use super::moment::Moment;
use super::output::{self, Output};
use super::{Done, Verdict, audit, gc, list, locate, log, replay, roles, show, stats, timeline, verify};
use crate::events::RunId;
use crate::workspace::lease;

/// Shows what Pi's subagents did, and what a crash left behind.
///
/// Works on live and closed journals, and changes nothing except with `gc` or --repair.
/// Exits with 0 if all is fine, 1 on findings or damage, and 2 if it could not run.
#[derive(Parser)]
#[command(name = "pi-sub-inspect", version, arg_required_else_help = true, max_term_width = 100)]
#[command(after_help = "Examples:
  pi-sub-inspect list               Every session that has delegated
  pi-sub-inspect show sa-3          Why that subagent of the latest session ended
  pi-sub-inspect log --follow       Events as they happen
  pi-sub-inspect audit --repair     Clean up after a crash")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Pi's agent directory [default: $PI_CODING_AGENT_DIR, or ~/.pi/agent]
    #[arg(long, global = true, value_name = "DIR")]
    agent_dir: Option<PathBuf>,
}

#[derive(Args)]
struct Which {
    /// A session id, a unique prefix of one, or a journal's directory [default: the latest]
    journal: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// List the journals, latest first
    #[command(after_help = "Example:\n  pi-sub-inspect list --json")]
    List,
    /// Print a journal's events
    #[command(after_help = "Examples:
  pi-sub-inspect log --child sa-2
  pi-sub-inspect log --kind admitted,execution_ended --since 10m")]
    Log {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        filter: log::Filter,
        /// Keep printing events as they are recorded
        #[arg(long, short)]
        follow: bool,
    },
    /// Show children, inbox, locks and intents as they were at some point
    #[command(after_help = "Examples:\n  pi-sub-inspect replay --at 120\n  pi-sub-inspect replay --at 14:05:30 --json")]
    Replay {
        #[command(flatten)]
        which: Which,
        /// A record's number, a local time, or an age such as 10m [default: the end]
        #[arg(long, value_name = "SEQ|TIME")]
        at: Option<Moment>,
    },
    /// Tell one subagent's story, or list a workflow's steps
    #[command(after_help = "Example:\n  pi-sub-inspect show sa-3")]
    Show {
        /// Its handle or full id
        handle: String,
        #[command(flatten)]
        which: Which,
    },
    /// Draw the subagents as bars over time
    #[command(after_help = "Example:\n  pi-sub-inspect timeline --html timeline.html")]
    Timeline {
        #[command(flatten)]
        which: Which,
        /// Write a self-contained page instead
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
    /// Sum up outcomes, time and cost
    #[command(after_help = "Example:\n  pi-sub-inspect stats --json")]
    Stats(Which),
    /// Check a journal's chain, anchor and bodies
    #[command(after_help = "Example:\n  pi-sub-inspect verify ./copy-of-a-journal")]
    Verify(Which),
    /// Find locks, processes and damage left behind, over all journals
    #[command(after_help = "Examples:
  pi-sub-inspect audit
  pi-sub-inspect audit --repair --force chat.jsonl.subagent-lock")]
    Audit(audit::Options),
    /// Remove journals and sessions past retentionDays or over storageBudgetMb
    #[command(after_help = "Example:\n  pi-sub-inspect gc --dry-run")]
    Gc {
        /// Only show what would be removed
        #[arg(long)]
        dry_run: bool,
    },
    /// Show the roles as resolved, with the source of each value
    #[command(after_help = "Examples:
  pi-sub-inspect roles --project .
  pi-sub-inspect roles .claude/agents/reviewer.md")]
    Roles(roles::Options),
    /// Prints why the writer lease forbids changing a file, if it does.
    #[command(hide = true)]
    MayWrite { path: PathBuf, lead: Option<uuid::Uuid> },
    #[command(flatten)]
    ForExtension(roles::ForExtension),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    umask(Mode::S_IRWXG | Mode::S_IRWXO);
    match run(cli) {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::Findings) => ExitCode::from(1),
        Err(refusal) => {
            output::complain("error", &refusal);
            ExitCode::from(2)
        }
    }
}

fn run(Cli { command, json, agent_dir }: Cli) -> Done {
    let agent_dir = || locate::agent_dir(agent_dir.as_deref());
    let journal = |which: Which| locate::journal(which.journal.as_deref(), agent_dir);
    let out = &Output::new(json);
    let done = match command {
        Command::List => list::run(&agent_dir()?, out),
        Command::Log { which, filter, follow } => log::run(&journal(which)?, &filter, follow, out),
        Command::Replay { which, at } => replay::run(&journal(which)?, at, out),
        Command::Show { handle, which } => match handle.parse() {
            Ok(id) => super::workflow::run(&journal(which)?, id, out),
            Err(_) => show::run(&journal(which)?, &handle, out),
        },
        Command::Timeline { which, html } => timeline::run(&journal(which)?, html.as_deref(), out),
        Command::Stats(which) => stats::run(&journal(which)?, out),
        Command::Verify(which) => verify::run(&journal(which)?, out),
        Command::Roles(options) => roles::run(&agent_dir()?, &options, out),
        Command::ForExtension(command) => command.run(&agent_dir()?, out),
        Command::MayWrite { path, lead } => {
            let refusal = lease::check_write(&agent_dir()?, &path, lead.map(RunId)).err();
            refusal.iter().for_each(|refusal| out.text(output::PLAIN, refusal));
            Ok(if refusal.is_some() { Verdict::Findings } else { Verdict::Fine })
        }
        Command::Gc { dry_run } => gc::run(&agent_dir()?, dry_run, out),
        Command::Audit(options) => audit::run(&agent_dir()?, &options, out),
    };
    out.flush();
    done
}
