//! The rules for records and values.

use rowkeep_files::read_delimited;

use crate::harness::{check, drain, options, read, store};

#[test]
fn lines_are_physical_whatever_ends_them() {
    check(&[
        (b"a,b\n1,2\r\n3,4\r5,6", "", "[a, b] 2: 1|2 / 3: 3|4 / 4: 5|6"),
        (b"a,b\r1,\"x\r\ny\rz\"\r3,4\r", "", "[a, b] 2: 1|x\r\ny\rz / 5: 3|4"),
        (b"\n \na,b\n\n  \n,\n,,,\n1,2\n\n", "", "[a, b] 8: 1|2"),
        (b"a\n\"\"\n\n\" \"\n", "", "[a] 2:  / 4:  "),
        (b" a , b \n", "", "[a, b]"),
    ]);
}

#[test]
fn values_are_kept_as_written() {
    check(&[
        (b"a,b,c\n,\"\", x \n", "", "[a, b, c] 2: NULL|| x "),
        (b"a,b,c\nNA,\"NA\",\n", "null=NA", "[a, b, c] 2: NULL|NA|NULL"),
        (b"a,b\n5\" disk, \"x\"\n", "", "[a, b] 2: 5\" disk| \"x\""),
        (b"a,b\n\"say \"\"hi\"\", twice over\",\"\"\"\"\n", "", "[a, b] 2: say \"hi\", twice over|\""),
        (b"a,b\n\"1,2\"\n", "quote=none", "[a, b] 2: \"1|2\""),
        (b"a,b\n'it''s, so',\"\n", "quote='", "[a, b] 2: it's, so|\""),
        (b"a,b\n\"x\"\"y\",2\n", "escape=\"", "[a, b] 2: x\"y|2"),
    ]);
}

#[test]
fn an_escape_protects_only_what_needs_it() {
    check(&[
        (b"a,b\n1\\,2,\"x\\\"y\\\\\"\n", "escape=\\", "[a, b] 2: 1,2|x\"y\\"),
        (b"a,b\nx\\\r\ny,C:\\new\n3,4\\", "escape=\\", "[a, b] 2: x\r\ny|C:\\new / 4: 3|4\\"),
        (b"a,b\n\\N,\\\\N\n", "escape=\\ null=\\N", "[a, b] 2: NULL|\\N"),
    ]);
}

#[test]
fn a_delimiter_may_be_spelled_out_or_long() {
    check(&[
        (b"a\tb\n1,2\t3\n", "delimiter=tab", "[a, b] 2: 1,2|3"),
        (b"a\tb\n1\t2\n", "delimiter=\\t", "[a, b] 2: 1|2"),
        (b"a||b\nx|y||\"||\"\n||\n", "delimiter=||", "[a, b] 2: x|y|||"),
        ("a§b\n5°§\"x\"\n".as_bytes(), "delimiter=§", "[a, b] 2: 5°|x"),
    ]);
}

#[test]
fn a_broken_quote_costs_one_line() {
    check(&[
        (b"a,b\n1,\"open\n2,x\n", "", "[a, b] 2: malformed-record / 3: 2|x"),
        (b"a,b\n1,\"x\"y\n2,x\n", "", "[a, b] 2: malformed-record / 3: 2|x"),
        (b"a,b\n1,\"open\n2,x\n3,\"y\"\n", "", "[a, b] 2: malformed-record / 3: 2|x / 4: 3|y"),
        (b"a,b\n1,\"open\n2,x\n3\",y\n", "", "[a, b] 2: malformed-record / 3: 2|x / 4: 3\"|y"),
        (b"a,b\n\"open,1\n2,5\"\n", "", "[a, b] 2: malformed-record / 3: 2|5\""),
        (b"a,b\n1,\"open\n2,x\n3,5\"\n", "max-record=12", "[a, b] 2: malformed-record / 3: 2|x / 4: 3|5\""),
    ]);
}

#[test]
fn columns_without_a_name_are_dropped_only_when_empty() {
    check(&[
        (b"a,b,,\n1,2,,\n3,4\n5,6,,x\n7,8,,,\n", "", "[a, b] 2: 1|2 / 3: 3|4 / 4: field-count / 5: field-count"),
        (b",a,b\n0,1,2\n,3,4\n", "", "[a, b] 2: field-count / 3: 3|4"),
        (b",a,b\n0,1,2\n0,1,2,3\n", "ignore-extra", "[a, b] 2: 1|2 / 3: field-count"),
    ]);
}

#[test]
fn text_is_decoded_or_its_record_rejected() {
    check(&[
        (b"\xEF\xBB\xBFa\n\xEF\xBB\xBFx\n", "", "[a] 2: \u{feff}x"),
        (b"\xEF\xBB\xBFa\n\xC3\xBC\n", "encoding=latin-1", "--encoding utf-8 [a] 2: ü"),
        (b"\xFF\xFEa\0\n\0\xFC\0\n\0\0\xD8\n\0x\0", "", "--encoding utf-16le [a] 2: ü / 3: bad-encoding / 4: x"),
        (b"\xFE\xFF\0a\0\n\0x\0", "", "--encoding utf-16be [a] 2: bad-encoding"),
        (b"a\0\n\0x\0", "encoding=UTF_16_LE", "[a] 2: x"),
        (b"a\nB\xFCro\nx\0y\n\xEF\xBF\xBD\n", "encoding=utf8", "[a] 2: bad-encoding / 3: bad-encoding / 4: \u{fffd}"),
        (b"a\nB\xFCro\n", "encoding=latin-1", "[a] 2: Büro"),
        (b"a\n\x80\n", "encoding=cp1252", "[a] 2: €"),
        (b"a\n\x82\xA0\n\x82\nx\n", "encoding=shift-jis", "[a] 2: あ / 3: bad-encoding / 4: x"),
    ]);
}

#[test]
fn a_reject_keeps_its_text_and_says_what_mends_it() {
    let cases: &[(&[u8], &str, &[u8], &str)] = &[
        (b"a,b\n1\r\n", "", b"1", "found 1 field, expected 2"),
        (b"a,b\n1,2,3\n", "", b"1,2,3", "found 3 fields, expected 2"),
        (b"a,b,\n1,2,3\n", "", b"1,2,3", "--ignore-extra"),
        (b"a,b\n1,\xFC\n", "", b"1,\xFC", "--encoding"),
        (b"a,b\n1,\0\n", "", b"1,\0", "NUL byte"),
        (b"a,b\n1,\"x\r\n2,y\n", "", b"1,\"x", "not closed"),
        (b"a,b\n1,234567890\n", "max-record=5", b"1,234", "--max-record"),
    ];
    for (bytes, flags, text, advice) in cases {
        let seen = read(bytes, flags).unwrap().records.remove(0);
        let message = seen.row.unwrap_err().message;
        assert!(seen.text == *text && message.contains(advice), "{}: {message}", seen.text.escape_ascii());
    }
}

#[test]
fn a_long_text_decodes_across_blocks() {
    let (_folder, inputs) = store(&[("in.csv", &[b"a\n", &b"\x80\xFC\n".repeat(60_000)[..]].concat())]);
    let records = drain(read_delimited(&inputs, &options("encoding=cp1252")).unwrap()).unwrap().records;
    assert!(records.len() == 60_000 && records.iter().all(|seen| seen.text == "€ü".as_bytes()));
}

#[test]
fn an_overlong_line_is_one_reject_and_is_not_held() {
    let (_folder, inputs) = store(&[("in.csv", format!("a,b\n1,{}\n2,y\n", "x".repeat(3 << 20)).as_bytes())]);
    let mut source = read_delimited(&inputs, &options("max-record=2000")).unwrap();
    let reject = source.read().unwrap().unwrap();
    assert_eq!((reject.skipped.len(), reject.records.bytes(0).len()), (1, 1024));
    assert!(reject.records.text.capacity() < 1 << 20);
    assert_eq!(drain(source).unwrap().summary(), "[a, b] 3: 2|y");
}

/// Scanning to the end of the file for each of these lines would take hours.
#[test]
fn lines_that_each_reopen_a_quote_are_rejected_one_by_one() {
    let (_folder, inputs) = store(&[("in.csv", format!("a,b\n{}", "x\",\"y\n".repeat(100_000)).as_bytes())]);
    let records = drain(read_delimited(&inputs, &options("expected=a,b")).unwrap()).unwrap().records;
    assert!(records.len() == 100_000 && records.iter().all(|seen| seen.row.is_err()));
}

#[test]
fn short_values_fill_a_chunk_before_its_bytes_do() {
    let (_folder, inputs) = store(&[("in.csv", format!("1{}\n", ",".repeat(99)).repeat(12_000).as_bytes())]);
    let mut source = read_delimited(&inputs, &options("no-header")).unwrap();
    let sizes: Vec<_> = std::iter::from_fn(|| source.read().unwrap()).map(|chunk| chunk.records.len()).collect();
    assert_eq!(sizes.iter().sum::<usize>(), 12_000);
    assert!(sizes.iter().all(|&rows| rows * 100 <= 400_000), "{sizes:?}");
}

#[test]
fn a_footer_and_a_final_ctrl_z_are_no_records() {
    check(&[
        (b"a,b\n1,2\nsum,2\n\n,\n", "skip-footer=1", "[a, b] 2: 1|2"),
        (b"a,b\r1,2\r\r3,4\rend", "skip-footer=2", "[a, b] 2: 1|2"),
        (b"a,b\r\n1,2\r\nend\r\n\x1A", "skip-footer=1", "[a, b] 2: 1|2"),
        (b"a,b\n1,\x1A\n3,4\x1A\x1A", "", "[a, b] 2: 1|\x1A / 3: 3|4"),
    ]);
}

#[test]
fn dumps_are_read_by_their_tools_rules() {
    check(&[
        (b"\\101\\x42\\q\\\\N\t\\N\r\n\t\n\\.\n", "dialect=postgres", "[column_1, column_2] 1: ABq\\N|NULL / 2: |"),
        (b"a\n\n\\N\n", "dialect=postgres", "[column_1] 1: a / 2:  / 3: NULL"),
        (b"a\\\n\\\tb\tc\r\n\\0\t1\n", "dialect=mysql", "[column_1, column_2] 1: a\n\tb|c\r / 3: bad-encoding"),
        (b"a\nb\t\\N\r\n\0\t\r\n", "dialect=bcp expected=a,b", "[a, b] 1: a\nb|\\N / 3: |NULL"),
        (b"1\ta\nb\r\n2\tc\r\n", "dialect=bcp expected=a,b", "[a, b] 1: 1|a\nb / 3: 2|c"),
        (b"a;b\n1\n", "dialect=bcp delimiter=;", "[column_1, column_2] 1: a|b / 2: field-count"),
    ]);
}
