//! Merges sorted runs. Of equal keys, the one from the earlier run comes first.
//!
//! The runs are cut into partitions by ranges of keys, and the pool sorts each partition on its own.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray};
use rowkeep_core::Result;
use rowkeep_core::threads::{Ordered, Threads};

use super::gather;
use super::order::sorted_order;
use crate::spill::Reader;

/// Gives parts of `rows` rows, the last aside: their encoded keys, then their columns.
pub(crate) struct Merge {
    /// Those that have rows left, in their order.
    runs: Vec<Run>,
    rows: usize,
    partitions: Ordered<Vec<ArrayRef>>,
}

struct Run {
    number: usize,
    reader: Reader,
    part: Vec<ArrayRef>,
    keys: BinaryArray,
    /// The rows of `part` that the open partition has taken. Those after them are still to come.
    taken: Range<usize>,
}

/// The rows that a partition has from one part of one run.
struct Slice {
    run: usize,
    part: Vec<ArrayRef>,
    rows: Range<usize>,
}

impl Run {
    /// `None` if the reader has no more parts.
    fn at_next_part(number: usize, mut reader: Reader) -> Result<Option<Run>> {
        let Some(part) = reader.next().transpose()? else { return Ok(None) };
        Ok(Some(Run { number, reader, keys: part[0].as_binary().clone(), part, taken: 0..0 }))
    }

    /// The row that is so many ahead, or else the last of the part.
    fn row_ahead(&self, rows: usize) -> usize {
        (self.taken.end + rows).min(self.keys.len()) - 1
    }

    /// Takes rows, up to `most` of them, for as long as their keys pass the test. It says how many it took.
    fn take_while(&mut self, most: usize, is_taken: impl Fn(&[u8]) -> bool) -> usize {
        let start = self.taken.end;
        // Where the input was nearly in order, most runs have nothing to give.
        if !is_taken(self.keys.value(start)) {
            return 0;
        }
        let mut end = self.row_ahead(most) + 1;
        while self.taken.end < end {
            let middle = self.taken.end.midpoint(end);
            if is_taken(self.keys.value(middle)) { self.taken.end = middle + 1 } else { end = middle }
        }
        end - start
    }

    fn hand_over(&mut self) -> Option<Slice> {
        let end = self.taken.end;
        let rows = std::mem::replace(&mut self.taken, end..end);
        (!rows.is_empty()).then(|| Slice { run: self.number, part: self.part.clone(), rows })
    }
}

impl Merge {
    pub fn new(readers: Vec<Reader>, rows: usize, threads: &Threads) -> Result<Merge> {
        let runs = (0..).zip(readers).filter_map(|(number, reader)| Run::at_next_part(number, reader).transpose());
        Ok(Merge { runs: runs.collect::<Result<_>>()?, rows, partitions: Ordered::new(threads) })
    }

    /// Takes some of the least rows that are left: at least one, and no more than `most`. It says how many.
    fn take_least(&mut self, most: usize, slices: &mut Vec<Slice>) -> Result<usize> {
        // No run has more than a stride of rows up to the least of the keys that are a stride ahead.
        let stride = (most / self.runs.len()).max(1);
        let ahead = self.runs.iter().map(|run| run.keys.value(run.row_ahead(stride)));
        let Some((bound, leader)) = ahead.zip(0..).min() else { return Ok(0) };
        let bound = bound.to_vec();
        let mut count = 0;
        for (at, run) in self.runs.iter_mut().enumerate() {
            count += run.take_while(stride, |key| if at <= leader { *key <= *bound } else { *key < *bound });
        }
        // Only the leader has taken the row that it looked ahead to, so only its part can be used up.
        if self.runs[leader].taken.end == self.runs[leader].keys.len() {
            let mut used_up = self.runs.remove(leader);
            slices.extend(used_up.hand_over());
            if let Some(run) = Run::at_next_part(used_up.number, used_up.reader)? {
                self.runs.insert(leader, run);
            }
        }
        Ok(count)
    }

    fn start_partition(&mut self) -> Result<()> {
        let mut slices = Vec::new();
        let mut count = 0;
        while count < self.rows && !self.runs.is_empty() {
            count += self.take_least(self.rows - count, &mut slices)?;
        }
        slices.extend(self.runs.iter_mut().filter_map(Run::hand_over));
        // The sort is stable, so the slices of one run stay in their order.
        slices.sort_by_key(|slice| slice.run);
        self.partitions.push(move || {
            let order = sorted_order(slices.iter().map(|slice| (slice.part[0].as_binary(), slice.rows.clone())));
            gather(&slices.into_iter().map(|slice| slice.part).collect::<Vec<_>>(), &order)
        });
        Ok(())
    }

    fn next_part(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        while !self.partitions.is_full() && !self.runs.is_empty() {
            self.start_partition()?;
        }
        self.partitions.pop()
    }
}

impl Iterator for Merge {
    type Item = Result<Vec<ArrayRef>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_part().transpose()
    }
}
