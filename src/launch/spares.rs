//! Resolves what a spare would be, before there is a task to resolve.

use std::path::Path;
use std::sync::Arc;

use super::{paths, tools, trust};
use crate::executor::{Invocation, SpareSpec};
use crate::protocol::Host;
use crate::settings::{self, Settings};

const SWITCH_VARIABLE: &str = "PI_SUBAGENT_WARM_START";

/// What a session's spares should be now.
#[derive(Clone)]
pub struct SparePolicy {
    pub spec: Arc<SpareSpec>,
    pub max_running: u32,
}

impl SparePolicy {
    /// `None` if there should be no spare. Whatever is wrong, the launch itself will say so.
    pub fn load(host: &Host, agent_dir: &Path) -> Option<Self> {
        Self::of(host, agent_dir, &settings::load(agent_dir, host.project()).ok()?)
    }

    pub(super) fn of(host: &Host, agent_dir: &Path, settings: &Settings) -> Option<Self> {
        let switch = host.env.get(SWITCH_VARIABLE).map(|value| value.trim().to_ascii_lowercase());
        if !settings.warm_start || matches!(switch.as_deref(), Some("0" | "false" | "off" | "no")) {
            return None;
        }
        let (cwd, model) = (paths::directory(&host.cwd, host).ok()?, host.model.clone().unwrap_or_default());
        let spec = SpareSpec::new(
            Invocation::new(host, agent_dir, cwd, trust::of_session(host), &model),
            host.all_tools.iter().filter(|tool| tools::is_plain(tool)).cloned().collect(),
            host.models.iter().map(|model| model.id.clone()).collect(),
            model,
        )?;
        Some(Self { spec: Arc::new(spec), max_running: settings.limits.max_running })
    }
}
