//! A seeded mutation fuzzer. Each target is the `fuzz.rs` beside its parser.
//!
//! `cargo test` gives each a fixed number of inputs. `tools/fuzz` sets `FUZZ_SECONDS` and `FUZZ_SEED`.

mod bytes;
mod json;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::text;

const MAX_INPUT_BYTES: usize = 1 << 16;
const MAX_CORPUS: usize = 4096;
const MAX_FAILING_INPUTS: usize = 200;

pub struct Target {
    pub name: &'static str,
    /// Valid inputs to start from.
    pub seeds: Vec<Vec<u8>>,
    /// What means something to this parser.
    pub words: &'static [&'static str],
    /// How many inputs `cargo test` tries.
    pub quick: usize,
}

impl Target {
    /// `check` panics on a fault, and otherwise says how the input fared. One that fared in a new way is bred from.
    pub fn run(self, mut check: impl FnMut(&[u8]) -> String) {
        let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect(name));
        let (seed, duration) = (number("FUZZ_SEED").unwrap_or(1), number("FUZZ_SECONDS").map(Duration::from_secs));
        let mut outcomes: BTreeSet<_> = self.seeds.iter().map(|input| gist(&check(input))).collect();
        let (known, mut corpus, mut rng) = (outcomes.len(), self.seeds.clone(), Rng::with_seed(seed));
        let mut earlier = duration.map(|_| self.earlier_failures()).unwrap_or_default();
        // A stack overflow or a hang cannot be caught, so the input is on disk before it is tried.
        let running = duration.map(|_| File::create(self.file("running")).unwrap());
        let (began, mut executions, mut failing, mut faults) = (Instant::now(), 0, 0, BTreeMap::new());
        while duration.map_or(executions < self.quick, |limit| began.elapsed() < limit) && failing < MAX_FAILING_INPUTS
        {
            let input = earlier.pop().unwrap_or_else(|| self.breed(&corpus, &mut rng));
            if let Some(file) = &running {
                file.write_all_at(&input, 0).and_then(|()| file.set_len(input.len() as u64)).unwrap();
            }
            executions += 1;
            match catch_unwind(AssertUnwindSafe(|| check(&input))) {
                Ok(outcome) if corpus.len() < MAX_CORPUS && outcomes.insert(gist(&outcome)) => corpus.push(input),
                Ok(_) => {}
                Err(panic) => {
                    let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                    let file = self.file(&format!("{seed}-{executions}"));
                    faults
                        .entry(gist(said.unwrap_or_default()))
                        .or_insert_with(|| fs::write(&file, input).map(|()| file));
                    failing += 1;
                }
            }
        }
        if running.is_some() {
            fs::remove_file(self.file("running")).unwrap();
        }
        let (name, seconds, kinds) = (self.name, began.elapsed().as_secs(), outcomes.len());
        println!("{name}: {executions} inputs in {seconds} s, seed {seed}, {kinds} outcomes, {} faults", faults.len());
        assert!(faults.is_empty(), "`tools/fuzz {name}` tries these inputs first: {faults:#?}");
        assert!(kinds > known, "no mutation made a difference");
    }

    fn breed(&self, corpus: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
        // Half from the seeds, since most of what is kept is broken already.
        let pick = |rng: &mut Rng| rng.clone().choice(if rng.bool() { &self.seeds[..] } else { corpus }).unwrap();
        let mut input = pick(&mut rng.fork()).clone();
        let is_structural = rng.bool();
        for _ in 0..1 << rng.u8(..3) {
            let other = pick(&mut rng.fork());
            if !(is_structural && json::mutate(&mut input, other, self.words, rng)) {
                bytes::mutate(&mut input, other, self.words, rng);
            }
            input.truncate(MAX_INPUT_BYTES);
        }
        input
    }

    fn earlier_failures(&self) -> Vec<Vec<u8>> {
        let entries = self.file("").read_dir().unwrap();
        entries.map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect()
    }

    fn file(&self, name: &str) -> PathBuf {
        let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/fuzz").join(self.name);
        fs::create_dir_all(&dir).unwrap();
        dir.join(name)
    }
}

/// A message without what it quotes of the input.
fn gist(message: &str) -> String {
    let unquoted = text::prefix(message, 400).split(['"', '`', '\'']).step_by(2);
    unquoted.flat_map(str::chars).filter(char::is_ascii_alphabetic).take(48).collect()
}

/// The lines that a socket's or a pipe's reader makes of `input`, if that arrives in two parts.
pub fn lines(input: &[u8], limit: usize) -> Vec<text::json_lines::Line> {
    let (first, second) = input.split_at(input.len() / 2);
    let mut reader = text::json_lines::LineReader::new(tokio::io::AsyncReadExt::chain(first, second), limit);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    std::iter::from_fn(|| runtime.block_on(reader.next()).unwrap()).collect()
}

/// For a message that quotes the input and is bound for a terminal or a model.
#[track_caller]
pub fn assert_presentable(message: &str) {
    assert!(!message.contains(text::is_obeyed), "a message holds a control character: {message:?}");
    assert!(message.len() <= 8192, "a message is too long: {:?}", text::prefix(message, 200));
}

#[test]
#[should_panic(expected = "tries these inputs first")]
fn a_planted_fault_is_found() {
    let seeds = vec![br#"{"count":1}"#.to_vec()];
    Target { name: "planted", seeds, words: &[], quick: 2000 }.run(|input| {
        let count = serde_json::from_slice::<serde_json::Value>(input).ok().and_then(|value| value["count"].as_u64());
        format!("{:?}", count.map(|count| count.checked_add(1).expect("overflow")))
    });
}
