//! Parses a folder's agent files on several cores, and keeps the result for as long as a file stays the same. Every
//! launch reads every folder, and parsing hundreds of files would take longer than the rest of it.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::agent_file::{self, Expectation};
use super::definition::Definition;
use super::places::AgentFolder;
use crate::settings::source::Place;

const FILES_PER_THREAD: usize = 50;
/// Some file systems keep times to the second, so a file that changed this recently could change again unnoticed.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// The device, inode, size and time of the last change, which no program can set back.
type Version = (u64, u64, u64, i64, i64);
type Parsed = HashMap<PathBuf, (Version, Option<Definition>)>;

static KEPT: Mutex<BTreeMap<AgentFolder, Arc<Parsed>>> = Mutex::new(BTreeMap::new());

pub struct Candidate {
    pub path: PathBuf,
    /// A broken link has none.
    pub metadata: Option<Metadata>,
    pub expectation: Expectation,
}

impl Candidate {
    fn version(&self, now: SystemTime) -> Option<Version> {
        let file = self.metadata.as_ref()?;
        let changed_at = SystemTime::UNIX_EPOCH + Duration::from_secs(file.ctime().try_into().ok()?);
        let has_settled = changed_at + SETTLING_TIME < now;
        has_settled.then_some((file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }
}

/// One result for each of `files`, in their order. `None` is a file of notes.
pub fn read(folder: &AgentFolder, files: &[Candidate], now: SystemTime) -> Vec<Option<Definition>> {
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let earlier = kept().get(folder).cloned().unwrap_or_default();
    let unchanged = |file: &Candidate| earlier.get(&file.path).filter(|(kept, _)| Some(*kept) == file.version(now));
    let changed: Vec<_> = files.iter().filter(|file| unchanged(file).is_none()).collect();
    let mut fresh = parse(folder, &changed).into_iter();
    let result = |file| unchanged(file).map_or_else(|| fresh.next().flatten(), |(_, definition)| definition.clone());
    let results: Vec<_> = files.iter().map(result).collect();
    // A flaw can pass while the file stays the same, as when too many files were open.
    let lasting = files.iter().zip(&results).filter(|(_, it)| it.as_ref().is_none_or(|it| it.flaw.is_none()));
    let lasting: Vec<_> = lasting.filter_map(|(file, it)| Some((file, file.version(now)?, it))).collect();
    if lasting.len() != earlier.len() || lasting.iter().any(|(file, ..)| unchanged(file).is_none()) {
        let parsed = lasting.into_iter().map(|(file, version, it)| (file.path.clone(), (version, it.clone())));
        kept().insert(folder.clone(), Arc::new(parsed.collect()));
    }
    results
}

fn parse(folder: &AgentFolder, files: &[&Candidate]) -> Vec<Option<Definition>> {
    let parse_all = |files: &[&Candidate]| {
        let one =
            |it: &&Candidate| agent_file::read(&Place::new(&it.path, folder.owner), folder.origin, it.expectation);
        files.iter().map(one).collect::<Vec<_>>()
    };
    if files.len() <= FILES_PER_THREAD {
        return parse_all(files);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(cores).max(FILES_PER_THREAD));
        let start = |share| (share, std::thread::Builder::new().spawn_scoped(scope, move || parse_all(share)));
        let started: Vec<_> = shares.map(start).collect();
        // A share whose thread could not be started is parsed here.
        let finished = started.into_iter().map(|(share, thread)| (share, thread.ok().and_then(|it| it.join().ok())));
        finished.flat_map(|(share, parsed)| parsed.unwrap_or_else(|| parse_all(share))).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::roles::places::Origin;
    use crate::settings::source::Owner;

    #[test]
    fn a_file_is_parsed_again_unless_it_has_settled_and_is_unchanged() {
        let dir = tempfile::tempdir().unwrap();
        let folder = AgentFolder { path: dir.path().into(), owner: Owner::User, origin: Origin::Pi };
        let path = |n: usize| dir.path().join(format!("{n}.md"));
        let list = || {
            let candidate =
                |n| Candidate { path: path(n), metadata: path(n).metadata().ok(), expectation: Expectation::Role };
            Vec::from_iter((0..120).map(candidate))
        };
        let texts = |files: &[Candidate], now| {
            Vec::from_iter(
                read(&folder, files, now).into_iter().map(|it| it.unwrap().instructions.unwrap().value.to_string()),
            )
        };
        (0..120).for_each(|n| std::fs::write(path(n), n.to_string()).unwrap());
        let (listed, recently, later) = (list(), SystemTime::UNIX_EPOCH, SystemTime::now() + SETTLING_TIME * 2);
        assert_eq!(texts(&listed, later), Vec::from_iter((0..120).map(|n| n.to_string())));
        std::fs::write(path(7), "edited").unwrap();
        assert_eq!(texts(&listed, later)[7], "7");
        assert_eq!(texts(&list(), later)[6..9], ["6", "edited", "8"]);
        let listed = list();
        std::fs::write(path(7), "EDITED").unwrap();
        assert_eq!(texts(&listed, recently)[7], "EDITED");
    }
}
