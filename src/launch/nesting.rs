//! A child that launches children. What it may ask for comes from the journal, never from its own word.

use std::path::Path;

use super::models::Chosen;
use super::{Resolver, tools};
use crate::base::Refusal;
use crate::events::LaunchSpec;
use crate::projections::Child;
use crate::protocol::{Host, LaunchRequest};
use crate::report::Contents;
use crate::roles::Role;
use crate::rules::{Delegation, LeadGrant};

/// The Pi that launched `lead`, cut down to what `lead` was granted.
pub fn host_of(lead: &Child, spec: &LaunchSpec, launcher: &Host, contents: &dyn Contents) -> Host {
    // A shell that is held to patterns does not imply the tools that a whole one does.
    let has = |tool: &&str| spec.briefing.commands.is_empty() || spec.briefing.tools.iter().any(|it| it == tool);
    let not_implied = tools::WITHIN_BASH.into_iter().filter(|tool| !has(tool)).map(str::to_owned);
    Host {
        excluded_tools: launcher.excluded_tools.iter().cloned().chain(not_implied).collect(),
        cwd: contents.text(lead.directory()),
        session_file: lead.launch.conversation.file().map(|file| contents.text(file)),
        model: Some(contents.text(lead.model())),
        thinking: lead.switched_to().map_or(lead.effort, |model| model.effort).map(|effort| effort.to_string()),
        active_tools: spec.briefing.tools.clone(),
        callable_tools: Vec::new(),
        trusted_dirs: None,
        ..launcher.clone()
    }
}

impl Resolver<'_> {
    /// What the caller may delegate, if it is a lead.
    pub(super) fn lead_grant(&self) -> Option<LeadGrant<'_>> {
        let (lead, spec) = self.lead.zip(self.lead_spec)?;
        Some(LeadGrant {
            roles: spec.briefing.spawn.iter().map(|role| role.name.as_str()).collect(),
            depth: lead.launch.depth,
            max_depth: self.config.settings.max_depth,
            dir: Path::new(&self.host.cwd),
        })
    }

    pub(super) fn check_delegation(
        &self,
        request: &LaunchRequest,
        role: Option<&Role>,
        model: &Chosen,
        cwd: &Path,
    ) -> Result<(), Refusal> {
        let Some(grant) = self.lead_grant() else { return Ok(()) };
        let roles_own = self.preference(role).ok().and_then(|it| it.model);
        let is_granted = [&roles_own, &self.host.model].into_iter().flatten().any(|id| *id == model.id);
        grant.check(&Delegation {
            other_model: (!is_granted).then_some(&model.id),
            dir: cwd,
            trusts_project: request.trust_project,
            detaches: request.detach == Some(true),
            resumes_file: request.resume.is_some() && self.earlier.is_none(),
        })
    }
}
