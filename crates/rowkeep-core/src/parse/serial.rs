//! Dates that are written as a count of days, seconds or milliseconds.

use super::{DecimalMark, Moment, Number, Rounding};
use crate::calendar::{DAYS, EXCEL_1970, EXCEL_LEAP_DAY};

const NANOS_PER_DAY: i128 = 86_400_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Serial {
    Excel,
    Unix,
    UnixMillis,
}

impl Serial {
    pub fn named(name: &str) -> Option<Serial> {
        match name.to_ascii_lowercase().as_str() {
            "excel" => Some(Serial::Excel),
            "unix" => Some(Serial::Unix),
            "unix-ms" => Some(Serial::UnixMillis),
            _ => None,
        }
    }

    pub fn parse(self, text: &str) -> Option<Moment> {
        // No program groups the thousands of such a count, so a comma sets off its decimals.
        let mark = if text.contains(',') { DecimalMark::Comma } else { DecimalMark::Point };
        // An exponent is what a spreadsheet leaves of a count whose last digits it has dropped.
        let number = Number::parse(text, mark).filter(|_| !text.contains(['e', 'E']))?;
        let (nanos, offset) = match self {
            Serial::Excel => (excel_nanos(&number)?, None),
            Serial::Unix => (number.scaled(9).filter(|_| number.decimals() <= 9)?, Some(0)),
            Serial::UnixMillis => (number.scaled(6).filter(|_| number.decimals() <= 6)?, Some(0)),
        };
        let days = i64::try_from(nanos.div_euclid(NANOS_PER_DAY)).ok().filter(|days| DAYS.contains(days))?;
        Some(Moment { days: days as i32, nanos: nanos.rem_euclid(NANOS_PER_DAY) as i64, offset })
    }
}

/// A spreadsheet shows times to the millisecond; the digits beyond are noise from its binary fractions.
fn excel_nanos(number: &Number) -> Option<i128> {
    const PLACES: i32 = 12;
    const UNIT: i128 = 10_i128.pow(PLACES as u32);
    let scaled = number.rounded(PLACES, Rounding::HalfUp).scaled(PLACES)?;
    let day = match i64::try_from(scaled.div_euclid(UNIT)).ok()? {
        ..=0 | EXCEL_LEAP_DAY => return None,
        day @ ..EXCEL_LEAP_DAY => day + 1,
        day => day,
    };
    let millis = (scaled % UNIT * 86_400_000 + UNIT / 2) / UNIT;
    i128::from(day - EXCEL_1970).checked_mul(NANOS_PER_DAY)?.checked_add(millis * 1_000_000)
}
