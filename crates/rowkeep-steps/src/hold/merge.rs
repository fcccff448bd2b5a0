//! Merges sorted runs. Of equal keys, the one from the earlier run comes first.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray};
use rowkeep_core::Result;

use super::gather;
use super::sorter::prefix;
use crate::spill::Reader;

/// Gives parts of at most `rows` rows: their encoded keys, then their columns.
pub(crate) struct Merge {
    heads: BinaryHeap<Head>,
    /// The parts that the heads stand in, and those that they have left since the last were given.
    parts: Vec<Vec<ArrayRef>>,
    rows: usize,
}

struct Head {
    prefix: u128,
    cursor: Box<Cursor>,
}

struct Cursor {
    run: usize,
    reader: Reader,
    part: usize,
    keys: BinaryArray,
    row: usize,
}

/// Reversed, since the heap gives its greatest first.
impl Ord for Head {
    #[inline(always)]
    fn cmp(&self, other: &Head) -> Ordering {
        fn whole(head: &Head) -> (&[u8], usize) {
            (head.cursor.keys.value(head.cursor.row), head.cursor.run)
        }
        other.prefix.cmp(&self.prefix).then_with(|| whole(other).cmp(&whole(self)))
    }
}

impl PartialOrd for Head {
    fn partial_cmp(&self, other: &Head) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head {
    fn eq(&self, other: &Head) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Head {}

impl Merge {
    pub fn new(runs: Vec<Reader>, rows: usize) -> Result<Merge> {
        let mut merge = Merge { heads: BinaryHeap::new(), parts: Vec::new(), rows };
        for (run, mut reader) in runs.into_iter().enumerate() {
            let Some(part) = reader.next().transpose()? else { continue };
            let cursor = Cursor { run, reader, part: merge.parts.len(), keys: part[0].as_binary().clone(), row: 0 };
            merge.heads.push(Head { prefix: prefix(cursor.keys.value(0)), cursor: Box::new(cursor) });
            merge.parts.push(part);
        }
        Ok(merge)
    }

    fn next_part(&mut self) -> Result<Vec<ArrayRef>> {
        let mut picks = Vec::with_capacity(self.rows);
        while picks.len() < self.rows
            && let Some(mut head) = self.heads.peek_mut()
        {
            let cursor = &mut head.cursor;
            picks.push((cursor.part, cursor.row));
            cursor.row += 1;
            if cursor.row == cursor.keys.len() {
                let Some(part) = cursor.reader.next().transpose()? else {
                    PeekMut::pop(head);
                    continue;
                };
                cursor.part = self.parts.len();
                cursor.keys = part[0].as_binary().clone();
                cursor.row = 0;
                self.parts.push(part);
            }
            head.prefix = prefix(cursor.keys.value(cursor.row));
        }
        let merged = gather(&self.parts, &picks)?;

        let mut heads = std::mem::take(&mut self.heads).into_vec();
        let mut parts = std::mem::take(&mut self.parts);
        for head in &mut heads {
            self.parts.push(std::mem::take(&mut parts[head.cursor.part]));
            head.cursor.part = self.parts.len() - 1;
        }
        self.heads = heads.into();
        Ok(merged)
    }
}

impl Iterator for Merge {
    type Item = Result<Vec<ArrayRef>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.heads.is_empty()).then(|| self.next_part())
    }
}
