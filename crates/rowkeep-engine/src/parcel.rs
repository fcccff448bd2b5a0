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
    /// A commit is due after it.
    pub commits: bool,
}

/// The records that rows came from.
#[derive(Clone)]
pub(crate) struct Origins {
    /// The row number of the first record.
    pub first_row: u64,
    pub records: Arc<Records>,
}

impl Origins {
    pub fn none() -> Origins {
        let records = Records { file: None, lines: Vec::new(), spans: Vec::new(), text: Vec::<u8>::new().into() };
        Origins { first_row: 0, records: Arc::new(records) }
    }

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
    /// It undoes an earlier entry.
    pub taken_back: bool,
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
            commits: false,
            entries: Vec::new(),
            rejects: Vec::new(),
            cuts: Vec::new(),
            deliveries: Vec::new(),
        }
    }

    pub fn enter(&mut self, stage: usize, event: Event, rows: Arc<[u64]>) {
        if !rows.is_empty() {
            self.entries.push(Entry { stage, event, rows, taken_back: false });
        }
    }

    pub fn take_back(&mut self, stage: usize, event: Event, rows: Arc<[u64]>) {
        self.entries.push(Entry { stage, event, rows, taken_back: true });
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

    pub fn rejected(
        &self,
        stage: usize,
        position: usize,
        origins: &Origins,
        faults: Vec<Fault>,
        cuts: Vec<Fault>,
    ) -> Rejected {
        let (row, operation) = (self.batch.rows()[position], self.batch.operations()[position]);
        let values = Some(self.values.iter().map(|column| column.get(position).to_text()).collect());
        Rejected { reject: Reject { row, stage, operation, origin: origins.of(row), values, faults }, cuts }
    }
}
