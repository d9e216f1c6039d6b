//! Resolves what a spare would be, before there is a task to resolve.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{paths, tools};
use crate::executor::{Invocation, SpareSpec};
use crate::protocol::Host;
use crate::roles;
use crate::settings::Settings;

const SWITCH_VARIABLE: &str = "PI_SUBAGENT_WARM_START";

/// What a session's spares should be now.
#[derive(Clone)]
pub struct Warmth {
    pub spec: Arc<SpareSpec>,
    pub max_running: u32,
}

/// For a child of the session itself, in a project that it was not told to trust.
pub(super) fn invocation(host: &Host, agent_dir: &Path, cwd: PathBuf) -> Invocation {
    Invocation {
        node: host.node.clone().into(),
        cli: host.cli.clone(),
        agent_dir: agent_dir.to_owned(),
        env: host.env.clone(),
        cwd,
        extensions: [&host.probe_extension].into_iter().chain(&host.extensions).cloned().collect(),
        depth: 1,
        trust_project: false,
    }
}

impl Warmth {
    /// `None` if there should be no spare. Whatever is wrong, the launch itself will say so.
    pub fn load(host: &Host, agent_dir: &Path) -> Option<Self> {
        let config = roles::load(agent_dir, host.project()).ok()?;
        Self::of(host, agent_dir, &config.settings)
    }

    pub(super) fn of(host: &Host, agent_dir: &Path, settings: &Settings) -> Option<Self> {
        let switch = host.env.get(SWITCH_VARIABLE).map(|value| value.trim().to_ascii_lowercase());
        if !settings.warm_start || matches!(switch.as_deref(), Some("0" | "false" | "off" | "no")) {
            return None;
        }
        let spec = SpareSpec::new(
            invocation(host, agent_dir, paths::directory(&host.cwd, host).ok()?),
            host.all_tools.iter().filter(|tool| tools::is_plain(tool)).cloned().collect(),
            host.models.iter().map(|model| model.id.clone()).collect(),
            host.model.clone().unwrap_or_default(),
        )?;
        Some(Self { spec: Arc::new(spec), max_running: settings.limits.max_running })
    }
}
