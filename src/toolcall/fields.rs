//! A JSON object as a model writes it, taken apart one field at a time. Whatever has one meaning is accepted.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde_json::{Map, Value};

use super::schema::{Field, fold};
use crate::base::Refusal;
use crate::protocol::{FieldNames, MAX_TEXT_BYTES};
use crate::text::{self, quoted};

/// A field whose name holds one of these words may be meant to restrict the child, so it is never just ignored.
const RESTRICTING_WORDS: [&str; 16] = [
    "limit",
    "max",
    "timeout",
    "deadline",
    "budget",
    "cost",
    "tool",
    "readonly",
    "permission",
    "sandbox",
    "allow",
    "deny",
    "isolat",
    "worktree",
    "persist",
    "approv",
];
const MAX_IGNORED_NAMED: usize = 12;

#[derive(Clone)]
pub struct Fields<'a> {
    values: BTreeMap<&'static str, Value>,
    /// The fields that are in no table, as they were written.
    unknown: Vec<String>,
    /// The fields that the command has looked for.
    taken: Vec<&'static str>,
    /// The provider made the model fill in every field, so `false`, `0` and `[]` mean that it had nothing to say.
    pub is_filled: bool,
    pub names: &'a FieldNames,
}

impl<'a> Fields<'a> {
    /// Anything but an object, or its JSON text, has no fields.
    pub fn read(value: Value, table: &[&Field], names: &'a FieldNames) -> Result<Self, Refusal> {
        let given = if let Value::Object(given) = from_json_text(value) { given } else { Map::new() };
        // A provider that offers null for "nothing" leaves the other values their meaning.
        let advertised: Vec<_> = table.iter().filter(|field| field.is_advertised()).collect();
        let present = advertised.iter().filter(|it| given.get(it.name).is_some_and(|value| !value.is_null())).count();
        let is_filled = present * 4 >= advertised.len() * 3;
        let mut fields = Self { values: BTreeMap::new(), unknown: Vec::new(), taken: Vec::new(), is_filled, names };
        for (written, value) in given {
            // A workflow's `args` is the script's own data, in which `{}` is a value.
            let is_data = written == "args" && value.is_object();
            if (is_absent(&value) && !is_data) || (is_filled && is_empty(&value)) {
                continue;
            }
            match table.iter().find(|field| field.is_called(&written)) {
                Some(field) => fields.insert(field.name, &written, value)?,
                None if is_empty(&value) => {}
                None => fields.unknown.push(written),
            }
        }
        Ok(fields)
    }

    fn insert(&mut self, name: &'static str, written: &str, value: Value) -> Result<(), Refusal> {
        if self.values.get(name).is_some_and(|other| *other != value) {
            let fact = format!("{} is given twice, once as {}", self.names.of(name), quoted(written));
            return Err(Refusal::invalid(fact, format!("give only {}", self.names.of(name))).about_field(name));
        }
        self.values.insert(name, value);
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// Reads `from` as `to`, for a command on which the two can only mean the same.
    pub fn read_as(&mut self, from: &str, to: &'static str) {
        if !self.has(to) {
            let value = self.values.remove(from);
            self.values.extend(value.map(|value| (to, value)));
        }
    }

    /// These fields, and where one is missing that of `defaults`.
    pub fn or(self, defaults: &Self) -> Self {
        let mut merged = defaults.clone();
        merged.values.extend(self.values);
        merged.unknown.extend(self.unknown);
        merged
    }

    pub fn take(&mut self, name: &'static str) -> Option<Value> {
        self.taken.extend((!self.taken.contains(&name)).then_some(name));
        self.values.remove(name)
    }

    /// Returns the names of the fields that `who` had no use for. One that may have been meant as a limit is refused
    /// instead; `could_be_limit` says whether a known field can be, on this command.
    pub fn finish(self, who: &str, could_be_limit: impl Fn(&str, &Value) -> bool) -> Result<Vec<String>, Refusal> {
        let unused: Vec<_> = self.values.iter().filter(|(_, value)| !is_empty(value)).collect();
        let is_misspelt = |written: &str| {
            let written = fold(written);
            self.taken.iter().any(|name| strsim::damerau_levenshtein(&written, &fold(name)) <= name.len() / 4)
        };
        let known = unused.iter().find(|(name, value)| !self.is_filled && could_be_limit(name, value));
        let unknown = self.unknown.iter().find(|name| restricts(name) || is_misspelt(name));
        if let Some(name) = known.map(|(name, _)| **name).or(unknown.map(String::as_str)) {
            // An item of `tasks` has been read as its batch was, so the refused field can be among those taken.
            let is_usable = |taken: &&&str| ![name, "command"].contains(taken);
            let usable = self.taken.iter().filter(is_usable).map(|name| self.names.of(name));
            let hint = format!("it takes {}", text::nearest(name, usable, self.taken.len()));
            return Err(Refusal::invalid(format!("{who} does not take {}", quoted(name)), hint));
        }
        let unknown = self.unknown.iter().map(|name| text::one_line(name, 40));
        Ok(unused.iter().map(|(name, _)| (**name).to_owned()).chain(unknown).take(MAX_IGNORED_NAMED).collect())
    }

    pub fn cannot_be(&self, name: &'static str, value: &Value, hint: impl Into<String>) -> Refusal {
        let fact = format!("{} cannot be {}", self.names.of(name), text::one_line(&value.to_string(), 80));
        Refusal::invalid(fact, hint).about_field(name)
    }

    pub fn flag(&mut self, name: &'static str) -> Result<Option<bool>, Refusal> {
        let Some(value) = self.take(name) else { return Ok(None) };
        let flag = value.as_bool().or_else(|| value.as_str()?.trim().to_ascii_lowercase().parse().ok());
        flag.map(Some).ok_or_else(|| self.cannot_be(name, &value, "use true or false"))
    }

    pub fn string(&mut self, name: &'static str) -> Result<Option<String>, Refusal> {
        match self.take(name) {
            None => Ok(None),
            Some(Value::String(text)) if text.len() > MAX_TEXT_BYTES => {
                let fact = format!("{} is {} bytes; the limit is 1 MiB", self.names.of(name), text.len());
                Err(Refusal::invalid(fact, "put the material in a file, and name the file instead").about_field(name))
            }
            Some(Value::String(text)) => Ok(Some(text)),
            Some(other) => Err(self.cannot_be(name, &other, "give a string")),
        }
    }

    pub fn required(&mut self, who: &str, name: &'static str, meaning: &str) -> Result<String, Refusal> {
        let (given, shown) = (self.string(name)?, self.names.of(name));
        let missing = || Refusal::invalid(format!("{who} needs {shown}"), format!("set {shown} to {meaning}"));
        given.ok_or_else(|| missing().about_field(name))
    }

    /// One of `choices`, or of `synonyms`, in any letter case and with or without `_` and `-`.
    /// The words `default` and `inherit` leave the field out.
    pub fn word<T: FromStr>(
        &mut self,
        name: &'static str,
        choices: &[&str],
        synonyms: &[(&str, &str)],
    ) -> Result<Option<T>, Refusal> {
        let Some(written) = self.string(name)? else { return Ok(None) };
        let folded = fold(&written);
        let word = synonyms.iter().find(|(synonym, _)| *synonym == folded).map_or(folded.as_str(), |(_, word)| word);
        if ["default", "inherit"].contains(&word) {
            return Ok(None);
        }
        word.parse().map(Some).map_err(|_| {
            let fact = format!("unknown {} {}", self.names.of(name), quoted(&written));
            Refusal::invalid(fact, format!("use one of {}", text::list(choices))).about_field(name)
        })
    }

    /// A list of names, as JSON, as JSON text, or separated by commas or spaces.
    pub fn list(&mut self, name: &'static str, hint: &str) -> Result<Option<Vec<String>>, Refusal> {
        let Some(value) = self.take(name).map(from_json_text) else { return Ok(None) };
        let word = |item: &Value| item.as_str().map(str::to_owned).or_else(|| Some(item.as_u64()?.to_string()));
        let words: Option<Vec<_>> = match &value {
            Value::Array(items) => items.iter().filter(|item| !item.is_null()).map(word).collect(),
            Value::String(words) => Some(words.split([',', ' ', '\n']).map(str::to_owned).collect()),
            single => word(single).map(|word| vec![word]),
        };
        let words = words.ok_or_else(|| self.cannot_be(name, &value, hint))?;
        Ok(Some(words.iter().map(|word| word.trim().to_owned()).filter(|word| !word.is_empty()).collect()))
    }

    pub fn number(
        &mut self,
        name: &'static str,
        hint: &str,
        is_valid: impl Fn(f64) -> bool,
    ) -> Result<Option<f64>, Refusal> {
        let Some(value) = self.take(name) else { return Ok(None) };
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        number.filter(|it| it.is_finite() && is_valid(*it)).map(Some).ok_or_else(|| self.cannot_be(name, &value, hint))
    }

    pub fn millis(&mut self, name: &'static str, most: u64) -> Result<Option<u64>, Refusal> {
        let hint = format!("use a whole number of milliseconds from 1 to {most}, or leave it out");
        let ms = self.number(name, &hint, |ms| ms.fract() == 0.0 && (1.0..=most as f64).contains(&ms))?;
        Ok(ms.map(|ms| ms as u64))
    }
}

pub fn restricts(name: &str) -> bool {
    let name = fold(name);
    RESTRICTING_WORDS.iter().any(|word| name.contains(word))
}

/// Models often send a list or an object as a string that holds its JSON.
pub fn from_json_text(value: Value) -> Value {
    let text = value.as_str().filter(|text| text.trim_start().starts_with(['[', '{']));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
}

/// These values mean "nothing" in any call.
fn is_absent(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) | Value::Array(_) => false,
    }
}

/// These values mean "nothing" where the model had to write something.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::String(_) => is_absent(value),
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::Array(items) => items.iter().all(is_empty),
        Value::Object(fields) => fields.values().all(is_empty),
    }
}
