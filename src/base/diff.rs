//! Changes to files as they are shown. The workspace code makes them, and the protocol carries them.

use serde::Serialize;
use ts_rs::TS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub files: Vec<FileDiff>,
    /// How many more files changed.
    pub omitted: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FileDiff {
    pub path: String,
    /// What the lines do not show, such as "new", "moved from a" or "binary, 12 bytes".
    pub remarks: Vec<String>,
    pub added: usize,
    pub removed: usize,
    /// In the form that Pi draws: `+`, `-` or a space, the line's number, a space, and its text.
    pub lines: String,
}
