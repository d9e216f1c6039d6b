//! Resolves a launch against the parent, the settings and the disk, ahead of any decision.

use std::io;
use std::path::{Path, PathBuf};

use super::arguments::{LaunchArguments, quoted};
use super::resume::{self, Earlier};
use super::wire::Host;
use crate::events::{Conversation, Effort, Keeping, Launch, Limits, RunId};
use crate::executor::Plan;
use crate::journal::{Bodies, Layout};
use crate::rules::Refusal;
use crate::{settings, text};

const TOOL: &str = "subagent";
const DEFAULT_TOOLS: [&str; 9] =
    ["read", "grep", "find", "ls", "web_search", "web_fetch", "web_research", "resolve-library-id", "query-docs"];

pub struct Resolved {
    pub run: RunId,
    pub launch: Launch,
    pub plan: Plan,
    pub limits: Limits,
}

pub enum Halt {
    Refused(Refusal),
    /// The user must first agree to trust this directory.
    Untrusted(PathBuf),
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

pub struct Context {
    pub agent_dir: PathBuf,
    pub bodies: Bodies,
    pub parent_pid: Option<i32>,
    /// The child that `resume` names, if it names one.
    pub earlier: Option<Earlier>,
}

pub fn resolve(args: LaunchArguments, host: Host, context: Context) -> Result<Resolved, Halt> {
    let Context { agent_dir, bodies, parent_pid, earlier } = context;
    let settings::Config { settings, .. } =
        settings::load(&agent_dir, None).map_err(|error| Refusal::new(error.to_string(), "correct that file"))?;
    let run = RunId(uuid::Uuid::new_v4());
    let tools = tools(args.tools, &host)?;
    let (model, effort) = model(args.model, args.effort, &host)?;
    let cwd =
        directory(args.cwd.as_ref().or(earlier.as_ref().map(|earlier| &earlier.cwd)).unwrap_or(&host.cwd), &host)?;
    let session_file = match &args.resume {
        Some(name) => {
            let file = earlier.as_ref().map_or_else(|| absolute(name, &host), |earlier| earlier.session_file.clone());
            Some(resume::check(&file, &cwd, host.session_file.as_deref())?)
        }
        None => args.persist.then(|| Layout::sessions(&agent_dir).join(format!("{run}.jsonl"))),
    };
    let can_detach = session_file.is_some() && host.session_file.is_some();
    if args.detach == Some(true) && !can_detach {
        let fact = "detach needs both this session and the subagent's to be saved";
        return Err(Refusal::new(fact, "leave detach out, or use neither persist: false nor --no-session").into());
    }
    let is_trusted =
        |dirs: &Vec<String>| dirs.iter().any(|dir| Path::new(dir).canonicalize().is_ok_and(|dir| dir == cwd));
    if args.trust_project && !host.trusted_dirs.as_ref().is_none_or(is_trusted) {
        return Err(Halt::Untrusted(cwd));
    }
    let store = || {
        let path = |path: &Path| bodies.put_text(&path.display().to_string());
        Ok(Launch {
            prompt: bodies.put(&args.prompt, if args.persist { Keeping::OnDisk } else { Keeping::InMemory })?,
            title: if args.persist { text::one_line(&args.prompt, 100) } else { String::new() },
            cwd: path(&cwd)?,
            tools: bodies.put_text(&tools.join("\n"))?,
            extensions: bodies.put_text(&host.extensions.join("\n"))?,
            model: bodies.put_text(&model)?,
            effort,
            conversation: match (&session_file, &args.resume) {
                (None, _) => Conversation::Unsaved,
                (Some(file), None) => Conversation::New { file: path(file)? },
                (Some(file), Some(_)) => Conversation::Resumed { file: path(file)?, from: earlier.map(|it| it.handle) },
            },
            trust_project: args.trust_project,
            wake: args.wake.unwrap_or(settings.wake),
            detach: args.detach.unwrap_or(settings.detach) && can_detach,
            startup_timeout_ms: args.startup_timeout_ms,
            execution_timeout_ms: args.execution_timeout_ms,
        })
    };
    let launch = store().map_err(unwritable)?;
    let plan = Plan {
        node: host.node.into(),
        cli: host.cli,
        agent_dir,
        env: host.env,
        cwd,
        extensions: [vec![host.probe_extension], host.extensions].concat(),
        unselected_tools: host.all_tools.into_iter().filter(|tool| !tools.contains(tool) && is_plain(tool)).collect(),
        tools,
        model,
        effort,
        session_file,
        trust_project: args.trust_project,
        parent_pid,
    };
    Ok(Resolved { run, launch, plan, limits: settings.limits })
}

pub fn unwritable(error: io::Error) -> Refusal {
    Refusal::new(
        format!("cannot write to the journal: {error}"),
        "nothing was done; free some disk space and try again",
    )
}

/// Pi's tool flags read these characters as separators, patterns and edits.
fn is_plain(tool: &str) -> bool {
    !tool.contains([',', '*', '\n']) && !tool.starts_with(['+', '-'])
}

fn tools(asked: Option<Vec<String>>, host: &Host) -> Result<Vec<String>, Refusal> {
    let Some(asked) = asked else {
        return Ok(host.active_tools.iter().filter(|tool| DEFAULT_TOOLS.contains(&tool.as_str())).cloned().collect());
    };
    let mut offered: Vec<_> = host.active_tools.iter().chain(&host.callable_tools).map(String::as_str).collect();
    offered.retain(|tool| *tool != TOOL && is_plain(tool));
    offered.sort_unstable();
    offered.dedup();
    let mut tools = Vec::new();
    for tool in asked.iter().map(|tool| tool.trim()).filter(|tool| !tool.is_empty()) {
        if tool == TOOL {
            return Err(Refusal::new("a subagent cannot have the subagent tool", "leave it out: subagents are leaves"));
        }
        if !offered.contains(&tool) {
            let hint = format!("choose from {}", text::nearest(tool, offered, 24));
            return Err(Refusal::new(format!("the tool {} is not available in this session", quoted(tool)), hint));
        }
        if !tools.iter().any(|chosen| chosen == tool) {
            tools.push(tool.to_owned());
        }
    }
    Ok(tools)
}

fn model(asked: Option<String>, effort: Option<Effort>, host: &Host) -> Result<(String, Option<Effort>), Refusal> {
    let choices = |wanted: &str| {
        let choices = text::nearest(wanted, host.models.iter().map(|model| model.id.as_str()), 12);
        format!("give an exact provider/model-id, or leave model out; available: {choices}")
    };
    let id = asked.map(|id| id.trim().to_owned()).or_else(|| host.model.clone());
    let id = id.ok_or_else(|| Refusal::new("this session has no model to pass on", choices("")))?;
    let is_parents = host.model.as_ref() == Some(&id);
    match (host.models.iter().find(|model| model.id == id), effort) {
        (None, _) if !is_parents => Err(Refusal::new(format!("unknown model {}", quoted(&id)), choices(&id))),
        (Some(model), Some(effort)) if !model.efforts.contains(&effort.to_string()) => Err(Refusal::new(
            format!("{id} does not support thinking {effort}"),
            format!("use one of {}, or leave thinking out", text::list(&model.efforts)),
        )),
        _ => Ok((id, effort.or_else(|| host.thinking.as_ref().filter(|_| is_parents)?.parse().ok()))),
    }
}

fn absolute(path: &str, host: &Host) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), host.env.get("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => Path::new(&host.cwd).join(path),
    }
}

/// Resolved once, so that a link which changes later cannot move the child.
fn directory(path: &str, host: &Host) -> Result<PathBuf, Refusal> {
    let given = absolute(path, host);
    let resolved = given.canonicalize().and_then(|dir| match dir.to_str() {
        None => Err(io::Error::other("its real path is not UTF-8")),
        Some(_) if !dir.is_dir() => Err(io::ErrorKind::NotADirectory.into()),
        Some(_) => Ok(dir),
    });
    resolved.map_err(|error| {
        let shown = text::clip(&given.display().to_string(), 1000);
        Refusal::new(format!("cannot use {shown} as cwd: {error}"), "give an existing directory, or leave cwd out")
    })
}
