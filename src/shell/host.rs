//! The Pi that hosts work started from a shell. It never asks a model. It supplies the user's logins, settings and
//! guards, and its session file makes the run an ordinary session that can be opened later.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use clap::{Args, ValueHint};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{interrupt, progress};
use crate::base::Refusal;
use crate::client::visitor::Answer;
use crate::text::{self, json_lines};

/// The extension's command, and the key of the status with which it answers.
const COMMAND: &str = "subagents-host";
/// Tells the extension that it is in a host.
const HOST_VARIABLE: &str = "PI_SUB_HOST";
/// The package's folder, from the `bin` script, for a Pi that does not have the package installed.
const PACKAGE_VARIABLE: &str = "PI_SUB_PACKAGE";
/// A first start of Pi may install packages.
const ANSWER_LIMIT: Duration = Duration::from_secs(300);
/// Longer than Pi takes to stop its children.
const EXIT_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(20);

#[derive(Args)]
pub struct Options {
    /// The Pi to run
    #[arg(long, env = "PI_SUB_PI", default_value = "pi", value_name = "PROGRAM", value_hint = ValueHint::CommandName)]
    pi: PathBuf,
    /// Flags for Pi, such as --approve or --model
    #[arg(last = true, value_name = "PI_FLAGS")]
    flags: Vec<String>,
}

/// Dropping it quits Pi, which stops its undetached children. So does the death of this program.
pub struct Host {
    process: Child,
    stdin: Arc<Mutex<Option<ChildStdin>>>,
    records: mpsc::Receiver<Value>,
    stderr: Option<JoinHandle<Vec<u8>>>,
}

#[derive(Deserialize)]
pub struct Hosted {
    pub journal: PathBuf,
    pub reply: Answer,
}

impl Host {
    /// Starts Pi in `cwd`, on the session in `file` or else on a new one.
    pub fn start(options: &Options, agent_dir: &Path, cwd: &Path, file: Option<&str>) -> Result<Self, Refusal> {
        let start = |package: Option<&Path>| {
            // A relative path was typed in this directory, which need not be the session's.
            let pi =
                Some(&options.pi).filter(|pi| pi.components().count() > 1).and_then(|pi| std::path::absolute(pi).ok());
            let mut command = Command::new(pi.as_ref().unwrap_or(&options.pi));
            command.args(["--mode", "rpc"]).args(&options.flags).current_dir(cwd);
            command.args(file.into_iter().flat_map(|file| ["--session", file]));
            command.args(package.into_iter().flat_map(|package| [Path::new("-e"), package]));
            command.env("PI_CODING_AGENT_DIR", agent_dir).env(HOST_VARIABLE, "1").env_remove(PACKAGE_VARIABLE);
            let mut host = Self::spawn(command).map_err(|error| {
                let hint = "install Pi with `npm install -g @earendil-works/pi-coding-agent`, or give --pi";
                Refusal::failed(format!("cannot start {}: {error}", options.pi.display()), hint)
            })?;
            host.send(&json!({ "type": "get_commands" }));
            let response = host.receive(|record| record["command"] == "get_commands")?;
            // Pi would send a command that it does not know to the model.
            let is_loaded =
                response["data"]["commands"].as_array().into_iter().flatten().any(|it| it["name"] == COMMAND);
            Ok::<_, Refusal>(is_loaded.then_some(host))
        };
        let with_package = || own_package().map_or(Ok(None), |package| start(Some(&package)));
        start(None)?.map_or_else(with_package, |host| Ok(Some(host)))?.ok_or_else(|| {
            let hint = "run `pi install npm:pi-subagents-journal`, or `pi update` if it is installed";
            Refusal::failed("Pi has not loaded this version of pi-subagents-journal", hint)
        })
    }

    fn spawn(mut command: Command) -> io::Result<Self> {
        // In a process group of its own, Pi does not get the terminal's Ctrl+C, and is stopped in order instead.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn()?;
        let (Some(stdout), Some(mut stderr)) = (process.stdout.take(), process.stderr.take()) else {
            return Err(io::Error::other("it has no standard streams"));
        };
        let (stdin, (found, records)) = (Arc::new(Mutex::new(process.stdin.take())), mpsc::channel());
        let answers = stdin.clone();
        std::thread::spawn(move || {
            let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
            for record in lines.filter_map(|line| serde_json::from_slice::<Value>(&line).ok()) {
                match record["method"].as_str() {
                    // Nobody is there to answer an extension's question, so the answer is no.
                    Some("confirm" | "select" | "input" | "editor") => {
                        write(
                            &answers,
                            &json!({ "type": "extension_ui_response", "id": record["id"], "cancelled": true }),
                        );
                    }
                    Some("notify") if record["notifyType"] == "warning" || record["notifyType"] == "error" => {
                        progress(record["message"].as_str().unwrap_or_default());
                    }
                    _ if record["type"] == "response" || record["statusKey"] == COMMAND => drop(found.send(record)),
                    _ => {}
                }
            }
        });
        let stderr = std::thread::spawn(move || {
            let mut said = Vec::new();
            stderr.by_ref().take(1 << 20).read_to_end(&mut said).ok();
            io::copy(&mut stderr, &mut io::sink()).ok();
            said
        });
        Ok(Self { process, stdin, records, stderr: Some(stderr) })
    }

    /// Has the extension make a call of the `subagent` tool. `request` is a `HostRequest` of `extension/session/shell-host.ts`.
    pub fn call(&mut self, request: &Value) -> Result<Hosted, Refusal> {
        self.send(&json!({ "type": "prompt", "message": format!("/{COMMAND} {request}") }));
        let record = self.receive(|record| record["statusKey"] == COMMAND || record["success"] == false)?;
        let hosted: Hosted = serde_json::from_str(record["statusText"].as_str().unwrap_or_default()).map_err(|_| {
            Refusal::failed(format!("Pi did not take the request: {}", record["error"]), "run `pi update`")
        })?;
        Ok(Hosted { reply: hosted.reply.unless_refused()?, ..hosted })
    }

    fn send(&self, command: &Value) {
        write(&self.stdin, command);
    }

    fn receive(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Result<Value, Refusal> {
        let began = Instant::now();
        while began.elapsed() < ANSWER_LIMIT {
            match self.records.recv_timeout(POLL) {
                Ok(record) if is_wanted(&record) => return Ok(record),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    let said = self.stderr.take().and_then(|stderr| stderr.join().ok()).unwrap_or_default();
                    let said = text::both_ends(String::from_utf8_lossy(&said).trim(), 2000);
                    return Err(Refusal::failed(
                        format!("Pi exited: {said}"),
                        "check that `pi` starts in this directory",
                    ));
                }
                _ if interrupt::is_requested() => return Err(Refusal::conflict("interrupted", "run it again")),
                _ => {}
            }
        }
        let fact = format!("Pi (pid {}) does not answer", self.process.id());
        Err(Refusal::failed(fact, "check that `pi` starts in this directory"))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        drop(self.stdin.lock().map(|mut stdin| stdin.take()));
        let began = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) && began.elapsed() < EXIT_LIMIT {
            std::thread::sleep(POLL);
        }
        self.process.kill().ok();
    }
}

/// A Pi that has died is noticed when its output ends.
fn write(stdin: &Mutex<Option<ChildStdin>>, command: &Value) {
    if let (Ok(mut stdin), Ok(line)) = (stdin.lock(), json_lines::encode(command)) {
        stdin.as_mut().map(|stdin| stdin.write_all(&line));
    }
}

fn own_package() -> Option<PathBuf> {
    let built_in = || {
        let program = std::env::current_exe().ok()?;
        program.ancestors().find(|dir| dir.join("extension/parent.ts").exists()).map(Path::to_owned)
    };
    std::env::var_os(PACKAGE_VARIABLE).map(PathBuf::from).or_else(built_in)
}
