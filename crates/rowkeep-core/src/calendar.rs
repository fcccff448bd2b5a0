//! Days since 1970 to and from the Gregorian calendar. These run once per date value, without the range
//! checks and spans that a calendar library would add.

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

/// The days of the years 1 to 9999.
pub const DAYS: std::ops::Range<i64> = -719_162..2_932_897;

/// The spreadsheet day number of 1 January 1970.
pub const EXCEL_1970: i64 = 25_569;
/// The day number of 29 February 1900, which Excel counts although it never was.
pub const EXCEL_LEAP_DAY: i64 = 60;

/// From 1 March of the year 0, where the 400-year cycle begins, to 1970.
const DAYS_TO_1970: i64 = 719_468;
const DAYS_PER_CYCLE: i64 = 146_097;

pub fn days_in_month(year: i32, month: u32) -> u32 {
    match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        _ => 30 + ((month + month / 8) & 1),
    }
}

/// `None` unless the date exists and its year is from 1 to 9999.
#[inline(always)]
pub fn days(year: i32, month: u32, day: u32) -> Option<i32> {
    if !(1..=9999).contains(&year) || !(1..=12).contains(&month) || day == 0 || day > days_in_month(year, month) {
        return None;
    }
    // Years that start in March have their leap day last.
    let (year, month) = if month > 2 { (year as u32, month - 3) } else { (year as u32 - 1, month + 9) };
    let since_year_0 = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 1;
    Some((i64::from(since_year_0) - DAYS_TO_1970) as i32)
}

/// As [`days`], for any year. The year 0 is 1 BC.
pub fn distant_days(year: i32, month: u32, day: u32) -> Option<i64> {
    let in_second_cycle = days(year.rem_euclid(400) + 400, month, day)?;
    Some(i64::from(in_second_cycle) + (i64::from(year.div_euclid(400)) - 1) * DAYS_PER_CYCLE)
}

/// The year, month and day.
#[inline]
pub fn civil(days: i32) -> (i32, u32, u32) {
    let since_year_0 = i64::from(days) + DAYS_TO_1970;
    let day_of_cycle = since_year_0.rem_euclid(DAYS_PER_CYCLE) as u32;
    let year_of_cycle = (day_of_cycle - day_of_cycle / 1460 + day_of_cycle / 36_524 - day_of_cycle / 146_096) / 365;
    let day_of_year = day_of_cycle - (365 * year_of_cycle + year_of_cycle / 4 - year_of_cycle / 100);
    let month = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * month + 2) / 5 + 1;
    let year = since_year_0.div_euclid(DAYS_PER_CYCLE) as i32 * 400 + year_of_cycle as i32;
    if month < 10 { (year, month + 3, day) } else { (year + 1, month - 9, day) }
}
