//! When a workflow is meant to run.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, TimeZone};
use rowkeep_core::{Error, Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
/// The calendar's weekdays repeat within this, even past a century without a leap day.
const DAYS_TO_SEARCH: usize = 41 * 366;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// Minute, hour, day of the month, month and day of the week, such as `0 12 * * MON-FRI`.
    pub cron: String,
    /// UTC by default.
    pub time_zone: Option<String>,
}

impl Schedule {
    pub fn zone(&self) -> Result<TimeZone> {
        let Some(name) = &self.time_zone else { return Ok(TimeZone::UTC) };
        let parsed = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name);
        parsed.map_err(|_| Error::new(format!("'{name}' is not a zone such as Europe/Oslo")))
    }

    /// Its first time after `instant`. A local time that the clocks skip comes as they land, and one that they
    /// repeat comes only the first time.
    pub fn next_after(&self, instant: Timestamp) -> Result<Timestamp> {
        let next = Cron::parse(&self.cron)?.next_after(instant, &self.zone()?);
        next.ok_or_else(|| Error::new(format!("'{}' never comes again", self.cron)))
    }
}

/// Each field is a set of numbers, one bit for each.
pub struct Cron {
    minutes: u64,
    hours: u64,
    days: u64,
    months: u64,
    weekdays: u64,
    /// As in cron, a day has to meet only one of the two fields for days, unless one begins with `*`.
    takes_either_day: bool,
}

impl Cron {
    pub fn parse(text: &str) -> Result<Cron> {
        let [minutes, hours, days, months, weekdays] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            bail!("a cron expression has five fields: minute, hour, day of the month, month and day of the week")
        };
        let takes_either_day = !days.starts_with('*') && !weekdays.starts_with('*');
        let weekdays = field(weekdays, "day of the week", (0, 7), &WEEKDAYS)?;
        let cron = Cron {
            minutes: field(minutes, "minute", (0, 59), &[])?,
            hours: field(hours, "hour", (0, 23), &[])?,
            days: field(days, "day of the month", (1, 31), &[])?,
            months: field(months, "month", (1, 12), &MONTHS)?,
            // Sunday is both 0 and 7.
            weekdays: weekdays | weekdays >> 7,
            takes_either_day,
        };
        if cron.next_after(Timestamp::UNIX_EPOCH, &TimeZone::UTC).is_none() {
            bail!("'{text}' names no day that exists");
        }
        Ok(cron)
    }

    fn next_after(&self, instant: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let days = std::iter::successors(Some(zone.to_datetime(instant).date()), |day| day.tomorrow().ok());
        let members = |set: u64| (0..60).filter(move |number| has(set, *number));
        let times = |day: Date| {
            members(self.hours)
                .flat_map(move |hour| members(self.minutes).map(move |minute| day.at(hour, minute, 0, 0)))
        };
        let local = days.take(DAYS_TO_SEARCH).filter(|day| self.falls_on(*day)).flat_map(times);
        local.filter_map(|time| first_instant(time, zone)).find(|time| *time > instant)
    }

    fn falls_on(&self, day: Date) -> bool {
        let by_date = has(self.days, day.day());
        let by_weekday = has(self.weekdays, day.weekday().to_sunday_zero_offset());
        has(self.months, day.month())
            && if self.takes_either_day { by_date || by_weekday } else { by_date && by_weekday }
    }
}

fn has(set: u64, number: i8) -> bool {
    set >> number & 1 == 1
}

/// When the zone's clocks first show this time or a later one.
fn first_instant(time: DateTime, zone: &TimeZone) -> Option<Timestamp> {
    let ambiguous = zone.to_ambiguous_timestamp(time);
    let earlier = ambiguous.earlier().ok()?;
    match ambiguous.offset() {
        AmbiguousOffset::Gap { .. } => zone.following(earlier).next().map(|change| change.timestamp()),
        _ => Some(earlier),
    }
}

fn field(text: &str, what: &str, (least, most): (usize, usize), words: &[&str]) -> Result<u64> {
    let number = |text: &str| {
        let named = words.iter().position(|word| word.eq_ignore_ascii_case(text)).map(|at| at + least);
        named.or(text.parse().ok()).filter(|number| (least..=most).contains(number))
    };
    let part = |text: &str| {
        let (range, step) = text.split_once('/').map_or((text, None), |(range, step)| (range, Some(step)));
        let (first, last) = match range.split_once('-') {
            _ if range == "*" => (least, most),
            Some((first, last)) if last.eq_ignore_ascii_case("sun") && words == WEEKDAYS => (number(first)?, most),
            Some((first, last)) => (number(first)?, number(last)?),
            None => (number(range)?, if step.is_some() { most } else { number(range)? }),
        };
        let step = step.map_or(Some(1), |step| step.parse().ok()).filter(|step| (1..=most + 1).contains(step))?;
        (first <= last).then(|| (first..=last).step_by(step).fold(0, |set, number| set | 1u64 << number))
    };
    text.split(',').try_fold(0, |set, text| match part(text) {
        Some(more) => Ok(set | more),
        None => bail!("'{text}' is no {what}: write *, a number from {least} to {most}, a range such as 1-5, or */2"),
    })
}
