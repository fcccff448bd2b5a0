//! Members of zip archives, and the limits of archives.

use std::io::{Cursor, Write};
use std::sync::Arc;

use rowkeep_core::Result;
use rowkeep_files::{Input, LocalStorage, WithArchives, read_delimited};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::harness::{drain, options, store};

fn archive(name: &str, method: CompressionMethod) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
    writer.write_all(b"a,b\n1,2\n3,4\n").unwrap();
    writer.finish().unwrap().into_inner()
}

fn read(archive: &[u8], member: &str) -> Result<String> {
    let (_folder, inputs) = store(&[("in.zip", archive)]);
    let storage = Arc::new(WithArchives::new(LocalStorage));
    let input = Input { storage, ..Input::local(member, inputs[0].path.join(member)) };
    Ok(drain(read_delimited(&[input], &options(""))?)?.summary())
}

#[test]
fn a_changed_byte_anywhere_gives_the_same_rows_or_an_error() {
    for method in [CompressionMethod::STORE, CompressionMethod::DEFLATE] {
        let whole = archive("in.csv", method);
        let rows = read(&whole, "in.csv").unwrap();
        assert_eq!(rows, "[a, b] 2: 1|2 / 3: 3|4");
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            assert!(read(&changed, "in.csv").ok().is_none_or(|found| found == rows), "byte {at}");
        }
    }
}

#[test]
fn a_members_name_never_leads_out_of_its_archive() {
    for (name, found_as) in [("/etc/in.csv", "etc/in.csv"), ("a\\in.csv", "a/in.csv"), ("../in.csv", "../in.csv")] {
        assert_eq!(read(&archive(name, CompressionMethod::STORE), found_as).unwrap(), "[a, b] 2: 1|2 / 3: 3|4");
    }
}

#[test]
fn an_archive_that_declares_too_much_is_refused_unread() {
    let mut bytes = archive("in.csv", CompressionMethod::DEFLATE);
    let entry = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    bytes[entry + 24..entry + 28].copy_from_slice(&(1u32 << 30).to_le_bytes());
    let message = read(&bytes, "in.csv").unwrap_err().to_string();
    assert!(message.contains("1,000 times its size"), "{message}");
}
