//! Writing CSV that the delimited reader, and PostgreSQL, read back unchanged.

use std::fs::File;
use std::io::Write;

use rowkeep_core::{Batch, Column, FileWriter, Result, Value};

use crate::lines;

const BUFFER_BYTES: usize = 256 << 10;

/// Writes a header, then a line per row: NULL as nothing, the empty string as `""`, and LF as the line end.
pub fn write_csv(file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>> {
    let mut pending = String::new();
    for (at, column) in columns.iter().enumerate() {
        pending.push_str(if at > 0 { "," } else { "" });
        // Bare, these could pass for the delimiter or for a byte order mark.
        if column.name.contains([';', '\t', '|', '\u{feff}']) {
            write_quoted(&column.name, &mut pending);
        } else {
            write_text(&column.name, &mut pending);
        }
    }
    pending.push('\n');
    Ok(Box::new(CsvWriter { file, pending }))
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
