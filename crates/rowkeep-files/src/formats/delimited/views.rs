//! Building text columns out of views into the chunk's own text.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use rowkeep_job::NullTexts;

use super::dialect::Dialect;
use super::layout::Layout;
use super::record::Cell;

/// The longest value that Arrow keeps in the view itself.
pub const INLINE: usize = 12;
const CHUNK_TEXT: u32 = 0;
const UNESCAPED_TEXT: u32 = 1;
/// The rows of one word of a validity bitmap.
const GROUP: usize = 64;

/// Gathers a group of rows and then fills one column at a time, in a loop with no branch to mispredict.
pub struct Columns<'a> {
    text: &'a [u8],
    dialect: &'a Dialect,
    layout: &'a Layout,
    null: &'a NullTexts,
    group: Vec<Cell>,
    columns: Vec<TextColumn>,
}

struct TextColumn {
    views: Vec<u128>,
    validity: Vec<u64>,
    unescaped: Vec<u8>,
}

impl<'a> Columns<'a> {
    pub fn new(text: &'a [u8], dialect: &'a Dialect, layout: &'a Layout, null: &'a NullTexts, rows: usize) -> Self {
        let column = |_| TextColumn { views: Vec::with_capacity(rows), validity: Vec::new(), unescaped: Vec::new() };
        Columns { text, dialect, layout, null, group: Vec::new(), columns: layout.cells.iter().map(column).collect() }
    }

    #[inline(always)]
    pub fn push(&mut self, cells: &[Cell]) {
        let width = *self.layout.widths.start();
        self.group.extend_from_slice(&cells[..width.min(cells.len())]);
        if cells.len() < width {
            self.group.resize(self.group.len() + width - cells.len(), Cell::default());
        }
        if self.group.len() == GROUP * width {
            self.flush();
        }
    }

    #[inline(never)]
    fn flush(&mut self) {
        let text = self.text;
        let rows = self.group.chunks_exact(*self.layout.widths.start());
        for (column, &at) in self.columns.iter_mut().zip(&self.layout.cells) {
            let first = column.views.len();
            let cells = rows.clone().map(|row| row[at]);
            column.views.extend(cells.clone().map(|cell| view(text, cell.span(), CHUNK_TEXT)));
            let mut missing = 0;
            let mut has_escapes = false;
            for cell in cells.clone().rev() {
                missing = missing << 1 | u64::from(cell.is_missing());
                has_escapes |= cell.is_escaped();
            }
            if has_escapes || !self.null.is_empty() || self.dialect.rules.empty_is_null {
                for (row, cell) in cells.enumerate() {
                    if self.dialect.is_null(cell, text, self.null) {
                        missing |= 1 << row;
                        column.views[first + row] = 0;
                    } else if cell.is_escaped() {
                        let start = column.unescaped.len();
                        self.dialect.unescape(&text[cell.span()], cell.is_quoted(), &mut column.unescaped);
                        column.views[first + row] =
                            view(&column.unescaped, start..column.unescaped.len(), UNESCAPED_TEXT);
                    }
                }
            }
            column.validity.push((!missing).to_le());
        }
        self.group.clear();
    }

    /// # Safety
    /// `text` is the start of the text given to `new`. Every cell that was pushed lies within it and is valid UTF-8.
    pub unsafe fn finish(mut self, text: &Buffer) -> Vec<ArrayRef> {
        self.flush();
        let array = |TextColumn { views, validity, unescaped }| -> ArrayRef {
            let nulls = NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(validity), 0, views.len()));
            let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
            let buffers = vec![text.clone(), Buffer::from_vec(unescaped)];
            if cfg!(debug_assertions) {
                return Arc::new(StringViewArray::new(views.into(), buffers, nulls));
            }
            // SAFETY: `view` lays the views out as Arrow does, and the caller vouches for the bytes. Arrow would
            // validate each value again, which takes longer than splitting does.
            Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), buffers, nulls) })
        };
        self.columns.into_iter().map(array).collect()
    }
}

/// The length, then either the value padded with zeros, or its first four bytes, its buffer and its offset.
#[inline(always)]
pub fn view(buffer: &[u8], span: Range<usize>, index: u32) -> u128 {
    /// For each length, the bits of a value's first 4 bytes and of its next 8 that stay.
    const KEPT: [(u64, u64); INLINE + 1] = {
        let mut masks = [(0, 0); INLINE + 1];
        let mut length = 0;
        while length <= INLINE {
            let bits = (1u128 << (8 * length)) - 1;
            masks[length] = (bits as u32 as u64, (bits >> 32) as u64);
            length += 1;
        }
        masks
    };
    // Loading a fixed 16 bytes and masking them is much cheaper than copying a varying number.
    let head = match buffer.get(span.start..span.start + 16).and_then(<[u8]>::first_chunk) {
        Some(bytes) => u128::from_le_bytes(*bytes),
        None => padded(&buffer[span.start..]),
    };
    let length = span.end - span.start;
    let (prefix, rest) = KEPT[length.min(INLINE)];
    let place = u64::from(index) | (span.start as u64) << 32;
    let high = select_unpredictable(length <= INLINE, (head >> 32) as u64 & rest, place);
    u128::from((head as u64 & prefix) << 32 | length as u64) | u128::from(high) << 64
}

#[cold]
fn padded(tail: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    bytes[..tail.len()].copy_from_slice(tail);
    u128::from_le_bytes(bytes)
}
