//! A child that launches children. What it may ask for comes from the journal, never from its own word.

use std::path::Path;

use super::Resolver;
use super::models::{self, Chosen};
use crate::projections::Child;
use crate::protocol::Host;
use crate::report::Contents;
use crate::roles::Role;
use crate::rules::Refusal;
use crate::text;
use crate::toolcall::{LaunchArguments, quoted};

/// The Pi that launched `lead`, cut down to what `lead` was granted.
pub fn host_of(lead: &Child, launcher: &Host, contents: &dyn Contents) -> Host {
    Host {
        cwd: contents.text(lead.directory()),
        session_file: lead.launch.conversation.file().map(|file| contents.text(file)),
        model: Some(contents.text(lead.model())),
        thinking: lead.switched_to().map_or(lead.effort, |model| model.effort).map(|effort| effort.to_string()),
        active_tools: contents.text(&lead.launch.tools).lines().map(str::to_owned).collect(),
        callable_tools: Vec::new(),
        trusted_dirs: None,
        ..launcher.clone()
    }
}

pub fn no_nesting() -> Refusal {
    let fact = "you may not launch subagents: that needs a role with a spawn list, and room under maxDepth";
    Refusal::denied(fact, "do the work yourself")
}

impl Resolver<'_> {
    pub(super) fn check_role(&self, lead: &Child, role: Option<&Role>) -> Result<(), Refusal> {
        let granted = lead.launch.team.spawn.as_ref().map(|roles| self.contents.text(roles)).unwrap_or_default();
        if granted.is_empty() || lead.launch.team.depth >= self.config.settings.max_depth {
            return Err(no_nesting());
        }
        let fact = match role {
            Some(role) if granted.lines().any(|name| name == role.name) => return Ok(()),
            Some(role) => format!("you may not launch the role {}", quoted(&role.name)),
            None => "a subagent's subagent needs a role".to_owned(),
        };
        Err(Refusal::denied(fact, format!("set agent to one of {}", text::list(granted.lines()))))
    }

    pub(super) fn check_reach(
        &self,
        lead: &Child,
        args: &LaunchArguments,
        role: Option<&Role>,
        model: &Chosen,
        cwd: &Path,
    ) -> Result<(), Refusal> {
        let roles_own = models::preference(role, &self.config.settings, self.host).ok().and_then(|it| it.model);
        let is_granted = [&roles_own, &self.host.model].into_iter().flatten().any(|id| *id == model.id);
        let (what, field) = match () {
            () if !is_granted => (format!("choose the model {}", quoted(&model.id)), "model"),
            () if !cwd.starts_with(&self.host.cwd) => (format!("work outside {}", self.host.cwd), "cwd"),
            () if args.trust_project && !lead.launch.trust_project => ("trust a project".into(), "trustProject"),
            () if args.detach == Some(true) => ("detach a subagent, since yours end with you".into(), "detach"),
            () if args.resume.is_some() && self.earlier.is_none() => ("resume a file".into(), "resume"),
            () => return Ok(()),
        };
        Err(Refusal::denied(format!("you may not {what}"), format!("leave {field} out")))
    }
}
