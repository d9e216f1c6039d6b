//! A connection that never says hello. It can watch, steer and stop a session's children, but the journal does not
//! know of it, so reports, notices and charges still go to the session's own Pi.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::socket;
use crate::base::{Refusal, RefusalCode};
use crate::files;
use crate::journal::Layout;
use crate::protocol::envelope::Envelope;
use crate::protocol::{Request, Startup};
use crate::text::json_lines;

/// After this much silence the daemon is pinged.
const PING_AFTER: Duration = Duration::from_secs(2);
const MAX_SILENCES: u32 = 5;
/// How often a request is sent again, under the same id, to a daemon that replaces a dead one.
const MAX_ATTEMPTS: u32 = 8;
/// A daemon outlives its starter, so it gets no credentials. These are for its socket, and for git after a crash.
const DAEMON_VARIABLES: [&str; 6] = ["TMPDIR", "PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_EXEC_PATH"];

/// The parts of a `Reply` that a program without a model needs.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Answer {
    Result {
        text: String,
        details: Value,
        is_error: bool,
    },
    Refused {
        code: RefusalCode,
        message: String,
    },
    Text {
        text: String,
    },
    #[serde(other)]
    Other,
}

impl Answer {
    pub fn unless_refused(self) -> Result<Self, Refusal> {
        let Self::Refused { code, message } = self else { return Ok(self) };
        let (fact, hint) = message.rsplit_once("\nhint: ").unwrap_or((&message, "nothing was done"));
        Err(Refusal { code, field: None, fact: fact.into(), hint: hint.into() })
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Incoming {
    Reply {
        id: Uuid,
        reply: Answer,
    },
    Fatal {
        message: String,
    },
    #[serde(other)]
    Other,
}

enum Failure {
    /// The daemon went away without a word, so the request may be repeated.
    Disconnected(io::Error),
    Final(Refusal),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Disconnected(error)
    }
}

pub struct Visitor {
    agent_dir: PathBuf,
    layout: Layout,
    stream: Option<BufReader<UnixStream>>,
    /// When a daemon last died under this visitor.
    pub last_crash: Option<Instant>,
}

impl Visitor {
    /// The first request connects, and starts a daemon if the journal has none.
    pub fn new(agent_dir: &Path, layout: Layout) -> Self {
        Self { agent_dir: agent_dir.to_owned(), layout, stream: None, last_crash: None }
    }

    pub fn request(&mut self, request: &Request) -> Result<Answer, Refusal> {
        let (id, mut attempt) = (Uuid::new_v4(), 1);
        loop {
            match self.attempt(id, request) {
                Ok(answer) => return answer.unless_refused(),
                Err(Failure::Final(refusal)) => return Err(refusal),
                Err(Failure::Disconnected(_)) if attempt < MAX_ATTEMPTS => {
                    (attempt, self.last_crash) = (attempt + 1, Some(Instant::now()));
                }
                Err(Failure::Disconnected(error)) => {
                    let hint = format!("see {}", self.layout.log().display());
                    return Err(Refusal::failed(format!("cannot reach the subagent daemon: {error}"), hint));
                }
            }
        }
    }

    /// Makes a call of the `subagent` tool that launches nothing.
    pub fn call(&mut self, args: Value) -> Result<Answer, Refusal> {
        self.request(&Request::Call { args, host: None, conversation: None, field_names: None, toolset: None })
    }

    fn attempt(&mut self, id: Uuid, request: &Request) -> Result<Answer, Failure> {
        let mut stream = self.stream.take().map_or_else(|| self.connect(), Ok)?;
        let is_timeout =
            |error: &io::Error| matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut);
        let frozen = || Failure::Final(socket::unresponsive(&self.layout));
        let send = |mut socket: &UnixStream, id, request: &Request| {
            let written = socket.write_all(&json_lines::encode(&Envelope { id, request })?);
            written.map_err(|error| if is_timeout(&error) { frozen() } else { error.into() })
        };
        send(stream.get_ref(), id, request)?;
        let (mut line, mut silences) = (Vec::new(), 0);
        loop {
            match stream.read_until(b'\n', &mut line) {
                Ok(_) if !line.ends_with(b"\n") => return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
                Ok(_) => silences = 0,
                Err(error) if !is_timeout(&error) => return Err(error.into()),
                Err(_) if silences + 1 == MAX_SILENCES => return Err(frozen()),
                Err(_) => {
                    silences += 1;
                    send(stream.get_ref(), Uuid::new_v4(), &Request::Ping)?;
                    continue;
                }
            }
            match serde_json::from_slice(&std::mem::take(&mut line)).map_err(io::Error::from)? {
                Incoming::Reply { id: answered, reply } if answered == id => {
                    self.stream = Some(stream);
                    return Ok(reply);
                }
                Incoming::Fatal { message } => {
                    return Err(Failure::Final(Refusal::failed(message, "put that right, and try again")));
                }
                Incoming::Reply { .. } | Incoming::Other => {}
            }
        }
    }

    fn connect(&self) -> Result<BufReader<UnixStream>, Failure> {
        let stream = socket::connect(&self.layout).map_or_else(|| self.start_daemon(), |(stream, _)| Ok(stream))?;
        stream.set_read_timeout(Some(PING_AFTER))?;
        stream.set_write_timeout(Some(PING_AFTER * MAX_SILENCES))?;
        Ok(BufReader::new(stream))
    }

    fn start_daemon(&self) -> Result<UnixStream, Failure> {
        let kept = DAEMON_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = files::own_program()?;
        command.arg("serve").arg(&self.agent_dir).arg(self.layout.dir()).env_clear().envs(kept).current_dir("/");
        // In a process group of its own, the daemon does not get this terminal's Ctrl+C.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // The daemon waits for us until its stdin closes, which is when this is dropped.
        let mut daemon = command.spawn()?;
        let mut line = String::new();
        daemon.stdout.take().map(|stdout| BufReader::new(stdout).read_line(&mut line)).transpose()?;
        match serde_json::from_str(&line).map_err(io::Error::from)? {
            Startup::Socket(path) => Ok(UnixStream::connect(path)?),
            Startup::Error(message) => {
                let (fact, hint) =
                    message.rsplit_once("\nhint: ").unwrap_or((&message, "put that right, and try again"));
                Err(Failure::Final(Refusal::failed(fact, hint)))
            }
        }
    }
}
