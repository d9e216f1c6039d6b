//! How a child's check went, as JSON and in words.

use serde::Serialize;
use ts_rs::TS;

use super::Contents;
use super::workspace::{named, names};
use crate::events::{CheckResult, Ending};
use crate::projections::{Check, Child};
use crate::text;

/// How much of a failed check's output a report repeats. The child got more.
const MAX_OUTPUT_BYTES: usize = 700;

/// Present if the child has a check. Public: fields may be added, never changed.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct CheckReport {
    pub name: String,
    pub status: CheckStatus,
    pub failures: u32,
    /// How it failed last, with the end of its output.
    pub output: Option<String>,
    /// The changed files that it passed on, in words. A child without a worktree has none.
    #[serde(skip)]
    #[ts(skip)]
    passed_on: Option<String>,
    /// The first few of those files.
    pub files: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    /// The child has not got as far, or ended before it did.
    NotRun,
    Running,
    Passed,
    Failed,
}

impl CheckStatus {
    pub fn of(child: &Child, check: &Check) -> Self {
        match (&check.result, &child.ended) {
            (Some(CheckResult::Passed { .. }), _) => Self::Passed,
            (Some(CheckResult::Failed(_)), _) => Self::Failed,
            (None, None) if check.is_running => Self::Running,
            (None, Some(ended)) if ended.ending == Ending::Completed => Self::Failed,
            (None, _) => Self::NotRun,
        }
    }
}

impl CheckReport {
    pub fn of(child: &Child, contents: &dyn Contents) -> Option<Self> {
        let check = child.workspace.check.as_ref()?;
        let (name, failures) = (text::one_line(&contents.text(&check.name), 100), check.failures);
        let status = CheckStatus::of(child, check);
        let report = Self { name, status, failures, output: None, passed_on: None, files: None };
        Some(match &check.result {
            None => Self { output: (status == CheckStatus::Failed).then(|| "it never ran".into()), ..report },
            Some(CheckResult::Failed(how)) => {
                let output = text::printable(&text::both_ends(&contents.text(how), MAX_OUTPUT_BYTES));
                Self { output: Some(output), ..report }
            }
            Some(CheckResult::Passed { files, tree }) => Self {
                passed_on: tree.as_ref().map(|_| match files.count {
                    0 => "no changes".into(),
                    _ => format!("its changes to {}", named(files, contents)),
                }),
                files: tree.as_ref().map(|_| names(files, contents).into_iter().take(12).collect()),
                ..report
            },
        })
    }

    /// Leaves out what a crowded result has no room for.
    pub(super) fn shorten(&mut self) {
        self.output = self.output.as_deref().map(|output| text::one_line(output, 80));
        (self.files, self.passed_on) = (None, self.passed_on.as_ref().map(|_| "its changes".into()));
    }

    pub fn prose(&self) -> String {
        let name = &self.name;
        match (self.status, &self.passed_on) {
            (CheckStatus::NotRun, _) => format!("Check: {name} has not run"),
            (CheckStatus::Running, _) => format!("Check: {name} is running"),
            (CheckStatus::Passed, Some(files)) => format!("Check: {name} passed in its worktree, with {files}"),
            (CheckStatus::Passed, None) => format!("Check: {name} passed on the files of its directory"),
            (CheckStatus::Failed, _) => {
                let times = if self.failures > 1 { format!(" {} times", self.failures) } else { String::new() };
                format!("Check: {name} FAILED{times}: {}", self.output.as_deref().unwrap_or_default())
            }
        }
    }
}
