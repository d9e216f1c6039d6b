//! How many children fit into the daemon's limit on open files.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// For the store, the clients' sockets, git, and the pipes of a child that is being started.
const RESERVED: u64 = 64;
/// Three standard streams, the lifeline and a handle on the supervisor, and one to spare.
const PER_CHILD: u64 = 6;
/// macOS refuses a higher soft limit, whatever the hard one says.
const ENOUGH: u64 = 10_240;

/// Shells start programs with a soft limit as low as 256, which any process may raise.
pub fn raise_limit() {
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        setrlimit(Resource::RLIMIT_NOFILE, soft.max(ENOUGH).min(hard), hard).ok();
    }
}

pub fn most_children() -> u32 {
    let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(ENOUGH, |(soft, _)| soft);
    u32::try_from(limit.saturating_sub(RESERVED) / PER_CHILD).unwrap_or(u32::MAX).max(1)
}
