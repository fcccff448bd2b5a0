//! Values that only some databases have: NaN in an exact number, times past a day, and distant dates.

use std::ops::Range;

use jiff::tz::TimeZone;

use super::{Converted, Fitter, Interval, miss};
use crate::calendar::{self, MICROS_PER_DAY};
use crate::parse::time_of_day;
use crate::{Cause, DataType, NAN_DIGITS, Value};

/// PostgreSQL's dates, from 4714 BC to 5874897. Its timestamps end a little after 64 bits since 1970 do.
const DISTANT_DAYS: Range<i64> = -2_440_588..2_145_042_906;

/// A moment in PostgreSQL's spelling, such as `0044-03-15 12:00:00+00 BC`.
struct Distant {
    days: i64,
    micros: i64,
    is_in_utc: bool,
}

impl Distant {
    fn parse(text: &str) -> Option<Distant> {
        let (text, is_bc) = text.strip_suffix(" BC").map_or((text, false), |text| (text, true));
        let (date, time) = text.split_once(' ').unwrap_or((text, "00:00"));
        let in_utc = time.strip_suffix("+00:00").or(time.strip_suffix("+00"));
        let nanos = time_of_day(in_utc.unwrap_or(time)).filter(|nanos| nanos % 1000 == 0)?;
        let [year, month, day] = date.split('-').collect::<Vec<_>>()[..] else { return None };
        let year = year.parse::<i32>().ok().filter(|number| *number > 0 && year.len() >= 4)?;
        let days = calendar::distant_days(if is_bc { 1 - year } else { year }, month.parse().ok()?, day.parse().ok()?)?;
        DISTANT_DAYS.contains(&days).then_some(Distant { days, micros: nanos / 1000, is_in_utc: in_utc.is_some() })
    }
}

impl Fitter {
    fn takes_rare(&self, is_of_kind: fn(&DataType) -> bool) -> bool {
        self.column.rules.rare_values && self.from.as_ref().is_some_and(is_of_kind)
    }

    /// `NaN`, `Infinity` or `-Infinity`, if the value is that and may be.
    pub(super) fn rare_number(&self, value: Value) -> Option<&'static str> {
        if !self.takes_rare(DataType::is_number) {
            return None;
        }
        let named = |text: &str| ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| *word == text);
        match value {
            Value::Text(text) => named(text),
            Value::Decimal(NAN_DIGITS, _) => Some("NaN"),
            Value::Real(float) if !float.is_finite() => named(&value.to_string()),
            Value::Double(float) if !float.is_finite() => named(&value.to_string()),
            _ => None,
        }
    }

    /// In nanoseconds.
    #[cold]
    pub(super) fn long_time(&self, text: &str) -> Option<i64> {
        let is_length = matches!(self.from, Some(DataType::Time { .. } | DataType::Interval { .. }));
        let range = self.column.rules.long_times.as_ref().filter(|_| is_length)?;
        let Interval { months: 0, days: 0, nanos } = Interval::parse(text)? else { return None };
        i64::try_from(nanos).ok().filter(|nanos| range.contains(&(nanos / 1000)))
    }

    fn distant(&self, value: Value) -> Option<Distant> {
        self.takes_rare(DataType::is_date).then(|| Distant::parse(&value.to_string()))?
    }

    #[cold]
    pub(super) fn distant_date(&self, value: Value) -> Option<Converted<i32>> {
        let Distant { days, micros, .. } = self.distant(value)?;
        Some(match micros {
            0 => Ok(Some(days as i32)),
            _ => miss(Cause::Overflow, self.complaint(&value.to_string(), "has a time of day"), Some(days as i32)),
        })
    }

    /// No zone has rules for such years, so only UTC is converted to or from.
    #[cold]
    pub(super) fn distant_timestamp(&self, value: Value, zoned: bool) -> Option<i64> {
        let distant = self.distant(value).filter(|it| it.is_in_utc == zoned || self.time_zone == TimeZone::UTC)?;
        distant.days.checked_mul(MICROS_PER_DAY)?.checked_add(distant.micros).filter(|micros| *micros < i64::MAX)
    }
}
