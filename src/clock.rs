//! The wall clock. Rules and projections are handed the time and never read it.

use crate::events::Timestamp;

pub fn now() -> Timestamp {
    Timestamp(chrono::Utc::now().timestamp_millis())
}
