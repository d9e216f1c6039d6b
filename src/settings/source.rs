//! Where a value or a mistake was written.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    User,
    Project,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub file: Arc<Path>,
    /// `None` is the file as a whole.
    pub line: Option<usize>,
    pub owner: Owner,
}

impl Place {
    pub fn new(file: &Path, owner: Owner) -> Self {
        Self { file: file.into(), line: None, owner }
    }

    pub fn at(&self, line: usize) -> Self {
        Self { line: Some(line), ..self.clone() }
    }

    pub fn problem(&self, cause: impl fmt::Display) -> Problem {
        let cause = text::one_line(&cause.to_string(), 1000);
        Problem { file: text::printable(&self.file.to_string_lossy()), line: self.line, cause }
    }

    pub fn gives<T>(&self, value: T) -> Sourced<T> {
        Sourced { value, source: Some(self.clone()) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(out, ":{line}"))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sourced<T> {
    pub value: T,
    /// `None` is built in.
    pub source: Option<Place>,
}

impl<T> Sourced<T> {
    pub fn built_in(value: T) -> Self {
        Self { value, source: None }
    }

    pub fn convert<U: From<T>>(self) -> Sourced<U> {
        Sourced { value: self.value.into(), source: self.source }
    }

    pub fn set_by(&self, owner: Owner) -> Option<&Place> {
        self.source.as_ref().filter(|place| place.owner == owner)
    }
}

/// Something in a file that did not take effect as written. Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
#[error("{file}{}: {cause}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct Problem {
    pub file: String,
    pub line: Option<usize>,
    pub cause: String,
}

/// What loading has to tell the user without failing.
#[derive(Debug, Default)]
pub struct Remarks {
    pub problems: Vec<Problem>,
    pub ignored: Vec<Problem>,
    /// Settings that the project may change only once the user has trusted it.
    pub held_back: Vec<Problem>,
    /// Folders that were not read in full.
    pub unread: Vec<Problem>,
}

pub fn quoted(value: &str) -> String {
    format!("\"{}\"", text::one_line(value, 80))
}
