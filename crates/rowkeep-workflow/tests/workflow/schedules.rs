//! The next time of a schedule.

use rowkeep_job::{Cron, Schedule};

#[track_caller]
fn assert_times(cron: &str, zone: &str, start: &str, expected: &[&str]) {
    let schedule = Schedule { cron: cron.into(), time_zone: Some(zone.into()) };
    let mut now = format!("{start}Z").parse().unwrap();
    for time in expected {
        now = schedule.next_after(now).unwrap();
        assert_eq!(now.strftime("%FT%R").to_string(), *time);
    }
}

#[test]
fn fields_mean_what_they_do_in_cron() {
    assert_times("0 12 * * *", "UTC", "2026-01-01T12:00", &["2026-01-02T12:00"]);
    assert_times("*/30 9 * * fri-sun", "UTC", "2026-01-04T09:10", &["2026-01-04T09:30", "2026-01-09T09:00"]);
    assert_times("0 0 13 * 5", "UTC", "2026-01-08T00:00", &["2026-01-09T00:00", "2026-01-13T00:00"]);
    assert_times("0 0 29 FEB *", "UTC", "2096-03-01T00:00", &["2104-02-29T00:00"]);
}

#[test]
fn a_skipped_time_comes_once_after_the_gap() {
    assert_times("15,45 2 * * *", "Europe/Oslo", "2026-03-28T12:00", &["2026-03-29T01:00", "2026-03-30T00:15"]);
}

#[test]
fn a_repeated_time_comes_once() {
    assert_times("30 2 * * *", "Europe/Oslo", "2026-10-24T12:00", &["2026-10-25T00:30", "2026-10-26T01:30"]);
    assert_times("30 2 * * *", "Europe/Oslo", "2026-10-25T01:10", &["2026-10-26T01:30"]);
}

#[test]
fn nonsense_is_refused() {
    for text in ["", "* * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "0 0 30 2 *", "0 0 * * x", "1, * * * *"] {
        assert!(Cron::parse(text).is_err(), "{text}");
    }
}
