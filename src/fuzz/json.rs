//! Mutations that keep JSON valid, so that they get past its syntax.

use fastrand::Rng;
use serde_json::{Value, json};

/// Changes one value in one line. `false` if that line is not JSON.
pub fn mutate(input: &mut Vec<u8>, other: &[u8], words: &[&str], rng: &mut Rng) -> bool {
    let mut lines: Vec<_> = input.split(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
    let at = rng.usize(..lines.len());
    let Ok(mut document) = serde_json::from_slice::<Value>(&lines[at]) else { return false };
    let mut donor = serde_json::Deserializer::from_slice(other).into_iter().flatten().next().unwrap_or_default();
    let (graft, word) = (somewhere(&mut donor, rng).take(), rng.choice(words).copied().unwrap_or_default());
    match (somewhere(&mut document, rng), rng.u8(..8)) {
        (Value::Object(fields), 0) => {
            drop(rng.choice(fields.clone().keys().collect::<Vec<_>>()).map(|key| fields.remove(key)))
        }
        (Value::Object(fields), 1) => drop(fields.insert(word.into(), if rng.bool() { graft } else { awkward(rng) })),
        (Value::Object(fields), 2) => fields.extend(graft.as_object().cloned().unwrap_or_default()),
        (Value::Array(items), 0..=2) => {
            items.extend(vec![rng.choice(items.clone()).unwrap_or(graft); 1 << rng.u8(..7)])
        }
        (Value::String(text), 0..=2) => *text += awkward(rng).as_str().unwrap_or(word),
        (value, 3) => *value = graft,
        (value, 4) => *value = word.into(),
        (value, 5) => *value = if rng.bool() { json!([value]) } else { json!({ word: value }) },
        (value, _) => *value = awkward(rng),
    }
    lines[at] = document.to_string().into_bytes();
    *input = lines.join(&b'\n');
    true
}

/// Any value inside the document.
fn somewhere<'a>(document: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let mut all = Vec::new();
    pointers(document, String::new(), &mut all);
    document.pointer_mut(&all[rng.usize(..all.len())]).unwrap()
}

fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        pointers(inner, format!("{here}/{}", key.replace('~', "~0").replace('/', "~1")), all);
    }
    // Or the 32 bytes of each hash would take most of the mutations.
    for (index, inner) in value.as_array().into_iter().flatten().take(4).enumerate() {
        pointers(inner, format!("{here}/{index}"), all);
    }
    all.push(here);
}

fn awkward(rng: &mut Rng) -> Value {
    let numbers = json!([0, -1, 0.5, 1e-320, 1e308, -1e308, i32::MIN, u32::MAX, 1u64 << 32, i64::MIN, u64::MAX]);
    let others = json!([null, true, false, [], {}, [null], "", " ", "\0", "\x1b[2J\u{9b}\u{202e}", "İß\n\r"]);
    match rng.u8(..12) {
        0 => "漢😀".repeat(1 << rng.u8(..12)).into(),
        1..5 => rng.choice(numbers.as_array().unwrap()).unwrap().clone(),
        _ => rng.choice(others.as_array().unwrap()).unwrap().clone(),
    }
}
