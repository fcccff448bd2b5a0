//! The part of an input's text that has been read and not yet used.

use arrow_buffer::Buffer;
use rowkeep_core::parts::SeekPoint;
use rowkeep_core::{Cause, Error, Fault, Result};

use super::signature::refuse_documents;
use super::spares::Spares;
use super::{Input, Stream};
use crate::charset::Charset;
use crate::formats::delimited::Flaw;
use crate::lines;

const FIRST_READ: usize = 128 << 10;
const LARGEST_READ: usize = 1 << 20;
const START_BYTES: usize = 512;

/// Its bytes are not overwritten while anything holds them, so chunks share them instead of copying.
pub struct Window {
    stream: Stream,
    text: Buffer,
    spares: Spares,
    line: u64,
    at_end: bool,
    /// Reads start small, so that the target has work early, and double.
    read_bytes: usize,
    largest_read: usize,
    longest_line: usize,
    /// Why a read ahead failed. It is told once the text before it has been used.
    failure: Option<Error>,
}

impl Window {
    /// Without an `encoding` the bytes stay as they are.
    pub fn open(
        input: &Input,
        encoding: Option<Charset>,
        longest_line: usize,
        fixed_read: Option<usize>,
    ) -> Result<Window> {
        let mut window = Window {
            stream: Stream::open(input, encoding)?,
            text: Buffer::default(),
            spares: Spares::new(),
            line: 1,
            at_end: false,
            read_bytes: fixed_read.unwrap_or(FIRST_READ),
            largest_read: fixed_read.unwrap_or(LARGEST_READ),
            longest_line,
            failure: None,
        };
        if input.is_presumed_table {
            window.peek_line()?;
            refuse_documents(&window.text)?;
        }
        Ok(window)
    }

    /// The fault of a line that is longer than allowed.
    pub fn overlong(&self) -> Fault {
        Fault::new(Cause::MalformedRecord, Flaw::TooLong.describe(self.longest_line))
    }

    pub fn text(&self) -> &Buffer {
        &self.text
    }

    /// The physical line on which the text begins.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Whether the text reaches the end of the input.
    pub fn at_end(&self) -> bool {
        self.at_end
    }

    pub fn encoding(&self) -> Charset {
        self.stream.encoding
    }

    /// How much text a chunk should take at most, once the window has had to grow beyond its usual size.
    pub fn chunk_bytes(&self) -> usize {
        self.largest_read + self.largest_read / 2
    }

    /// How much has been read of a file of this stored `size`.
    pub fn share_read(&self, size: u64) -> Option<f64> {
        Some(self.stream.stored_bytes_read()? as f64 / size.max(1) as f64)
    }

    /// Where the text begins, if reading could begin there too.
    pub fn seek_point(&self) -> Option<SeekPoint> {
        // The bytes that were looked at for a byte order mark may not have been passed on yet.
        let read = self.stream.stored_bytes_read().filter(|read| *read > 3 && self.stream.is_plain())?;
        Some(SeekPoint { offset: read - self.text.len() as u64, line: self.line })
    }

    pub fn jump(&mut self, SeekPoint { offset, line }: SeekPoint) -> Result<()> {
        self.text = Buffer::default();
        self.line = line;
        self.at_end = false;
        self.stream.seek(offset)
    }

    pub fn advance(&mut self, bytes: usize, lines: u64) {
        self.text.advance(bytes);
        self.line += lines;
    }

    /// Reads on. A long record is scanned anew after each call, so the text doubles, up to the longest allowed.
    pub fn extend(&mut self) -> Result<()> {
        self.extend_ahead();
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Reads on before the text is needed. If that fails, the text stays as it is, and `extend` gives the error.
    pub fn extend_ahead(&mut self) {
        if self.failure.is_some() {
            return;
        }
        let held = self.text.len();
        let wanted = held.min(self.longest_line.saturating_sub(held)) + self.read_bytes;
        let mut text = self.spares.take(held + wanted);
        text[..held].copy_from_slice(&self.text);
        self.text = Buffer::default();
        let mut length = held;
        match self.stream.fill(&mut text, held) {
            Ok(filled) => (length, self.at_end) = filled,
            Err(error) => self.failure = Some(error),
        }
        self.text = self.spares.lend(text, length);
        self.read_bytes = self.largest_read.min(self.read_bytes * 2);
    }

    /// Undoes an advance over these pieces of text.
    pub fn put_back(&mut self, pieces: impl Iterator<Item = Buffer>) {
        let mut text = Vec::new();
        pieces.chain([self.text.clone()]).for_each(|piece| text.extend_from_slice(&piece));
        self.text = Buffer::from_vec(text);
    }

    /// The next line, or the start of one that is too long; `None` at the end of the input.
    pub fn peek_line(&mut self) -> Result<Option<&[u8]>> {
        loop {
            let end = lines::end(&self.text, 0);
            if end < self.text.len() || end > self.longest_line || self.at_end {
                return Ok((!self.text.is_empty()).then(|| &self.text[..end.min(self.longest_line + 1)]));
            }
            self.extend()?;
        }
    }

    /// The first line, or enough of it to tell what kind of file this is. A document may be one line of any length.
    pub fn peek_start(&mut self) -> Result<&[u8]> {
        while !self.at_end && self.text.len() < START_BYTES && lines::end(&self.text, 0) == self.text.len() {
            self.extend()?;
        }
        Ok(&self.text[..lines::end(&self.text, 0).min(START_BYTES)])
    }

    pub fn skip_lines(&mut self, count: u64) -> Result<()> {
        for _ in 0..count {
            if !self.skip_line()? {
                break;
            }
        }
        Ok(())
    }

    /// Drops the next line, however long, without holding it. Says whether it ended in a line break.
    pub fn skip_line(&mut self) -> Result<bool> {
        loop {
            self.advance(lines::end(&self.text, 0), 0);
            if self.at_end || !matches!(*self.text, [] | [b'\r']) {
                let length = lines::after(&self.text, 0);
                self.advance(length, 1);
                return Ok(length > 0);
            }
            self.extend()?;
        }
    }
}
