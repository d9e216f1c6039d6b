//! Finds and repairs what crashes leave behind.
//!
//! `scan`, `finding` and `unintegrated` import each other, because each kind of leftover is both collected by the scan
//! and put into words as a finding.

mod ended_run;
mod examine;
mod finding;
mod repair;
pub mod retention;
mod scan;
mod summary;
mod unintegrated;

pub use examine::{BadBody, Examined};
pub use finding::Finding;
pub use repair::{Forced, repair};
pub use scan::{Depth, Scan};
pub use summary::Summary;

use crate::process::identity::{self, Liveness};
use crate::projections::View;
use crate::rules::Input;

/// Returns the input with which this process takes over a journal.
pub fn takeover(view: &View) -> std::io::Result<Input> {
    let has_ended = |process| matches!(identity::locate(process), Liveness::Dead | Liveness::EarlierBoot);
    let gone = view.clients.iter().filter(|client| client.process.as_ref().is_some_and(has_ended));
    Ok(Input::Recover { process: identity::own()?, gone: gone.map(|client| client.id).collect() })
}
