//! What a lead, a child that launches children, may ask for. It can never pass on more than it has.

use std::path::Path;

use super::Refusal;
use crate::text::{self, quoted};

/// What a lead was granted when it was launched.
pub struct LeadGrant<'a> {
    /// The roles that it may launch.
    pub roles: Vec<&'a str>,
    pub depth: u32,
    pub max_depth: u32,
    /// Its children work here or below.
    pub dir: &'a Path,
}

/// What a lead's launch asks for, besides its role.
pub struct Delegation<'a> {
    /// The model, if it is neither the lead's nor the role's own.
    pub other_model: Option<&'a str>,
    pub dir: &'a Path,
    pub trusts_project: bool,
    pub detaches: bool,
    pub resumes_file: bool,
}

pub fn no_nesting() -> Refusal {
    let fact = "you may not launch subagents: that needs a role with a spawn list, and room under maxDepth";
    Refusal::denied(fact, "do the work yourself")
}

impl LeadGrant<'_> {
    pub fn check_role(&self, role: Option<&str>) -> Result<(), Refusal> {
        if self.roles.is_empty() || self.depth >= self.max_depth {
            return Err(no_nesting());
        }
        let fact = match role {
            Some(role) if self.roles.contains(&role) => return Ok(()),
            Some(role) => format!("you may not launch the role {}", quoted(role)),
            None => "a subagent's subagent needs a role".to_owned(),
        };
        Err(Refusal::denied(
            fact,
            format!("set agent to one of {}", text::nearest(role.unwrap_or_default(), self.roles.iter().copied(), 24)),
        )
        .about_field("agent"))
    }

    pub fn check(&self, asked: &Delegation) -> Result<(), Refusal> {
        let (what, field) = match asked.other_model {
            Some(model) => (format!("choose the model {}", quoted(model)), "model"),
            None if !asked.dir.starts_with(self.dir) => (format!("work outside {}", self.dir.display()), "cwd"),
            None if asked.trusts_project => ("trust a project".into(), "trustProject"),
            None if asked.detaches => ("detach a subagent, since yours end with you".into(), "detach"),
            None if asked.resumes_file => ("resume a file".into(), "resume"),
            None => return Ok(()),
        };
        Err(Refusal::denied(format!("you may not {what}"), format!("leave {field} out")).about_field(field))
    }
}
