//! What unit tests share.

use std::path::Path;

use crate::events::{Body, ChildMessage, Delivery, Party};
pub use crate::sample_journal::plain_launch;

/// Compares a checked-in file with what the code gives now, or rewrites it when asked to.
pub fn assert_generated(path: &str, expected: &[u8]) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&file, expected).unwrap();
    }
    let is_current = std::fs::read(&file).is_ok_and(|found| found == expected);
    assert!(is_current, "{path} is stale; if the change is meant, run: UPDATE_GENERATED=1 cargo test");
}

pub fn steering(body: Body) -> ChildMessage {
    ChildMessage { body, from: Party::Root, delivery: Delivery::Steer, asks: false }
}
