//! Dates and times in their common spellings.

use super::cursor::Cursor;
use crate::calendar;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

pub(super) const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// A day and a time on it, as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// Days since 1970.
    pub days: i32,
    /// Nanoseconds since midnight.
    pub nanos: i64,
    /// Seconds east of UTC, if the text says.
    pub offset: Option<i32>,
}

/// How to read `03/04/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoMoment {
    Unreadable,
    /// Well spelled, but no calendar has it.
    Impossible,
    /// It takes a [`DayOrder`].
    OrderUnknown,
    TwoDigitYear,
}

impl Moment {
    /// Reads `2026-12-25`, `20261225`, `25 Dec 2026`, `December 25, 2026` and, given an order, `25/12/2026`;
    /// each with any of `-/.` and with or without a time and an offset.
    #[inline]
    pub fn parse(text: &str, order: Option<DayOrder>) -> Result<Moment, NoMoment> {
        match iso(text.as_bytes()) {
            Some(moment) => Ok(moment),
            None => spelled(text, order),
        }
    }
}

/// The two spellings that nearly all files use, without a loop.
#[inline(always)]
fn iso(bytes: &[u8]) -> Option<Moment> {
    let nanos = match bytes {
        [_, _, _, _, b'-', _, _, b'-', _, _] => 0,
        [_, _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', _, _, b':', _, _] => {
            clock(pair(bytes, 11)?, pair(bytes, 14)?, pair(bytes, 17)?)?
        }
        _ => return None,
    };
    let days = calendar::days((pair(bytes, 0)? * 100 + pair(bytes, 2)?) as i32, pair(bytes, 5)?, pair(bytes, 8)?)?;
    Some(Moment { days, nanos, offset: None })
}

#[inline(always)]
fn pair(bytes: &[u8], at: usize) -> Option<u32> {
    let tens = bytes[at].wrapping_sub(b'0');
    let ones = bytes[at + 1].wrapping_sub(b'0');
    (tens < 10 && ones < 10).then_some(u32::from(tens) * 10 + u32::from(ones))
}

#[inline(always)]
pub(super) fn clock(hour: u32, minute: u32, second: u32) -> Option<i64> {
    (hour < 24 && minute < 60 && second < 60).then(|| i64::from(hour * 3600 + minute * 60 + second) * NANOS_PER_SECOND)
}

/// From 1 to 12 and a half of the day, to 0 to 23.
pub(super) fn hour_of_day(hour: u32, afternoon: bool) -> Option<u32> {
    (1..=12).contains(&hour).then_some(hour % 12 + if afternoon { 12 } else { 0 })
}

fn spelled(text: &str, order: Option<DayOrder>) -> Result<Moment, NoMoment> {
    let mut cursor = Cursor(text.trim().as_bytes());
    let (year, month, day) = date(&mut cursor, order).ok_or(NoMoment::Unreadable)?;
    let (nanos, offset) = time_after_date(cursor).ok_or(NoMoment::Unreadable)?;
    let days = calendar::days(year? as i32, month?, day).ok_or(NoMoment::Impossible)?;
    Ok(Moment { days, nanos, offset })
}

type DatePart = Result<u32, NoMoment>;

/// The year, month and day. `None` if it isn't shaped like a date.
fn date(cursor: &mut Cursor, order: Option<DayOrder>) -> Option<(DatePart, DatePart, u32)> {
    const GAP: &[u8] = b" -/.,";
    let year = |cursor: &mut Cursor| match cursor.digits_ahead() {
        2 => cursor.number(2..=2).map(|_| Err(NoMoment::TwoDigitYear)),
        _ => cursor.number(4..=4).map(Ok),
    };
    let day = |cursor: &mut Cursor| {
        let day = cursor.number(1..=2)?;
        let _ordinal = ["st", "nd", "rd", "th"].iter().any(|ending| cursor.word(ending));
        cursor.one_of(GAP)?;
        cursor.skip(GAP);
        Some(day)
    };
    let month_name = |cursor: &mut Cursor| {
        let month = cursor.name(&MONTHS)?;
        let _sept = month == 9 && cursor.word("t");
        cursor.skip(GAP);
        Some(month)
    };
    if cursor.name(&WEEKDAYS).is_some() {
        cursor.skip(GAP);
    }
    match cursor.digits_ahead() {
        0 => {
            let month = month_name(cursor)?;
            let day = day(cursor)?;
            Some((year(cursor)?, Ok(month), day))
        }
        1 | 2 => {
            let mut unspaced = *cursor;
            if let Some((day, month)) = unspaced.number(1..=2).zip(month_name(&mut unspaced)) {
                *cursor = unspaced;
                return Some((year(cursor)?, Ok(month), day));
            }
            let first = day(cursor)?;
            if let Some(month) = month_name(cursor) {
                return Some((year(cursor)?, Ok(month), first));
            }
            let second = day(cursor)?;
            let year = year(cursor)?;
            Some(match order {
                Some(DayOrder::DayFirst) => (year, Ok(second), first),
                Some(DayOrder::MonthFirst) => (year, Ok(first), second),
                None if first == second => (year, Ok(first), second),
                None => (year, Err(NoMoment::OrderUnknown), second),
            })
        }
        4 => {
            let year = cursor.number(4..=4)?;
            cursor.one_of(GAP)?;
            let month = month_name(cursor).or_else(|| day(cursor))?;
            Some((Ok(year), Ok(month), cursor.number(1..=2)?))
        }
        8 | 14 => Some((Ok(cursor.number(4..=4)?), Ok(cursor.number(2..=2)?), cursor.number(2..=2)?)),
        _ => None,
    }
}

/// All that follows a date: nothing, or a time with or without an offset.
pub(super) fn time_after_date(mut cursor: Cursor) -> Option<(i64, Option<i32>)> {
    if cursor.is_done() {
        return Some((0, None));
    }
    cursor.skip(b" ,Tt");
    let nanos = time(&mut cursor)?;
    cursor.skip(b" ");
    let named_utc = cursor.word("UTC") || cursor.word("GMT") || cursor.word("Z");
    let offset = match cursor.one_of(b"+-") {
        Some(sign) => {
            let hours = cursor.number(1..=2).filter(|hours| *hours < 24)?;
            cursor.one_of(b":");
            let minutes = if cursor.is_done() { 0 } else { cursor.number(2..=2).filter(|minutes| *minutes < 60)? };
            // PostgreSQL writes the local mean time of old dates to the second.
            let seconds = match cursor.one_of(b":") {
                Some(_) => cursor.number(2..=2).filter(|seconds| *seconds < 60)?,
                None => 0,
            };
            Some((hours * 3600 + minutes * 60 + seconds) as i32 * if sign == b'-' { -1 } else { 1 })
        }
        None => named_utc.then_some(0),
    };
    cursor.is_done().then_some((nanos, offset))
}

/// Reads `14:05`, `14:05:09.25`, `140509` or `2:05 PM`, as nanoseconds since midnight.
pub fn time_of_day(text: &str) -> Option<i64> {
    let mut cursor = Cursor(text.trim().as_bytes());
    time(&mut cursor).filter(|_| cursor.is_done())
}

fn time(cursor: &mut Cursor) -> Option<i64> {
    let unspaced = cursor.digits_ahead() == 6;
    let separator = |cursor: &mut Cursor| unspaced || cursor.one_of(b":").is_some();
    let hour = cursor.number(1..=2)?;
    let minute = separator(cursor).then(|| cursor.number(2..=2))??;
    let mut second = 0;
    let mut fraction = 0;
    if separator(cursor) {
        second = cursor.number(2..=2)?;
        if cursor.one_of(b".,").is_some() {
            fraction = cursor.fraction(9)?;
            cursor.skip(b"0");
        }
    }
    cursor.skip(b" ");
    // Recent locale data puts a narrow no-break space before AM and PM.
    cursor.word("\u{202f}");
    let hour = match cursor.afternoon() {
        Some(afternoon) => hour_of_day(hour, afternoon)?,
        None => hour,
    };
    Some(clock(hour, minute, second)? + i64::from(fraction))
}
