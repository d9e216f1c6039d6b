//! Which model a child runs on, and with how much effort.

use strum::VariantNames;

use super::Resolver;
use crate::events::Effort;
use crate::protocol::{Host, LaunchRequest};
use crate::roles::Role;
use crate::rules::Refusal;
use crate::settings::{ModelChoice, ModelName, Settings};
use crate::text;

const CORRECT_IT: &str = "give model, or ask the user to correct it (/subagents doctor)";

#[derive(Clone)]
pub struct Chosen {
    pub id: String,
    pub effort: Option<Effort>,
    pub note: Option<String>,
}

/// The models that a child can run on. The parent's own counts even if Pi's catalogue lacks it.
pub fn catalog(host: &Host) -> Vec<String> {
    let mut ids: Vec<_> = host.models.iter().map(|model| model.id.clone()).collect();
    ids.extend(host.model.clone().filter(|own| !ids.contains(own)));
    ids
}

/// What the role, or without one the settings, would have.
pub fn preference(role: Option<&Role>, settings: &Settings, host: &Host) -> Result<ModelChoice, Refusal> {
    let by_settings = || {
        let named = settings.default_child_model.as_ref().map(|name| name.choose(&catalog(host))).transpose();
        let choice = named.map_err(|cause| format!("defaultChildModel cannot be used: {cause}"))?.unwrap_or_default();
        Ok(ModelChoice { effort: choice.effort.or(settings.default_child_reasoning), ..choice })
    };
    // A model that is only a preference gives way to the session's scope.
    let is_optional = role.and_then(|role| role.model.value.as_ref()).is_some_and(|name| name.is_optional);
    let offered = host.scoped_models.clone().filter(|_| is_optional).unwrap_or_else(|| catalog(host));
    role.map_or_else(by_settings, |role| role.model_for(&offered)).map_err(|fact| Refusal::not_found(fact, CORRECT_IT))
}

impl Resolver<'_> {
    /// The request's own fields win, and an effort that it names must be supported. Any other effort is clamped.
    pub(super) fn model(&self, request: &LaunchRequest, role: Option<&Role>) -> Result<Chosen, Refusal> {
        let (host, settings, field) = (self.host, &self.config.settings, self.names.of("model"));
        let preferred = match &request.model {
            Some(written) => {
                let named = ModelName { written: written.trim().to_owned(), is_optional: false }.choose(&catalog(host));
                let hint = format!("give one of those as {field}, or leave {field} out");
                let named = named.map_err(|fact| Refusal::not_found(fact, hint).about_field("model"))?;
                // A resume that keeps its role keeps its effort too.
                let kept = self.earlier.filter(|it| it.launch.role.as_ref() == role.map(|role| &role.name));
                let usual = role.map_or(settings.default_child_reasoning, |role| role.effort.value);
                ModelChoice { effort: named.effort.or(kept.and_then(|it| it.launch.effort)).or(usual), ..named }
            }
            None => preference(role, settings, host)?,
        };
        let id = preferred.model.or_else(|| host.model.clone()).ok_or_else(|| {
            let choices = text::nearest("", host.models.iter().map(|model| model.id.as_str()), 12);
            Refusal::not_found("this session has no model to pass on", format!("set {field} to one of {choices}"))
        })?;
        if let Some((model, effort)) = host.models.iter().find(|model| model.id == id).zip(request.effort)
            && !model.efforts.contains(&effort.to_string())
        {
            let field = self.names.of("thinking");
            let hint = format!("use one of {}, or leave {field} out", text::list(&model.efforts));
            return Err(
                Refusal::invalid(format!("{id} does not support {field} {effort}"), hint).about_field("thinking")
            );
        }
        let inherited = || parents(host).filter(|parents| parents.id == id)?.effort;
        let effort = request.effort.or_else(|| Some(clamp(preferred.effort?, &id, host))).or_else(inherited);
        Ok(Chosen { id, effort, note: preferred.note })
    }
}

pub fn parents(host: &Host) -> Option<Chosen> {
    Some(Chosen { id: host.model.clone()?, effort: host.thinking.as_ref().and_then(|it| it.parse().ok()), note: None })
}

pub fn prewalk(role: Option<&Role>, host: &Host) -> Result<Option<Chosen>, Refusal> {
    let choice = role.map(|role| role.prewalk_for(&catalog(host))).transpose();
    let choice =
        choice.map_err(|fact| Refusal::invalid(fact, "ask the user to correct its prewalk"))?.unwrap_or_default();
    Ok(choice.model.map(|id| Chosen { effort: choice.effort.map(|it| clamp(it, &id, host)), id, note: None }))
}

/// As Pi does it: the least supported level that is no lower, or else the highest.
fn clamp(wanted: Effort, id: &str, host: &Host) -> Effort {
    let Some(model) = host.models.iter().find(|model| model.id == id) else { return wanted };
    let (lower, rest) = Effort::VARIANTS.split_at(wanted as usize);
    let nearest = rest.iter().chain(lower.iter().rev()).find(|level| model.efforts.iter().any(|it| it == *level));
    nearest.and_then(|level| level.parse().ok()).unwrap_or(wanted)
}
