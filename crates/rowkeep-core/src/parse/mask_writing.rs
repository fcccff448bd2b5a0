//! Writing a date by a mask.

use super::{MONTHS, Mask, Token, WEEKDAYS};
use crate::calendar::{self, MICROS_PER_DAY, MICROS_PER_SECOND};

/// Appends the last `width` digits.
#[inline(always)]
fn digits(mut number: u32, width: usize, out: &mut String) {
    let mut digits = [b'0'; 9];
    for digit in digits[..width].iter_mut().rev() {
        *digit += (number % 10) as u8;
        number /= 10;
    }
    digits[..width].iter().for_each(|digit| out.push(char::from(*digit & 0x7f)));
}

impl Mask {
    /// Appends a moment of the years 1 to 9999, given in microseconds since 1970.
    pub fn write(&self, moment: i64, out: &mut String) {
        let days = moment.div_euclid(MICROS_PER_DAY) as i32;
        let time = moment.rem_euclid(MICROS_PER_DAY);
        let (year, month, day) = calendar::civil(days);
        let seconds = (time / MICROS_PER_SECOND) as u32;
        let nanos = (time % MICROS_PER_SECOND) as u32 * 1000;
        let day_of_year = || (days - calendar::days(year, 1, 1).unwrap_or(days)) as u32;
        // 1 January 1970 was a Thursday.
        let weekday = || (days + 4).rem_euclid(7) as usize;
        for token in self.tokens() {
            match token {
                Token::Year(width) => digits(year as u32, *width, out),
                Token::NearYear => digits(year as u32, 2, out),
                Token::Month => digits(month, 2, out),
                Token::MonthAbbreviation => out.push_str(&MONTHS[month as usize - 1][..3]),
                Token::MonthName => out.push_str(MONTHS[month as usize - 1]),
                Token::Day => digits(day, 2, out),
                Token::DayOfYear => digits(day_of_year() + 1, 3, out),
                Token::Weekday => digits(weekday() as u32 + 1, 1, out),
                Token::WeekdayAbbreviation => out.push_str(&WEEKDAYS[weekday()][..3]),
                Token::WeekdayName => out.push_str(WEEKDAYS[weekday()]),
                Token::Hour12 => digits((seconds / 3600 + 11) % 12 + 1, 2, out),
                Token::Hour24 => digits(seconds / 3600, 2, out),
                Token::Half { dotted: true } => out.push_str(if seconds < 43_200 { "A.M." } else { "P.M." }),
                Token::Half { dotted: false } => out.push_str(if seconds < 43_200 { "AM" } else { "PM" }),
                Token::Minute => digits(seconds / 60 % 60, 2, out),
                Token::Second => digits(seconds % 60, 2, out),
                Token::SecondOfDay => digits(seconds, 5, out),
                Token::Fraction(width) => digits(nanos / 10u32.pow(9 - *width as u32), *width, out),
                Token::JulianDay => digits((days + Mask::JULIAN_1970) as u32, 7, out),
                Token::Quarter => digits(month.div_ceil(3), 1, out),
                Token::WeekOfMonth => digits(day.div_ceil(7), 1, out),
                Token::WeekOfYear => digits(day_of_year() / 7 + 1, 2, out),
                Token::Any => out.push('_'),
                Token::Literal(text) => out.push_str(text),
            }
        }
    }
}
