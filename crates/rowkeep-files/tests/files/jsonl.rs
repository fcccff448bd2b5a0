use proptest::prelude::*;
use rowkeep_core::{Cause, Result};
use rowkeep_files::{JsonlOptions, read_jsonl, split_jsonl_record};
use serde_json::Value;

use crate::harness::{ReadOutcome, drain_both_ways, seeded, store};

/// Reads at several chunk sizes, which must all agree.
fn read(bytes: &[u8], options: &JsonlOptions) -> Result<ReadOutcome> {
    let (_folder, inputs) = store(&[("in.jsonl", bytes)]);
    let read = |chunk_bytes| drain_both_ways(|| read_jsonl(&inputs, &JsonlOptions { chunk_bytes, ..options.clone() }));
    let outcome = read(None);
    [1, 7].into_iter().for_each(|bytes| assert_eq!(read(Some(bytes)), outcome, "in chunks of {bytes}"));
    outcome
}

#[test]
fn each_line_is_a_row_or_a_reject() {
    let cases: &[(&[u8], &str)] = &[
        (b"\xef\xbb\xbf{\"a\":1.10}\r\n\r\n{ \"b\" : true , \"A\" : null }", "[a, b] 1: 1.10|NULL / 3: NULL|true"),
        (br#"{"a":123456789012345678901234567890,"b":"\ud83d\ude00"}"#, "[a, b] 1: 123456789012345678901234567890|😀"),
        (b"{\"a\":\"\xff\"}\n{\"a\":\"\\u0000\"}\n{}", "[a] 1: bad-encoding / 2: bad-encoding / 3: NULL"),
        (
            b"{\"a\":01}\n{\"a\":1,}\n{\"a\":1}{}\n{\"a\":1}",
            "[a] 1: malformed-record / 2: malformed-record / 3: malformed-record / 4: 1",
        ),
        (&[&[b'x'; 99][..], b"\r\n{\"a\":1}"].concat(), "[a] 1: malformed-record / 2: 1"),
    ];
    for (bytes, expected) in cases {
        assert_eq!(
            read(bytes, &JsonlOptions { max_record: Some(80), ..Default::default() }).unwrap().summary(),
            *expected
        );
    }
}

#[test]
fn a_late_key_is_a_column_if_it_can_matter_and_else_costs_its_record() {
    let text = "{\"a\":1}\n".repeat(1000) + "{\"a\":2,\"b\":3}\n";
    let last = |expected: &[&str], ignore_extra| {
        let expected = expected.iter().map(|name| name.to_string()).collect();
        let outcome = read(text.as_bytes(), &JsonlOptions { expected, ignore_extra, ..Default::default() }).unwrap();
        outcome.summary().rsplit(": ").next().unwrap().to_string()
    };
    let found = [last(&[], false), last(&["a", "B"], true), last(&["a"], false), last(&["a"], true)];
    assert_eq!(found, ["2|3", "2|3", "field-count", "2"]);
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn values_are_those_that_serde_json_reads(
        written in r#""([a-z é\t]{0,9}|\\["\\/bnrx]|\\u(00e9|d83d|de00|12)){0,4}"?|[-+.01e]{1,4}|(\[|\]|\{|\}|,|:|1|"a"|null| ){1,5}"#,
    ) {
        let line = format!("{{\"a\": {written}}}");
        let options = JsonlOptions { ignore_extra: true, ..Default::default() };
        let ours = split_jsonl_record(&line, &["a".into()], &options).map(|mut values| values.remove(0));
        match serde_json::from_str::<Value>(&line).map(|mut object| object["a"].take()) {
            Err(_) => prop_assert_eq!(ours.unwrap_err().cause, Cause::MalformedRecord),
            Ok(Value::Null) => prop_assert_eq!(ours, Ok(None)),
            Ok(Value::String(text)) => prop_assert_eq!(ours, Ok(Some(text))),
            Ok(_) => prop_assert_eq!(ours, Ok(Some(written.trim().into()))),
        }
    }
}
