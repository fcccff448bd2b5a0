//! An input as blocks of whole lines, for the formats in which a line break always ends a record.

use std::ops::Range;

use arrow_buffer::Buffer;
use memchr::memchr3;
use rowkeep_core::parts::SeekPoint;
use rowkeep_core::{Fault, Result};

use super::Window;
use crate::formats::delimited::OVERLONG_EXCERPT;

/// CR is the same byte in ASCII and EBCDIC, and may be followed by either of these.
pub const ASCII_FEEDS: [u8; 2] = [b'\n'; 2];
pub const EBCDIC_FEEDS: [u8; 2] = [0x15, 0x25];

pub struct Block {
    pub text: Buffer,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub number: u64,
    /// Without its end; only the start of one that is overlong.
    pub span: Range<usize>,
    pub ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Whole,
    /// The input ends without a line break.
    Open,
    Overlong,
}

pub struct Blocks {
    pub window: Window,
    feeds: [u8; 2],
    longest: usize,
    is_inside_overlong_line: bool,
}

impl Blocks {
    pub fn new(window: Window, feeds: [u8; 2], longest: usize) -> Blocks {
        Blocks { window, feeds, longest, is_inside_overlong_line: false }
    }

    pub fn overlong(&self) -> Fault {
        self.window.overlong()
    }

    pub fn seek_point(&self) -> Option<SeekPoint> {
        self.window.seek_point().filter(|_| !self.is_inside_overlong_line)
    }

    /// At least one line and up to `most`, empty ones among them; `None` at the end.
    pub fn next(&mut self, most: usize) -> Result<Option<Block>> {
        loop {
            let block = self.split(most);
            if !block.lines.is_empty() {
                return Ok(Some(block));
            }
            if self.window.at_end() {
                return Ok(None);
            }
            self.window.extend()?;
        }
    }

    fn split(&mut self, most: usize) -> Block {
        let buffer = self.window.text().clone();
        let at_end = self.window.at_end();
        let text = if at_end { &buffer } else { buffer.strip_suffix(b"\r").unwrap_or(&buffer) };
        let mut lines = Vec::new();
        let mut start = 0;
        while start < text.len() && lines.len() < most {
            let found = memchr3(b'\r', self.feeds[0], self.feeds[1], &text[start..]).map(|offset| start + offset);
            let end = found.unwrap_or(text.len());
            let number = self.window.line() + lines.len() as u64;
            if !self.is_inside_overlong_line {
                lines.push(match found {
                    _ if end - start > self.longest => {
                        let span = start..start + self.longest.min(OVERLONG_EXCERPT);
                        self.is_inside_overlong_line = true;
                        Line { number, span, ending: Ending::Overlong }
                    }
                    Some(_) => Line { number, span: start..end, ending: Ending::Whole },
                    None if at_end => Line { number, span: start..end, ending: Ending::Open },
                    None => break,
                });
            }
            self.is_inside_overlong_line &= found.is_none();
            start = match text[end..] {
                [] => end,
                [b'\r', feed, ..] if self.feeds.contains(&feed) => end + 2,
                _ => end + 1,
            };
        }
        self.window.advance(start, lines.len() as u64);
        Block { text: buffer.slice_with_length(0, start), lines }
    }
}
