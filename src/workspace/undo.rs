//! Takes an integration back, and leaves its work in a new worktree, ready to be applied again.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::integration::Integration;
use super::staging::StagedFiles;
use super::transaction::{copy_image, inspect};
use super::tree::{remove_tree, sync_files};
use super::worktree::Worktree;
use crate::files;

/// A folder with the files that an integration changed, as they were `before` and `after` it. They are plain files
/// and not git objects, so they stay readable whatever becomes of the repository.
pub struct UndoRecord(pub PathBuf);

impl UndoRecord {
    pub(super) fn sides(&self) -> [PathBuf; 2] {
        ["before", "after"].map(|side| self.0.join(side))
    }

    fn list(&self) -> PathBuf {
        self.0.join("paths.json")
    }

    pub fn exists(&self) -> bool {
        self.list().exists()
    }

    pub(super) fn paths(&self) -> io::Result<Vec<PathBuf>> {
        let paths: Vec<OsString> = serde_json::from_slice(&fs::read(self.list())?)?;
        Ok(paths.into_iter().map(PathBuf::from).collect())
    }

    pub(super) fn save(&self, staged: &StagedFiles) -> io::Result<()> {
        remove_tree(&self.0)?;
        let mut copies = Vec::new();
        for (from, to) in [staged.root, &staged.new].into_iter().zip(self.sides()) {
            files::create_private_dir(&to)?;
            for path in staged.changes.iter().map(|change| &change.path) {
                if inspect(from, path)?.is_none() {
                    continue;
                }
                files::create_private_dir(files::parent(&to.join(path)))?;
                copy_image(&from.join(path), &to.join(path))?;
                copies.push(to.join(path));
            }
        }
        // A copy that a power cut lost would pass for a file that did not exist, so the folders are synced too.
        let folders: BTreeSet<_> = copies
            .iter()
            .flat_map(|copy| copy.ancestors().skip(1).take_while(|it| *it != self.0))
            .map(PathBuf::from)
            .collect();
        copies.extend(folders);
        sync_files(&copies)?;
        let paths: Vec<_> = staged.changes.iter().map(|change| change.path.as_os_str()).collect();
        files::write_durably(&self.list(), &serde_json::to_vec(&paths)?)
    }
}

impl Worktree {
    /// Call it after `prepare`. Later edits stay. Unless this returns `Applied`, the checkout is as it was.
    pub fn undo(&self, record: &UndoRecord, cwd: &Path) -> io::Result<Integration> {
        let (paths, [before, after]) = (record.paths()?, record.sides());
        let (prepared, receipt) = (self.start()?, self.place.undo_receipt());
        let written = std::cell::RefCell::new(prepared.files.clone());
        self.change_checkout(paths.clone(), |checkout_lock, snapshot, current| {
            let side = |dir| self.tree_with(current, dir, &paths);
            let merge = self.merge(&side(&after)?, current, &side(&before)?)?;
            if !merge.conflicts.is_empty() {
                return Ok(Some(Integration::Conflict(merge.conflicts)));
            }
            // The worktree gets the files as they are, and starts from how they will be. Its work is the difference.
            let git = self.in_worktree().with_index(&self.scratch("checkout"));
            self.write_changes(&git, &written.replace(current.into()), current)?;
            let mut start = prepared.clone();
            (start.files, start.base) = (merge.tree.clone(), merge.tree.clone());
            start.delivered = paths.iter().map(|path| path.clone().into_os_string()).collect();
            start.copied.retain(|path| !start.delivered.contains(path));
            self.save_start(&start)?;
            let transaction = checkout_lock.begin(&self.checkout.root, &receipt, self.git.umask)?;
            self.write_merge(transaction, snapshot, current, merge, cwd, |staged| restore_permissions(staged, &before))
        })
    }

    /// The tree `current`, with `paths` as they are in `dir`.
    fn tree_with(&self, current: &str, dir: &Path, paths: &[PathBuf]) -> io::Result<String> {
        let git = self.in_worktree().at(dir).with("GIT_WORK_TREE", dir).with_index(&self.scratch("side"));
        let git = git.configured("core.ignoreCase=false");
        let (present, absent): (Vec<_>, Vec<_>) =
            paths.iter().partition(|it| inspect(dir, it).is_ok_and(|it| it.is_some()));
        git.run(&["read-tree", current])?;
        git.for_paths(&["update-index", "--force-remove"], &absent)?;
        git.for_paths(&["update-index", "--add", "--replace"], &present)?;
        git.line(&["write-tree"])
    }
}

/// A deleted file comes back with its permissions, which git does not record.
fn restore_permissions(staged: &StagedFiles, before: &Path) -> io::Result<()> {
    for change in staged.changes.iter().filter(|change| change.old.is_none()) {
        if let Some(original) = inspect(before, &change.path)?.filter(|it| it.is_file()) {
            let file = staged.new.join(&change.path);
            if !file.is_symlink() {
                fs::set_permissions(file, original.permissions())?;
            }
        }
    }
    Ok(())
}
