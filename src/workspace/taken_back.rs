//! Finds the files in which a child's work would take back changes that were there before it.
//!
//! A child may edit, move or build on the user's uncommitted lines. What it must not do unasked is return them to how
//! they were, as `git checkout`, `git stash`, `git reset --hard` and `git clean` do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::capture::Work;
use super::git::{self, Change, Git, Kind};
use super::worktree::Worktree;

/// A larger file is only compared as a whole.
const MAX_TEXT_BYTES: usize = 4 << 20;
/// After this long, a file's edits are described by fewer and larger hunks.
const DIFF_TIME: Duration = Duration::from_secs(1);
/// The share of letter pairs that two lines must have in common for one to count as a rewording of the other.
const SIMILAR: f64 = 0.6;
const MAX_COMPARED_LINES: usize = 200;

impl Worktree {
    /// The files in which `work` takes back the user's uncommitted edits, or which it deletes although git lacks them.
    pub fn takes_back(&self, work: &Work) -> io::Result<Vec<PathBuf>> {
        self.takes_back_since(&self.start()?.head, work)
    }

    /// Whether the child left the commit that it started from in a way that takes back committed work. An amended or
    /// rebased commit keeps its content, and so does not count.
    pub fn left_its_start(&self, work: &Work) -> io::Result<bool> {
        let head = self.start()?.head;
        if !self.place.git_dir().exists() {
            return Ok(false);
        }
        let git = self.childs_git();
        // Histories that share no commit share the empty tree.
        let shared = git
            .line(&["merge-base", &head, "HEAD"])
            .or_else(|_| self.users_git().line(&["hash-object", "-t", "tree", "--stdin"]))?;
        Ok(shared != head && self.takes_back_since(&shared, work)? != self.takes_back(work)?)
    }

    fn takes_back_since(&self, commit: &str, work: &Work) -> io::Result<Vec<PathBuf>> {
        let (start, git) = (self.start()?, self.in_checkout());
        let changed: BTreeSet<_> = work.files().into_iter().collect();
        let mut files = taken_back(&git, [commit, &start.files, &work.tree], |file| self.was_replaced(file))?;
        // Where the child was asked to resolve a conflict, it may choose its own side.
        files.retain(|file| changed.contains(file) && !start.conflicts.contains(file.as_os_str()));
        Ok(files)
    }

    /// Whether `file` was created anew since the child started. Git does that when it restores a file, whereas Pi's
    /// tools write in place. Where the file system does not tell, the answer is the cautious one.
    fn was_replaced(&self, file: &Path) -> bool {
        let created = self.place.path().join(file).symlink_metadata().and_then(|metadata| metadata.created());
        let started = self.state("start.json").metadata().and_then(|metadata| metadata.modified());
        created.ok().zip(started.ok()).is_none_or(|(created, started)| created > started)
    }
}

/// The files whose change from the tree `original` to `edited` is missing from `last`, wholly or in part.
/// `was_replaced` decides the cases that look like an edit of the same lines.
pub(super) fn taken_back(
    git: &Git,
    [original, edited, last]: [&str; 3],
    was_replaced: impl Fn(&Path) -> bool,
) -> io::Result<Vec<PathBuf>> {
    let later = git.tree_changes(edited, last)?;
    let by_path: BTreeMap<_, _> = later.iter().map(|change| (&change.path, change)).collect();
    let mut edits = git.tree_changes(original, edited)?;
    edits.retain(|edit| by_path.contains_key(&edit.path) && !edit.touches_submodule());
    let has_deletions = edits.iter().any(|edit| by_path[&edit.path].new.is_none());
    let moves = if has_deletions { moves(git, edited, last)? } else { BTreeMap::new() };
    let (mut found, mut lost_lines) = (Vec::new(), None);
    for edit in edits {
        let now = moves.get(&edit.path).and_then(|to| by_path.get(to)).unwrap_or(&by_path[&edit.path]);
        let text = |kind: Option<Kind>, id| kind.map_or(Some(String::new()), |_| read_text(git, id));
        let texts =
            || Some([text(edit.old, &edit.old_id)?, text(edit.new, &edit.new_id)?, text(now.new, &now.new_id)?]);
        let is_taken_back = match (edit.new, now.new) {
            (_, None) => true,
            _ if edit.old != edit.new && (now.new, &now.new_id) == (edit.old, &edit.old_id) => true,
            // The user deleted the file. Another of the same name is not that file.
            (None, _) => texts().is_some_and(|[original, _, last]| is_mostly_in(&original, &last)),
            _ if edit.old != edit.new && now.new == edit.old => true,
            _ if edit.old_id == edit.new_id || now.new_id == edit.new_id => false,
            _ if now.new_id == edit.old_id => true,
            _ => match texts() {
                Some([original, edited, last]) => {
                    let lost = lost_lines.get_or_insert_with(|| lines_lost(git, &later));
                    lacks_a_hunk([&original, &edited, &last], lost, || was_replaced(&now.path))
                }
                None => was_replaced(&now.path),
            },
        };
        found.extend(is_taken_back.then_some(edit.path));
    }
    Ok(found)
}

/// Where files were moved to, by their old names.
pub(super) fn moves(git: &Git, from: &str, to: &str) -> io::Result<BTreeMap<PathBuf, PathBuf>> {
    let listing = git.run(&["diff-tree", "-r", "-z", "-M40%", "--diff-filter=R", "--name-status", from, to])?;
    let fields: Vec<_> = git::fields(&listing).collect();
    Ok(fields.chunks_exact(3).map(|entry| (git::path(entry[1]), git::path(entry[2]))).collect())
}

fn read_text(git: &Git, id: &str) -> Option<String> {
    let size: usize = git.line(&["cat-file", "-s", id]).ok()?.parse().ok()?;
    let content = (size <= MAX_TEXT_BYTES).then(|| git.run(&["cat-file", "blob", id]).ok())??;
    (!content.contains(&0)).then(|| String::from_utf8_lossy(&content).into_owned())
}

fn is_mostly_in(part: &str, whole: &str) -> bool {
    let whole: BTreeSet<_> = whole.lines().collect();
    2 * part.lines().filter(|line| whole.contains(line)).count() > part.lines().count()
}

/// The lines that occur less often after `changes` than before. A line that moved to another file is not among them.
fn lines_lost(git: &Git, changes: &[Change]) -> BTreeSet<String> {
    let mut balance: HashMap<String, i64> = HashMap::new();
    for change in changes {
        for (kind, id, step) in [(change.old, &change.old_id, -1), (change.new, &change.new_id, 1)] {
            for line in kind.and_then(|_| read_text(git, id)).unwrap_or_default().lines() {
                *balance.entry(line.trim().to_owned()).or_default() += step;
            }
        }
    }
    balance.into_iter().filter(|(_, count)| *count < 0).map(|(line, _)| line).collect()
}

/// Whether some hunk of the change from `original` to `edited` is undone in `last`.
fn lacks_a_hunk(texts: [&str; 3], lost: &BTreeSet<String>, was_replaced: impl Fn() -> bool) -> bool {
    // Blank lines, indentation and lone brackets say nothing about whose change a line is.
    let [original, edited, last] = texts.map(|text| {
        let lines = text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric));
        [""].into_iter().chain(lines).chain([""]).collect::<Vec<_>>()
    });
    let mut growth: HashMap<&str, i64> = HashMap::new();
    for (lines, step) in [(&edited, -1), (&last, 1)] {
        lines.iter().for_each(|line| *growth.entry(line).or_default() += step);
    }
    let is_gained = |line: &&&str| growth.get(**line).is_some_and(|count| *count > 0);
    let gained: Vec<_> = last.iter().filter(is_gained).take(MAX_COMPARED_LINES).collect();
    let neighbours: BTreeSet<_> = last.windows(2).collect();
    let hunks =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &original, &edited, Some(Instant::now() + DIFF_TIME));
    let mut has_doubt = false;
    for (_, removed, added) in hunks.iter().map(|it| it.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal) {
        let is_gone = edited[added.clone()].iter().all(|line| lost.contains(*line));
        let is_as_before = match removed.is_empty() {
            true => {
                original.get(removed.start.saturating_sub(1)..=removed.start).is_some_and(|it| neighbours.contains(it))
            }
            false => original[removed].iter().all(|line| growth.get(line).is_some_and(|count| *count > 0)),
        };
        if is_gone && is_as_before {
            return true;
        }
        // Tools such as `sed -i` replace a file too, so a line that was only reworded raises no doubt.
        let is_reworded = |line: &&str| gained.iter().any(|new| strsim::sorensen_dice(line, new) >= SIMILAR);
        has_doubt |= is_gone && !added.is_empty() && !edited[added].iter().take(MAX_COMPARED_LINES).any(is_reworded);
    }
    has_doubt && was_replaced()
}
