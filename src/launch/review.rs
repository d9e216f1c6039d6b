//! What must happen before a task's changes are applied: a review, a check, or both.

use std::io;

use super::Resolver;
use crate::base::{ApplyMode, Refusal};
use crate::events::{RequiredBy, WorkspaceEvent};
use crate::journal::Bodies;
use crate::protocol::LaunchRequest;
use crate::report::Contents;
use crate::roles::Role;
use crate::settings::source::Owner;
use crate::text;

#[derive(Default)]
pub struct Conditions {
    pub review: Option<RequiredBy>,
    /// The name of a trusted command.
    pub check: Option<(String, RequiredBy)>,
    check_timeout_ms: u64,
}

impl Resolver<'_> {
    /// A call can add conditions to the user's, and cannot lift them. Kept work keeps those that it was made under.
    pub(super) fn conditions(&self, request: &LaunchRequest, role: Option<&Role>) -> Result<Conditions, Refusal> {
        let settings = &self.config.settings;
        let earlier = self.earlier.map(|earlier| &earlier.workspace);
        let is_heir = earlier.is_some_and(|earlier| earlier.kept().is_some());
        // The user's conditions come from the role and the settings as they are now, unless there is kept work.
        let carries = |by: &RequiredBy| *by == RequiredBy::Caller || is_heir;
        let earlier_review = earlier.and_then(|it| it.work.as_ref()?.review).filter(carries);
        let earlier_check = earlier.and_then(|it| it.check.as_ref()).filter(|check| carries(&check.required_by));
        let earlier_check = earlier_check.map(|check| (self.contents.text(&check.name), check.required_by));

        // The user sees a subagent's work as part of its lead's, if that is held for them.
        let is_covered = self.lead.and_then(|lead| lead.workspace.work.as_ref()?.review) == Some(RequiredBy::User);
        // A project's role cannot lift the review that the settings ask for.
        let is_binding = |mode: &ApplyMode| {
            *mode == ApplyMode::Review || role.is_some_and(|role| role.apply.set_by(Owner::User).is_some())
        };
        let users_mode = role.and_then(|role| role.apply.value).filter(is_binding).unwrap_or(settings.apply);
        let review = match (request.apply, earlier_review) {
            _ if users_mode == ApplyMode::Review && !is_covered => Some(RequiredBy::User),
            (_, Some(RequiredBy::User)) | (None, _) => earlier_review,
            (Some(mode), _) => (mode == ApplyMode::Review).then_some(RequiredBy::Caller),
        };

        let known = |name: &str| {
            let mut names = settings.trusted_commands.keys();
            let found = settings.trusted_commands.get_key_value(name).map(|(name, _)| name);
            found.or_else(|| names.find(|known| known.eq_ignore_ascii_case(name.trim()))).cloned().ok_or_else(|| {
                let hint = match settings.trusted_commands.is_empty() {
                    true => "a check is the name of one of the user's trustedCommands, and there are none; \
                             leave check out and put the command in the prompt"
                        .into(),
                    false => format!(
                        "use one of {}",
                        text::nearest(name, settings.trusted_commands.keys().map(String::as_str), 24)
                    ),
                };
                Refusal::not_found(format!("unknown check {}", text::quoted(name)), hint).about_field("check")
            })
        };
        let roles = role.and_then(|role| role.check.value.clone()).map(|name| (name, RequiredBy::User));
        let standing = roles.or(earlier_check).map(|(name, by)| known(&name).map(|name| (name, by))).transpose();
        let check = match (request.check.as_deref().map(known).transpose()?, standing) {
            (Some(asked), Ok(Some((users, RequiredBy::User)))) if asked != users => {
                let fact = format!("the user requires the check {} here", text::quoted(&users));
                return Err(Refusal::denied(fact, "leave check out").about_field("check"));
            }
            (Some(asked), Ok(None | Some((_, RequiredBy::Caller)))) => Some((asked, RequiredBy::Caller)),
            (_, standing) => standing.map_err(|refusal| Refusal {
                hint: format!(
                    "have the user add it to trustedCommands, which has {}",
                    text::nearest("", settings.trusted_commands.keys().map(String::as_str), 24)
                ),
                ..refusal
            })?,
        };
        Ok(Conditions { review, check, check_timeout_ms: u64::from(settings.check_timeout_seconds) * 1000 })
    }
}

impl Conditions {
    pub fn store(&self, bodies: &Bodies) -> io::Result<Vec<WorkspaceEvent>> {
        let mut events = Vec::from_iter(self.review.map(WorkspaceEvent::ReviewRequired));
        if let Some((name, required_by)) = &self.check {
            let (name, required_by) = (bodies.put_text(name)?, *required_by);
            events.push(WorkspaceEvent::CheckAssigned { name, required_by, timeout_ms: self.check_timeout_ms });
        }
        Ok(events)
    }
}
