//! Which project's extensions and settings a child loads. Whatever binds the parent binds the child.

use std::path::Path;

use super::{Resolver, Unresolved};
use crate::base::Refusal;
use crate::events::ProjectTrust;
use crate::protocol::Host;
use crate::settings::{Project, Trust};

/// The session's own decision about its project.
pub fn of_session(host: &Host) -> ProjectTrust {
    match host.trust {
        _ if host.refuses_projects => ProjectTrust::Refuse,
        Trust::Explicit => ProjectTrust::Approve,
        Trust::Untrusted => ProjectTrust::Refuse,
        // `--approve` would also load extensions that have appeared since the parent started.
        Trust::ByDefault => ProjectTrust::PiDecides,
    }
}

fn is_same_dir(given: &str, dir: &Path) -> bool {
    Path::new(given).canonicalize().is_ok_and(|given| given == dir)
}

impl Resolver<'_> {
    fn callers_trust(&self) -> ProjectTrust {
        self.lead_spec.map_or_else(|| of_session(self.host), |lead| lead.trust)
    }

    /// `cwd` is the directory that the task names, of which a worktree is a copy.
    pub(super) fn trust(&self, is_asked_for: bool, cwd: &Path, has_worktree: bool) -> Result<ProjectTrust, Unresolved> {
        let (callers, is_callers) = (self.callers_trust(), is_same_dir(&self.host.cwd, cwd));
        let is_within = Path::new(&self.host.cwd).canonicalize().is_ok_and(|project| cwd.starts_with(project));
        let is_refused = self.host.refuses_projects || (is_within && callers == ProjectTrust::Refuse);
        if is_asked_for && (is_refused || !is_callers) {
            return self.check_user_agrees(cwd, is_refused).map(|()| ProjectTrust::Approve);
        }
        Ok(match callers {
            _ if is_refused => ProjectTrust::Refuse,
            ProjectTrust::Approve if is_callers => ProjectTrust::Approve,
            // Pi would go by the decision saved for the folders above the worktree, which says nothing of the project.
            _ if has_worktree && self.is_saved_as_trusted(cwd) => ProjectTrust::Approve,
            _ if has_worktree && self.is_saved_as_trusted(self.agent_dir) => ProjectTrust::Refuse,
            _ => ProjectTrust::PiDecides,
        })
    }

    /// A model's `trustProject` only asks. The trust itself comes from the user.
    fn check_user_agrees(&self, cwd: &Path, is_refused: bool) -> Result<(), Unresolved> {
        let denied = |fact: String, hint: &str| Err(Refusal::denied(fact, hint).about_field("trustProject").into());
        if self.host.refuses_projects {
            return denied("the user started Pi with --no-approve".into(), "leave trustProject out");
        }
        let has_agreed = self.host.trusted_dirs.iter().flatten().any(|dir| is_same_dir(dir, cwd));
        if has_agreed || self.config.settings.trusts_project(cwd) || (!is_refused && self.is_saved_as_trusted(cwd)) {
            return Ok(());
        }
        if self.host.trusted_dirs.is_some() {
            return Err(Unresolved::NeedsTrust(cwd.into()));
        }
        denied(
            format!("the user has not trusted {}, and cannot be asked here", cwd.display()),
            "leave trustProject out, or ask the user to add that folder to trustedProjects in their subagents.json",
        )
    }

    fn is_saved_as_trusted(&self, dir: &Path) -> bool {
        Project { dir, trust: Trust::ByDefault }.effective_trust(self.agent_dir) == Trust::Explicit
    }

    /// Pi loads a project's extensions only in that very directory. They may be the user's guards, so a child that
    /// works anywhere else is given them by path.
    pub(super) fn extensions_to_carry(&self, cwd: &Path) -> Vec<String> {
        if is_same_dir(&self.host.cwd, cwd) {
            return self.lead_spec.map(|lead| lead.extensions.clone()).unwrap_or_default();
        }
        let is_project = self.host.trusted_project.as_ref().is_some_and(|project| is_same_dir(project, cwd));
        if is_project { Vec::new() } else { self.host.project_extensions.clone() }
    }
}
