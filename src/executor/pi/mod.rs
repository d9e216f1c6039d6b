//! One Pi child, over Pi's public RPC protocol.

mod command;
mod dialogue;
mod driver;
mod handshake;
mod progress;
mod records;
mod steering;
mod streams;

pub use command::Plan;
pub use driver::{Driver, Order};
