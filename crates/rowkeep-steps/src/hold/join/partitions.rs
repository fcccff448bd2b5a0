//! Joins inputs that are too large for memory. Both are numbered, and cut by their keys' hashes into partitions on
//! disk. Each partition is joined by itself, and the results are sorted back into the order of the numbers.

use std::fs::File;
use std::io::Seek;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, BinaryArray, UInt64Array};
use arrow_buffer::BooleanBufferBuilder;
use rowkeep_core::Result;

use super::Join;
use super::probe::{JoinProbe, Picks};
use crate::hold::merge::Merge;
use crate::hold::sorter::Sorter;
use crate::hold::{take, weight};
use crate::spill::{self, Reader, Writer};

/// Each has two files open.
const MOST_PARTITIONS: usize = 200;
/// Each block of right rows costs a pass over its partition's left rows.
const SMALLEST_BLOCK: usize = 64 << 10;
/// A row's number has so many bits in a result's sort key.
const NUMBER_BITS: u32 = 56;
/// Stands for a missing row, and sorts after every number.
const NO_ROW: u64 = (1 << NUMBER_BITS) - 1;

/// How many partitions a right input of this weight needs. The order of a first-edition run depends on it.
pub(super) fn count(right_weight: usize, budget: usize) -> usize {
    right_weight.div_ceil(budget / 4 + 1).min(MOST_PARTITIONS)
}

impl Join {
    /// Gives the results' sort keys, columns and tags. With `by_partition`, each partition's results stay together.
    pub(super) fn join_partitions(&mut self, count: usize, by_partition: bool) -> Result<Merge> {
        let [left, right] = [self.held[0].parts()?, self.held[1].parts()?];
        let left = self.partition(left, count)?;
        let right = self.partition(right, count)?;
        let mut results = Sorter::new(self.budget.divided(4));
        for (number, (left, right)) in left.into_iter().zip(right).enumerate() {
            let rank = if by_partition { number } else { 0 };
            self.join_partition(left, right, rank, &mut results)?;
        }
        results.finish()
    }

    /// The rows get their numbers as a last column.
    fn partition(&self, input: Reader, count: usize) -> Result<Vec<File>> {
        let mut writers = (0..count).map(|_| Writer::temporary(&self.budget.folder)).collect::<Result<Vec<_>>>()?;
        let mut numbered = 0;
        for rows in input {
            let mut rows = rows?;
            let end = numbered + rows[0].len() as u64;
            rows.push(Arc::new(UInt64Array::from_iter_values(numbered..end)));
            numbered = end;

            let mut members = vec![Vec::new(); count];
            let tags = rows[1].as_primitive::<UInt64Type>().values();
            for (row, (key, tag)) in (0u32..).zip(rows[0].as_binary::<i32>().iter().zip(tags)) {
                members[(key.map_or(*tag, xxhash_rust::xxh3::xxh3_64) % count as u64) as usize].push(row);
            }
            for (writer, members) in writers.iter_mut().zip(members).filter(|(_, members)| !members.is_empty()) {
                writer.write(&take(&rows, members)?)?;
            }
        }
        writers.into_iter().map(Writer::finish).collect()
    }

    /// Where many right rows share a key, they are taken a block at a time, with a pass over the left for each.
    fn join_partition(&self, mut left: File, right: File, rank: usize, results: &mut Sorter) -> Result<()> {
        let block_bytes = (self.budget.available() / 4).max(SMALLEST_BLOCK);
        let mut right = spill::read(right)?.peekable();
        let mut left_matched = BooleanBufferBuilder::new(0);
        loop {
            let mut block = Vec::new();
            let mut bytes = 0;
            while bytes < block_bytes
                && let Some(rows) = right.next().transpose()?
            {
                bytes += weight(&rows);
                block.push(rows);
            }
            left.rewind()?;
            let mut probe = JoinProbe::new(spill::read(left.try_clone()?)?, block, self.keeps_unmatched())?;
            probe.left_matched = left_matched;
            probe.is_last = right.peek().is_none();
            while let Some((left_rows, picks)) = probe.pairs()? {
                let sides = [&left_rows[..], &probe.right[..]];
                let keys = sort_keys(rank, sides, &picks);
                results.push(keys, &self.assemble(sides.map(without_numbers), picks)?)?;
            }
            self.count_dropped(&probe);
            if probe.is_last {
                return Ok(());
            }
            left_matched = probe.left_matched;
        }
    }
}

fn without_numbers(rows: &[ArrayRef]) -> &[ArrayRef] {
    rows.split_last().map_or(rows, |(_, others)| others)
}

/// The partition's rank, the left row's number and the right row's, in the 16 bytes that a sort compares quickest.
fn sort_keys(rank: usize, sides: [&[ArrayRef]; 2], picks: &Picks) -> BinaryArray {
    let [left, right] =
        sides.map(|rows| rows.last().map_or(&[][..], |numbers| numbers.as_primitive::<UInt64Type>().values()));
    let number = |numbers: &[u64], pick: &Option<u32>| u128::from(pick.map_or(NO_ROW, |row| numbers[row as usize]));
    BinaryArray::from_iter_values(picks[0].iter().zip(&picks[1]).map(|(left_row, right_row)| {
        let key =
            (rank as u128) << (2 * NUMBER_BITS) | number(left, left_row) << NUMBER_BITS | number(right, right_row);
        key.to_be_bytes()
    }))
}
