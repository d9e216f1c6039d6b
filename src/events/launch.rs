//! What a child was asked to do, with every default resolved.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::{Body, Handle, Hash, Isolation, TaskLimits, Text, cited};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub prompt: Body,
    /// The prompt's first words; empty when the prompt must stay off the disk.
    pub title: String,
    pub cwd: Text,
    /// The allowlist, one name a line.
    pub tools: Text,
    /// The parent's `-e` extensions, one a line.
    pub extensions: Text,
    /// `provider/model-id`.
    pub model: Text,
    /// `None` leaves the choice to the child's own Pi settings.
    pub effort: Option<Effort>,
    pub conversation: Conversation,
    pub origin: Origin,
    pub role: Option<String>,
    /// What the caller calls it, where a toolset has names.
    pub name: Option<String>,
    pub spelling: Spelling,
    pub briefing: Briefing,
    pub limits: TaskLimits,
    pub policy: Policy,
    pub team: Team,
    pub isolation: Isolation,
    pub gated: bool,
    /// Equal for launches with the same task, role, model and directory.
    pub fingerprint: Hash,
    /// How much of its report a tool result may hold.
    pub inline_bytes: u32,
    pub trust_project: bool,
    pub wake: bool,
    pub detach: bool,
    pub startup_timeout_ms: u64,
    pub execution_timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Conversation {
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

/// The tools that its caller has, in whose words it is reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spelling {
    #[default]
    Native,
    Roles,
    Delegate,
    Codex,
}

/// What the child knows besides its task.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Fresh,
    /// A saved conversation, and the child that last had it if that is one of this journal's.
    Session(Option<Handle>),
    Summary(Handle),
    /// The parent's conversation.
    Fork,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Briefing {
    /// Added to the child's system prompt.
    pub instructions: Option<Body>,
    /// Sent ahead of the task.
    pub recap: Option<Body>,
    /// The only skills it is shown, one path a line. `None` leaves it those of its own Pi.
    pub skills: Option<Text>,
    pub result_schema: Option<Body>,
    /// What the caller should know of how the launch was resolved, one a line.
    pub remarks: Option<Text>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Team {
    /// The child that launched it; `None` if the session did.
    pub lead: Option<Handle>,
    /// 1 for the session's own children.
    pub depth: u32,
    /// The roles it may launch, one a line.
    pub spawn: Option<Text>,
    pub messaging: bool,
}

impl Launch {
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
        self.follows().filter(|_| !matches!((self.spelling, self.origin), (Spelling::Delegate, Origin::Summary(_))))
    }

    pub(super) fn bodies(&self) -> Vec<Body> {
        let Briefing { instructions, recap, skills, result_schema, remarks } = &self.briefing;
        let models = [&self.policy.fallback, &self.policy.prewalk].into_iter().flatten().map(|model| &model.id);
        let texts = [&self.cwd, &self.tools, &self.extensions, &self.model].into_iter().chain(models);
        let texts =
            texts.chain(self.conversation.file()).chain([skills, remarks, &self.team.spawn].into_iter().flatten());
        [Some(self.prompt), *instructions, *recap, *result_schema].into_iter().flatten().chain(cited(texts)).collect()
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
