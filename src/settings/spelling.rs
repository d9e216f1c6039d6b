//! Near misses of a key.

use super::document::fold;

/// The name that `key` is a slip of the finger away from. `names` are in snake case.
pub fn meant<'a>(key: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let key = fold(key);
    let slips = if key.len() < 9 { 1 } else { 2 };
    let is_near = |name: &String| name.len().abs_diff(key.len()) <= slips && strsim::osa_distance(name, &key) <= slips;
    names.into_iter().find(|name| is_near(&fold(name)))
}

/// Why `key` was ignored.
pub fn unknown<'a>(key: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    meant(key, names).map_or("unknown key".into(), |name| format!("unknown key; did you mean {}?", camel_case(name)))
}

pub fn camel_case(name: &str) -> String {
    heck::AsLowerCamelCase(name).to_string()
}
