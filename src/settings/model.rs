//! A model as a file names it, matched against the models the parent has.

use super::document::Value;
use super::forms::{self, Form};
use super::source::quoted;
use crate::events::Effort;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct ModelName {
    pub written: String,
    /// Whether the parent's model stands in when there is no such model.
    pub is_optional: bool,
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

impl ModelName {
    /// `catalog` holds `provider/id`s.
    pub fn choose(&self, catalog: &[String]) -> Result<ModelChoice, String> {
        // An id may itself end in what looks like an effort, so the whole is tried first.
        let split = self.written.rsplit_once(':').and_then(|(id, effort)| Some((id, Some(effort.parse().ok()?))));
        for (id, effort) in [(self.written.as_str(), None)].into_iter().chain(split) {
            if id.eq_ignore_ascii_case("inherit") {
                return Ok(ModelChoice { effort, ..ModelChoice::default() });
            }
            if let Some(model) = find(id, catalog)? {
                return Ok(ModelChoice { model: Some(model.clone()), effort, note: None });
            }
        }
        let fact = format!("the model {} is not available", quoted(&self.written));
        if self.is_optional {
            let note = Some(format!("{fact}, so the parent's is used"));
            return Ok(ModelChoice { model: None, effort: split.and_then(|(_, effort)| effort), note });
        }
        Err(format!("{fact}; available: {}", text::nearest(&self.written, catalog.iter().map(String::as_str), 12)))
    }

    /// Claude Code's names for a class of model, which no provider has.
    pub fn is_claude_alias(&self) -> bool {
        let name = self.written.to_lowercase();
        ["sonnet", "opus", "haiku", "fable", "opusplan", "best", "default"].contains(&name.trim_end_matches("[1m]"))
    }
}

fn find<'a>(id: &str, catalog: &'a [String]) -> Result<Option<&'a String>, String> {
    let tests: [&dyn Fn(&str) -> bool; 3] = [&|model| model == id, &|model| model.eq_ignore_ascii_case(id), &|model| {
        model.split_once('/').is_some_and(|(_, bare)| bare.eq_ignore_ascii_case(id))
    }];
    for test in tests {
        match catalog.iter().filter(|model| test(model)).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(Some(only)),
            ref several => return Err(format!("the model {} could be any of {}", quoted(id), text::list(several))),
        }
    }
    Ok(None)
}

impl Form for ModelName {
    type Value = Option<Self>;

    fn expected() -> String {
        "a model, such as \"provider/model-id\"".into()
    }

    fn parse(value: &Value) -> Option<Option<Self>> {
        match value {
            _ if *value == Value::Bool(false) || forms::is_word(value, &[""]) => Some(None),
            Value::Text(name) => Some(Some(Self { written: name.trim().to_owned(), is_optional: false })),
            _ => None,
        }
    }
}
