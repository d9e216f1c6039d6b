//! Computes a digest of the files that Pi reads once, as it starts. A spare is stale when the digest has changed.
//!
//! It errs on the side of too many files: a needless change only costs a cold start.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Invocation;
use crate::events::Hash;

/// Pi reads these in the agent directory, in the working directory and in each directory above that.
const CONTEXT_FILES: [&str; 5] = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];
/// Pi reads these in the agent directory and in the project's `.pi`.
const CONFIG_FILES: [&str; 7] =
    ["settings.json", "models.json", "auth.json", "trust.json", "mcp.json", "SYSTEM.md", "APPEND_SYSTEM.md"];
const RESOURCES: [&str; 3] = ["extensions", "skills", "prompts"];
/// Only source files count, since an extension may well write logs, caches or state beside itself.
const SOURCE_SUFFIXES: [&str; 7] = ["ts", "js", "mts", "mjs", "cts", "cjs", "md"];
/// Checking this many entries takes about 20 ms.
const MAX_ENTRIES: usize = 5000;
/// This limit also ends a loop of symbolic links.
const MAX_DEPTH: usize = 8;

pub fn of(Invocation { cli, agent_dir, env, cwd, extensions, flags, .. }: &Invocation) -> Option<Hash> {
    let home = env.get("HOME").map(PathBuf::from).unwrap_or_default();
    let mut config_digest = Digest { digest: blake3::Hasher::new(), seen: 0, home: &home };
    config_digest.file(Path::new(cli));
    extensions.iter().for_each(|extension| config_digest.package(Path::new(extension)));
    // A flag can name a prompt file, or a folder of skills.
    for path in flags.iter().map(Path::new).filter(|path| path.is_absolute()) {
        config_digest.file(path);
        config_digest.package(path);
    }
    for dir in cwd.ancestors().chain([agent_dir.as_path(), &home]) {
        CONTEXT_FILES.iter().for_each(|name| config_digest.file(&dir.join(name)));
        config_digest.tree(&dir.join(".agents/skills"), 0);
    }
    config_digest.configuration(agent_dir);
    config_digest.configuration(&cwd.join(".pi"));
    (config_digest.seen <= MAX_ENTRIES).then(|| Hash(config_digest.digest.finalize().into()))
}

struct Digest<'a> {
    digest: blake3::Hasher,
    seen: usize,
    home: &'a Path,
}

impl Digest<'_> {
    /// A file's change time moves with every write, and unlike its modification time cannot be set back.
    fn file(&mut self, path: &Path) {
        if let Ok(it) = path.metadata() {
            let facts = (path, it.ino(), it.len(), it.ctime(), it.ctime_nsec());
            self.digest.update(format!("{facts:?}").as_bytes());
        }
    }

    fn configuration(&mut self, dir: &Path) {
        CONFIG_FILES.iter().for_each(|name| self.file(&dir.join(name)));
        RESOURCES.iter().for_each(|name| self.tree(&dir.join(name), 0));
        self.file(&dir.join("npm/package-lock.json"));
        // Packages from Git lie under git/HOST/OWNER/NAME.
        for clone in (0..3).fold(vec![dir.join("git")], |dirs, _| dirs.iter().flat_map(|it| entries(it)).collect()) {
            self.package(&clone);
        }
        let settings = json(&dir.join("settings.json"));
        self.listed(&settings["packages"], dir).iter().for_each(|package| self.package(package));
        for kind in RESOURCES {
            self.listed(&settings[kind], dir).iter().for_each(|path| self.package(path));
        }
    }

    /// Adds only what the package's manifest names, since a package can be a whole checkout.
    fn package(&mut self, root: &Path) {
        let manifest = root.join("package.json");
        if !manifest.exists() {
            return self.tree(root, 0);
        }
        self.file(&manifest);
        let declared = &json(&manifest)["pi"];
        for kind in RESOURCES {
            self.tree(&root.join(kind), 0);
            self.listed(&declared[kind], root).iter().for_each(|path| self.tree(path, 0));
        }
    }

    /// Returns the paths in one of Pi's lists. A pattern stands for the folder that it searches.
    fn listed(&self, list: &Value, base: &Path) -> Vec<PathBuf> {
        let names = list.as_array().into_iter().flatten().filter_map(|it| it.as_str().or(it["source"].as_str()));
        let resolve = |name: &str| {
            let name = name.trim().trim_start_matches('+');
            let path = name.strip_prefix("~/").map_or_else(|| base.join(name), |rest| self.home.join(rest));
            path.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?'])).collect()
        };
        names.map(resolve).collect()
    }

    fn tree(&mut self, path: &Path, depth: usize) {
        self.seen += 1;
        if self.seen > MAX_ENTRIES || depth > MAX_DEPTH {
            return;
        }
        if !path.is_dir() {
            if path.extension().is_some_and(|it| SOURCE_SUFFIXES.iter().any(|suffix| it == *suffix)) {
                self.file(path);
            }
        } else if path.join("SKILL.md").exists() {
            self.file(&path.join("SKILL.md"));
        } else {
            entries(path).iter().for_each(|entry| self.tree(entry, depth + 1));
        }
    }
}

/// Returns a folder's entries in order, without those that Pi skips.
fn entries(dir: &Path) -> Vec<PathBuf> {
    let names = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let names = names.filter(|name| name != "node_modules" && !name.as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = names.map(|name| dir.join(name)).collect();
    paths.sort();
    paths
}

pub(super) fn json(file: &Path) -> Value {
    // Reading a pipe could wait for ever.
    let text = file.is_file().then(|| std::fs::read_to_string(file).ok()).flatten().unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Disk(tempfile::TempDir);

    impl Disk {
        fn append(&self, path: &str, text: &str) {
            let file = self.0.path().join(path);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(&file, std::fs::read_to_string(&file).unwrap_or_default() + text).unwrap();
        }

        fn config_digest(&self) -> Option<Hash> {
            let at = |path: &str| self.0.path().join(path).display().to_string();
            of(&Invocation {
                node: "node".into(),
                cli: at("pi/cli.js"),
                agent_dir: at("agent").into(),
                env: [("HOME".into(), at("home"))].into(),
                cwd: at("repo/app").into(),
                extensions: vec![at("given.ts"), "npm:other".into()],
                depth: 1,
                ..Invocation::default()
            })
        }
    }

    #[test]
    fn what_pi_reads_at_its_start_changes_the_stamp_and_nothing_else_does() {
        let disk = Disk(tempfile::tempdir().unwrap());
        let settings = r#"{"packages": ["npm:a", {"source": "../local"}], "skills": ["~/mine/*/SKILL.md"]}"#;
        disk.append("agent/settings.json", &format!("\u{feff}{settings}"));
        disk.append("local/package.json", r#"{"pi": {"extensions": ["./lib/main.ts"]}}"#);
        let read = "pi/cli.js given.ts repo/app/AGENTS.md repo/CLAUDE.md agent/AGENTS.md agent/settings.json
            agent/models.json agent/auth.json agent/trust.json agent/SYSTEM.md repo/app/.pi/APPEND_SYSTEM.md
            agent/skills/a/SKILL.md repo/.agents/skills/b/c/SKILL.md home/.agents/skills/d/SKILL.md home/mine/e/SKILL.md
            agent/extensions/f/util.ts repo/app/.pi/extensions/g.js agent/npm/package-lock.json local/lib/main.ts
            agent/git/host/owner/name/skills/h/SKILL.md";
        let unread = "repo/app/main.ts repo/app/lib/AGENTS.md agent/sessions/a.jsonl agent/subagents/journals/a/head
            agent/skills/a/notes.md agent/extensions/f/state.json agent/extensions/f/node_modules/x.js local/target/x.js";
        for (paths, should_change) in [(read, true), (unread, false)] {
            // The first append creates the file, and the second edits it.
            for path in paths.split_whitespace().flat_map(|path| [path, path]) {
                let before = disk.config_digest().unwrap();
                disk.append(path, " ");
                assert_eq!(disk.config_digest().unwrap() != before, should_change, "{path}");
            }
        }
    }

    #[test]
    fn loops_of_links_end_and_give_no_stamp() {
        let disk = Disk(tempfile::tempdir().unwrap());
        disk.append("agent/skills/a.md", " ");
        let skills = disk.0.path().join("agent/skills");
        (0..4).for_each(|name| std::os::unix::fs::symlink(&skills, skills.join(name.to_string())).unwrap());
        assert_eq!(disk.config_digest(), None);
    }
}
