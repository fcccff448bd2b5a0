//! Finding the records of one open file, so that damage costs one line.

use arrow_buffer::Buffer;
use rowkeep_core::{Cause, Fault, Result};

use super::{BadRow, parse};
use crate::formats::delimited::{Flaw, OVERLONG_EXCERPT};
use crate::input::{Window, refuse_other_formats, text_fault};
use crate::{DelimitedOptions, Input, lines};

pub struct Scanned {
    pub line: u64,
    pub text: Buffer,
    pub row: Result<BadRow, Fault>,
}

pub struct Scanner {
    window: Window,
    width: Option<usize>,
    max_record: usize,
    is_inside_overlong_line: bool,
}

impl Scanner {
    pub fn open(input: &Input, options: &DelimitedOptions) -> Result<Scanner> {
        let settings = options.check()?;
        let max_record = settings.dialect.max_record;
        input.size()?;
        let mut window = Window::open(input, Some(settings.encoding), max_record, settings.chunk_bytes)?;
        refuse_other_formats(window.peek_line()?.unwrap_or_default())?;
        window.skip_lines(settings.skip.unwrap_or(0))?;
        let width = Some(options.expected.len()).filter(|&width| width > 0);
        Ok(Scanner { window, width, max_record, is_inside_overlong_line: false })
    }

    pub fn share_read(&self, size: u64) -> Option<f64> {
        self.window.share_read(size)
    }

    pub fn next(&mut self) -> Result<Option<Scanned>> {
        if std::mem::take(&mut self.is_inside_overlong_line) {
            self.window.skip_line()?;
        }
        loop {
            match self.next_at_hand() {
                None if !self.window.at_end() => self.window.extend()?,
                record => return Ok(record),
            }
        }
    }

    /// The next record, if it takes no more reading.
    pub fn next_at_hand(&mut self) -> Option<Scanned> {
        while !self.is_inside_overlong_line && !self.window.text().is_empty() {
            let text = self.window.text().clone();
            let line = self.window.line();
            let line_end = lines::end(&text, 0);
            if line_end > self.max_record {
                self.is_inside_overlong_line = true;
                let row = Err(Fault::new(Cause::MalformedRecord, Flaw::TooLong.describe(self.max_record)));
                return Some(Scanned {
                    line,
                    text: text.slice_with_length(0, self.max_record.min(OVERLONG_EXCERPT)),
                    row,
                });
            }
            if !self.window.at_end() && matches!(text[line_end..], [] | [b'\r']) {
                return None;
            }
            if text[..line_end].iter().all(|byte| matches!(byte, b',' | b' ' | b'\t')) {
                self.window.advance(lines::after(&text, line_end), 1);
                continue;
            }
            let (row, end) = self.parse(&text, line_end)?;
            self.window.advance(lines::after(&text, end), lines::breaks(&text[..end]) + 1);
            let row = text_fault(&text[..end], self.window.encoding()).map_or(row, Err);
            return Some(Scanned { line, text: text.slice_with_length(0, end), row });
        }
        None
    }

    /// The row and its end; `None` if it takes more text to tell. Only a sound record gets more than one line.
    fn parse(&self, text: &[u8], line_end: usize) -> Option<(Result<BadRow, Fault>, usize)> {
        let fitting = |row: BadRow| match self.width {
            Some(width) => row.of_width(width),
            None => Ok(row),
        };
        let alone = parse::record(&text[..line_end]);
        let mut row = alone.row.and_then(fitting);
        if alone.has_open_quote {
            let longer = parse::record(lines::whole(text, self.window.at_end()));
            if longer.has_open_quote {
                // The last byte may be the CR that ends the record.
                if !self.window.at_end() && text.len() <= self.max_record + 1 {
                    return None;
                }
            } else if let (Ok(whole), true) = (longer.row, longer.end <= self.max_record) {
                match fitting(whole) {
                    Ok(whole) => return Some((Ok(whole), longer.end)),
                    Err(fault) => row = row.map_err(|_| fault),
                }
            }
        }
        Some((row, line_end))
    }
}
