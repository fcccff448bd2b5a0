//! Numbers a source's records, and deals them out in stretches of any length.

use std::sync::Arc;

use rowkeep_core::{Batch, Operation, Reject, Result, Skip, Source};

use crate::parcel::{Event, Origins, Parcel, Rejected};

pub(super) struct Feed {
    stage: usize,
    source: Box<dyn Source>,
    /// The number of the last row dealt out.
    dealt: u64,
    current: Option<Numbered>,
}

/// A chunk whose records have their row numbers.
struct Numbered {
    origins: Origins,
    last_row: u64,
    batch: Batch,
    skipped: std::vec::IntoIter<(usize, Skip)>,
}

impl Feed {
    /// `rows_before` were read from other sources.
    pub fn new(stage: usize, source: Box<dyn Source>, rows_before: u64) -> Feed {
        Feed { stage, source, dealt: rows_before, current: None }
    }

    /// The rows of up to `most` records, and a parcel that accounts for the source's part in them.
    pub fn next(&mut self, most: u64) -> Result<Option<(Parcel, Batch)>> {
        if self.current.as_ref().is_none_or(|chunk| chunk.last_row == self.dealt) {
            self.current = None;
            self.current = self.read()?;
        }
        let Some(chunk) = &mut self.current else { return Ok(None) };
        let (first, last) = (self.dealt + 1, chunk.last_row.min(self.dealt.saturating_add(most)));
        self.dealt = last;
        let position = |row| chunk.batch.rows().partition_point(|earlier| *earlier < row);
        let batch = chunk.batch.slice(position(first)..position(last + 1));

        let mut parcel = Parcel::new(first..=last, chunk.origins.clone(), self.source.progress());
        let row_of = |record: usize| chunk.origins.first_row + record as u64;
        let skips = chunk.skipped.as_slice().partition_point(|(record, _)| row_of(*record) <= last);
        let mut filtered = Vec::new();
        for (record, skip) in chunk.skipped.by_ref().take(skips) {
            let row = row_of(record);
            let Skip::Rejected(fault) = skip else {
                filtered.push(row);
                continue;
            };
            let (stage, operation, origin) = (self.stage, Operation::Insert, chunk.origins.of(row));
            let reject = Reject { row, stage, operation, origin, values: None, faults: vec![fault] };
            parcel.rejects.push(Rejected { reject, cuts: Vec::new() });
        }
        let received = if skips == 0 { batch.rows().clone() } else { (first..last + 1).collect() };
        parcel.enter(self.stage, Event::Received, received);
        parcel.enter(self.stage, Event::Passed, batch.rows().clone());
        parcel.enter(self.stage, Event::Filtered, filtered.into());
        Ok(Some((parcel, batch)))
    }

    fn read(&mut self) -> Result<Option<Numbered>> {
        let Some(chunk) = self.source.read()? else { return Ok(None) };
        let (first_row, last_row) = (self.dealt + 1, self.dealt + chunk.records.len() as u64);
        let mut skipped = chunk.skipped.iter().map(|(record, _)| first_row + *record as u64).peekable();
        let rows: Arc<[u64]> = match skipped.peek() {
            None => (first_row..last_row + 1).collect(),
            Some(_) => (first_row..=last_row).filter(|row| skipped.next_if_eq(row).is_none()).collect(),
        };
        let operations = chunk.operations.unwrap_or_else(|| vec![Operation::Insert; rows.len()]);
        Ok(Some(Numbered {
            origins: Origins { first_row, records: Arc::new(chunk.records) },
            last_row,
            batch: Batch::new(chunk.columns, rows, operations.into()),
            skipped: chunk.skipped.into_iter(),
        }))
    }
}
