//! A launch as the first release stored it. It is only read, and becomes a `Launch` as the view is built.

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PositionalLaunch {
    pub prompt: Body,
    pub title: String,
    pub cwd: Text,
    pub tools: Text,
    pub extensions: Text,
    pub model: Text,
    pub effort: Option<Effort>,
    pub conversation: Conversation,
    pub origin: Origin,
    pub role: Option<String>,
    pub name: Option<String>,
    pub toolset: Toolset,
    pub briefing: PositionalBriefing,
    pub limits: TaskLimits,
    pub policy: Policy,
    pub team: Team,
    pub isolation: Isolation,
    pub gated: bool,
    pub fingerprint: Hash,
    pub inline_bytes: u32,
    pub trust_project: bool,
    pub wake: bool,
    pub detach: bool,
    pub startup_timeout_ms: u64,
    pub execution_timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PositionalBriefing {
    pub instructions: Option<Body>,
    pub recap: Option<Body>,
    pub skills: Option<Text>,
    pub result_schema: Option<Body>,
    pub remarks: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Team {
    pub lead: Option<Handle>,
    pub depth: u32,
    pub spawn: Option<Text>,
    pub messaging: bool,
}

impl PositionalLaunch {
    pub(super) fn bodies(&self) -> Vec<Body> {
        let PositionalBriefing { instructions, recap, skills, result_schema, remarks } = &self.briefing;
        let models = [&self.policy.fallback, &self.policy.prewalk].into_iter().flatten().map(|model| &model.id);
        let texts = [&self.cwd, &self.tools, &self.extensions, &self.model].into_iter().chain(models);
        let texts =
            texts.chain(self.conversation.file()).chain([skills, remarks, &self.team.spawn].into_iter().flatten());
        [Some(self.prompt), *instructions, *recap, *result_schema].into_iter().flatten().chain(cited(texts)).collect()
    }
}

impl From<PositionalLaunch> for Launch {
    fn from(old: PositionalLaunch) -> Self {
        Self {
            owner: old.team.lead.map_or(Owner::Client, Owner::Lead),
            prompt: old.prompt,
            title: old.title,
            spec: StoredSpec::Format1 { tools: old.tools, spawn: old.team.spawn, notes: old.briefing.remarks },
            background: old.briefing.recap,
            result_schema: old.briefing.result_schema,
            cwd: old.cwd,
            model: old.model,
            effort: old.effort,
            conversation: old.conversation,
            origin: old.origin,
            role: old.role,
            name: old.name,
            toolset: old.toolset,
            limits: old.limits,
            policy: old.policy,
            depth: old.team.depth,
            messaging: old.team.messaging,
            isolation: old.isolation,
            gated: old.gated,
            fingerprint: old.fingerprint,
            inline_bytes: old.inline_bytes,
            wake: old.wake,
            delivers_report: old.toolset != Toolset::Native,
            detach: old.detach,
            startup_timeout_ms: old.startup_timeout_ms,
            execution_timeout_ms: old.execution_timeout_ms,
            ..Self::default()
        }
    }
}
