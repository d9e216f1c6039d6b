//! What a child was asked to do, with every default resolved.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::{Body, Handle, Text};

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
    pub trust_project: bool,
    pub wake: bool,
    pub detach: bool,
    pub startup_timeout_ms: u64,
    pub execution_timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Conversation {
    Unsaved,
    New { file: Text },
    Resumed { file: Text, from: Option<Handle> },
}

impl Conversation {
    pub fn file(&self) -> Option<&Text> {
        match self {
            Self::Unsaved => None,
            Self::New { file } | Self::Resumed { file, .. } => Some(file),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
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
