//! Building a text column out of views into the chunk's own text.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer};

use super::dialect::Dialect;
use super::record::Cell;

/// The longest value that Arrow keeps in the view itself.
const INLINE: usize = 12;
const CHUNK_TEXT: u32 = 0;
const UNESCAPED_TEXT: u32 = 1;

pub struct TextColumn {
    views: Vec<u128>,
    null_rows: Vec<u32>,
    unescaped: Vec<u8>,
}

impl TextColumn {
    pub fn with_capacity(rows: usize) -> TextColumn {
        TextColumn { views: Vec::with_capacity(rows), null_rows: Vec::new(), unescaped: Vec::new() }
    }

    #[inline(always)]
    pub fn push_null(&mut self) {
        self.null_rows.push(self.views.len() as u32);
        self.views.push(0);
    }

    #[inline(always)]
    pub fn push(&mut self, cell: Cell, text: &[u8], dialect: &Dialect) {
        if cell.is_escaped {
            return self.push_unescaped(cell, text, dialect);
        }
        self.views.push(view(text, cell.start as usize, (cell.end - cell.start) as usize, CHUNK_TEXT));
    }

    #[inline(never)]
    fn push_unescaped(&mut self, cell: Cell, text: &[u8], dialect: &Dialect) {
        let start = self.unescaped.len();
        dialect.unescape(cell.written(text), cell.is_quoted, &mut self.unescaped);
        self.views.push(view(&self.unescaped, start, self.unescaped.len() - start, UNESCAPED_TEXT));
    }

    /// # Safety
    /// Every cell that was pushed lies within `text` and is valid UTF-8.
    pub unsafe fn finish(self, text: &Buffer) -> ArrayRef {
        let nulls = (!self.null_rows.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(self.views.len());
            valid.append_n(self.views.len(), true);
            self.null_rows.iter().for_each(|&row| valid.set_bit(row as usize, false));
            NullBuffer::new(valid.finish())
        });
        let buffers = vec![text.clone(), Buffer::from_vec(self.unescaped)];
        if cfg!(debug_assertions) {
            return Arc::new(StringViewArray::new(self.views.into(), buffers, nulls));
        }
        // SAFETY: `view` lays the views out as Arrow does, and the caller vouches for the bytes. Arrow would
        // validate each value again, which takes longer than splitting does.
        Arc::new(unsafe { StringViewArray::new_unchecked(self.views.into(), buffers, nulls) })
    }
}

/// The length, then either the value padded with zeros, or its first four bytes, its buffer and its offset.
#[inline(always)]
fn view(buffer: &[u8], start: usize, length: usize, index: u32) -> u128 {
    const KEPT: [u128; INLINE + 1] = {
        let (mut masks, mut length) = ([0; INLINE + 1], 0);
        while length <= INLINE {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    // Loading a fixed 16 bytes and masking them is much cheaper than copying `length` bytes.
    let head = match buffer[start..].first_chunk() {
        Some(bytes) => u128::from_le_bytes(*bytes),
        None => padded(&buffer[start..]),
    };
    let body = match KEPT.get(length) {
        Some(kept) => head & kept,
        None => u128::from(head as u32) | u128::from(index) << 32 | (start as u128) << 64,
    };
    body << 32 | length as u128
}

#[cold]
fn padded(tail: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    bytes[..tail.len()].copy_from_slice(tail);
    u128::from_le_bytes(bytes)
}
