//! The environment of what runs in a worktree: the child, its set-up command and its check.

use std::collections::BTreeMap;
use std::path::Path;

/// These would aim the child's git at the user's repository.
const GIT_LOCATIONS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];
/// These say where code is found, and so decide whose code the child's tests run.
const SEARCH_PATHS: [&str; 6] = ["PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH", "NODE_PATH", "PWD"];

/// Points search paths that lead into `checkout` at the same place in `worktree`, where that exists.
pub fn redirect(env: &mut BTreeMap<String, String>, checkout: &Path, worktree: &Path) {
    env.retain(|name, _| !GIT_LOCATIONS.contains(&name.as_str()));
    let moved = |entry: &str| {
        let real = Path::new(entry).canonicalize().ok().filter(|_| entry.starts_with('/'))?;
        let moved = worktree.iter().chain(real.strip_prefix(checkout).ok()?).collect::<std::path::PathBuf>();
        moved.to_str().filter(|_| moved.exists()).map(str::to_owned)
    };
    for (_, value) in env.iter_mut().filter(|(name, _)| SEARCH_PATHS.contains(&name.as_str())) {
        *value =
            value.split(':').map(|entry| moved(entry).unwrap_or_else(|| entry.into())).collect::<Vec<_>>().join(":");
    }
}
