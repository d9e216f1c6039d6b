//! `roles`, and the hidden commands through which the extension reads and changes configuration.

mod listing;
mod pi_models;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::listing::Listing;
use super::output::{DIM, Output};
use super::{Done, Verdict};
use crate::base::Refusal;
use crate::events::{CommandRules, Effort};
use crate::roles::{self, Choice, Overview, SessionFacts, UserDirs, shell};
use crate::settings::{Project, Trust};

#[derive(Args)]
pub struct ProjectOptions {
    /// Include this project's files, trusted as far as Pi's saved decisions say
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Trust the project, as Pi's own --approve does
    #[arg(long, requires = "project")]
    approve: bool,
    /// The extension writes the facts of its session to the standard input.
    #[arg(long, hide = true)]
    session: bool,
}

impl ProjectOptions {
    fn project(&self) -> Option<Project<'_>> {
        let trust = if self.approve { Trust::Explicit } else { Trust::ByDefault };
        self.project.as_deref().map(|dir| Project { dir, trust })
    }

    fn session(&self) -> Result<SessionFacts, Refusal> {
        if self.session { from_stdin() } else { Ok(SessionFacts { cwd: self.project.clone(), ..Default::default() }) }
    }
}

fn from_stdin<T: DeserializeOwned>() -> Result<T, Refusal> {
    let unreadable =
        |error| Refusal::invalid(format!("cannot read the input: {error}"), "only the extension writes it");
    serde_json::from_reader(std::io::stdin().lock()).map_err(unreadable)
}

#[derive(Deserialize)]
struct CommandToJudge {
    command: String,
    rules: Vec<CommandRules>,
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
    /// Judges the shell command on the standard input by the rules that come with it.
    #[command(hide = true)]
    MayRun,
}

#[derive(Clone, clap::ValueEnum)]
pub enum Field {
    Model,
    Thinking,
}

impl ForExtension {
    pub fn run(self, agent_dir: &Path, out: &Output) -> Done {
        let user = &UserDirs::of_this_process(agent_dir);
        match self {
            Self::Overview { project } => out.json(&Overview::read(user, project.project(), &project.session()?)),
            Self::MayRun => {
                let CommandToJudge { command, rules } = from_stdin()?;
                out.json(&shell::judge(&command, &rules));
            }
            Self::SetRole { project, role, field, value } => {
                let unchanged = |fact: String| Refusal::invalid(fact, "nothing was changed");
                let effort =
                    |level: String| level.parse::<Effort>().map_err(|_| unchanged(format!("unknown effort {level}")));
                let choice = match field {
                    Field::Model => Choice::Model(value),
                    Field::Thinking => Choice::Effort(value.map(effort).transpose()?),
                };
                roles::set_role(user, project.project(), &role, choice)
                    .map_err(|error| unchanged(error.to_string()))?;
            }
        }
        Ok(Verdict::Fine)
    }
}

pub fn run(agent_dir: &Path, options: &Options, out: &Output) -> Done {
    let existing = |path: &PathBuf| {
        let found = path.metadata().and_then(|_| std::path::absolute(path));
        found.map_err(|error| Refusal::not_found(format!("cannot use {}: {error}", path.display()), "check the path"))
    };
    let dir = options.project.project.as_ref().map(existing).transpose()?;
    let project = options.project.project().zip(dir.as_deref()).map(|(project, dir)| Project { dir, ..project });
    let files = options.files.iter().map(existing).collect::<Result<Vec<_>, _>>()?;
    let (mut session, mut unchecked) = (options.project.session()?, None);
    let listing = match roles::load_with(&UserDirs::of_this_process(agent_dir), project, &files) {
        Ok(config) => {
            let names_a_model = config.roles.all().flat_map(|(_, role)| role).any(|it| it.names_a_model());
            if names_a_model && session.models.is_none() {
                unchecked = pi_models::ask(agent_dir, project, &mut session).err();
            }
            Listing::of(&config, &session, &files)
        }
        Err(error) => Listing::of_broken_file(error),
    };
    if out.is_json {
        out.json(&listing);
    } else {
        listing.print(out);
        if let Some(why) = unchecked {
            out.text(DIM, format!("hint: models were not checked, as {why}; /subagents doctor in Pi checks them"));
        }
        if project.is_none() && files.is_empty() {
            out.text(DIM, "hint: --project DIR adds a project's roles");
        } else if project.is_some_and(|project| project.effective_trust(agent_dir) == Trust::Untrusted) {
            out.text(DIM, "hint: you told Pi not to trust this project, so it was not read; --approve reads it");
        }
    }
    Ok(if listing.has_problems() { Verdict::Findings } else { Verdict::Fine })
}
