//! Reads a journal without touching it: from its daemon if it has one, else from a copy.

use std::io::BufReader;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::{Verdict, output};
use crate::client::socket;
use crate::journal::{self, Bodies, Chain, Damage, Fold, Head, History, Layout, Record};
use crate::report::stored::Stored;
use crate::rules::Refusal;

/// After this long without an answer the daemon counts as frozen, and its store is copied instead.
const SILENCE_LIMIT: Duration = Duration::from_secs(2);
const ATTEMPTS: usize = 5;
const PROGRESS_AFTER: Duration = Duration::from_millis(400);

pub fn contents(layout: &Layout) -> Stored {
    Stored { bodies: Bodies::new(layout), may_write: false }
}

pub fn read<F: Fold>(layout: &Layout, start: impl Fn() -> F) -> Result<History<F>, journal::Error> {
    let mut attempt = 1;
    loop {
        let anchor = journal::read_anchor(layout)?;
        if let Some(history) = from_daemon(layout, anchor, start()) {
            return Ok(history);
        }
        let history = journal::read(layout, &start)?;
        // A copy that was taken during a write can look damaged.
        let was_written = || layout.is_live() || journal::read_anchor(layout).ok().flatten() != anchor;
        if history.damage.is_none() || attempt == ATTEMPTS || !was_written() {
            return Ok(history);
        }
        attempt += 1;
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn from_daemon<F: Fold>(layout: &Layout, anchor: Option<Head>, mut fold: F) -> Option<History<F>> {
    let frames = socket::export(layout, false)?;
    frames.set_read_timeout(Some(SILENCE_LIMIT)).ok()?;
    let mut chain = Chain::new(Head::default(), anchor);
    let damage = chain.feed(&mut BufReader::new(frames), &mut fold).ok()?.or_else(|| chain.check_end());
    damage.is_none().then_some(History { fold, head: chain.head(), damage })
}

/// Like `read`, with a progress bar if it takes long.
pub fn scan<F: Fold>(layout: &Layout, start: impl Fn() -> F) -> Result<History<F>, Refusal> {
    let records = journal::read_anchor(layout).ok().flatten().map_or(0, |head| head.seq);
    let progress = Progress::new(records, "records");
    let history = read(layout, || Watched(start(), &progress)).map_err(|error| unreadable(layout, &error))?;
    Ok(History { fold: history.fold.0, head: history.head, damage: history.damage })
}

/// Folds the intact records. Any damage is announced, so that history is never silently shorter.
pub(super) fn fold<F: Fold>(layout: &Layout, start: impl Fn() -> F) -> Result<(F, Verdict), Refusal> {
    let history = scan(layout, start)?;
    Ok((history.fold, judge(layout, history.damage.as_ref())))
}

pub(super) fn judge(layout: &Layout, damage: Option<&Damage>) -> Verdict {
    let Some(damage) = damage else { return Verdict::Fine };
    let fact = format!("the journal {} is damaged: {damage}", layout.key());
    output::complain(
        "warning",
        &Refusal::failed(
            fact,
            format!("only what is intact is shown; {} rebuilds it", super::locate::repair_of(layout)),
        ),
    );
    Verdict::Findings
}

pub fn unreadable(layout: &Layout, error: &journal::Error) -> Refusal {
    let hint = match error {
        journal::Error::NewerFormat => "it has not been touched",
        _ => "check its permissions, and that the temporary directory has room for a copy",
    };
    Refusal::failed(format!("cannot read the journal {}: {error}", layout.dir().display()), hint)
}

/// A progress bar. It appears only on a terminal, and only once the work has proved slow.
pub struct Progress {
    bar: ProgressBar,
    began: Instant,
}

impl Progress {
    pub fn new(total: u64, unit: &str) -> Self {
        let style = ProgressStyle::with_template(&format!("{{bar:30}} {{human_pos}}/{{human_len}} {unit}"));
        let bar = ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { bar, began: Instant::now() }
    }

    pub fn reach(&self, position: u64) {
        if self.began.elapsed() > PROGRESS_AFTER {
            self.bar.set_position(position);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.bar.position() > 0 {
            self.bar.finish_and_clear();
        }
    }
}

struct Watched<'a, F>(F, &'a Progress);

impl<F: Fold> Fold for Watched<'_, F> {
    fn push(&mut self, record: Record) {
        if record.seq.is_multiple_of(256) {
            self.1.reach(record.seq);
        }
        self.0.push(record);
    }
}
