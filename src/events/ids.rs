//! Names for children, requests, processes and moments.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// A child's short name within one session, written `sa-N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Handle(pub u64);

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sa-{}", self.0)
    }
}

impl FromStr for Handle {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        text.strip_prefix("sa-").and_then(|number| number.parse().ok()).map(Self).ok_or("a handle looks like sa-3")
    }
}

macro_rules! uuid_name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub Uuid);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

uuid_name!(
    /// A child's name across all journals.
    RunId
);
uuid_name!(
    /// Minted by the client, so that a retried request does nothing twice.
    RequestId
);
uuid_name!(
    /// One life of the extension in one Pi. It outlasts a daemon, but not a reload.
    ClientId
);

/// A record's position in the journal, from 1.
pub type Seq = u64;

/// One process, for all time. A pid alone is reused, and means nothing outside its boot and namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub machine: String,
    pub boot: String,
    pub namespace: String,
    pub pid: i32,
    /// The start time, in the system's own unit.
    pub started: u64,
}
