//! What holds for any bytes. `read_files` compares the chunk sizes.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::{options, read, read_files, seeded};
use crate::model::Model;

pub fn hostile(extra: &[&'static [u8]]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let usual: &[&[u8]] =
        &[b",", b",", b",,", b"\"", b"\"", b",\"", b"\",", b"\n", b"\n", b"\r", b"\r\n", b"\\", b" ", b"a", b"b"];
    let rare: &[&[u8]] = &[b"\xC3\xBC", b"\xC3", b"\0", b"more than twelve bytes", b"\n1,2\n"];
    vec(select([usual, usual, rare, extra].concat()), 0..80).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn the_reader_agrees_with_the_model(
        body in hostile(&[]),
        delimiter in select(vec![",", ",", ",,"]),
        has_escape: bool,
        width in 1..4usize,
        max_record in select(vec![1, 5, 12, 40, 1000]),
    ) {
        // A first line that is skipped keeps the body from being refused for how it starts.
        let file = [b"title\n", &body[..]].concat();
        let escape = if has_escape { "\\" } else { "none" };
        let names = ["a", "b", "c"][..width].join(",");
        let flags =
            format!("skip=1 no-header delimiter={delimiter} escape={escape} expected={names} max-record={max_record}");
        let records = read(&file, &flags).unwrap().records.into_iter();
        let seen: Vec<_> = records.map(|seen| (seen.line - 1, seen.text, seen.row.map_err(|fault| fault.cause))).collect();
        prop_assert_eq!(seen, Model { delimiter, has_escape, width, max_record }.read(&body));
    }

    #[test]
    fn footers_dumps_and_padding_do_not_depend_on_the_chunk_size(
        file in hostile(&[b"\t", b"\t", b", ", b"\x1A", b"\\N", b"\\x4", b"\\1", b"\\.\n"]),
        kind in select(vec!["", "trim", "no-header", "dialect=postgres", "dialect=mysql", "dialect=bcp"]),
        more in select(vec!["", "expected=a,b", "skip-footer=1", "skip-footer=2 expected=a,b", "max-record=9"]),
    ) {
        match read_files(&[("in.csv", &file)], &options(&format!("{kind} {more}"))) {
            Ok(outcome) => prop_assert!(outcome.records.is_sorted_by(|one, next| one.line < next.line)),
            Err(error) => prop_assert!(error.to_string().contains("in.csv")),
        }
    }

    #[test]
    fn detection_and_decoding_do_not_depend_on_the_chunk_size(
        file in hostile(&[b";", b";", b"\t", b"|", b"1", b"a;b\n", b"sep=;\n", b"\xFF\xFE", b"\xEF\xBB\xBF"]),
        header in select(vec!["", "expected=a,b", "expected=a,b,c", "no-header", "skip=2"]),
        more in select(vec!["", "max-record=9", "encoding=shift_jis", "encoding=utf-16be", "escape=\\", "quote=none"]),
    ) {
        match read_files(&[("in.csv", &file)], &options(&format!("{header} {more}"))) {
            Ok(outcome) => prop_assert!(outcome.records.is_sorted_by(|one, next| one.line < next.line)),
            Err(error) => prop_assert!(error.to_string().contains("in.csv")),
        }
    }
}
