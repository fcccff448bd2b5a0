//! The parts of a date, and arithmetic on them.

use rowkeep_core::Value;
use rowkeep_core::calendar::{self, MICROS_PER_DAY, MICROS_PER_SECOND, days_in_month};
use rowkeep_core::names::excerpt;
use rowkeep_core::parse::Rounding;

use crate::frame::RowResult;

/// The years 1 to 9999.
const MOMENTS: std::ops::Range<i64> = -719_162 * MICROS_PER_DAY..2_932_897 * MICROS_PER_DAY;

#[cold]
fn outside(moment: i64) -> String {
    format!("{} is outside the years 1 to 9999", Value::Timestamp(moment))
}

#[inline(always)]
pub fn checked(moment: i64) -> RowResult<i64> {
    if MOMENTS.contains(&moment) { Ok(moment) } else { Err(outside(moment)) }
}

#[derive(Clone, Copy)]
pub struct Civil {
    pub year: i32,
    pub month: u32,
    pub day: u32,
    /// Microseconds since midnight.
    pub time: i64,
}

impl Civil {
    #[inline(always)]
    pub fn new(moment: i64) -> RowResult<Civil> {
        let (year, month, day) = calendar::civil(checked(moment)?.div_euclid(MICROS_PER_DAY) as i32);
        Ok(Civil { year, month, day, time: moment.rem_euclid(MICROS_PER_DAY) })
    }

    pub fn moment(self) -> Option<i64> {
        Some(i64::from(calendar::days(self.year, self.month, self.day)?) * MICROS_PER_DAY + self.time)
    }

    fn months(self) -> i64 {
        i64::from(self.year) * 12 + i64::from(self.month) - 1
    }

    fn plus_months(self, months: i64) -> Option<i64> {
        let months = self.months().checked_add(months)?;
        let year = i32::try_from(months.div_euclid(12)).ok()?;
        let month = months.rem_euclid(12) as u32 + 1;
        Civil { year, month, day: self.day.min(days_in_month(year, month)), ..self }.moment()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
}

impl Unit {
    pub fn parse(text: &str) -> RowResult<Unit> {
        Ok(match text.trim().to_ascii_uppercase().as_str() {
            "Y" | "YY" | "YYY" | "YYYY" => Unit::Year,
            "MM" | "MON" | "MONTH" => Unit::Month,
            "D" | "DD" | "DDD" | "DY" | "DAY" => Unit::Day,
            "HH" | "HH12" | "HH24" => Unit::Hour,
            "MI" => Unit::Minute,
            "SS" => Unit::Second,
            "MS" => Unit::Millisecond,
            "US" => Unit::Microsecond,
            "NS" => Unit::Nanosecond,
            _ => return Err(format!("'{}' is not a unit; use YYYY, MM, DD, HH, MI, SS, MS, US or NS", excerpt(text))),
        })
    }

    /// For a day or less: its microseconds, and those of the part that it is counted within.
    #[inline(always)]
    fn lengths(self) -> (i64, i64) {
        match self {
            Unit::Hour => (3600 * MICROS_PER_SECOND, MICROS_PER_DAY),
            Unit::Minute => (60 * MICROS_PER_SECOND, 3600 * MICROS_PER_SECOND),
            Unit::Second => (MICROS_PER_SECOND, 60 * MICROS_PER_SECOND),
            Unit::Millisecond => (1000, MICROS_PER_SECOND),
            Unit::Microsecond | Unit::Nanosecond => (1, MICROS_PER_SECOND),
            Unit::Year | Unit::Month | Unit::Day => (MICROS_PER_DAY, MICROS_PER_DAY),
        }
    }

    #[inline(always)]
    pub fn get(self, moment: i64) -> RowResult<i64> {
        let (length, within) = self.lengths();
        Ok(match self {
            Unit::Year => Civil::new(moment)?.year.into(),
            Unit::Month => Civil::new(moment)?.month.into(),
            Unit::Day => Civil::new(moment)?.day.into(),
            Unit::Nanosecond => checked(moment)?.rem_euclid(within) * 1000,
            _ => checked(moment)?.rem_euclid(within) / length,
        })
    }

    /// `None` if there is no such date.
    pub fn set(self, moment: i64, value: i64) -> Option<i64> {
        let civil = Civil::new(moment).ok()?;
        let (length, within) = self.lengths();
        let value = u32::try_from(value).ok()?;
        match self {
            Unit::Year => Civil { year: value.try_into().ok()?, ..civil }.moment(),
            Unit::Month => Civil { month: value, ..civil }.moment(),
            Unit::Day => Civil { day: value, ..civil }.moment(),
            _ => {
                let value = i64::from(if self == Unit::Nanosecond { value / 1000 } else { value });
                (value < within / length).then(|| moment + (value - moment.rem_euclid(within) / length) * length)
            }
        }
    }

    /// `None` outside the years 1 to 9999.
    #[inline(always)]
    pub fn add(self, moment: i64, amount: i64) -> Option<i64> {
        let sum = match self {
            Unit::Year => Civil::new(moment).ok()?.plus_months(amount.checked_mul(12)?),
            Unit::Month => Civil::new(moment).ok()?.plus_months(amount),
            Unit::Nanosecond => moment.checked_add(amount / 1000),
            _ => moment.checked_add(amount.checked_mul(self.lengths().0)?),
        };
        sum.filter(|sum| MOMENTS.contains(sum))
    }

    #[inline(always)]
    pub fn difference(self, later: i64, earlier: i64) -> RowResult<f64> {
        let elapsed = (checked(later)? - checked(earlier)?) as f64;
        Ok(match self {
            Unit::Year | Unit::Month => {
                let later = Civil::new(later)?;
                let earlier = Civil::new(earlier)?;
                let into_month = |civil: Civil| i64::from(civil.day) * MICROS_PER_DAY + civil.time;
                let month = i64::from(days_in_month(later.year, later.month)) * MICROS_PER_DAY;
                let part = (into_month(later) - into_month(earlier)) as f64 / month as f64;
                ((later.months() - earlier.months()) as f64 + part) / if self == Unit::Year { 12.0 } else { 1.0 }
            }
            Unit::Nanosecond => elapsed * 1000.0,
            _ => elapsed / self.lengths().0 as f64,
        })
    }

    pub fn round(self, moment: i64, rounding: Rounding) -> RowResult<i64> {
        let (start, is_late) = if matches!(self, Unit::Year | Unit::Month) {
            let civil = Civil::new(moment)?;
            let (month, is_late) =
                if self == Unit::Year { (1, civil.month >= 7) } else { (civil.month, civil.day >= 16) };
            (Civil { month, day: 1, time: 0, ..civil }.moment(), is_late)
        } else {
            let rest = checked(moment)?.rem_euclid(self.lengths().0);
            (Some(moment - rest), rest * 2 >= self.lengths().0)
        };
        let rounded =
            if is_late && rounding == Rounding::HalfUp { start.and_then(|it| self.add(it, 1)) } else { start };
        rounded.ok_or_else(|| format!("{} rounds past the year 9999", Value::Timestamp(moment)))
    }
}
