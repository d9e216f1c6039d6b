//! Runs the installed `git`, without the settings and variables that would change what we ask of it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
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
    "core.fsync=objects,pack-metadata,reference",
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
/// Variables that begin like these say where git is installed and how it fetches, authenticates and trusts.
/// Other `GIT_` variables could aim it at another repository, or change its output.
const KEPT_VARIABLES: [&str; 15] = [
    "GIT_EXEC_PATH",
    "GIT_CONFIG_",
    "GIT_SSH",
    "GIT_ASKPASS",
    "GIT_SSL_",
    "GIT_PROXY_",
    "GIT_HTTP_",
    "GIT_CURL_FTP_",
    "GIT_ALLOW_PROTOCOL",
    "GIT_PROTOCOL_FROM_USER",
    "GIT_NO_LAZY_FETCH",
    "GIT_LFS_",
    "GIT_CEILING_DIRECTORIES",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
    "GIT_ATTR_NOSYSTEM",
];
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
    /// Each is `key=value`, and wins over `OVERRIDES`.
    settings: Vec<OsString>,
    more_excludes: Option<PathBuf>,
}

impl Git {
    pub fn new(env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>, umask: u32) -> Self {
        let is_kept = |name: &OsString| {
            let begins = |prefix: &str| name.as_bytes().starts_with(prefix.as_bytes());
            !begins("GIT_") || KEPT_VARIABLES.into_iter().any(begins)
        };
        let given = env.into_iter().map(|(name, value)| (name.into(), value.into())).filter(|(name, _)| is_kept(name));
        let env = given.chain(FIXED_VARIABLES.map(|(name, value)| (name.into(), value.into()))).collect();
        Self { env, dir: "/".into(), umask, inherited_lock: None, settings: Vec::new(), more_excludes: None }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    pub fn home(&self) -> PathBuf {
        self.variable("HOME").unwrap_or_default().into()
    }

    /// Makes a folder, and those above it, as the user's git would.
    pub(super) fn create_dir(&self, dir: &Path) -> io::Result<()> {
        let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.exists()).collect();
        std::fs::create_dir_all(dir)?;
        missing.iter().try_for_each(|dir| std::fs::set_permissions(dir, PermissionsExt::from_mode(0o777 & !self.umask)))
    }

    pub(super) fn configured(&self, setting: impl Into<OsString>) -> Self {
        let mut git = self.clone();
        git.settings.push(setting.into());
        git
    }

    /// Reads no configuration or attributes from outside the repository.
    pub(super) fn without_settings(&self) -> Self {
        let mut git = self.configured("core.attributesFile=/dev/null");
        git.env.retain(|name, _| !name.as_bytes().starts_with(b"GIT_CONFIG_"));
        git.with("GIT_CONFIG_GLOBAL", "/dev/null").with("GIT_CONFIG_NOSYSTEM", "1").with("GIT_ATTR_NOSYSTEM", "1")
    }

    /// Also reads the objects in `folders`.
    pub(super) fn borrowing(&self, folders: &[PathBuf]) -> Self {
        let folders: Vec<_> = folders.iter().filter(|folder| folder.exists()).map(|folder| quoted(folder)).collect();
        self.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", folders.join(":"))
    }

    /// Makes `untracked` follow the ignore rules in `file` too.
    pub(super) fn also_excluding(&self, file: Option<PathBuf>) -> Self {
        Self { more_excludes: file, ..self.clone() }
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
        let settings = OVERRIDES.iter().map(OsStr::new).chain(self.settings.iter().map(OsString::as_os_str));
        command.args(settings.flat_map(|setting| [OsStr::new("-c"), setting])).args(args);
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
        self.feed(&[args, &["-z", "--stdin"]].concat(), &path_list(paths)).map(drop)
    }

    /// Sets index entries to a kind and an object id. No kind removes the entry.
    pub(super) fn set_entries<'a>(
        &self,
        entries: impl Iterator<Item = (&'a PathBuf, Option<Kind>, &'a String)>,
    ) -> io::Result<()> {
        let mut input = Vec::new();
        for (path, kind, id) in entries {
            write!(input, "{} {id}\t", kind.map_or("0", Kind::mode))?;
            input.extend(path_list(&[path]));
        }
        if input.is_empty() { Ok(()) } else { self.feed(&["update-index", "-z", "--index-info"], &input).map(drop) }
    }

    /// The `-z` listing of untracked files, by the project's ignore rules.
    pub(super) fn untracked(&self, options: &[&str]) -> io::Result<Vec<u8>> {
        let list = ["ls-files", "-z", "--others", "--exclude-standard"].iter().chain(options).map(OsStr::new);
        let more = self.more_excludes.iter().flat_map(|file| [OsStr::new("--exclude-from"), file.as_os_str()]);
        self.run(&list.chain(more).collect::<Vec<_>>())
    }

    /// The user's `core.hooksPath`, if they have one.
    pub(super) fn hooks_folder(&self) -> io::Result<Option<PathBuf>> {
        let values = self.run(&["config", "-z", "--get-all", "core.hooksPath"])?;
        // The last value is our own override.
        Ok(fields(&values).collect::<Vec<_>>().iter().rev().nth(1).map(|value| path(value)))
    }

    pub(super) fn tree_changes(&self, from: &str, to: &str) -> io::Result<Vec<Change>> {
        if from == to {
            Ok(Vec::new())
        } else {
            self.changes("diff-tree", &["-r", "--ignore-submodules=none", from, to])
        }
    }

    /// For a `diff-…` command; `args` end with what to compare.
    pub(super) fn changes(&self, command: &str, args: &[&str]) -> io::Result<Vec<Change>> {
        let output = self.run(&[&[command, "--raw", "-z", "--no-renames", "--no-abbrev"], args, &["--"]].concat())?;
        let fields: Vec<_> = fields(&output).collect();
        let change = |pair: &[&[u8]]| {
            let words: Vec<_> = pair[0].strip_prefix(b":").unwrap_or_default().split(|byte| *byte == b' ').collect();
            let kind = |at: usize| words.get(at).and_then(|mode| Kind::of(mode));
            let id = |at: usize| String::from_utf8_lossy(words.get(at).copied().unwrap_or_default()).into_owned();
            Change { path: path(pair[1]), old: kind(0), new: kind(1), old_id: id(2), new_id: id(3) }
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
        [Self::File, Self::Executable, Self::Link, Self::Submodule].into_iter().find(|it| it.mode().as_bytes() == mode)
    }

    fn mode(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Submodule => "160000",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Change {
    pub path: PathBuf,
    pub old: Option<Kind>,
    pub new: Option<Kind>,
    pub old_id: String,
    pub new_id: String,
}

impl Change {
    pub(super) fn touches_submodule(&self) -> bool {
        [self.old, self.new].contains(&Some(Kind::Submodule))
    }
}

pub(super) fn failure(output: &Output) -> io::Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let complaint = said.lines().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
    let complaint = text::one_line(complaint.unwrap_or(said.trim()), 400);
    // Git often leaves the cause out.
    if ["to write", "couldn't write", "No space left"].iter().any(|words| said.contains(words)) {
        return io::Error::new(io::ErrorKind::StorageFull, format!("the disk may be full (git: {complaint})"));
    }
    io::Error::other(if complaint.is_empty() {
        format!("git ended with {}", output.status)
    } else {
        format!("git: {complaint}")
    })
}

/// Input for a command that takes `-z`.
pub(super) fn path_list(paths: &[impl AsRef<Path>]) -> Vec<u8> {
    paths.iter().flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"]).flatten().copied().collect()
}

/// `path` in the quotes that git reads in its settings and lists.
pub(super) fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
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
