//! Asks Pi which models it has. They depend on logins and extensions, which only Pi can judge.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::roles::SessionFacts;
use crate::settings::{Project, Trust, document};

/// Fills in the models, and the one that a new session would start on. The error says why that failed.
pub fn ask(agent_dir: &Path, project: Option<Project>, session: &mut SessionFacts) -> Result<(), String> {
    let trusted = project.filter(|project| project.effective_trust(agent_dir) == Trust::Explicit);
    let mut pi = Command::new("pi");
    pi.args(["--offline", if trusted.is_some() { "--approve" } else { "--no-approve" }, "--list-models"]);
    pi.env("PI_CODING_AGENT_DIR", agent_dir).env("NO_COLOR", "1").stdin(Stdio::null());
    pi.current_dir(trusted.map_or(Path::new("."), |project| project.dir));
    let output = pi.output().map_err(|error| format!("pi could not be run ({error})"))?;
    if !output.status.success() {
        return Err("pi --list-models failed".into());
    }
    let table = String::from_utf8_lossy(&output.stdout);
    let rows = table.lines().skip_while(|line| !line.starts_with("provider ")).skip(1);
    // Two spaces part the columns. An id may hold a single one.
    let model = |row: &str| {
        let mut cells = row.split("  ").map(str::trim).filter(|cell| !cell.is_empty());
        Some(format!("{}/{}", cells.next()?, cells.next()?))
    };
    session.models = Some(rows.filter_map(model).collect());
    let settings = document::legible_part(&std::fs::read(agent_dir.join("settings.json")).unwrap_or_default());
    let settings: serde_json::Value = serde_json::from_str(&settings).unwrap_or_default();
    let default = settings["defaultProvider"].as_str().zip(settings["defaultModel"].as_str());
    session.model = default.map(|(provider, id)| format!("{provider}/{id}"));
    Ok(())
}
