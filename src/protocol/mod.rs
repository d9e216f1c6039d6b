//! What crosses the socket, one JSON object a line. `extension/wire.ts` is generated from this.

mod child;
pub mod envelope;
mod host;
mod inbox;
mod launch;
mod parent;
mod replies;
#[cfg(test)]
mod typescript;
pub mod viewing;
mod workflow;

pub use child::*;
pub use host::*;
pub use inbox::*;
pub use launch::*;
pub use parent::*;
pub use replies::*;
pub use workflow::*;

/// Raised when an older peer could misread a message. A daemon can outlive an upgrade.
pub const PROTOCOL: u32 = 2;
