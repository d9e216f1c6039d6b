//! The forms a value may be written in. Each is a type, so that the JSON Schema follows from it.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use strum::VariantNames;

use super::document::{Entry, Value};
use super::source::{Place, Problem, Sourced};
use crate::text;

pub trait Form {
    type Value;

    /// Completes "must be …".
    fn expected() -> String;

    fn parse(value: &Value) -> Option<Self::Value>;

    fn read(entry: &Entry, file: &Place) -> Result<Sourced<Self::Value>, Problem> {
        let value = Self::parse(&entry.value).ok_or_else(|| entry.mistake(file, &Self::expected()))?;
        Ok(file.at(entry.line).gives(value))
    }
}

pub fn is_word(value: &Value, words: &[&str]) -> bool {
    matches!(value, Value::Text(text) if words.iter().any(|word| text.trim().eq_ignore_ascii_case(word)))
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Number(number) => Some(*number),
        Value::Text(text) => text.trim().parse().ok(),
        _ => None,
    }
    .filter(|number| number.is_finite())
}

pub struct Flag;

impl Form for Flag {
    type Value = bool;

    fn expected() -> String {
        "true or false".into()
    }

    fn parse(value: &Value) -> Option<bool> {
        match value {
            Value::Bool(flag) => Some(*flag),
            _ if is_word(value, &["true", "yes", "on"]) => Some(true),
            _ => is_word(value, &["false", "no", "off"]).then_some(false),
        }
    }
}

pub struct Count<const LEAST: u64, const MOST: u64, T = u32>(PhantomData<T>);

impl<const LEAST: u64, const MOST: u64, T: TryFrom<u64>> Form for Count<LEAST, MOST, T> {
    type Value = T;

    fn expected() -> String {
        format!("a whole number from {LEAST} to {MOST}")
    }

    fn parse(value: &Value) -> Option<T> {
        let number = number(value).filter(|it| it.fract() == 0.0 && (LEAST as f64..=MOST as f64).contains(it))?;
        T::try_from(number as u64).ok()
    }
}

pub struct Amount;

impl Form for Amount {
    type Value = f64;

    fn expected() -> String {
        "a number that is not negative".into()
    }

    fn parse(value: &Value) -> Option<f64> {
        number(value).filter(|number| *number >= 0.0)
    }
}

/// A limit that 0 or "off" lifts.
pub struct OrOff<F>(PhantomData<F>);

impl<F: Form> Form for OrOff<F> {
    type Value = Option<F::Value>;

    fn expected() -> String {
        format!("{}, or \"off\"", F::expected())
    }

    fn parse(value: &Value) -> Option<Self::Value> {
        let is_off = number(value) == Some(0.0) || Flag::parse(value) == Some(false) || is_word(value, &["none"]);
        if is_off { Some(None) } else { F::parse(value).map(Some) }
    }
}

pub struct Prose;

impl Form for Prose {
    type Value = String;

    fn expected() -> String {
        "text".into()
    }

    fn parse(value: &Value) -> Option<String> {
        match value {
            Value::Text(text) => Some(text.trim().to_owned()),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        }
    }
}

pub struct Word<T>(PhantomData<T>);

impl<T: FromStr + VariantNames> Form for Word<T> {
    type Value = T;

    fn expected() -> String {
        format!("one of {}", text::list(T::VARIANTS))
    }

    fn parse(value: &Value) -> Option<T> {
        match value {
            Value::Text(text) => text.trim().parse().ok(),
            Value::Bool(false) => "off".parse().ok(),
            _ => None,
        }
    }
}

/// A list, or text with commas. Empty, `false` and "none" name nothing.
pub struct Names;

impl Names {
    pub const MOST: usize = 256;
}

impl Form for Names {
    type Value = Vec<String>;

    fn expected() -> String {
        format!("a list of at most {} names", Self::MOST)
    }

    fn parse(value: &Value) -> Option<Vec<String>> {
        match value {
            Value::Null | Value::Bool(false) => Some(Vec::new()),
            _ if is_word(value, &["none"]) => Some(Vec::new()),
            Value::Text(text) => Some(split(text, |c| c == ',' || c == '\n')),
            Value::List(items) => items.iter().filter(|item| **item != Value::Null).map(Prose::parse).collect(),
            _ => None,
        }
        .filter(|names| names.len() <= Self::MOST)
    }
}

/// Splits outside parentheses, which hold lists of their own: `Read, Agent(scout, review)`.
pub fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<String> {
    let mut depth = 0_usize;
    let parts = text.split(|c| {
        depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
        depth == 0 && is_separator(c)
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// Absolute paths, or paths that start with `~`. Text alone is one path, since a path may hold a comma.
pub struct Folders;

impl Form for Folders {
    type Value = Vec<PathBuf>;

    fn expected() -> String {
        r#"a list of folders that start with / or ~, such as ["~/work"]"#.into()
    }

    fn parse(value: &Value) -> Option<Vec<PathBuf>> {
        let folder = |item: &Value| Some(expand_home(&Prose::parse(item)?)).filter(|path| path.is_absolute());
        match value {
            Value::List(items) => items.iter().map(folder).collect(),
            one => Some(vec![folder(one)?]),
        }
    }
}

/// Replaces a leading `~` with the home directory.
pub fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// One command: a line for `sh`, or a list of words that no shell reads. An empty list is no command.
pub struct CommandLine;

impl Form for CommandLine {
    type Value = Vec<String>;

    fn expected() -> String {
        r#"a command, such as "npm ci" or ["npm", "ci"]"#.into()
    }

    fn parse(value: &Value) -> Option<Self::Value> {
        let word = |word: &Value| if let Value::Text(word) = word { Some(word.clone()) } else { None };
        match value {
            Value::List(words) => words.iter().map(word).collect(),
            line => Some(vec!["sh".into(), "-c".into(), word(line)?]),
        }
    }
}

/// Commands by name. No shell runs them: text is only split into words as a shell would.
pub struct Commands;

impl Form for Commands {
    type Value = BTreeMap<String, Vec<String>>;

    fn expected() -> String {
        r#"names with commands, such as {"test": ["npm", "test"]}"#.into()
    }

    fn parse(value: &Value) -> Option<Self::Value> {
        let word = |word: &Value| if let Value::Text(word) = word { Some(word.clone()) } else { None };
        let command = |entry: &Entry| {
            let words = match &entry.value {
                Value::List(words) => words.iter().map(word).collect(),
                line => shlex::split(&word(line)?),
            };
            Some((entry.key.clone(), words.filter(|words| !words.is_empty())?))
        };
        if let Value::Map(entries) = value { entries.iter().map(command).collect() } else { None }
    }
}
