//! A JSON object from a model, taken apart one field at a time.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use super::quoted;
use crate::rules::Refusal;
use crate::text;

pub const MAX_TEXT_BYTES: usize = 1 << 20;

#[derive(Clone, Default)]
pub struct Fields(pub BTreeMap<String, Value>);

impl Fields {
    /// Anything but an object has no fields.
    pub fn of(value: Value) -> Self {
        let mut fields: BTreeMap<_, Value> = serde_json::from_value(value).unwrap_or_default();
        // Models fill optional fields with these.
        fields
            .retain(|_, value| !value.is_null() && *value != "" && !value.as_object().is_some_and(|it| it.is_empty()));
        Self(fields)
    }

    pub fn check_names(&self, who: impl Display, allowed: &[&str]) -> Result<(), Refusal> {
        match self.0.iter().find(|(name, value)| !allowed.contains(&name.as_str()) && !is_blank(value)) {
            Some((name, _)) => Err(Refusal::invalid(
                format!("{who} does not take {}", quoted(name)),
                format!("it takes {}", text::nearest(name, allowed.iter().copied(), allowed.len())),
            )),
            None => Ok(()),
        }
    }

    /// One of `choices`, in any letter case.
    pub fn word<T: FromStr>(&mut self, name: &str, what: &str, choices: &[&str]) -> Result<Option<T>, Refusal> {
        let unknown = |word: &str| {
            Refusal::invalid(format!("unknown {what} {}", quoted(word)), format!("use one of {}", text::list(choices)))
        };
        self.string(name)?.map(|word| word.trim().parse().map_err(|_| unknown(&word))).transpose()
    }

    pub fn take<T: for<'a> Deserialize<'a>>(&mut self, name: &str, hint: &str) -> Result<Option<T>, Refusal> {
        let Some(value) = self.0.remove(name) else { return Ok(None) };
        T::deserialize(&value)
            .map(Some)
            .map_err(|_| Refusal::invalid(format!("{name} cannot be {}", text::one_line(&value.to_string(), 80)), hint))
    }

    pub fn flag(&mut self, name: &str) -> Result<Option<bool>, Refusal> {
        self.take(name, "use true or false")
    }

    pub fn string(&mut self, name: &str) -> Result<Option<String>, Refusal> {
        match self.take::<String>(name, "give a string")? {
            Some(text) if text.len() > MAX_TEXT_BYTES => Err(Refusal::invalid(
                format!("{name} is {} bytes; the limit is 1 MiB", text.len()),
                "put the material in a file, and name the file instead",
            )),
            text => Ok(text.filter(|text| !text.trim().is_empty())),
        }
    }

    pub fn required(&mut self, who: impl Display, name: &str, meaning: &str) -> Result<String, Refusal> {
        self.string(name)?
            .ok_or_else(|| Refusal::invalid(format!("{who} needs {name}"), format!("set {name} to {meaning}")))
    }

    pub fn millis(&mut self, name: &str, most: u64) -> Result<Option<u64>, Refusal> {
        let hint = format!("use a whole number of milliseconds from 1 to {most}, or leave it out");
        match self.take::<f64>(name, &hint)? {
            Some(ms) if ms.fract() != 0.0 || !(1.0..=most as f64).contains(&ms) => {
                Err(Refusal::invalid(format!("{name} cannot be {ms}"), hint))
            }
            ms => Ok(ms.map(|ms| ms as u64)),
        }
    }
}

/// How a model that must fill every field says "nothing".
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        Value::Bool(true) | Value::Number(_) => false,
    }
}
