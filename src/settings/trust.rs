//! How far a project's files are trusted.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::document;

/// Follows whatever was held back from a project that is trusted only by default.
pub const HOW_TO_TRUST: &str = "to allow it, run /trust in Pi, choose Trust and restart Pi; or start Pi with --approve";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Trust {
    /// The project's files are not read.
    #[default]
    Untrusted,
    /// Pi trusts the project only because it found nothing to ask about. It may add roles and instructions.
    ByDefault,
    /// The user decided: by `--approve`, a saved decision, a setting, or an answer to Pi's question.
    Explicit,
}

#[derive(Clone, Copy, Debug)]
pub struct Project<'a> {
    /// The parent's working directory.
    pub dir: &'a Path,
    pub trust: Trust,
}

impl Project<'_> {
    /// The trust that counts. A decision saved in Pi's `trust.json` takes the place of trust by default.
    pub fn effective_trust(&self, agent_dir: &Path) -> Trust {
        match self.trust {
            Trust::ByDefault => match saved_decision(agent_dir, self.dir) {
                Some(true) => Trust::Explicit,
                Some(false) => Trust::Untrusted,
                None => Trust::ByDefault,
            },
            decided => decided,
        }
    }
}

/// The nearest decision at or above `dir`. Pi's lock is not taken, because a starting Pi fails while another process
/// holds it. A file that is caught half written does not parse, and so grants nothing.
pub(super) fn saved_decision(agent_dir: &Path, dir: &Path) -> Option<bool> {
    let text = document::legible_part(&std::fs::read(agent_dir.join("trust.json")).ok()?);
    let decisions: BTreeMap<String, Option<bool>> = serde_json::from_str(&text).ok()?;
    dir.canonicalize().ok()?.ancestors().find_map(|dir| *decisions.get(dir.to_str()?)?)
}
