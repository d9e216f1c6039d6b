//! Mutations that know nothing of the format.

use std::ops::Range;

use fastrand::Rng;

const AWKWARD: &[&[u8]] = &[
    b"\0",
    b"\n",
    b"\r\n",
    b"\t",
    b" ",
    b"\"",
    b"\\",
    b"\\u",
    b"\\ud83d",
    b"\\udc00",
    b"\\u001b",
    b"\x1b[2J",
    b"\xef\xbb\xbf",
    b"\xf0\x9f",
    b"[",
    b"{\"a\":",
    b"-1",
    b"1e999",
    b"18446744073709551615",
    // bincode's largest u32 and u64, and its largest i64.
    b"\xfc\xff\xff\xff\xff",
    b"\xfd\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\xfd\xfe\xff\xff\xff\xff\xff\xff\xff",
    "é漢😀İß".as_bytes(),
    "\u{2028}\u{202e}\u{85}".as_bytes(),
];

pub fn mutate(input: &mut Vec<u8>, other: &[u8], words: &[&str], rng: &mut Rng) {
    let Range { start, end } = stretch(input, rng);
    let (byte, point) = (start..input.len().min(start + 1), start..start);
    let word = rng.choice(words).map_or(&[][..], |word| word.as_bytes());
    let awkward = AWKWARD[rng.usize(..AWKWARD.len())];
    let (replaced, new) = match rng.u8(..13) {
        0 => (byte.clone(), input[byte].iter().map(|old| old ^ (1 << rng.u8(..8))).collect()),
        1 => (byte.clone(), input[byte].iter().map(|old| old.wrapping_add_signed(rng.i8(-2..=2))).collect()),
        2 => (byte, vec![rng.u8(..)]),
        3 => (byte, awkward.to_vec()),
        4 => (point, awkward.repeat(1 << rng.u8(..12))),
        5 => (point, word.to_vec()),
        6 => (start..end, word.to_vec()),
        7 => (start..end, Vec::new()),
        8 => (start..end, vec![[0, 0xff][rng.usize(..2)]; end - start]),
        9 => (point, input[start..end].repeat(1 << rng.u8(..7))),
        10 => (start..end, other[stretch(other, rng)].to_vec()),
        11 => (start..input.len(), other[rng.usize(..=other.len())..].to_vec()),
        _ => {
            let start = input[..start].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
            let lines: Vec<_> = other.split_inclusive(|byte| *byte == b'\n').collect();
            (start..start, rng.choice(lines).unwrap_or_default().to_vec())
        }
    };
    input.splice(replaced, new);
}

/// Mostly short.
fn stretch(bytes: &[u8], rng: &mut Rng) -> Range<usize> {
    let (start, most) = (rng.usize(..=bytes.len()), 1 << rng.u8(..9));
    start..bytes.len().min(start + rng.usize(1..=most))
}
