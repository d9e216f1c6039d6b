//! Starts and drives one child Pi, over Pi's public RPC protocol.
//!
//! `driver` and `run` import each other, because they are the two ends of one channel: the handle and its task.

mod abort;
mod command;
mod config_digest;
mod dialogs;
mod driver;
#[cfg(test)]
mod fuzz;
mod handshake;
mod other_extensions;
mod plan;
mod progress;
mod records;
mod rpc_client;
mod run;
mod session;
mod setup;
mod spare_process;
mod spare_spec;
mod steering;
mod transcript;

pub use command::Invocation;
pub use driver::{Driver, DriverCommand};
pub use plan::{Parent, Plan};
pub use session::Seed;
pub use setup::ChildSetup;
pub(super) use spare_process::SpareProcess;
pub use spare_spec::SpareSpec;
pub use transcript::{Item, Transcript};
