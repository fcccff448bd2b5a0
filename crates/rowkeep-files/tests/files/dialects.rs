use rowkeep_files::DelimitedOptions;

use crate::harness::{options, read_files};

#[test]
fn departures_from_csv_apply_only_on_request() {
    type Change = fn(&mut DelimitedOptions);
    let cases: &[(&[u8], Change, &str)] = &[
        (b"1;\"2\"||3\n1||2|;3\n;||\n", |it| it.delimiters = vec![";".into(), "||".into()], "1: 1|2|3 / 2: 1|2||3"),
        (b"1,,,2,,3\n", |it| it.merge_delimiters = true, "1: 1|2|3"),
        (b"1\n1,2,3,4\n", |it| it.ragged = true, "1: 1|NULL|NULL / 2: 1|2|3"),
        (b"1,\"\",\" \"\n", |it| it.empty_is_null = true, "1: 1|NULL| "),
        (b"1\\,,\"a\"\"\\\"\",\\x\n", |it| it.keep_escape = true, "1: 1\\,|a\"\\\"|\\x"),
        (b"1,\"2\n2\",3\n1,2,3\n", |it| it.single_line = true, "1: malformed-record / 2: field-count / 3: 1|2|3"),
        (b"1,\"2\"\"\n1,\"2", |it| (it.single_line, it.ragged) = (true, true), "1: 1|2\"|NULL / 2: 1|2|NULL"),
        (
            b"\xf1\x6b\x51\x6b\xf3\x15\xf1\x6b\x6b\x25",
            |it| it.encoding = Some("ibm-1047".into()),
            "1: 1|é|3 / 2: 1|NULL|NULL",
        ),
    ];
    for (bytes, change, expected) in cases {
        let mut options = options("no-header expected=a,b,c escape=\\");
        change(&mut options);
        let summary = read_files(&[("in.csv", bytes)], &options).unwrap().summary();
        assert_eq!(summary, format!("[a, b, c] {expected}"), "{}", bytes.escape_ascii());
    }
}
