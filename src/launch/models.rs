//! Which model a child runs on, and with how much effort.

use strum::VariantNames;

use super::Resolver;
use crate::events::Effort;
use crate::protocol::{Host, LaunchRequest};
use crate::roles::{Role, SessionFacts};
use crate::rules::Refusal;
use crate::settings::{ModelCatalog, ModelChoice, ModelName, Problem};
use crate::text;

#[derive(Clone)]
pub struct Chosen {
    pub id: String,
    pub effort: Option<Effort>,
    pub note: Option<String>,
}

/// The directory is left out, since each task has its own.
pub fn session_facts(host: &Host) -> SessionFacts {
    SessionFacts {
        cwd: None,
        models: Some(host.models.iter().map(|model| model.id.clone()).collect()),
        scoped_models: host.scoped_models.clone(),
        model: host.model.clone(),
    }
}

impl Resolver<'_> {
    pub(super) fn catalog(&self) -> ModelCatalog {
        self.config.catalog(&session_facts(self.host))
    }

    /// What the role, or without one the settings, would have.
    pub(super) fn preference(&self, role: Option<&Role>) -> Result<ModelChoice, Refusal> {
        let (settings, catalog) = (&self.config.settings, self.catalog());
        let by_settings = || {
            let named = settings.default_child_model.as_ref().map(|it| it.choose(&catalog, &settings.fallback_models));
            let choice = named.transpose().map_err(|cause| format!("defaultChildModel cannot be used: {cause}"))?;
            let choice = choice.unwrap_or_default();
            Ok(ModelChoice { effort: choice.effort.or(settings.default_child_reasoning), ..choice })
        };
        let by_role = |role: &Role| role.model_for(&catalog).map_err(|problem| unusable(role, &problem));
        let give_or =
            if self.names.has("model") { format!("give {}, or ", self.names.of("model")) } else { String::new() };
        let hint = format!("{give_or}ask the user to correct it (/subagents doctor)");
        role.map_or_else(by_settings, by_role).map_err(|fact| Refusal::not_found(fact, hint))
    }

    /// The models to continue on if the provider of `model` fails. One that is not available is left out.
    pub(super) fn fallbacks(&self, role: Option<&Role>, model: &Chosen, notes: &mut Vec<String>) -> Vec<Chosen> {
        let mut fallbacks = Vec::new();
        for name in role.map_or(&self.config.settings.fallback_models, |role| &role.fallback_models.value) {
            let Ok(Some(choice)) = self.catalog().find(&name.written) else {
                notes.push(format!("its fallback model {} is not available", text::quoted(&name.written)));
                continue;
            };
            let id = choice.model.or_else(|| self.host.model.clone()).filter(|id| *id != model.id);
            let effort = |id: &str| choice.effort.or(model.effort).map(|effort| clamp(effort, id, self.host));
            fallbacks.extend(id.map(|id| Chosen { effort: effort(&id), id, note: None }));
        }
        fallbacks
    }

    pub(super) fn prewalk(&self, role: Option<&Role>) -> Result<Option<Chosen>, Refusal> {
        let Some(role) = role else { return Ok(None) };
        let refusal = |problem| Refusal::invalid(unusable(role, &problem), "ask the user to correct its prewalk");
        let ModelChoice { model, effort, .. } = role.prewalk_for(&self.catalog()).map_err(refusal)?;
        Ok(model.map(|id| Chosen { effort: effort.map(|it| clamp(it, &id, self.host)), id, note: None }))
    }

    /// The request's own fields win, and an effort that it names must be supported. Any other effort is clamped.
    pub(super) fn model(&self, request: &LaunchRequest, role: Option<&Role>) -> Result<Chosen, Refusal> {
        let (host, settings, field) = (self.host, &self.config.settings, self.names.of("model"));
        let preferred = match &request.model {
            Some(written) => {
                let catalog = self.catalog();
                let missing = || {
                    format!(
                        "the model {} is not available; available: {}",
                        text::quoted(written),
                        catalog.choices(written)
                    )
                };
                // A script is written once for many sessions, so it names its models as a role does.
                let named = match request.step {
                    Some(_) => ModelName::new(written).choose(&catalog, &settings.fallback_models),
                    None => catalog.find(written).and_then(|found| found.ok_or_else(missing)),
                };
                let hint = format!("give one of those as {field}, or leave {field} out");
                let named = named.map_err(|fact| Refusal::not_found(fact, hint).about_field("model"))?;
                // A resume that keeps its role keeps its effort too.
                let kept = self.earlier.filter(|it| it.launch.role.as_ref() == role.map(|role| &role.name));
                let usual = role.map_or(settings.default_child_reasoning, |role| role.effort.value);
                ModelChoice { effort: named.effort.or(kept.and_then(|it| it.launch.effort)).or(usual), ..named }
            }
            None => self.preference(role)?,
        };
        let id = preferred.model.or_else(|| host.model.clone()).ok_or_else(|| {
            let choices = text::nearest("", host.models.iter().map(|model| model.id.as_str()), 12);
            Refusal::not_found("this session has no model to pass on", format!("set {field} to one of {choices}"))
        })?;
        if let Some((model, effort)) = host.models.iter().find(|model| model.id == id).zip(request.effort)
            && request.step.is_none()
            && !model.efforts.contains(&effort.to_string())
        {
            let field = self.names.of("thinking");
            let hint = format!("use one of {}, or leave {field} out", text::list(&model.efforts));
            return Err(
                Refusal::invalid(format!("{id} does not support {field} {effort}"), hint).about_field("thinking")
            );
        }
        let inherited = || parents(host).filter(|parents| parents.id == id)?.effort;
        let effort = request.effort.or(preferred.effort).map(|effort| clamp(effort, &id, host)).or_else(inherited);
        Ok(Chosen { id, effort, note: preferred.note })
    }
}

pub fn parents(host: &Host) -> Option<Chosen> {
    Some(Chosen { id: host.model.clone()?, effort: host.thinking.as_ref().and_then(|it| it.parse().ok()), note: None })
}

fn unusable(role: &Role, problem: &Problem) -> String {
    format!("the role {} cannot be used: {problem}", text::quoted(&role.name))
}

/// As Pi does it: the least supported level that is no lower, or else the highest.
fn clamp(wanted: Effort, id: &str, host: &Host) -> Effort {
    let Some(model) = host.models.iter().find(|model| model.id == id) else { return wanted };
    let (lower, rest) = Effort::VARIANTS.split_at(wanted as usize);
    let nearest = rest.iter().chain(lower.iter().rev()).find(|level| model.efforts.iter().any(|it| it == *level));
    nearest.and_then(|level| level.parse().ok()).unwrap_or(wanted)
}
