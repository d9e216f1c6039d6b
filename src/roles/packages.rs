//! The agent files that installed Pi packages ship.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::settings::document;
use crate::settings::source::{Owner, Place};

/// The keys of `package.json` under which packages list their agent files or folders.
const MANIFEST_KEYS: [&str; 3] = ["/pi-subagents/agents", "/pi/subagents/agents", "/pi/agents"];

/// A file or folder of agents in a package.
pub struct Shipped {
    pub path: PathBuf,
    /// Whether the manifest names it. Otherwise it is the package's `agents` folder.
    pub is_declared: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Installed {
    Source(String),
    Filtered { source: String },
}

/// What the packages in `pi_dir/settings.json` ship. Pi itself reports a broken settings file or a missing package.
pub fn shipped(pi_dir: &Path, home: Option<&Path>) -> Vec<Shipped> {
    let settings = read(&pi_dir.join("settings.json"));
    let sources = settings["packages"].as_array().into_iter().flatten().flat_map(Installed::deserialize);
    let in_package = |(Installed::Source(source) | Installed::Filtered { source })| {
        let root = install_path(source.trim(), pi_dir, home);
        let manifest = read(&root.join("package.json"));
        let Some(listed) = MANIFEST_KEYS.iter().find_map(|key| manifest.pointer(key)) else {
            return vec![Shipped { path: root.join("agents"), is_declared: false }];
        };
        let listed = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
        let paths = listed.iter().filter_map(Value::as_str).filter(|path| !path.starts_with('!'));
        paths.map(|path| Shipped { path: root.join(before_wildcard(path)), is_declared: true }).collect()
    };
    sources.flat_map(in_package).collect()
}

fn read(file: &Path) -> Value {
    let bytes = document::read_bytes(&Place::new(file, Owner::User)).ok().flatten().unwrap_or_default();
    serde_json::from_str(&document::legible_part(&bytes)).unwrap_or_default()
}

/// `./agents/**/*.md` is read as the folder `agents`.
fn before_wildcard(pattern: &str) -> PathBuf {
    pattern.split('/').filter(|part| *part != ".").take_while(|part| !part.contains('*')).collect()
}

/// Where Pi installs a package, by the source that its settings give.
fn install_path(source: &str, pi_dir: &Path, home: Option<&Path>) -> PathBuf {
    if let Some(spec) = source.strip_prefix("npm:").map(str::trim) {
        // A scoped name starts with `@`, and any other `@` starts the version.
        let end = spec.match_indices('@').map(|(at, _)| at).find(|at| *at > 0).unwrap_or(spec.len());
        return pi_dir.join("npm/node_modules").join(&spec[..end]);
    }
    if let Some(path) = source.strip_prefix("file://") {
        return path.into();
    }
    if source.starts_with("git:") || source.contains("://") {
        return pi_dir.join("git").join(host_and_path(source));
    }
    source.strip_prefix("~/").zip(home).map_or_else(|| pi_dir.join(source), |(rest, home)| home.join(rest))
}

/// `github.com/owner/name`, from any of the ways to write a Git source.
fn host_and_path(source: &str) -> PathBuf {
    let with_scheme = source.split_once("://").map(|(_, rest)| rest);
    let address = with_scheme.unwrap_or(source.trim_start_matches("git:").trim());
    let separators: &[char] = if with_scheme.is_some() { &['/'] } else { &['/', ':'] };
    let (authority, path) = address.split_once(separators).unwrap_or((address, ""));
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    let path = path.split(['@', '#']).next().unwrap_or_default().trim_matches('/').trim_end_matches(".git");
    match host {
        "github" | "gitlab" => Path::new(&format!("{host}.com")).join(path),
        _ => Path::new(host).join(path),
    }
}
