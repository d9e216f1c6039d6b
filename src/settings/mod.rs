//! The user's settings, read afresh for each launch. Knows nothing of the journal.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::events::Limits;
use crate::files;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", file.display())]
pub struct Error {
    file: PathBuf,
    cause: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct Settings {
    pub limits: Limits,
    pub wake: bool,
    pub detach: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Written {
    #[serde(alias = "maxActiveChildTurns")]
    max_running: Option<u32>,
    max_queued: Option<u32>,
    wake: bool,
    detach: bool,
}

pub fn load(agent_dir: &Path) -> Result<Settings, Error> {
    let file = agent_dir.join("subagents.json");
    let bytes = files::if_present(std::fs::read(&file)).map_err(|error| error.to_string());
    bytes.and_then(|bytes| parse(&bytes.unwrap_or_default())).map_err(|cause| Error { file, cause })
}

fn parse(bytes: &[u8]) -> Result<Settings, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.trim().is_empty() {
        return Ok(Settings::default());
    }
    let written: Written = serde_json::from_str(&text).map_err(|error| error.to_string())?;
    let within = |name: &str, value: Option<u32>, range: RangeInclusive<u32>, default: u32| match value {
        Some(value) if !range.contains(&value) => {
            Err(format!("{name} is {value}, but must be from {} to {}", range.start(), range.end()))
        }
        value => Ok(value.unwrap_or(default)),
    };
    let limits = Limits {
        max_running: within("maxRunning", written.max_running, 1..=64, Limits::default().max_running)?,
        max_queued: within("maxQueued", written.max_queued, 0..=256, Limits::default().max_queued)?,
    };
    Ok(Settings { limits, wake: written.wake, detach: written.detach })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = "{\n\"maxRunning\": 3,\n\"wake\": true\n}";
        let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let expected = Settings { limits: Limits { max_running: 3, max_queued: 32 }, wake: true, detach: false };
        for bytes in [clean.into(), format!("\u{feff}\r\n{}\r\n\r\n", clean.replace('\n', "\r\n")).into_bytes(), utf16]
        {
            assert_eq!(parse(&bytes).as_ref(), Ok(&expected));
        }
    }

    #[test]
    fn a_mistake_is_named() {
        assert_eq!(parse(br#"{"maxRunning": 65}"#).unwrap_err(), "maxRunning is 65, but must be from 1 to 64");
        assert!(parse(b"{\n\"wake\": tru}").unwrap_err().contains("line 2"));
    }
}
