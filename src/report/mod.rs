//! The one bounded view of a child, as JSON and as text. It reads bodies through `Contents`.

mod build;
mod check;
pub mod disposal;
pub mod event_line;
mod fit;
pub mod guidance;
pub mod outstanding;
pub mod phrases;
mod prose;
mod shape;
mod snapshot;
pub mod stored;
pub mod workflow;
mod workflow_events;
pub mod workspace;

use std::sync::Arc;

pub use build::{Facts, cause, outcome, report_parts, steer_status};
pub use check::{CheckReport, CheckStatus};
pub use fit::{MAX_REPORTS, Rendered, render};
pub use shape::*;
pub use snapshot::*;
pub use workspace::{Workspace, WorkspaceStatus};

use crate::events::{Body, Briefing, Launch, LaunchSpec, RunId, Spawnable, StoredSpec, Text};
use crate::journal::BodyFault;

pub trait Contents {
    fn body(&self, body: &Body) -> Result<Arc<str>, BodyFault>;

    /// A file that holds the whole report made of `parts`, if there can be one.
    fn report_file(&self, run: RunId, parts: &[Body]) -> Option<String>;

    /// The launch's spec. For a launch of the first release, this has only its tools, roles and notes.
    fn spec(&self, launch: &Launch) -> Result<LaunchSpec, BodyFault> {
        let lines = |text: &Text| self.text(text).lines().map(str::to_owned).collect::<Vec<_>>();
        match &launch.spec {
            StoredSpec::Body(body) => serde_json::from_str(&self.body(body)?).map_err(|_| BodyFault::Altered),
            StoredSpec::Format1 { tools, spawn, notes } => {
                let spawn = spawn.iter().flat_map(lines).map(|name| Spawnable { name, description: String::new() });
                let briefing = Briefing { tools: lines(tools), spawn: spawn.collect(), ..Briefing::default() };
                Ok(LaunchSpec { briefing, notes: notes.iter().flat_map(lines).collect(), ..LaunchSpec::default() })
            }
        }
    }

    /// Whether a file that a report would offer is still there.
    fn exists(&self, _path: &str) -> bool {
        true
    }

    /// The text, or a placeholder that says why it cannot be had.
    fn text(&self, text: &Text) -> String {
        match text {
            Text::Inline(content) => content.clone(),
            Text::Spilled(body) => self.body(body).map_or_else(|fault| format!("[{fault}]"), |text| text.to_string()),
        }
    }
}

/// Stands between the messages of one report.
pub const SEPARATOR: &str = "\n\n";
