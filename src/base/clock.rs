//! The wall clock. Rules and projections are handed the time and never read it.

use std::time::Instant;

use serde::{Deserialize, Serialize};

/// Unix time in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub fn plus(self, ms: u64) -> Self {
        Self(self.0.saturating_add_unsigned(ms))
    }

    pub fn shifted(self, ms: i64) -> Self {
        Self(self.0.saturating_add(ms))
    }

    /// Milliseconds since `earlier`; zero if the clock went back.
    pub fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0).try_into().unwrap_or(0)
    }
}

pub fn now() -> Timestamp {
    Timestamp(chrono::Utc::now().timestamp_millis())
}

/// Notices when the wall clock parts from working time, because it was set or the machine slept.
pub struct JumpDetector {
    wall: Timestamp,
    /// This clock cannot be set, and stands still while the machine sleeps.
    working: Instant,
}

impl JumpDetector {
    /// Anything less can be a delay between reading the two clocks.
    const LEAST_MS: u64 = 2000;

    pub fn start() -> Self {
        Self { wall: now(), working: Instant::now() }
    }

    /// Returns the time, and by how many milliseconds the wall clock has jumped since the last call, if it has.
    pub fn read(&mut self) -> (Timestamp, Option<i64>) {
        let earlier = std::mem::replace(self, Self::start());
        let worked = i64::try_from((self.working - earlier.working).as_millis()).unwrap_or(i64::MAX);
        let jump = self.wall.0.saturating_sub(earlier.wall.0).saturating_sub(worked);
        (self.wall, Some(jump).filter(|jump| jump.unsigned_abs() >= Self::LEAST_MS))
    }
}

#[cfg(test)]
#[test]
fn a_jump_in_either_direction_is_reported_once() {
    for by_ms in [3_600_000, -3_600_000] {
        let mut detector = JumpDetector::start();
        detector.wall = detector.wall.shifted(-by_ms);
        assert!(detector.read().1.is_some_and(|jump| (jump - by_ms).abs() < 1000));
        assert_eq!(detector.read().1, None);
    }
}
