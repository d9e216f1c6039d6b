//! The child's own repository. It starts with the user's refs, settings, hooks and excludes, and borrows their
//! objects, so git tells the child the truth and nothing that the child does with git reaches the user's.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::git::{self, Git};
use super::provide::copy::Copier;
use super::store::format_settings;
use super::tree;
use super::worktree::{Start, Worktree};
use crate::files;

/// Refs that belong to one checkout, or to us.
const UNSHARED_REFS: [&str; 5] =
    ["refs/stash", "refs/pi-subagents/", "refs/bisect/", "refs/worktree/", "refs/rewritten/"];
/// The child gets copies, since tools such as husky rewrite hooks when dependencies are installed.
const COPIED: [&str; 5] = ["hooks", "info/exclude", "info/attributes", "info/grafts", "shallow"];
/// Where git-crypt and transcrypt keep their keys. Each file is linked, so that no key is stored twice.
const KEY_FOLDERS: [&str; 2] = ["git-crypt", "crypt"];

impl Worktree {
    /// Writes the repository at `git_dir`, without an index.
    pub(super) fn create_repository(&self, git_dir: &Path, start: &Start) -> io::Result<()> {
        let (shared, own) = (&self.checkout.repository, self.checkout.own_git_dir(&self.git)?);
        for folder in ["objects/info", "objects/pack", "refs/heads", "refs/tags", "info"] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        fs::write(git_dir.join("objects/info/alternates"), self.store().as_alternates())?;
        let head = start.branch.as_ref().map_or(start.head.clone(), |branch| format!("ref: {branch}"));
        fs::write(git_dir.join("HEAD"), head + "\n")?;
        self.copy_refs(git_dir, start)?;
        for (from, names) in [(shared, &COPIED[..]), (&own, &["info/sparse-checkout"])] {
            let mut copier = Copier::new(from, git_dir, self.git.umask).with_links_as_they_are();
            for name in names {
                copier.add(Path::new(name), |path| path.extension().is_some_and(|it| it == "sample"))?;
            }
            copier.run()?;
        }
        for (dir, folder) in [&own, shared].into_iter().flat_map(|dir| KEY_FOLDERS.map(|folder| (dir, folder))) {
            tree::walk(dir, Path::new(folder), &mut |path, metadata| {
                let to = git_dir.join(path);
                match to.symlink_metadata() {
                    Ok(_) => Ok(true),
                    Err(_) if metadata.is_dir() => fs::create_dir(to).map(|()| true),
                    Err(_) => symlink(dir.join(path).canonicalize()?, to).map(|()| false),
                }
            })?;
        }
        self.write_config(git_dir, start)
    }

    /// Also keeps the list as `refs` in the state folder, to tell later what the child added.
    fn copy_refs(&self, git_dir: &Path, start: &Start) -> io::Result<()> {
        let listing = self.users_git().run(&["for-each-ref", "--format=%(objectname) %(refname) %(symref)"])?;
        let mut packed = Vec::new();
        for line in listing.split(|byte| *byte == b'\n') {
            let &[id, name, target] = &line.split(|byte| *byte == b' ').collect::<Vec<_>>()[..] else { continue };
            if UNSHARED_REFS.iter().any(|prefix| name.starts_with(prefix.as_bytes())) {
                continue;
            }
            if target.is_empty() {
                // The user may have committed since the snapshot was taken.
                let is_current = start.branch.as_ref().is_some_and(|branch| branch.as_bytes() == name);
                packed.extend([if is_current { start.head.as_bytes() } else { id }, b" ", name, b"\n"].concat());
            } else {
                let file = git_dir.join(git::path(name));
                fs::create_dir_all(files::parent(&file))?;
                fs::write(file, [b"ref: ", target, b"\n"].concat())?;
            }
        }
        fs::write(git_dir.join("packed-refs"), &packed)?;
        files::write_durably(&self.state("refs"), &packed)
    }

    /// The user's settings are included and not copied, since they can hold credentials.
    fn write_config(&self, git_dir: &Path, start: &Start) -> io::Result<()> {
        let write = |included: &[PathBuf]| {
            let includes: String = included.iter().map(|file| format!("path = {}\n", git::quoted(file))).collect();
            // The reflog is how commits that the child left behind are found, so it must not expire.
            let own = "[core]\nbare = false\nlogAllRefUpdates = true\nfsmonitor = false\n[lfs]\nstorage = lfs\n\
                       [gc]\nauto = 0\nreflogExpire = never\nreflogExpireUnreachable = never\n\
                       [maintenance]\nauto = false\n";
            fs::write(git_dir.join("config"), format!("{}[include]\n{includes}{own}", format_settings(&start.head)))
        };
        let local = self.checkout.repository.join("config");
        write(std::slice::from_ref(&local))?;
        // An `includeIf "gitdir:…"` that gives the user's work identity does not match the child's repository.
        let seen = config_files(&self.git.at(git_dir).with("GIT_DIR", git_dir), git_dir)?;
        let seen: BTreeSet<_> = seen.into_iter().map(|(_, file)| file).collect();
        let (mut earlier, mut later) = (Vec::new(), vec![local]);
        for (is_local, file) in config_files(&self.git.at(&self.checkout.root), &self.checkout.root)? {
            let list = if is_local { &mut later } else { &mut earlier };
            if !seen.contains(&file) && !list.contains(&file) {
                list.push(file);
            }
        }
        write(&[earlier, later].concat())
    }
}

/// The file of each setting that `git` reads when run in `dir`, and whether it belongs to the repository.
fn config_files(git: &Git, dir: &Path) -> io::Result<Vec<(bool, PathBuf)>> {
    let listing = git.run(&["config", "--list", "--name-only", "--show-scope", "--show-origin", "-z"])?;
    let fields: Vec<_> = listing.split(|byte| *byte == 0).collect();
    let file = |setting: &[&[u8]]| {
        let file = dir.join(git::path(setting[1].strip_prefix(b"file:")?)).canonicalize().ok()?;
        Some((matches!(setting[0], b"local" | b"worktree"), file))
    };
    Ok(fields.chunks_exact(3).filter_map(file).collect())
}
