//! Intervals in the spellings that PostgreSQL reads: its own, ISO 8601's and standard SQL's.
//! A calendar library's spans won't do, since they have one sign for all units.

use std::borrow::Cow;
use std::fmt;

use super::{Converted, Fitter, miss, trimmed};
use crate::{Cause, POWERS_OF_TEN, Unit, Value};

const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// Amounts are read in parts of which so many make one.
const ONE: i128 = 1_000_000_000_000_000_000;
/// The decimals of an amount that count. The rest of [`ONE`] leaves room to divide it into microseconds.
const MOST_DECIMALS: usize = 12;

/// A month has no fixed number of days, nor a day of hours, so the three are kept apart.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    pub months: i64,
    pub days: i64,
    pub nanos: i128,
}

#[derive(Clone, Copy)]
enum Size {
    Years(i128),
    Months,
    Days(i128),
    Seconds(i128),
    PerSecond(i128),
}

const SIZES: [(Size, &[&str]); 12] = [
    (Size::Years(1), &["y", "yr", "yrs", "year", "years"]),
    (Size::Months, &["mon", "mons", "month", "months"]),
    (Size::Days(1), &["d", "day", "days"]),
    (Size::Seconds(3600), &["h", "hr", "hrs", "hour", "hours"]),
    (Size::Seconds(60), &["m", "min", "mins", "minute", "minutes"]),
    (Size::Seconds(1), &["s", "sec", "secs", "second", "seconds"]),
    (Size::Days(7), &["w", "week", "weeks"]),
    (Size::PerSecond(1000), &["ms", "msec", "msecs", "msecond", "mseconds", "millisecond", "milliseconds"]),
    (Size::PerSecond(1_000_000), &["us", "usec", "usecs", "usecond", "useconds", "microsecond", "microseconds"]),
    (Size::Years(10), &["dec", "decs", "decade", "decades"]),
    (Size::Years(100), &["c", "cent", "century", "centuries"]),
    (Size::Years(1000), &["mil", "mils", "millennium", "millennia"]),
];

/// The amounts that have been read so far.
#[derive(Default)]
struct Sum {
    months: i128,
    days: i128,
    /// Seconds, in parts of [`ONE`].
    time: i128,
    /// A bit for each of [`SIZES`], since none may come twice.
    used: u16,
    /// Something was written that no interval holds.
    is_inexact: bool,
}

impl Sum {
    /// Reads `-1.5` in parts of [`ONE`].
    fn amount(&mut self, text: &str) -> Option<i128> {
        let (sign, unsigned) = signed(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
        digits.peek()?;
        digits.all(|digit| digit.is_ascii_digit()).then_some(())?;
        let (kept, dropped) = fraction.split_at(fraction.len().min(MOST_DECIMALS));
        self.is_inexact |= dropped.bytes().any(|digit| digit != b'0');
        let number = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<u64>().ok() };
        let fraction = i128::from(number(kept)?) * (ONE / POWERS_OF_TEN[kept.len()]);
        Some(sign * (i128::from(number(whole)?) * ONE + fraction))
    }

    /// A fraction passes down as in PostgreSQL, where a month has 30 days and a day 24 hours.
    fn add(&mut self, amount: i128, unit: &str) -> Option<()> {
        let at = SIZES.iter().position(|(_, names)| names.contains(&unit))?;
        if self.used & 1 << at != 0 {
            return None;
        }
        self.used |= 1 << at;
        let (months, days, time) = match SIZES[at].0 {
            Size::Years(years) => {
                let months = amount.checked_mul(12 * years)?;
                self.is_inexact |= months % ONE != 0;
                (months - months % ONE, 0, 0)
            }
            Size::Months => (amount, 0, 0),
            Size::Days(days) => (0, amount.checked_mul(days)?, 0),
            Size::Seconds(seconds) => (0, 0, amount.checked_mul(seconds)?),
            Size::PerSecond(parts) => (0, 0, amount / parts),
        };
        let days = days + months % ONE * 30;
        self.months += months / ONE;
        self.days += days / ONE;
        self.time = self.time.checked_add(time + days % ONE * 86_400)?;
        Some(())
    }

    fn add_written(&mut self, amount: &str, unit: &str) -> Option<()> {
        let amount = self.amount(amount)?;
        self.add(amount, unit)
    }

    /// Adds the parts of `-1:02:03` or `1-2`, which share one sign. All but the first are below `limit`.
    fn add_parts(&mut self, text: &str, separator: char, units: &[&str], limit: i128) -> Option<()> {
        let (sign, unsigned) = signed(text);
        for (at, part) in unsigned.split(separator).enumerate() {
            let unit = *units.get(at)?;
            let is_plain = part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.' && unit == "s");
            let amount = self.amount(part).filter(|amount| is_plain && (at == 0 || *amount < limit * ONE))?;
            self.add(sign * amount, unit)?;
        }
        Some(())
    }

    /// Reads what follows the `P` of `P1Y2M3DT4H5M6S` or `P0001-02-03T04:05:06`.
    fn read_iso(&mut self, text: &str) -> Option<()> {
        let (date, time) = text.split_once('t').unwrap_or((text, ""));
        for (part, separator, units) in [(date, '-', ["y", "mon", "d"]), (time, ':', ["h", "m", "s"])] {
            if !part.contains(char::is_alphabetic) && part.contains(separator) {
                self.add_parts(part, separator, &units, 60)?;
                continue;
            }
            for piece in part.split_inclusive(|letter: char| letter.is_ascii_alphabetic()) {
                let (amount, letter) = piece.split_at_checked(piece.len() - 1)?;
                let unit = units.into_iter().chain((separator == '-').then_some("w")).find(|it| it.starts_with(letter));
                self.add_written(amount, unit?)?;
            }
        }
        Some(())
    }

    /// Reads `1 year 2 mons -3 days 04:05:06`, `@ 3 hours ago` or `1-2 3 4:05:06`.
    fn read_words(&mut self, text: &str, units: Option<(Unit, Unit)>) -> Option<()> {
        let mut words = words(text.strip_prefix('@').unwrap_or(text)).peekable();
        while let Some(word) = words.next() {
            if word.contains(':') {
                let has_minutes_first = word.contains('.') || units == Some((Unit::Minute, Unit::Second));
                let is_short = word.matches(':').count() == 1;
                self.add_parts(word, ':', &["h", "m", "s"][usize::from(is_short && has_minutes_first)..], 60)?;
            } else if signed(word).1.contains('-') {
                self.add_parts(word, '-', &["y", "mon"], 12)?;
            } else if let Some(unit) = words.next_if(|next| next.starts_with(char::is_alphabetic)) {
                self.add_written(word, unit)?;
            } else {
                // A bare number counts days before a time, and else the column's smallest unit.
                let unit = match (words.peek(), units) {
                    (None, _) => units.map_or(Unit::Second, |(_, last)| last),
                    (Some(next), _) if next.contains(':') => Unit::Day,
                    (Some(_), Some((Unit::Day, Unit::Hour))) => Unit::Day,
                    (Some(_), _) => return None,
                };
                self.add_written(word, unit.name())?;
            }
        }
        Some(())
    }
}

fn signed(text: &str) -> (i128, &str) {
    text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |unsigned| (-1, unsigned))
}

/// The runs of letters, and of other characters, between blanks and commas.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    let is_gap = |letter: char| letter.is_whitespace() || letter == ',';
    std::iter::from_fn(move || {
        text = text.trim_start_matches(is_gap);
        let is_word = text.chars().next()?.is_alphabetic();
        let end = text.find(|letter: char| is_gap(letter) || letter.is_alphabetic() != is_word);
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        text = rest;
        Some(word)
    })
}

impl Interval {
    /// `None` unless the text is an interval to the nanosecond.
    pub fn parse(text: &str) -> Option<Interval> {
        Interval::read(text, None).and_then(|(interval, is_exact)| is_exact.then_some(interval))
    }

    /// The interval, and whether it holds all that was written. `units` are those of its column.
    fn read(text: &str, units: Option<(Unit, Unit)>) -> Option<(Interval, bool)> {
        let text = text.trim().to_ascii_lowercase();
        let mut sum = Sum::default();
        let sign = match (signed(&text), text.strip_suffix("ago")) {
            ((sign, iso), _) if iso.starts_with('p') => sum.read_iso(&iso[1..]).map(|()| sign)?,
            (_, Some(before)) => sum.read_words(before, units).map(|()| -1)?,
            (_, None) => sum.read_words(&text, units).map(|()| 1)?,
        };
        let nanosecond = ONE / NANOS_PER_SECOND;
        let months = (sign * sum.months).try_into().ok()?;
        let interval =
            Interval { months, days: (sign * sum.days).try_into().ok()?, nanos: sum.time / nanosecond * sign };
        (sum.used != 0).then_some((interval, !sum.is_inexact && sum.time % nanosecond == 0))
    }

    /// What a column keeps of it, cut toward zero.
    fn cut(self, precision: u8, smallest: Unit) -> Interval {
        let Interval { months, days, nanos } = self;
        let whole = |unit: i128| Interval { nanos: nanos - nanos % unit, ..self };
        match smallest {
            Unit::Year => Interval { months: months - months % 12, days: 0, nanos: 0 },
            Unit::Month => Interval { months, days: 0, nanos: 0 },
            Unit::Day => Interval { months, days, nanos: 0 },
            Unit::Hour => whole(3600 * NANOS_PER_SECOND),
            Unit::Minute => whole(60 * NANOS_PER_SECOND),
            Unit::Second => whole(POWERS_OF_TEN[usize::from(9 - precision)]),
        }
    }

    /// The limits are PostgreSQL's.
    fn is_in_range(self) -> bool {
        i32::try_from(self.months).is_ok()
            && i32::try_from(self.days).is_ok()
            && i64::try_from(self.nanos / 1000).is_ok()
    }
}

/// As PostgreSQL writes it by default. A part that follows a negative one has a sign, so no reader takes it for negative.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut before = "";
        for (amount, unit) in [(self.months / 12, "year"), (self.months % 12, "mon"), (self.days, "day")] {
            if amount != 0 {
                let start = if amount < 0 { before.trim_end_matches('+') } else { before };
                write!(f, "{start}{amount} {unit}{}", if amount == 1 { "" } else { "s" })?;
                before = if amount < 0 { " +" } else { " " };
            }
        }
        if self.nanos == 0 && !before.is_empty() {
            return Ok(());
        }
        if self.nanos < 0 { write!(f, "{}-", before.trim_end_matches('+')) } else { f.write_str(before) }?;
        let seconds = self.nanos.abs() / NANOS_PER_SECOND;
        write!(f, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        match self.nanos.abs() % NANOS_PER_SECOND {
            0 => Ok(()),
            fraction => f.write_str(format!(".{fraction:09}").trim_end_matches('0')),
        }
    }
}

impl Fitter {
    pub(super) fn interval<'a>(
        &self,
        value: Value<'a>,
        precision: u8,
        units: Option<(Unit, Unit)>,
    ) -> Converted<Cow<'a, str>> {
        let Some(text) = trimmed(value) else { return Ok(None) };
        // PostgreSQL has these from version 17. An earlier one refuses them itself.
        if ["infinity", "-infinity"].iter().any(|word| word.eq_ignore_ascii_case(&text)) {
            return Ok(Some(text.to_ascii_lowercase().into()));
        }
        let Some((written, is_exact)) = Interval::read(&text, units) else {
            let wrong = "is not an interval such as '2 days 03:04:05' or 'P2DT3H4M5S'";
            return miss(Cause::NotADate, self.complaint(&text, wrong), None);
        };
        let kept = written.cut(precision, units.map_or(Unit::Second, |(_, last)| last));
        if !kept.is_in_range() {
            return miss(Cause::Overflow, self.complaint(&text, "is out of range"), None);
        }
        let spelled = Some(kept.to_string().into());
        if is_exact && kept == written {
            return Ok(spelled);
        }
        miss(Cause::Overflow, self.complaint(&text, format_args!("would be cut to '{kept}'")), spelled)
    }
}
