//! Decides what becomes of the work in a worktree, and carries that out. Whatever goes wrong, the work is kept.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::Job;
use crate::events::{CheckResult, Extras, Fate, KeptFor, Paths, WorkspaceEvent};
use crate::projections::{self, Child, View, WorkRequest};
use crate::workspace::{Captured, CheckoutLock, Integration, IntegrationOptions, Work, Worktree};

impl Job {
    pub(super) fn settle(&self, state: &projections::Work) -> Vec<WorkspaceEvent> {
        let mut extras = None;
        let fate = self.decide(state, &mut extras);
        extras.map(WorkspaceEvent::ExtrasSaved).into_iter().chain([WorkspaceEvent::WorkSettled(fate)]).collect()
    }

    fn decide(&self, state: &projections::Work, extras: &mut Option<Extras>) -> Fate {
        let look = || {
            // First, and needing no disk space: a crash may have left the checkout half changed.
            CheckoutLock::of(&self.locate(state)?.1).recover()?;
            let worktree = self.hold(state)?;
            self.capture(&worktree).map(|captured| (worktree, captured))
        };
        let is_integrated = || self.locate(state).is_ok_and(|(place, _)| place.receipt().exists());
        let integrated = |files| Fate::Integrated { files, marked: Paths::default() };
        let (worktree, work, is_whole) = match look() {
            Ok((worktree, Captured::Whole(work))) => (worktree, work, true),
            Ok((worktree, Captured::Remains(work))) => (worktree, work, false),
            _ if is_integrated() => return integrated(Paths::default()),
            Ok((_, Captured::Nothing)) => return Fate::Lost,
            Err(error) => {
                return Fate::Kept { files: Paths::default(), reason: self.failure(&error), has_patch: false };
            }
        };
        let files = self.paths(&work.files());
        let mut save_extras = || self.save_extras(&worktree, &work).map(|saved| *extras = saved);
        if is_integrated() {
            // They were saved before the integration began. This only lists them again.
            save_extras().ok();
            return integrated(files);
        }
        // Whoever applies work by hand has seen its state. Only work that has just finished is held to its check.
        let checked = self.child.workspace.check.as_ref().and_then(|check| check.result.as_ref());
        let is_unchecked = matches!(checked, Some(CheckResult::Passed { tree: Some(tree), .. }) if *tree != work.tree)
            && state.disposals.is_empty();
        let mut deliver = || {
            let unresolved = worktree.unresolved(&work)?;
            Ok(Err(match &state.request {
                _ if !work.beyond_reach.is_empty() => KeptFor::Repositories(self.paths(&work.beyond_reach)),
                _ if !is_whole && !state.was_kept_for(&KeptFor::WorktreeDeleted) => KeptFor::WorktreeDeleted,
                _ if files.count == 0 => return save_extras().map(|()| Ok(Fate::Unchanged)),
                Some(WorkRequest::Keep(reason)) if *reason != KeptFor::Review => reason.clone(),
                request
                    if !unresolved.is_empty() && *request != Some(WorkRequest::Integrate { with_markers: true }) =>
                {
                    KeptFor::Unresolved(self.paths(&unresolved))
                }
                _ if is_unchecked => KeptFor::Unchecked,
                Some(WorkRequest::Keep(reason)) => reason.clone(),
                _ => {
                    save_extras()?;
                    return self.integrate(state, &worktree, &work);
                }
            }))
        };
        deliver().unwrap_or_else(|error| Err(self.failure(&error))).unwrap_or_else(|reason| Fate::Kept {
            has_patch: files.count > 0 && worktree.keep(&work).is_ok(),
            files,
            reason,
        })
    }

    /// Each doubt about the work stops it once. Whoever applies it after reading that reason has decided.
    fn integrate(
        &self,
        state: &projections::Work,
        worktree: &Worktree,
        work: &Work,
    ) -> io::Result<Result<Fate, KeptFor>> {
        if !state.was_kept_for(&KeptFor::TakesBack(Paths::default())) {
            let files = worktree.takes_back(work)?;
            if !files.is_empty() {
                return Ok(Err(KeptFor::TakesBack(self.paths(&files))));
            }
        }
        if !state.was_kept_for(&KeptFor::LeftItsStart) && worktree.left_its_start(work)? {
            return Ok(Err(KeptFor::LeftItsStart));
        }
        let options = IntegrationOptions {
            receipt: &worktree.place.receipt(),
            with_markers: state.request == Some(WorkRequest::Integrate { with_markers: true }),
            anywhere: state.was_kept_for(&KeptFor::CheckoutMoved(self.stored(""))),
            cwd: &self.target_cwd()?,
            record: &self.record(&worktree.place),
        };
        Ok(match worktree.integrate(work, &options)? {
            Integration::Applied { marked } => {
                let marked = Vec::from_iter(BTreeSet::from_iter(
                    marked.into_iter().chain(worktree.unresolved(work).unwrap_or_default()),
                ));
                Ok(Fate::Integrated { files: self.paths(&work.files()), marked: self.paths(&marked) })
            }
            Integration::Conflict(paths) => Err(KeptFor::Conflict(self.paths(&paths))),
            Integration::CheckoutMoved(name) => Err(KeptFor::CheckoutMoved(self.stored(&name))),
        })
    }

    /// Saves all that the child made besides its changes, since the worktree is about to go.
    fn save_extras(&self, worktree: &Worktree, work: &Work) -> io::Result<Option<Extras>> {
        let folder = self.saved_folder(&worktree.place).join("files");
        let (files, published) = (worktree.set_aside(work, &folder)?, worktree.publish_commits()?);
        let extras = Extras {
            files: self.paths(&files),
            folder: self.stored(&folder.display().to_string()),
            branches: self.paths(&published.branches),
            commits: self.paths(&published.commits),
        };
        Ok((extras.files.count + extras.branches.count + extras.commits.count > 0).then_some(extras))
    }

    pub(super) fn failure(&self, error: &io::Error) -> KeptFor {
        KeptFor::Failure(self.stored(&error.to_string()))
    }

    /// The files that were written with tools, relative to `worktree`.
    pub(super) fn written_files(&self, worktree: &Path) -> Vec<PathBuf> {
        let (Ok(root), home) = (worktree.canonicalize(), self.git.home()) else { return Vec::new() };
        let mut found = Vec::new();
        for Written { directory, names } in &self.written {
            let (Ok(directory), Ok(names)) = (self.path(directory), self.bodies.get_text(names)) else { continue };
            // Pi's tools accept all of these forms.
            let spellings =
                names.lines().flat_map(|name| [Some(name), name.strip_prefix('@'), name.strip_prefix("file://")]);
            let absolute =
                |name: &str| name.strip_prefix("~/").map_or_else(|| directory.join(name), |rest| home.join(rest));
            let real = spellings.flatten().filter_map(|name| absolute(name).canonicalize().ok());
            found.extend(real.filter_map(|file| file.strip_prefix(&root).ok().map(PathBuf::from)));
        }
        found
    }
}

/// Files that were written on purpose, one a line, and the directory that their names are relative to.
pub(super) struct Written {
    directory: crate::events::Text,
    names: crate::events::Text,
}

impl Written {
    /// What was written in the child's worktree: by it, by those that it continues, and by their subagents.
    pub fn all(view: &View, child: &Child) -> Vec<Self> {
        let name = |child: &Child| child.workspace.work.as_ref().map(|work| work.worktree.name);
        let owners = view.handles.all().filter(|other| name(other).is_some() && name(other) == name(child));
        let mut all = Vec::new();
        for writer in owners.flat_map(|owner| view.handles.subtree(owner)) {
            let by_tools = writer.touched.iter().chain(writer.workspace.committed().map(|files| &files.named));
            all.extend(by_tools.map(|names| Self { directory: writer.directory().clone(), names: names.clone() }));
            if let Some(projections::Work { fate: Some(Fate::Integrated { files, .. }), worktree, .. }) =
                &writer.workspace.work
            {
                all.push(Self { directory: worktree.checkout.clone(), names: files.named.clone() });
            }
        }
        all
    }
}
