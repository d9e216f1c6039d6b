//! Points in a journal, as people type and read them. Times are local.

use std::str::FromStr;

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use crate::events::{Seq, Timestamp};
use crate::journal::Record;

pub const TO_THE_MINUTE: &str = "%F %R";
pub const TO_THE_SECOND: &str = "%F %T";
pub const EXACT: &str = "%F %T%.3f";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Seq(Seq),
    Time(Timestamp),
}

impl Moment {
    /// Returns whether `record` is before, at or after this moment.
    pub fn place(self, record: &Record) -> std::cmp::Ordering {
        match self {
            Self::Seq(seq) => record.seq.cmp(&seq),
            Self::Time(at) => record.at.cmp(&at),
        }
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = || parse_time(text.trim(), Local::now()).map(|time| Self::Time(Timestamp(time.timestamp_millis())));
        let hint = "give a record's number (120), a time (14:05, \"2026-03-01 14:05:30\") or an age (10m, 2h)";
        text.trim().parse().ok().map(Self::Seq).or_else(time).ok_or(hint)
    }
}

fn parse_time(text: &str, now: DateTime<Local>) -> Option<DateTime<Local>> {
    if let Ok(age) = humantime::parse_duration(text.trim_end_matches("ago").trim()) {
        return now.checked_sub_signed(TimeDelta::from_std(age).ok()?);
    }
    if let Ok(zoned) = text.parse::<DateTime<Local>>() {
        return Some(zoned);
    }
    let naive = match text.split_once([' ', 'T', 't']) {
        Some((date, time)) => NaiveDateTime::new(date.parse().ok()?, time.parse().ok()?),
        None => match text.parse::<NaiveTime>() {
            // A time of day that has yet to come today means yesterday.
            Ok(time) if time > now.time() => now.date_naive().pred_opt()?.and_time(time),
            Ok(time) => now.date_naive().and_time(time),
            Err(_) => text.parse::<NaiveDate>().ok()?.into(),
        },
    };
    naive.and_local_timezone(Local).earliest()
}

pub fn local(at: Timestamp, format: &str) -> String {
    let time = DateTime::from_timestamp_millis(at.0).unwrap_or_default();
    time.with_timezone(&Local).format(format).to_string()
}

#[cfg(test)]
mod tests {
    use chrono::TimeZone;

    use super::*;

    #[test]
    fn a_time_reads_the_same_however_it_is_typed() {
        let now = Local.with_ymd_and_hms(2026, 1, 15, 12, 0, 0).unwrap();
        let expected = now - TimeDelta::minutes(90);
        let printed = local(Timestamp(expected.timestamp_millis()), EXACT);
        for text in ["90m", "1h 30min ago", "10:30", "10:30:00", "2026-01-15T10:30", &printed, &expected.to_rfc3339()] {
            assert_eq!(parse_time(text, now), Some(expected), "{text}");
        }
        assert_eq!(parse_time("13:00", now), Some(now - TimeDelta::hours(23)));
        assert_eq!(parse_time("2026-01-15", now), Some(now - TimeDelta::hours(12)));
        assert_eq!("7".parse(), Ok(Moment::Seq(7)));
        assert!("25:00".parse::<Moment>().is_err());
    }
}
