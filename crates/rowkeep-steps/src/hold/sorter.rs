//! A stable external sort. Runs are sorted on a second thread while more rows arrive, and merged at the end.

use std::sync::Arc;
use std::thread::JoinHandle;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray};
use rowkeep_core::{Error, Result, compacted};

use super::merge::Merge;
use super::{RELEASED_BYTES, RELEASED_ROWS, gather, weight};
use crate::Budget;
use crate::spill::{self, Reader, Writer};

/// Larger runs gather their rows from outside the processor's caches.
const LARGEST_RUN: usize = 32 << 20;
const SMALLEST_RUN: usize = 64 << 10;
/// A merge holds a file and a part of each run.
const MOST_RUNS_ON_DISK: usize = 200;

/// Each part is its rows' encoded keys, then their columns.
pub(crate) struct Sorter {
    budget: Budget,
    unsorted: Vec<Vec<ArrayRef>>,
    unsorted_bytes: usize,
    sorting: Option<JoinHandle<Result<Reader>>>,
    /// In the order of their rows' arrival.
    runs: Vec<Reader>,
    runs_on_disk: usize,
    total_bytes: usize,
    total_rows: usize,
}

impl Sorter {
    pub fn new(budget: Budget) -> Sorter {
        Sorter {
            budget,
            unsorted: Vec::new(),
            unsorted_bytes: 0,
            sorting: None,
            runs: Vec::new(),
            runs_on_disk: 0,
            total_bytes: 0,
            total_rows: 0,
        }
    }

    pub fn push(&mut self, keys: BinaryArray, columns: &[ArrayRef]) -> Result<()> {
        let part: Vec<ArrayRef> =
            [Arc::new(keys) as ArrayRef].into_iter().chain(columns.iter().map(compacted)).collect();
        if part[0].is_empty() {
            return Ok(());
        }
        let bytes = weight(&part);
        (self.total_bytes, self.total_rows) = (self.total_bytes + bytes, self.total_rows + part[0].len());
        self.unsorted_bytes += bytes + 200 * part.len();
        self.unsorted.push(part);
        if self.unsorted_bytes >= (self.budget.available() / 8).clamp(SMALLEST_RUN, LARGEST_RUN) {
            self.start_run()?;
        }
        Ok(())
    }

    fn rows_in(&self, bytes: usize) -> usize {
        (bytes * self.total_rows).checked_div(self.total_bytes).unwrap_or(1).clamp(1, RELEASED_ROWS)
    }

    fn start_run(&mut self) -> Result<()> {
        self.await_run()?;
        let part_rows =
            self.rows_in((self.budget.available() / 4 / MOST_RUNS_ON_DISK).clamp(4 << 10, RELEASED_BYTES / 4));
        if self.runs_on_disk >= MOST_RUNS_ON_DISK {
            let merged = Merge::new(std::mem::take(&mut self.runs), part_rows)?;
            self.runs.push(on_disk(merged, &self.budget)?);
            self.runs_on_disk = 1;
        }
        let parts = std::mem::take(&mut self.unsorted);
        let budget = self.budget.clone();
        let spills = self.total_bytes > budget.available() / 2;
        (self.unsorted_bytes, self.runs_on_disk) = (0, self.runs_on_disk + usize::from(spills));
        self.sorting = Some(std::thread::spawn(move || {
            let order = sorted_order(&parts);
            let sorted = order.chunks(part_rows).map(|picks| gather(&parts, picks));
            if spills {
                return on_disk(sorted, &budget);
            }
            let compact = |part: Vec<ArrayRef>| part.iter().map(compacted).collect();
            Ok(Box::new(sorted.map(|part| part.map(compact)).collect::<Vec<_>>().into_iter()) as Reader)
        }));
        Ok(())
    }

    fn await_run(&mut self) -> Result<()> {
        if let Some(sorting) = self.sorting.take() {
            self.runs.push(sorting.join().map_err(|_| Error::new("a sort ended unexpectedly"))??);
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Merge> {
        self.start_run()?;
        self.await_run()?;
        Merge::new(std::mem::take(&mut self.runs), self.rows_in(RELEASED_BYTES))
    }
}

fn on_disk(mut parts: impl Iterator<Item = Result<Vec<ArrayRef>>>, budget: &Budget) -> Result<Reader> {
    let mut writer = Writer::temporary(&budget.folder)?;
    parts.try_for_each(|part| writer.write(&part?))?;
    spill::read(writer.finish()?)
}

/// The start of a key as a number, which settles most comparisons without a look at the key itself.
pub(super) fn prefix(key: &[u8]) -> u128 {
    key.first_chunk().map_or_else(
        || {
            let mut padded = [0; 16];
            padded[..key.len()].copy_from_slice(key);
            u128::from_be_bytes(padded)
        },
        |start| u128::from_be_bytes(*start),
    )
}

fn sorted_order(parts: &[Vec<ArrayRef>]) -> Vec<(usize, usize)> {
    let keys: Vec<&BinaryArray> = parts.iter().map(|part| part[0].as_binary()).collect();
    let mut entries: Vec<(u128, u32, u32)> = Vec::new();
    for (part, own) in (0..).zip(&keys) {
        entries.extend((0..).zip(own.iter().flatten()).map(|(row, key)| (prefix(key), part, row)));
    }
    entries.sort_unstable_by_key(|entry| entry.0);
    let key = |entry: &(u128, u32, u32)| (keys[entry.1 as usize].value(entry.2 as usize), entry.1, entry.2);
    for tied in entries.chunk_by_mut(|one, other| one.0 == other.0).filter(|tied| tied.len() > 1) {
        tied.sort_unstable_by_key(key);
    }
    entries.into_iter().map(|(_, part, row)| (part as usize, row as usize)).collect()
}
