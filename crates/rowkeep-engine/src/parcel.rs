//! All that came of a stretch of the input, on its way from the reading thread to the writing one.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rowkeep_core::{Batch, Fault, Origin, Records, Reject};

pub(crate) struct Parcel {
    /// The numbers of the input rows that it covers.
    pub rows: RangeInclusive<u64>,
    pub origins: Origins,
    pub entries: Vec<Entry>,
    pub rejects: Vec<Rejected>,
    pub cuts: Vec<Cut>,
    pub deliveries: Vec<Delivery>,
    /// The share of the source that had been read.
    pub progress: Option<f64>,
}

/// The records that rows came from.
#[derive(Clone)]
pub(crate) struct Origins {
    /// The row number of the first record.
    pub first_row: u64,
    pub records: Arc<Records>,
}

impl Origins {
    pub fn of(&self, row: u64) -> Origin {
        Origin { record: self.records.bytes((row - self.first_row) as usize).to_vec(), ..self.place_of(row) }
    }

    /// Without the record's text.
    pub fn place_of(&self, row: u64) -> Origin {
        let line = self.records.lines[(row - self.first_row) as usize];
        Origin { file: self.records.file.clone(), line: Some(line), record: Vec::new() }
    }
}

/// A line in the ledger. It names its rows, so that the counts can end at any one of them.
pub(crate) struct Entry {
    pub stage: usize,
    pub event: Event,
    /// Ascending.
    pub rows: Arc<[u64]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    Received,
    Passed,
    Filtered,
    /// Passed, with a value cut.
    Truncated,
}

pub(crate) struct Rejected {
    pub reject: Reject,
    /// Values that the policy would have cut, had the row been good otherwise.
    pub cuts: Vec<Fault>,
}

/// A value that was cut to fit.
pub(crate) struct Cut {
    pub row: u64,
    pub stage: usize,
    pub origin: Origin,
    pub fault: Fault,
}

/// Rows that fit a target, ready to be written.
pub(crate) struct Delivery {
    pub stage: usize,
    /// All that the target received, for the rows that its database may yet refuse.
    pub received: Batch,
    pub fitted: Batch,
    /// For each fitted row, its position among those received; `None` if they are the same rows.
    pub positions: Option<Vec<u32>>,
    /// By position among those received.
    pub cuts: Vec<(usize, Fault)>,
}

impl Parcel {
    pub fn new(rows: RangeInclusive<u64>, origins: Origins, progress: Option<f64>) -> Parcel {
        Parcel {
            rows,
            origins,
            progress,
            entries: Vec::new(),
            rejects: Vec::new(),
            cuts: Vec::new(),
            deliveries: Vec::new(),
        }
    }

    pub fn enter(&mut self, stage: usize, event: Event, rows: Arc<[u64]>) {
        if !rows.is_empty() {
            self.entries.push(Entry { stage, event, rows });
        }
    }

    /// Rejects the row at `position` of the batch that the stage received.
    pub fn reject(&mut self, stage: usize, received: &Received, position: usize, faults: Vec<Fault>, cuts: Vec<Fault>) {
        let row = received.batch.rows()[position];
        let values = received.values.iter().map(|column| column.get(position).to_text()).collect();
        let operation = received.batch.operations()[position];
        let reject = Reject { row, stage, operation, origin: self.origins.of(row), values: Some(values), faults };
        self.rejects.push(Rejected { reject, cuts });
    }

    /// Puts rejects and cuts in the order in which limits count them: by row, then by stage.
    pub fn sort(&mut self) {
        self.rejects.sort_by_key(|rejected| (rejected.reject.row, rejected.reject.stage));
        self.cuts.sort_by_key(|cut| (cut.row, cut.stage));
    }

    /// Forgets what happened after `last_row`.
    pub fn end_at(&mut self, last_row: u64) {
        self.rows = *self.rows.start()..=last_row;
        for entry in &mut self.entries {
            entry.rows = entry.rows[..entry.rows.partition_point(|row| *row <= last_row)].into();
        }
        self.rejects.retain(|rejected| rejected.reject.row <= last_row);
        self.cuts.retain(|cut| cut.row <= last_row);
    }
}

/// A batch, ready to have single rows read out of it.
pub(crate) struct Received<'a> {
    batch: &'a Batch,
    values: Vec<rowkeep_core::Values<'a>>,
}

impl<'a> Received<'a> {
    pub fn new(batch: &'a Batch) -> Received<'a> {
        Received { batch, values: batch.values() }
    }
}
