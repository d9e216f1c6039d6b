//! Finds the agent directory, and the journal that a name stands for.

use std::path::{Path, PathBuf};

use crate::journal::Layout;
use crate::rules::Refusal;
use crate::text;

pub const INSPECTOR: &str = "pi-sub-inspect";

/// How a command in a hint must begin, so that it works on `dir` when it is pasted.
pub fn program(name: &str, dir: &Path) -> String {
    match agent_dir(None) {
        Ok(default) if default == dir => name.into(),
        _ => format!("{name} --agent-dir {}", text::shell_word(&dir.to_string_lossy())),
    }
}

/// The command that repairs this journal, as the subject of a sentence. A repair looks only in an agent directory.
pub fn repair_of(layout: &Layout) -> String {
    const JOURNALS: &str = "subagents/journals";
    match layout.dir().parent().filter(|folder| folder.ends_with(JOURNALS)).and_then(|it| it.ancestors().nth(2)) {
        Some(dir) => format!("`{} audit --repair`", program(INSPECTOR, dir)),
        None => {
            let folder = agent_dir(None).unwrap_or_default().join(JOURNALS);
            format!("once it is moved into {}, `pi-sub-inspect audit --repair`", folder.display())
        }
    }
}

pub fn agent_dir(given: Option<&Path>) -> Result<PathBuf, Refusal> {
    let from_env = std::env::var_os("PI_CODING_AGENT_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let dir = given.map(Path::to_owned).or(from_env).unwrap_or_else(|| "~/.pi/agent".into());
    let dir = match (dir.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => dir,
    };
    match dir.canonicalize() {
        Ok(real) => Ok(real),
        // The default directory is missing because Pi has not run here yet, which is no mistake.
        Err(_) if given.is_none() => Ok(dir),
        Err(error) => Err(Refusal::not_found(format!("cannot use {}: {error}", dir.display()), "check --agent-dir")),
    }
}

pub fn unlistable(agent_dir: &Path, error: &std::io::Error) -> Refusal {
    Refusal::failed(
        format!("cannot read {}: {error}", agent_dir.display()),
        "check its permissions, or give --agent-dir",
    )
}

/// Returns the journals, latest first.
pub fn journals(agent_dir: &Path) -> Result<Vec<Layout>, Refusal> {
    let mut all = Layout::all(agent_dir).map_err(|error| unlistable(agent_dir, &error))?;
    let written = |layout: &Layout| layout.head().metadata().and_then(|metadata| metadata.modified()).ok();
    all.sort_by_cached_key(|layout| std::cmp::Reverse(written(layout)));
    Ok(all)
}

pub fn journal(name: Option<&str>, agent_dir: impl Fn() -> Result<PathBuf, Refusal>) -> Result<Layout, Refusal> {
    let name = name.unwrap_or_default();
    if let Some(layout) = Path::new(name).canonicalize().ok().map(Layout::new).filter(|layout| !layout.is_blank()) {
        return Ok(layout);
    }
    let agent_dir = agent_dir()?;
    let all = journals(&agent_dir)?;
    let list_them = format!("`{} list` shows the journals", program(INSPECTOR, &agent_dir));
    let wanted = name.trim().to_lowercase();
    let matching: Vec<_> = all.iter().filter(|layout| layout.key().to_lowercase().starts_with(&wanted)).collect();
    // Users can give two sessions the same id, which then stands for the later one.
    let exact = matching.iter().find(|layout| layout.session_id().to_lowercase() == wanted);
    match (exact, &matching[..]) {
        (Some(layout), _) | (None, [layout]) => Ok((*layout).clone()),
        (None, [latest, ..]) if wanted.is_empty() => Ok((*latest).clone()),
        (None, []) if wanted.is_empty() => Err(Refusal::not_found(
            format!("there is no journal in {}", agent_dir.display()),
            "a session gets one when it first delegates; for another agent directory, give --agent-dir",
        )),
        (None, []) => Err(Refusal::not_found(format!("no journal matches {:?}", text::one_line(name, 200)), list_them)),
        (None, several) => Err(Refusal::invalid(
            format!(
                "{name:?} matches {} journals: {}",
                several.len(),
                text::list(several.iter().take(5).map(|it| it.key()))
            ),
            format!("give more of the id; {list_them}"),
        )),
    }
}
