//! Turning one open file's records into chunks.

use std::sync::Arc;

use rowkeep_core::parts::SeekPoint;
use rowkeep_core::{Cause, Chunk, Fault, Records, Result, Skip, names};

use super::dialect::Dialect;
use super::layout::Layout;
use super::options::Settings;
use super::record::{Cell, Record};
use super::split::Splitter;
use super::views::Columns;
use crate::charset::Charset;
use crate::in_turn::FileReader;
use crate::input::{Window, text_fault};
use crate::lines;

/// A view takes 16 bytes however short its value, so bytes of text alone don't bound a chunk.
const MOST_VALUES: usize = 400_000;
const MOST_REJECTS: usize = 10_000;

pub struct OpenFile {
    name: Arc<str>,
    window: Window,
    dialect: Dialect,
    layout: Layout,
    settings: Arc<Settings>,
    is_inside_overlong_line: bool,
    /// In the last chunk. It sizes the next one's columns.
    bytes_per_record: usize,
}

impl OpenFile {
    pub fn new(name: &str, window: Window, dialect: Dialect, layout: Layout, settings: Arc<Settings>) -> OpenFile {
        let is_inside_overlong_line = false;
        let bytes_per_record = usize::MAX;
        OpenFile { name: name.into(), window, dialect, layout, settings, is_inside_overlong_line, bytes_per_record }
    }

    /// Reads on until `take` finds a whole record.
    fn next<T>(&mut self, take: fn(&mut OpenFile) -> Option<T>) -> Result<Option<T>> {
        if self.is_inside_overlong_line {
            self.window.skip_line()?;
        }
        loop {
            match take(self) {
                None if !self.window.at_end() => self.window.extend()?,
                taken => return Ok(taken),
            }
        }
    }

    /// Passes over the whole records in the window, if there are any.
    fn count(&mut self) -> Option<u64> {
        let text = self.window.text().clone();
        let mut splitter = Splitter::new(&self.dialect, &text, self.window.at_end(), self.layout.widths.clone());
        let records = std::iter::from_fn(|| splitter.next()).count() as u64;
        let (used_bytes, used_lines) = splitter.used();
        self.is_inside_overlong_line = splitter.is_inside_overlong_line();
        self.window.advance(used_bytes, used_lines);
        (records > 0).then_some(records)
    }

    /// The whole records at the start of the window, if there are any.
    #[inline(never)]
    fn split(&mut self) -> Option<Chunk> {
        let buffer = self.window.text().clone();
        let text = buffer.as_slice();
        let first_line = self.window.line();
        let most_bytes = self.window.chunk_bytes();
        let likely = lines::whole(&text[..text.len().min(most_bytes)], false);
        let known_valid = if text_fault(likely, self.window.encoding()).is_none() { likely.len() } else { 0 };

        let most_records = MOST_VALUES / (self.layout.cells.len() + 1) + 1;
        let capacity = most_records.min((likely.len() + likely.len() / 16) / self.bytes_per_record);
        let mut columns = Columns::new(text, &self.dialect, &self.layout, self.settings.null.as_deref(), capacity);
        let mut lines = Vec::with_capacity(capacity);
        let mut spans = Vec::with_capacity(capacity);
        let mut skipped = Vec::new();

        let mut splitter = Splitter::new(&self.dialect, text, self.window.at_end(), self.layout.widths.clone());
        let mut end = 0;
        while end < most_bytes && lines.len() < most_records && skipped.len() < MOST_REJECTS {
            let Some(record) = splitter.next() else { break };
            let cells = splitter.cells(record.width.unwrap_or(0));
            let is_plain = record.span.end <= known_valid
                && record.width == Ok(*self.layout.widths.end())
                && self.layout.unnamed.is_empty();
            if !is_plain
                && let Some(fault) = fault(&record, cells, text, &self.layout, &self.settings, self.window.encoding())
            {
                skipped.push((lines.len(), Skip::Rejected(fault)));
            } else {
                columns.push(cells);
            }
            end = record.span.end;
            lines.push(first_line + record.line);
            spans.push(record.span.start as u32..end as u32);
        }

        let text = buffer.slice_with_length(0, end);
        // SAFETY: a record gave cells only if its text was valid, and cells end at whole characters.
        let columns = unsafe { columns.finish(&text) };
        let (used_bytes, used_lines) = splitter.used();
        self.is_inside_overlong_line = splitter.is_inside_overlong_line();
        self.window.advance(used_bytes, used_lines);
        self.bytes_per_record = used_bytes.checked_div(lines.len())?.max(1);
        let records = Records { file: Some(self.name.clone()), lines, spans, text };
        Some(Chunk { columns, operations: None, skipped, records })
    }
}

impl FileReader for OpenFile {
    fn read(&mut self) -> Result<Option<Chunk>> {
        self.next(OpenFile::split)
    }

    fn share_read(&self, size: u64) -> Option<f64> {
        self.window.share_read(size)
    }

    fn skim(&mut self) -> Result<Option<u64>> {
        self.next(OpenFile::count)
    }

    fn seek_point(&self) -> Option<SeekPoint> {
        self.window.seek_point().filter(|_| !self.is_inside_overlong_line)
    }

    fn jump(&mut self, seek_point: SeekPoint) -> Result<()> {
        self.window.jump(seek_point)
    }
}

/// Why a record gives no row.
#[inline(never)]
pub fn fault(
    record: &Record,
    cells: &[Cell],
    text: &[u8],
    layout: &Layout,
    settings: &Settings,
    encoding: Charset,
) -> Option<Fault> {
    let width = match record.width {
        Ok(width) => width,
        Err(flaw) => return Some(Fault::new(Cause::MalformedRecord, flaw.describe(settings.dialect.max_record))),
    };
    if let Some(fault) = text_fault(&text[record.span.clone()], encoding) {
        return Some(fault);
    }
    let Layout { widths, unnamed, .. } = layout;
    if !widths.contains(&width) && !settings.dialect.rules.is_ragged {
        let expected = width.clamp(*widths.start(), *widths.end());
        let message = format!("found {}, expected {expected}", names::count(width as u64, "field"));
        return Some(Fault::new(Cause::FieldCount, message));
    }
    let has_value = |cell: &Cell| !cell.span().is_empty() && !cell.is_null_marker(text, settings.null.as_deref());
    let stray = unnamed.iter().find(|&&at| !settings.ignore_extra && cells.get(at).is_some_and(has_value))?;
    let message =
        format!("field {} has a value but no name in the header; a replay with --ignore-extra drops it", stray + 1);
    Some(Fault::new(Cause::FieldCount, message))
}
