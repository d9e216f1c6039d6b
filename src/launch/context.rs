//! What a child's conversation starts from.

use std::path::{Path, PathBuf};

use super::placement::Site;
use super::{Resolver, Unresolved, paths, session_file};
use crate::base::Refusal;
use crate::events::{Conversation, Keeping, Origin, RunId};
use crate::journal::Layout;
use crate::projections::Child;
use crate::protocol::{ContextMode, LaunchRequest};
use crate::report::guidance;
use crate::roles::Role;
use crate::rules;
use crate::workspace::Place;

pub struct Start {
    pub origin: Origin,
    /// `None` saves nothing.
    pub file: Option<PathBuf>,
    /// A summary, or the session entries of a conversation that `file` begins as a copy of.
    pub background: Option<String>,
    pub note: Option<String>,
}

impl Resolver<'_> {
    pub(super) fn start(
        &self,
        request: &LaunchRequest,
        role: Option<&Role>,
        run: RunId,
        cwd: &Path,
        site: &Site,
    ) -> Result<Start, Unresolved> {
        let unsaved = |child: &Child| child.launch.prompt.keeping == Keeping::InMemory;
        // A parent under `--no-session` has asked for nothing to be saved, but a saved conversation stays saved.
        let by_default = self.host.session_file.is_some() || request.resume.is_some();
        // What an unsaved child said must not reach the disk by way of another.
        let may_persist = !self.lead.is_some_and(unsaved) && !self.earlier.is_some_and(unsaved);
        let persists = request.persist.unwrap_or(by_default) && may_persist;
        let file = persists.then(|| Layout::session_file(self.agent_dir, run));
        let fresh = Start { origin: Origin::Fresh, file, background: None, note: None };
        let forks_by_role = request.context.is_none() && role.is_some_and(|role| role.briefing.forks.value);
        match &request.resume {
            Some(_) if request.restarts => Ok(self.restart(fresh)?),
            Some(name) => Ok(self.resume(name, request.context, cwd, site, fresh)?),
            None if forks_by_role && !persists => {
                let note = "it starts without this conversation, which its role asks for, since it is not saved";
                Ok(Start { note: Some(note.into()), ..fresh })
            }
            None if request.context != Some(ContextMode::Fork) && !forks_by_role => Ok(fresh),
            None if persists => {
                let entries = self.conversation.ok_or(Unresolved::NeedsConversation)?;
                Ok(Start { origin: Origin::Fork, background: Some(entries.into()), ..fresh })
            }
            None => {
                let or_save = if may_persist && self.names.has("persist") {
                    ", or set persist: true to save a copy of it"
                } else {
                    ""
                };
                let hint = format!(
                    "leave {} out and put what the subagent needs in the brief{or_save}",
                    self.names.of("context")
                );
                let fact = "this conversation cannot be forked, since it is not saved";
                Err(Refusal::conflict(fact, hint).about_field("context").into())
            }
        }
    }

    /// Starts as the earlier child would have, and takes its place in its chain.
    fn restart(&self, fresh: Start) -> Result<Start, Refusal> {
        let Some(earlier) = self.earlier else { return Ok(fresh) };
        rules::check_resumable(earlier)?;
        let lost =
            |fault| Refusal::conflict(format!("what {} started from is {fault}", earlier.handle), "launch it again");
        let background =
            earlier.launch.background.map(|body| self.contents.bodies.get(&body)).transpose().map_err(lost)?;
        let origin = match earlier.launch.conversation {
            Conversation::New { .. } if background.is_some() => Origin::Summary(earlier.handle),
            _ if fresh.file.is_none() => Origin::Summary(earlier.handle),
            _ => Origin::Session(Some(earlier.handle)),
        };
        Ok(Start { origin, background: background.map(|text| text.to_string()), ..fresh })
    }

    fn resume(
        &self,
        name: &str,
        context: Option<ContextMode>,
        cwd: &Path,
        site: &Site,
        fresh: Start,
    ) -> Result<Start, Refusal> {
        let Some(earlier) = self.earlier else {
            if context == Some(ContextMode::Summary) {
                let fact = "context summary needs a handle in resume, not a file";
                return Err(Refusal::invalid(fact, "use context session").about_field("context"));
            }
            return self.continue_session(&paths::absolute(name, self.host), cwd, site, fresh);
        };
        rules::check_resumable(earlier)?;
        let saved = session_file::of(earlier, &self.contents.bodies);
        let note = match context {
            Some(ContextMode::Summary) => None,
            Some(ContextMode::Auto) if !saved.as_ref().is_ok_and(|file| session_file::is_saved(file)) => {
                Some(format!("the conversation of {} is not available, so it started from a summary", earlier.handle))
            }
            _ => return self.continue_session(&saved?, cwd, site, fresh),
        };
        let background = Some(guidance::recap(earlier, self.chain, self.contents));
        Ok(Start { origin: Origin::Summary(earlier.handle), background, note, ..fresh })
    }

    fn continue_session(&self, file: &Path, cwd: &Path, site: &Site, fresh: Start) -> Result<Start, Refusal> {
        // Pi obeys the directory in a session's header, so moving to or from a worktree takes a copy.
        let original = session_file::header_cwd(file).unwrap_or_default();
        let leaves_worktree = original.starts_with(Place::all(self.agent_dir)) && original != site.dir;
        let home = Some(if site.is_new_worktree() { cwd } else { &site.dir }).filter(|_| !leaves_worktree);
        let file = session_file::check(file, home, self.host.session_file.as_deref())?;
        let background =
            (leaves_worktree || site.is_new_worktree()).then(|| session_file::entries(&file)).transpose()?;
        Ok(Start {
            origin: Origin::Session(self.earlier.map(|child| child.handle)),
            file: if background.is_some() { fresh.file } else { Some(file) },
            background,
            note: None,
        })
    }
}
