//! On real repositories. Every integration also checks that index, HEAD, branches and stash are as they were.

mod changes;
mod crashes;
mod gated;
mod history;
mod layouts;
mod merging;
mod provisions;
mod review;
mod taken_back;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::prepare::Prepared;
use super::{Captured, Checkout, Git, Integration, IntegrationOptions, Place, UndoRecord, Work, Worktree};
use crate::events::RunId;

const APPLIED: Integration = Integration::Applied { marked: Vec::new() };

struct Bench {
    _temp: TempDir,
    home: PathBuf,
    /// The checkout that children are launched from.
    root: PathBuf,
    env: Vec<(String, String)>,
}

struct Child {
    worktree: Worktree,
    prepared: Prepared,
    dir: PathBuf,
}

impl Child {
    fn work(&self) -> Work {
        self.work_with(&[])
    }

    /// `written` are the files that it wrote with its tools.
    fn work_with(&self, written: &[&str]) -> Work {
        match self.worktree.capture(&written.iter().map(PathBuf::from).collect::<Vec<_>>()).unwrap() {
            Captured::Whole(work) => work,
            other => panic!("{other:?}"),
        }
    }
}

impl Bench {
    fn empty() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap();
        let root = home.join("project");
        fs::create_dir(&root).unwrap();
        fs::write(home.join(".gitconfig"), "[user]\nname=u\nemail=u@localhost\n[protocol \"file\"]\nallow=always\n")
            .unwrap();
        let env = [("PATH", std::env::var("PATH").unwrap()), ("HOME", home.display().to_string())];
        Self { _temp: temp, home, root, env: env.map(|(name, value)| (name.into(), value)).into() }
    }

    /// A repository whose first commit holds what `script` makes.
    fn new(script: &str) -> Self {
        let bench = Self::empty();
        bench.sh(&format!("git init -qb main; seq 40 > lines; {script}\ngit add -A; git commit -qm first"));
        bench
    }

    fn record(&self) -> UndoRecord {
        UndoRecord(self.home.join("undo"))
    }

    fn git(&self) -> Git {
        Git::new(self.env.clone(), 0o022)
    }

    fn sh(&self, script: &str) -> String {
        self.sh_in(&self.root, script)
    }

    fn sh_in(&self, dir: &Path, script: &str) -> String {
        let mut command = Command::new("sh");
        command.args(["-ec", &format!("umask 022; {script}")]).current_dir(dir).env_clear();
        let output = command.envs(self.env[..2].to_vec()).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn git_state(&self) -> String {
        self.sh("cksum < $(git rev-parse --git-path index); cat $(git rev-parse --git-path HEAD)
                 git for-each-ref refs/heads refs/tags refs/stash; git stash list")
    }

    fn launch(&self, script: &str) -> Child {
        let before = self.git_state();
        let checkout = Checkout::fit_for_worktree(&self.git(), &self.root).unwrap();
        let place = Place { agent_dir: self.home.join("agent"), name: RunId(uuid::Uuid::new_v4()) };
        let dir = place.path();
        let worktree = Worktree::hold(&self.git(), place, checkout).unwrap();
        let prepared = worktree.prepare(&dir).unwrap();
        assert_eq!(self.git_state(), before);
        // File times move in ticks, and a real child never starts within the tick in which its worktree was made.
        let made = worktree.state("start.json").metadata().unwrap().modified().unwrap();
        while tempfile::NamedTempFile::new_in(&self.home).unwrap().as_file().metadata().unwrap().modified().unwrap()
            <= made
        {}
        self.sh_in(&dir, script);
        Child { worktree, prepared, dir }
    }

    fn try_integrate(&self, child: &Child, with_markers: bool) -> std::io::Result<Integration> {
        self.apply(child, &child.work(), with_markers)
    }

    fn apply(&self, child: &Child, work: &Work, with_markers: bool) -> std::io::Result<Integration> {
        assert_eq!(work.beyond_reach, [] as [PathBuf; 0]);
        let receipt = self.home.join(child.worktree.place.name.to_string());
        child.worktree.integrate(
            work,
            &IntegrationOptions {
                receipt: &receipt,
                with_markers,
                anywhere: false,
                record: &self.record(),
                cwd: &self.root,
            },
        )
    }

    fn integrate(&self, child: &Child) -> Integration {
        let (state, files) = (self.git_state(), listing(&self.root));
        let integration = self.try_integrate(child, false).unwrap();
        assert_eq!(self.git_state(), state);
        assert!(integration == APPLIED || listing(&self.root) == files, "a conflict must touch nothing");
        integration
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }
}

fn conflict(path: &str) -> Integration {
    Integration::Conflict(vec![path.into()])
}

/// Everything under `dir` but git's own files, with kind, permissions and content.
fn listing(dir: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for entry in dir.read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git") {
        let (name, path, metadata) = (PathBuf::from(entry.file_name()), entry.path(), entry.metadata().unwrap());
        let mode = metadata.permissions().mode();
        let content = if metadata.is_dir() {
            found.extend(listing(&path).into_iter().map(|(inner, held)| (name.join(inner), held)));
            String::new()
        } else if metadata.is_symlink() {
            path.read_link().unwrap().display().to_string()
        } else {
            fs::read(&path).unwrap().escape_ascii().to_string()
        };
        found.insert(name, format!("{mode:o} {content}"));
    }
    found
}
