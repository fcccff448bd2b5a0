//! Files that are something else than their names say.

use rowkeep_files::open_source;
use rowkeep_job::SourceSpec;

use crate::harness::store;

fn refusal(bytes: &[u8]) -> Option<String> {
    let (_folder, inputs) = store(&[("in.csv", bytes)]);
    open_source(&inputs, &SourceSpec::default(), &[]).err().map(|error| error.to_string())
}

#[test]
fn what_is_plainly_something_else_is_named() {
    let cases: &[(&[u8], &str)] = &[
        (b"\x89PNG\r\n\x1a\n", "PNG image"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "JPEG image"),
        (b"GIF89a\x10\0\x10\0", "GIF image"),
        (b"BZh91AY&SY\x01", "end its name in .bz2"),
        (b"\xfd7zXZ\0\0", "end its name in .xz"),
        (b"{\\rtf1\\ansi", "RTF"),
        (b"\xef\xbb\xbf<?xml version=\"1.0\"?>\n<a/>", "--format xml"),
        (b"<a><b>1,2</b></a>", "--format xml"),
        (b"<feed xmlns=\"urn:a\"\n  id=\"1\">", "--format xml"),
        (b"<table>\n<tr><td>1</td></tr>\n</table>", "HTML"),
        (b"{\n  \"a\": [1,", "--format json."),
        (b"[[1,2],[3,4]]\n", "--format json."),
        (b"{\"a\": 1}\r\n{\"a\": 2}\r\n", "--format jsonl"),
        (b"[1,2]\n[3,4]\n", "array on each line"),
        (b"-- MySQL dump 10.13\n", "dump in SQL"),
    ];
    for (bytes, name) in cases {
        assert!(refusal(bytes).is_some_and(|it| it.contains(name)), "{}: {:?}", bytes.escape_ascii(), refusal(bytes));
    }
}

#[test]
fn a_header_that_begins_like_something_else_is_read() {
    let files = [
        "<TICKER>,<DATE>\n<none>,1\n",
        "<DATE>\t<OPEN>\n1\t2\n",
        "<DATE> <OPEN>\n1 2\n",
        "<b>id</b>;<b>name</b>\n<i>1</i>;a\n",
        "<5,5-9,>9\n1,2,3\n",
        "<name>\nAnn\n",
        "[id],[name]\n1,a\n",
        "[1],[2]\n1,2\n",
        "[2026]\nid,name\n1,a\n2,b\n3,c\n",
        "{id},{name}\n1,a\n",
        "id,page\n1,<html></html>\n",
        "GIF89a,BZh,MZ,PK,%PDF\n1,2,3,4,5\n",
    ];
    for file in files {
        assert_eq!(refusal(file.as_bytes()), None, "{file}");
    }
}
