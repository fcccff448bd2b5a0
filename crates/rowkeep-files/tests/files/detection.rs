//! Finding the delimiter, the titles and the header, and refusing what has none.

use crate::harness::{check, read};

#[test]
fn the_header_is_the_line_with_the_most_expected_names() {
    let flags = "expected=order_id,name,city";
    check(&[
        (b"Order ID;NAME\n1,5;a,b\n", flags, "--delimiter ; [Order ID, NAME] 2: 1,5|a,b"),
        (b"order-id\tname\n1\tx\n", flags, "--delimiter tab [order-id, name] 2: 1|x"),
        (b"Name\nby \"me\n\nname|city\nx|y\n", flags, "--delimiter | --skip 3 [name, city] 5: x|y"),
        (b"\"Caf\xE9,,\n,,\nname,city\nx,y\n", flags, "--skip 2 [name, city] 4: x|y"),
        (b"name\nx;y\n", flags, "[name] 2: x;y"),
        (b"name,town\nName,Town\n", flags, "[name, town] 2: Name|Town"),
        (b"key,value\nname,x\n", flags, "[key, value] 2: name|x"),
        (b"Report\nname;town\nx;y\n", flags, "--delimiter ; --skip 1 [name, town] 3: x|y"),
    ]);
}

#[test]
fn without_names_the_shape_decides() {
    check(&[
        (b"a;b\n1,5;2,5\n3,5;4,5\n", "", "--delimiter ; [a, b] 2: 1,5|2,5 / 3: 3,5|4,5"),
        (b"a;b\n1;2\n", "expected=x,y", "--delimiter ; [a, b] 2: 1|2"),
        (b"a,b;c\n1,2;3\n", "", "[a, b;c] 2: 1|2;3"),
        (b"Orders\nid,name\n1,x\n", "", "--skip 1 [id, name] 3: 1|x"),
        (b"Orders, March\n\nname;city\nx;y\n", "", "--delimiter ; --skip 2 [name, city] 4: x|y"),
        (b"Orders report;;\n;;\na;b;c\nx;y;z\n", "", "--delimiter ; --skip 2 [a, b, c] 4: x|y|z"),
    ]);
}

#[test]
fn a_real_header_is_not_taken_for_a_title() {
    check(&[
        (b"name\nDoe, Jo\nRoe, Al\n", "", "[name] 2: field-count / 3: field-count"),
        (b"amount\n1,5\n2,5\n", "", "[amount] 2: field-count / 3: field-count"),
        (b"tags\na;b\nc;d\n", "", "[tags] 2: a;b / 3: c;d"),
        (b"a,b\nx,y,z\n1,2,3\n4,5,6\n", "", "[a, b] 2: field-count / 3: field-count / 4: field-count"),
        (b"a,b\nx,y,z\n1,2\n", "", "[a, b] 2: field-count / 3: 1|2"),
    ]);
}

#[test]
fn flags_and_the_sep_line_overrule_detection() {
    check(&[
        (b"sep=;\r\na,b;c\r\n1,2;3\r\n", "", "--delimiter ; --skip 1 [a,b, c] 3: 1,2|3"),
        (b"sep=;\na,b;c\n1,2;3\n", "delimiter=; skip=1", "[a,b, c] 3: 1,2|3"),
        (b"a;b\n1;2\n", "delimiter=,", "[a;b] 2: 1;2"),
        (b"\"x\na,b\nc,d\n1,2\n", "skip=2 expected=a,b", "[c, d] 4: 1|2"),
        (b"Orders\nid,name\n", "skip=0 expected=id,name", "[Orders] 2: field-count"),
    ]);
}

#[test]
fn without_a_header_every_line_is_a_record() {
    check(&[
        (b"Title\n1;x\n2;y\n", "no-header", "--delimiter ; [column_1, column_2] 1: field-count / 2: 1|x / 3: 2|y"),
        (b"1,5,6;x\n", "no-header expected=a,b", "--delimiter ; [a, b] 1: 1,5,6|x"),
        (b"x;y\n", "no-header expected=a", "[a] 1: x;y"),
        (b"a,b\n1,2\n", "no-header skip=1 expected=a,b", "[a, b] 2: 1|2"),
        (b"", "no-header expected=a,b", "[a, b]"),
    ]);
}

#[test]
fn a_refusal_names_its_cause() {
    let too_wide = "a,".repeat(20_000);
    let cases: &[(&[u8], &str, &str)] = &[
        (b"", "", "in.csv: it has no header"),
        (b"\xEF\xBB\xBF\n,,\n", "", "in.csv: it has no header"),
        (b"a\n", "skip=18446744073709551615", "in.csv: it has no header"),
        (b"", "no-header", "--columns"),
        (b"\"\",\"\"\n", "", "--no-header"),
        (b"B\xFCro,b\n", "", "not valid UTF-8; --encoding names the file's encoding"),
        (b"a\0,\0b\0\n\0", "", "--encoding utf-16le"),
        (b"\0a\0,\0b\0\n", "no-header", "--encoding utf-16be"),
        (b"PK\x03\x04\x14\0", "", "xlsx"),
        (b"\x1F\x8B\x08\0", "", ".gz"),
        (b"\x7FELF\x02\x01\0\0", "", "binary"),
        (b"\"a,b\n1,2\n", "", "the header on line 1 can't be read: a quote is not closed"),
        (b"abcdef\n", "max-record=3", "--max-record"),
        (too_wide.as_bytes(), "delimiter=, skip=0", "20,001 columns"),
        (b"a\n", "max-record=1073741825", "1 GiB"),
        (b"a\n", "delimiter=", "--delimiter"),
        (b"a\n", "delimiter=\"", "--delimiter"),
        (b"a\n", "delimiter=semicolon", "is a word"),
        (b"a\n", "quote=«", "--quote takes one ASCII character"),
        (b"a\n", "escape=ab", "--escape takes one ASCII character"),
        (b"a\n", "encoding=klingon", "--encoding 'klingon'"),
    ];
    for (bytes, flags, cause) in cases {
        let message = read(bytes, flags).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
