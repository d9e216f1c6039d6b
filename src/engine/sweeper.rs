//! Retention in the background. A sweep can be cut off at any point, so the daemon never waits for it.

use std::path::Path;
use std::time::Duration;

use crate::audit::Examined;
use crate::audit::retention::{self, BACKGROUND_INTERVAL, Manner};
use crate::journal::{self, Layout};
use crate::settings;

/// A daemon is started for a launch, which comes first.
const DELAY: Duration = Duration::from_secs(3);

pub fn start(agent_dir: &Path) {
    let agent_dir = agent_dir.to_owned();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(DELAY);
            if let Err(error) = sweep(&agent_dir) {
                crate::log(format_args!("retention skipped: {error}"));
            }
            std::thread::sleep(BACKGROUND_INTERVAL);
        }
    });
}

fn sweep(agent_dir: &Path) -> Result<(), String> {
    let settings = settings::load(agent_dir, None).map_err(|error| error.to_string())?;
    let read = |layout: &Layout| journal::read(layout, Examined::default);
    retention::sweep(agent_dir, &settings, Manner::Background, &read).map(drop).map_err(|error| error.to_string())
}
