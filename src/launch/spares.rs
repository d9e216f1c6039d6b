//! Resolves what a spare would be, before there is a task to resolve.

use std::path::{Path, PathBuf};

use super::{paths, tools, trust};
use crate::events::ProjectTrust;
use crate::protocol::Host;
use crate::settings::{self, Settings};

const SWITCH_VARIABLE: &str = "PI_SUBAGENT_WARM_START";

/// How a session's spares would be launched now.
pub struct SpareLaunch {
    pub dir: PathBuf,
    pub trust: ProjectTrust,
    /// The most that a child could be granted.
    pub tools: Vec<String>,
    pub max_running: u32,
}

impl SpareLaunch {
    /// `None` if there should be no spare. Whatever is wrong, the launch itself will say so.
    pub fn load(host: &Host, agent_dir: &Path) -> Option<Self> {
        Self::of(host, &settings::load(agent_dir, host.project()).ok()?)
    }

    pub(super) fn of(host: &Host, settings: &Settings) -> Option<Self> {
        let switch = host.env.get(SWITCH_VARIABLE).map(|value| value.trim().to_ascii_lowercase());
        if !settings.warm_start || matches!(switch.as_deref(), Some("0" | "false" | "off" | "no")) {
            return None;
        }
        Some(Self {
            dir: paths::directory(&host.cwd, host).ok()?,
            trust: trust::of_session(host),
            tools: host.all_tools.iter().filter(|tool| tools::is_plain(tool)).cloned().collect(),
            max_running: super::limits::within_descriptors(settings.limits.clone()).max_running,
        })
    }
}
