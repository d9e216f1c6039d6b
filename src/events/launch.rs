//! What a child was asked to do, with every default resolved.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
use ts_rs::TS;

use super::{Body, Handle, Hash, Isolation, StepId, SwitchReason, TaskLimits, Text, cited};

/// What the rules need to know about a launch. The rest is in its `LaunchSpec`.
///
/// Unlike the other events it is stored as JSON, so it can gain a field without a new event. The field's default must
/// mean what launches did before it, and is left out when written, so that the sample journal keeps its bytes.
/// The structs inside it are shared with format 1, and stay frozen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Launch {
    pub owner: Owner,
    pub prompt: Body,
    /// The prompt's first words; empty when the prompt must stay off the disk.
    pub title: String,
    /// The caller's short title for it, if it gave one and the prompt may be stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub spec: StoredSpec,
    /// What the child starts from besides its prompt: a summary, or the session entries of a copied conversation.
    pub background: Option<Body>,
    pub result_schema: Option<Body>,
    pub cwd: Text,
    /// `provider/model-id`.
    pub model: Text,
    /// `None` leaves the choice to the child's own Pi settings.
    pub effort: Option<Effort>,
    pub conversation: Conversation,
    pub origin: Origin,
    pub role: Option<String>,
    /// What the caller calls it, where a toolset has names.
    pub name: Option<String>,
    /// The tools that its caller has, in whose words it is reported.
    pub toolset: Toolset,
    pub limits: TaskLimits,
    /// The limits that its role sets, which no call can raise.
    pub role_limits: TaskLimits,
    pub policy: Policy,
    /// The models to continue on after a provider's failure, in order. The one in `policy` comes after them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fallback_models: Vec<ModelChoice>,
    /// Identifies the notes about its role's files, if it was the first launch of its owner to carry them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_notes: Option<Hash>,
    /// Whether its result names a file with its report, even if that is shown in full.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub saves_report: bool,
    /// 1 for the session's own children.
    pub depth: u32,
    pub messaging: bool,
    pub isolation: Isolation,
    pub gated: bool,
    /// Equal for launches with the same task, role, model and directory.
    pub fingerprint: Hash,
    /// How much of its report a tool result may hold.
    pub inline_bytes: u32,
    /// Whether its end starts a turn in an idle parent. `rules/notices.rs` has the exceptions.
    pub wake: bool,
    /// Whether the notice of its end carries its report, rather than only its handle.
    pub delivers_report: bool,
    pub detach: bool,
    pub startup_timeout_ms: u64,
    pub execution_timeout_ms: Option<u64>,
    /// How long it may wait for usage limits in all.
    pub max_usage_wait_ms: u64,
}

/// Who launched a child. The owner decides how long it lives, whether it may be queued, and who collects its report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    /// The client that its `Admitted` event names.
    #[default]
    Client,
    Lead(Handle),
    Workflow(StepId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StoredSpec {
    /// A `LaunchSpec` as JSON.
    Body(Body),
    /// The first release stored no spec. These texts, with one item a line, are what reports still need of it.
    Format1 { tools: Text, spawn: Option<Text>, notes: Option<Text> },
}

impl Default for StoredSpec {
    fn default() -> Self {
        Self::Body(Body::default())
    }
}

/// Stores a launch as one JSON string inside a bincode event.
pub(super) mod as_json {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<S: Serializer>(launch: &impl Serialize, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&serde_json::to_string(launch).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: de::DeserializeOwned>(from: D) -> Result<T, D::Error> {
        serde_json::from_str(&String::deserialize(from)?).map_err(de::Error::custom)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Conversation {
    #[default]
    Unsaved,
    New {
        file: Text,
    },
    Resumed {
        file: Text,
    },
    /// Begins as a private copy of another.
    Copied {
        file: Text,
    },
}

/// Which tools the model is offered: our own, or those of another subagent package.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Toolset {
    #[default]
    Native,
    Roles,
    Delegate,
    Codex,
}

/// What the child knows besides its task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    #[default]
    Fresh,
    /// A saved conversation, and the child that last had it if that is one of this journal's.
    Session(Option<Handle>),
    Summary(Handle),
    /// The parent's conversation.
    Fork,
}

/// What is done for a running child without anyone asking.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub retries: u32,
    pub fallback: Option<ModelChoice>,
    pub prewalk: Option<ModelChoice>,
    pub reminder_interval_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelChoice {
    pub id: Text,
    pub effort: Option<Effort>,
}

impl Launch {
    /// A record's 4 KiB, less its frame and the rest of the `Admitted` event.
    const MAX_JSON_BYTES: usize = 3900;

    /// The child that launched it, if the session did not.
    pub fn lead(&self) -> Option<Handle> {
        match self.owner {
            Owner::Client | Owner::Workflow(_) => None,
            Owner::Lead(lead) => Some(lead),
        }
    }

    /// The workflow step that it works on.
    pub fn step(&self) -> Option<StepId> {
        if let Owner::Workflow(step) = self.owner { Some(step) } else { None }
    }

    /// Its texts are bounded, so only a great many characters that JSON escapes can make it too large.
    pub fn fits_in_event(&self) -> bool {
        serde_json::to_vec(self).is_ok_and(|json| json.len() <= Self::MAX_JSON_BYTES)
    }

    /// The models that it may switch to for `reason`, in order.
    pub fn models_for(&self, reason: SwitchReason) -> Vec<&ModelChoice> {
        match reason {
            SwitchReason::Fallback => self.fallback_models.iter().chain(&self.policy.fallback).collect(),
            SwitchReason::Prewalk => self.policy.prewalk.iter().collect(),
        }
    }

    /// The child that this one continues.
    pub fn follows(&self) -> Option<Handle> {
        match self.origin {
            Origin::Session(earlier) => earlier,
            Origin::Summary(earlier) => Some(earlier),
            Origin::Fresh | Origin::Fork => None,
        }
    }

    /// The child whose counters this one goes on with. A delegated follow-up is a new assignment, and has its own.
    pub fn counts_from(&self) -> Option<Handle> {
        self.follows().filter(|_| !matches!((self.toolset, self.origin), (Toolset::Delegate, Origin::Summary(_))))
    }

    pub(super) fn bodies(&self) -> Vec<Body> {
        let models = [&self.policy.fallback, &self.policy.prewalk].into_iter().flatten();
        let models = models.chain(&self.fallback_models).map(|model| &model.id);
        let texts = [&self.cwd, &self.model].into_iter().chain(models).chain(self.conversation.file());
        let spec = match &self.spec {
            StoredSpec::Body(spec) => vec![*spec],
            StoredSpec::Format1 { tools, spawn, notes } => cited([tools].into_iter().chain(spawn).chain(notes)),
        };
        let own = [Some(self.prompt), self.background, self.result_schema].into_iter().flatten();
        own.chain(spec).chain(cited(texts)).collect()
    }
}

impl Conversation {
    pub fn file(&self) -> Option<&Text> {
        match self {
            Self::Unsaved => None,
            Self::New { file } | Self::Resumed { file } | Self::Copied { file } => Some(file),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Effort {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}
