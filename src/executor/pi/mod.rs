//! One Pi child, over Pi's public RPC protocol.

mod command;
mod dialogs;
mod dialogue;
mod driver;
#[cfg(test)]
mod fuzz;
mod handshake;
mod orders;
mod progress;
mod records;
mod session;
mod steering;
mod streams;
mod transcript;

pub use command::Plan;
pub use driver::{Driver, Order};
pub use orders::{Fence, Orders, Spawnable};
pub use session::Seed;
#[cfg(test)]
pub use transcript::ToolState;
pub use transcript::{Item, Transcript};
