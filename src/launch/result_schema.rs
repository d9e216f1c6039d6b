//! The JSON Schema that a child's result must fit.

use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

use crate::rules::Refusal;
use crate::text;

const MAX_SCHEMA_BYTES: usize = 64 * 1024;
const MAX_DEPTH: usize = 32;
const MAX_RESULT_BYTES: usize = 1 << 20;
const MAX_REASONS: usize = 8;

/// Returns the schema, which a model may have given as a string of JSON.
pub fn check(given: Value) -> Result<Value, Refusal> {
    let refusal = |why: &str| {
        let hint = "give a JSON Schema object that is complete in itself, such as {\"type\": \"string\"}";
        Refusal::invalid(format!("resultSchema {}", text::one_line(why, 400)), hint)
    };
    let too_deep = || refusal(&format!("is nested more than {MAX_DEPTH} deep"));
    let schema = match given.as_str().map(serde_json::from_str) {
        Some(Err(error)) if error.to_string().starts_with("recursion limit") => return Err(too_deep()),
        Some(parsed) => parsed.map_err(|error| refusal(&format!("is not JSON: {error}")))?,
        None => given,
    };
    match () {
        () if !schema.is_object() => Err(refusal("is not an object")),
        () if depth(&schema) > MAX_DEPTH => Err(too_deep()),
        () if schema.to_string().len() > MAX_SCHEMA_BYTES => Err(refusal("is larger than 64 KiB")),
        () => match outside_reference(&schema) {
            Some(target) => Err(refusal(&format!("refers outside itself, to {target}"))),
            None => compile(&schema).map(|_| schema.clone()).map_err(|why| refusal(&format!("is invalid: {why}"))),
        },
    }
}

/// Returns `value` as JSON, if it fits.
pub fn validate(schema: &str, value: &Value) -> Result<String, Refusal> {
    let again = "correct it, and call submit_result again";
    let json = value.to_string();
    if json.len() > MAX_RESULT_BYTES {
        return Err(Refusal::invalid("the value is larger than 1 MiB", again));
    }
    let schema = serde_json::from_str(schema).map_err(|error| error.to_string()).and_then(|schema| compile(&schema));
    let validator = schema
        .map_err(|why| Refusal::failed(format!("the stored schema is unusable: {why}"), "say so in your report"))?;
    let reason = |error: jsonschema::ValidationError| {
        text::both_ends(&text::printable(&format!("value{}: {error}", error.instance_path())), 400)
    };
    let reasons: Vec<_> = validator.iter_errors(value).take(MAX_REASONS).map(reason).collect();
    if reasons.is_empty() {
        return Ok(json);
    }
    Err(Refusal::invalid(format!("the value does not fit the schema:\n{}", reasons.join("\n")), again))
}

fn compile(schema: &Value) -> Result<Validator, String> {
    let bounded = PatternOptions::fancy_regex().backtrack_limit(100_000);
    jsonschema::options().with_pattern_options(bounded).build(schema).map_err(|error| error.to_string())
}

fn members(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_object().into_iter().flat_map(|fields| fields.values()).chain(value.as_array().into_iter().flatten())
}

fn depth(value: &Value) -> usize {
    members(value).map(depth).max().map_or(0, |deepest| deepest + 1)
}

/// The library fetches nothing, but would resolve the standard schemas that it carries.
fn outside_reference(value: &Value) -> Option<&str> {
    let own = ["$ref", "$dynamicRef", "$recursiveRef"].into_iter().filter_map(|key| value.get(key)?.as_str());
    own.into_iter().find(|target| !target.starts_with('#')).or_else(|| members(value).find_map(outside_reference))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unusable_schema_is_refused_with_its_cause() {
        let deep = (0..20).fold(json!({}), |inner, _| json!({ "properties": { "a": inner } }));
        for (schema, cause) in [
            (json!({ "type": "strng" }), "is invalid"),
            (json!({ "pattern": "(" }), "is invalid"),
            (json!({ "$ref": "#/$defs/gone" }), "is invalid"),
            (json!({ "items": { "$ref": "other.json" } }), "refers outside itself, to other.json"),
            (deep, "nested more than 32 deep"),
            (json!({ "description": "x".repeat(70_000) }), "larger than 64 KiB"),
            (json!([1]), "not an object"),
        ] {
            let fact = check(schema).unwrap_err().fact;
            assert!(fact.contains(cause), "{fact}");
        }
    }

    #[test]
    fn a_misfit_is_named_by_its_path() {
        let schema = json!({ "properties": { "kids": { "items": { "$ref": "#" } }, "age": { "type": "integer" } } });
        let schema = check(schema.to_string().into()).unwrap().to_string();
        assert_eq!(validate(&schema, &json!({ "age": 3 })).unwrap(), r#"{"age":3}"#);
        assert!(validate(&schema, &json!({ "kids": [{ "age": "x" }] })).unwrap_err().fact.contains("value/kids/0/age"));
    }

    #[test]
    fn a_misfit_quotes_the_schema_as_plain_text() {
        let fact = validate(&json!({ "pattern": "\x1bc" }).to_string(), &json!("a")).unwrap_err().fact;
        assert!(fact.ends_with("does not match \"\u{fffd}c\""), "{fact}");
    }

    #[test]
    fn a_schema_that_refers_only_to_itself_does_not_recurse_for_ever() {
        let circle = json!({ "$defs": { "a": { "allOf": [{ "$ref": "#" }] } }, "$ref": "#/$defs/a", "type": "string" });
        assert!(check(circle).and_then(|schema| validate(&schema.to_string(), &json!(1))).is_err());
    }
}
