//! The anchor is a small file outside sled that names the last acknowledged record. The hash chain alone cannot show
//! that records are missing from its end.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::{Error, FORMAT, Head, Layout};
use crate::events::Hash;
use crate::files;

pub struct Anchor(File);

impl Anchor {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().write(true).open(path).map(Self)
    }

    /// This is one write of fixed length inside one sector. It needs no sync: after a power cut an older anchor is
    /// still true, and the store already holds the newer records.
    pub fn write(&mut self, head: Head) -> io::Result<()> {
        self.0.write_all_at(line(head).as_bytes(), 0)
    }
}

pub fn line(head: Head) -> String {
    let facts = format!("format {FORMAT} seq {:020} hash {}", head.seq, head.hash);
    format!("{facts} check {}\n", Hash::of(facts.as_bytes()))
}

/// Returns `None` if the anchor is missing or altered.
pub fn read(layout: &Layout) -> Result<Option<Head>, Error> {
    let bytes = files::if_present(std::fs::read(layout.current("head")))?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    // The checksum comes first, so that a flipped digit cannot pass for a newer format.
    let Some((facts, _)) =
        text.split_once(" check ").filter(|(facts, check)| Hash::of(facts.as_bytes()).to_string() == check.trim_end())
    else {
        return Ok(None);
    };
    match facts.split(' ').collect::<Vec<_>>()[..] {
        ["format", format, "seq", seq, "hash", hash] if format.parse() == Ok(FORMAT) => {
            let hash = blake3::Hash::from_hex(hash).ok().map(|hash| Hash(hash.into()));
            Ok(seq.parse().ok().zip(hash).map(|(seq, hash)| Head { seq, hash }))
        }
        _ => Err(Error::NewerFormat),
    }
}
