//! `roles`, and the two hidden commands through which the extension reads and changes configuration.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};

use super::output::{BAD, DIM, NAME, Output, PLAIN, WARNING, span};
use super::table::{self, Align, cell};
use super::{Done, Verdict};
use crate::events::Effort;
use crate::roles::{self, Choice, Config, Overview, Role, Skills};
use crate::rules::Refusal;
use crate::settings::{HOW_TO_TRUST, ModelName, Problem, Project, Sourced, Trust};
use crate::text;

#[derive(Args)]
pub struct ProjectOptions {
    /// Include this project's files, trusted as far as Pi's saved decisions say
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Trust the project, as Pi's own --approve does
    #[arg(long, requires = "project")]
    approve: bool,
}

impl ProjectOptions {
    fn project(&self) -> Option<Project<'_>> {
        let trust = if self.approve { Trust::Explicit } else { Trust::ByDefault };
        self.project.as_deref().map(|dir| Project { dir, trust })
    }
}

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    project: ProjectOptions,
    /// Check only these agent files, folders of them, or settings files, read after your own
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Subcommand)]
pub enum ForExtension {
    #[command(hide = true)]
    Overview {
        #[command(flatten)]
        project: ProjectOptions,
    },
    /// Without a value, resets the model or effort.
    #[command(hide = true)]
    SetRole {
        #[command(flatten)]
        project: ProjectOptions,
        role: String,
        field: Field,
        value: Option<String>,
    },
}

#[derive(Clone, clap::ValueEnum)]
pub enum Field {
    Model,
    Thinking,
}

impl ForExtension {
    pub fn run(self, agent_dir: &Path, out: &Output) -> Done {
        match self {
            Self::Overview { project } => out.json(&Overview::read(agent_dir, project.project())),
            Self::SetRole { project, role, field, value } => {
                let unchanged = |fact: String| Refusal::invalid(fact, "nothing was changed");
                let effort =
                    |level: String| level.parse::<Effort>().map_err(|_| unchanged(format!("unknown effort {level}")));
                let choice = match field {
                    Field::Model => Choice::Model(value),
                    Field::Thinking => Choice::Effort(value.map(effort).transpose()?),
                };
                roles::set_role(agent_dir, project.project(), &role, choice)
                    .map_err(|error| unchanged(error.to_string()))?;
            }
        }
        Ok(Verdict::Fine)
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    roles: Vec<Listed>,
    ignored: Vec<Problem>,
    held_back: Vec<Problem>,
    problems: Vec<Problem>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Listed {
    name: String,
    aliases: Vec<String>,
    /// Says why the role cannot be used. It then has no values.
    unusable: Option<Problem>,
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

pub fn run(agent_dir: &Path, options: &Options, out: &Output) -> Done {
    let existing = |path: &PathBuf| {
        let found = path.metadata().and_then(|_| std::path::absolute(path));
        found.map_err(|error| Refusal::not_found(format!("cannot use {}: {error}", path.display()), "check the path"))
    };
    let dir = options.project.project.as_ref().map(existing).transpose()?;
    let project = options.project.project().zip(dir.as_deref()).map(|(project, dir)| Project { dir, ..project });
    let files = options.files.iter().map(existing).collect::<Result<Vec<_>, _>>()?;
    let listing = match roles::load_with(agent_dir, project, &files) {
        Ok(config) => list(config, &files),
        Err(error) => Listing { problems: vec![error], ..Listing::default() },
    };
    if out.is_json {
        out.json(&listing);
    } else {
        print(&listing, out);
        if project.is_none() && files.is_empty() {
            out.text(DIM, "hint: --project DIR adds a project's roles");
        } else if project.is_some_and(|project| project.effective_trust(agent_dir) == Trust::Untrusted) {
            out.text(DIM, "hint: you told Pi not to trust this project, so it was not read; --approve reads it");
        }
    }
    Ok(if listing.problems.is_empty() { Verdict::Fine } else { Verdict::Findings })
}

fn list(config: Config, files: &[PathBuf]) -> Listing {
    let mut held_back: Vec<_> = config.all_held_back().cloned().collect();
    let Config { roles, mut problems, mut ignored, .. } = config;
    let is_asked = |file: &Path| files.is_empty() || files.iter().any(|asked| file.starts_with(asked));
    let shown = roles.all().filter(|(name, _)| files.is_empty() || roles.files_of(name).any(is_asked));
    let listed = shown.map(|(name, role)| Listed {
        name: name.to_owned(),
        aliases: roles.aliases_of(name).map(str::to_owned).collect(),
        unusable: role.err().cloned(),
        values: role.map(values).unwrap_or_default(),
    });
    let roles: Vec<_> = listed.collect();
    let spoils_one = |problem: &Problem| roles.iter().any(|role| role.unusable.as_ref() == Some(problem));
    problems.retain(|problem| is_asked(problem.file.as_ref()) || spoils_one(problem));
    ignored.retain(|problem| is_asked(problem.file.as_ref()));
    held_back.retain(|problem| is_asked(problem.file.as_ref()));
    Listing { roles, ignored, held_back, problems }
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
    vec![
        ("description", plain(&role.description)),
        ("instructions", plain(&role.instructions)),
        ("tools", shown(&role.tools.allowed, |_| role.tools.granted().collect())),
        ("disallowedTools", plain(&role.tools.disallowed)),
        ("readonly", plain(&role.tools.readonly)),
        ("extensions", plain(&role.tools.from_extensions)),
        ("model", shown(&role.model, model)),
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
        ("advertise", plain(&role.advertise)),
    ]
}

fn print(listing: &Listing, out: &Output) {
    for Listed { name, aliases, unusable, values } in &listing.roles {
        let also = if aliases.is_empty() { String::new() } else { format!(" (also {})", text::list(aliases)) };
        out.line([span(NAME, name), span(DIM, also)]);
        unusable.iter().for_each(|problem| out.text(BAD, format!("  cannot be used: {problem}")));
        let rows = values.iter().filter(|(key, shown)| is_notable(key, shown)).map(|(key, Shown { value, source })| {
            [
                cell(PLAIN, key),
                cell(DIM, source.as_ref().map_or("built in".into(), short)),
                cell(PLAIN, in_words(key, value)),
            ]
        });
        table::print(out, "  ", [("", Align::Left); 3], rows.collect());
        out.blank();
    }
    listing.ignored.iter().for_each(|ignored| out.line([span(WARNING, "ignored: "), span(PLAIN, ignored)]));
    listing.held_back.iter().for_each(|held| out.line([span(WARNING, "held back: "), span(PLAIN, held)]));
    if !listing.held_back.is_empty() {
        out.text(DIM, format!("hint: Pi never asked you about this project; {HOW_TO_TRUST}"));
    }
    listing.problems.iter().for_each(|problem| out.line([span(BAD, "problem: "), span(PLAIN, problem)]));
    if listing.problems.is_empty() {
        out.text(PLAIN, "No problems.");
    }
}

/// Whether a value is worth showing, because it is unusual or a file sets it.
fn is_notable(key: &str, Shown { value, source }: &Shown) -> bool {
    let usual = [json!(null), json!(""), json!([]), json!("inherit"), json!(matches!(key, "advertise" | "extensions"))];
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
