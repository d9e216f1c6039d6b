//! The `ps` command lists outstanding work.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use serde_json::json;

use super::sessions::{Sessions, is_in_project};
use super::{Context, Done, Verdict};
use crate::events::Timestamp;
use crate::inspect::output::{DIM, GOOD, NAME, PLAIN, WARNING};
use crate::inspect::table::{self, Align::*, cell};
use crate::report::outstanding::{SessionWork, Work};
use crate::report::phrases;
use crate::{clock, text};

#[derive(Args)]
pub struct Options {
    /// Also list work that was cut short, and changes that wait to be applied
    #[arg(long, short)]
    all: bool,
    /// Only the sessions of this directory
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    project: Option<PathBuf>,
}

pub fn run(Context { agent_dir, out }: &Context, Options { all, project }: &Options) -> Done {
    let mut sessions = Sessions::of(agent_dir)?.with_work(*all);
    sessions.retain_mut(|session| {
        session.work.retain(|work| *all || work.is_running());
        !session.work.is_empty() && project.as_ref().is_none_or(|dir| is_in_project(session.project.as_deref(), dir))
    });
    if out.is_json {
        out.json(&json!({ "sessions": sessions }));
    } else if sessions.is_empty() {
        out.text(DIM, if *all { "No work is outstanding." } else { "No subagent is running." });
    } else {
        let line = |session: &SessionWork, work: &Work| {
            let end = work.finished_at.map_or_else(clock::now, Timestamp);
            [
                cell(NAME, format!("{}:{}", session.session, work.handle)),
                cell(if work.is_running() { GOOD } else { WARNING }, work.status),
                cell(PLAIN, text::duration(end.since(Timestamp(work.started_at)))),
                cell(PLAIN, phrases::dollars(work.cost)),
                cell(DIM, session.project.as_deref().unwrap_or_default()),
                cell(PLAIN, &work.title),
            ]
        };
        let rows = sessions.iter().flat_map(|session| session.work.iter().map(move |work| line(session, work)));
        let columns =
            [("HANDLE", Left), ("STATE", Left), ("TIME", Right), ("COST", Right), ("PROJECT", Left), ("TASK", Left)];
        table::print(out, "", columns, rows.collect());
    }
    Ok(Verdict::Success)
}
