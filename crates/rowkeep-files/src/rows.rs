//! Gathers records, one at a time, into a chunk of text columns.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use rowkeep_core::{Chunk, Fault, Records, Skip};

use crate::formats::delimited::{INLINE, view};

/// A view takes 16 bytes however short its value, so bytes of text alone don't bound a chunk.
const MOST_VALUES: usize = 100_000;
/// No value is that long.
const NULL: u128 = u128::MAX;

/// How many records of so many fields a chunk should have at most.
pub fn most_records(fields: usize) -> usize {
    (MOST_VALUES / (fields + 1) + 1).min(10_000)
}

pub struct Rows {
    /// Values that lie within it are not copied.
    shared: Buffer,
    copied: Vec<u8>,
    /// Each has room for every record, and is NULL until it is set.
    columns: Vec<Vec<u128>>,
    rows: usize,
    lines: Vec<u64>,
    spans: Vec<Range<u32>>,
    skipped: Vec<(usize, Skip)>,
}

impl Rows {
    /// There is room for so many `records`, and no more.
    pub fn new(shared: Buffer, fields: usize, records: usize) -> Rows {
        let lines = Vec::with_capacity(records);
        let spans = Vec::with_capacity(records);
        let columns = vec![vec![NULL; records]; fields];
        Rows { shared, copied: Vec::new(), columns, rows: 0, lines, spans, skipped: Vec::new() }
    }

    /// Gives a field of the current record its value.
    #[inline(always)]
    pub fn set(&mut self, field: usize, value: &str) {
        let start = value.as_ptr().addr().wrapping_sub(self.shared.as_ptr().addr());
        self.columns[field][self.rows] = if start <= self.shared.len() && value.len() <= self.shared.len() - start {
            view(&self.shared, start..start + value.len(), 0)
        } else if value.len() <= INLINE {
            view(value.as_bytes(), 0..value.len(), 1)
        } else {
            self.copied.extend_from_slice(value.as_bytes());
            view(&self.copied, self.copied.len() - value.len()..self.copied.len(), 1)
        };
    }

    /// Ends the current record, which is at `span` in the text that `finish` will get.
    #[inline(always)]
    pub fn end(&mut self, line: u64, span: Range<usize>, outcome: Result<(), Fault>) {
        match outcome {
            Ok(()) => self.rows += 1,
            Err(fault) => {
                self.columns.iter_mut().for_each(|column| column[self.rows] = NULL);
                self.skipped.push((self.lines.len(), Skip::Rejected(fault)));
            }
        }
        self.lines.push(line);
        self.spans.push(span.start as u32..span.end as u32);
    }

    /// Ends a record that has been given no values, and is no row.
    pub fn filter(&mut self, line: u64, span: Range<usize>) {
        self.skipped.push((self.lines.len(), Skip::Filtered));
        self.lines.push(line);
        self.spans.push(span.start as u32..span.end as u32);
    }

    /// `None` if there was no record.
    pub fn finish(self, file: &Arc<str>, text: Buffer) -> Option<Chunk> {
        let Rows { shared, copied, columns, rows, lines, spans, skipped } = self;
        let buffers = vec![shared, Buffer::from_vec(copied)];
        let array = |mut views: Vec<u128>| -> ArrayRef {
            views.truncate(rows);
            let nulls = NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| views[row] != NULL));
            let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
            if nulls.is_some() {
                views.iter_mut().filter(|view| **view == NULL).for_each(|view| *view = 0);
            }
            if cfg!(debug_assertions) {
                return Arc::new(StringViewArray::new(views.into(), buffers.clone(), nulls));
            }
            // SAFETY: `set` made each view from a `str`, within the buffer that the view names.
            Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), buffers.clone(), nulls) })
        };
        let columns = columns.into_iter().map(array).collect();
        let records = Records { file: Some(file.clone()), lines, spans, text };
        (!records.is_empty()).then_some(Chunk { columns, operations: None, skipped, records })
    }
}
