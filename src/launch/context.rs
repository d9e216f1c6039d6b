//! What a child's conversation starts from.

use std::path::{Path, PathBuf};

use super::placement::Site;
use super::{Resolver, paths, resume};
use crate::events::{Keeping, Origin, RunId};
use crate::executor::Seed;
use crate::journal::Layout;
use crate::projections::Child;
use crate::report::guidance;
use crate::rules::{self, Refusal};
use crate::toolcall::{ContextMode, LaunchArguments};
use crate::workspace::Place;

pub struct Start {
    pub origin: Origin,
    /// `None` saves nothing.
    pub file: Option<PathBuf>,
    pub seed: Option<Seed>,
    pub recap: Option<String>,
    pub remark: Option<String>,
}

impl Resolver<'_> {
    pub(super) fn start(&self, args: &LaunchArguments, run: RunId, cwd: &Path, site: &Site) -> Result<Start, Refusal> {
        let unsaved = |child: &Child| child.launch.prompt.keeping == Keeping::InMemory;
        // What an unsaved child said must not reach the disk by way of another.
        let persists = args.persist && !self.lead.is_some_and(unsaved) && !self.earlier.is_some_and(unsaved);
        let file = persists.then(|| Layout::session_file(self.agent_dir, run));
        let fresh = Start { origin: Origin::Fresh, file, seed: None, recap: None, remark: None };
        let Some(name) = &args.resume else {
            return if args.context == Some(ContextMode::Fork) { self.fork(fresh) } else { Ok(fresh) };
        };
        let origin = Origin::Session(self.earlier.map(|child| child.handle));
        let session = |file: &Path| {
            // Pi obeys the directory in a session's header, so moving to or from a worktree takes a copy.
            let original = resume::header_cwd(file).unwrap_or_default();
            let leaves_worktree = original.starts_with(Place::all(self.agent_dir)) && original != site.dir;
            let home = if site.is_new_worktree() { cwd } else { &site.dir };
            let file = resume::check(file, Some(home).filter(|_| !leaves_worktree), self.host.session_file.as_deref())?;
            let seed = (leaves_worktree || site.is_new_worktree()).then(|| resume::copy(&file)).transpose()?;
            Ok(Start {
                origin,
                file: if seed.is_some() { fresh.file.clone() } else { Some(file) },
                seed,
                recap: None,
                remark: None,
            })
        };
        let Some(earlier) = self.earlier else {
            if args.context == Some(ContextMode::Summary) {
                return Err(Refusal::invalid(
                    "context summary needs a handle in resume, not a file",
                    "use context session",
                ));
            }
            return session(&paths::absolute(name, self.host));
        };
        rules::check_resumable(earlier)?;
        let saved = resume::session_of(earlier, &self.contents.bodies);
        let remark = match args.context {
            Some(ContextMode::Summary) => None,
            Some(ContextMode::Auto) if !saved.as_ref().is_ok_and(|file| resume::is_saved(file)) => {
                Some(format!("the conversation of {} is not available, so it started from a summary", earlier.handle))
            }
            _ => return session(&saved?),
        };
        let recap = Some(guidance::recap(earlier, self.chain, self.contents));
        Ok(Start { origin: Origin::Summary(earlier.handle), recap, remark, ..fresh })
    }

    fn fork(&self, fresh: Start) -> Result<Start, Refusal> {
        match self.conversation.filter(|_| fresh.file.is_some()) {
            Some(entries) => Ok(Start { origin: Origin::Fork, seed: Some(Seed::Entries(entries.clone())), ..fresh }),
            None => Err(Refusal::conflict(
                "this conversation cannot be forked",
                "put what the subagent needs in the prompt",
            )),
        }
    }
}
