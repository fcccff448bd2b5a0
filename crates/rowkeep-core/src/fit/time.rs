//! Fitting into date and time columns.

use jiff::tz::AmbiguousOffset;

use super::{Converted, Fitter, miss, trimmed};
use crate::calendar::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::names::excerpt;
use crate::parse::{self, Moment, NoMoment};
use crate::{Cause, DataType, POWERS_OF_TEN, Value};

#[inline(always)]
fn nanos_of_day(micros: i64) -> i64 {
    micros.rem_euclid(MICROS_PER_DAY) * 1000
}

impl Fitter {
    #[inline(always)]
    pub(super) fn date(&self, value: Value) -> Converted<i32> {
        match self.moment(value) {
            Ok(Moment { days, nanos: 0, .. }) => Ok(Some(days)),
            Ok(Moment { days, .. }) => {
                miss(Cause::Overflow, self.complaint(&value.to_string(), "has a time of day"), Some(days))
            }
            Err(why) => match self.distant_date(value) {
                Some(converted) => converted,
                None => self.no_moment(value, why, [i32::MAX, i32::MIN]),
            },
        }
    }

    #[inline(always)]
    pub(super) fn timestamp(&self, value: Value, precision: u8, zoned: bool) -> Converted<i64> {
        let moment = match self.moment(value) {
            Ok(moment) => moment,
            Err(why) => {
                return match self.distant_timestamp(value, zoned) {
                    Some(micros) => self.to_precision(value, micros, nanos_of_day(micros), precision),
                    None => self.no_moment(value, why, [i64::MAX, i64::MIN]),
                };
            }
        };
        let wall = i64::from(moment.days) * MICROS_PER_DAY + moment.nanos / 1000;
        let micros = match (moment.offset, zoned) {
            (None, false) => wall,
            _ => match self.shift(wall, moment.offset, zoned) {
                Ok(micros) => micros,
                Err(wrong) => return miss(Cause::NotADate, format!("'{}' {wrong}", excerpt(&value.to_string())), None),
            },
        };
        self.to_precision(value, micros, moment.nanos, precision)
    }

    pub(super) fn time(&self, value: Value, precision: u8) -> Converted<i64> {
        let Some(text) = trimmed(value) else { return Ok(None) };
        match parse::time_of_day(&text).or_else(|| self.long_time(&text)) {
            Some(nanos) => self.to_precision(value, nanos / 1000, nanos, precision),
            None => miss(Cause::NotADate, format!("'{}' is not a time of day", excerpt(&text)), None),
        }
    }

    /// The ISO spelling of a date with all that was written, or `None` if it is no date.
    pub(super) fn plain_moment(&self, text: &str) -> Option<String> {
        let Moment { days, nanos, offset } = self.spelling.moment(text).ok().filter(|it| it.nanos % 1000 == 0)?;
        if nanos == 0 && self.column.data_type == DataType::Date {
            return Value::Date(days).to_text();
        }
        let wall = Value::Timestamp(i64::from(days) * MICROS_PER_DAY + nanos / 1000).to_string();
        Some(match offset {
            Some(east) => {
                let sign = if east < 0 { '-' } else { '+' };
                let minutes = east.abs() / 60;
                let seconds = if east % 60 == 0 { String::new() } else { format!(":{:02}", east.abs() % 60) };
                format!("{wall}{sign}{:02}:{:02}{seconds}", minutes / 60, minutes % 60)
            }
            None => wall,
        })
    }

    #[inline(always)]
    fn moment(&self, value: Value) -> Result<Moment, NoMoment> {
        let split = |micros: i64, offset| {
            let days = micros.div_euclid(MICROS_PER_DAY) as i32;
            let is_in_calendar = calendar::DAYS.contains(&days.into());
            is_in_calendar.then_some(Moment { days, nanos: nanos_of_day(micros), offset }).ok_or(NoMoment::Unreadable)
        };
        match value {
            Value::Text(text) => self.spelling.moment(text),
            Value::Date(days) if calendar::DAYS.contains(&days.into()) => Ok(Moment { days, nanos: 0, offset: None }),
            Value::Timestamp(micros) => split(micros, None),
            Value::Instant(micros) => split(micros, Some(0)),
            _ => Err(NoMoment::Unreadable),
        }
    }

    /// From a wall clock to UTC if `zoned`, else to the wall clock of the fitter's zone.
    fn shift(&self, wall: i64, offset: Option<i32>, zoned: bool) -> Result<i64, String> {
        // Zone rules end a little before the year 9999 does, and the last day keeps the offset before it.
        let instant = |micros: i64| {
            let (first, last) = (jiff::Timestamp::MIN.as_second(), jiff::Timestamp::MAX.as_second());
            jiff::Timestamp::from_second(micros.div_euclid(MICROS_PER_SECOND).clamp(first, last))
                .expect("it was clamped")
        };
        let zone = self.time_zone.iana_name().unwrap_or("the time zone");
        let east = match offset {
            Some(east) => east,
            None => {
                match self.time_zone.to_ambiguous_timestamp(jiff::tz::Offset::UTC.to_datetime(instant(wall))).offset() {
                    AmbiguousOffset::Unambiguous { offset } => offset.seconds(),
                    AmbiguousOffset::Gap { .. } => {
                        return Err(format!("was skipped when the clocks of {zone} changed"));
                    }
                    AmbiguousOffset::Fold { .. } => return Err(format!("happened twice in {zone}; add its offset")),
                }
            }
        };
        let utc = wall - i64::from(east) * MICROS_PER_SECOND;
        let back = if zoned { 0 } else { self.time_zone.to_offset(instant(utc)).seconds() };
        let micros = utc + i64::from(back) * MICROS_PER_SECOND;
        match calendar::civil(micros.div_euclid(MICROS_PER_DAY) as i32).0 {
            1..=9999 => Ok(micros),
            _ => Err("is outside the years 1 to 9999".into()),
        }
    }

    #[inline(always)]
    fn to_precision(&self, value: Value, micros: i64, nanos: i64, precision: u8) -> Converted<i64> {
        let unit = POWERS_OF_TEN[usize::from(9 - precision)] as i64;
        if nanos % 1_000_000_000 == 0 || nanos % unit == 0 {
            return Ok(Some(micros));
        }
        let wrong = format_args!("has more than {precision} decimals of a second");
        miss(Cause::Overflow, self.complaint(&value.to_string(), wrong), Some(micros - nanos % unit / 1000))
    }

    #[cold]
    fn no_moment<T>(&self, value: Value, why: NoMoment, [infinity, minus_infinity]: [T; 2]) -> Converted<T> {
        let Some(text) = trimmed(value) else { return Ok(None) };
        if self.column.rules.infinite_dates {
            match text.to_ascii_lowercase().as_str() {
                "infinity" => return Ok(Some(infinity)),
                "-infinity" => return Ok(Some(minus_infinity)),
                _ => {}
            }
        }
        let wrong = match (why, &self.spelling.mask) {
            (NoMoment::Impossible | NoMoment::Unreadable, Some(mask)) => format!("is not a date in the form {mask}"),
            (NoMoment::Impossible, None) => "is not a day in the calendar".into(),
            (NoMoment::Unreadable, None) => "is not a date".into(),
            (NoMoment::OrderUnknown, _) => {
                "is spelled unlike the first dates; replay it with --date-format to say how to read it".into()
            }
            (NoMoment::TwoDigitYear, _) => {
                "has a year of two digits; replay it with --date-format to say how to read it".into()
            }
        };
        miss(Cause::NotADate, format!("'{}' {wrong}", excerpt(&text)), None)
    }
}
