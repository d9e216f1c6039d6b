//! Lets Pi finish refreshing a login before it is killed.
//!
//! A refresh token works once. A Pi that dies between spending it and saving the new one logs the user out.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub const AGENT_DIR_VARIABLE: &str = "PI_CODING_AGENT_DIR";
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Pi gives up on a refresh after 15 s.
const REFRESH_LIMIT: Duration = Duration::from_secs(16);

/// A time limit that starts again for as long as a login is being refreshed, up to the length of one refresh.
pub struct GracePeriod {
    agent_dir: Option<PathBuf>,
    limit: Duration,
    began: Instant,
    restarted: Instant,
}

impl GracePeriod {
    pub fn new(agent_dir: Option<&Path>, limit: Duration) -> Self {
        let now = Instant::now();
        Self { agent_dir: agent_dir.map(Path::to_owned), limit, began: now, restarted: now }
    }

    /// A refresh is noticed only during this call, so call it at least every `POLL_INTERVAL`.
    pub fn is_over(&mut self) -> bool {
        if self.began.elapsed() < REFRESH_LIMIT && self.agent_dir.as_deref().is_some_and(is_refreshing) {
            self.restarted = Instant::now();
            return false;
        }
        self.restarted.elapsed() >= self.limit
    }
}

/// Blocks while a login is being refreshed.
pub fn wait_for_refresh(agent_dir: Option<&Path>) {
    let mut grace = GracePeriod::new(agent_dir, Duration::ZERO);
    while !grace.is_over() {
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Pi holds a lock while it refreshes a provider's login or an MCP server's. The lock does not say which Pi holds it.
fn is_refreshing(agent_dir: &Path) -> bool {
    // Pi puts the lock beside the real file, which may be linked from elsewhere.
    let provider = agent_dir.join("auth.json").canonicalize().map(|file| file.with_added_extension("lock"));
    let servers = agent_dir.read_dir().into_iter().flatten().flatten();
    let servers = servers.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"mcp-auth-refresh-"));
    provider.into_iter().chain(servers.map(|entry| entry.path())).any(|lock| is_fresh(&lock))
}

/// A lock that is older than any refresh was left by a Pi that was killed.
fn is_fresh(lock: &Path) -> bool {
    let modified = lock.metadata().and_then(|it| it.modified());
    modified.is_ok_and(|at| at.elapsed().unwrap_or_default() < REFRESH_LIMIT)
}

#[cfg(test)]
mod tests {
    use std::fs::{File, create_dir, remove_dir, write};
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_a_fresh_lock_on_a_login_extends_the_limit() {
        let (agent, dotfiles) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let waits = || !GracePeriod::new(Some(agent.path()), Duration::ZERO).is_over();
        write(dotfiles.path().join("logins.json"), "{}").unwrap();
        std::os::unix::fs::symlink(dotfiles.path().join("logins.json"), agent.path().join("auth.json")).unwrap();
        create_dir(agent.path().join("settings.json.lock")).unwrap();
        assert!(!waits());

        for lock in [dotfiles.path().join("logins.json.lock"), agent.path().join("mcp-auth-refresh-1f.lock")] {
            create_dir(&lock).unwrap();
            assert!(waits(), "{lock:?}");
            File::open(&lock).unwrap().set_modified(SystemTime::now() - REFRESH_LIMIT).unwrap();
            assert!(!waits(), "{lock:?}");
            remove_dir(&lock).unwrap();
        }
    }

    #[test]
    fn a_lock_that_is_renewed_for_ever_does_not_keep_a_child_alive() {
        let agent = tempfile::tempdir().unwrap();
        create_dir(agent.path().join("mcp-auth-refresh-1f.lock")).unwrap();
        let mut grace = GracePeriod::new(Some(agent.path()), Duration::ZERO);
        grace.began -= REFRESH_LIMIT;
        assert!(grace.is_over());
    }
}
