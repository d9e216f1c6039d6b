//! How an event cites text that is too long or too private to hold.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keeping {
    #[default]
    OnDisk,
    /// Deliberately absent from the disk: it lasts as long as the daemon.
    InMemory,
}

/// UTF-8 text kept outside the store and named by its hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    pub hash: Hash,
    pub bytes: u64,
    pub keeping: Keeping,
}

/// A detail that is usually short. Equal texts are stored alike, so rules can compare them unread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Text {
    Inline(String),
    Spilled(Body),
}

impl Default for Text {
    fn default() -> Self {
        Self::Inline(String::new())
    }
}

impl Text {
    /// A launch holds several texts, and its record must stay under 4 KiB.
    pub const MAX_INLINE_BYTES: usize = 300;
}

pub(super) fn cited<'a>(texts: impl IntoIterator<Item = &'a Text>) -> Vec<Body> {
    let body = |text: &Text| match text {
        Text::Inline(_) => None,
        Text::Spilled(body) => Some(*body),
    };
    texts.into_iter().filter_map(body).collect()
}
