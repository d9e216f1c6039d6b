//! Connect-or-start. Whoever takes the journal's lock serves it; the others are told where to connect.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, Subcommand};
use nix::sys::stat::{Mode, umask};
use nix::unistd;
use tokio::signal::unix::{SignalKind, signal};

use crate::base::descriptors;
use crate::client::socket::{self, Listener};
use crate::engine::main_loop::Engine;
use crate::events::RunId;
use crate::journal::{self, Guard, Journal, Layout, copy};
use crate::process::supervisor;
use crate::projections::View;
use crate::protocol::Startup;
use crate::settings::Project;
use crate::text::json_lines;
use crate::{clock, files, workflow};

/// How long another process may hold the journal without serving it, as a repair does.
const PATIENCE: Duration = Duration::from_secs(30);

/// The daemon behind pi-subagents-journal. The Pi extension starts it, and it exits by itself.
#[derive(Parser)]
#[command(name = "pi-subd", version)]
struct Cli {
    #[command(subcommand)]
    role: Role,
}

#[derive(Subcommand)]
enum Role {
    #[command(hide = true)]
    Serve { agent_dir: PathBuf, journal: PathBuf },
    #[command(hide = true, name = supervisor::SUBCOMMAND)]
    Supervise { receipts: PathBuf, run: uuid::Uuid },
    #[command(hide = true, name = copy::SUBCOMMAND)]
    ExportStore { db: PathBuf, scratch: PathBuf },
    #[command(hide = true, name = workflow::engine::SUBCOMMAND)]
    RunScript,
    /// Prints the saved workflows as JSON. `trust` is how far Pi trusts the working directory.
    #[command(hide = true)]
    ListWorkflows { agent_dir: PathBuf, trust: String },
}

pub fn main() -> ExitCode {
    let role = Cli::parse().role;
    let user_umask = umask(Mode::S_IRWXG | Mode::S_IRWXO).bits();
    let failure = match role {
        Role::RunScript => workflow::engine::serve().map_err(Into::into),
        Role::ListWorkflows { agent_dir, trust } => list_workflows(&agent_dir, trust).map_err(Into::into),
        Role::ExportStore { db, scratch } => copy::export(&db, &scratch),
        Role::Supervise { receipts, run } => supervisor::supervise(&receipts, RunId(run)).map_err(Into::into),
        #[allow(clippy::useless_conversion, reason = "mode_t is narrower on macOS")]
        Role::Serve { agent_dir, journal } => serve(&agent_dir, &journal, user_umask.into()).inspect_err(|error| {
            announce(&Startup::Error(format!("cannot open the subagent journal {}: {error}", journal.display())));
        }),
    };
    failure.map_or_else(
        |error| {
            crate::log(format_args!("{error}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn list_workflows(agent_dir: &Path, trust: String) -> io::Result<()> {
    let (cwd, home) = (std::env::current_dir()?, std::env::var("HOME").ok());
    let project = Project { dir: &cwd, trust: serde_json::from_value(trust.into())? };
    let library = workflow::library::Library::new(agent_dir, home.as_deref(), &cwd, Some(project));
    let saved = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(library.list());
    io::stdout().write_all(&json_lines::encode(&saved)?)
}

fn announce(startup: &Startup) {
    json_lines::encode(startup).and_then(|line| io::stdout().write_all(&line)).ok();
    files::detach(unistd::dup2_stdout).ok();
}

fn serve(agent_dir: &Path, dir: &Path, user_umask: u32) -> Result<(), journal::Error> {
    // Any thread's panic is the whole daemon's: a crash is something we recover from, a hang is not.
    std::panic::set_hook(Box::new(|panic| {
        crate::log(format_args!("{panic}"));
        std::process::exit(101);
    }));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).max_blocking_threads(8).enable_all().build()?;
    let _context = runtime.enter();
    // Unhandled, a file size limit kills without a word. Handled, it is a failed write.
    let _file_too_large = signal(SignalKind::from_raw(nix::libc::SIGXFSZ))?;
    descriptors::raise_limit();
    files::create_private_dir(dir)?;
    let layout = Layout::new(dir.canonicalize()?);
    let Some(guard) = take_or_refer(&layout)? else { return Ok(()) };
    unistd::dup2_stderr(File::options().create(true).append(true).open(layout.log())?).map_err(io::Error::from)?;
    let (journal, view) = Journal::open(guard, View::default, clock::now())?;
    let mut listener = Listener::bind(&layout)?;
    let (new_channels, channels) = tokio::sync::mpsc::unbounded_channel();
    let mut engine = Engine::new(
        agent_dir.canonicalize()?,
        layout,
        journal,
        view,
        user_umask,
        new_channels,
        super::workflow::start_runner,
    );
    engine.recover()?;
    announce(&Startup::Socket(listener.path.display().to_string()));
    crate::engine::sweeper::start(agent_dir);
    let accepting = super::accept::serve(&mut listener, channels, engine.shared.clone());
    let served = runtime.block_on(async {
        tokio::select! {
            biased;
            () = accepting => Ok(()),
            served = engine.serve() => served,
        }
    });
    // The socket goes first, so that a client which comes now starts a new daemon instead of meeting this one.
    drop(listener);
    let code = runtime.block_on(engine.finish(served));
    // Everything acknowledged is synced, and sled's destructor can hang on a failed disk.
    std::process::exit(code)
}

fn take_or_refer(layout: &Layout) -> Result<Option<Guard>, journal::Error> {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(guard) = Guard::try_take(layout)? {
            return Ok(Some(guard));
        }
        if let Some((_, path)) = socket::connect(layout) {
            announce(&Startup::Socket(path.display().to_string()));
            return Ok(None);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Err(io::Error::other(socket::unresponsive(layout)).into())
}
