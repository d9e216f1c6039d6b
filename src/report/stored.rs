//! Gives reports their bodies.

use std::sync::Arc;

use crate::events::{Body, Keeping, RunId, Said};
use crate::files;
use crate::journal::{Bodies, BodyFault};
use crate::report::{Contents, SEPARATOR};

#[derive(Clone)]
pub struct Stored {
    pub bodies: Bodies,
    /// Inspection changes nothing, so it only finds report files that already exist.
    pub may_write: bool,
}

impl Contents for Stored {
    fn body(&self, body: &Body) -> Result<Arc<str>, BodyFault> {
        self.bodies.get(body)
    }

    /// A journal that is only inspected may be a copy from another machine, so its paths are taken on trust.
    fn exists(&self, path: &str) -> bool {
        !self.may_write || std::path::Path::new(path).exists()
    }

    /// A report of one message is its body. One of several is joined on first need, as a cache.
    fn report_file(&self, run: RunId, parts: &[Body]) -> Option<String> {
        let first = parts.first().filter(|body| body.keeping == Keeping::OnDisk)?;
        let mut path = self.bodies.path(first.hash);
        if parts.len() > 1 {
            path.set_file_name(format!("report-{run}"));
            if self.may_write && !path.exists() {
                files::write_durably(&path, self.join(parts).as_bytes()).ok()?;
            }
        }
        path.exists().then(|| path.display().to_string())
    }
}

impl Stored {
    fn join(&self, parts: &[Body]) -> String {
        let mut report = String::new();
        for part in parts.iter().filter_map(|body| self.body(body).ok()) {
            report.extend([if report.is_empty() { "" } else { SEPARATOR }, &part]);
            if report.len() >= Said::MAX_STORED_BYTES {
                break;
            }
        }
        report.truncate(report.floor_char_boundary(Said::MAX_STORED_BYTES));
        report
    }
}
