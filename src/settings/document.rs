//! JSON, YAML and TOML as one tree, in which every key knows its line.

use std::collections::BTreeMap;
use std::fmt;

use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use toml::de::{DeTable, DeValue};

use super::source::{Place, Problem, quoted};
use crate::files;

pub const MAX_FILE_BYTES: u64 = 1 << 20;

/// JSON as editors allow it: with comments and trailing commas.
pub const JSON: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Value>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Value,
}

/// `maxTurns`, `max_turns` and `Max-Turns` are one key.
pub fn fold(key: &str) -> String {
    let mut folded = key.to_lowercase();
    folded.retain(|c| c != '_' && c != '-' && !c.is_whitespace());
    folded
}

impl Entry {
    pub fn mistake(&self, file: &Place, expected: &str) -> Problem {
        file.at(self.line).problem(format!("{} is {}, but must be {expected}", self.key, self.value))
    }

    pub fn map(&self, file: &Place) -> Result<&[Entry], Problem> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            Value::Null => Ok(&[]),
            _ => Err(self.mistake(file, "an object")),
        }
    }
}

/// Refuses two entries that mean one thing and disagree, since either could be the one meant.
pub fn check_distinct<'a>(
    entries: impl IntoIterator<Item = &'a Entry>,
    file: &Place,
    meaning: impl Fn(&str) -> String,
) -> Result<(), Problem> {
    let mut seen = BTreeMap::new();
    for entry in entries {
        if let Some(first) = seen.insert(meaning(&entry.key), entry).filter(|first| first.value != entry.value) {
            let cause = format!("{} conflicts with {} on line {}: keep one", entry.key, first.key, first.line);
            return Err(file.at(entry.line).problem(cause));
        }
    }
    Ok(())
}

/// `None` if there is no such file.
pub fn read_bytes(place: &Place) -> Result<Option<Vec<u8>>, Problem> {
    let unreadable = |error| place.problem(format!("cannot read it: {error}"));
    match files::if_present(place.file.metadata()).map_err(unreadable)? {
        None if place.file.is_symlink() => Err(place.problem("it is a link to a file that does not exist")),
        None => Ok(None),
        Some(found) if !found.is_file() => Err(place.problem("it is not a regular file")),
        Some(found) if found.len() > MAX_FILE_BYTES => Err(place.problem("it is larger than the limit of 1 MiB")),
        Some(_) => std::fs::read(&place.file).map(Some).map_err(unreadable),
    }
}

/// With line feeds only, and without a byte order mark.
pub fn decode(bytes: &[u8], place: &Place) -> Result<String, Problem> {
    let (text, is_malformed) = decode_lossy(bytes);
    let malformed_at = if is_malformed { text.find(char::REPLACEMENT_CHARACTER) } else { None };
    match memchr::memchr(0, text.as_bytes()).into_iter().chain(malformed_at).min() {
        Some(at) => Err(place.at(text[..at].split('\n').count()).problem("this is not UTF-8 text: save it as UTF-8")),
        None => Ok(text),
    }
}

/// What can be read of a file that `decode` refuses.
pub fn legible_part(bytes: &[u8]) -> String {
    decode_lossy(bytes).0.replace('\0', "")
}

fn decode_lossy(bytes: &[u8]) -> (String, bool) {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    };
    (text, is_malformed)
}

/// A missing or empty file has no entries.
pub fn read_json(place: &Place) -> Result<Vec<Entry>, Problem> {
    json(&decode(&read_bytes(place)?.unwrap_or_default(), place)?, place)
}

pub fn json(text: &str, place: &Place) -> Result<Vec<Entry>, Problem> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &JSON)
        .map_err(|error| place.at(error.line_display()).problem(format!("invalid JSON: {}", error.kind())))?;
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    top_level(parsed.value.map_or(Value::Null, |value| from_json(value, &breaks)), place)
}

pub fn yaml(text: &str, place: &Place) -> Result<Vec<Entry>, Problem> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let value = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let place = error.location().map_or(place.clone(), |location| place.at(location.line() as usize));
        place.problem(format!("invalid YAML: {}", error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
    })?;
    top_level(value, place)
}

pub fn toml(text: &str, place: &Place) -> Result<Vec<Entry>, Problem> {
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let table = DeTable::parse(text).map_err(|error| {
        let place = error.span().map_or(place.clone(), |span| place.at(line_at(span.start, &breaks)));
        place.problem(format!("invalid TOML: {}", error.message()))
    })?;
    top_level(from_toml(DeValue::Table(table.into_inner()), &breaks), place)
}

/// `breaks` holds the offset of each line feed.
fn line_at(offset: usize, breaks: &[usize]) -> usize {
    breaks.partition_point(|at| *at < offset) + 1
}

fn from_toml(value: DeValue, breaks: &[usize]) -> Value {
    match value {
        DeValue::String(text) => Value::Text(text.into_owned()),
        DeValue::Integer(number) => {
            Value::Number(i64::from_str_radix(number.as_str(), number.radix()).map_or(f64::NAN, |it| it as f64))
        }
        DeValue::Float(number) => Value::Number(number.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Boolean(flag) => Value::Bool(flag),
        DeValue::Datetime(moment) => Value::Text(moment.to_string()),
        DeValue::Array(list) => Value::List(list.into_iter().map(|it| from_toml(it.into_inner(), breaks)).collect()),
        DeValue::Table(table) => {
            let entries = table.into_iter().map(|(key, value)| Entry {
                line: line_at(key.span().start, breaks),
                key: key.into_inner().into_owned(),
                value: from_toml(value.into_inner(), breaks),
            });
            Value::Map(entries.collect())
        }
    }
}

fn top_level(value: Value, place: &Place) -> Result<Vec<Entry>, Problem> {
    match value {
        Value::Map(entries) => Ok(entries),
        Value::Null => Ok(Vec::new()),
        other => Err(place.at(1).problem(format!("expected keys with values, but found {other}"))),
    }
}

fn from_json(value: ast::Value, breaks: &[usize]) -> Value {
    let entry = |property: ast::ObjectProp| Entry {
        line: line_at(property.range.start, breaks),
        key: property.name.into_string(),
        value: from_json(property.value, breaks),
    };
    match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(flag) => Value::Bool(flag.value),
        ast::Value::NumberLit(number) => Value::Number(number.value.parse().unwrap_or(f64::NAN)),
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::Array(list) => Value::List(list.elements.into_iter().map(|it| from_json(it, breaks)).collect()),
        ast::Value::Object(map) => Value::Map(map.properties.into_iter().map(entry).collect()),
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => write!(out, "empty"),
            Self::Bool(flag) => write!(out, "{flag}"),
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) => write!(out, "{}", quoted(text)),
            Self::List(_) => write!(out, "a list"),
            Self::Map(_) => write!(out, "an object"),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Self, D::Error> {
        yaml.deserialize_any(FromYaml)
    }
}

struct FromYaml;

impl<'de> Visitor<'de> for FromYaml {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<serde_saphyr::Spanned<String>, _>()? {
            entries.push(Entry { line: key.referenced.line() as usize, key: key.value, value });
        }
        Ok(Value::Map(entries))
    }
}
