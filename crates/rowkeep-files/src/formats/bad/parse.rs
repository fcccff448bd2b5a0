//! Parsing one record, whether its values are quoted, as ours are, or raw, as PowerCenter's are.

use memchr::{memchr, memchr_iter};
use rowkeep_core::{Cause, Fault, names};

use super::BadRow;
use crate::formats::delimited::MOST_COLUMNS;
use crate::lines;

pub struct Parsed {
    pub row: Result<BadRow, Fault>,
    /// Where the last line that was read ends.
    pub end: usize,
    /// A quote was still open where the text ended, so further lines might give another reading.
    pub has_open_quote: bool,
}

/// The record with which `text`, some whole lines, begins.
pub fn record(text: &[u8]) -> Parsed {
    let mut parser = Parser { text, line_end: lines::end(text, 0), has_open_quote: false };
    let row = parser.row().map_err(|message| Fault::new(Cause::MalformedRecord, message));
    Parsed { row, end: parser.line_end, has_open_quote: parser.has_open_quote }
}

struct Parser<'a> {
    text: &'a [u8],
    line_end: usize,
    has_open_quote: bool,
}

impl Parser<'_> {
    fn row(&mut self) -> Result<BadRow, String> {
        let [digit @ b'0'..=b'9', b',', b'D', b',', ..] = *self.text else {
            return Err("it doesn't begin as a reject does: a row indicator from 0 to 9, then ,D, and a value".into());
        };
        let mut cells = Vec::new();
        let mut start = "0,D,".len();
        while cells.len() < MOST_COLUMNS {
            let Some((value, end)) = self.value(start) else {
                return Err(format!("value {} is not followed by an indicator: D, N, O or T", cells.len() + 1));
            };
            let indicator = char::from(self.text[end + 1]);
            cells.push(((indicator != 'N' || !value.is_empty()).then_some(value), indicator));
            // A spreadsheet pads short rows with commas.
            if self.text[end + 2..self.line_end].iter().all(|&byte| byte == b',') {
                return Ok(BadRow { indicator: digit - b'0', cells });
            }
            start = end + ",D,".len();
        }
        Err(format!("it has more than {}", names::count(MOST_COLUMNS as u64, "column")))
    }

    /// The value at `start`, and the position of the comma before its indicator.
    fn value(&mut self, start: usize) -> Option<(String, usize)> {
        let text = self.text;
        if text.get(start) == Some(&b'"') {
            match closing_quote(text, start + 1) {
                Some(close) if is_indicator(&text[close + 1..]) => {
                    if close > self.line_end {
                        self.line_end = lines::end(text, close);
                    }
                    return Some((String::from_utf8_lossy(&text[start + 1..close]).replace("\"\"", "\""), close + 1));
                }
                // Reading on as raw would make the outcome depend on how far ahead the text reaches.
                Some(close) if close > self.line_end => return None,
                Some(_) => {}
                None => self.has_open_quote = true,
            }
        }
        let mut commas = memchr_iter(b',', &text[start..self.line_end]).map(|offset| start + offset);
        let end = commas.find(|&at| is_indicator(&text[at..]))?;
        Some((String::from_utf8_lossy(&text[start..end]).into(), end))
    }
}

/// The first quote from `at` on that isn't doubled.
fn closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

fn is_indicator(text: &[u8]) -> bool {
    matches!(text, [b',', b'D' | b'N' | b'O' | b'T', rest @ ..] if matches!(rest, [] | [b',' | b'\r' | b'\n', ..]))
}
