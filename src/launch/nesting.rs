//! A child that launches children. What it may ask for comes from the journal, never from its own word.

use std::path::Path;

use super::Resolver;
use super::models::{self, Chosen};
use crate::base::Refusal;
use crate::events::LaunchSpec;
use crate::projections::Child;
use crate::protocol::{Host, LaunchRequest};
use crate::report::Contents;
use crate::roles::Role;
use crate::rules::{Delegation, LeadGrant};

/// The Pi that launched `lead`, cut down to what `lead` was granted.
pub fn host_of(lead: &Child, spec: &LaunchSpec, launcher: &Host, contents: &dyn Contents) -> Host {
    Host {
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
        let roles_own = models::preference(role, &self.config.settings, self.host).ok().and_then(|it| it.model);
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
