//! What the fuzz targets share. Each target is the `fuzz.rs` beside the parser that it tests.
//!
//! `tools/fuzz` runs a target under libFuzzer, which is guided by coverage, and bolero shrinks any input that fails.
//! `cargo test` has no coverage to go by, so it runs a fixed set of slightly changed examples.

use std::fs;
use std::panic::AssertUnwindSafe;
use std::path::Path;

use bolero::ValueGenerator;

use crate::text;

/// These words have broken parsers before, so every target gets them.
const AWKWARD_WORDS: &[&[u8]] = &[
    b"",
    b"\0",
    b"\r\n",
    b"\\ud83d",
    b"\\u001b",
    b"\x1b[2J",
    b"\xef\xbb\xbf",
    b"\xf0\x9f",
    b"null",
    b"[]",
    b"0",
    b"-1",
    b"1e999",
    b"18446744073709551615",
    // These are bincode's largest u32 and u64.
    b"\xfc\xff\xff\xff\xff",
    b"\xfd\xff\xff\xff\xff\xff\xff\xff\xff",
    "é漢😀İß".as_bytes(),
    "\u{2028}\u{202e}\u{85}".as_bytes(),
];

pub struct Target {
    /// The fuzzer starts from these valid inputs.
    pub examples: Vec<Vec<u8>>,
    /// These words mean something to the parser, and go into libFuzzer's dictionary.
    pub words: &'static [&'static str],
    /// `cargo test` tries this many inputs.
    pub quick_runs: u64,
}

impl Target {
    /// `check` panics on a fault.
    pub fn run(self, check: impl Fn(&[u8])) {
        self.examples.iter().for_each(|example| check(example));
        let (target, check) = (AssertUnwindSafe(self), AssertUnwindSafe(check));
        let check = |input: &[u8]| (*check)(input);
        if let Some(dir) = std::env::var_os("FUZZ_EXPORT_DIR") {
            target.export(Path::new(&dir));
        } else if cfg!(fuzzing) {
            bolero::check!().for_each(check);
        } else {
            let inputs = (0..target.quick_runs).map_gen(|seed| (*target).changed_example(seed));
            bolero::check!().with_generator(inputs).exhaustive().for_each(|input| check(input));
        }
    }

    fn dictionary(&self) -> Vec<&[u8]> {
        self.words.iter().map(|word| word.as_bytes()).chain(AWKWARD_WORDS.iter().copied()).collect()
    }

    /// Replaces one word or number of an example, which usually leaves the syntax around it valid.
    fn changed_example(&self, seed: u64) -> Vec<u8> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let example = rng.choice(&self.examples).unwrap();
        let mut parts: Vec<_> =
            example.chunk_by(|a, b| a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric()).collect();
        let words: Vec<_> = (0..parts.len()).filter(|at| parts[*at][0].is_ascii_alphanumeric()).collect();
        parts[rng.choice(words).unwrap()] = rng.choice(self.dictionary()).unwrap();
        parts.concat()
    }

    /// Writes the examples and the dictionary as the files that libFuzzer reads.
    fn export(&self, dir: &Path) {
        fs::create_dir_all(dir.join("corpus")).unwrap();
        // libFuzzer knows no syntax, and would be slow to find these changes by itself.
        let changed = (0..self.quick_runs).map(|seed| self.changed_example(seed));
        for (index, example) in self.examples.iter().cloned().chain(changed).enumerate() {
            fs::write(dir.join(format!("corpus/example-{index}")), example).unwrap();
        }
        let escaped = |word: &[u8]| word.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
        let lines = self.dictionary().into_iter().filter(|word| !word.is_empty()).map(escaped);
        fs::write(dir.join("dictionary"), lines.map(|line| format!("\"{line}\"\n")).collect::<String>()).unwrap();
    }
}

/// Returns the lines that the reader of a socket or a pipe makes of `input`, when that arrives in two parts.
pub fn lines(input: &[u8], limit: usize) -> Vec<text::json_lines::Line> {
    let (first, second) = input.split_at(input.len() / 2);
    let mut reader = text::json_lines::LineReader::new(tokio::io::AsyncReadExt::chain(first, second), limit);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    std::iter::from_fn(|| runtime.block_on(reader.next()).unwrap()).collect()
}

/// Checks a message that quotes the input and is bound for a terminal or a model.
#[track_caller]
pub fn assert_presentable(message: &str) {
    assert!(!message.contains(text::is_obeyed), "a message holds a control character: {message:?}");
    assert!(message.len() <= 8192, "a message is too long: {:?}", text::prefix(message, 200));
}

/// This target has a fault on purpose. `tools/fuzz planted` shows what a failure looks like.
#[test]
#[should_panic(expected = "test failed")]
fn planted() {
    Target { examples: vec![br#"{"name":"a","count":1}"#.to_vec()], words: &[], quick_runs: 500 }.run(|input| {
        let count = serde_json::from_slice::<serde_json::Value>(input).ok().and_then(|value| value["count"].as_u64());
        assert!(count.is_none_or(|count| count.checked_add(1).is_some()), "the count overflows");
    });
}
