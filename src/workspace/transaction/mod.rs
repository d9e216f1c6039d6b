//! All-or-nothing changes to the user's files, one at a time per repository and across processes.
//!
//! Everything that needs disk space happens before the first file is touched; the rest is renames.
//! The plan lies where the next comer looks first, so a change that a crash cut short is undone by
//! whoever comes next, whichever session that is.

mod image;
mod plan;

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use image::Image;
pub(super) use image::{copy as copy_image, inspect, other_spelling};
use plan::{Plan, Step};

use super::checkout::Checkout;
use super::place::Place;
use crate::events::Hash;
use crate::files;

/// Used only where the checkout lock is on another file system than the files.
const STAGING_IN_ROOT: &str = ".pi-subagents-staging";

/// The right to change a repository's files, once taken.
pub struct CheckoutLock {
    dir: PathBuf,
    _lock: File,
}

/// Where a checkout lock is.
pub struct LockFolder(pub PathBuf);

impl LockFolder {
    /// Waits its turn, and settles what the last holder left unfinished.
    pub fn take(self) -> io::Result<CheckoutLock> {
        files::create_private_dir(&self.0)?;
        let lock = File::create(self.0.join("lock"))?;
        lock.lock()?;
        let checkout_lock = CheckoutLock { dir: self.0, _lock: lock };
        checkout_lock.settle()?;
        Ok(checkout_lock)
    }

    /// Like `take`, but creates nothing where no change was cut short.
    pub fn recover(self) -> io::Result<()> {
        if self.0.join(PLAN).exists() { self.take().map(drop) } else { Ok(()) }
    }
}

const PLAN: &str = "plan.json";

impl CheckoutLock {
    pub fn of(checkout: &Checkout) -> LockFolder {
        LockFolder(checkout.repository.join("pi-subagents"))
    }

    /// For a worktree of ours, which has nothing to do with the checkout until it is integrated.
    pub fn of_worktree(place: &Place) -> LockFolder {
        LockFolder(place.state().join("desk"))
    }

    /// For a directory that is in no repository.
    pub fn of_plain(agent_dir: &Path, root: &Path) -> LockFolder {
        LockFolder(agent_dir.join("subagents/desks").join(Hash::of(root.as_os_str().as_bytes()).to_string()))
    }

    fn settle(&self) -> io::Result<()> {
        let file = self.dir.join(PLAN);
        let Some(json) = files::if_present(fs::read(&file))? else { return Ok(()) };
        let plan: Plan = serde_json::from_slice(&json).map_err(|error| plan::about(&file, "read", &error.into()))?;
        if !plan.receipt.try_exists()? && plan.root.is_dir() {
            plan.roll_back()?;
        }
        // The plan goes first: without its images it would take every step for done.
        fs::remove_file(file)?;
        files::sync_dir(&self.dir)?;
        files::if_present(fs::remove_dir_all(plan.staging)).map(drop)
    }

    pub(super) fn begin(&self, root: &Path, receipt: &Path, umask: u32) -> io::Result<Transaction<'_>> {
        let can_rename = self.dir.metadata()?.dev() == root.metadata()?.dev();
        let staging = if can_rename { self.dir.join("staging") } else { root.join(STAGING_IN_ROOT) };
        files::if_present(fs::remove_dir_all(&staging))?;
        files::create_private_dir(&staging)?;
        let (root, receipt) = (root.into(), receipt.into());
        let plan = Plan { root, staging, receipt, umask, steps: Vec::new(), new_dirs: Default::default() };
        let transaction = Transaction { checkout_lock: self, plan };
        fs::write(transaction.scratch(".gitignore"), "*\n")?;
        Ok(transaction)
    }
}

/// Dropping it before `commit` undoes it.
pub(super) struct Transaction<'a> {
    checkout_lock: &'a CheckoutLock,
    plan: Plan,
}

impl Transaction<'_> {
    /// A place to build new files, which goes when the transaction does.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.plan.staging.join(name)
    }

    /// Takes the before-image of `path`, which is to be replaced by the scratch file `new`, or removed.
    pub fn add(&mut self, path: &Path, new: Option<&Path>) -> io::Result<()> {
        let (plan, number) = (&self.plan, self.plan.steps.len());
        let images = || {
            let keep = |_| image::copy(&plan.root.join(path), &plan.before(number));
            let before = inspect(&plan.root, path)?.map(keep).transpose()?.map(|()| Image::of(&plan.before(number)));
            let after = new.map(|new| fs::rename(new, plan.after(number))).transpose()?;
            Ok((before.transpose()?, after.map(|()| Image::of(&plan.after(number))).transpose()?))
        };
        let (before, after) = images().map_err(|error| plan::about(path, "change", &error))?;
        let absent = path.ancestors().skip(1).take_while(|dir| !self.plan.root.join(dir).is_dir());
        let absent: Vec<_> = absent.map(|dir| dir.as_os_str().to_owned()).collect();
        self.plan.new_dirs.extend(absent);
        self.plan.steps.push(Step { path: path.into(), before, after });
        Ok(())
    }

    pub fn apply(&self) -> io::Result<()> {
        self.apply_first(usize::MAX)
    }

    pub(super) fn apply_first(&self, steps: usize) -> io::Result<()> {
        let images = self.plan.steps.iter().enumerate().flat_map(|(number, step)| {
            [step.before.map(|_| self.plan.before(number)), step.after.map(|_| self.plan.after(number))]
        });
        super::tree::sync_files(&images.flatten().collect::<Vec<_>>())?;
        files::sync_dir(&self.plan.staging)?;
        files::write_durably(&self.checkout_lock.dir.join(PLAN), &serde_json::to_vec(&self.plan)?)?;
        self.plan.order().into_iter().take(steps).try_for_each(|step| self.plan.take_step(step))?;
        self.plan.sync()
    }

    /// Makes the change final. The folder `spared` stays even if it is now empty.
    pub fn commit(self, spared: &Path) -> io::Result<()> {
        // Once the receipt has its name the change stands, even if syncing that name then failed.
        files::write_durably(&self.plan.receipt, &[])
            .or_else(|error| if self.plan.receipt.exists() { Ok(()) } else { Err(error) })?;
        self.plan.prune(spared);
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        match self.checkout_lock.settle() {
            Ok(()) => drop(fs::remove_dir_all(&self.plan.staging)),
            // The plan stays, and the next to take the checkout lock tries again or is told why not.
            Err(error) => crate::log(format_args!("{error}")),
        }
    }
}
