//! The paths that a launch names.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::protocol::{Host, MAX_TEXT_BYTES};
use crate::rules::Refusal;
use crate::text;

pub fn absolute(path: &str, host: &Host) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), host.env.get("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => Path::new(&host.cwd).join(path),
    }
}

/// Resolved once, so that a link which changes later cannot move the child.
pub fn directory(path: &str, host: &Host) -> Result<PathBuf, Refusal> {
    let given = absolute(path, host);
    let resolved = given.canonicalize().and_then(|dir| match dir.to_str() {
        None => Err(io::Error::other("its real path is not UTF-8")),
        Some(_) if !dir.is_dir() => Err(io::ErrorKind::NotADirectory.into()),
        Some(_) => Ok(dir),
    });
    resolved.map_err(|error| {
        let shown = text::clip(&given.display().to_string(), 1000);
        Refusal::not_found(
            format!("cannot use {shown} as cwd: {error}"),
            "give an existing directory, or leave cwd out",
        )
    })
}

/// For a conversation that belongs to a directory which is gone.
pub fn hint_to_restore(dir: &Path) -> String {
    format!("make the directory {} again, or start a new subagent", dir.display())
}

/// The text of a task file, which is looked for in `workspace` and may not lead out of it.
pub fn task_file(name: &str, workspace: &Path, prompt_field: &str) -> Result<String, Refusal> {
    let read = || {
        let file = workspace.join(name).canonicalize()?;
        let inside = file.strip_prefix(workspace).map_err(|_| io::Error::other("it is outside the workspace"))?;
        let is_private = |part: Component| {
            part.as_os_str().as_encoded_bytes().starts_with(b".")
                || part.as_os_str().eq_ignore_ascii_case("node_modules")
        };
        if inside.components().any(is_private) {
            return Err(io::Error::other("it is hidden, or in a hidden folder or node_modules"));
        }
        if !file.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        File::open(&file)?.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let (task, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        match () {
            () if bytes.len() > MAX_TEXT_BYTES => Err(io::Error::other("it is larger than 1 MiB")),
            () if is_malformed || task.contains('\0') => Err(io::Error::other("it is not UTF-8 text")),
            () if task.trim().is_empty() => Err(io::Error::other("it is empty")),
            () => Ok(task.replace("\r\n", "\n")),
        }
    };
    read().map_err(|error| {
        Refusal::invalid(
            format!("cannot use {} as taskFile: {error}", text::one_line(name, 300)),
            format!("name a text file under {}, or give {prompt_field} instead", workspace.display()),
        )
    })
}
