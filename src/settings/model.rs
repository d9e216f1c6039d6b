//! A model as a file or a call names it, matched against the models that the parent has.

use std::collections::BTreeMap;

use super::document::Value;
use super::forms::{self, Form, Names};
use super::model_family;
use super::source::quoted;
use crate::events::Effort;
use crate::text;

/// Names for the parent's model, in Pi's packages and in other products.
const PARENTS: [&str; 3] = ["inherit", "default", "auto"];

#[derive(Clone, Debug, PartialEq)]
pub struct ModelName {
    pub written: String,
    /// Whether the parent's model stands in when there is no such model. It always does for a name such as `haiku`.
    pub is_optional: bool,
    /// Whether a model outside the session's scope counts as missing.
    pub keeps_to_scope: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct ModelChoice {
    /// `provider/id`. `None` is the parent's.
    pub model: Option<String>,
    /// A preference, to be clamped to what the model supports.
    pub effort: Option<Effort>,
    /// Why this is not what was written.
    pub note: Option<String>,
}

/// The models that a name may stand for. Each is `provider/id`.
#[derive(Clone, Debug, Default)]
pub struct ModelCatalog {
    pub available: Vec<String>,
    /// Those that the user chose with `--models` or `enabledModels`, if they chose any.
    pub scoped: Option<Vec<String>>,
    pub parent: Option<String>,
    /// The `modelAliases` setting.
    pub aliases: BTreeMap<String, Vec<String>>,
}

impl ModelCatalog {
    /// `None` if no model answers to `written`. The error says that several do.
    pub fn find(&self, written: &str) -> Result<Option<ModelChoice>, String> {
        with_effort(written, |name| match self.aliases.get(&name.to_lowercase()) {
            // An alias never stands for another alias, so there are no loops.
            Some(targets) => {
                let found = targets.iter().map(|target| with_effort(target, |name| self.find_unaliased(name)));
                found.filter_map(Result::transpose).next().transpose()
            }
            None => self.find_unaliased(name),
        })
    }

    /// The models most like `written`, for a refusal.
    pub fn choices(&self, written: &str) -> String {
        text::nearest(written, self.available.iter().chain(self.aliases.keys()).map(String::as_str), 12)
    }

    fn find_unaliased(&self, name: &str) -> Result<Option<ModelChoice>, String> {
        let chosen = |model: &String| ModelChoice { model: Some(model.clone()), ..ModelChoice::default() };
        if PARENTS.iter().any(|word| name.eq_ignore_ascii_case(word)) || self.parent.as_deref() == Some(name) {
            return Ok(Some(ModelChoice { model: self.parent.clone().filter(|it| it == name), ..Default::default() }));
        }
        let whole = self.available.iter().find(|model| *model == name);
        let whole = whole.or_else(|| self.available.iter().find(|model| model.eq_ignore_ascii_case(name)));
        let has_id = |model: &&String| model_family::id_of(model).eq_ignore_ascii_case(name);
        if let Some(model) = whole.or_else(|| self.of_parents_provider().find(has_id)) {
            return Ok(Some(chosen(model)));
        }
        if model_family::is_family(name) {
            return Ok(model_family::newest(name, self).map(chosen));
        }
        match self.available.iter().filter(has_id).collect::<Vec<_>>()[..] {
            [] => Ok(model_family::same_model(name, self).map(chosen)),
            [only] => Ok(Some(chosen(only))),
            ref several => Err(format!("the model {} could be any of {}", quoted(name), text::list(several))),
        }
    }

    pub(super) fn of_parents_provider(&self) -> impl Iterator<Item = &String> {
        let provider = self.parent.as_deref().map(model_family::provider_of);
        self.available.iter().filter(move |model| Some(model_family::provider_of(model)) == provider)
    }
}

/// A name may end in `:high`, or OpenCode's `#high`. So may an id, which is why the whole is tried first.
fn with_effort(
    written: &str,
    find: impl Fn(&str) -> Result<Option<ModelChoice>, String>,
) -> Result<Option<ModelChoice>, String> {
    match (find(written.trim())?, split_effort(written.trim())) {
        (None, (name, effort @ Some(_))) => Ok(find(name)?.map(|choice| ModelChoice { effort, ..choice })),
        (found, _) => Ok(found),
    }
}

fn split_effort(written: &str) -> (&str, Option<Effort>) {
    let split = written.rsplit_once([':', '#']).and_then(|(name, effort)| Some((name, Some(effort.parse().ok()?))));
    split.unwrap_or((written, None))
}

impl ModelName {
    pub fn new(written: &str) -> Self {
        Self { written: written.trim().to_owned(), is_optional: false, keeps_to_scope: false }
    }

    /// The model of this name, or else the first of `fallbacks` that there is, or else whatever may stand in.
    pub fn choose(&self, catalog: &ModelCatalog, fallbacks: &[ModelName]) -> Result<ModelChoice, String> {
        let (name, effort) = split_effort(&self.written);
        let is_in_scope = |choice: &ModelChoice| {
            let scope = catalog.scoped.as_ref().filter(|_| self.keeps_to_scope);
            scope.zip(choice.model.as_ref()).is_none_or(|(scope, model)| scope.contains(model))
        };
        let fact = match catalog.find(&self.written) {
            Ok(Some(choice)) if is_in_scope(&choice) => return Ok(choice),
            Err(ambiguous) if !self.is_optional => return Err(ambiguous),
            Err(ambiguous) => ambiguous,
            Ok(_) => format!("the model {} is not available", quoted(&self.written)),
        };
        let is_aliased = catalog.aliases.contains_key(&name.to_lowercase());
        let may_differ = self.is_optional || is_aliased || is_loose(name);
        let relative = || model_family::newest_relative(name, catalog).filter(|_| !is_aliased && !self.keeps_to_scope);
        let stand_in = match fallbacks.iter().find_map(|name| catalog.find(&name.written).ok().flatten()) {
            Some(fallback) => fallback,
            None if may_differ => ModelChoice { model: relative().cloned(), ..ModelChoice::default() },
            None => return Err(format!("{fact}; available: {}", catalog.choices(&self.written))),
        };
        let note = format!("{fact}, so {} is used", stand_in.model.as_deref().unwrap_or("the parent's"));
        Ok(ModelChoice { effort: stand_in.effort.or(effort), note: Some(note), ..stand_in })
    }

    /// Whether the name can lead to no provider but the parent's, or one that the user gave it in `modelAliases`.
    pub fn stays_with_parents_provider(&self) -> bool {
        let name = split_effort(&self.written).0;
        model_family::is_family(name) || PARENTS.iter().any(|word| name.eq_ignore_ascii_case(word))
    }
}

/// Whether a name asks for a kind of model and not for one model: `haiku`, `@small`, `fast`, `claude-3-haiku`.
fn is_loose(name: &str) -> bool {
    let is_word = name.chars().all(char::is_alphabetic);
    name.starts_with('@') || is_word || model_family::is_family(name) || model_family::is_claude_version(name)
}

impl Form for ModelName {
    type Value = Option<Self>;

    fn expected() -> String {
        "a model, such as \"provider/model-id\"".into()
    }

    fn parse(value: &Value) -> Option<Option<Self>> {
        match value {
            _ if *value == Value::Bool(false) || forms::is_word(value, &[""]) => Some(None),
            Value::Text(name) => Some(Some(Self::new(name))),
            _ => None,
        }
    }
}

/// Models in the order in which they are tried.
pub struct ModelNames;

impl ModelNames {
    pub const MOST: usize = 8;
}

impl Form for ModelNames {
    type Value = Vec<ModelName>;

    fn expected() -> String {
        format!("a list of at most {} models", Self::MOST)
    }

    fn parse(value: &Value) -> Option<Vec<ModelName>> {
        let names = Names::parse(value).filter(|names| names.len() <= Self::MOST)?;
        Some(names.iter().map(|name| ModelName::new(name)).collect())
    }
}

/// Each alias, in lower case, with its models. The first that is available counts.
pub struct ModelAliases;

impl Form for ModelAliases {
    type Value = BTreeMap<String, Vec<String>>;

    fn expected() -> String {
        r#"names with models, such as {"haiku": "provider/model-id"}"#.into()
    }

    fn parse(value: &Value) -> Option<Self::Value> {
        let Value::Map(entries) = value else { return None };
        let targets = |value| Names::parse(value).filter(|names| !names.is_empty());
        entries.iter().map(|entry| Some((entry.key.trim().to_lowercase(), targets(&entry.value)?))).collect()
    }
}
