//! How a field of a tool is declared. The schema that the model sees is generated from these declarations.

use crate::text;

/// A name without its letter case and separators, so that `max_turns` equals `maxTurns`.
pub fn fold(name: &str) -> String {
    text::prefix(name, 200).chars().filter(|c| !matches!(c, '_' | '-' | ' ')).collect::<String>().to_lowercase()
}

pub struct Field {
    pub name: &'static str,
    /// The names that other products give it, which models therefore write.
    aliases: &'static [&'static str],
    kind: Kind,
    /// This is sent with every model request, so each word costs.
    #[cfg_attr(not(test), expect(dead_code, reason = "only the generated schema holds it"))]
    description: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Flag,
    Integer,
    Names,
    Command,
    Tasks,
    Limits,
    /// It is understood, and not offered to the model.
    Unlisted,
}

pub const fn field(name: &'static str, kind: Kind, description: &'static str) -> Field {
    Field { name, aliases: &[], kind, description }
}

impl Field {
    pub const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub fn is_called(&self, written: &str) -> bool {
        let written = fold(written);
        [self.name].iter().chain(self.aliases).any(|name| fold(name) == written)
    }

    pub fn is_advertised(&self) -> bool {
        self.kind != Kind::Unlisted
    }
}

#[cfg(test)]
#[test]
fn the_typescript_schema_is_current() {
    use strum::VariantNames;

    let declare = |field: &Field| {
        let shape = match field.kind {
            Kind::Text => r#"type: "string""#.to_owned(),
            Kind::Flag => r#"type: "boolean""#.into(),
            Kind::Integer => r#"type: "integer""#.into(),
            Kind::Names => r#"type: "array", items: { type: "string" }"#.into(),
            Kind::Command => format!(r#"type: "string", enum: {:?}"#, crate::protocol::Command::VARIANTS),
            Kind::Tasks => {
                let item = ["prompt", "agent", "model"].map(|name| format!(r#"{name}: {{ type: "string" }}"#));
                format!(r#"type: "array", items: {{ type: "object", properties: {{ {} }} }}"#, item.join(", "))
            }
            Kind::Limits => {
                let counts = r#"requests: { type: "integer" }, toolCalls: { type: "integer" }"#;
                format!(r#"type: "object", properties: {{ {counts}, costUsd: {{ type: "number" }} }}"#)
            }
            Kind::Unlisted => return None,
        };
        let description =
            Some(field.description).filter(|it| !it.is_empty()).map(|it| format!(", description: {it:?}"));
        Some(format!("  {}: {{ {shape}{} }},\n", field.name, description.unwrap_or_default()))
    };
    let header = "// Generated from src/toolcall. To refresh it: UPDATE_GENERATED=1 cargo test\n\
                  // biome-ignore-all format: generated";
    let fields: String = super::all_fields().into_iter().filter_map(declare).collect();
    let expected = format!("{header}\n\nexport const FIELDS = {{\n{fields}}};\n");
    crate::testing::assert_generated("extension/tools/fields.ts", expected.as_bytes());
}
