//! Reads a folder of agent files with its subfolders, within fixed limits.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::agent_file::Expectation;
use super::definition::{Definition, MAX_NAME_BYTES, role_name};
use super::parsed_files::{self, Candidate};
use super::places::{AgentFolder, Origin};
use crate::files;
use crate::settings::document::MAX_FILE_BYTES;
use crate::settings::source::{Place, Problem, Remarks};

const MAX_FILES: usize = 2000;
const MAX_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: usize = 20_000;
const MAX_DEPTH: usize = 8;

/// Files that lie among agent files and never are one.
const NEVER_ROLES: [&str; 2] = ["readme.md", "skill.md"];
/// Files that are notes unless their front matter says otherwise. So is any file whose name is in capitals.
const USUALLY_NOTES: [&str; 5] = ["agents", "claude", "gemini", "agents.override", "claude.local"];

/// Fails only if one of Pi's own folders cannot be listed: it may narrow any role, so going on could widen one.
pub fn read(folder: &AgentFolder, remarks: &mut Remarks) -> Result<Vec<Definition>, Problem> {
    // A file in the folder's place belongs to some other program.
    if folder.path.is_file() || files::parent(&folder.path).is_file() {
        return Ok(Vec::new());
    }
    let mut walk = Walk { folder, remarks, files: Vec::new(), seen: BTreeSet::new(), entries: 0, bytes: 0 };
    walk.run()?;
    let Walk { files, remarks, .. } = walk;
    let mut definitions = Vec::with_capacity(files.len());
    for (file, parsed) in files.iter().zip(parsed_files::read(folder, &files, SystemTime::now())) {
        match parsed {
            Some(definition) => definitions.push(definition),
            None if is_named_like_notes(&file.path) => {}
            None => {
                let place = Place::new(&file.path, folder.owner);
                remarks.ignored.push(place.problem("it is taken for notes: a description would make it a role"));
            }
        }
    }
    separate_namesakes(&mut definitions, folder, remarks);
    Ok(definitions)
}

fn is_named_like_notes(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_in_capitals = stem.contains(char::is_uppercase) && !stem.contains(char::is_lowercase);
    is_in_capitals || USUALLY_NOTES.iter().any(|name| stem.eq_ignore_ascii_case(name))
}

struct Walk<'a> {
    folder: &'a AgentFolder,
    remarks: &'a mut Remarks,
    /// The shallowest come first.
    files: Vec<Candidate>,
    /// The device and inode of each folder, so that links lead into none twice.
    seen: BTreeSet<(u64, u64)>,
    entries: usize,
    bytes: u64,
}

impl Walk<'_> {
    /// Goes breadth first, so that a huge subfolder never crowds out the files above it.
    fn run(&mut self) -> Result<(), Problem> {
        let mut queue = VecDeque::from([(self.folder.path.clone(), 0)]);
        while let Some((dir, depth)) = queue.pop_front() {
            let listing = match self.list(&dir, depth) {
                Ok(listing) => listing,
                Err(problem) if depth == 0 && self.folder.origin == Origin::Pi => return Err(problem),
                Err(problem) => {
                    self.remarks.unread.push(problem);
                    continue;
                }
            };
            for (path, metadata) in listing {
                if metadata.as_ref().is_some_and(Metadata::is_dir) {
                    queue.push_back((path, depth + 1));
                    continue;
                }
                self.bytes += metadata.as_ref().map_or(0, |it| it.len().min(MAX_FILE_BYTES));
                if self.files.len() == MAX_FILES || self.bytes > MAX_BYTES {
                    self.stop(format!("{MAX_FILES} agent files or {} MiB", MAX_BYTES >> 20));
                    return Ok(());
                }
                let is_doubtful = depth > 0 || self.folder.origin == Origin::Package || is_named_like_notes(&path);
                let expectation = if is_doubtful { Expectation::RoleOrNotes } else { Expectation::Role };
                self.files.push(Candidate { path, metadata, expectation });
            }
            if self.entries > MAX_ENTRIES {
                self.stop(format!("{MAX_ENTRIES} entries"));
                break;
            }
        }
        Ok(())
    }

    /// The subfolders and possible agent files in `dir`, by name. A broken link has no metadata.
    fn list(&mut self, dir: &Path, depth: usize) -> Result<Vec<(PathBuf, Option<Metadata>)>, Problem> {
        let place = Place::new(dir, self.folder.owner);
        let unreadable = |error| place.problem(format!("cannot read it: {error}"));
        let Some(metadata) = files::if_present(dir.metadata()).map_err(unreadable)? else { return Ok(Vec::new()) };
        if !self.seen.insert((metadata.dev(), metadata.ino())) {
            self.remarks.ignored.push(place.problem("a link leads to this folder again, and it is read only once"));
            return Ok(Vec::new());
        }
        if depth > MAX_DEPTH {
            return Err(place.problem(format!("it was not read, as it lies more than {MAX_DEPTH} folders deep")));
        }
        let entries = dir.read_dir().map_err(unreadable)?.take(MAX_ENTRIES + 1 - self.entries);
        let entries: Vec<DirEntry> = entries.collect::<Result<_, _>>().map_err(unreadable)?;
        self.entries += entries.len();
        let mut listing = Vec::new();
        for entry in entries {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let is_agent_file = self.is_agent_file(&name);
            let is_plain_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            if name.starts_with('.') || name == "node_modules" || (is_plain_file && !is_agent_file) {
                continue;
            }
            match entry.path().metadata() {
                Ok(metadata) if !is_agent_file && !metadata.is_dir() => {}
                Err(error) if !is_agent_file => {
                    let link = Place::new(&entry.path(), self.folder.owner);
                    self.remarks.ignored.push(link.problem(format!("cannot follow this link: {error}")));
                }
                metadata => listing.push((entry.path(), metadata.ok())),
            }
        }
        listing.sort_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
        Ok(listing)
    }

    fn is_agent_file(&self, name: &str) -> bool {
        match self.folder.origin {
            Origin::Codex => name.ends_with(".toml"),
            _ => name.ends_with(".md") && !name.ends_with(".chain.md") && !NEVER_ROLES.contains(&name),
        }
    }

    fn stop(&mut self, limit: String) {
        let cause = format!("it holds more than the limit of {limit}, and the rest was not read: move some away");
        self.remarks.unread.push(Place::new(&self.folder.path, self.folder.owner).problem(cause));
    }
}

/// Of files in different subfolders that give one name, the shallowest and then the first by name keeps it, and the
/// others get their subfolder in front. Two such files side by side are a mistake, since neither can be said to win.
fn separate_namesakes(definitions: &mut [Definition], folder: &AgentFolder, remarks: &mut Remarks) {
    let mut seen = BTreeMap::<String, Place>::new();
    for definition in definitions {
        let Some(place) = definition.place.clone() else { continue };
        let dir = files::parent(&place.file);
        let subfolder = || dir.strip_prefix(&folder.path).unwrap_or(dir).to_string_lossy();
        let long_name = |name: &str| {
            let whole = role_name(&format!("{}/{name}", subfolder()));
            whole[whole.ceil_char_boundary(whole.len().saturating_sub(MAX_NAME_BYTES))..].to_owned()
        };
        if folder.origin == Origin::OpenCode && !subfolder().is_empty() {
            // OpenCode always names an agent by its path.
            definition.name = long_name(&definition.name);
        } else if let Some(first) = seen.get(&definition.name).filter(|first| files::parent(&first.file) != dir) {
            definition.name = long_name(&definition.name);
            let cause = format!("name: {first} has this name, so this role is {}", definition.name);
            remarks.ignored.push(place.problem(cause));
        }
        if let Some(first) = seen.get(&definition.name) {
            definition.flaw = Some(place.problem(format!("{first} also defines {}: rename one", definition.name)));
        } else {
            seen.insert(definition.name.clone(), place);
        }
    }
}
