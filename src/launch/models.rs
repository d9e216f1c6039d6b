//! Which model a child runs on, and with how much effort.

use strum::VariantNames;

use crate::events::Effort;
use crate::protocol::Host;
use crate::roles::Role;
use crate::rules::Refusal;
use crate::settings::{ModelChoice, Settings};
use crate::text;
use crate::toolcall::quoted;

const CORRECT_IT: &str = "give model, or ask the user to correct it (/subagents doctor)";

#[derive(Clone)]
pub struct Chosen {
    pub id: String,
    pub effort: Option<Effort>,
    pub note: Option<String>,
}

fn catalog(host: &Host) -> Vec<String> {
    host.models.iter().map(|model| model.id.clone()).collect()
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

/// The call's own fields win, and must be exact. A preference for an effort is clamped.
pub fn choose(
    asked: Option<&str>,
    effort: Option<Effort>,
    role: Option<&Role>,
    settings: &Settings,
    host: &Host,
) -> Result<Chosen, Refusal> {
    let preferred = match asked {
        Some(id) => ModelChoice {
            model: Some(id.trim().to_owned()),
            effort: role.map_or(settings.default_child_reasoning, |role| role.effort.value),
            note: None,
        },
        None => preference(role, settings, host)?,
    };
    let choices = |wanted: &str| {
        let choices = text::nearest(wanted, host.models.iter().map(|model| model.id.as_str()), 12);
        format!("give an exact provider/model-id, or leave model out; available: {choices}")
    };
    let id = preferred.model.or_else(|| host.model.clone());
    let id = id.ok_or_else(|| Refusal::invalid("this session has no model to pass on", choices("")))?;
    let is_parents = host.model.as_ref() == Some(&id);
    match (host.models.iter().find(|model| model.id == id), effort) {
        (None, _) if !is_parents => Err(Refusal::not_found(format!("unknown model {}", quoted(&id)), choices(&id))),
        (Some(model), Some(effort)) if !model.efforts.contains(&effort.to_string()) => Err(Refusal::invalid(
            format!("{id} does not support thinking {effort}"),
            format!("use one of {}, or leave thinking out", text::list(&model.efforts)),
        )),
        _ => {
            let inherited = || parents(host).filter(|_| is_parents)?.effort;
            let effort = effort.or_else(|| Some(clamp(preferred.effort?, &id, host))).or_else(inherited);
            Ok(Chosen { id, effort, note: preferred.note })
        }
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
