//! A stable external sort. Runs are sorted on the pool while more rows arrive, and merged at the end.

use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray};
use rowkeep_core::threads::Ordered;
use rowkeep_core::{Result, compacted};

use super::merge::Merge;
use super::order::sorted_order;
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
    sorting: Ordered<Reader>,
    /// In the order of their rows' arrival.
    runs: Vec<Reader>,
    runs_on_disk: usize,
    total_bytes: usize,
    total_rows: usize,
}

impl Sorter {
    pub fn new(budget: Budget) -> Sorter {
        Sorter {
            sorting: Ordered::new(&budget.threads),
            budget,
            unsorted: Vec::new(),
            unsorted_bytes: 0,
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
        self.total_bytes += bytes;
        self.total_rows += part[0].len();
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
        // A run takes twice its size while it is sorted, so those in flight get an eighth of the budget together.
        let most_in_flight = (self.budget.available() / 8 / LARGEST_RUN).clamp(1, self.budget.threads.count());
        self.await_runs(most_in_flight - 1)?;
        let part_rows =
            self.rows_in((self.budget.available() / 4 / MOST_RUNS_ON_DISK).clamp(4 << 10, RELEASED_BYTES / 4));
        if self.runs_on_disk >= MOST_RUNS_ON_DISK {
            let merged = self.merge()?;
            self.runs.push(on_disk(merged, part_rows, &self.budget.folder)?);
            self.runs_on_disk = 1;
        }
        let parts = std::mem::take(&mut self.unsorted);
        let folder = self.budget.folder.clone();
        let spills = self.total_bytes > self.budget.available() / 2;
        self.unsorted_bytes = 0;
        self.runs_on_disk += usize::from(spills);
        self.sorting.push(move || {
            let order = sorted_order(parts.iter().map(|part| (part[0].as_binary(), 0..part[0].len())));
            let sorted = order.chunks(part_rows).map(|picks| gather(&parts, picks));
            if spills {
                return on_disk(sorted, part_rows, &folder);
            }
            let compact = |part: Vec<ArrayRef>| part.iter().map(compacted).collect();
            Ok(Box::new(sorted.map(|part| part.map(compact)).collect::<Vec<_>>().into_iter()) as Reader)
        });
        Ok(())
    }

    /// Waits until no more than so many runs are still being sorted.
    fn await_runs(&mut self, most_left: usize) -> Result<()> {
        while self.sorting.in_flight() > most_left {
            self.runs.extend(self.sorting.pop()?);
        }
        Ok(())
    }

    fn merge(&mut self) -> Result<Merge> {
        self.await_runs(0)?;
        Merge::new(std::mem::take(&mut self.runs), self.rows_in(RELEASED_BYTES), &self.budget.threads)
    }

    pub fn finish(&mut self) -> Result<Merge> {
        self.start_run()?;
        self.merge()
    }
}

/// Writes a run in parts of at most so many rows, since a merge holds one part of each run.
fn on_disk(parts: impl Iterator<Item = Result<Vec<ArrayRef>>>, part_rows: usize, folder: &Path) -> Result<Reader> {
    let mut writer = Writer::temporary(folder)?;
    for part in parts {
        let part = part?;
        let rows = part[0].len();
        for start in (0..rows).step_by(part_rows) {
            let length = part_rows.min(rows - start);
            writer.write(&part.iter().map(|column| column.slice(start, length)).collect::<Vec<_>>())?;
        }
    }
    spill::read(writer.finish()?)
}
