//! Several files, archives and pipes.

use std::io::{self, Write};
use std::os::fd::AsRawFd;

use flate2::Compression;
use flate2::write::GzEncoder;
use rowkeep_files::{Input, read_delimited};

use crate::harness::{drain, options, read_files, store};

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn zstandard(text: &[u8]) -> Vec<u8> {
    zstd::encode_all(text, 1).unwrap()
}

fn refusal(inputs: &[Input]) -> String {
    read_delimited(inputs, &options("")).err().expect("a refusal").to_string()
}

#[test]
fn each_file_has_its_own_dialect_and_column_order() {
    let files: &[(&str, &[u8])] =
        &[("one", b"id;full name\n1;x\n"), ("two", b"id,full_name\n"), ("three", b"Title\nFULL-NAME|Id\ny|2\nz\n")];
    let outcome = read_files(files, &options("")).unwrap();
    assert_eq!(outcome.summary(), "[id, full name] 2: 1|x / 3: 2|y / 4: field-count");
    assert_eq!(outcome.records.iter().map(|seen| &seen.file).collect::<Vec<_>>(), ["one", "three", "three"]);
}

#[test]
fn every_file_is_checked_before_the_first_row() {
    let (folder, inputs) = store(&[("good.csv", b"a,b\n1,2\n"), ("other.csv", b"a,c\n"), ("empty.csv", b"")]);
    let named = |name: &str, path| Input::local(name, path);
    let cases = [
        (inputs[1].clone(), "other.csv: its columns are not those of good.csv: it lacks 'b' and adds 'c'"),
        (inputs[2].clone(), "empty.csv: it has no header"),
        (named("gone.csv", folder.path().join("gone.csv")), "gone.csv: there is no such file"),
        (named("folder", folder.path().into()), "folder: it is a directory"),
    ];
    for (second, cause) in cases {
        let message = refusal(&[inputs[0].clone(), second]);
        assert!(message.contains(cause), "{message}");
    }
    assert!(refusal(&[named("-", "-".into()), named("-", "-".into())]).contains("only once"));
}

#[test]
fn archives_of_several_members_are_read_whole() {
    let gz = [gzip(b"a,b\n1,"), gzip(b"2\n")].concat();
    let zst = [zstandard(b"a,b\n3,"), zstandard(b"4\n")].concat();
    let outcome = read_files(&[("one.csv.GZ", &gz), ("two.csv.Zst", &zst)], &options("")).unwrap();
    assert_eq!(outcome.summary(), "[a, b] 2: 1|2 / 2: 3|4");
}

#[test]
fn an_archive_cut_anywhere_is_an_error() {
    let text = b"a,b\n1,2\n3,4\n";
    for (name, archive) in [("in.gz", gzip(text)), ("in.zst", zstandard(text))] {
        for length in 0..archive.len() {
            let (_folder, inputs) = store(&[(name, &archive[..length])]);
            let error = read_delimited(&inputs, &options("no-header expected=a,b")).and_then(drain).unwrap_err();
            assert!(error.to_string().contains(&format!("{name}: the archive is cut off or damaged")), "{error}");
        }
    }
}

#[test]
fn a_wrong_checksum_at_the_end_of_a_long_archive_is_an_error() {
    let mut archive = gzip("abcdefghijklmnopqrstuvwxyz\n".repeat(10_000).as_bytes());
    let checksum = archive.len() - 8;
    archive[checksum] ^= 1;
    let (_folder, inputs) = store(&[("in.gz", &archive)]);
    let error = drain(read_delimited(&inputs, &options("")).unwrap()).unwrap_err();
    assert!(error.to_string().contains("in.gz: the archive is cut off or damaged"), "{error}");
}

#[test]
fn progress_covers_all_files() {
    let (_folder, inputs) = store(&[("one", b"a\n1\n"), ("two", b"a\n2\n")]);
    let mut source = read_delimited(&inputs, &options("")).unwrap();
    let shares: Vec<_> = std::iter::from_fn(|| source.read().unwrap().and(source.progress())).collect();
    assert_eq!(shares, [0.5, 1.0]);
    assert!(inputs[0].is_repeatable());
}

#[test]
fn a_pipe_hands_over_its_whole_records_while_it_is_still_open() {
    let (reader, mut writer) = io::pipe().unwrap();
    let input = Input::local("pipe", format!("/dev/fd/{}", reader.as_raw_fd()));
    assert!(!input.is_repeatable());
    writer.write_all(b"a;b\n1;2\n3;").unwrap();
    let mut source = read_delimited(&[input], &options("expected=a,b")).unwrap();
    assert_eq!(source.read().unwrap().unwrap().records.lines, [2]);
    assert_eq!(source.progress(), None);
    writer.write_all(b"4").unwrap();
    drop(writer);
    assert_eq!(drain(source).unwrap().summary(), "--delimiter ; [a, b] 3: 3|4");
}
