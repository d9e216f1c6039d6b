//! Carries the child's branches, tags, other commits and stashes out of its repository before that is removed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::git::Git;
use super::store::lfs_folder;
use super::tree;
use super::worktree::Worktree;
use crate::{files, text};

/// Refs that keep their name. The last holds the commits of the child's own subagents.
const NAMED: [&str; 3] = ["refs/heads/", "refs/tags/", SAVED];
/// Where commits go that no new branch holds.
const SAVED: &str = "refs/subagents/";
/// How many names are tried for a ref: `fix`, then `fix-2` and so on.
const NAMES_TRIED: usize = 20;

/// The refs that the user's repository gained, by their full names.
#[derive(Debug, Default, PartialEq)]
pub struct Published {
    /// The child's new branches and tags.
    pub branches: Vec<String>,
    /// The tips of its other commits.
    pub commits: Vec<String>,
}

impl Worktree {
    /// Only adds refs, and never moves one. Calling it again adds nothing more.
    pub fn publish_commits(&self) -> io::Result<Published> {
        if !self.place.git_dir().join("HEAD").exists() {
            return Ok(Published::default());
        }
        let (childs, head) = (self.childs_git(), self.start()?.head);
        let first = parse_refs(&String::from_utf8_lossy(&fs::read(self.state("refs"))?));
        let now =
            parse_refs(&childs.line(
                &[&["for-each-ref", "--format=%(objectname) %(refname)"][..], &NAMED, &["refs/notes/"]].concat(),
            )?);
        let is_new = |name: &String| !first.contains_key(name) && NAMED.iter().any(|prefix| name.starts_with(prefix));
        let new: Vec<_> = now.iter().filter(|(name, _)| is_new(name)).collect();
        let moved = now.iter().filter(|(name, id)| {
            first.get(*name).is_some_and(|old| old != *id) || (!is_new(name) && !first.contains_key(*name))
        });
        let mut candidates = self.visited_commits()?;
        candidates.extend(moved.map(|(_, id)| id.clone()));
        let known: BTreeSet<_> = first.values().chain([&head]).collect();
        candidates.retain(|id| !known.contains(id));
        if new.is_empty() && candidates.is_empty() {
            return Ok(Published::default());
        }
        let held = known.iter().copied().chain(new.iter().map(|(_, id)| *id));
        let loose = tips(&childs, &candidates, held)?;
        self.send_objects(new.iter().map(|(_, id)| *id).chain(&loose), &known)?;
        let saved = format!("{SAVED}{}", text::prefix(&self.place.name.to_string(), 8));
        let mut published = Published::default();
        for (name, id) in new {
            // A branch `fix` leaves no room for any name below `fix/`.
            let name = self.create_ref(name, id).or_else(|_| self.create_ref(&saved, id))?;
            if name.starts_with(SAVED) { &mut published.commits } else { &mut published.branches }.push(name);
        }
        for (id, number) in loose.iter().zip(1..) {
            published
                .commits
                .push(self.create_ref(&if number == 1 { saved.clone() } else { format!("{saved}-{number}") }, id)?);
        }
        Ok(published)
    }

    /// Every commit that a HEAD of the child's repository is or was at.
    fn visited_commits(&self) -> io::Result<BTreeSet<String>> {
        let (git_dir, mut ids) = (self.place.git_dir(), BTreeSet::new());
        for dir in tree::entries(&git_dir.join("worktrees")).chain([git_dir]) {
            let log = files::if_present(fs::read(dir.join("logs/HEAD")))?.unwrap_or_default();
            let head = files::if_present(fs::read_to_string(dir.join("HEAD")))?.unwrap_or_default();
            let log = String::from_utf8_lossy(&log);
            let words = log.lines().filter_map(|line| line.split(' ').nth(1)).chain([head.trim()]);
            ids.extend(
                words
                    .filter(|id| id.bytes().all(|it| it.is_ascii_hexdigit()) && id.contains(|it| it != '0'))
                    .map(str::to_owned),
            );
        }
        Ok(ids)
    }

    /// Packs what `tips` reach and `known` do not into the user's repository, with the Git LFS files that it cites.
    fn send_objects<'a>(&self, tips: impl Iterator<Item = &'a String>, known: &BTreeSet<&String>) -> io::Result<()> {
        let (childs, repository) = (self.place.git_dir(), &self.checkout.repository);
        let git = self.users_git().borrowing(&[childs.join("objects")]);
        // Only what the user still has may be left out: a lead's commits are gone with the lead's worktree.
        let ask = ["cat-file", "--batch-check=%(objectname)"];
        let present = self.users_git().feed(&ask, lines("", known.iter().copied()).as_bytes())?;
        let present = String::from_utf8_lossy(&present);
        let range = lines("", tips) + &lines("^", present.lines().filter(|line| !line.contains(' ')));
        let sources = [childs.join("lfs"), self.store().0.join("lfs")];
        if sources.iter().any(|folder| folder.exists()) {
            let log = [
                "log",
                "--stdin",
                "-p",
                "-m",
                "--format=",
                "--no-color",
                "--no-textconv",
                "--no-ext-diff",
                "--text",
                "-G^oid sha256:",
            ];
            let (patches, target) = (git.feed(&log, range.as_bytes())?, lfs_folder(&git, repository)?);
            let patches = String::from_utf8_lossy(&patches);
            let ids = patches.lines().filter_map(|line| line.strip_prefix("+oid sha256:"));
            for id in ids.filter(|id| id.len() == 64 && id.bytes().all(|it| it.is_ascii_hexdigit())) {
                let name = format!("objects/{}/{}/{id}", &id[..2], &id[2..4]);
                if let Some(file) = sources.iter().map(|folder| folder.join(&name)).find(|file| file.exists()) {
                    self.git.create_dir(files::parent(&target.join(&name)))?;
                    tree::link_file(&file, &target.join(&name))?;
                }
            }
        }
        let pack = repository.join("objects/pack/pack");
        let args = ["pack-objects", "-q", "--revs", "--non-empty"].map(OsStr::new);
        git.feed(&[&args[..], &[pack.as_os_str()]].concat(), range.as_bytes()).map(drop)
    }

    /// Returns the name that `id` has now: `wanted`, or that with a number if the user has such a ref.
    fn create_ref(&self, wanted: &str, id: &str) -> io::Result<String> {
        let (git, mut refusal) = (self.users_git(), io::Error::other(format!("every name like {wanted} is taken")));
        for name in [wanted.to_owned()].into_iter().chain((2..=NAMES_TRIED).map(|number| format!("{wanted}-{number}")))
        {
            match git.line(&["show-ref", "--verify", "--hash", &name]) {
                Ok(existing) if existing == id => return Ok(name),
                Ok(_) => {}
                // The empty old value makes git refuse if the ref has appeared since.
                Err(_) => match git.run(&["update-ref", "-m", "made by a subagent", &name, id, ""]) {
                    Ok(_) => return Ok(name),
                    Err(error) => refusal = error,
                },
            }
        }
        Err(refusal)
    }

    /// Saves each stash as a patch in `folder`, and returns their names. They do not go to the user's repository,
    /// since a stash can hold the user's untracked files.
    pub(super) fn save_stashes(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let (git, mut names) = (self.childs_git(), Vec::new());
        if !self.place.git_dir().join("logs/refs/stash").exists() {
            return Ok(names);
        }
        for (number, id) in
            git.line(&["rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--"])?.lines().enumerate()
        {
            let diff = ["diff-tree", "-p", "--binary", "--no-commit-id", "--no-ext-diff", "--no-textconv"];
            let mut patch = git.run(&[&diff[..], &[&format!("{id}^1"), id]].concat())?;
            // The third parent, if there is one, holds the untracked files.
            patch.extend(git.run(&[&diff[..], &["--root", &format!("{id}^3")]].concat()).unwrap_or_default());
            let name = PathBuf::from(format!("stash-{number}.patch"));
            files::create_private_dir(folder)?;
            files::write_durably(&folder.join(&name), &patch)?;
            names.push(name);
        }
        Ok(names)
    }
}

/// The fewest of `candidates` that reach all the commits that neither `held` nor a remote has, newest first.
fn tips<'a>(
    git: &Git,
    candidates: &BTreeSet<String>,
    held: impl Iterator<Item = &'a String>,
) -> io::Result<Vec<String>> {
    let input = lines("", candidates) + &lines("^", held);
    let graph =
        git.feed(&["rev-list", "--ignore-missing", "--parents", "--stdin", "--not", "--remotes"], input.as_bytes())?;
    let graph = String::from_utf8_lossy(&graph);
    let parents: BTreeSet<_> = graph.lines().flat_map(|line| line.split(' ').skip(1)).collect();
    let commits = graph.lines().filter_map(|line| line.split(' ').next());
    Ok(commits.filter(|id| !parents.contains(id)).map(str::to_owned).collect())
}

fn lines(prefix: &str, ids: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    ids.into_iter().map(|id| format!("{prefix}{id}\n")).collect()
}

/// Reads lines of an id and a name.
fn parse_refs(listing: &str) -> BTreeMap<String, String> {
    listing.lines().filter_map(|line| line.split_once(' ')).map(|(id, name)| (name.into(), id.into())).collect()
}
