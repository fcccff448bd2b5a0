//! Telling the user what a file is when it isn't a table of text. Each sign is one that no header line has.

use rowkeep_core::{Result, bail};
use serde::de::IgnoredAny;

/// How much of a file is looked at for JSON or XML.
const SAMPLE_BYTES: usize = 4_096;

/// What other kinds of files begin with, at which offset. None can be read.
const FOREIGN: [(usize, &[u8], &str); 23] = [
    (0, b"%PDF-1.", "a PDF document"),
    (0, b"%PDF-2.", "a PDF document"),
    (0, b"%!PS-Adobe", "a PostScript document"),
    (0, b"{\\rtf1", "an RTF document"),
    (0, b"\x89PNG", "a PNG image"),
    (0, b"\xFF\xD8\xFF", "a JPEG image"),
    (0, b"II*\0", "a TIFF image"),
    (0, b"MM\0*", "a TIFF image"),
    (8, b"WEBPVP8", "a WebP image"),
    (0, b"\x7FELF", "the binary file of a program"),
    (0, b"MZ\x90\0", "the binary file of a program"),
    (0, b"7z\xBC\xAF\x27\x1C", "a 7z archive; unpack it"),
    (0, b"Rar!\x1A\x07", "a RAR archive; unpack it"),
    (257, b"ustar\0", "a tar archive; unpack it, and load the folder"),
    (257, b"ustar  \0", "a tar archive; unpack it, and load the folder"),
    (0, b"ARROW1\0", "an Arrow file; save it as Parquet"),
    (0, b"Obj\x01", "an Avro file; save it as Parquet or JSON Lines"),
    (0, b"\x89HDF", "an HDF5 file; save it as Parquet or CSV"),
    (0, b"$FL2@(#)", "an SPSS file; save it as CSV"),
    (0, b"<stata_dta>", "a Stata file; save it as CSV"),
    (0, b"\0\x01\0\0Standard ", "an Access database; export its table as CSV, or read it by odbc:… and --from-table"),
    (0, b"PGDMP\x01", "a dump by pg_dump; pg_restore loads it"),
    (0, b"SQLite format 3\0", "an SQLite database; name it as sqlite:PATH, and give --from-table or --query"),
];

/// `start` is the first line, or more.
pub fn refuse_other_formats(start: &[u8]) -> Result<()> {
    let has = |at: usize, sign: &[u8]| start.get(at..).is_some_and(|rest| rest.starts_with(sign));
    if let Some((.., what)) = FOREIGN.iter().find(|(at, sign, _)| has(*at, sign)) {
        bail!("it is no table of text, but {what}");
    }
    match start {
        [b'P', b'K', 3, 4, ..] => bail!(
            "it is a workbook or a zip archive, not text; give --format xlsx or ods, or load it from a file whose name \
             ends in .zip"
        ),
        [0xD0, 0xCF, 0x11, 0xE0, ..] => {
            bail!("it is a workbook (xls) or another Office file, not text; give --format xls")
        }
        [b'P', b'A', b'R', b'1', 0x15, ..] => bail!("it is a Parquet file, not text; give --format parquet"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', rest @ ..] if rest.iter().take(7).any(|&byte| byte < b'\t') => {
            bail!("it is no table of text, but a GIF image")
        }
        [0x1F, 0x8B, ..] => bail!("it is compressed with gzip; end its name in .gz, or unpack it"),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => bail!("it is compressed with zstd; end its name in .zst, or unpack it"),
        [b'B', b'Z', b'h', ..] if has(4, b"1AY&SY") => {
            bail!("it is compressed with bzip2; end its name in .bz2, or unpack it")
        }
        [0xFD, b'7', b'z', b'X', b'Z', ..] => bail!("it is compressed with xz; end its name in .xz, or unpack it"),
        [1..=255, 0, 1..=255, 0, ..] => {
            bail!("it looks like UTF-16 without a byte order mark; pass --encoding utf-16le")
        }
        [0, 1..=255, 0, 1..=255, ..] => {
            bail!("it looks like UTF-16 without a byte order mark; pass --encoding utf-16be")
        }
        _ => Ok(()),
    }
}

/// Refuses text that would only make one column of nonsense. `start` is at least the first line.
pub fn refuse_documents(start: &[u8]) -> Result<()> {
    let sample = String::from_utf8_lossy(&start[..start.len().min(SAMPLE_BYTES)]);
    let sample = sample.trim_end_matches(char::REPLACEMENT_CHARACTER).trim_start();
    let lower = sample.to_ascii_lowercase();
    let is_markup = is_markup(sample);
    let what = if is_markup
        && ["<!doctype html", "<html", "<table>", "<table border"].iter().any(|tag| lower.contains(tag))
        && !lower.starts_with("<?xml")
    {
        "a web page (HTML); save its table as CSV"
    } else if is_markup {
        "XML; give --format xml"
    } else if let Some(what) = json(sample) {
        what
    } else if ["-- mysql dump", "-- mariadb dump", "--\n-- postgresql database dump"]
        .iter()
        .any(|it| lower.starts_with(it))
    {
        "a dump in SQL; the database's own client loads it"
    } else if lower.starts_with("version https://git-lfs.github.com/spec/") {
        "a pointer of Git LFS; `git lfs pull` fetches the file"
    } else {
        return Ok(());
    };
    bail!("it looks like {what}. If it is delimited text after all, give --format delimited")
}

/// Headers such as `<DATE>,<OPEN>` and `<b>id</b>;<b>name</b>` are not.
fn is_markup(sample: &str) -> bool {
    let mut lines = sample.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let begins = |start: &str| first.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    if ["<?xml", "<!doctype ", "<!--", "<html"].into_iter().any(begins) {
        return true;
    }
    let is_tag =
        first.strip_prefix('<').is_some_and(|name| name.starts_with(|it: char| it.is_alphabetic() || it == '_'));
    let has_delimiter = first.split('>').skip(1).any(|after| after.starts_with([',', ';', '\t', '|']));
    let has_attribute = first.contains("=\"") && !first.contains('>');
    let goes_on = match lines.next() {
        Some(second) => first.ends_with('>') && second.starts_with('<'),
        None => first.contains("</") || first.contains("/>"),
    };
    is_tag && !has_delimiter && (has_attribute || goes_on)
}

/// Headers such as `[id],[name]` and titles such as `[2026]` are not.
fn json(sample: &str) -> Option<&'static str> {
    let mut values = serde_json::Deserializer::from_str(sample).into_iter::<IgnoredAny>();
    let rest = match values.next().filter(|_| sample.starts_with(['[', '{']))? {
        Ok(_) => sample[values.byte_offset()..].trim_start_matches([' ', '\r']),
        Err(error) => error.is_eof().then_some("")?,
    };
    match rest.trim_start().chars().next() {
        Some('{') if rest.starts_with('\n') => Some("JSON Lines; give --format jsonl"),
        Some('[') if rest.starts_with('\n') && sample[..values.byte_offset()].contains(',') => {
            Some("a JSON array on each line, and only objects name their columns")
        }
        None => Some("JSON; give --format json"),
        Some(_) => None,
    }
}
