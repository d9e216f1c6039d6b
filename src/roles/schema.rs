//! The JSON Schema of `subagents.json`, for editors. It offers one spelling of each key and value.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};
use strum::VariantNames;

use super::briefing::MemoryScope;
use super::keys::{Millis, Times};
use crate::base::ApplyMode;
use crate::events::{Effort, Isolation};
use crate::settings::chosen::{UNNEEDED, Written};
use crate::settings::forms::{Amount, CommandLine, Commands, Count, Flag, Folders, Names, OrOff, Prose, Word};
use crate::settings::{ModelAliases, ModelName, ModelNames};

macro_rules! schemas {
    (|$generator:ident| $(impl[$($generics:tt)*] $form:ty => $schema:tt;)*) => {$(
        impl<$($generics)*> JsonSchema for $form {
            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            #[allow(unused_variables, reason = "only a form that holds another needs it")]
            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

struct NamesOrAll;
struct PromptMode;
struct DefaultContext;
struct OutputFile;

schemas! {
    |generator|
    impl[] Flag => { "type": "boolean" };
    impl[] Prose => { "type": "string" };
    impl[] ModelName => { "type": "string" };
    impl[] ModelNames => { "type": ["array", "string"], "items": { "type": "string" }, "maxItems": ModelNames::MOST };
    impl[] ModelAliases => {
        "type": "object",
        "additionalProperties": { "type": ["array", "string"], "items": { "type": "string" }, "minItems": 1 }
    };
    impl[] PromptMode => { "enum": ["append", "replace"] };
    impl[] DefaultContext => { "enum": ["fresh", "fork"] };
    impl[] OutputFile => { "type": "string", "examples": ["notes.md"] };
    impl[] Amount => { "type": "number", "minimum": 0 };
    impl[const LEAST: u64, const MOST: u64, T] Count<LEAST, MOST, T> => { "type": "integer", "minimum": LEAST, "maximum": MOST };
    impl[F: JsonSchema] OrOff<F> => { "anyOf": [F::json_schema(generator), { "enum": [0, "off"] }] };
    impl[T: VariantNames] Word<T> => { "enum": T::VARIANTS };
    impl[] Names => { "type": ["array", "string"], "items": { "type": "string" }, "maxItems": Names::MOST };
    impl[] NamesOrAll => { "type": ["array", "string", "boolean"], "items": { "type": "string" }, "maxItems": Names::MOST };
    impl[] Folders => { "type": "array", "items": { "type": "string", "pattern": "^[/~]" } };
    impl[] CommandLine => { "type": ["array", "string"], "items": { "type": "string" } };
    impl[] Commands => {
        "type": "object",
        "additionalProperties": { "type": ["array", "string"], "items": { "type": "string" }, "minItems": 1 }
    };
}

/// Settings and roles for Pi's subagents.
#[derive(JsonSchema)]
#[schemars(title = "subagents.json", rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used")]
struct SettingsFile {
    #[schemars(rename = "$schema")]
    schema: Option<Prose>,
    #[schemars(flatten)]
    settings: Written,
    /// Another name for maxRunning.
    max_active_child_turns: Option<Count<1, 64>>,
    /// New roles, and changes to existing ones, by name.
    roles: Option<BTreeMap<String, RoleEntry>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used")]
struct RoleEntry {
    /// When to use the role. The parent's model chooses by this.
    description: Option<Prose>,
    /// Added to the subagent's system prompt.
    instructions: Option<Prose>,
    /// provider/model-id, a model id, a name such as "haiku", or "inherit". It may end in :effort.
    model: Option<ModelName>,
    /// Models to use, in order, if that one is not available or its provider fails.
    fallback_models: Option<ModelNames>,
    /// The effort, clamped to what the model supports.
    thinking: Option<Word<Effort>>,
    /// Another name for thinking.
    reasoning: Option<Word<Effort>>,
    /// The most that the role may call.
    tools: Option<Names>,
    /// Taken away from tools.
    disallowed_tools: Option<Names>,
    /// Keep only the tools that change nothing.
    readonly: Option<Flag>,
    /// Where it works.
    isolation: Option<Word<Isolation>>,
    /// What one task may use.
    limits: Option<LimitsEntry>,
    /// Skills by name or path; true for all that Pi finds.
    skills: Option<NamesOrAll>,
    /// The roles that it may delegate to, where maxDepth allows; true for all.
    spawn: Option<NamesOrAll>,
    /// Let it write to its parent and siblings.
    messaging: Option<Flag>,
    /// Let it change files only on verified evidence.
    gated: Option<Flag>,
    /// review holds its finished work for you; auto applies it.
    apply: Option<Word<ApplyMode>>,
    /// The name of an entry of trustedCommands that must pass before it finishes.
    check: Option<Prose>,
    /// The model that takes over after its first edit.
    prewalk: Option<ModelName>,
    /// Whether the instructions are added to Pi's system prompt or replace it.
    system_prompt_mode: Option<PromptMode>,
    /// Give it the AGENTS.md files.
    inherit_project_context: Option<Flag>,
    /// Give it the AGENTS.md of the agent directory.
    inherit_global_context: Option<Flag>,
    /// Whether it starts from the parent's conversation when the call does not say.
    default_context: Option<DefaultContext>,
    /// Files that it reads first.
    default_reads: Option<Names>,
    /// The file that takes its result.
    output: Option<OutputFile>,
    /// Where it keeps notes between runs.
    memory: Option<Word<MemoryScope>>,
    /// Other names for it.
    aliases: Option<Names>,
    /// List it in the tool's description.
    advertise: Option<Flag>,
    /// Whether it can be launched.
    enabled: Option<Flag>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used")]
struct LimitsEntry {
    /// Model requests.
    requests: Option<Times>,
    /// Tool calls.
    tool_calls: Option<Times>,
    /// Dollars.
    cost_usd: Option<OrOff<Amount>>,
    /// Milliseconds.
    timeout_ms: Option<Millis>,
}

fn schema() -> Value {
    let generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<SettingsFile>().to_value();
    for (name, reason) in UNNEEDED {
        schema["properties"][name] = json!({ "description": format!("Ignored: {reason}.") });
    }
    schema
}

#[test]
fn the_schema_is_current() {
    crate::testing::assert_generated("schema/subagents.schema.json", format!("{:#}\n", schema()).as_bytes());
}

/// The value at an edge of what `schema` allows, with every key of an object but those that repeat another.
fn example(schema: &Value, edge: &str) -> Value {
    let kind = if schema["type"].is_array() { &schema["type"][0] } else { &schema["type"] };
    let is_own = |(_, property): &(&String, &Value)| {
        !["Another name", "Ignored"]
            .iter()
            .any(|start| property["description"].as_str().is_some_and(|it| it.starts_with(start)))
    };
    match (kind.as_str(), schema["properties"].as_object()) {
        (_, Some(properties)) => properties.iter().filter(is_own).map(|(key, it)| (key, example(it, edge))).collect(),
        (Some("object"), _) if schema["additionalProperties"]["properties"].is_object() => {
            json!({ "mine": example(&schema["additionalProperties"], edge) })
        }
        (Some("object"), _) => json!({}),
        (Some("array"), _) => json!([]),
        (Some("boolean"), _) => json!(true),
        (Some("string"), _) => schema["examples"].get(0).cloned().unwrap_or(json!("text")),
        (Some(_), _) => schema.get(edge).cloned().unwrap_or(json!(1)),
        (None, _) => schema.get("anyOf").map_or(schema["enum"][0].clone(), |forms| example(&forms[0], edge)),
    }
}

#[test]
fn all_that_the_schema_offers_is_read() {
    for edge in ["minimum", "maximum"] {
        let file = example(&schema(), edge);
        assert!(file["roles"]["mine"]["limits"]["timeoutMs"].is_number() && file["toolset"].is_string(), "{file}");
        let config = super::tests::Home::with([("agent/subagents.json", file.to_string())]).config();
        assert_eq!((config.problems, config.ignored), (vec![], vec![]));
    }
}
