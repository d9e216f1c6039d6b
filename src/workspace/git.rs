//! Runs the installed `git`, deaf to the settings and variables that would change what we ask of it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;

use command_fds::CommandFdExt;
use nix::sys::stat::{Mode, umask};

use crate::text;

/// Filters, line endings and ignore rules are not here: they say what the project's files are.
const OVERRIDES: [&str; 22] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "core.safecrlf=false",
    "core.fsync=objects,reference",
    "core.fsyncMethod=batch",
    "index.sparse=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "checkout.workers=0",
    "diff.suppressBlankEmpty=false",
    "i18n.commitEncoding=UTF-8",
    "merge.default=text",
    "merge.renames=true",
    "merge.directoryRenames=false",
    "merge.renormalize=false",
    "merge.conflictStyle=merge",
];
/// These locate the user's own installation. Any other could aim git at another repository.
const KEPT_VARIABLES: [&str; 4] = ["GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];
const FIXED_VARIABLES: [(&str, &str); 8] = [
    ("GIT_AUTHOR_NAME", "pi-subagents"),
    ("GIT_AUTHOR_EMAIL", "pi-subagents@localhost"),
    ("GIT_COMMITTER_NAME", "pi-subagents"),
    ("GIT_COMMITTER_EMAIL", "pi-subagents@localhost"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("LC_ALL", "C"),
];

#[derive(Clone)]
pub struct Git {
    env: BTreeMap<OsString, OsString>,
    dir: PathBuf,
    /// The user's: what git writes is theirs, not ours.
    pub umask: u32,
    inherited_lock: Option<Arc<File>>,
}

impl Git {
    pub fn new(env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>, umask: u32) -> Self {
        let is_kept =
            |name: &OsString| !name.as_bytes().starts_with(b"GIT_") || KEPT_VARIABLES.iter().any(|kept| name == kept);
        let given = env.into_iter().map(|(name, value)| (name.into(), value.into())).filter(|(name, _)| is_kept(name));
        let env = given.chain(FIXED_VARIABLES.map(|(name, value)| (name.into(), value.into()))).collect();
        Self { env, dir: "/".into(), umask, inherited_lock: None }
    }

    pub(super) fn at(&self, dir: &Path) -> Self {
        Self { dir: dir.into(), ..self.clone() }
    }

    pub(super) fn with(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut git = self.clone();
        git.env.insert(name.into(), value.as_ref().into());
        git
    }

    pub(super) fn with_index(&self, index: &Path) -> Self {
        self.with("GIT_INDEX_FILE", index)
    }

    /// A git that outlives a killed daemon then keeps the next one waiting until it is done.
    pub(super) fn holding(&self, lock: Arc<File>) -> Self {
        Self { inherited_lock: Some(lock), ..self.clone() }
    }

    /// Fails only if git cannot be run.
    pub(super) fn attempt(&self, args: &[impl AsRef<OsStr>], input: &[u8]) -> io::Result<Output> {
        let mut command = Command::new("git");
        command.args(OVERRIDES.iter().flat_map(|setting| ["-c", setting])).args(args);
        command.env_clear().envs(&self.env).current_dir(&self.dir);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(lock) = &self.inherited_lock {
            command.preserved_fds(vec![lock.try_clone()?.into()]);
        }
        let mask = Mode::from_bits_truncate(self.umask as _);
        // SAFETY: umask is async-signal-safe. Setting it in this process instead would race with other threads.
        unsafe {
            command.pre_exec(move || {
                umask(mask);
                Ok(())
            })
        };
        let mut child = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if self.dir.is_dir() => io::Error::other("git is not installed, or not on PATH"),
            _ => io::Error::other(format!("cannot run git in {}: {error}", self.dir.display())),
        })?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })
    }

    pub(super) fn feed(&self, args: &[impl AsRef<OsStr>], input: &[u8]) -> io::Result<Vec<u8>> {
        let output = self.attempt(args, input)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&output)) }
    }

    pub(super) fn run(&self, args: &[impl AsRef<OsStr>]) -> io::Result<Vec<u8>> {
        self.feed(args, &[])
    }

    /// For a command that prints one name.
    pub(super) fn line(&self, args: &[&str]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args)?).trim_end_matches('\n').to_owned())
    }

    /// For a command that takes `-z --stdin`. With no paths it is not run.
    pub(super) fn for_paths(&self, args: &[&str], paths: &[impl AsRef<Path>]) -> io::Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let input: Vec<_> = paths.iter().flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"]).collect();
        self.feed(&[args, &["-z", "--stdin"]].concat(), &input.concat()).map(drop)
    }

    pub(super) fn commit(&self, tree: &str, parent: &str, message: &str) -> io::Result<String> {
        self.line(&["commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree])
    }

    /// For a `diff-…` command; `args` end with what to compare.
    pub(super) fn changes(&self, command: &str, args: &[&str]) -> io::Result<Vec<Change>> {
        let output = self.run(&[&[command, "--raw", "-z", "--no-renames", "--no-abbrev"], args, &["--"]].concat())?;
        let fields: Vec<_> = fields(&output).collect();
        let change = |pair: &[&[u8]]| {
            let mut modes = pair[0].strip_prefix(b":").unwrap_or_default().split(|byte| *byte == b' ').map(Kind::of);
            Change { path: path(pair[1]), old: modes.next().flatten(), new: modes.next().flatten() }
        };
        Ok(fields.chunks_exact(2).map(change).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    File,
    Executable,
    Link,
    Submodule,
}

impl Kind {
    pub(super) fn of(mode: &[u8]) -> Option<Self> {
        match mode {
            b"100644" => Some(Self::File),
            b"100755" => Some(Self::Executable),
            b"120000" => Some(Self::Link),
            b"160000" => Some(Self::Submodule),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Change {
    pub path: PathBuf,
    pub old: Option<Kind>,
    pub new: Option<Kind>,
}

impl Change {
    pub(super) fn touches_submodule(&self) -> bool {
        [self.old, self.new].contains(&Some(Kind::Submodule))
    }
}

pub(super) fn failure(output: &Output) -> io::Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let complaint = said.lines().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
    match complaint.unwrap_or(said.trim()) {
        "" => io::Error::other(format!("git ended with {}", output.status)),
        // Git often leaves the cause out.
        complaint if ["to write", "couldn't write"].iter().any(|words| complaint.contains(words)) => {
            io::Error::other(format!("the disk may be full (git: {})", text::one_line(complaint, 400)))
        }
        complaint => io::Error::other(format!("git: {}", text::one_line(complaint, 400))),
    }
}

/// The fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// Splits an index entry at its tab, into its words and its path.
pub(super) fn entry(field: &[u8]) -> Option<(impl Iterator<Item = &[u8]>, PathBuf)> {
    let (words, name) = field.split_at(memchr::memchr(b'\t', field)?);
    Some((words.split(|byte| *byte == b' '), path(&name[1..])))
}

pub(super) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
