//! Reject files, PowerCenter's and ours.

use std::io::Write;

use flate2::write::GzEncoder;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use rowkeep_core::{Cause, Operation, Skip, Values};
use rowkeep_files::{BadRecord, BadRow, DelimitedOptions, each_bad_record, read_bad, split_bad_record};

use crate::harness::{options, seeded, store};

/// Reads at several chunk sizes, which must all agree.
fn records(name: &str, bytes: &[u8], flags: &str) -> Vec<BadRecord> {
    let (_folder, inputs) = store(&[(name, bytes)]);
    let read = |chunk_bytes| {
        let mut records = Vec::new();
        let mut visit = |record| {
            records.push(record);
            Ok(())
        };
        each_bad_record(&inputs[0], &DelimitedOptions { chunk_bytes, ..options(flags) }, &mut visit).unwrap();
        records
    };
    let records = read(None);
    for bytes in [1, 2, 7] {
        assert_eq!(read(Some(bytes)), records, "in chunks of {bytes}");
    }
    records
}

/// Such as `1: 0 a:D|NULL:N / 2: field-count`.
fn summary(records: &[BadRecord]) -> String {
    let cell = |(value, mark): &(Option<String>, char)| format!("{}:{mark}", value.as_deref().unwrap_or("NULL"));
    let record = |BadRecord { line, row, .. }: &BadRecord| match row {
        Ok(row) => format!("{line}: {} {}", row.indicator, row.cells.iter().map(cell).collect::<Vec<_>>().join("|")),
        Err(fault) => format!("{line}: {}", fault.cause),
    };
    records.iter().map(record).collect::<Vec<_>>().join(" / ")
}

#[test]
fn records_are_read_by_position() {
    let cases: &[(&[u8], &str, &str)] = &[
        (b"", "", ""),
        (b"0,D,8,D,,N,3,D\n", "", "1: 0 8:D|NULL:N|3:D"),
        (b"1,D,9900112233,O,R. Okafor,D,555-0100-7777,T", "", "1: 1 9900112233:O|R. Okafor:D|555-0100-7777:T"),
        (b"0,D,,N,Q,D,Not Listed,D", "", "1: 0 NULL:N|Q:D|Not Listed:D"),
        (b"2,D,04,D,T,D,D,D,N,D, kind,D,ADA ,D", "", "1: 2 04:D|T:D|D:D|N:D| kind:D|ADA :D"),
        (b"0,D,,D,typed,N,\"\",D", "", "1: 0 :D|typed:N|:D"),
        (b"0,D,Oslo, Norway,D,a,Dx,D", "", "1: 0 Oslo, Norway:D|a,Dx:D"),
        (b"0,D,\"a,D,\"\"b\"\"\",D", "", "1: 0 a,D,\"b\":D"),
        (b"0,D,\"Big\" Al,D,5\",D,\"open,D\n0,D,x,D", "", "1: 0 \"Big\" Al:D|5\":D|\"open:D / 2: 0 x:D"),
        (b"0,D,\"a\r\nb\",D\r\n\r\n,,,\r\n9,D,c,D,,,\r\n", "", "1: 0 a\r\nb:D / 5: 9 c:D"),
        (b"\xEF\xBB\xBF0,D,\xC3\xBC,D", "", "1: 0 ü:D"),
        (b"0,D,\xFC,D", "encoding=latin-1", "1: 0 ü:D"),
        (b"title\n0,D,a,D", "skip=1", "2: 0 a:D"),
    ];
    for (bytes, flags, expected) in cases {
        assert_eq!(summary(&records("t.bad", bytes, flags)), *expected, "{}", bytes.escape_ascii());
    }
}

#[test]
fn damage_costs_one_line() {
    let cases: &[(&[u8], &str)] = &[
        (b"x,D,a,D", "malformed-record"),
        (b"10,D,a,D", "malformed-record"),
        (b"0,D", "malformed-record"),
        (b"0,D,a,X", "malformed-record"),
        (b"0,D,\"cut off", "malformed-record"),
        (b"0,D,a value that passes the limit,D", "malformed-record"),
        (b"0,D,a,D,b,D", "field-count"),
        (b"0,D,\xFC,D", "bad-encoding"),
    ];
    for (line, cause) in cases {
        let read = records("t.bad", &[line, &b"\n1,D,\"z\",D\n"[..]].concat(), "expected=a max-record=30");
        assert_eq!(summary(&read), format!("1: {cause} / 2: 1 z:D"), "{}", line.escape_ascii());
    }
}

#[test]
fn an_archive_is_unpacked() {
    let mut archive = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    archive.write_all(b"0,D,a,D\n").unwrap();
    assert_eq!(summary(&records("t.bad.gz", &archive.finish().unwrap(), "")), "1: 0 a:D");
}

#[test]
fn indicators_give_operations() {
    use Operation::*;
    let lines: String = (0..10).map(|digit| format!("{digit},D,v{digit},D\n")).collect();
    let (_folder, inputs) = store(&[("empty.bad", b""), ("t.bad", format!("junk\n{lines}").as_bytes())]);
    let mut source = read_bad(&inputs, &options("expected=a")).unwrap();
    let chunk = source.read().unwrap().unwrap();
    assert_eq!(chunk.operations.unwrap(), [Insert, Update, Delete, Reject, Insert, Update, Delete]);
    assert_eq!(Values::new(chunk.columns[0].as_ref()).get(6).to_text().unwrap(), "v6");
    assert!(matches!(&chunk.skipped[0], (0, Skip::Rejected(fault)) if fault.cause == Cause::MalformedRecord));
    assert_eq!(chunk.skipped[1..], [8, 9, 10].map(|at| (at, Skip::Filtered)));
    assert_eq!((chunk.records.lines[10], chunk.records.bytes(10)), (11, &b"9,D,v9,D"[..]));
    assert!(source.read().unwrap().is_none());
    assert_eq!(source.progress(), Some(1.0));
}

#[test]
fn other_columns_are_refused_up_front() {
    let cases: &[(&[u8], &str, &str)] = &[
        (b"junk\n0,D,a,D,b,D\n", "expected=a,b,c", "found 2 columns, expected 3; --columns"),
        (b"0,D,\"a\nb\",D\n", "expected=a,b", "found 1 column, expected 2; --columns"),
        (b"0,D,a,D,b,D\n", "", "2 columns, and 0 are named"),
        (b"", "", "--columns"),
        (b"id,name\n1,Ann\n", "expected=a,b", "line 1: it doesn't begin as a reject does"),
    ];
    for (bytes, flags, expected) in cases {
        let (_folder, inputs) = store(&[("t.bad", bytes)]);
        let error = read_bad(&inputs, &options(flags)).err().unwrap().to_string();
        assert!(error.starts_with("can't read t.bad") && error.contains(expected), "{error}");
    }
}

#[test]
fn a_corrected_record_is_exactly_one_that_was_not_committed() {
    assert_eq!(split_bad_record("5,D,a,T,,N\n", 2), Ok((Operation::Update, vec![Some("a".into()), None])));
    for (record, cause) in [
        ("", Cause::MalformedRecord),
        ("0,D,a,D\n0,D,b,D", Cause::MalformedRecord),
        ("0,D,a,D,b,D", Cause::FieldCount),
        ("7,D,a,D", Cause::OperationNotAllowed),
    ] {
        assert_eq!(split_bad_record(record, 1).unwrap_err().cause, cause, "{record}");
    }
}

fn hostile(most: usize) -> impl Strategy<Value = String> {
    let pieces = vec![",", ",D", ",N,", "T", "\"", "\"", "\n", "\r", "\r\n", "\n0,D,", ",D,\"", "\",D", " ", "ü"];
    vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn written(row: &BadRow) -> String {
    let cell = |(value, mark): &(Option<String>, char)| match value.as_deref().unwrap_or("") {
        value if value.contains([',', '"', '\r', '\n']) => format!(",\"{}\",{mark}", value.replace('"', "\"\"")),
        value => format!(",{value},{mark}"),
    };
    format!("{},D{}", row.indicator, row.cells.iter().map(cell).collect::<String>())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn our_records_read_back_the_same(rows in vec((0..7u8, vec(proptest::option::of(hostile(6)), 3)), 0..5)) {
        let marked = |value: &Option<String>| (value.clone(), if value.is_some() { 'D' } else { 'N' });
        let row = |(indicator, values): &(u8, Vec<_>)| BadRow { indicator: *indicator, cells: values.iter().map(marked).collect() };
        let file: String = rows.iter().map(|each| written(&row(each)) + "\n").collect();
        let read = records("t.bad", file.as_bytes(), "expected=a,b,c");
        prop_assert_eq!(read.len(), rows.len());
        for (record, each) in read.into_iter().zip(&rows) {
            prop_assert_eq!(record.row, Ok(row(each)));
            prop_assert_eq!(&split_bad_record(&record.text, 3).unwrap().1, &each.1);
        }
    }

    #[test]
    fn any_text_reads_the_same_in_any_chunks(text in hostile(50), flags in select(vec!["", "expected=a,b", "max-record=20"])) {
        prop_assert!(records("t.bad", text.as_bytes(), flags).is_sorted_by(|one, next| one.line < next.line));
    }
}
