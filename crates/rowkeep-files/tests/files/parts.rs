//! The stretches of a source give the records of one pass, whatever its bytes.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use rowkeep_core::picture::Usage;
use rowkeep_core::{Result, Source};
use rowkeep_files::{
    DelimitedOptions, FixedOptions, Input, JsonlOptions, read_delimited, read_fixed, read_jsonl, read_parquet,
};

use crate::harness::{drain, options, seeded, store};
use crate::properties::hostile;

/// Says whether any stretch began at a seek point.
fn check(name: &str, files: &[Vec<u8>], parts: usize, open: impl Fn(&[Input]) -> Result<Box<dyn Source>>) -> bool {
    let names: Vec<String> = (0..files.len()).map(|at| format!("{at}-{name}")).collect();
    let (_folder, inputs) =
        store(&names.iter().zip(files).map(|(name, bytes)| (&name[..], &bytes[..])).collect::<Vec<_>>());
    let stretches = open(&inputs).and_then(|mut source| source.divide(parts));
    let whole = match open(&inputs).and_then(drain) {
        Ok(whole) => whole.records,
        Err(error) => {
            assert_eq!(stretches, Err(error));
            return false;
        }
    };
    let stretches = stretches.unwrap();
    let mut joined = Vec::new();
    for stretch in &stretches {
        let mut source = open(&inputs).unwrap();
        source.confine(*stretch).unwrap();
        let own = drain(source).unwrap().records;
        assert!(own.len().abs_diff(whole.len() / parts) <= 1, "{stretch:?}");
        joined.extend(own);
    }
    assert_eq!(joined, whole);
    stretches.iter().any(|stretch| stretch.entry.seek_point.is_some())
}

fn stored(name: &str, text: Vec<u8>) -> Vec<u8> {
    let mut archive = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    archive.write_all(&text).unwrap();
    if name.ends_with(".gz") { archive.finish().unwrap() } else { text }
}

fn lines(pieces: &[&'static str]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let ends = ["\n", "\n", "\r\n", "\r", "\n\n"];
    vec((select(pieces.to_vec()), select(ends.to_vec())), 0..20)
        .prop_map(|lines| lines.into_iter().flat_map(|(line, end)| [line, end]).collect::<String>().into())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn of_delimited_files(
        bodies in vec(hostile(&[]), 1..4),
        start in select(vec!["a,b\n", "\u{feff}a,b\r\n", "title\nb,a\n"]),
        name in select(vec!["in.csv", "in.csv", "in.csv.gz"]),
        flags in select(vec!["", "max-record=12", "escape=\\", "encoding=windows-1252"]),
        chunk_bytes in select(vec![Some(1), Some(5), Some(32), None]),
        parts in 1..9usize,
    ) {
        let files: Vec<_> = bodies.iter().map(|body| stored(name, [start.as_bytes(), body].concat())).collect();
        let options = DelimitedOptions { chunk_bytes, ..options(&format!("expected=a,b {flags}")) };
        check(name, &files, parts, |inputs| read_delimited(inputs, &options));
    }

    #[test]
    fn of_json_lines(
        files in vec(lines(&[r#"{"a":1}"#, r#"{"a":"x"}"#, r#"{"a":"#, " ", r#"{"a":"longer than the limit"}"#]), 1..3),
        tail in select(vec!["", r#"{"a":2}"#, r#"{"a""#]),
        chunk_bytes in select(vec![Some(3), Some(32), None]),
        parts in 1..9usize,
    ) {
        let files: Vec<_> = files.iter().map(|file| [file, tail.as_bytes()].concat()).collect();
        let options = JsonlOptions { declared: vec!["a".into()], max_record: Some(20), chunk_bytes, ..Default::default() };
        check("in.jsonl", &files, parts, |inputs| read_jsonl(inputs, &options));
    }

    #[test]
    fn of_fixed_widths(
        files in vec(lines(&["abc", "def", "a", " ", "abcdefg"]), 1..3),
        (lines, skip) in (any::<bool>(), 0..3u64),
        chunk_bytes in select(vec![Some(3), Some(32), None]),
        parts in 1..9usize,
    ) {
        let plain = crate::fixed::options(&[crate::fixed::slot(0, "X(3)", Usage::Display, None)], "utf-8");
        let options = FixedOptions { lines: Some(lines), skip, chunk_bytes, ..plain };
        check("in.txt", &files, parts, |inputs| read_fixed(inputs, &options));
    }
}

#[test]
fn a_part_jumps_to_its_records_even_if_they_look_like_the_inside_of_a_quote() {
    let file = format!("a,b\n{}", "1,\"x\n2,y\n3,z\"\n4,\"broken\n".repeat(20_000));
    assert!(check("in.csv", &[file.into()], 3, |inputs| read_delimited(inputs, &options("expected=a,b"))));
}

#[test]
fn of_parquet_row_groups() {
    let file = |rows: i64| {
        let batch =
            RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from_iter_values(0..rows)) as ArrayRef)]).unwrap();
        let properties = WriterProperties::builder().set_max_row_group_size(7).build();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        writer.into_inner().unwrap()
    };
    for parts in [2, 5, 60] {
        assert!(check("in.parquet", &[file(30), file(0), file(16)], parts, read_parquet));
    }
}
