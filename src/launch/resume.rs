//! What a `resume` keeps of the earlier launch. The tool, the toolsets and the Hub all come this way.
//!
//! The effort depends on the model that is chosen, so `models.rs` keeps it.

use super::{Resolver, tools};
use crate::base::Refusal;
use crate::events::{Handle, Hash, TaskLimits, Text};
use crate::projections::{Child, View};
use crate::protocol::{LaunchRequest, ResultSchema};
use crate::report::Contents;
use crate::{rules, text};

/// The child that `resume` names. `None` for a session file that no child of this journal has had.
pub fn resumed_child<'a>(view: &'a View, lead: Option<Handle>, resume: &str) -> Result<Option<&'a Child>, Refusal> {
    let name = resume.rsplit_once('@').map_or(resume, |(name, _generation)| name).trim();
    let is_handle = name.parse::<Handle>().is_ok() || name.parse::<uuid::Uuid>().is_ok();
    let found = rules::find(view, lead, resume);
    if is_handle || found.is_ok() || resume.ends_with("@latest") {
        return found.map(Some).map_err(|refusal| refusal.about_field("resume"));
    }
    let is_that_file = |file: &Text| match file {
        Text::Inline(path) => path == resume,
        Text::Spilled(body) => body.hash == Hash::of(resume.as_bytes()),
    };
    let had_it = view.handles.all().rfind(|child| child.launch.conversation.file().is_some_and(is_that_file));
    Ok(had_it.filter(|_| lead.is_none()))
}

impl Resolver<'_> {
    /// Fills in what the request leaves open from the earlier launch, as far as the parent can still grant it.
    /// The request is then resolved like any other, so it is held to the role and the parent as they are now.
    pub(super) fn keep_from_earlier(&self, request: &mut LaunchRequest, notes: &mut Vec<String>) {
        let Some(earlier) = self.earlier else { return };
        let launch = &earlier.launch;
        request.cwd.get_or_insert_with(|| self.contents.text(&launch.cwd));
        request.name = request.name.take().or(launch.name.clone());
        request.execution_timeout_ms = request.execution_timeout_ms.or(launch.execution_timeout_ms);
        request.limits = TaskLimits {
            requests: request.limits.requests.or(launch.limits.requests),
            tool_calls: request.limits.tool_calls.or(launch.limits.tool_calls),
            cost_usd: request.limits.cost_usd.or(launch.limits.cost_usd),
        };
        if request.result_schema.is_none() {
            let schema = launch.result_schema.and_then(|schema| self.contents.body(&schema).ok());
            request.result_schema = schema.map(|schema| ResultSchema::Given((*schema).into()));
        }
        // Another role brings its own tools, model and isolation, except that kept work stays in its worktree.
        let role = request.agent.as_ref().or(launch.role.as_ref()).and_then(|it| self.config.roles.find(it).ok());
        let keeps_role = request.agent.is_none() || role.map(|role| &role.name) == launch.role.as_ref();
        if keeps_role || earlier.workspace.work.is_some() {
            request.isolation.get_or_insert(launch.isolation);
        }
        if !keeps_role {
            return;
        }
        request.agent = request.agent.take().or(launch.role.clone());
        if request.tools.is_none() {
            let (had, allowed) = (self.contents.spec(launch).unwrap_or_default(), tools::allowed(role, self.host));
            let (kept, lost): (Vec<_>, Vec<_>) = had.briefing.tools.into_iter().partition(|it| allowed.contains(it));
            if !lost.is_empty() {
                notes.push(format!("it no longer has {}, which this session cannot grant now", text::list(lost)));
            }
            request.tools = Some(kept);
        }
        if request.model.is_none() {
            let model = self.contents.text(&launch.model);
            if self.catalog().available.contains(&model) {
                request.model = Some(model);
            } else {
                notes.push(format!("its earlier model {model} is not available now"));
            }
        }
    }
}
