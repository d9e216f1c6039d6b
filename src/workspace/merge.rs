//! Merges two trees, by lines and renames alone.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::git::{self, Git};
use super::worktree::Worktree;

pub(super) struct Merge {
    pub tree: String,
    pub conflicts: Vec<PathBuf>,
    /// The commits of the checkout and of the child, which git uses to label conflict markers.
    pub sides: [String; 2],
}

impl Worktree {
    /// Git with the store's objects and none of the user's settings, so that no merge or diff driver can run.
    pub(super) fn objects_only(&self, some_id: &str) -> io::Result<Git> {
        self.store().without_settings(&self.in_checkout(), &self.scratch("bare"), some_id)
    }

    /// All three arguments are trees.
    pub(super) fn merge(&self, base: &str, checkout: &str, child: &str) -> io::Result<Merge> {
        let git = self.objects_only(base)?;
        let base = git.line(&["commit-tree", "-m", "Base", base])?;
        let side = |tree, name| git.line(&["commit-tree", "-p", &base, "-m", name, tree]);
        let sides = [side(checkout, "Checkout")?, side(child, "Subagent")?];
        let output = git.attempt(&["merge-tree", "--write-tree", "-z", "--no-messages", &sides[0], &sides[1]], &[])?;
        let mut fields = git::fields(&output.stdout);
        let tree = fields.next().map(|id| String::from_utf8_lossy(id).into_owned());
        let conflicts: BTreeSet<_> = fields.filter_map(git::entry).map(|(_, path)| unlabelled(path, &sides)).collect();
        match (tree, output.status.code(), conflicts.is_empty()) {
            (Some(tree), Some(0), true) | (Some(tree), Some(1), false) => {
                Ok(Merge { tree, conflicts: conflicts.into_iter().collect(), sides })
            }
            _ => Err(git::failure(&output)),
        }
    }
}

impl Merge {
    /// Gives the markers in `file` readable names. False if there are none: the conflict is not one of lines.
    pub fn relabel(&self, file: &Path) -> bool {
        let [checkout, child] = &self.sides;
        let text = fs::read_to_string(file).ok().filter(|text| !file.is_symlink() && text.contains(child));
        text.is_some_and(|text| fs::write(file, text.replace(checkout, "checkout").replace(child, "subagent")).is_ok())
    }
}

/// Git moves a file that collides with a folder to `name~side`.
fn unlabelled(path: PathBuf, sides: &[String; 2]) -> PathBuf {
    let plain = sides.iter().find_map(|side| path.to_str()?.strip_suffix(side)?.strip_suffix('~'));
    plain.map_or_else(|| path.clone(), PathBuf::from)
}
