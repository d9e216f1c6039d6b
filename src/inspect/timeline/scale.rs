//! Maps a time to a position. A session is mostly idle, so long stretches without a child are drawn short.

use super::chart::Chart;

/// These limit the width of one idle stretch, and of all of them together, as a share of the busy time.
const GAP_SHARE: f64 = 0.04;
const ALL_GAPS_SHARE: f64 = 0.4;
const SHORTEST_GAP_MS: i64 = 1000;

pub struct Scale {
    /// Holds times in order, each with its position from 0 to 1. The scale is linear between them.
    knots: Vec<(i64, f64)>,
    /// The stretches that are drawn short.
    pub skipped: Vec<(i64, i64)>,
}

impl Scale {
    /// Returns `None` if there is nothing to draw.
    pub fn of(chart: &Chart) -> Option<Self> {
        let mut spans: Vec<_> = chart.children.iter().flat_map(|bar| &bar.spans).map(|it| (it.from, it.to)).collect();
        spans.first()?;
        // A parent that comes back after the last child has ended must not seem to come at that end.
        spans.extend(chart.marks.iter().map(|mark| (mark.at, mark.at)));
        spans.sort_unstable();
        let mut busy: Vec<(i64, i64)> = Vec::new();
        for (from, to) in spans {
            match busy.last_mut().filter(|last| from <= last.1.saturating_add(SHORTEST_GAP_MS)) {
                Some(last) => last.1 = last.1.max(to),
                None => busy.push((from, to)),
            }
        }
        let busy_ms: f64 = busy.iter().map(|(from, to)| between(*from, *to)).sum();
        let longest_gap = busy_ms * GAP_SHARE.min(ALL_GAPS_SHARE / busy.len() as f64);
        let (mut knots, mut skipped) = (Vec::new(), Vec::new());
        let (mut last, mut position) = (busy.first()?.0, 0.0);
        for (from, to) in busy {
            let gap = between(last, from);
            skipped.extend((gap > longest_gap).then_some((last, from)));
            position += gap.min(longest_gap);
            knots.push((from, position));
            position += between(from, to);
            knots.push((to, position));
            last = to;
        }
        knots.iter_mut().for_each(|knot| knot.1 /= position);
        Some(Self { knots, skipped })
    }

    pub fn position(&self, at: i64) -> f64 {
        let next = self.knots.partition_point(|knot| knot.0 <= at);
        match (next.checked_sub(1).and_then(|at| self.knots.get(at)), self.knots.get(next)) {
            (Some(a), Some(b)) => a.1 + (b.1 - a.1) * between(a.0, at) / between(a.0, b.0),
            (Some(_), None) => 1.0,
            (None, _) => 0.0,
        }
    }

    pub fn time(&self, position: f64) -> i64 {
        let next = self.knots.partition_point(|knot| knot.1 <= position);
        match (next.checked_sub(1).and_then(|at| self.knots.get(at)), self.knots.get(next)) {
            (Some(a), Some(b)) => a.0.saturating_add((between(a.0, b.0) * (position - a.1) / (b.1 - a.1)) as i64),
            (Some(end), None) | (None, Some(end)) => end.0,
            (None, None) => 0,
        }
    }
}

fn between(earlier: i64, later: i64) -> f64 {
    later.abs_diff(earlier) as f64
}
