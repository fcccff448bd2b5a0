use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rowkeep_core::parse::{DecimalMark, Rounding, plain_number};
use rowkeep_core::{Value, calendar};

use crate::fitting::{fitter, outcome};

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn distant_days_are_read_back(days in -2_440_588..2_145_042_906) {
        let mut fitter = fitter("date");
        fitter.column.rules.rare_values = true;
        fitter.from = Some(rowkeep_core::DataType::Date);
        let (year, month, day) = calendar::civil(days);
        prop_assert_eq!(calendar::distant_days(year, month, day), Some(days.into()));
        prop_assert_eq!(outcome(&fitter, &Value::Date(days).to_string()), Value::Date(days).to_string());
    }

    #[test]
    fn no_text_makes_a_list_or_an_interval_panic(text in r#"([\[\]{}",:=\\ ø.+-]|null|[0-9]{1,20}|P|T|Y|mil|days|ago){0,12}"#) {
        for data_type in ["text[]", "jsonb[]", "jsonb", "interval", "interval[]"] {
            let mut fitter = fitter(data_type);
            fitter.column.rules.array_literals = true;
            let fitted = outcome(&fitter, &text);
            if !["invalid-value", "not-a-date", "overflow", "NULL"].contains(&fitted.as_str()) && !fitted.starts_with("cut") {
                prop_assert_eq!(outcome(&fitter, &fitted), fitted);
            }
        }
    }

    #[test]
    fn the_calendar_agrees_with_jiff(days in -719_162..2_932_896) {
        let date = jiff::civil::date(1970, 1, 1) + jiff::Span::new().days(days);
        let parts = (i32::from(date.year()), date.month() as u32, date.day() as u32);
        prop_assert_eq!(calendar::civil(days), parts);
        prop_assert_eq!(calendar::days(parts.0, parts.1, parts.2), Some(days));
        prop_assert_eq!(outcome(&fitter("date"), &date.to_string()), date.to_string());
    }

    #[test]
    fn decimals_are_cut_and_rounded_as_integers_are(digits: i64, shift in 0..60u32, scale in 0..12u8, half_up: bool) {
        let digits = i128::from(digits >> shift);
        let unit = 10i128.pow(u32::from(scale.saturating_sub(4)));
        let bump = if half_up { digits.signum() * (unit / 2) } else { 0 };
        let kept = (digits + bump) / unit * 10i128.pow(u32::from(4u8.saturating_sub(scale)));
        let expected = match Value::Decimal(kept, 4) {
            _ if kept.abs() >= 10i128.pow(12) => "overflow".into(),
            value if digits % unit == 0 => value.to_string(),
            value => format!("cut to {value}"),
        };
        let mut fitter = fitter("numeric(12,4)");
        fitter.rounding = if half_up { Rounding::HalfUp } else { Rounding::Down };
        prop_assert_eq!(outcome(&fitter, &Value::Decimal(digits, scale).to_string()), expected);
    }

    #[test]
    fn plain_numbers_are_read_as_the_standard_library_reads_them(
        text in "-?([0-9]{0,4}[.,/:é ]?[0-9]{0,5}\\.?|[0-9]{0,10}\\.?[0-9]{0,10})",
    ) {
        let (whole, decimals) = text.split_once('.').unwrap_or((&text, ""));
        let is_plain = !text.ends_with('.') && text.trim_start_matches('-').len() <= 18;
        let digits = format!("{whole}{decimals}").parse::<i64>().ok().filter(|_| is_plain);
        prop_assert_eq!(plain_number(&text, DecimalMark::Point), digits.map(|digits| (digits, decimals.len() as u8)));
    }

    #[test]
    fn what_is_stored_reads_back_unchanged(
        text in "[-+(]?[0-9]{0,4}[-/.,eE ]?[0-9]{0,2}[-/.,é]?[0-9]{0,3}([ T][0-9]{1,2}:[0-9]{2}(Z|\\+0[0-9])?)?",
        data_type in prop::sample::select(&["integer", "numeric(6,2)", "numeric", "double", "date", "timestamptz", "time"][..]),
    ) {
        let stored = outcome(&fitter(data_type), &text).replace("cut to ", "");
        if !stored.starts_with(char::is_alphabetic) {
            prop_assert_eq!(outcome(&fitter(data_type), &stored), stored);
        }
    }
}
