//! One Pi child, over Pi's public RPC protocol.

mod abort;
mod command;
mod dialogs;
mod dialogue;
mod driver;
#[cfg(test)]
mod fuzz;
mod handshake;
mod orders;
mod progress;
mod recipe;
mod records;
mod run;
mod session;
mod stamp;
mod standby;
mod steering;
mod streams;
mod transcript;

pub use command::{Invocation, Plan};
pub use driver::{Driver, Order};
pub use orders::{Fence, Orders, Spawnable};
pub use recipe::Recipe;
pub use session::Seed;
pub(super) use standby::Standby;
#[cfg(test)]
pub use transcript::ToolState;
pub use transcript::{Item, Transcript};
