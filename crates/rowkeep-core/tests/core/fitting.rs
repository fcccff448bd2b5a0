//! What each spelling becomes in each type.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use rowkeep_core::fit::{Fitter, Policy, Stored};
use rowkeep_core::parse::DecimalMark;
use rowkeep_core::{Column, DataType, Values};

/// The stored value, `cut to VALUE`, or the cause of its reject.
pub fn outcome(fitter: &Fitter, text: &str) -> String {
    let input: ArrayRef = Arc::new(StringViewArray::from(vec![text]));
    let fitted = fitter.fit(&input);
    let value = Values::new(&fitted.array).get(0);
    match fitted.misfits.first() {
        None => value.to_string(),
        Some(misfit) if misfit.cut => format!("cut to {value}"),
        Some(misfit) => misfit.fault.cause.to_string(),
    }
}

pub fn fitter(data_type: &str) -> Fitter {
    Fitter { policy: Policy::TruncateOrReject, ..Fitter::new(Column::new("c", data_type.parse().unwrap())) }
}

const CASES: &[(&str, &str, &str)] = &[
    ("smallint", "-32768", "-32768"),
    ("smallint", "32768", "overflow"),
    ("bigint", "-9223372036854775808", "-9223372036854775808"),
    ("bigint", "9223372036854775808", "overflow"),
    ("integer", " +12 ", "12"),
    ("integer", "1.2e3", "1200"),
    ("integer", "1e999999999", "overflow"),
    ("integer", "0e999999999", "0"),
    ("integer", "1,234,567", "1234567"),
    ("integer", "12,34,567", "1234567"),
    ("integer", "1,23", "not-a-number"),
    ("integer", "1,234", "not-a-number"),
    ("integer", "1 234-", "-1234"),
    ("integer", "--1", "not-a-number"),
    ("integer", "-", "not-a-number"),
    ("integer", ".", "not-a-number"),
    ("integer", "-0.9", "cut to 0"),
    ("integer", "  ", "NULL"),
    ("numeric(5)", "50000.123", "cut to 50000"),
    ("numeric(4)", "50000.123", "overflow"),
    ("numeric(4)", "50000.ABC", "not-a-number"),
    ("numeric(4,1)", "12.500", "12.5"),
    ("numeric(4,2)", "(.5)", "-0.50"),
    ("numeric(2,2)", "0.99", "0.99"),
    ("numeric(38,20)", "999999999999999999.5", "999999999999999999.50000000000000000000"),
    ("numeric(38,20)", "1000000000000000000", "overflow"),
    ("numeric(3,-2)", "12345", "cut to 12300"),
    ("numeric", "1.50e-3", "0.00150"),
    ("numeric", "NaN", "not-a-number"),
    ("double", "1,234.5", "1234.5"),
    ("double", "-inf", "-Infinity"),
    ("double", "1e400", "overflow"),
    ("real", "NaN", "NaN"),
    ("double", "-0.0", "-0"),
    ("real", "1e-50", "overflow"),
    ("real", "0.1", "0.1"),
    ("char(3)", "ABCDEFG", "cut to ABC"),
    ("char(3)", "ABC  ", "ABC"),
    ("varchar(3)", "ABC ", "cut to ABC"),
    ("varchar(2)", "😀é", "😀é"),
    ("boolean", " Yes", "true"),
    ("boolean", "2", "invalid-value"),
    ("date", "2024-02-29", "2024-02-29"),
    ("date", "2100-02-29", "not-a-date"),
    ("date", "0000-00-00", "not-a-date"),
    ("date", "20261225", "2026-12-25"),
    ("date", "2026/1/5", "2026-01-05"),
    ("date", "25-DEC-2026", "2026-12-25"),
    ("date", "25DEC2026", "2026-12-25"),
    ("date", "Friday, December 25th, 2026", "2026-12-25"),
    ("date", "1 August 2026", "2026-08-01"),
    ("date", "Sept. 3, 2026", "2026-09-03"),
    ("date", "04/04/2026", "2026-04-04"),
    ("date", "25/12/2026", "not-a-date"),
    ("date", "2026-12-25 00:00:00", "2026-12-25"),
    ("date", "2026-12-25 23:00", "cut to 2026-12-25"),
    ("timestamp", "2026-12-25 12:05 AM", "2026-12-25 00:05:00"),
    ("timestamp", "2026-12-25T10:00:00.1234567", "cut to 2026-12-25 10:00:00.123456"),
    ("timestamp", "2026-12-25T01:00:00+0530", "2026-12-24 19:30:00"),
    ("timestamp", "2026-12-25 24:00:00", "not-a-date"),
    ("timestamp(0)", "1960-01-01 00:00:00.9", "cut to 1960-01-01 00:00:00"),
    ("timestamptz", "9999-12-31 23:59:59", "9999-12-31 23:59:59+00:00"),
    ("time", "2:05 pm", "14:05:00"),
    ("binary", "\\x00fF", "\\x00ff"),
    ("binary", "\\x0", "invalid-value"),
    ("uuid", "{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("json", r#"{"a": 1, "a": 1e999}"#, r#"{"a": 1, "a": 1e999}"#),
    ("json", "beans", "invalid-value"),
    ("json", "", "NULL"),
    ("jsonb", r#"[{"a": {"a": "a:"}}, {"a": 2}]"#, r#"[{"a": {"a": "a:"}}, {"a": 2}]"#),
    ("jsonb", r#"{"a": {}, "\u0061": 2}"#, r#"cut to {"a": {}, "\u0061": 2}"#),
    ("interval", "1 day, 2:03:04", "1 day 02:03:04"),
    ("interval", "-P1.5M", "-1 mons -15 days"),
    ("interval", "1.05 years", "cut to 1 year"),
    ("interval", "0.0000001", "cut to 00:00:00"),
    ("interval", "1 day 1 day", "not-a-date"),
    ("interval", "3000000000 days", "overflow"),
    ("interval(9)", "00:00:00.000000001", "00:00:00.000000001"),
    ("interval minute to second", "1:30", "00:01:30"),
    ("interval year", "23 months", "cut to 1 year"),
    ("integer[]", " { 1 , null } ", " { 1 , null } "),
    ("integer[]", "[1.5, \"2\"]", "cut to [1,2]"),
    ("integer[]", "{1.5,x}", "not-a-number"),
    ("integer[]", "[\"\"]", "invalid-value"),
    ("integer[]", "{1,}", "invalid-value"),
    ("integer[]", "{1}}", "invalid-value"),
    ("integer[]", "5", "invalid-value"),
    ("varchar(2)[]", r#"{"a\"b",\ c d}"#, r#"cut to {"a\""," c"}"#),
    ("varchar(4)[]", r#"[{"a": [1]}, "null!"]"#, r#"cut to ["{\"a\"","null"]"#),
];

#[test]
fn plain_spellings() {
    for (data_type, text, expected) in CASES {
        assert_eq!(outcome(&fitter(data_type), text), *expected, "{text} as {data_type}");
    }
}

#[test]
fn a_decimal_comma() {
    for (data_type, text, expected) in [
        ("numeric(9,2)", "1.234,5", "1234.50"),
        ("numeric(9,2)", "1\u{a0}234,5", "1234.50"),
        ("numeric(9,2)", "12.75", "not-a-number"),
        ("double", "1.234", "1234"),
        ("double", "1,5E3", "1500"),
    ] {
        let mut fitter = fitter(data_type);
        fitter.spelling.decimal = Some(DecimalMark::Comma);
        assert_eq!(outcome(&fitter, text), expected, "{text} as {data_type}");
    }
}

#[test]
fn masks() {
    for (mask, text, expected) in [
        ("DD/MM/YYYY", "3/4/2026 17:30", "2026-04-03 17:30:00"),
        ("DD/MM/YYYY", "2026-04-03", "2026-04-03 00:00:00"),
        ("DD/MM/YYYY", "12/25/2026", "not-a-date"),
        ("YYYY-DD-MM", "2026-12-25", "not-a-date"),
        ("DDMMYYYY", "20261225", "not-a-date"),
        ("YYYYMMDD", "2026125", "not-a-date"),
        ("dd-mon-rr hh:mi pm", "05-Jan-85 01:30 PM", "1985-01-05 13:30:00"),
        ("YYYY-DDD", "2025-366", "not-a-date"),
        ("J", "2451545", "2000-01-01 00:00:00"),
    ] {
        let mut fitter = fitter("timestamp");
        fitter.spelling.mask = Some(mask.parse().unwrap());
        assert_eq!(outcome(&fitter, text), expected, "{text} by {mask}");
    }
}

#[test]
fn the_names_of_types_are_read_back() {
    for name in
        ["json", "jsonb[]", "interval", "interval(0)", "interval day to second(3)", "interval year", "numeric(4,1)[]"]
    {
        assert_eq!(name.parse::<DataType>().unwrap().to_string(), name);
    }
    assert_eq!("INT [][]".parse::<DataType>().unwrap().to_string(), "integer[]");
    for name in ["inet", "[]", "interval year to day", "interval day(3)", "json(1)"] {
        assert!(name.parse::<DataType>().is_err(), "{name}");
        assert_eq!(DataType::from(name.to_string()).to_string(), name);
    }
}

#[test]
fn an_array_must_be_rectangular() {
    let mut fitter = fitter("integer[]");
    fitter.column.rules.array_literals = true;
    assert_eq!(outcome(&fitter, "[[1, 2], [3, null]]"), "{{1,2},{3,NULL}}");
    assert_eq!(outcome(&fitter, "[-1:0]={1,2}"), "[-1:0]={1,2}");
    for ragged in ["[[1], [2, 3]]", "[[1], null]", "[1, [2]]", "[[], []]", "{{1},{{2}}}"] {
        assert_eq!(outcome(&fitter, ragged), "invalid-value", "{ragged}");
    }
}

#[test]
fn stored_bytes_and_ticks() {
    for (data_type, stored, text, expected) in [
        ("text", Stored::Utf8, "\\x4f736c6f", "Oslo"),
        ("text", Stored::Utf8, "\\x", ""),
        ("text", Stored::Utf8, "\\xf8", "bad-encoding"),
        ("varchar(2)", Stored::Utf8, "Oslo", "cut to Os"),
        ("bigint", Stored::Ticks { decimals: 3 }, "-00:01:30.5", "-90500"),
        ("bigint", Stored::Ticks { decimals: 3 }, "90500", "90500"),
        ("bigint", Stored::Ticks { decimals: 3 }, "1 mon 00:00:01", "not-a-number"),
    ] {
        assert_eq!(outcome(&Fitter { stored: Some(stored), ..fitter(data_type) }, text), expected, "{text}");
    }
}
