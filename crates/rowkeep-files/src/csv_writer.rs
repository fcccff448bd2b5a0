//! Writing CSV that the delimited reader, and PostgreSQL, read back unchanged.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use rowkeep_core::{Batch, Column, Context, FileWriter, Result, Value, bail, names};

use crate::lines;

const BUFFER_BYTES: usize = 256 << 10;

/// Writes a header, then a line per row: NULL as nothing, the empty string as `""`, and LF as the line end.
pub fn write_csv(file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>> {
    Ok(Box::new(CsvWriter { file, pending: header(columns) }))
}

/// Copies `old`, which [`write_csv`] wrote for the same columns, into `file`, and writes on after it.
pub fn extend_csv(old: &Path, mut file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>> {
    copy_lines(old, &mut file, &header(columns)).context(|| format!("can't add to {}", old.display()))?;
    Ok(Box::new(CsvWriter { file, pending: String::new() }))
}

fn copy_lines(old: &Path, file: &mut File, header: &str) -> Result<()> {
    let (mut old, mut start, mut last) = (File::open(old)?, Vec::new(), [0]);
    (&old).take(header.len() as u64).read_to_end(&mut start)?;
    if start != header.as_bytes() {
        let expected = names::excerpt(header.trim_end());
        bail!(
            "it has other columns, or another program has saved it: its header is not {}",
            names::one_line(&expected)
        );
    }
    file.write_all(&start)?;
    io::copy(&mut old, file)?;
    old.seek(SeekFrom::End(-1))?;
    old.read_exact(&mut last)?;
    if !lines::is_break(last[0]) {
        file.write_all(b"\n")?;
    }
    Ok(())
}

fn header(columns: &[Column]) -> String {
    let mut line = String::new();
    for (at, column) in columns.iter().enumerate() {
        line.push_str(if at > 0 { "," } else { "" });
        write_unmistakably(&column.name, &mut line);
    }
    line + "\n"
}

struct CsvWriter {
    file: File,
    pending: String,
}

impl CsvWriter {
    fn flush(&mut self) -> Result<()> {
        self.file.write_all(self.pending.as_bytes())?;
        self.pending.clear();
        Ok(())
    }
}

impl FileWriter for CsvWriter {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let columns = batch.values();
        for row in 0..batch.len() {
            for (at, values) in columns.iter().enumerate() {
                if at > 0 {
                    self.pending.push(',');
                }
                match values.get(row) {
                    Value::Text(text) => write_text(text, &mut self.pending),
                    value => value.write(&mut self.pending),
                }
            }
            self.pending.push('\n');
            if self.pending.len() >= BUFFER_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()
    }
}

/// Also quotes what could pass for another delimiter or for a byte order mark.
pub(crate) fn write_unmistakably(text: &str, out: &mut String) {
    if text.contains([';', '\t', '|', '\u{feff}']) { write_quoted(text, out) } else { write_text(text, out) }
}

fn write_text(text: &str, out: &mut String) {
    let has_mark = text.bytes().fold(false, |found, byte| found | matches!(byte, b',' | b'"' | b'\n' | b'\r'));
    // Alone on a line, blanks would be no record, and `\.` would end PostgreSQL's COPY.
    if has_mark || lines::is_blank(text.as_bytes()) || text == "\\." {
        write_quoted(text, out);
    } else {
        out.push_str(text);
    }
}

fn write_quoted(text: &str, out: &mut String) {
    for piece in text.split('"') {
        out.push('"');
        out.push_str(piece);
        out.push('"');
    }
}
