//! The roles with the source of each value, as JSON and as text.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use crate::inspect::output::{BAD, DIM, NAME, Output, PLAIN, WARNING, span};
use crate::inspect::table::{self, Align, cell};
use crate::roles::{Config, Role, SessionFacts, Skills, shell};
use crate::settings::{HOW_TO_TRUST, ModelName, Problem, Sourced};
use crate::text;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    roles: Vec<Listed>,
    ignored: Vec<Problem>,
    held_back: Vec<Problem>,
    problems: Vec<Problem>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    name: String,
    aliases: Vec<String>,
    /// Says why the role cannot be used. It has values only if its files are in order.
    unusable: Option<Problem>,
    /// The model that its `model` stands for, where that is known and is not the parent's.
    runs_on: Option<String>,
    #[serde(flatten, serialize_with = "as_map")]
    values: Vec<(&'static str, Shown)>,
}

#[derive(Serialize)]
struct Shown {
    value: Value,
    /// This is `None` for a built-in value.
    source: Option<Source>,
}

#[derive(Serialize)]
struct Source {
    file: String,
    line: Option<usize>,
}

fn as_map<S: serde::Serializer>(values: &[(&str, Shown)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(values.iter().map(|(key, shown)| (key, shown)))
}

impl Listing {
    /// With `files`, only the roles and remarks that come from those.
    pub fn of(config: &Config, session: &SessionFacts, files: &[PathBuf]) -> Self {
        let mut held_back: Vec<_> = config.all_held_back().cloned().collect();
        let (roles, obstacles, catalog) = (&config.roles, config.obstacles(session), config.catalog(session));
        let problems: BTreeSet<_> = config.problems.iter().chain(obstacles.values()).cloned().collect();
        let (mut problems, mut ignored) = (Vec::from_iter(problems), config.ignored.clone());
        let is_asked = |file: &Path| files.is_empty() || files.iter().any(|asked| file.starts_with(asked));
        let shown = roles.all().filter(|(name, _)| files.is_empty() || roles.files_of(name).any(is_asked));
        let listed = shown.map(|(name, role)| Listed {
            name: name.to_owned(),
            aliases: roles.aliases_of(name).map(str::to_owned).collect(),
            unusable: role.err().or(obstacles.get(name)).cloned(),
            runs_on: role.ok().and_then(|role| role.model_for(&catalog).ok()?.model),
            values: role.map(values).unwrap_or_default(),
        });
        let roles: Vec<_> = listed.collect();
        let spoils_one = |problem: &Problem| roles.iter().any(|role| role.unusable.as_ref() == Some(problem));
        problems.retain(|problem| is_asked(problem.file.as_ref()) || spoils_one(problem));
        ignored.retain(|problem| is_asked(problem.file.as_ref()));
        held_back.retain(|problem| is_asked(problem.file.as_ref()));
        Self { roles, ignored, held_back, problems }
    }

    pub fn of_broken_file(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }

    pub fn has_problems(&self) -> bool {
        !self.problems.is_empty()
    }

    pub fn print(&self, out: &Output) {
        for Listed { name, aliases, unusable, runs_on, values } in &self.roles {
            let also = if aliases.is_empty() { String::new() } else { format!(" (also {})", text::list(aliases)) };
            out.line([span(NAME, name), span(DIM, also)]);
            unusable.iter().for_each(|problem| out.text(BAD, format!("  cannot be used: {problem}")));
            let resolved = |key: &str, value: &Value| {
                let model = runs_on.as_ref().filter(|model| key == "model" && value != *model);
                model.map(|model| format!(", which is {model}")).unwrap_or_default()
            };
            let rows =
                values.iter().filter(|(key, shown)| is_notable(key, shown)).map(|(key, Shown { value, source })| {
                    [
                        cell(PLAIN, key),
                        cell(DIM, source.as_ref().map_or("built in".into(), short)),
                        cell(PLAIN, in_words(key, value) + &resolved(key, value)),
                    ]
                });
            table::print(out, "  ", [("", Align::Left); 3], rows.collect());
            out.blank();
        }
        self.ignored.iter().for_each(|ignored| out.line([span(WARNING, "ignored: "), span(PLAIN, ignored)]));
        self.held_back.iter().for_each(|held| out.line([span(WARNING, "held back: "), span(PLAIN, held)]));
        if !self.held_back.is_empty() {
            out.text(DIM, format!("hint: Pi never asked you about this project; {HOW_TO_TRUST}"));
        }
        self.problems.iter().for_each(|problem| out.line([span(BAD, "problem: "), span(PLAIN, problem)]));
        if self.problems.is_empty() {
            out.text(PLAIN, "No problems.");
        }
    }
}

fn values(role: &Role) -> Vec<(&'static str, Shown)> {
    fn shown<T>(sourced: &Sourced<T>, show: impl Fn(&T) -> Value) -> Shown {
        let source = sourced.source.as_ref().map(|at| Source { file: at.file.display().to_string(), line: at.line });
        Shown { value: show(&sourced.value), source }
    }
    fn plain(sourced: &Sourced<impl Serialize>) -> Shown {
        shown(sourced, |value| json!(value))
    }
    let model = |name: &Option<ModelName>| json!(name.as_ref().map(|name| &name.written));
    let skills = |skills: &Skills| match skills {
        Skills::Inherit => json!("inherit"),
        Skills::None => json!([]),
        Skills::Only(paths) => paths.iter().map(|path| path.display().to_string()).collect(),
    };
    let briefing = &role.briefing;
    vec![
        ("description", plain(&role.description)),
        ("instructions", shown(&role.instructions, |text| json!(**text))),
        ("tools", shown(&role.tools.allowed, |_| json!(role.tools.granted()))),
        ("disallowedTools", plain(&role.tools.disallowed)),
        ("commands", shown(&role.tools.commands, |lists| lists.iter().map(|rules| shell::summary(rules)).collect())),
        ("workspaceOnly", plain(&role.tools.workspace_only)),
        ("readonly", plain(&role.tools.readonly)),
        ("extensions", plain(&role.tools.from_extensions)),
        ("model", shown(&role.model, model)),
        ("fallbackModels", shown(&role.fallback_models, |names| names.iter().map(|it| it.written.as_str()).collect())),
        ("thinking", shown(&role.effort, |effort| json!(effort.map(|effort| effort.to_string())))),
        ("prewalk", shown(&role.prewalk, model)),
        ("isolation", shown(&role.isolation, |isolation| json!(isolation.to_string()))),
        ("requests", plain(&role.max_requests)),
        ("toolCalls", plain(&role.max_tool_calls)),
        ("costUsd", plain(&role.max_cost_usd)),
        ("timeoutMs", plain(&role.timeout_ms)),
        ("skills", shown(&role.skills, skills)),
        ("spawn", plain(&role.spawn)),
        ("messaging", plain(&role.messaging)),
        ("gated", plain(&role.gated)),
        ("apply", plain(&role.apply)),
        ("check", plain(&role.check)),
        ("systemPromptMode", shown(&briefing.replaces_prompt, |it| json!(if *it { "replace" } else { "append" }))),
        ("inheritProjectContext", plain(&briefing.project_context)),
        ("inheritGlobalContext", plain(&briefing.global_context)),
        ("defaultContext", shown(&briefing.forks, |it| json!(if *it { "fork" } else { "fresh" }))),
        ("defaultReads", plain(&briefing.reads)),
        ("output", plain(&briefing.output)),
        ("memory", shown(&briefing.memory, |it| json!(it.as_ref().map(|it| format!("{}: {}", it.scope, it.path))))),
        ("advertise", plain(&role.advertise)),
    ]
}

/// Whether a value is worth showing, because it is unusual or a file sets it.
fn is_notable(key: &str, Shown { value, source }: &Shown) -> bool {
    let is_usually_on = matches!(key, "advertise" | "extensions" | "inheritProjectContext" | "inheritGlobalContext");
    let usual =
        [json!(null), json!(""), json!([]), json!("inherit"), json!("append"), json!("fresh"), json!(is_usually_on)];
    source.is_some() || matches!(key, "tools" | "model" | "thinking") || !usual.contains(value)
}

fn in_words(key: &str, value: &Value) -> String {
    match value {
        Value::Null if matches!(key, "model" | "thinking") => "the parent's".into(),
        Value::Null => "none".into(),
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) => text::list(items.iter().filter_map(Value::as_str)),
        Value::String(words) => text::one_line(words, 200),
        other => other.to_string(),
    }
}

fn short(Source { file, line }: &Source) -> String {
    let below = |dir: Option<PathBuf>| Path::new(file).strip_prefix(dir.filter(|dir| dir.parent().is_some())?).ok();
    let from_home = || below(std::env::home_dir()).map(|rest| Path::new("~").join(rest));
    let path = below(std::env::current_dir().ok()).map(Path::to_owned).or_else(from_home).unwrap_or(file.into());
    format!("{}{}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())
}
