//! Rows whose parents may yet arrive in their own table. They count as taken until they are refused for good.
//! A file can have all its children first, so they wait on disk.

use std::fs::File;
use std::io::{BufRead, Seek};
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};
use rowkeep_core::{Batch, Fault, Operation, Refusal, Result, WaitingRows};
use rowkeep_steps::{Budget, Holder, Released, Sort, SortKey, spill};

use super::json_lines::JsonLines;
use crate::parcel::{Event, Parcel, Rejected};

/// What a table's waiting rows may take in memory while they wait, and while they are put in order.
const IN_MEMORY: usize = 4 << 20;
const SORTING_MEMORY: usize = 16 << 20;
/// Each refused row has its fault in memory, and a late parcel all of its rejects.
const ROWS_AT_ONCE: usize = 4_000;
const OPERATIONS: [Operation; 4] = [Operation::Insert, Operation::Update, Operation::Delete, Operation::Reject];

pub(super) struct Waiting {
    budget: Budget,
    count: usize,
    /// The fitted rows, each with its operation as a last column.
    in_memory: Vec<Vec<ArrayRef>>,
    bytes: usize,
    writing: Option<spill::Writer>,
    written: Option<File>,
    /// What each row is if it is refused again, and whether any stage cut a value of it.
    rejects: JsonLines,
}

impl Waiting {
    pub fn new(cache: &Path) -> Waiting {
        let rejects = JsonLines::new(cache.into());
        let budget = Budget::new(SORTING_MEMORY, cache.into());
        Waiting { budget, count: 0, in_memory: Vec::new(), bytes: 0, writing: None, written: None, rejects }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn add_rows(&mut self, rows: &Batch) -> Result<()> {
        for start in (0..rows.len()).step_by(ROWS_AT_ONCE) {
            let some = rows.slice(start..rows.len().min(start + ROWS_AT_ONCE)).compacted();
            let operations = Int64Array::from_iter_values(some.operations().iter().map(|it| *it as i64));
            let columns = [some.columns(), &[Arc::new(operations) as ArrayRef]].concat();
            self.count += some.len();
            self.bytes += columns.iter().map(|column| column.get_array_memory_size()).sum::<usize>();
            if self.bytes > IN_MEMORY && self.writing.is_none() {
                self.writing = Some(spill::Writer::temporary(&self.budget.folder)?);
            }
            match &mut self.writing {
                Some(writer) => writer.write(&columns)?,
                None => self.in_memory.push(columns),
            }
        }
        Ok(())
    }

    /// Rejects are added in the order of their rows.
    pub fn add_reject(&mut self, mut rejected: Rejected, was_cut: bool) -> Result<()> {
        rejected.reject.faults.clear();
        self.rejects.add(&(rejected, was_cut)).map(drop)
    }

    /// All the rows, in the order in which they came. None can be added after this.
    fn parts(&mut self) -> Result<impl Iterator<Item = Result<Vec<ArrayRef>>> + use<>> {
        if let Some(writer) = self.writing.take() {
            self.written = Some(writer.finish()?);
        }
        let mut on_disk = None;
        if let Some(file) = &mut self.written {
            file.rewind()?;
            on_disk = Some(spill::read(file.try_clone()?)?);
        }
        Ok(self.in_memory.clone().into_iter().map(Ok).chain(on_disk.into_iter().flatten()))
    }

    /// Gets ready for the verdicts on its rows.
    pub fn final_refusals(&self) -> FinalRefusals {
        FinalRefusals { faults: JsonLines::new(self.budget.folder.clone()), places: Vec::new() }
    }

    /// What is left to account for, once the rows have had their last try.
    pub fn into_settling(self, stage: usize, mut refusals: FinalRefusals, diverted: u64) -> Result<Settling> {
        refusals.places.sort_unstable_by_key(|place| std::cmp::Reverse(place.position));
        Ok(Settling { stage, rejects: self.rejects.into_lines()?, position: 0, refusals, diverted })
    }
}

/// The columns as a batch whose operations are in the last of them.
fn batch_of(mut columns: Vec<ArrayRef>) -> Batch {
    let operations = columns.pop().expect("the operations were added");
    let operations = operations.as_primitive::<Int64Type>().values().iter().map(|it| OPERATIONS[*it as usize]);
    Batch::of_inserts(columns).with_operations(operations.collect())
}

impl WaitingRows for Waiting {
    fn count(&self) -> usize {
        self.count
    }

    fn each_batch(&mut self, order: &[u32], visit: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        const LEFT_OUT: u32 = u32::MAX;
        let mut ranks = vec![LEFT_OUT; self.count];
        order.iter().zip(0..).for_each(|(position, rank)| ranks[*position as usize] = rank);
        let mut sort = (!order.is_sorted()).then(|| Sort::new(vec![SortKey::default()], false, self.budget.clone()));
        let mut ranks = &ranks[..];
        for part in self.parts()? {
            let rows = batch_of(part?);
            let own;
            (own, ranks) = ranks.split_at(rows.len());
            let chosen = rows.filter(&own.iter().map(|rank| *rank != LEFT_OUT).collect())?;
            match &mut sort {
                _ if chosen.is_empty() => {}
                None => visit(&chosen)?,
                Some(sort) => {
                    let own = own.iter().filter(|rank| **rank != LEFT_OUT).map(|rank| i64::from(*rank));
                    let ranked =
                        [&[Arc::new(Int64Array::from_iter_values(own)) as ArrayRef], chosen.columns()].concat();
                    sort.hold(0, &chosen.with_columns(ranked), chosen.rows())?;
                }
            }
        }
        while let Some(Released { columns, operations, .. }) = sort.as_mut().map_or(Ok(None), Sort::release)? {
            let rows = Batch::of_inserts(columns[1..].to_vec()).with_operations(operations.into());
            for start in (0..rows.len()).step_by(ROWS_AT_ONCE) {
                visit(&rows.slice(start..rows.len().min(start + ROWS_AT_ONCE)))?;
            }
        }
        Ok(())
    }
}

pub(super) struct FinalRefusals {
    faults: JsonLines,
    places: Vec<Place>,
}

/// A refused row, and where its fault stands.
struct Place {
    start: u64,
    length: u32,
    position: u32,
}

impl FinalRefusals {
    pub fn add(&mut self, refusal: Refusal) -> Result<()> {
        let span = self.faults.add(&refusal.fault)?;
        self.places.push(Place {
            start: span.start,
            length: (span.end - span.start) as u32,
            position: refusal.position as u32,
        });
        Ok(())
    }

    /// The places are sorted with the first row's last.
    fn take(&mut self, position: u32) -> Result<Option<Fault>> {
        let place = self.places.pop_if(|place| place.position == position);
        place.map(|place| self.faults.read(place.start, place.length as usize)).transpose()
    }
}

/// Makes the parcels that take back the rows which were refused again, or diverted by a trigger.
pub(super) struct Settling {
    stage: usize,
    rejects: Box<dyn BufRead>,
    position: u32,
    refusals: FinalRefusals,
    /// The database tells only how many, so the first rows that it took stand for them.
    diverted: u64,
}

impl Settling {
    pub fn next(&mut self, through: u64) -> Result<Option<Parcel>> {
        let mut lost = Vec::new();
        let mut diverted = Vec::new();
        let mut uncut = Vec::new();
        let mut uncut_here = Vec::new();
        let mut line = Vec::new();
        while lost.len() + diverted.len() < ROWS_AT_ONCE && (self.diverted > 0 || !self.refusals.places.is_empty()) {
            line.clear();
            // A retrace keeps no rejects.
            if self.rejects.read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let fault = self.refusals.take(self.position)?;
            self.position += 1;
            if fault.is_none() && self.diverted == 0 {
                continue;
            }
            let (mut rejected, was_cut): (Rejected, bool) = serde_json::from_slice(&line)?;
            let row = rejected.reject.row;
            let Some(fault) = fault else {
                self.diverted -= 1;
                diverted.push(row);
                continue;
            };
            uncut.extend(was_cut.then_some(row));
            uncut_here.extend((!rejected.cuts.is_empty()).then_some(row));
            rejected.reject.faults = vec![fault];
            lost.push(rejected);
        }
        if lost.is_empty() && diverted.is_empty() {
            return Ok(None);
        }
        let stage = self.stage;
        let diverted: Arc<[u64]> = diverted.into();
        let mut parcel = Parcel::of_late(through, lost);
        parcel.take_back(stage, Event::Passed, parcel.rejects.iter().map(|rejected| rejected.reject.row).collect());
        parcel.take_back(stage, Event::Passed, diverted.clone());
        parcel.enter(stage, Event::Filtered, diverted);
        parcel.take_back(stage, Event::TakenCut, uncut.into());
        parcel.take_back(stage, Event::Truncated, uncut_here.into());
        Ok(Some(parcel))
    }
}
