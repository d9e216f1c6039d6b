//! Rewrites the absolute paths that installers leave in dependency folders. Unchanged, a copied Python environment
//! with an editable install would run the user's code, and a broken change would pass its tests.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::workspace::tree;
use crate::{files, text};

/// Scripts and path files are small. Anything larger is a program.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
/// What can stand before and after a path in a script.
const DELIMITERS: [char; 10] = ['\'', '"', '\n', '\r', ' ', ':', '=', '!', ';', ')'];

/// Whether installers write absolute paths into a file of this name.
pub fn may_hold_paths(file: &Path) -> bool {
    let (name, folder) = (file.file_name().unwrap_or_default(), files::parent(file));
    let is_venv_script = folder.ends_with("bin") && !folder.iter().any(|part| part == "node_modules");
    is_venv_script
        || folder.ends_with(".bin")
        || name == "pyvenv.cfg"
        || name == "direct_url.json"
        || name.to_string_lossy().starts_with(".pnpm-workspace-state")
        || is_path_file(file)
}

/// Whether `file` is one by which Python finds an editable install.
fn is_path_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_finder = name.contains("editable") && name.ends_with(".py");
    files::parent(file).ends_with("site-packages")
        && (name.ends_with(".pth") || name.ends_with(".egg-link") || is_finder)
}

/// Makes the paths in `file` that lead into `checkout` lead into `worktree`.
pub fn rewrite(file: &Path, checkout: &Path, worktree: &Path) -> io::Result<()> {
    let Some((old, worktree)) = read_script(file).zip(worktree.to_str()) else { return Ok(()) };
    let mut new = old.clone();
    for name in names_of(checkout, &old) {
        new = replace_path(&new, &name, worktree);
    }
    if new == old {
        return Ok(());
    }
    // The kernel ends an interpreter's name at the first space.
    let first_line = new.strip_prefix("#!").and_then(|rest| rest.split_once('\n'));
    if let Some((python, rest)) = first_line.filter(|(line, _)| line.starts_with(worktree) && worktree.contains(' ')) {
        new = format!("#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n{rest}", text::shell_word(python));
    }
    let mode = file.metadata()?.permissions().mode();
    fs::set_permissions(file, PermissionsExt::from_mode(mode | 0o200))?;
    fs::write(file, new)
}

/// Whether the Python environment at `prefix` has an editable install of something in `checkout`.
pub fn imports_from(prefix: &Path, checkout: &Path) -> bool {
    let files = tree::entries(&prefix.join("lib")).flat_map(|python| tree::entries(&python.join("site-packages")));
    let mut texts = files.filter(|file| is_path_file(file)).filter_map(|file| read_script(&file));
    texts.any(|text| names_of(checkout, &text).iter().any(|name| replace_path(&text, name, "") != text))
}

fn read_script(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|it| it.len() <= MAX_SCRIPT_BYTES).and_then(|_| fs::read_to_string(file).ok())
}

/// How `text` spells `checkout`. An installer may have reached it through a symbolic link.
fn names_of(checkout: &Path, text: &str) -> BTreeSet<String> {
    let paths: BTreeSet<_> = text.split(DELIMITERS).filter(|word| word.starts_with('/')).map(PathBuf::from).collect();
    let folders: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
    let aliases = folders.into_iter().filter(|folder| folder.canonicalize().is_ok_and(|real| real == checkout));
    aliases.chain([checkout]).filter_map(Path::to_str).map(|name| name.trim_end_matches('/').to_owned()).collect()
}

/// Replaces `old` where it is a whole path or the beginning of one.
fn replace_path(text: &str, old: &str, new: &str) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(old) {
        let (before, after) = (&text[..at], &text[at + old.len()..]);
        let begins = before.is_empty() || before.ends_with(DELIMITERS) || before.ends_with("file://");
        let ends = after.is_empty() || after.starts_with(DELIMITERS) || after.starts_with('/');
        if begins && ends && (new.is_empty() || !text[at..].starts_with(new)) {
            result.extend([&text[done..at], new]);
            done = at + old.len();
        }
    }
    result + &text[done..]
}
