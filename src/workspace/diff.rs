//! A child's changes as lines to show, within limits. Binary and very large files are only described.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::capture::Work;
use super::git::Kind;
use super::staging::export;
use super::taken_back::moves;
use super::transaction::inspect;
use super::undo::UndoRecord;
use super::worktree::Worktree;
use crate::base::{Diff, FileDiff};
use crate::text;

const MAX_FILES: usize = 200;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_FILE_LINES: usize = 2000;
const MAX_TOTAL_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 1000;
const CONTEXT_LINES: usize = 3;
/// After this long, a file's changes are shown in fewer and larger hunks.
const DIFF_TIME: Duration = Duration::from_millis(300);

/// One side of a file's change.
struct Version {
    /// `None` if it is too large to read.
    content: Option<Vec<u8>>,
    bytes: u64,
    is_executable: bool,
}

impl Version {
    fn read(root: &Path, path: &Path) -> io::Result<Option<Self>> {
        let Some(found) = inspect(root, path)? else { return Ok(None) };
        let content = match found.is_symlink() {
            true => Some(format!("a link to {}\n", root.join(path).read_link()?.display()).into_bytes()),
            false => (found.len() <= MAX_FILE_BYTES).then(|| fs::read(root.join(path))).transpose()?,
        };
        let is_executable =
            found.is_file() && std::os::unix::fs::PermissionsExt::mode(&found.permissions()) & 0o100 != 0;
        Ok(Some(Self { content, bytes: found.len(), is_executable }))
    }

    fn text(&self) -> Option<&str> {
        str::from_utf8(self.content.as_ref().filter(|content| !content.contains(&0))?).ok()
    }
}

impl Worktree {
    pub fn diff(&self, work: &Work) -> io::Result<Diff> {
        let git = self.in_checkout().with_index(&self.scratch("staging"));
        let sources: BTreeMap<_, _> =
            moves(&git, &work.base, &work.tree)?.into_iter().map(|(from, to)| (to, from)).collect();
        let moved: std::collections::BTreeSet<_> = sources.values().collect();
        let all: Vec<_> = work.changes.iter().map(|change| &change.path).filter(|path| !moved.contains(path)).collect();
        let pairs: Vec<_> =
            all.iter().take(MAX_FILES).map(|path| (sources.get(*path).unwrap_or(path), *path)).collect();
        let by_path: BTreeMap<_, _> = work.changes.iter().map(|change| (&change.path, change)).collect();
        // Files are compared as the user would see them, and so after filters such as git-crypt's.
        let side = |name: &str, tree: &str, entries: Vec<(&PathBuf, Option<Kind>, &String)>| {
            let entries: Vec<_> =
                entries.into_iter().filter(|(_, kind, _)| kind.is_some_and(|it| it != Kind::Submodule)).collect();
            let ids: String = entries.iter().flat_map(|(.., id)| [id.as_str(), "\n"]).collect();
            let sizes =
                String::from_utf8_lossy(&git.feed(&["cat-file", "--batch-check=%(objectsize)"], ids.as_bytes())?)
                    .into_owned();
            let sized = entries.iter().map(|(path, ..)| *path).zip(sizes.lines().map(|size| size.parse().unwrap_or(0)));
            let (large, small): (BTreeMap<_, u64>, BTreeMap<_, u64>) =
                sized.partition(|(_, size)| *size > MAX_FILE_BYTES);
            let dir = self.scratch(name);
            export(&git, tree, &dir, small.into_keys().collect())?;
            let large: BTreeMap<PathBuf, u64> = large.into_iter().map(|(path, size)| (path.clone(), size)).collect();
            io::Result::Ok(move |path: &Path| match large.get(path) {
                Some(&bytes) => Ok(Some(Version { content: None, bytes, is_executable: false })),
                None => Version::read(&dir, path),
            })
        };
        let old =
            side("old", &work.base, pairs.iter().map(|(it, _)| (*it, by_path[it].old, &by_path[it].old_id)).collect())?;
        let new =
            side("new", &work.tree, pairs.iter().map(|(_, it)| (*it, by_path[it].new, &by_path[it].new_id)).collect())?;
        collect(&pairs, all.len(), old, new)
    }
}

impl UndoRecord {
    /// What the integration did to the checkout.
    pub fn diff(&self) -> io::Result<Diff> {
        let (paths, [before, after]) = (self.paths()?, self.sides());
        let pairs: Vec<_> = paths.iter().take(MAX_FILES).map(|path| (path, path)).collect();
        collect(&pairs, paths.len(), |path| Version::read(&before, path), |path| Version::read(&after, path))
    }
}

/// `pairs` are each file's old and new name.
fn collect(
    pairs: &[(&PathBuf, &PathBuf)],
    count: usize,
    old: impl Fn(&Path) -> io::Result<Option<Version>>,
    new: impl Fn(&Path) -> io::Result<Option<Version>>,
) -> io::Result<Diff> {
    let (mut files, mut room) = (Vec::new(), MAX_TOTAL_BYTES);
    for (from, to) in pairs {
        let name = |path: &Path| text::one_line(&path.to_string_lossy(), 1000);
        let mut file = compare(old(from)?, new(to)?, &mut room);
        file.path = name(to);
        file.remarks.splice(..0, (from != to).then(|| format!("moved from {}", name(from))));
        files.push(file);
    }
    Ok(Diff { files, omitted: count - pairs.len() })
}

fn compare(old: Option<Version>, new: Option<Version>, room: &mut usize) -> FileDiff {
    let mut file = FileDiff::default();
    let remark = match (&old, &new) {
        (None, _) => Some("new"),
        (_, None) => Some("deleted"),
        (Some(old), Some(new)) if old.is_executable == new.is_executable => None,
        (_, Some(new)) => Some(if new.is_executable { "now executable" } else { "no longer executable" }),
    };
    file.remarks.extend(remark.map(str::to_owned));
    let [Some(before), Some(after)] = [&old, &new].map(|side| side.as_ref().map_or(Some(""), Version::text)) else {
        let kind =
            if old.iter().chain(&new).all(|side| side.content.is_some()) { "binary" } else { "too large to show" };
        let sizes: Vec<_> = old.iter().chain(&new).map(|side| side.bytes.to_string()).collect();
        file.remarks.push(format!("{kind}, {} bytes", sizes.join(" → ")));
        return file;
    };
    let [before, after] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let steps =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(Instant::now() + DIFF_TIME));
    let (width, mut shown, mut hidden) = (before.len().max(after.len()).to_string().len(), 0, 0);
    let mut show = |mark: char, number: Option<usize>, line: &str| {
        let line = text::printable(&text::clip(line.trim_end_matches(['\r', '\n']), MAX_LINE_BYTES));
        if hidden == 0 && shown < MAX_FILE_LINES && line.len() + width + 3 <= *room {
            let number = number.map(|index| (index + 1).to_string()).unwrap_or_default();
            writeln!(file.lines, "{mark}{number:>width$} {line}").ok();
            (shown, *room) = (shown + 1, *room - line.len() - width - 3);
        } else {
            hidden += 1;
        }
    };
    for (index, hunk) in similar::group_diff_ops(steps, CONTEXT_LINES).into_iter().enumerate() {
        if index > 0 {
            show(' ', None, "...");
        }
        for (tag, removed, added) in hunk.iter().map(|step| step.as_tag_tuple()) {
            if tag == DiffTag::Equal {
                added.for_each(|at| show(' ', Some(at), after[at]));
            } else {
                (file.removed, file.added) = (file.removed + removed.len(), file.added + added.len());
                removed.for_each(|at| show('-', Some(at), before[at]));
                added.for_each(|at| show('+', Some(at), after[at]));
            }
        }
    }
    file.lines.pop();
    file.remarks.extend((hidden > 0).then(|| format!("{} not shown", text::count(hidden, "more line"))));
    file
}
